"""The model under study: how it is sampled, and how a reply that is no proper answer is still counted as one."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypedDict

import pandas as pd

from workbench.calls import corrections
from workbench.errors import MaxRetriesExceeded, UsageError
from workbench.models import Message
from workbench.models.completion import sample
from workbench.models.messages import Sample
from workbench.tools.research import arguments, single_calls

COMPLETE = "complete"
UNFINISHED = ("refused", "truncated", "empty", "unreadable")
JSON_STEM = "reply"  # of the columns that describe the replies of `map_dataframe_json`
_DETAILS = ("prompt_tokens", "completion_tokens", "reasoning", "raw")
_IGNORED = {
    "temperature": "The model takes no temperature, so it sampled as it likes.",
    "max_tokens": "The server ignored max_tokens.",
    "system": "The model takes no system message, so that text went before each prompt.",
}

Ask = Callable[[Sequence[Message]], str]


class Sampling(TypedDict, total=False):
    temperature: float | None
    system: str | None
    max_tokens: int | None
    samples: int
    details: bool
    max_cost: float | None
    pilot: int | None


class _Unfinished(Exception):
    """The subject's last reply ends the conversation."""


class Subject:
    """Asks one model with one set of `Sampling` settings. Threads can share it."""

    def __init__(self, model: str | None, quiet: bool, settings: Sampling) -> None:
        if unknown := [name for name in settings if name not in Sampling.__annotations__]:
            raise TypeError(f"There is no setting {unknown[0]!r}. Use {', '.join(Sampling.__annotations__)}.")
        self.model, self._quiet = model, quiet
        self.samples = arguments.count("samples", settings.get("samples", 1), 1, 1000)
        self.keeps_details = bool(settings.get("details"))
        system, temperature, limit = (settings.get(name) for name in ("system", "temperature", "max_tokens"))
        if not isinstance(system, str | None):
            raise UsageError(f"system must be text, not {type(system).__name__}.")
        self._system = [Message("system", system)] if system else []
        self._options: dict[str, Any] = {}
        if temperature is not None or self.samples == 1:  # at 0, samples would all be the same
            self._options |= single_calls.sampling(arguments.amount("temperature", temperature or 0))
        if limit is not None:
            self._options["max_tokens"] = arguments.count("max_tokens", limit, 1, 10**8)
        # What would change an answer, besides the model and the prompt.
        self.chosen = {
            name: value
            for name, value in sorted(settings.items())
            if value is not None and name not in ("max_cost", "pilot")
        }
        self._ignored: set[str] = set()

    def notes(self) -> list[str]:
        return [text for name, text in _IGNORED.items() if name in self._ignored]

    def answer(
        self, stem: Hashable, converse: Callable[[Ask], dict[Hashable, Any]], json_mode: bool = False
    ) -> dict[Hashable, Any]:
        """A row's values: what `converse` makes of the replies or, if they come to nothing, the last one's text."""
        replies: list[Sample] = []
        try:
            values = converse(functools.partial(self._ask, replies, json_mode))
        except (_Unfinished, MaxRetriesExceeded) as ending:
            if isinstance(ending, MaxRetriesExceeded):
                if not corrections.applies("unreadable answers"):
                    raise
                replies[-1] = dataclasses.replace(replies[-1], finish="unreadable")
            values = {
                f"{stem}_text" if json_mode else stem: replies[-1].text.strip() or f"[{replies[-1].finish}]"
            }
        values[finish_column(stem)] = replies[-1].finish
        if self.keeps_details:
            values |= {f"{stem}_{name}": getattr(replies[-1], name) for name in _DETAILS}
            for name in _DETAILS[:2]:  # of every reply, where the model was asked again
                counts = [getattr(reply, name) for reply in replies]
                values[f"{stem}_{name}"] = None if None in counts else sum(counts)
        return values

    def _ask(self, replies: list[Sample], json_mode: bool, messages: Sequence[Message]) -> str:
        reply = sample(
            [*self._system, *messages],
            model=self.model,
            json_mode=json_mode,
            keep_raw=self.keeps_details,
            **self._options,
        )
        replies.append(reply)
        self._ignored.update(reply.ignored)
        if not self._quiet:
            single_calls.show(messages[-1].text, reply.text)
        if reply.finish != COMPLETE:
            raise _Unfinished
        return reply.text


def finish_column(stem: Hashable) -> str:
    return f"{stem}_finish"


def unfinished(frame: pd.DataFrame, columns: Sequence[Hashable]) -> dict[int, str]:
    """By position, the rows whose value in one of `columns` stands for a refusal or its like, and which it was."""
    found: dict[int, str] = {}
    for column in columns:
        own = finish_column(column) in frame.columns
        finishes = frame.get(finish_column(column if own else JSON_STEM), ())
        for row, (finish, value) in enumerate(zip(finishes, frame[column], strict=False)):
            if isinstance(finish, str) and finish in UNFINISHED and (own or arguments.is_missing(value)):
                found[row] = finish
    return found
