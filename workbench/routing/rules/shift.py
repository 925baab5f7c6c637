"""Picks a PanDA tool and its arguments for a shifter's question, and finds the words that this leaves unused."""

import dataclasses
import re
from collections.abc import Callable
from dataclasses import dataclass

from workbench import models
from workbench.routing.answer import Request
from workbench.routing.rules import cues, entities
from workbench.routing.rules.cues import Choice
from workbench.routing.rules.queue_names import Certainty
from workbench.routing.rules.shift_words import ShiftQuestion, vocabulary
from workbench.routing.selection import Selection
from workbench.routing.tool_call import MOST_CALLS, ToolCall, of_panda
from workbench.tools.pandawms.monitor.client import is_set_up

ROUTES = ("job", "task", "queue", "errors")
_REPORTED = ("nodes", "blame", "onset", "changes", "rates")  # each has its own part of a report
_DISTINCTIVE = {"handover", "alarm", "ticket"}  # no other kind of question has these
_TELLING = {*_REPORTED, *_DISTINCTIVE, "health", "errors", "list", "hourly"}
_GENERAL = ("alarm", "health", "wellbeing", "errors", "ranking")
_OF_A_REPORT = (*_GENERAL, *_REPORTED, "handover", "facts")
_SELECTING = ("hourly", "clock")
# The topics that each tool's answer serves.
_SERVES = {
    "site": (*_OF_A_REPORT, *_SELECTING, "symptom"),
    "shift": (*_OF_A_REPORT, *_SELECTING, "symptom", "writing", "ticket"),
    "ticket": (*_OF_A_REPORT, "symptom", "ticket", "writing", "log"),
    "errors": (*_GENERAL, "changes"),
    "queue": ("facts", "wellbeing"),
    "jobs": (*_GENERAL, "list", "state", "nodes", "rates"),
    "log_tail": ("tail", "log"),
    "read_log": ("tail", "log"),
    "log_files": ("log_files", "log"),
    "failing_inputs": (*_GENERAL, "inputs", "triage"),
    "triage": (
        *_GENERAL,
        *_SELECTING,
        "nodes",
        "blame",
        "onset",
        "rates",
        "triage",
        "ticket",
        "writing",
        "handover",
        "log",
    ),
    "diagnose_job": (*_GENERAL, "blame", "log", "triage"),
}
_HOURS = {"alarm": 3, "health": 3, "changes": 1, "onset": 24, "handover": 8}  # the last that applies
_LINES = re.compile(r"\b(\d{1,5}) (?:\w{1,20} )?lines\b|\b(?:tail|head) (?:-n ?|-)?(\d{1,5})\b")
_THAT_PLACE = re.compile(
    r"(?<!\bis )(?<!\bare )(?<!\bwas )(?<!\bwere )\bthere\b|\b(?:that|this|its|same) (?:queue|site)\b"
)
_ASKS_HOW = re.compile(
    r"\bhow (?:to|(?:do|can|should|would) (?:i|we|you|one))\b"
    r"|\bwhat(?: is| are|'?s) an?\b|\bmeans?\b|\bin general\b|\bdoc(?:s|ument)"
    r"|\b(?:when|why) (?:do|does|is an?|would)\b|\bwhat happens\b"
)
_OF_THE_PRESENT = re.compile(
    r"^(?:\w+ )?any|\b(?:anywhere|anything|seeing|now|still|lately|currently|atm|did)\b"
)
_EXCLUDING = (
    r"\b(?:except|excluding|ignor(?:e|ing)|minus|besides|other than|apart from|without|not|outside)"
    r"(?: at| for| of| \w+ing)? "
)
_COMPARING = ("vs", "versus", "same", "compare", "both", "root", "related")
_STATES = {"failing": "failed", "failures": "failed", "canceled": "cancelled", "queued": "activated"}


@dataclass(frozen=True)
class Plan:
    """How to answer. With no `call`, the route's own handler does, given what is `named`."""

    route: str
    named: entities.Entities
    call: ToolCall | None = None
    focus: str = ""  # the part of a report that was asked for
    unused: tuple[str, ...] = ()
    respelt: dict[str, str] = dataclasses.field(default_factory=dict)  # what was typed, and how it was read
    selection: Selection = dataclasses.field(default_factory=Selection)  # among a report's jobs
    more: tuple[ToolCall, ...] = ()  # the calls after the first
    by_model: bool = False


def plan(request: Request, choice: Choice, places: Callable[[], dict[str, str]]) -> Plan | None:
    """None if the question is not a shifter's. `places` gives `queue_names.index` of the queues, when needed."""
    asked = ShiftQuestion(request, places)
    named = asked.named
    if named.file and cues.points_at_a_log(request.question, named) and not named.pandaids:
        return None
    ids = [number for number in named.numbers if number > 99_999]
    pandaid = next(iter(named.pandaids), None) or _bare(ids, choice.route == "job")
    taskid = next(iter(named.taskids), None) or _bare(ids, choice.route == "task")
    if asked.awaited and asked.prior.route == choice.route and (pandaid or taskid) and not asked.topics:
        given = {"pandaid": pandaid} if pandaid else {"taskid": taskid}
        return Plan(choice.route, named, ToolCall(asked.prior.tool, asked.prior.arguments | given))
    if pandaid:
        return _of_a_job(asked, pandaid)
    if taskid:
        return _of_a_task(asked, taskid)
    if named.page or (_ASKS_HOW.search(asked.text) and choice.route not in ("errors", "queue")):
        return None
    found = _of_what_is_in_view(asked) or _of_the_grid(asked, choice)
    if not found and choice.route == "errors" and choice.settled:  # its handler reads only these
        used = {"hours": named.hours, "queue": asked.place, "codes": named.codes}
        return Plan("errors", named, unused=tuple(asked.left_over(_SERVES["errors"], used)))
    return found


def _bare(ids: list[int], is_meant: bool) -> int | None:
    """The first of the longest."""
    return max(ids, key=lambda number: len(str(number)), default=None) if is_meant else None


def _planned(
    asked: ShiftQuestion,
    call: ToolCall,
    focus: str = "",
    handled: bool = False,
    taskid: int | None = None,
    then: ToolCall | None = None,
) -> Plan:
    """`handled` leaves a plain call to the route's handler. `taskid` is the task whose part in a report is wanted."""
    tool = call.tool.removeprefix("pandawms.")
    coded = tool in ("site", "shift", "ticket", "errors", "triage", "diagnose_job")
    used = {**call.arguments, "codes": asked.named.codes if coded else (), "part": taskid}
    used["queue"] = used.get("queue") or used.get("name")
    topics, selection = _SERVES[tool], Selection(taskid)
    if tool in ("triage", "site", "shift"):
        selection = _selection(asked, taskid or call.arguments.get("taskid"))
    if then:
        topics, used = (
            (*topics, *_SERVES[then.tool.removeprefix("pandawms.")], "retried"),
            used | {"hours": then.arguments.get("hours")},
        )
    if tool == "triage":
        used |= {"hours": selection.hours, "queue": selection.queue}
    unused = asked.left_over(topics, used)
    if tool in ("triage", "shift") and selection.is_excluded and (excluding := _excluding(asked)):
        unused = [word for word in unused if word not in excluding[0].split()]
    others = _others(asked, call, unused) if not then else {}
    more = (then,) if then else tuple(others.values())
    handled = handled and not more and (tool != "triage" or selection.is_whole)
    named = dataclasses.replace(
        asked.named,
        queue=used["queue"] or "",
        queue_certainty=Certainty.SURE,
        hours=used.get("hours") if handled else asked.named.hours,
    )
    left = tuple(word for word in unused if word not in others and not (others and word in _COMPARING))
    return Plan(call.route, named, None if handled else call, focus, left, asked.respelt, selection, more)


def selection_in(request: Request, places: Callable[[], dict[str, str]]) -> Selection:
    """What the question selects, whichever report is to answer it."""
    asked = ShiftQuestion(request, places)
    if asked.topics & _TELLING or asked.named.numbers:
        asked.find_place()
    bare = (number for number in asked.named.numbers if 7 <= len(str(number)) <= 9)
    return _selection(asked, next(iter(asked.named.taskids), None) or next(bare, None))


def _selection(asked: ShiftQuestion, taskid: int | None) -> Selection:
    by = "node" if "nodes" in asked.topics and taskid else ""
    by = "hour" if "hourly" in asked.topics else by
    queue = asked.listed_among([asked.place.lower()] if asked.place else []).get(asked.place.lower(), "")
    return Selection(taskid, queue, bool(queue and _excluding(asked)), asked.hours, asked.since, by)


def _others(asked: ShiftQuestion, call: ToolCall, unused: list[str]) -> dict[str, ToolCall]:
    """The same call for each further job, task or place that the question names, by the word that names it."""
    key = next((key for key in ("pandaid", "taskid", "queue", "name") if key in call.arguments), "")
    found: dict[str, int] | dict[str, str] = {}
    if key in ("pandaid", "taskid"):
        digits, labelled = len(str(call.arguments[key])), [*map(str, getattr(asked.named, f"{key}s"))]
        found = {w: int(w) for w in unused if w in labelled or (w.isdecimal() and len(w) == digits)}
    elif key and not re.search(_EXCLUDING, asked.text):
        found = asked.listed_among(unused)
    calls = [(word, ToolCall(call.tool, call.arguments | {key: value})) for word, value in found.items()]
    return dict(calls[: MOST_CALLS - 1])


def _of_a_job(asked: ShiftQuestion, pandaid: int | None) -> Plan:
    stream = re.search(r"std(?:out|err)", asked.text)
    if "log_files" in asked.topics:
        return _planned(asked, of_panda("log_files", pandaid=pandaid))
    if not ("tail" in asked.topics or (stream and not re.search(r"\bwhy|diagnos", asked.text))):
        then, focus = None, "onset" if "onset" in asked.topics else ""
        if "retried" in asked.topics:
            then = of_panda("jobs", retries_of=pandaid)
        elif "nodes" in asked.topics:
            then = of_panda("jobs", queue="<queue>", node="<node>", hours=asked.hours)
        elif _THAT_PLACE.search(asked.text) and asked.topics & {*_TELLING, "wellbeing"} - {"errors"}:
            then = of_panda("site", queue="<queue>", hours=asked.hours)
        return _planned(asked, of_panda("diagnose_job", pandaid=pandaid), focus, not focus, then=then)
    payload = f"payload.{stream[0] if stream else 'stdout'}" if stream or "payload" in asked.text else ""
    count = _LINES.search(asked.text)
    lines = int(count[1] or count[2]) if count else None
    tool = "read_log" if re.search(r"\b(?:first|head|start of|top of)\b", asked.text) else "log_tail"
    return _planned(asked, of_panda(tool, pandaid=pandaid, file=asked.named.file or payload, lines=lines))


def _of_a_task(asked: ShiftQuestion, taskid: int | None) -> Plan:
    if "inputs" in asked.topics and not re.search(r"how many|\blog|output", asked.text):
        return _planned(asked, of_panda("failing_inputs", taskid=taskid))
    asked.find_place()
    if "list" in asked.topics:
        return _job_list(asked, asked.place, asked.hours, taskid)
    # A triage is of the task's whole life everywhere. The reports have its rate at one place, or lately.
    place = asked.place if asked.place_is_listed() and not _excluding(asked) else ""
    if place or (asked.hours and "changes" in asked.topics):
        tool = "shift" if not place else "ticket" if "ticket" in asked.topics else "site"
        focus = "nodes" if "nodes" in asked.topics else ""
        return _planned(asked, of_panda(tool, queue=place, hours=asked.hours), focus, taskid=taskid)
    if re.search(r"\blogs?\b", asked.text):
        return _planned(asked, of_panda("triage", taskid=taskid, logs=1))
    if "rates" in asked.topics and re.search(r"\b(?:queue|site)s?\b", asked.text):
        return _planned(asked, of_panda("triage", taskid=taskid), "rates")
    focus = "onset" if "onset" in asked.topics else ""
    return _planned(asked, of_panda("triage", taskid=taskid), focus, handled=not focus)


def _job_list(asked: ShiftQuestion, place: str, hours: int | None, taskid: int | None = None) -> Plan:
    states = [_STATES.get(found[0], found[0]) for found in vocabulary()[1]["state"].finditer(asked.text)]
    status = ",".join(dict.fromkeys(states)) or ("failed" if asked.topics & {"errors", "health"} else "")
    if asked.node and ("rates" in asked.topics or not ("jobs" in asked.text or "list" in asked.topics)):
        status = ""  # its failures alone would make any node look bad
    filters = {
        "queue": place,
        "taskid": taskid,
        "status": status,
        "code": next(iter(asked.named.codes), None),
    }
    return _planned(asked, of_panda("jobs", **filters, node=asked.node, hours=hours))


def _of_what_is_in_view(asked: ShiftQuestion) -> Plan | None:
    """The log of the job, or the inputs or jobs of the task, that the conversation is about. Else it is asked for."""
    remembered, topics = asked.request.remembered, asked.topics
    if len(asked.unknown_words()) > 1 or asked.place:
        return None
    if "log_files" in topics or {"tail", "log"} <= topics or re.search(r"^tail|\d lines", asked.text):
        return _of_a_job(asked, remembered("pandaid"))
    if remembered("pandaid") and re.search(r"std(?:out|err)", asked.text) and asked.prior.route == "job":
        return _of_a_job(asked, remembered("pandaid"))
    if remembered("pandaid") and "retried" in topics and asked.prior.route == "job":
        return _of_a_job(asked, remembered("pandaid"))
    if "inputs" in topics and re.search(
        r"\b(?:which|what|list|any)\b.{0,40}\b(?:fail|bad|stuck)", asked.text
    ):
        return _of_a_task(asked, remembered("taskid"))
    about_a_task = asked.prior.route == "task" and not _THAT_PLACE.search(asked.text)
    return (
        _of_a_task(asked, remembered("taskid"))
        if "list" in topics and about_a_task and remembered("taskid")
        else None
    )


def _of_the_grid(asked: ShiftQuestion, choice: Choice) -> Plan | None:
    if not _is_operational(asked, choice):
        return None
    topics, prior, codes = asked.topics, asked.prior, asked.named.codes
    tool, place, hours = prior.tool.removeprefix("pandawms."), _place(asked), asked.hours
    if (asked.follows and "onset" not in topics) or "ticket" in topics:
        hours = hours or prior.arguments.get("hours")
    if (
        not topics
        and tool in ("site", "shift", "ticket", "jobs", "errors")
        and (asked.follows or asked.awaited)
    ):
        changed = {
            "queue": place,
            "hours": hours,
            "code": next(iter(codes), None) if tool == "jobs" else None,
        }
        arguments = prior.arguments | {name: value for name, value in changed.items() if value}
        tool = "site" if tool == "shift" and place else tool
        return _planned(asked, of_panda(tool, **arguments), handled=tool == "errors")
    if "ticket" in topics and (asked.place or not re.search(r"\b(?:any\w*|which|what|sites)\b", asked.text)):
        # A glance at the last hours is too short for a ticket.
        return _planned(
            asked, of_panda("ticket", queue=place, hours=hours if (hours or 0) > 3 else asked.hours)
        )
    if "list" in topics or asked.node:
        return _job_list(asked, place, hours)
    if place and "changes" in topics and asked.listed_among(asked.unknown_words()):
        topics = topics - {"changes"}  # places are compared, and not times
    focus = next((topic for topic in _REPORTED if topic in topics), "")
    ranks_errors = {"ranking", "errors"} <= topics
    if not (
        focus
        or topics & {"ticket", "handover", "symptom", *_SELECTING}
        or (topics & {"alarm", "health"} and not ranks_errors)
    ):
        if "errors" in topics or codes:
            return _planned(asked, of_panda("errors", hours=hours, queue=place), handled=True)
        if place and ("facts" in topics or not (topics or hours or asked.unknown_words())):
            return _planned(asked, of_panda("queue", name=place), handled=True)
    hours = hours or next((span for topic, span in reversed(_HOURS.items()) if topic in topics), None)
    call = of_panda("site", queue=place, hours=hours) if place else of_panda("shift", hours=hours)
    found = _planned(asked, call, focus)
    return dataclasses.replace(found, route="queue") if place and choice.route == "queue" else found


def _excluding(asked: ShiftQuestion) -> re.Match[str] | None:
    """The words that leave the place out."""
    return re.search(_EXCLUDING + re.escape(asked.place_as_typed), asked.text) if asked.place else None


def _place(asked: ShiftQuestion) -> str:
    """The place that the question names, or the one in view if it points back."""
    if _excluding(asked):
        return ""
    if asked.place or re.search(r"\b(?:grid|else|anything|anywhere|everywhere|overall)\b", asked.text):
        return asked.place
    continues = asked.follows or (
        asked.prior.tool == "pandawms.site" and asked.topics & {"blame", "nodes", "onset"}
    )
    points_back = "ticket" in asked.topics or _THAT_PLACE.search(asked.text)
    keeps = points_back or (continues and asked.prior.tool != "pandawms.shift")
    return str(asked.request.remembered("queue") or "") if keeps else ""


def _is_operational(asked: ShiftQuestion, choice: Choice) -> bool:
    """Whether to take the question. One that the cues sent elsewhere must be understood almost word for word."""
    topics, alone = asked.topics, cues.weigh(asked.request.question, asked.named)
    telling = topics & _TELLING
    in_a_thread, ours = asked.follows or asked.awaited, alone.route in ROUTES
    if choice.route in ("job", "task") and re.search(r"\b(?:my|our) (?:job|task)\b", asked.text):
        return False
    if asked.request.follows and not (in_a_thread or ours or topics & _DISTINCTIVE):
        return False
    # The list of queues takes a request, which a question that is plainly about something else must not cause.
    unclaimed = not alone.settled or alone.reason == cues.NOTHING_FITS or "since when" in asked.text
    open_minded = bool(ours or unclaimed or topics & _DISTINCTIVE)
    last_resort = is_set_up() and not models.available(asked.request.model)
    signs = topics or in_a_thread or asked.hours or last_resort
    may_name_a_place = (open_minded and signs) or (alone.route == "codes" and is_set_up())
    if may_name_a_place and len(asked.unknown_words()) <= (8 if ours else 4):
        asked.find_place()
    given = asked.place or asked.hours
    current = given or _OF_THE_PRESENT.search(asked.text)
    unknown = len(
        asked.unknown_words(
            (*_OF_A_REPORT, *_SELECTING, "ticket", "writing", "list", "state", *["symptom"] * bool(current))
        )
    )
    if (
        choice.route in ("job", "task") and not asked.place
    ):  # a particular one, which its handler asks for or remembers
        of_a_report = asked.prior.tool in ("pandawms.site", "pandawms.shift", "pandawms.ticket")
        return "ticket" in topics or (of_a_report and "blame" in topics)
    if alone.route == "codes" and not asked.place:
        return bool(
            asked.named.codes and (topics & {*_REPORTED, "list", "ticket"} or asked.hours) and unknown <= 1
        )
    if "queue" in (choice.route, alone.route) and not telling:
        return bool(asked.place or (in_a_thread and "wellbeing" in topics and not unknown))
    if (
        alone.route == "queue"
        and not asked.place
        and re.search(r"\b(?:down|o(?:n|ff)line|brokeroff)\b", asked.text)
    ):
        return asked.follows and not re.search(r"\b(?:queues|sites)\b", asked.text)
    if alone.route in ("queue", "errors"):
        return bool(telling or given)
    if alone.route == "research" and not topics & _DISTINCTIVE and (unknown or asked.place):
        # GPT-4 looks like a queue too.
        return unknown <= 2 and open_minded and asked.place_is_listed()
    if asked.place or topics & _DISTINCTIVE:
        return unknown <= (3 if may_name_a_place else 0)
    if asked.follows and not given and not topics & {*_REPORTED, "list"}:
        return False
    troubled = topics & {"health", "rates", "nodes", "errors"} or (telling and alone.route == "docs")
    if current and troubled and open_minded:
        return unknown <= 2
    return bool(telling or asked.node or given or topics & {"facts", "symptom"}) and not unknown


def speaks_of_trouble(request: Request) -> bool:
    """Whether a question that the rules do not take may be a shifter's all the same."""
    asked = ShiftQuestion(request, dict)
    return bool(asked.topics & {*_TELLING, "symptom"}) and not _ASKS_HOW.search(asked.text)


def asks_about_a_place_in_view(question: str) -> bool:
    return _THAT_PLACE.search(question.lower()) is not None
