"""Chooses a route with no model. An id or a monitor URL decides; otherwise the cues in cues.toml are weighed."""

import functools
import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from workbench.routing.rules.entities import URL, Entities
from workbench.routing.rules.queue_names import Certainty
from workbench.text import shorten
from workbench.tools.docs import keywords

NEEDS = {"job": "pandaid", "task": "taskid", "queue": "queue"}  # as a conversation's state names them
TO_THE_DOCUMENTS = re.compile(r"(?i)(?<!\W)\W*+according to the doc(?:s|uments|umentation)\b\W*")
CHOSEN = "you chose it"
NOTHING_FITS = "no other route fits"

_DOCS_LEAD = 1.5
_CLEAR_MARGIN = 2
_CLAUSE = (
    r"(?:^|[.,;:!?] | and )(?:(?:please|now|then|also|just|(?:can|could|would|will) you(?: mind)?|let'?s|help me"
    r"|i(?: want"
    r"| need|'d like)(?: you)? to) )*"
)
# How people type in a hurry, and what the cues expect.
_SHORTHAND = {
    r"wh?at'?s": "what's",
    r"wat": "what",
    r"(where|how|who|when|why)'?s": r"\1 is",
    r"pl[sz]": "please",
    r"u": "you",
}
_LOOKS_BACK = re.compile(
    r"\b(?:last|past|previous|this|since|ago|today|yesterday|overnight|tonight|summary|report)\b"
)
_ONE = re.compile(
    r"\b(?:(?:my|our|this|that|the|his|her|their|with an?|an?(?= \w+ of mine)|(?:diagnose|triage|check|debug"
    r"|at)(?: an?)?) (?:\w+ ){0,2}?)(job|task|queue|site)(s?)\b|^(job|task|queue) (?=status|fail|stuck"
    r"|crash)"
)
# Words of trouble and of asking for help, which give the documents nothing to search for.
_EMPTY = re.compile(
    r"(?:fail|crash|die|dying|kill|broke|stuck|wrong|happen|diagnos|debug|check|look|analy|investigat|triag"
    r"|summar|explain|status|progress|going|done|finish|complet|run|log|error|help|show|keep|online|offline"
    r"|down|slow|find|figure|know|yet|today|yesterday|again|last|latest|night|morning|panda|grid|production"
    r"|job|task|queue|site|went|cause|problem|far|along|many|accept|taking|give|idea|submit|jedi|mine|brief"
    r"|state\b|info|what)\w*|\d+|up|out|see|hi|hello|id"
)
_PLEASE_LOOK = re.compile(r"\b(?:check|look|diagnose|debug|triage|investigate)\b")
_DEFINITION = re.compile(r"what(?:'s| is| are)(?: \S+){1,3}")
_FORMULA = re.compile(
    r"\b(?=\w{0,40}[a-z])(?=[\w-]{0,40}\d|(?:[A-Z][a-z]){2}\b)(?:[A-Z][a-z]?-?\d{0,6}){2,20}\b|\bTi-?6\w*"
)


@dataclass(frozen=True)
class Choice:
    route: str
    reason: str
    settled: bool = True  # if not, a model is asked, where there is one


@dataclass(frozen=True)
class _Cue:
    about: str
    pattern: re.Pattern[str]
    weights: dict[str, float]
    admits_errors: bool


def by_id(question: str, named: Entities) -> Choice | None:
    if named.page:
        return Choice(named.page, "it links to the monitor")
    if named.pandaids:
        return Choice("job", "it names a job id")
    if named.taskids:
        return Choice("task", "it names a task id")
    text = question.lower()
    if points_at_a_log(question, named):
        return Choice("job", "it names a log file")
    digits = len(str(max(named.numbers, default=0)))
    if digits < 7:
        return None
    weighed = weigh(question, named)
    round_number = max(named.numbers) % 100_000 == 0
    if weighed.route in ("research", "foxden") and (round_number or len(specifics(text)) > 0):
        return None
    said = re.search(r"\b(job|task)\b", text)
    route = "job" if digits >= 10 else said[1] if said else "task"
    return Choice(
        route, f"it holds a number as long as a {route} id", settled=bool(said) or len(specifics(text)) <= 2
    )


def points_at_a_log(question: str, named: Entities) -> bool:
    text = question.lower()
    if not named.file or re.search(
        r"\bhow (?:do|can|to)\b|\bwhat (?:is|does|goes)\b(?! wrong)|\bwhere\b", text
    ):
        return False
    is_log = re.search(r"log\b|logs/|\.std(?:out|err)|\.tgz|\.tar", text)
    return bool(
        is_log and ("/" in named.file or re.search(r"\b(?:diagnose|analy[sz]e|read|check|look at)\b", text))
    )


def asks_about_codes(question: str, named: Entities) -> bool:
    return weigh(question, named).route == "codes"


def weigh(question: str, named: Entities) -> Choice:
    question = shorten(question, 4000)
    text = _spelt_out(question)
    marked = " ".join([text, *_marks(question, text, named)])
    found = [cue for cue in _cues() if cue.pattern.search(marked)]
    scores = defaultdict(float, docs=_DOCS_LEAD, errors=0)
    for cue in found:
        for route, weight in cue.weights.items():
            scores[route] += weight
    if not any(cue.admits_errors for cue in found):
        scores["errors"] = 0
    best, second, *_ = sorted(scores, key=lambda route: -scores[route])
    reasons = [cue for cue in found if cue.weights.get(best, 0) > 0]
    asks_for_a_definition = best == "docs" and _DEFINITION.fullmatch(text) is not None
    if not reasons:
        return Choice(best, NOTHING_FITS, settled=asks_for_a_definition)
    strongest = max(reasons, key=lambda cue: cue.weights[best])
    is_clear = scores[best] - scores[second] >= _CLEAR_MARGIN
    return Choice(best, f"it {strongest.about}", settled=asks_for_a_definition or is_clear)


def _spelt_out(question: str) -> str:
    text = " ".join(question.lower().replace("’", "'").split())
    for short, long in _SHORTHAND.items():
        text = re.sub(rf"(?<!\S){short}(?= )", long, text)
    return text


def _marks(question: str, text: str, named: Entities) -> list[str]:
    unnamed = question.replace(named.queue, "") if named.queue_certainty >= Certainty.SITE else question
    queue_marks = {Certainty.CAPITALS: "<capitals>", Certainty.SURE: "<queue>"}
    one = _one_in_mind(text, named)
    marks = {
        "<code>": named.codes or named.acronyms,
        "<span>" if _LOOKS_BACK.search(text) else "<duration>": named.hours,
        "<formula>": _FORMULA.search(unnamed),
        queue_marks.get(named.queue_certainty, "<likely-queue>"): named.queue,
        f"<one-{one}>": one,
    }
    return [mark for mark, present in marks.items() if present]


def _one_in_mind(text: str, named: Entities) -> str:
    """`job`, `task` or `queue` if the question is about a particular one that it does not name."""
    one = _ONE.search(text)
    if not one or named.codes or named.queue or re.search(r"\b(?:states|statuses|mean|^explain the)\b", text):
        return ""
    if len(specifics(text)) > (3 if _PLEASE_LOOK.search(text) else 1):
        return ""  # it describes a symptom, which the documents may explain
    kind = (one[1] or one[3]).replace("site", "queue")
    if one[2] and "one of" not in text:
        return "task" if kind == "job" and re.search(r"\b(?:my|our)\b", text) else ""
    return "task" if "task" in text else kind


def specifics(question: str) -> list[str]:
    """The words that ask for something in particular, beyond "what is the matter with this?"."""
    return [term for term in keywords.terms(URL.sub(" ", question)) if not _EMPTY.fullmatch(term)]


@functools.cache
def _cues() -> list[_Cue]:
    cues = []
    for cue in tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8"))["cue"]:
        start = _CLAUSE if cue.get("opening") else r"(?<!\w)"
        pattern = re.compile(rf"{start}(?:{'|'.join(cue['words'])})(?!\w)")
        cues.append(_Cue(cue["about"], pattern, cue["weights"], cue.get("admits_errors", False)))
    return cues
