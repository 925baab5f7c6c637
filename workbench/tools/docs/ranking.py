"""Hybrid ranking: merges the results of keyword search and semantic search."""

import dataclasses
import functools
import re

from workbench.tools.docs import embedding, keywords
from workbench.tools.docs.library import BUILT_IN, CODES_PAGE, MANUAL
from workbench.tools.docs.passages import Passage
from workbench.tools.docs.text_store import TextStore

CANDIDATES = 200
_MEANING = 0.6  # its share of the score; keywords have the rest
_FOREIGN_MEANING = 0.2  # the same for a question in a script that the default model does not know
_UNRELATED = 0.15  # a cosine similarity that any two texts reach
_EXACT_NAME = 0.5  # added for holding the question's identifiers to the letter
_EXACT_HEADING = 0.3  # added for a heading that is made of just the question's words
_EXACT_ACRONYM = 0.3  # added for holding, in capitals, an acronym that spells a common word
_NEIGHBOUR = 0.15  # the share of its better neighbour's score that a passage gains
_BUILT_IN_WEIGHT = 0.75
_MANUAL_WEIGHT = 0.7
_CLOSE = 0.35  # a cosine similarity that texts on different subjects seldom reach
_MOST_SLIPS = 6  # words of a question for which another spelling is sought


def respellings(catalogue: TextStore, question: str, embedder: embedding.Embedder) -> dict[str, str]:
    """Each word that neither the model nor the documents know, with the documents' word that is a slip away."""
    words = [
        word for word in keywords.terms(question) if re.fullmatch("[a-z]{5,20}", word) and word in question
    ]
    unknown = [word for word in words if not embedder.knows(word) and not catalogue.by_keyword(word, 1)]
    found = {word: catalogue.commonest(keywords.near_spellings(word)) for word in unknown[:_MOST_SLIPS]}
    return {word: meant for word, meant in found.items() if meant}


def wordings(catalogue: TextStore, question: str) -> list[str]:
    """The question, and the same without words that are all over the documents.

    In a manual of one product, that product's name would otherwise draw every question to the title pages.
    """
    terms = keywords.terms(question)
    widespread = catalogue.widespread(terms)
    shorter = keywords.replaced(question, dict.fromkeys(widespread, ""))
    return [question, shorter] if 0 < len(widespread) < len(terms) else [question]


def best(catalogue: TextStore, question: str, similarities: dict[str, float], k: int) -> list[Passage]:
    """The `k` best passages. Scores are added, not ranks, so that one very good match is not outvoted."""
    keyword = _scaled(catalogue.by_keyword(question, max(CANDIDATES, k)), 0)
    floor = (
        max(min(similarities.values(), default=0), _UNRELATED)
        if len(similarities) >= CANDIDATES
        else _UNRELATED
    )
    meaning = _scaled(
        {number: max(found) for number, found in catalogue.by_window(similarities).items()}, floor
    )
    names, asked = keywords.identifiers(question), frozenset(keywords.terms(question))
    foreign = 3 * sum(letter > "\u036f" for letter in question) > len(question)
    share = _FOREIGN_MEANING if foreign and embedding.chosen() == embedding.DEFAULT else _MEANING
    acronyms, scored = keywords.look_alikes(question), {}
    for number, passage in catalogue.passages(keyword.keys() | meaning.keys()).items():
        score = share * meaning.get(number, 0) + (1 - share) * keyword.get(number, 0)
        if asked and asked == _heading_terms(passage.heading):
            score += _EXACT_HEADING
        if names:
            text = f"{passage.heading} {passage.text}".lower()
            score += _EXACT_NAME * sum(name in text for name in names) / len(names)
        if acronyms:
            score += _EXACT_ACRONYM * sum(word in passage.text for word in acronyms) / len(acronyms)
        scored[number] = dataclasses.replace(passage, score=score)
    ranked = _distinct([_in_context(number, scored) for number in scored])
    if "workbench" not in asked and all(passage.origin == BUILT_IN for passage in ranked):
        ranked = _manual_last(ranked)
    return _own_first(ranked, k)


def is_weak(
    catalogue: TextStore, question: str, similarities: dict[str, float], found: list[Passage]
) -> bool:
    """Whether nothing is close in meaning, and nothing found has most of the question's words.

    Scores cannot tell, since they are relative to the best. Nor can this tell that a close passage answers.
    """
    terms = keywords.terms(question)
    if not found or not terms or max(similarities.values(), default=0) >= _CLOSE:
        return False
    return 2 * catalogue.most_held(terms, found) <= len(terms)


@functools.lru_cache(maxsize=20_000)
def _heading_terms(heading: str) -> frozenset[str]:
    return frozenset(keywords.terms(heading.rpartition(" > ")[2]))


def _scaled(scores: dict[int, float], floor: float) -> dict[int, float]:
    top = max(scores.values(), default=0)
    return {number: (score - floor) / (top - floor) for number, score in scores.items() if score > floor}


def _in_context(number: int, scored: dict[int, Passage]) -> Passage:
    """One passage often names the subject, and the next has the answer. A file's passages are numbered in order."""
    passage, beside = scored[number], filter(None, map(scored.get, (number - 1, number + 1)))
    support = max((other.score for other in beside if other.file == passage.file), default=0)
    return dataclasses.replace(passage, score=round(passage.score + _NEIGHBOUR * support, 4))


def _distinct(passages: list[Passage]) -> list[Passage]:
    """Best first, and of those that are word for word the same only one: the user's, if there is one."""
    first: dict[tuple[str, str], Passage] = {}
    for passage in sorted(passages, key=lambda p: (p.origin == BUILT_IN, -p.score, p.file, p.first_line)):
        first.setdefault((passage.heading, passage.text), passage)
    return sorted(first.values(), key=lambda passage: -passage.score)


def _manual_last(ranked: list[Passage]) -> list[Passage]:
    """The manual speaks of PanDA and FOXDEN on every page, but it is the primer that explains them."""
    weighed = (
        dataclasses.replace(passage, score=round(passage.score * _MANUAL_WEIGHT, 4))
        if passage.file.startswith(MANUAL)
        else passage
        for passage in ranked
    )
    return sorted(weighed, key=lambda passage: -passage.score)


def _own_first(ranked: list[Passage], k: int) -> list[Passage]:
    """A built-in page joins the user's documents only if it beats them all, and leads only if by far."""
    own = [passage for passage in ranked if passage.origin != BUILT_IN][:k]
    if not own:
        return ranked[:k]
    # Error codes have a route of their own, and would otherwise answer every mention of a symptom.
    ranked = [passage for passage in ranked if passage.file != CODES_PAGE]
    guests = [
        dataclasses.replace(passage, score=round(passage.score * _BUILT_IN_WEIGHT, 4))
        for passage in ranked[: max(1, k // 4, k - len(own))]
        if passage.score > own[0].score
    ]
    return sorted(own + guests, key=lambda passage: -passage.score)[:k]
