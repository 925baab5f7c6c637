"""Extracts the entities in a question: ids, a queue, error codes, a span of time, a file. None is guessed."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlsplit

from workbench.routing.rules import queue_names
from workbench.routing.rules.queue_names import Certainty
from workbench.tools.pandawms.diagnose import code_table

URL = re.compile(r"(?:https?://|\b(?=(?:bigpanda|panda-doma)[\w.-]*/))[^\s<>\"')\]]+", re.IGNORECASE)
_NOT_A_QUANTITY = (
    r"(?![.,]\d|[\w%/]|-\w|\s*(?:[kmgt]i?b|bytes|events|jobs|tasks|files|rows|times|cores|s|sec\w*|minutes"
    r"|hours|days|samples|points|trials|steps|draws|digits|numbers)\b)"
)
_NUMBER = rf"(?<![\w./-])(\d{{1,18}}){_NOT_A_QUANTITY}"
_LINK = r"(?:[\s:=#'\"(,-]|\b(?:is|was|with|number|no\.?|nr\.?)(?!\w)){0,8}"
_JOB = re.compile(
    rf"\b(?:(?:panda|job)[ _-]?ids?{_LINK}(\d{{1,18}})\b|(?:jobs?|panda){_LINK}(\d{{4,18}}){_NOT_A_QUANTITY})"
)
_TASK = re.compile(
    rf"\b(?:(?:jedi|(?:jedi[ _-]?)?task)[ _-]?ids?{_LINK}(\d{{1,18}})\b"
    rf"|(?:(?:jedi)?tasks?|jedi|tid){_LINK}(\d{{4,18}}){_NOT_A_QUANTITY})"
)
_REQUEST = re.compile(rf"\breq(?:uest)?[ _-]?(?:id)?{_LINK}\d+")

_SOURCES = {
    "pilot": r"pilot",
    "executor": r"\bexe(?:cutor|error|\b)",
    "transform": r"\btrans(?:form|exit)|\btrf\b|\bexit(?:ed|s)?[ _-]?(?:code|status|with|\d)",
    "dataservice": r"\bddm|data ?service",
    "supervisor": r"supervisor|\bsup(?: ?error|:)",
    "jobdispatcher": r"dispatcher",
    "taskbuffer": r"task ?buffer",
    "brokerage": r"brokerage",
}
_CODE = re.compile(
    r"(?:errors?|\berr|codes?|exit(?:ed|s)?(?: status)?|fail(?:ed|s|ing|ure)? with|pilot|transform|buffer"
    r"|dispatcher|\bddm|dataservice|supervisor|executor"
    r"|\b(?:exe|sup|brokerage)(?=:))(?: with)?(?:[\s:=#]|\bnumber\b|\bno\.){0,6}"
    rf"(\d{{1,7}}){_NOT_A_QUANTITY}"
)
_OTHER_PROGRAMS = re.compile(
    r"\b(?:https?|foxden|curl|status ?code|oracle|ora-|mysql|postgres\w*|apache|workbench|port)\b"
)

_NUMERALS = (
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
)
_COUNTS = {"couple of": 2, "few": 3, "twenty-four": 24} | {word: n for n, word in enumerate(_NUMERALS, 1)}
_UNITS = {"m": 1 / 60, "h": 1, "d": 24, "w": 168}
_SPAN = re.compile(
    rf"\b(?:(?:last|past|previous|this) (?:(\d{{1,4}}(?:\.\d+)?|{'|'.join(_COUNTS)})[ -]?)?"
    r"|(\d{1,4})[ -]?(?=h|d\b|\w{1,7} ago))"
    r"(min(?:ute)?s?|h(?:ou)?rs?|h|days?|d|weeks?)\b"
)
_NAMED_SPANS = {
    r"\b(?:today|yesterday)\b": 24,
    r"\b(?:overnight|last night|tonight|this (?:morning|shift))\b": 12,
}
_FILE = re.compile(
    r"""(["'`])((?:~|\.{0,2})/[^"'`\n]{1,1000}|[^"'`\n]{1,200}\.(?:log|txt|stdout|stderr|tgz|gz|json))\1"""
    r"""|(?<!\S)((?:~|\.{0,2})/[\w.+@/-]*\w|[\w.+@/-]{1,300}\.(?:log|txt|stdout|stderr|tgz|gz|json))(?=[?!.,;:]*(?:\s|$))"""
)


@dataclass(frozen=True)
class Entities:
    pandaids: tuple[int, ...] = ()
    taskids: tuple[int, ...] = ()
    numbers: tuple[int, ...] = ()  # all that could be ids, labelled or not
    queue: str = ""
    queue_certainty: Certainty = Certainty.CAPITALS
    codes: tuple[int, ...] = ()
    acronyms: tuple[str, ...] = ()
    source: str = ""  # of the codes, if the question says
    hours: float | None = None
    file: str = ""
    page: str = ""  # the kind of monitor page that a URL points at
    host: str = ""  # of that URL


def find(question: str) -> Entities:
    page, host, linked = _monitor_page(question)
    bare = URL.sub(" ", question)
    text = _REQUEST.sub(" ", " ".join(bare.lower().split()))
    codes = _codes(text)
    pandaids, taskids = (_ids(pattern, text, codes) for pattern in (_JOB, _TASK))
    queue, certainty = queue_names.likeliest(" ".join(bare.split()))
    known = {code.acronym for code in code_table.table().values() if len(code.acronym) > 5}
    file = _FILE.search(bare)
    return Entities(
        pandaids=_numbers(linked.get("pandaid")) or pandaids,
        taskids=_numbers(linked.get("jeditaskid")) or taskids,
        numbers=tuple(number for number in map(int, re.findall(_NUMBER, text)) if number not in codes),
        queue=linked.get("computingsite", queue),
        queue_certainty=Certainty.SURE if "computingsite" in linked else certainty,
        codes=codes,
        acronyms=tuple(word for word in re.findall(r"\w+", bare) if word in known),
        source=next((name for name, pattern in reversed(_SOURCES.items()) if re.search(pattern, text)), ""),
        hours=next(iter(_numbers(linked.get("hours"))), None) or _hours(text),
        file=(file[2] or file[3]) if file else "",
        page=page,
        host=host,
    )


def _monitor_page(question: str) -> tuple[str, str, dict[str, str]]:
    """The route, host and parameters of the first monitor URL. The URL itself is never fetched."""
    for url in URL.findall(question):
        try:
            parts = urlsplit(url.rstrip(".,;:!?") if "://" in url else f"//{url}")
        except ValueError:
            continue
        values = {name.lower(): given[0] for name, given in parse_qs(parts.query).items()}
        for page, name in {"job": "pandaid", "task(?:new)?": "jeditaskid", "site": "computingsite"}.items():
            shape = r"[\w.%-]+" if page == "site" else r"\d+"
            if found := re.match(rf"/{page}/({shape})/?$", parts.path):
                values[name] = unquote(found[1])
        pages = {
            "job": "pandaid" in values,
            "task": "jeditaskid" in values,
            "errors": parts.path.rstrip("/") == "/errors",
            "queue": "computingsite" in values or parts.path.rstrip("/") == "/sites",
        }
        if page := next((name for name, matches in pages.items() if matches), ""):
            return page, parts.hostname or "", values
    return "", "", {}


def _numbers(text: str | None) -> tuple[int, ...]:
    return tuple(int(part) for part in (text or "").split(",") if re.fullmatch(r"[0-9]{1,18}", part))


def _ids(pattern: re.Pattern[str], text: str, codes: tuple[int, ...]) -> tuple[int, ...]:
    found = []
    for match in pattern.finditer(text):
        if match[1] or not (int(match[2]) in codes or " with " in match[0]):
            more = re.match(r"(?:(?:,| and| or| vs\.?|, and) \d{6,18}\b)*", text[match.end() :])
            found += [match[1] or match[2], *re.findall(r"\d+", more[0] if more else "")]
    return tuple(dict.fromkeys(map(int, found)))


def _codes(text: str) -> tuple[int, ...]:
    if _OTHER_PROGRAMS.search(text) and "pilot" not in text:
        return ()
    found = [int(number) for number in _CODE.findall(text)]
    unlabelled = re.findall(
        rf"(?<!job )(?<!task )(?<!\bid )(?<!jobid )(?<!taskid )(?<!pandaid )(?<!id=)(?<!to ){_NUMBER}",
        re.sub(r"(?<=\d{4})s\b", "", text),
    )
    if found or not re.search(
        r"\b(?:btr|proposal|sample|scan|data ?set|beamline|plot|compute|calculate|first|prime)s?\b|\d ?[+*^]",
        text,
    ):
        found += [number for number in map(int, unlabelled) if ("pilot", number) in code_table.table()]
    return tuple(dict.fromkeys(found))[:20]


def _hours(text: str) -> float | None:
    if span := _SPAN.search(text):
        count = span[1] or span[2] or "one"
        return float(_COUNTS.get(count, count)) * _UNITS[span[3][0]]
    return next((hours for pattern, hours in _NAMED_SPANS.items() if re.search(pattern, text)), None)


def span_in(text: str) -> str:
    """The words of lower-case `text` from which `hours` is read."""
    found = (re.search(pattern, text) for pattern in (_SPAN.pattern, *_NAMED_SPANS))
    return next((each[0] for each in found if each), "")
