"""Reads a shifter's question by the vocabulary in shift.toml: its topics, its place, and its other words."""

import functools
import math
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.routing.answer import Request
from workbench.routing.rules import entities, followups, queue_names, spelling
from workbench.routing.rules.queue_names import Certainty
from workbench.routing.tool_call import ToolCall
from workbench.tools.stop_words import STOP_WORDS

_MOST_HOURS = 168
_WORD = re.compile(r"\w+(?:[.:-]\w+)*")
_NODE = re.compile(r"\b(?:(?:node|host|wn) ([a-z][\w-]{0,40}?\d[\w.-]{0,100})|(wn-?\d[\w.-]{0,100}))(?<!\.)")
_SYMPTOMS = {
    "stage.?in": "stage-in",
    "stage.?out": "stage-out",
    "heart beat": "heartbeat",
    "cvmf": "cvmfs",
    "seg.*": "segmentation",
    "time.?out": "timed out",
}


class ShiftQuestion:
    def __init__(self, request: Request, places: Callable[[], dict[str, str]]) -> None:
        self.request, self.named, self._places = request, request.named, places
        text = " ".join(entities.URL.sub(" ", request.question[:4000]).lower().replace("’", "'").split())
        text = re.sub(f"^{followups.CORRECTING} ", "", text)
        self.respelt: dict[str, str] = {}
        self.text = re.sub(r"(?<![\w./-])[a-z]{5,14}(?![\w./-]\w)\b", self._spelt, text.strip(" ?!."))
        self.topics = {name for name, pattern in vocabulary()[1].items() if pattern.search(self.text)}
        node = _NODE.search(self.text)
        self.node = node and (node[1] or node[2])
        self.place = self.named.queue if self.named.queue_certainty >= Certainty.SHAPED else ""
        self.place_as_typed = self.place.lower()
        last = request.earlier[-1] if request.earlier else None
        self.awaited = bool(last and last.state.get("awaiting") and "call" in last.state)
        self.prior = ToolCall(**last.state["call"]) if last and "call" in last.state else ToolCall("")
        self.follows = bool(self.prior.tool and request.follows) or bool(
            request.follows and request.remembered("queue")
        )

    def _spelt(self, found: re.Match[str]) -> str:
        word, (filler, topics) = found[0], vocabulary()
        if word in filler or any(pattern.fullmatch(word) for pattern in topics.values()):
            return word
        meant = spelling.meant(word, _long_words())
        return self.respelt.setdefault(word, meant) if meant and meant[:-1] not in (word, word[:-2]) else word

    @property
    def hours(self) -> int | None:
        return min(math.ceil(self.named.hours), _MOST_HOURS) if self.named.hours else self.since and 24

    @property
    def since(self) -> tuple[int, int] | None:
        """The hour and minute of "since 14:00"."""
        if not (found := vocabulary()[1]["clock"].search(self.text)):
            return None
        hour = int(found["hour"]) % 12 + 12 * (found["half"] == "pm") if found["half"] else int(found["hour"])
        return hour, int(found["minute"] or 0)

    def left_over(self, topics: tuple[str, ...], used: dict[str, Any]) -> list[str]:
        """The words that neither `topics` nor the values in `used` account for."""
        filler, patterns = vocabulary()
        span = entities.span_in(self.text)
        text = self.text.replace(span, " ", 1) if span else self.text
        spans = [found.span() for name in topics for found in patterns[name].finditer(text)]
        values = {str(value).lower() for value in used.values()} | {*map(str, used.get("codes", ()))}
        values |= {self.place_as_typed} if used.get("queue") else set()
        words = (
            w[0] for w in _WORD.finditer(text) if not any(a < w.end() and w.start() < b for a, b in spans)
        )
        left = (
            w
            for w in words
            if w not in filler and not {w, w.rpartition(":")[2], w.removesuffix("s")} & values
        )
        return list(dict.fromkeys([*left, *([span] if span and not used.get("hours") else [])]))

    def unknown_words(self, topics: tuple[str, ...] = ()) -> list[str]:
        known = {"hours": True, "codes": self.named.codes, "queue": self.place, "node": self.node}
        return self.left_over(topics or tuple(vocabulary()[1]), known)

    def listed_among(self, words: list[str]) -> dict[str, str]:
        """Those of `words` that name a place, with its name."""
        places = self._places() if words else {}
        return {word: places[word] for word in words if word in places}

    def place_is_listed(self) -> bool:
        return bool(self.place) and self.place.lower() in self._places()

    def find_place(self) -> None:
        """Take a word that no topic knows for a queue or site, if the list of queues bears that out."""
        words = [word for word in self.unknown_words() if word[0].isalpha()]
        if self.place and self.named.queue_certainty == Certainty.SITE:  # "LRZ" is short for LRZ-LMU
            self.place = self._places().get(self.place.lower(), self.place)
        elif words and not self.place:
            self.place_as_typed, self.place = queue_names.among(words, self.text, places := self._places())
            if self.place_as_typed not in (*places, self.place):
                self.respelt[self.place_as_typed] = self.place


def symptom_in(question: str) -> str:
    """A kind of failure that the question names in words, as the table of codes spells it."""
    found = vocabulary()[1]["symptom"].search(question[:4000].lower())
    word = re.sub(r"^(?:lost|out of) |s$", "", found[0]) if found else ""
    return next((spelt for typed, spelt in _SYMPTOMS.items() if re.fullmatch(typed, word)), word)


@functools.cache
def _long_words() -> frozenset[str]:
    """The words of the vocabulary that are long enough to be told from a slip."""
    filler, topics = vocabulary()
    written = " ".join([*filler, *(pattern.pattern for pattern in topics.values())])
    return frozenset(re.findall(r"(?<![a-z\\])[a-z]{6,}?(?=s\?|[^a-z\\])", written))


@functools.cache
def vocabulary() -> tuple[frozenset[str], dict[str, re.Pattern[str]]]:
    data = tomllib.loads(Path(__file__).with_name("shift.toml").read_text("utf-8"))
    topics = {
        name: re.compile(rf"(?<![\w.-])(?:{'|'.join(words)})(?![\w-])")
        for name, words in data["topics"].items()
    }
    return STOP_WORDS | frozenset(data["filler"].split()), topics
