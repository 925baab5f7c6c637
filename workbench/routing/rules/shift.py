"""Picks a PanDA tool and its arguments for a shifter's question, and finds the words that this leaves unused."""

import dataclasses
import functools
import math
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.routing.answer import Request
from workbench.routing.rules import cues, entities, queue_names
from workbench.routing.rules.cues import Choice
from workbench.routing.rules.queue_names import Certainty
from workbench.routing.tool_call import ToolCall, of_panda
from workbench.tools.stop_words import STOP_WORDS

ROUTES = ("job", "task", "queue", "errors")
_REPORTED = (
    "nodes",
    "blame",
    "onset",
    "changes",
    "rates",
)  # each has its own part of a site's or shift's report
_DISTINCTIVE = {"handover", "alarm", "ticket"}  # no other kind of question has these
_GENERAL = ("alarm", "health", "wellbeing", "errors", "ranking")
_OF_A_REPORT = (*_GENERAL, *_REPORTED, "handover", "facts")
# The topics that each tool's answer serves.
_SERVES = {
    "site": _OF_A_REPORT,
    "shift": (*_OF_A_REPORT, "writing"),
    "ticket": (*_OF_A_REPORT, "ticket", "writing", "log"),
    "errors": (*_GENERAL, "changes"),
    "queue": ("facts", "wellbeing"),
    "jobs": (*_GENERAL, "list", "state", "nodes", "rates"),
    "log_tail": ("tail", "log"),
    "read_log": ("tail", "log"),
    "log_files": ("log_files", "log"),
    "failing_inputs": (*_GENERAL, "inputs", "triage"),
    "triage": (*_GENERAL, "nodes", "blame", "onset", "rates", "triage", "ticket", "writing"),
    "diagnose_job": (*_GENERAL, "blame", "log", "triage"),
}
_HOURS = {"alarm": 3, "health": 3, "changes": 1, "onset": 24, "handover": 8}  # the last that applies
_MOST_HOURS = 168
_WORD = re.compile(r"\w+(?:[.:-]\w+)*")
_NODE = re.compile(r"\b(?:(?:node|host|wn) ([a-z][\w-]{0,40}?\d[\w.-]{0,100})|(wn-?\d[\w.-]{0,100}))(?<!\.)")
_LINES = re.compile(r"\b(\d{1,5}) (?:\w{1,20} )?lines\b|\b(?:tail|head) (?:-n ?|-)?(\d{1,5})\b")
_THAT_PLACE = re.compile(
    r"(?<!\bis )(?<!\bare )(?<!\bwas )(?<!\bwere )\bthere\b|\b(?:that|this|its|same) (?:queue|site)\b"
)
_ASKS_HOW = re.compile(
    r"\bhow (?:do|can|should|to|would)\b|\bwhat(?: is| are|'?s) an?\b|\bmeans?\b|\bin general\b|\bdoc(?:s|ument)"
)
_STATES = {"failing": "failed", "failures": "failed", "canceled": "cancelled", "queued": "activated"}


@dataclass(frozen=True)
class Plan:
    """How to answer. With no `call`, the route's own handler does, given what is `named`."""

    route: str
    named: entities.Entities
    call: ToolCall | None = None
    focus: str = ""  # the part of a report that was asked for
    unused: tuple[str, ...] = ()


class _Question:
    def __init__(self, request: Request, places: Callable[[], dict[str, str]]) -> None:
        self.request, self.named, self._places = request, request.named, places
        text = " ".join(entities.URL.sub(" ", request.question[:4000]).lower().replace("’", "'").split())
        self.text = text.strip(" ?!.")
        self.topics = {name for name, pattern in _vocabulary()[1].items() if pattern.search(self.text)}
        node = _NODE.search(self.text)
        self.node = node and (node[1] or node[2])
        self.place = self.named.queue if self.named.queue_certainty >= Certainty.SHAPED else ""
        self._place_as_typed = self.place.lower()
        last = request.earlier[-1] if request.earlier else None
        self.awaited = bool(last and last.state.get("awaiting") and "call" in last.state)
        self.prior = ToolCall(**last.state["call"]) if last and "call" in last.state else ToolCall("")
        self.follows = bool(self.prior.tool and request.follows) or bool(
            request.follows and request.remembered("queue")
        )

    @property
    def hours(self) -> int | None:
        return min(math.ceil(self.named.hours), _MOST_HOURS) if self.named.hours else None

    def left_over(self, topics: tuple[str, ...], used: dict[str, Any]) -> list[str]:
        """The words that neither `topics` nor the values in `used` account for."""
        filler, patterns = _vocabulary()
        text = entities.without_spans(self.text) if used.get("hours") else self.text
        spans = [found.span() for name in topics for found in patterns[name].finditer(text)]
        values = {str(value).lower() for value in used.values()} | {*map(str, used.get("codes", ()))}
        values |= {self._place_as_typed} if used.get("queue") else set()
        words = (
            w[0] for w in _WORD.finditer(text) if not any(a < w.end() and w.start() < b for a, b in spans)
        )
        return list(
            dict.fromkeys(
                w
                for w in words
                if w not in filler and not {w, w.rpartition(":")[2], w.removesuffix("s")} & values
            )
        )

    def unknown_words(self) -> list[str]:
        known = {"hours": True, "codes": self.named.codes, "queue": self.place, "node": self.node}
        return self.left_over(tuple(_vocabulary()[1]), known)

    def find_place(self) -> None:
        """Take a word that no topic knows for a queue or site, if the list of queues bears that out."""
        words = [word for word in self.unknown_words() if word[0].isalpha()]
        if words and not self.place:
            self._place_as_typed, self.place = queue_names.among(words, self.text, self._places())


def plan(request: Request, choice: Choice, places: Callable[[], dict[str, str]]) -> Plan | None:
    """None if the question is not a shifter's. `places` gives `queue_names.index` of the queues, when needed."""
    asked = _Question(request, places)
    named = asked.named
    if named.file and cues.points_at_a_log(request.question, named) and not named.pandaids:
        return None
    ids = [number for number in named.numbers if number > 99_999]
    pandaid = next(iter(named.pandaids), None) or (max(ids, default=None) if choice.route == "job" else None)
    taskid = next(iter(named.taskids), None) or (max(ids, default=None) if choice.route == "task" else None)
    if pandaid:
        return _of_a_job(asked, pandaid)
    if taskid:
        return _of_a_task(asked, taskid)
    if named.page or _ASKS_HOW.search(asked.text):
        return None
    return _of_what_is_in_view(asked) or _of_the_grid(asked, choice)


def _planned(asked: _Question, call: ToolCall, focus: str = "", handled: bool = False) -> Plan:
    """`handled` leaves the call to the route's handler."""
    tool = call.tool.removeprefix("pandawms.")
    coded = tool in ("site", "shift", "ticket", "errors", "triage", "diagnose_job")
    used = {**call.arguments, "codes": asked.named.codes if coded else ()}
    used["queue"] = used.get("queue") or used.get("name")
    if tool in ("triage", "diagnose_job"):  # their handlers speak of further ids themselves
        used["codes"] = (*used["codes"], *asked.named.pandaids, *asked.named.taskids)
    unused = asked.left_over(_SERVES[tool], used)
    named = dataclasses.replace(
        asked.named,
        queue=used["queue"] or "",
        queue_certainty=Certainty.SURE,
        hours=used.get("hours") if handled else asked.named.hours,
    )
    return Plan(call.route, named, None if handled else call, focus, tuple(unused))


def _of_a_job(asked: _Question, pandaid: int) -> Plan:
    stream = re.search(r"std(?:out|err)", asked.text)
    if "log_files" in asked.topics:
        return _planned(asked, of_panda("log_files", pandaid=pandaid))
    if not ("tail" in asked.topics or (stream and not re.search(r"\bwhy|diagnos", asked.text))):
        return _planned(asked, of_panda("diagnose_job", pandaid=pandaid), handled=True)
    payload = f"payload.{stream[0] if stream else 'stdout'}" if stream or "payload" in asked.text else ""
    count = _LINES.search(asked.text)
    lines = int(count[1] or count[2]) if count else None
    tool = "read_log" if re.search(r"\b(?:first|head|start of|top of)\b", asked.text) else "log_tail"
    return _planned(asked, of_panda(tool, pandaid=pandaid, file=asked.named.file or payload, lines=lines))


def _of_a_task(asked: _Question, taskid: int) -> Plan:
    if "inputs" in asked.topics and not re.search(r"how many|\blog|output", asked.text):
        return _planned(asked, of_panda("failing_inputs", taskid=taskid))
    if "list" in asked.topics:
        asked.find_place()
        return _job_list(asked, asked.place, asked.hours, taskid)
    return _planned(asked, of_panda("triage", taskid=taskid), handled=True)


def _job_list(asked: _Question, place: str, hours: int | None, taskid: int | None = None) -> Plan:
    states = [_STATES.get(found[0], found[0]) for found in _vocabulary()[1]["state"].finditer(asked.text)]
    status = ",".join(dict.fromkeys(states)) or ("failed" if asked.topics & {"errors", "health"} else "")
    filters = {
        "queue": place,
        "taskid": taskid,
        "status": status,
        "code": next(iter(asked.named.codes), None),
    }
    return _planned(asked, of_panda("jobs", **filters, node=asked.node, hours=hours))


def _of_what_is_in_view(asked: _Question) -> Plan | None:
    """The log of the job, or the inputs or jobs of the task, that the conversation is about."""
    remembered, topics = asked.request.remembered, asked.topics
    if len(asked.unknown_words()) > 1 or asked.place:
        return None
    if (
        ("tail" in topics and "log" in topics)
        or "log_files" in topics
        or re.search(r"\btail|\d lines|std(?:out|err)", asked.text)
    ) and remembered("pandaid"):
        return _of_a_job(asked, remembered("pandaid"))
    about_a_task = asked.prior.route == "task" and not _THAT_PLACE.search(asked.text)
    failing_inputs = "inputs" in topics and topics & {"errors", "health"} and asked.prior.route != "job"
    if (failing_inputs or ("list" in topics and about_a_task)) and remembered("taskid"):
        return _of_a_task(asked, remembered("taskid"))
    return None


def _of_the_grid(asked: _Question, choice: Choice) -> Plan | None:
    if not _is_operational(asked, choice):
        return None
    topics, prior, codes = asked.topics, asked.prior, asked.named.codes
    place, hours = asked.place, asked.hours
    keeps_place = (
        asked.follows
        and prior.tool != "pandawms.shift"
        and not re.search(r"\b(?:grid|else|other)", asked.text)
    )
    if not place and (keeps_place or "ticket" in topics or _THAT_PLACE.search(asked.text)):
        place = asked.request.remembered("queue") or ""
    hours = hours or (prior.arguments.get("hours") if asked.follows or "ticket" in topics else None)
    tool = prior.tool.removeprefix("pandawms.")
    if (
        (asked.follows or asked.awaited)
        and not topics
        and tool in ("site", "shift", "ticket", "jobs", "errors")
    ):
        changed = {"queue": place, "hours": hours, **({"code": codes[0]} if codes and tool == "jobs" else {})}
        arguments = prior.arguments | {name: value for name, value in changed.items() if value}
        tool = "site" if tool == "shift" and place else tool
        return _planned(asked, of_panda(tool, **arguments), handled=tool == "errors")
    if "ticket" in topics and (place or not re.search(r"\b(?:any|which|what|anything)\b", asked.text)):
        return _planned(
            asked, of_panda("ticket", queue=place, hours=hours if (hours or 0) > 3 else asked.hours)
        )
    if "list" in topics or asked.node:
        return _job_list(asked, place, hours)
    focus = next((topic for topic in _REPORTED if topic in topics), "")
    general = topics & {"ticket", "handover", "alarm", "health"}
    if "ranking" in topics and "errors" in topics and not focus:
        general = topics & {"handover"}
    if not (focus or general):
        if "errors" in topics or (codes and (place or hours)):
            return _planned(asked, of_panda("errors", hours=hours, queue=place), handled=True)
        if place and ("facts" in topics or not (topics or hours)):
            return _planned(asked, of_panda("queue", name=place), handled=True)
    hours = hours or next((span for topic, span in reversed(_HOURS.items()) if topic in topics), None)
    call = of_panda("site", queue=place, hours=hours) if place else of_panda("shift", hours=hours)
    found = _planned(asked, call, focus)
    return dataclasses.replace(found, route="queue") if place and choice.route == "queue" else found


def _is_operational(asked: _Question, choice: Choice) -> bool:
    """Whether to take the question. One that the cues sent elsewhere must be understood almost word for word."""
    topics, request = asked.topics, asked.request
    alone = cues.weigh(request.question, asked.named)
    telling = topics & {*_REPORTED, *_DISTINCTIVE, "health", "errors", "list"}
    of_panda_before = asked.follows or asked.awaited
    if request.follows and not of_panda_before and not (topics & _DISTINCTIVE or alone.route in ROUTES):
        return False
    # The list of queues is a request, which a question that is plainly about something else must not cause.
    open_minded = alone.route in ROUTES or not alone.settled or alone.reason == cues.NOTHING_FITS
    if (topics or of_panda_before or asked.hours or asked.named.codes) and (
        open_minded or topics & _DISTINCTIVE
    ):
        if len(asked.unknown_words()) <= (8 if alone.route in ROUTES else 3):
            asked.find_place()
    unknown, given = len(asked.unknown_words()), asked.place or asked.hours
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
        return bool(asked.place or (of_panda_before and "wellbeing" in topics and not unknown))
    if (
        alone.route == "queue"
        and not asked.place
        and re.search(r"\b(?:down|o(?:n|ff)line|brokeroff)\b", asked.text)
    ):
        return asked.follows and not re.search(r"\b(?:queues|sites)\b", asked.text)
    if alone.route in ("queue", "errors"):
        return bool(telling or given)
    if asked.place or topics & _DISTINCTIVE:
        return unknown <= (2 if open_minded else 0)
    if asked.follows and not given and not topics & {*_REPORTED, "list"}:
        return False
    return (
        bool(telling or asked.node or given or "facts" in topics) and not unknown and "inputs" not in topics
    )


@functools.cache
def _vocabulary() -> tuple[frozenset[str], dict[str, re.Pattern[str]]]:
    data = tomllib.loads(Path(__file__).with_name("shift.toml").read_text("utf-8"))
    topics = {
        name: re.compile(rf"(?<![\w.-])(?:{'|'.join(words)})(?![\w-])")
        for name, words in data["topics"].items()
    }
    return STOP_WORDS | frozenset(data["filler"].split()), topics


def asks_about_a_place_in_view(question: str) -> bool:
    return _THAT_PLACE.search(question.lower()) is not None
