"""The routes that ask PanDA: job, task, queue and errors."""

import dataclasses
import math
import re

from workbench import models
from workbench.display.blocks import Block, Record
from workbench.errors import ModelError
from workbench.routing.answer import Answer, Request
from workbench.routing.routes import route
from workbench.routing.rules import cues, shift
from workbench.routing.rules.queue_names import Certainty
from workbench.routing.tool_call import of_panda
from workbench.tools import pandawms
from workbench.tools.docs import Passage
from workbench.tools.pandawms.conversation_state import in_view

_EXAMPLES = {
    "job": "Give its PanDA id, or the address of its page on the monitor.",
    "task": "Give its task id (jeditaskid, not the request id), or the address of its page on the monitor.",
    "queue": 'Give its name, or ask to "list all queues".',
}
_NO_FILES = (
    "This server reads no file that a question names, so nothing was done. "
    "Give the job's PanDA id, or run `workbench panda log` on the machine that has the log."
)
_AN_ORDER = re.compile(
    r"(?:please |(?:can|could) you )*(?:kill|abort|cancel|retry|resubmit|reassign|pause|resume|blacklist)\b"
)


class FullListing(Record):
    """A list shown with all its rows."""

    def __init__(self, listing: pandawms.Listing) -> None:
        self.listing = listing

    def blocks(self) -> list[Block]:
        return self.listing.blocks(len(self.listing.table))


@route()
def job(request: Request) -> Answer:
    """What happened to one particular PanDA job, even if its id is not given."""
    named = request.named
    if named.file and not named.pandaids and cues.points_at_a_log(request.question, named):
        if request.remote:
            return Answer("job", [_NO_FILES])
        if "files" not in request.allowed:
            return request.refusal("job", "read a local file", "files")
        code = next(iter(named.codes), None)
        found, call = (
            pandawms.diagnose_log(named.file, code),
            of_panda("diagnose_log", path=named.file, code=code),
        )
    elif pandaid := _identifier(request, named.pandaids, "pandaid"):
        found, call = pandawms.diagnose_job(pandaid), of_panda("diagnose_job", pandaid=pandaid)
    else:
        return which("job")
    answer = Answer(
        "job",
        [found],
        passages(found),
        None,
        _others(named.pandaids),
        subject=found.subject,
        state=in_view(found),
        call=call,
    )
    return _explained(answer, found, request)


@route()
def task(request: Request) -> Answer:
    """The state or failures of one particular PanDA task, even if its id is not given."""
    if not (taskid := _identifier(request, request.named.taskids, "taskid")):
        return which("task")
    found = pandawms.triage(taskid)
    others, call = _others(request.named.taskids), of_panda("triage", taskid=taskid)
    answer = Answer(
        "task", [found], [], found.clusters, others, subject=found.subject, state=in_view(found), call=call
    )
    return _explained(answer, found, request)


@route()
def queue(request: Request) -> Answer:
    """The present status or limits of a PanDA queue or site, or a list of queues."""
    text = request.question.lower()
    several = re.search(r"\b(?:queues|sites|pqs|(?:which|what) (?:queue|site))\b", text) or request.named.page
    name = request.named.queue if request.named.queue_certainty >= Certainty.SITE or not several else ""
    if not (name or several):
        name = _listed_name(request) or request.remembered("queue")
        if not name:
            return which("queue")
    if name:
        found = pandawms.queue(name)
        subject = f"PanDA queue status {found.status}. {found.reason}"
        call = of_panda("queue", name=found.name)
        return _explained(
            Answer("queue", [found], subject=subject, state=in_view(found), call=call), found, request
        )
    listing = _with_status(pandawms.queues(), text)
    return _explained(
        Answer(
            "queue",
            [FullListing(listing)],
            table=listing.table,
            subject="PanDA queues",
            call=of_panda("queues"),
        ),
        listing,
        request,
    )


@route()
def errors(request: Request) -> Answer:
    """Which errors PanDA's jobs have had lately, and how often."""
    named, last = request.named, request.follows
    before = last.state if last and last.route == "errors" and "call" not in last.state else {}
    hours = math.ceil(named.hours or before.get("hours") or 6)
    name = (named.queue if named.queue_certainty >= Certainty.SHAPED else "") or before.get("queue")
    if not name and shift.asks_about_a_place_in_view(request.question):
        name = request.remembered("queue")
    name = pandawms.queue(name).name if name and request.as_released else name
    listing = pandawms.errors(hours, name or None)
    if named.codes:
        kept = listing.table[listing.table["code"].isin(named.codes)].reset_index(drop=True)
        title = f"{listing.title}: code {', '.join(map(str, named.codes))}"
        listing = dataclasses.replace(listing, title=title, table=kept)
    subject = "".join(
        f"PanDA {row.source} error {row.code}: {row.meaning}" for row in listing.table.head(1).itertuples()
    )
    state, call = {"hours": hours, "queue": name}, of_panda("errors", hours=hours, queue=name)
    return Answer(
        "errors", [listing], table=listing.table, result=listing, subject=subject, state=state, call=call
    )


def _identifier(request: Request, labelled: tuple[int, ...], name: str) -> int | None:
    """An id that the person gave, now or earlier. A model's word is never taken for one."""
    named = request.named
    was_asked_for = request.earlier and request.earlier[-1].state.get("awaiting")
    bare = [
        n for n in named.numbers if (was_asked_for or n > 99_999) and n not in named.pandaids + named.taskids
    ]
    if labelled or bare:
        return labelled[0] if labelled else max(bare)
    another = re.search(r"\b(?:another|other|different|new|req(?:uest)?[ _-]?id)\b", request.question.lower())
    return None if another else request.remembered(name)


def passages(found: pandawms.Diagnosis) -> list[Passage]:
    return [
        Passage(item.file, found.title, item.text, item.line, item.line + item.text.count("\n"), origin="log")
        for item in found.evidence
    ]


def which(kind: str) -> Answer:
    return Answer(kind, [f"Which {kind} do you mean? {_EXAMPLES[kind]}"], state={"awaiting": True})


def _others(ids: tuple[int, ...]) -> list[str]:
    return (
        [f"Only {ids[0]} was looked at. Ask separately about {', '.join(map(str, ids[1:]))}."]
        if ids[1:]
        else []
    )


def _listed_name(request: Request) -> str | None:
    """A word of the question that is a queue's name, though it does not look like one."""
    if not (candidates := cues.specifics(request.question)):
        return None
    names = {name.lower(): str(name) for name in pandawms.queues().table["queue"]}
    return next((names[word] for word in candidates if word in names), None)


def _with_status(listing: pandawms.Listing, text: str) -> pandawms.Listing:
    statuses = re.findall(r"\b(?:online|offline|brokeroff|test)\b", text)
    negated = bool(re.search(r"\bnot\b|n't\b", text))
    if not statuses and re.search(r"\b(?:down|unavailable)\b", text) and not negated:
        statuses, negated = ["online"], True
    if not statuses:
        return listing
    kept = listing.table[listing.table["status"].isin(statuses) != negated].reset_index(drop=True)
    title = f"{listing.title} whose status is {'not ' if negated else ''}{' or '.join(statuses)}"
    return dataclasses.replace(listing, title=title, table=kept)


def notices(request: Request) -> list[str]:
    said = []
    if request.named.host:
        said.append("Only the id or name was taken from the link: the configured monitor was asked.")
    if _AN_ORDER.match(request.question.lower()):
        said.append("Workbench only reads PanDA: nothing was killed, retried or changed.")
    return said


def put_in_words(answer: Answer, request: Request, always: bool) -> Answer:
    """Lead what PanDA's tools gave with a model's answer from all of it, as the routes job and task do."""
    wanted = always or isinstance(answer.result, pandawms.Diagnosis | pandawms.Triage)
    are_pandas = answer.calls and all(call.tool.startswith("pandawms.") for call in answer.calls)
    if not (wanted and are_pandas and models.available(request.model)):
        return answer
    # A run can store a tool's own record, and the rest as text.
    material = [part if any(part is each for each in answer.results) else str(part) for part in answer.parts]
    return _with_an_explanation(answer, material, request)


def _explained(answer: Answer, found: Record, request: Request) -> Answer:
    """Lead with the answer to a question that asks for more than the result shows anyway."""
    answer = dataclasses.replace(answer, notices=[*answer.notices, *notices(request)], result=found)
    mentioned = f"{request.named.queue} {request.named.file}".lower()
    asks_more = any(word not in mentioned for word in cues.specifics(request.question))
    return _with_an_explanation(answer, found, request) if asks_more else answer


def _with_an_explanation(answer: Answer, found: Record | list[Record | str], request: Request) -> Answer:
    earlier = [(past.question, past.answer) for past in request.earlier]
    try:
        said = pandawms.explain(found, request.question[:4000], model=request.model, earlier=earlier)
    except ModelError as error:
        return dataclasses.replace(answer, notices=[*answer.notices, f"The model added nothing. {error}"])
    if models.available(request.model):
        return dataclasses.replace(answer, parts=[said, *answer.parts])
    is_news = said.quotes and answer.table is None
    return dataclasses.replace(answer, parts=[*answer.parts, said]) if is_news else answer
