"""Date and cycle ranges: "2025-1", "since March 2025", "between 2024-3 and 2025-2", "the latest cycle"."""

import datetime
import re
from typing import Any, NamedTuple

from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.plan.by_rules.english import pattern
from workbench.tools.foxden.plan.by_rules.tokens import Token

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4"}
_YEAR, _DAY = r"(?P<year>20\d\d)", r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_NTH = f"(?P<nth>{'|'.join(_ORDINALS)}|[1-4](?:st|nd|rd|th))"
_POINTS = [
    pattern(text)
    for text in (
        rf"{_YEAR}[-/](?P<month>0\d|1[0-2])(?:[-/](?P<day>\d\d))?",
        rf"{_YEAR}(?:[-_/.]|,? (?:run )?cycle |\s(?=[1-4]\s*(?:$|[?.,]|cycle)))(?P<nth>[1-9])",
        rf"(?P<nth>[1-4]),? (?:(?:of|in) )?{_YEAR}(?![-_/.]\d)",
        rf"{_NTH} (?:run |cycle )+(?:(?:of|in) )?{_YEAR}",
        rf"{_NTH} {_YEAR} cycle",
        rf"{_DAY} (?:of )?{_MONTH},? {_YEAR}",
        rf"{_MONTH}\.? (?:{_DAY},? |of )?{_YEAR}(?!-\d)",
        rf"{_YEAR}(?!-\d(?!\d\d\d)|\s*(?:k?ev|[kmg]pa|bar)\b)",
        rf"(?:(?!may)|(?<=in\s)|(?<=during\s)|(?<=from\s)|(?<=between\s)){_MONTH}",
    )
]
_LEAD = re.compile(
    r"\s*(?:the\s+)?(?:(?:start|beginning|end)\s+of\s+)?(?:(?:run\s+)?cycles?[\s=:]*|years?\s+)?",
    re.IGNORECASE,
)
_RELATIVE = pattern(
    r"(?P<which>latest|last|newest|most recent|current|this|previous|earliest|oldest) (?:run )?(?P<unit>cycle|year)"
)
_BEFORE = {
    ">=": pattern(
        r"since|(?:starting|beginning)(?: (?:from|in|with))?|(?:on|in) or after|no earlier than|>=\s*"
    ),
    "<=": pattern(
        r"until|till|through|up (?:to|until|through)(?: and including)?|by|(?:on|in) or before|no later than"
    ),
    ">": pattern(r"after|post|(?:later|newer|more recent(?:ly)?) than"),
    "<": pattern(r"before|pre|prior to|(?:earlier|older) than"),
    "between": pattern("between"),
}
_SYMBOL = re.compile("[<>]=?")
_AFTER = {
    ">=": pattern(
        r"(?: cycle)? (?:onwards?|forwards?|on(?=\s*(?:$|[.?,]))"
        r"|(?:or|and) (?:later|after|newer|beyond|since)(?! (?:than|20)))"
    ),
    "<=": pattern(r"(?: cycle)? (?:or|and) (?:earlier|before|older)(?! (?:than|20))"),
}
_SEASONS = {"winter": (1, 3), "spring": (1, 5), "summer": (6, 8), "fall": (9, 12), "autumn": (9, 12)}
_SEASON = pattern(rf"({'|'.join(_SEASONS)}) (?:of )?(20\d\d)")
_DAYS = {"day": 1, "night": 1, "week": 7, "month": 31}
_LATELY = pattern(rf"(?:last|past|this) (?:(\d{{1,3}}) )?({'|'.join(_DAYS)})s?|yesterday")
_YEARLESS = pattern(r"cycle ([1-4])(?!,? (?:(?:of|in) )?20\d\d)")
_TO = re.compile(r"\s*(?:-|\.\.|(?:up )?to|through|thru|until|till)", re.IGNORECASE)
_AND = re.compile(r"\s*and", re.IGNORECASE)


class _TimePoint(NamedTuple):
    field: str
    value: str  # a month without a year starts with "-"
    end: int
    note: str = ""


def period(text: str, start: int, catalogue: Catalogue) -> Token | None:
    """The condition on `cycle` or `date` at `start`."""
    if loose := _loose(text, start, catalogue):
        return loose
    sign, position = _sign(text, start)
    if not (first := _point(text, position, catalogue)):
        return None
    joint = (_AND.match(text, first.end) if sign == "between" else None) or _TO.match(text, first.end)
    if joint and (last := _point(text, joint.end(), catalogue)):
        return _span(start, first, last)
    end = first.end
    for after, wording in _AFTER.items():
        if not sign and (match := wording.match(text, end)):
            sign, end = after, match.end()
    condition: Any = {sign: first.value} if sign else first.value
    if first.value.startswith("-"):
        condition = [year + first.value for year in sorted({d[:4] for d in catalogue.columns["date"].rows})]
    if not condition or sign == "between" or (sign and first.value.startswith("-")):
        return Token("unknown", start, end)
    return Token("term", start, end, first.field, condition, first.field, first.note)


def _loose(text: str, start: int, catalogue: Catalogue) -> Token | None:
    """A season, some days back from today, or a cycle without its year."""
    if match := _SEASON.match(text, start):
        first, last = (f"{match[2]}-{month:02}" for month in _SEASONS[match[1].lower()])
    elif match := _LATELY.match(text, start):
        days = int(match[1] or 1) * _DAYS[(match[2] or "day").lower()]
        first, last = (str(datetime.date.today() - datetime.timedelta(back)) for back in (days, 0))
    elif match := _YEARLESS.match(text, start):
        cycles = [
            cycle for cycle in sorted(catalogue.columns["cycle"].rows) if cycle.endswith(f"-{match[1]}")
        ]
        return Token("term" if cycles else "unknown", start, match.end(), "cycle", cycles, "cycle")
    else:
        return None
    note = f"“{match[0]}” was taken as {first} to {last}."
    return Token("term", start, match.end(), "date", {">=": first, "<=": last}, "date", note)


def _sign(text: str, start: int) -> tuple[str, int]:
    if symbol := _SYMBOL.match(text, start):
        return symbol[0], symbol.end()
    for sign, wording in _BEFORE.items():
        if match := wording.match(text, start):
            return sign, match.end() + text.startswith("-", match.end())
    return "", start


def _span(start: int, first: _TimePoint, last: _TimePoint) -> Token:
    low = last.value[:4] + first.value if first.value.startswith("-") else first.value
    years = [point for point in (first, last) if len(point.value) == 4]
    if last.value.startswith("-") or (first.field != last.field and not years):
        return Token("unknown", start, last.end)
    field = "date" if "date" in (first.field, last.field) else "cycle"
    return Token("term", start, last.end, field, {">=": low, "<=": last.value}, field)


def _point(text: str, start: int, catalogue: Catalogue) -> _TimePoint | None:
    lead = _LEAD.match(text, start)
    position = lead.end() if lead else start
    if relative := _RELATIVE.match(text, position):
        return _relative(relative, catalogue)
    match = next(filter(None, (wording.match(text, position) for wording in _POINTS)), None)
    if not match:
        return None
    year, month, day, nth = (match.groupdict().get(name) or "" for name in ("year", "month", "day", "nth"))
    if nth.isdigit() and match.start("nth") == position and "cycle" not in text[start:position].lower():
        return None  # the 2 of "lysozyme 2 in 2025"
    if not month:
        return _TimePoint(
            "cycle", f"{year}-{_ORDINALS.get(nth.lower(), nth[0])}" if nth else year, match.end()
        )
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    return _TimePoint("date", f"{year}-{number:02}" + (f"-{int(day):02}" if day else ""), match.end())


def _relative(match: re.Match[str], catalogue: Catalogue) -> _TimePoint | None:
    which, cycles = match["which"].lower(), sorted(catalogue.columns["cycle"].rows)
    if match["unit"].lower() == "year":
        value = str(datetime.date.today().year - (which in ("last", "previous")))
    elif len(cycles) > (which == "previous"):
        value = cycles[{"earliest": 0, "oldest": 0, "previous": -2}.get(which, -1)]
    else:
        return None
    return _TimePoint("cycle", value, match.end(), f"“{match[0]}” was taken as {value}.")
