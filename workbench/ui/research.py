"""The Research panel: start a run, watch and steer it, and then verify, resume or follow it up."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets as w
from markupsafe import Markup

import workbench
from workbench import models
from workbench.calls import recorder
from workbench.display.html import notice, tag
from workbench.errors import NoModelConfigured, Stopped, UsageError, WorkbenchError
from workbench.models import aliases, selection
from workbench.runs import view
from workbench.runs.events import Limits
from workbench.runs.history import History
from workbench.runs.view.overview import can_resume
from workbench.ui import actions, interrupts, parts
from workbench.ui.frame import Frame, Panel
from workbench.ui.live_run import LiveRun
from workbench.ui.work import Work, cancellation, explained, in_background

if TYPE_CHECKING:
    from workbench.agent.replay.verification import Verification
    from workbench.agent.result import Run

_EXAMPLES = {
    "Explore my DataFrame": "Describe the DataFrame `df`: what is in it, what is missing, and what stands out?",
    "Probe a language model": "How does the model's accuracy at multiplication fall with the number of digits?",
    "Look into PanDA's errors": "Which PanDA errors were commonest in the last 6 hours, and at which queues?",
}


class Research(Panel):
    def __init__(self, frame: Frame) -> None:
        self.task = w.Textarea(
            placeholder="What do you want to find out? The agent can use your variables and files.",
            rows=3,
            continuous_update=False,
        )
        self._model = w.Combobox(
            frame.model or "", description="Model", options=list(aliases.built_in()), continuous_update=False
        )
        self._tokens = parts.field("Token budget", f"{Limits().token_budget:,}")
        self._dollars = parts.field("Cost cap, $", "none")
        self._approve, self._report = parts.checkbox("Approve each step"), parts.checkbox("Write a report")
        self._form = parts.column(
            self.task,
            parts.row(
                self._model,
                self._tokens.add_class("wb-narrow"),
                self._dollars.add_class("wb-narrow"),
                self._approve,
                self._report,
                parts.button("Start", self.start, "wb-primary wb-last"),
                classes="wb-fields",
            ),
            classes="wb-form",
        )
        tasks = {words: functools.partial(self.propose, task) for words, task in _EXAMPLES.items()}
        self._empty = parts.examples(
            "Ask a question, and get an answer that you can check",
            "The agent plans, writes Python and runs it here. The recorded example needs no key.",
            {"Play the recorded example": self.play_example, **tasks},
        )
        self._problem, self._stage, self._checking = parts.Html(), parts.column(), Work()
        self._links, self._actions = parts.Links(), actions.Actions(frame)
        self._resume = parts.button("Resume", self.resume, "wb-primary")
        self._follow_up = parts.Line(
            "Ask a follow-up: it keeps this run's variables and conversation", self.follow_up
        )
        self._afterwards = parts.column(
            parts.row(self._resume, parts.button("Verify", self.verify), self._links),
            self._checking,
            parts.row(self._follow_up, parts.button("Follow up", self.follow_up)),
            self._actions,
            classes="wb-hidden",
        )
        self._run = LiveRun()
        self._stage.children = [parts.reveal(self._run, False)]
        super().__init__(frame, self._form, self._problem, self._empty, self._stage, self._afterwards)

    def on_show(self) -> None:
        try:
            self._model.placeholder = selection.default()[0]
        except WorkbenchError:
            self._model.placeholder = "none is set up"

    def propose(self, task: str) -> None:
        """Fill in the task. Starting it costs money, so that is left to the person."""
        self.task.value = task
        if self._is_free():
            self.task.focus()

    def start(self) -> None:
        self._ask(self.task.value, self._problem.show)

    def follow_up(self) -> None:
        if self._run.history:
            directory = Path(self._run.history.directory)
            elsewhere = str(directory) if directory.is_dir() and directory != Path.cwd() else None
            self._ask(
                self._follow_up.value, self._checking.say, follow=str(self._run.folder), directory=elsewhere
            )

    def _ask(self, task: str, complain: Callable[[Markup], None], **more: str | None) -> None:
        try:
            options = {
                name: value for name, value in {**self._options(), **more}.items() if value is not None
            }
            if not task.strip():
                raise UsageError("The task is empty. Say in words what to find out.")
            models.resolve(options.get("model"))
        except WorkbenchError as error:
            hint = " Without one, you can play the recorded example." * isinstance(error, NoModelConfigured)
            complain(explained(UsageError(f"{error}{hint}")))
            return
        self._launch(
            "Starting…",
            lambda: workbench.run_panda(task, output_dir=self.frame.output_dir, **options),
            actions.call("workbench.run_panda", task, **options),
        )

    def _options(self) -> dict[str, Any]:
        """The arguments of `run_panda`, with None for those left at their defaults."""
        return {
            "model": self._model.value.strip() or None,
            "force_report": self._report.value or None,
            "approve": self._approve.value or None,
            "token_budget": parts.number("The token budget", self._tokens.value, whole=True),
            "max_cost": parts.number("The cost cap", self._dollars.value),
        }

    def play_example(self) -> None:
        def play() -> "Run":
            from workbench.demo.example import play_example

            return play_example(self.frame.output_dir)

        self._launch("Starting…", play, "from workbench.demo.example import play_example\nplay_example()")

    def resume(self) -> None:
        folder, history = self._run.folder, self._run.history
        if folder and history:
            model = None if history.recorded_model else self._model.value.strip() or None
            self._launch(
                "Resuming…",
                lambda: workbench.restart(folder, model=model),
                actions.call("workbench.restart", str(folder), model=model),
                history.task.approval,  # a run that was begun with approval never goes on without it
            )

    def show_run(self, folder: Path, history: History) -> bool:
        """Show an earlier run, unless one is under way here."""
        if is_free := self._is_free():
            self._show_live_run(LiveRun())
            self._conclude(folder, history, None, actions.call_for(history))
            self._release(has_run=True)
        return is_free

    def verify(self) -> None:
        if folder := self._run.folder:
            self._checking.start(
                "Replaying every cell in a fresh kernel, offline…",
                lambda: workbench.verify(folder, stop=cancellation()),
                self._show_verification,
            )

    def _show_verification(self, verification: "Verification") -> None:
        verdict, _, details = repr(verification).partition("\n")
        words = tag("b", "", verdict) + (tag("pre", "wb-preview", details) if details else "")
        self._checking.say(
            notice(words, "bad" if not verification.ok else "warn" if verification.unchecked else "good")
        )

    def _is_free(self) -> bool:
        self._problem.show(notice("A run is under way. Wait for it, or stop it.") if self.is_busy else "")
        return not self.is_busy

    def _show_live_run(self, run: LiveRun) -> None:
        self._run = run
        self._checking.cancel()
        parts.replace(self._stage, run)
        for widget in (self._empty, self._afterwards):
            parts.reveal(widget, False)

    def _launch(self, words: str, call: Callable[[], "Run"], python: str, approve: bool = False) -> None:
        if not self._is_free():
            return
        earlier = (self._run.folder, self._run.history)
        live = LiveRun(approve or self._approve.value)
        live.begin(words)
        self.is_busy = True
        self._show_live_run(live)
        parts.reveal(self._form, False)

        def work() -> None:
            run = None
            with self._explaining(), interrupts.stopping(live.controls.stop), recorder.using(None):
                from workbench.agent.api import steered_by

                with steered_by(live.controls):
                    run = call()
                self._follow_up.value = ""
            with self._explaining():
                self._conclude(*((live.folder, live.history) if live.history else earlier), run, python)
            self._release(has_run=live.history is not None)

        in_background(work)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._problem.show(explained(error))
        except Stopped:
            self._problem.show(notice("It was stopped before it began."))

    def _conclude(self, folder: Path | None, history: History | None, run: "Run | None", python: str) -> None:
        self._run.show(folder, history)
        if folder is None or history is None:
            return
        from workbench.agent.result import Run

        self._links.show(view.links(folder))
        parts.reveal(self._resume, can_resume(history))
        parts.reveal(self._actions, False)
        if history.ending:
            self._actions.offer_run(run or Run.of(folder, history), python)
        if run and run.replaced:
            changed = f"The agent changed your variables: {', '.join(run.replaced)}."
            self._checking.say(
                notice(f"{changed} Keep the run in a variable: its .replaced has the originals.")
            )

    def _release(self, has_run: bool) -> None:
        self.is_busy = False
        parts.reveal(self._form)
        parts.reveal(self._afterwards if has_run else self._empty)
