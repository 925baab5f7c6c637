"""The Runs panel: earlier runs, to open, resume or verify."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import pandas as pd

from workbench.calls import recorder
from workbench.display.html import Tone, count, notice, pill
from workbench.errors import WorkbenchError
from workbench.runs import folders, journal
from workbench.runs.history import History
from workbench.runs.view import overview
from workbench.text import dollars, one_line
from workbench.ui import actions, parts
from workbench.ui.frame import Frame, Panel
from workbench.ui.research import Research
from workbench.ui.table import Table
from workbench.ui.work import Work

_UNREADABLE: tuple[str, Tone] = ("Unreadable", "bad")
_NOT_ENDED = "It has not ended: it is still running somewhere, or its process was killed."
_TONES = dict([*overview.RESULTS.values(), _UNREADABLE])


@dataclass(frozen=True)
class _CachedRow:
    stamp: tuple[int, int]  # the journal's time and size, when it was read
    row: dict[str, object]


class Runs(Panel):
    def __init__(self, frame: Frame) -> None:
        self._title, self._work, self._table = parts.Html(classes="wb-grow"), Work(), Table(self._choose)
        self._empty = parts.examples(
            "No runs yet",
            "Every run is kept as a notebook that reruns offline, and will be listed here.",
            {"Play the recorded example": lambda: frame.research().play_example()},
        )
        self._chosen, self._actions = parts.column(classes="wb-card wb-hidden"), actions.Actions(frame)
        self._listed: dict[Path, _CachedRow] = {}
        top = parts.row(self._title, parts.button("Refresh", self.on_show))
        super().__init__(
            frame, top, self._work, parts.reveal(self._empty, False), self._table, self._chosen, self._actions
        )
        self.add_class("wb-tools")

    def on_show(self) -> None:
        self._work.start("Reading the runs…", self._list, self._show)

    def _list(self) -> dict[Path, _CachedRow]:
        listed = {}
        for folder in folders.all_in(self.frame.output_dir):
            recorder.check_stop()
            status = (folder / journal.FILE_NAME).stat()
            stamp, known = (status.st_mtime_ns, status.st_size), self._listed.get(folder)
            listed[folder] = known if known and known.stamp == stamp else _CachedRow(stamp, _row(folder))
        return listed

    def _show(self, listed: dict[Path, _CachedRow]) -> None:
        self._listed = listed
        table = pd.DataFrame([entry.row for entry in listed.values()])
        self._title.show(parts.title("Runs", f"{count(len(table), 'run')} in {self.frame.output_dir.name}/"))
        formats = {
            "result": lambda words: pill(words, _TONES.get(words, "warn")),
            "tokens": lambda tokens: "" if pd.isna(tokens) else f"{tokens:,.0f}",
            "cost": lambda cost: "unknown" if pd.isna(cost) else dollars(cost),
        }
        self._table.show(table, formats)
        parts.reveal(self._empty, table.empty)
        for widget in (self._chosen, self._actions):
            parts.reveal(widget, False)

    def _choose(self, position: int) -> None:
        folder = list(self._listed)[position]
        self._work.start(
            "Reading the run…", lambda: journal.read(folder), lambda read: self._detail(folder, read)
        )

    def _detail(self, folder: Path, history: History) -> None:
        from workbench.agent.result import Run

        def show(then: Callable[[Research], None] = lambda research: None) -> None:
            research = cast(Research, self.frame.research())
            if research.show_run(folder, history):
                then(research)

        buttons = [
            parts.button("Open", show, "wb-primary"),
            parts.reveal(parts.button("Resume", lambda: show(Research.resume)), overview.can_resume(history)),
            parts.button("Verify", lambda: show(Research.verify)),
        ]
        found = parts.Html(
            parts.in_view(overview.card(folder, history)), None if history.ending else notice(_NOT_ENDED)
        )
        parts.replace(self._chosen, found, parts.row(*buttons))
        parts.reveal(self._chosen)
        parts.reveal(self._actions, False)
        if history.ending:
            self._actions.offer_run(Run.of(folder, history), actions.call_for(history))


def _row(folder: Path) -> dict[str, object]:
    try:
        history = journal.read(folder)
    except (WorkbenchError, OSError):
        blank = dict.fromkeys(("started", "cost", "tokens", "model"))
        return {"task": folder.name, "result": _UNREADABLE[0], **blank}
    return {
        "task": one_line(history.task.task, 120),
        "result": overview.result(history)[0],
        "started": pd.Timestamp(history.task.time.astimezone().replace(tzinfo=None)),
        "cost": history.usage.cost,
        "tokens": history.usage.total_tokens,
        "model": "recorded" if history.recorded_model else history.model,
    }
