"""The Research panel: start a run, watch and steer it, and then verify, resume or follow it up."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import workbench
from workbench import models
from workbench.calls import recorder
from workbench.display.html import notice, tag
from workbench.errors import NoModelConfigured, Stopped, UsageError, WorkbenchError
from workbench.runs import folders, journal, view
from workbench.runs.history import History
from workbench.runs.view.overview import can_resume, result
from workbench.text import one_line
from workbench.ui import actions, interrupts, parts
from workbench.ui.composer import Composer
from workbench.ui.frame import Frame, Panel
from workbench.ui.live_run import LiveRun
from workbench.ui.run_tools import RunTools
from workbench.ui.variables import Variables
from workbench.ui.work import explained, in_background

if TYPE_CHECKING:
    from workbench.agent.result import Run

_RECENT_RUNS = 3
_EXAMPLES = {
    "Explore my DataFrame": "Describe the DataFrame `df`: what is in it, what is missing, and what stands out?",
    "Probe a language model": "How does the model's accuracy at multiplication fall with the number of digits?",
    "Look into PanDA's errors": "Which PanDA errors were commonest in the last 6 hours, and at which queues?",
}


class Research(Panel):
    def __init__(self, frame: Frame) -> None:
        self._composer = Composer(frame.model, self.start, self.follow_up, self._send_remark)
        self.task = self._composer.box
        tasks = {words: functools.partial(self.propose, task) for words, task in _EXAMPLES.items()}
        examples = parts.examples(
            "Ask a question, and get an answer that you can check",
            "The agent plans, writes Python and runs it here. The recorded example needs no key.",
            {"Play the recorded example": self.play_example, **tasks},
        )
        self._recent, self._problem = parts.on_link(parts.Html(), self._open), parts.Html()
        self._empty = parts.column(examples, self._recent)
        self._above, self._toolbar, self._below = parts.column(), parts.column(), parts.column()
        self._variables, self._actions = Variables(), actions.Actions(frame)
        self._run = LiveRun()
        self._tools: RunTools | None = None
        above = (self._above, self._toolbar, self._composer, self._problem, self._empty)
        super().__init__(frame, *above, self._variables, self._below, self._actions)
        parts.on_link(self, self._follow_link)

    def on_show(self) -> None:
        self._actions.frame = self.frame  # another may have taken this panel over
        self._composer.show_defaults()
        if not (self.is_busy or self._run.history):
            in_background(self._list_recent)

    def _list_recent(self) -> None:
        rows = []
        for folder in folders.all_in(self.frame.output_dir)[:_RECENT_RUNS]:
            with contextlib.suppress(WorkbenchError, OSError):  # Runs lists one that cannot be read
                history = journal.read(folder)
                when = f"{result(history)[0]} · {history.task.time.astimezone():%d %b, %H:%M}"
                rows.append(
                    tag("div", "wb-meta", parts.link(one_line(history.task.task, 90), folder.name), when)
                )
        self._recent.show(parts.section("Recent runs", *rows) if rows else "")

    def _open(self, name: str) -> None:
        folder = self.frame.output_dir / name
        with self._explaining():
            self.show_run(folder, journal.read(folder))

    def _follow_link(self, link: str) -> None:
        from workbench.ui import copies

        action, _, number = link.partition(":")
        if action == "copy" and (history := self._run.history):
            self.frame.browser.add_cells(copies.for_notebook(history, [history.cells[int(number) - 1]]))
        elif action == "behind" and self._tools:
            self._tools.copy_needed(int(number))
        elif action == "branch" and self._tools:
            self._tools.offer_branch(int(number))
        elif action == "origin" and self._run.history:
            self._open(self._run.history.task.branched_from)

    def propose(self, task: str) -> None:
        """Fill in the task. Starting it costs money, so that is left to the person."""
        if self._is_free(f" Then ask: {task}"):
            self.task.value = task
            self._composer.use_for("proposed" if self._run.history else "first")
            self.task.focus()

    def start(self) -> None:
        self._ask()

    def follow_up(self) -> None:
        if self._run.history:
            directory = Path(self._run.history.directory)
            elsewhere = (
                {"directory": str(directory)} if directory.is_dir() and directory != Path.cwd() else {}
            )
            self._ask(follow=str(self._run.folder), **elsewhere)

    def _send_remark(self) -> None:
        if self.is_busy and (text := self.task.value.strip()):
            self.task.value = ""
            self._run.remark(text)

    def _ask(self, **more: str) -> None:
        if self.is_busy:  # a second click on the button that began it
            return
        task = self.task.value
        try:
            options: dict[str, Any] = {**self._composer.options(), **more}
            if not task.strip():
                raise UsageError("The task is empty. Say in words what to find out.")
            models.resolve(options.get("model"))
        except WorkbenchError as error:
            hint = " Without one, you can play the recorded example." * isinstance(error, NoModelConfigured)
            self._problem.show(explained(UsageError(f"{error}{hint}")))
            return
        self._launch(
            "Starting…",
            lambda: workbench.run_panda(task, output_dir=self.frame.output_dir, **options),
            actions.call("workbench.run_panda", task, **options),
        )

    def play_example(self) -> None:
        def play() -> "Run":
            from workbench.demo.example import play_example

            return play_example(self.frame.output_dir)

        self._launch("Starting…", play, "from workbench.demo.example import play_example\nplay_example()")

    def resume(self) -> None:
        folder, history = self._run.folder, self._run.history
        if folder and history and can_resume(history) and not self.is_busy:
            with self._explaining():
                self._composer.check_sandbox(history)
                options = {"model": None if history.recorded_model else self._composer.model}
                options |= self._composer.new_caps(history)
                self._launch(
                    "Resuming…",
                    lambda: workbench.restart(folder, **options),
                    actions.call("workbench.restart", str(folder), **options),
                    history.task.approval,  # a run that was begun with approval never goes on without it
                )

    def branch(self, cell: int, remark: str | None, code: str | None) -> None:
        if (folder := self._run.folder) and (history := self._run.history):
            options: dict[str, Any] = {"remark": remark, "code": code, "model": self._composer.model}
            with self._explaining():
                self._composer.check_sandbox(history)
                self._launch(
                    "Replaying the earlier cells…",
                    lambda: workbench.branch(folder, cell, output_dir=self.frame.output_dir, **options),
                    actions.call("workbench.branch", str(folder), cell, **options),
                    any(task.approval for task in (history.task, history.cells[cell - 1].task)),
                )

    def show_run(self, folder: Path, history: History) -> bool:
        """Show an earlier run, unless one is under way here."""
        if (self.is_busy and folder == self._run.folder) or not self._is_free():
            return False
        self._stage(LiveRun())
        self._conclude(folder, history, actions.call_for(history))
        return True

    def verify(self) -> None:
        if self._tools:
            self._tools.verify()

    def _is_free(self, more: str = "") -> bool:
        self._problem.show(
            notice(f"A run is under way. Wait for it, or stop it.{more}") if self.is_busy else ""
        )
        return not self.is_busy

    def _stage(self, run: LiveRun) -> None:
        if self._tools:
            self._tools.work.cancel()
        self._run, self._tools = run, None
        parts.replace(self._above, run.above)
        parts.replace(self._below, run.below)
        parts.replace(self._toolbar)
        for widget in (self._empty, self._variables, self._actions):
            parts.reveal(widget, False)

    def _launch(self, words: str, call: Callable[[], "Run"], python: str, approve: bool = False) -> None:
        if self.is_busy:
            return
        self.is_busy = True
        earlier, typed = (self._run.folder, self._run.history), self.task.value
        live = LiveRun(approve or self._composer.approves)
        live.begin(words)
        self._problem.show()
        self._stage(live)
        self.task.value = ""
        self._composer.use_for("remark")

        def work() -> None:
            with self._explaining(), interrupts.stopping(live.controls.stop), recorder.using(None):
                from workbench.agent.api import steered_by

                with steered_by(live.controls):
                    call()
                self._problem.show()
            if not (live.history and live.history.task.task == typed.strip()):  # it was not used
                self.task.value = self.task.value or typed
            with self._explaining():
                self._conclude(*((live.folder, live.history) if live.history else earlier), python)

        in_background(work)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._problem.show(explained(error))
        except Stopped:
            self._problem.show(notice("It was stopped before it began."))

    def _conclude(self, folder: Path | None, history: History | None, python: str) -> None:
        """The buttons come last, once a click on them can be acted on."""
        try:
            self._run.show(folder, history)
            if folder and history:
                self.keep()
                self._variables.list_for(folder)
            if folder and history and history.ending:
                from workbench.agent.result import Run

                self._actions.offer_run(Run.of(folder, history), python)
        finally:
            self.is_busy = False
            if history:
                self._composer.follow(history)
                self._tools = RunTools(self, self._run)
                parts.replace(self._toolbar, self._tools)
            else:
                self._composer.use_for("first")
                parts.reveal(self._empty)

    def keep(self) -> None:
        """Leave what the run found where the notebook saves it."""
        if self._run.folder and self._run.history:
            self.frame.keep(self._run.folder, view.card(self._run.folder, self._run.history))
