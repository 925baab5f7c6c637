"""Unknown words: which are ignored, which are searched for, and what spellings to suggest.

Passing over a word widens the answer, so it takes a reason, and a stronger one if datasets are acted on.
"""

import dataclasses
import re

from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.plan.by_rules import english
from workbench.tools.foxden.plan.by_rules.english import pattern
from workbench.tools.foxden.plan.by_rules.tokens import Token
from workbench.tools.foxden.search.words import key

_COMPOUND = re.compile(r"(?<![\w-])[^\W\d_]+(?:-[^\W\d_]+)+(?= )")
_VERB_PLACE = re.compile(
    r"(?i)(?:\b(?:i|we|you|please|kindly|let us|let|(?:want|need|like|trying|have) to) |^|[.?!] )$"
)
_OBJECT = pattern(r" (?:me|us|up|out|the|all|every|any|what|which|whatever|everything|anything)")
_QUALIFIES = re.compile(
    r"(?i)\b(?:with|without|in|on|at|by|from|under|using|containing|of)(?: (?:an?|the))? $"
)
_NEAR = 75  # of 100, for a word to be offered as another spelling


def settle(
    scanned: list[Token], text: str, catalogue: Catalogue, *, acting: bool
) -> tuple[list[Token], dict[str, list[str]]]:
    """The tokens, with a note on each unknown word; and near spellings of those that are searched for."""
    if not acting:
        scanned = _with_compounds(scanned, text, catalogue)
    has_terms = any(token.role == "term" for token in scanned)
    tokens, sought = list(scanned), {}
    for place, token in enumerate(scanned):
        if token.role != "unknown":
            continue
        word = text[token.start : token.end]
        near = [] if "-" in word else _near(word, catalogue)  # a compound is near its known part
        droppable = has_terms and word.replace("-", "").isalpha()
        unlikely = not (acting or near) and (
            _is_unlikely_name(token, scanned, text) or _describes_a_material(place, scanned, catalogue)
        )
        if word.lower() in english.VAGUE or (
            droppable and (unlikely or _is_incidental(token, scanned, text))
        ):
            tokens[place] = dataclasses.replace(token, note=f"I did not understand “{word}”, and ignored it.")
        else:
            sought[word] = near
            hint = f" Did you mean {' or '.join(near)}?" if near else ""
            note = f"I did not understand “{word}”, and no dataset mentions it.{hint}"
            tokens[place] = Token("term", token.start, token.end, "keywords", word, "sample", note)
    return tokens, sought


def _with_compounds(tokens: list[Token], text: str, catalogue: Catalogue) -> list[Token]:
    """In "iron-rich olivine" the whole of iron-rich is unknown, though the node may know iron."""
    for compound in _COMPOUND.finditer(text):
        parts = [token for token in tokens if compound.start() <= token.start < token.end <= compound.end()]
        roles = {part.role for part in parts}
        if "unknown" in roles and roles <= {"unknown", "term", "filler"}:
            place = tokens.index(parts[0])
            whole = Token("unknown", parts[0].start, parts[-1].end)
            joined = [*tokens[:place], whole, *tokens[place + len(parts) :]]
            tokens = joined if _describes_a_material(place, joined, catalogue) else tokens
    return tokens


def _describes_a_material(place: int, tokens: list[Token], catalogue: Catalogue) -> bool:
    """As in "frozen ferritin". In "tungsten wire" and "silicon nitride" it is the unknown word that matters."""
    before = next((t.role for t in reversed(tokens[:place]) if t.role not in ("unknown", "filler")), "")
    head = next((token for token in tokens[place:] if token.role != "unknown"), None)
    if before == "not" or head is None or head.topic != "sample":
        return False
    words = str(head.value).split()
    names = (" ".join(words[:length]) for length in range(1, len(words) + 1))
    return any(catalogue.is_whole_name(name) and key(name) not in english.KINDS for name in names)


def _near(word: str, catalogue: Catalogue) -> list[str]:
    from rapidfuzz import fuzz, process

    known = {part: part for column in catalogue.prose for _, spelt, _ in column.spellings for part in spelt}
    for column in catalogue.prose:
        known |= {spelt: value for (spelt, _, _), value in zip(column.spellings, column.rows, strict=True)}
    found = process.extract(key(word), list(known), scorer=fuzz.ratio, score_cutoff=_NEAR, limit=3)
    return [known[spelt] for spelt, score, _ in found if score > found[0][1] - 5 and len(key(word)) > 3]


def _is_incidental(token: Token, tokens: list[Token], text: str) -> bool:
    """Whether an unknown word is a verb, a misspelt "dataset", or in a remark beside the question."""
    from rapidfuzz import fuzz

    word, before = text[token.start : token.end].lower(), english.preceding(_VERB_PLACE, text, token.start)
    if before and (before[0].strip(".?! ") or _OBJECT.match(text, token.end)):
        return True
    if any(fuzz.ratio(word, noun) >= 85 for noun in (*english.NOUNS, "beamline") if len(noun) > 5):
        return True
    stops = [other.start for other in tokens if other.role == "stop"]
    start = max((stop for stop in stops if stop < token.start), default=0)
    end = min((stop for stop in stops if stop > token.start), default=len(text))
    personal = text[start:end].count(" ") > 3 and re.search(r"(?i)\b(?:i|my)\b", text[start:end])
    return bool(personal) and not any(t.role in ("term", "intent") and start <= t.start < end for t in tokens)


def _is_unlikely_name(token: Token, tokens: list[Token], text: str) -> bool:
    """Whether an unknown word has a verb's ending, or stands well apart from a sample that the question names."""
    word, place = text[token.start : token.end], tokens.index(token)
    if len(word) > 5 and word.lower().endswith(("ed", "ing", "ly")):
        return True
    neighbours = {other.role for other in tokens[max(place - 1, 0) : place + 2]}
    apart = not neighbours & {"term", "field", "and", "or", "not"} and not english.preceding(
        _QUALIFIES, text, token.start
    )
    return apart and (word.islower() or place == 0) and any(other.topic == "sample" for other in tokens)
