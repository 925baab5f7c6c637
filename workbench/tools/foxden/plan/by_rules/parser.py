"""Parses a question's tokens into a plan: the intent, the sort order, and references to earlier answers."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.plan.by_rules import clauses, english, unknown_words
from workbench.tools.foxden.plan.by_rules.english import pattern
from workbench.tools.foxden.plan.by_rules.scanner import Scanner, tidy
from workbench.tools.foxden.plan.by_rules.tokens import Token
from workbench.tools.foxden.plan.plans import Call, Plan
from workbench.tools.foxden.search.filters import Filters, Selection, both

_EXAMPLE = "Name a sample, beamline, cycle, BTR or technique, as in “CeO2 on 3a above 60 keV”."
_THOSE = pattern(r"\b(?:those|these|them|they|ones|the above|the results|that list)")
_NARROWS = pattern(
    r"(?:(?:and|but|now|ok|okay),? )*(?:keep |show |show me )?(?:only|narrow|filter|restrict"
    r"|just(?! (?:list|show|give|tell|get|download|process|fetch|save)))"
)
_CHANGES = pattern(r"(?:and )?(?:what|how) about|and|(?:the )?same")
_ALL = pattern(r"\b(?:everything|(?:all|every)(?: (?:of|the))* (?:data|datasets?|graphs?)|whole|entire)")
_COUNTED_BY = re.compile(
    r"(?i)\b(?:which|what|per|by|each|many|list|show)(?: (?:the|all|different|distinct|me))* $"
)


@dataclass(frozen=True)
class ParsedQuestion:
    """`unknown` maps each word that was searched for in vain to near spellings that the node has."""

    plan: Plan
    notes: list[str]
    unknown: dict[str, list[str]]


def read(question: str, catalogue: Catalogue, earlier: Sequence[Plan] = ()) -> ParsedQuestion:
    text = tidy(question)
    scanned = Scanner(text, catalogue).tokens()
    intent = _intent(scanned, text)
    tokens, unknown = unknown_words.settle(scanned, text, catalogue, acting=intent != "query")
    notes = [token.note for token in tokens if token.note]
    notes += [note for wording, note in english.UNMET if wording.search(text)]
    plan = _plan(
        intent, tokens, text, catalogue, next((plan for plan in reversed(earlier) if plan.calls), None)
    )
    if (
        intent != "query"
        and any(unknown.values())
        and any("exclude" in call.arguments for call in plan.calls)
    ):
        # A misspelt exception would leave in just what was meant to be left out.
        plan = Plan(intent, clarification="Which datasets should be left out? Check the spelling.")
    return ParsedQuestion(plan, list(dict.fromkeys(notes)), unknown)


def _intent(tokens: list[Token], text: str) -> str:
    wanted = set()
    negated, sentence = False, 0
    for token in tokens:
        if token.role == "intent" and not negated and not _asks_about(text, sentence, token.start):
            wanted.add(token.value)
        negated = token.role == "not" or (negated and token.role in ("filler", "or", "intent"))
        sentence = token.end + 1 if token.role in ("stop", "and") else sentence
    return "process" if "process" in wanted else "download" if wanted else "query"


def _asks_about(text: str, start: int, end: int) -> bool:
    polite = re.match(r"(?i)is it (?:possible|ok)|how about|what i (?:want|need)", text[start:])
    listing = re.match(r"(?i)(?:list|show|find|count)\b(?!.* (?:then|to) )", text[start:end])
    return bool(listing or (english.ASKS_ABOUT.match(text, start) and not polite))


def _plan(intent: str, tokens: list[Token], text: str, catalogue: Catalogue, last: Plan | None) -> Plan:
    filters = clauses.filters_of(tokens, text, catalogue)
    if vague := next((t for t in tokens if t.role == "field" and t.value and t.field not in filters), None):
        return Plan(intent, clarification=f"What counts as {text[vague.start : vague.end]}? Give a number.")
    order, count_by = _order(tokens, catalogue), _count_by(tokens, text)
    if last and (how := _follow_up(tokens, text, bool(filters))):
        return _continued(last, Plan(intent, count_by=count_by), filters, order, how, catalogue)
    said = set(re.findall(r"\w+", text.lower()))
    named = [token.field for token in tokens if token.role == "field"]
    if not filters and intent == "query" and not said & {"data", "datasets", "per", "each", "by", "most"}:
        if "beamline" in named:
            return Plan(intent, [Call("beamlines")])
        if "fields" in said:
            return Plan(intent, [Call("fields")])
    whole = _ALL.search(text) or (
        intent == "query"
        and (said & (english.NOUNS | {"have", "available", "there", "all"}) or count_by or order)
    )
    if not filters and (not whole or _THOSE.search(text)):
        return Plan(intent, clarification=f"Which datasets do you mean? {_EXAMPLE}")
    return Plan(intent, [Call("datasets", filters | order)], count_by=count_by)


def _order(tokens: list[Token], catalogue: Catalogue) -> Filters:
    order: Filters = {}
    for place, token in enumerate(tokens):
        if token.role == "order":
            sign, limit = token.value
            named = (other.field for other in [*tokens[place:], *tokens[:place]] if other.role == "field")
            field = token.field or next(named, "")
            if sign is not None and field in catalogue.columns:
                order["sort_by"] = sign + field
            if limit and (sign is None or "sort_by" in order):
                order["limit"] = limit
    return order


def _count_by(tokens: list[Token], text: str) -> str:
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.role != "field" or (
            following and following.role == "term" and following.field == token.field
        ):
            continue
        if text[token.start : token.end].lower() == "who" or english.preceding(
            _COUNTED_BY, text, token.start
        ):
            return "" if re.search(r"(?i)(?:sort|order|rank)\w{0,9} by", text) else token.field
    return ""


def _follow_up(tokens: list[Token], text: str, has_filters: bool) -> str:
    """How the question builds on the last one: "narrow", "change", or "" if it stands alone."""
    terms = [token for token in tokens if token.role == "term"]
    if not has_filters:
        asks_afresh = _ALL.search(text) or re.search(
            r"(?i)\b(?:datasets|beamlines|fields|there|have)\b", text
        )
        return "narrow" if _THOSE.search(text) or not asks_afresh else ""
    if _CHANGES.match(text) and not _THOSE.search(text):
        return "change"
    reference = _THOSE.search(text)
    before = [term for term in terms if reference and term.start < reference.start()]
    refers = reference and (
        not before or (len(before) == 1 and text[before[0].end :].lower().startswith(" ones"))
    )
    return "narrow" if refers or _NARROWS.match(text) or tokens[0].role == "not" else ""


def _continued(
    last: Plan, new: Plan, filters: Filters, order: Filters, how: str, catalogue: Catalogue
) -> Plan:
    if not filters and not order:
        return dataclasses.replace(new, calls=last.calls)
    calls = []
    for call in last.calls:
        earlier = dict(call.arguments)
        if call.op != "datasets" or (how == "narrow" and "limit" in earlier):
            table = call.run()  # what it found cannot be said in filters, so the datasets are listed
            column = next((name for name in ("graph", "g") if name in table.columns), None)
            earlier = {"graph": sorted(set(table[column]) & set(catalogue.row_of))} if column else {}
            if earlier == {"graph": []}:  # in a stored plan, an empty list would mean no condition at all
                calls.append(call)
                continue
        merged = earlier | filters if how == "change" else both(earlier, filters)
        calls.append(Call("datasets", merged | order))
    return dataclasses.replace(new, calls=calls)


def loosen(
    question: str, reading: ParsedQuestion, catalogue: Catalogue, earlier: Sequence[Plan]
) -> Plan | None:
    """A query near to one that found nothing, and that finds something."""
    for filters in _nearby(question, reading, catalogue, earlier):
        wanted = {name: value for name, value in filters.items() if name not in ("sort_by", "limit")}
        if wanted and Selection(catalogue, wanted).rows:
            return Plan("query", [Call("datasets", filters)])
    return None


def _nearby(
    question: str, reading: ParsedQuestion, catalogue: Catalogue, earlier: Sequence[Plan]
) -> Iterator[Filters]:
    text = tidy(question)
    for word, near in reading.unknown.items():
        for match in list(re.finditer(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text))[::-1]:
            text = text[: match.start()] + (near[0] if near else "") + text[match.end() :]
    respelt = read(text, catalogue, earlier).plan if reading.unknown else reading.plan
    if len(respelt.calls) == 1 and respelt.calls[0].op == "datasets":
        yield (filters := respelt.calls[0].arguments)
        for dropped in sorted(filters, key=lambda name: name == "keywords"):
            yield {name: value for name, value in filters.items() if name != dropped}
