"""Follow-up questions: resolves what they refer to from the conversation history."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from workbench.conversations import Exchange
from workbench.routing.rules import cues
from workbench.routing.rules.cues import Choice
from workbench.routing.rules.entities import Entities
from workbench.tools.docs import keywords

# Words that ask for more without saying of what.
_VAGUE = re.compile(
    r"(?:understand|explain|explanation|better|happen|more|detail|simpl|fix|avoid|prevent|solve|example"
    r"|elaborat|again|else|confus|clarif|clear|plain|english|word|term|cause|reason|exactly|really|sorry"
    r"|thank|follow|lost|sense|make|further|next|occur|rephras|short|expand|continu|beginner|like|quite|bit"
    r"|little|say|said|help|stop)\w*|ok|okay|go|now|huh|dont"
)
CORRECTING = r"(?:no\W+|sorry\W+)?i meant"
_CONTINUES = re.compile(
    r"(?:ok\W+|okay\W+)?(?:and|but|(?:what|how) about|only|just|also|now|same|then|exclud\w+|without"
    rf"|sort\w*|{CORRECTING})\b"
)
_EMPTY_IT = re.compile(
    r"\bis it (?:possible|ok|safe|true)|\bit (?:mean|take)s? (?:when|if|to|for)|\bthis (?:morning|week"
    r"|shift|month)",
    re.IGNORECASE,
)
_POINTER = re.compile(
    r"\b(?:its?|they|them|their|those|these|this|(?:first|second|last|which|other) ones?|same|above"
    r"|(?<!is )(?<!are )there|(?:does|did|is|was|about|for|of|fix|do|explain|avoid|prevent|causes?d?"
    r"|understand|would|on|with|in) that|that(?=\W*$| (?:error|job|task|queue|site|code|mean|happen))"
    r"|the (?:error|failure|problem|logs?))\b"
    # These have no subject unless an earlier answer gave one.
    r"|\b(?:to blame|at fault|retry(?:ing)? help|(?:i|we) retry|should (?:i|we) do|the raw data)\W*$"
)
_NAMES_ITS_OWN = re.compile(
    r"\b(?:(?:big)?panda|jedi|harvester|foxden|pilot|rucio|cric|prun|pathena|idds|workbench)\b|\w and |\w, "
)
_OF_THE_RECORD = re.compile(
    r"\b(?:sites?|queues?|nodes?|host|memory|when|where|who|how (?:long|many|much|far)|attempts?|logs?"
    r"|status|state|inputs?|outputs?|files?|cores?|release|user|owner|limits?|max\w*|wall ?time|online"
    r"|offline|fail\w*|finish\w*|running|retry|tier|cloud|disk|clusters?|evidence|fault|blame)\b"
)
_OF_THE_DOCUMENTS = re.compile(
    r"\bhow (?:do|can|should|to|does)\b|\bwhat (?:is|are) an?\b|\bmean|\bwhy (?:do|does|would)\b"
    r"|\bin general"
)


def topics(question: str) -> list[str]:
    """The words of a follow-up that are worth searching for."""
    return [term for term in keywords.terms(question) if not _VAGUE.fullmatch(term)]


def in_view(earlier: Sequence[Exchange]) -> dict[str, Any]:
    """The latest job, task, queue and so on of a conversation."""
    state: dict[str, Any] = {}
    for past in earlier:
        if past.state.get("failed") and past.state.keys() & {"pandaid", "taskid"}:
            state = {}  # "its task" is not that of the job before the one that could not be found
        state |= {name: value for name, value in past.state.items() if value}
    return state


def refers_back(question: str) -> bool:
    written = _EMPTY_IT.sub(" ", " ".join(question.split()))
    text, own = written.lower(), topics(written)  # only its capitals tell DID from "did"
    if not own or _CONTINUES.match(text):
        return True
    pointer = _POINTER.search(text)
    before = _VAGUE.sub("", text[: pointer.start()]) if pointer else ""
    return bool(pointer) and len(own) <= 5 and not _NAMES_ITS_OWN.search(before)


def lacks_a_subject(question: str) -> bool:
    return not topics(question) and _POINTER.search(question.lower()) is not None


def supplied(question: str, named: Entities, last: Exchange) -> tuple[Choice, Entities] | None:
    """The route and what it lacked, if the last answer asked for an id and this is it."""
    if (
        not last.state.get("awaiting")
        or len(keywords.terms(question)) > 3
        or named.pandaids
        or named.taskids
        or named.page
    ):
        return None
    choice = Choice(last.route, "it gives what was asked for")
    if last.route == "queue":
        name = named.queue or (question.strip(" .") if re.fullmatch(r"[\w.-]+", question) else "")
        return (choice, dataclasses.replace(named, queue=name)) if name else None
    if re.search(r"error|code", question.lower()) or not (numbers := named.numbers or named.codes):
        return None
    return choice, dataclasses.replace(named, numbers=numbers, codes=())


def continued(question: str, named: Entities, earlier: Sequence[Exchange], alone: Choice) -> Choice:
    """The route for a question that refers back, and that would by itself have been routed `alone`."""
    text, last, known = question.lower(), earlier[-1], in_view(earlier)
    about = last.state.get("about", last.route)
    same = Choice(about, "it follows up on the last answer")
    general = bool(_OF_THE_DOCUMENTS.search(text)) or not topics(question)
    if named.codes or named.acronyms or (alone.route in ("research", "job", "task") and alone.settled):
        return alone
    pointed = re.search(r"\b(?:its|that|this|the) (job|task|queue|site)\b", text)
    kind = pointed[1].replace("site", "queue") if pointed else ""
    if kind and kind != about and not general and (known.get(cues.NEEDS[kind]) or known.get("failed")):
        return Choice(kind, f"it asks about the {kind} of an earlier answer")
    if about == "errors" and (named.hours or named.queue):
        return same
    if about == "foxden" and not general and not (alone.settled and alone.route != "foxden"):
        return same
    if alone.route not in ("docs", "foxden") and (named.queue or named.hours or alone.route == "codes"):
        return alone
    if (
        about in ("job", "task", "queue")
        and not general
        and _OF_THE_RECORD.search(text)
        and last.state.get(cues.NEEDS[about])
    ):
        return same
    if about == "research" or (alone.settled and alone.route != "docs"):
        return alone if alone.settled else same
    return Choice("docs", "it asks for more on the last subject")
