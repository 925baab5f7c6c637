"""What can be done with a run that has ended: verify, challenge, apply, branch, export, and copy its cells."""

import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import ipywidgets as w

import workbench
from workbench.display.html import Tone, file_link, join, notice, pill, tag
from workbench.errors import WorkbenchError
from workbench.runs import journal, view
from workbench.runs.history import History
from workbench.runs.view.overview import can_resume
from workbench.ui import branch_form, parts
from workbench.ui.frame import Frame
from workbench.ui.live_run import LiveRun
from workbench.ui.work import Work, cancellation, explained

if TYPE_CHECKING:
    from workbench.agent.replay.verification import Verification

_EXPORTS = {
    "Python script": ("script", ".py"),
    "Markdown": ("markdown", ".md"),
    "LaTeX": ("latex", ".tex"),
    "Word": ("docx", ".docx"),
}


class _Panel(Protocol):
    frame: Frame

    def resume(self) -> None: ...
    def branch(self, cell: int, remark: str | None, code: str | None) -> None: ...
    def keep(self) -> None: ...


class RunTools(w.VBox):
    def __init__(self, panel: _Panel, run: LiveRun) -> None:
        assert run.folder and run.history
        self._panel, self._run, self._folder = panel, run, run.folder
        self.work, self._drawer = Work(), parts.column()
        self._open_drawer = ""
        has_cells, has_ended = bool(run.history.cells), bool(run.history.ending)
        offered = {
            parts.button("Resume", panel.resume, "wb-primary"): can_resume(run.history),
            parts.button("Verify", self.verify): has_cells,
            parts.button("Challenge", self.challenge): has_cells and has_ended,
            parts.button("Apply to files…", lambda: self._toggle("apply", self._apply_form)): has_cells,
            parts.button("Export…", lambda: self._toggle("export", self._exports)): has_cells,
            parts.button("Copy cells", self.copy_needed): has_cells,
        }
        links = parts.Html(view.links(run.folder), classes="wb-last")
        bar = parts.row(*(parts.reveal(*button) for button in offered.items()), links, classes="wb-toolbar")
        origin = run.history.task.branched_from
        beside = parts.Html(branch_form.compared(Path(origin), run.folder) if origin else None)
        super().__init__([beside, bar, self._drawer, self.work], _dom_classes=["wb-column"])

    @property
    def _history(self) -> History:
        assert self._run.history
        return self._run.history

    def _toggle(self, name: str, build: Callable[[], w.Widget]) -> None:
        self._open_drawer = "" if self._open_drawer == name else name
        try:
            parts.replace(self._drawer, *([build()] if self._open_drawer else []))
        except (WorkbenchError, OSError) as error:
            self.work.say(explained(error))

    def _apply_form(self) -> w.Widget:
        from workbench.runs.report import opening
        from workbench.ui.apply_form import ApplyForm

        leading = [result.name for result in opening.key_results("", self._history)]
        return ApplyForm(self._panel.frame, self._folder, leading)

    def offer_branch(self, cell: int) -> None:
        start, cancel = (
            functools.partial(self._panel.branch, cell),
            functools.partial(self._toggle, "", w.Box),
        )
        self._open_drawer = ""
        self._toggle("branch", lambda: branch_form.BranchForm(self._history.cells[cell - 1], start, cancel))

    def verify(self) -> None:
        self.work.start(
            "Replaying every cell in a fresh kernel, offline…",
            lambda: workbench.verify(self._folder, stop=cancellation()),
            self._show_verification,
        )

    def _show_verification(self, verification: "Verification") -> None:
        verdict, _, details = repr(verification).partition("\n")
        tone: Tone = "bad" if not verification.ok else "warn" if verification.unchecked else "good"
        self._run.verdict = pill(verdict.partition(":")[0], tone)
        self._run.show(self._folder, self._history)
        self.work.say(notice(join([tag("b", "", verdict), "\n", details]), tone))

    def challenge(self) -> None:
        def challenge() -> History:
            outcome = workbench.challenge(self._folder, stop=cancellation())
            history = journal.read(self._folder)
            history.challenge = outcome._outcome  # a folder that cannot be written does not have it
            return history

        def show(history: History) -> None:
            self._run.show(self._folder, history)
            self._panel.keep()

        self.work.start("Replaying the run on changed data…", challenge, show)

    def _exports(self) -> w.Widget:
        return parts.row(
            *(
                parts.button(words, functools.partial(self.export, *how), "wb-chip")
                for words, how in _EXPORTS.items()
            )
        )

    def export(self, to: str, suffix: str) -> None:
        """An earlier export may have been edited, so it is never replaced."""
        stems = (f"{self._folder.name}{f'-{n}' * (n > 1)}" for n in itertools.count(1))
        path = next(path for stem in stems if not (path := Path(stem + suffix)).exists())

        def show(files: list[Path]) -> None:
            beside = f", with its figures and data in {files[0].stem}-files/" * (len(files) > 1)
            self.work.say(notice(join(["Wrote ", file_link(files[0].name, files[0]), f"{beside}."]), "good"))

        self.work.start("Exporting…", lambda: workbench.export(self._folder, to, path), show)

    def copy_needed(self, cell: int | None = None) -> None:
        """Copy the cells behind one cell's results, or behind all results."""
        from workbench.runs import slicing
        from workbench.ui import copies

        def needed() -> list[str]:
            cells = slicing.needed_cells(self._folder, self._history, [cell] if cell else None)
            return copies.for_notebook(self._history, cells)

        nothing = notice("No cell of this run succeeded, so there is none to copy.")
        self.work.start(
            "Finding the cells…",
            needed,
            lambda found: self._panel.frame.browser.add_cells(found) if found else self.work.say(nothing),
        )
