"""The model that takes a run's turns and drafts its report, live or recorded."""

import threading
from pathlib import Path
from typing import Any

from workbench import models
from workbench.calls import recorder
from workbench.calls.recorder import Recorder
from workbench.calls.usage import Budget, Spend
from workbench.errors import ModelError
from workbench.models import Message, ModelSpec
from workbench.runs import events, folders, journal
from workbench.runs.journal import Journal


class RunModel:
    def __init__(self, model: str | ModelSpec | None) -> None:
        self.spec = models.resolve(model)
        self.reference = self.spec.reference
        self.plays: Path | None = None
        if self.spec.provider == "recorded":
            self.plays = folders.locate(self.spec.name)
            self.reference = f"recorded:{self.plays}"
            played = journal.read(self.plays)
            since = played.events[played.events.index(played.task) :]
            self._turns = [event.reply for event in since if isinstance(event, events.Turn)]
            self._drafts = played.drafts

    def take_turn(
        self, log: Journal, messages: list[Message], schema: dict[str, Any], stop: threading.Event
    ) -> str:
        if self.plays:
            return self._play(log, self._turns, log.history.turns, "turn")
        return self._call(log, messages, schema, log.history.limits.budget, stop)

    def draft(self, log: Journal, messages: list[Message], budget: Budget, stop: threading.Event) -> str:
        if self.plays:
            return self._play(log, self._drafts, len(log.history.drafts), "report")
        return self._call(log, messages, None, budget, stop)

    def _call(
        self, log: Journal, messages: list[Message], schema: Any, budget: Budget, stop: threading.Event
    ) -> str:
        meter = Recorder(
            budget=budget, stop=stop, on_spend=lambda spend: log.append(events.Spent(spends=(spend,)))
        )
        meter.limit(meter.budget, log.history.usage)
        with recorder.using(meter):
            return models.complete(messages, model=self.spec, schema=schema)

    def _play(self, log: Journal, replies: list[str], index: int, what: str) -> str:
        if index >= len(replies):
            raise ModelError(f"The recorded model has no further {what} to play. Name a live model to go on.")
        log.append(events.Spent(spends=(Spend("recorded", cost=0.0),)))
        return replies[index]
