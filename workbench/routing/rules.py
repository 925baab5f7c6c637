"""Chooses a route with no model. An id or a monitor URL decides; otherwise the cues in cues.toml are weighed."""

import functools
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from workbench.routing.mentions import URL, Mentions
from workbench.tools.docs import words

NEEDS = {"job": "pandaid", "task": "taskid", "queue": "queue"}  # as a conversation's state names them

_DOCS_LEAD = 1.5
_CLEAR_MARGIN = 2
_CLAUSE = (
    r"(?:^|[.,;:!?] | and )(?:(?:please|now|then|also|just|(?:can|could|would) you|let'?s|help me|i(?: want"
    r"| need|'d like)(?: you)? to) )*"
)
_ONE = re.compile(
    r"\b(?:(?:my|our|this|that|the|his|her|their|with an?|(?:diagnose|triage|check|debug"
    r"|at)(?: an?)?) (?:\w+ ){0,2}?)(job|task|queue|site)(s?)\b|^(job|task|queue) (?=status|fail|stuck"
    r"|crash)"
)
# Words of trouble and of asking for help, which give the documents nothing to search for.
_EMPTY = re.compile(
    r"(?:fail|crash|die|dying|kill|broke|stuck|wrong|happen|diagnos|debug|check|look|analy|investigat|triag"
    r"|summar|explain|status|progress|going|done|finish|complet|run|log|error|help|show|keep|online|offline"
    r"|down|slow|find|figure|know|yet|today|yesterday|again|last|latest|night|morning|panda|grid|production"
    r"|job|task|queue|site|went|cause|problem|far|along|many|accept|taking|give|idea|submit|jedi|brief"
    r"|state\b|info|what)\w*|\d+|up|out|see|hi|hello|id"
)
_FORMULA = re.compile(r"\b(?=\w*[a-z])(?=[\w-]*\d|(?:[A-Z][a-z]){2}\b)(?:[A-Z][a-z]?-?\d*){2,}\b|\bTi-?6\w*")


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


def by_id(question: str, named: Mentions) -> Choice | None:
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


def points_at_a_log(question: str, named: Mentions) -> bool:
    text = question.lower()
    if not named.file or re.search(
        r"\bhow (?:do|can|to)\b|\bwhat (?:is|does|goes)\b(?! wrong)|\bwhere\b", text
    ):
        return False
    is_log = re.search(r"log\b|logs/|\.std(?:out|err)|\.tgz|\.tar", text)
    return bool(
        is_log and ("/" in named.file or re.search(r"\b(?:diagnose|analy[sz]e|read|check|look at)\b", text))
    )


def asks_about_codes(question: str, named: Mentions) -> bool:
    return weigh(question, named).route == "codes"


def weigh(question: str, named: Mentions) -> Choice:
    text = " ".join(question.lower().replace("’", "'").split())
    marked = " ".join([text, *_marks(question, text, named)])
    found = [cue for cue in _cues() if cue.pattern.search(marked)]
    scores = Counter({"docs": _DOCS_LEAD})
    for cue in found:
        scores.update(cue.weights)
    if not any(
        cue.about in ("is about failures", "names an error code", "names a span of time") for cue in found
    ):
        scores["errors"] = 0
    (route, best), (_, second) = scores.most_common(2) if len(scores) > 1 else [("docs", _DOCS_LEAD), ("", 0)]
    reasons = sorted(
        (cue for cue in found if cue.weights.get(route, 0) > 0), key=lambda cue: -cue.weights[route]
    )
    if not reasons:
        return Choice(
            route,
            "no other route fits",
            settled=bool(re.fullmatch(r"what(?:'s| is| are) (?:the )?\w+\W*", text)),
        )
    is_definition = route == "docs" and re.match(r"what(?:'s| is| are) ", text) and len(text.split()) <= 5
    return Choice(
        route, f"it {reasons[0].about}", settled=bool(is_definition) or best - second >= _CLEAR_MARGIN
    )


def _marks(question: str, text: str, named: Mentions) -> list[str]:
    marks = {
        "<code>": named.codes or named.acronyms,
        "<span>": named.hours,
        "<formula>": _FORMULA.search(
            question.replace(named.queue, "") if named.queue_certainty > 1 else question
        ),
        ["<capitals>", "<likely-queue>", "<likely-queue>", "<queue>"][named.queue_certainty]: named.queue,
    }
    one = _ONE.search(text)
    if (
        one
        and len(specifics(text)) <= 1
        and not (named.codes or named.queue or re.search(r"\b(?:states|statuses|^explain the)\b", text))
    ):
        kind = one[1] or one[3]
        several = one[2] and "one of" not in text
        if not several or (kind == "job" and re.search(r"\b(?:my|our)\b", text)):
            marks[f"<one-{'task' if several or 'task' in text else kind.replace('site', 'queue')}>"] = True
    return [mark for mark, present in marks.items() if present]


def specifics(question: str) -> list[str]:
    """The words that ask for something in particular, beyond "what is the matter with this?"."""
    return [term for term in words.terms(URL.sub(" ", question)) if not _EMPTY.fullmatch(term)]


@functools.cache
def _cues() -> list[_Cue]:
    cues = []
    for cue in tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8"))["cue"]:
        start = _CLAUSE if cue.get("opening") else r"(?<!\w)"
        cues.append(
            _Cue(cue["about"], re.compile(rf"{start}(?:{'|'.join(cue['words'])})(?!\w)"), cue["weights"])
        )
    return cues
