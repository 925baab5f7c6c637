"""Joins a question's terms into filters, by its "and", "or" and "not"."""

import functools
import itertools
import re
from dataclasses import dataclass
from typing import Any

from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.plan.by_rules import english
from workbench.tools.foxden.plan.by_rules.tokens import Token
from workbench.tools.foxden.search.filters import Filters, Selection, both, listed
from workbench.tools.foxden.search.words import key

_HAVING = re.compile(
    r"(?i)\b(?:with|under|has|have|having|lists?|records?|reports?|includes?|contains?)"
    r"(?: (?:an?|any|some|recorded|known|listed|stated))* $"
)
_BOTH = re.compile(r"(?i)\b(?:both|combin\w+|simultaneous\w*|together|same time|also)\b")


@dataclass
class Clause:
    """Alternatives, each a field and a condition. `link` is the "and" or "or" before them, if any."""

    topic: str
    options: list[tuple[str, Any]]
    negated: bool = False
    link: str = ""

    def filters(self) -> Filters:
        fields = {field for field, _ in self.options}
        values = [item for _, value in self.options for item in listed(value)]
        if len(fields) > 1:
            found: Filters = {"any_of": [{field: value} for field, value in self.options]}
        else:
            field, value = fields.pop(), values if len(values) != 1 else values[0]
            if self.negated and isinstance(value, dict):
                # "Not above 70 keV" is still a statement about energy, which a dataset without one fails.
                return {field: {"exists": not value["exists"]} if "exists" in value else {"not": value}}
            found = {field: [value] if field == "keywords" else value}
        return {"exclude": [found]} if self.negated else found


def filters_of(tokens: list[Token], text: str, catalogue: Catalogue) -> Filters:
    groups = _groups(tokens, text, catalogue)
    splits = [place for place in range(1, len(groups)) if _starts_clause(groups, place)]
    if not splits:
        return _clause(groups)
    clauses = [groups[start:end] for start, end in itertools.pairwise([0, *splits, len(groups)])]
    return {"any_of": [_clause(clause) for clause in clauses]}


def _starts_clause(groups: list[Clause], place: int) -> bool:
    """As in "CeO2 from 3a and lysozyme from 7a": a link after which the same topics come again."""
    before, after = (
        {group.topic for group in side if not group.negated} for side in (groups[:place], groups[place:])
    )
    if not groups[place].link or groups[place].negated:
        return False
    return len(before & after) > 1 or (
        groups[place].link == "or" and bool(before & after) and len(before) > 1
    )


def _clause(groups: list[Clause]) -> Filters:
    joined: list[Clause] = []
    for group in groups:
        if joined and group.link == "or" and not group.negated:  # "tomography or from 7a"
            joined[-1].options += group.options
        else:
            joined.append(group)
    return functools.reduce(both, (group.filters() for group in joined), {})


def _groups(tokens: list[Token], text: str, catalogue: Catalogue) -> list[Clause]:
    groups: list[Clause] = []
    link, negated, previous = "", False, None
    for token in tokens:
        if token.role == "field" and _asks_for_presence(token, tokens, text, negated, catalogue):
            present = {">": 0} if token.field == "observations" else {"exists": True}
            token = Token("term", token.start, token.end, token.field, present, token.field)
        if token.role == "term":
            group = Clause(token.topic, [(token.field, token.value)], negated, link)
            adjacent = previous is not None and previous.role == "term"
            if not (groups and _absorb(groups[-1], group, adjacent, text, catalogue)):
                groups.append(group)
            link, negated = "", False
        elif token.role in ("and", "or") and groups:
            link = "or" if "or" in (link, token.role) else "and"
        elif token.role in ("not", "stop", "intent"):
            negated = token.role == "not"
        previous = token
    return groups


def _asks_for_presence(
    token: Token, tokens: list[Token], text: str, negated: bool, catalogue: Catalogue
) -> bool:
    """As in "with a pressure" or "no beam energy": a field is named, and no value for it."""
    if any(
        other.role == "order" or (other.role == "term" and other.field == token.field) for other in tokens
    ):
        return False
    following = [other.role for other in tokens if other.start > token.start and other.role != "filler"]
    if catalogue.columns[token.field].kind == "text" and following[:1] in (["term"], ["not"]):
        return False
    return negated or bool(english.preceding(_HAVING, text, token.start))


def _absorb(last: Clause, group: Clause, adjacent: bool, text: str, catalogue: Catalogue) -> bool:
    """Make `group` a part of `last` if it continues it."""
    (field, value), (last_field, last_value) = group.options[0], last.options[-1]
    if (
        adjacent
        and isinstance(value, str)
        and key(value) in english.KINDS
        and last.topic in ("sample", "calibration")
    ):
        together = both(Clause("", [last.options[-1]]).filters(), Clause("", group.options).filters())
        if last.topic == "calibration" or not Selection(catalogue, together).rows:
            return True
    if group.topic != last.topic or (group.negated and not last.negated):
        return False
    if isinstance(value, dict) and isinstance(last_value, dict):
        return _absorb_bound(last, group)
    if group.link == "and" and group.topic not in ("sample", "beamline", "cycle") and _BOTH.search(text):
        return False
    if group.link or group.topic in ("beamline", "cycle", "did"):
        last.options.append((field, value))
        return True
    if adjacent and field == last_field and isinstance(value, str):
        last.options[-1] = field, f"{last_value} {value}"
        return True
    return False


def _absorb_bound(last: Clause, group: Clause) -> bool:
    """One range, as in "above 20 and below 30", or two, as in "below 20 and above 30"."""
    (field, value), (_, last_value) = group.options[0], last.options[-1]
    if last.negated or group.negated:
        return False
    bounds = {sign[0]: bound for sign, bound in {**last_value, **value}.items()}
    low, high = bounds.get(">"), bounds.get("<")
    one_each = len(value) == len(last_value) == 1 and low is not None and high is not None
    if (
        one_each
        and group.link != "or"
        and (type(low) is str or type(high) is str or bounds[">"] <= bounds["<"])
    ):
        last.options[-1] = field, {**last_value, **value}
    elif group.link:
        last.options.append((field, value))
    else:
        return False
    return True
