"""The loop around the controller: it does what the controller says, and journals what happens."""

import dataclasses
import traceback

from workbench.agent import controller, replies
from workbench.agent.context import Context
from workbench.agent.controls import Controls, Refusal
from workbench.agent.replay import checkpoints
from workbench.calls.secrets import mask
from workbench.errors import (
    BudgetExceeded,
    ConfigurationError,
    ModelError,
    PromptTooLong,
    Stopped,
    UsageError,
    WorkbenchError,
)
from workbench.kernel import source
from workbench.kernel.interface import CellCallbacks, Kernel
from workbench.kernel.outputs import Output
from workbench.runs import cell_requests, derived_files, events, figure_files, results
from workbench.runs.events import Ended
from workbench.runs.journal import Journal
from workbench.runs.run_model import RunModel

_SHRINKS = 3
_MASKED_CODE = (
    "The cell's code holds a secret, which is masked in the saved copy, so a replay runs other code."
)


class Loop:
    def __init__(self, log: Journal, kernel: Kernel, run_model: RunModel, controls: Controls) -> None:
        self._log = log
        self._kernel = kernel
        self._run_model = run_model
        self._controls = controls
        self._context = Context(log.history, run_model.spec.context_tokens, run_model.spec.sees_images)

    def run(self) -> Ended:
        history = self._log.history
        written: str | None = None  # the model's code, of which the journal has a masked copy
        while True:
            if self._controls.stop.is_set():
                raise Stopped
            while not self._controls.remarks.empty():
                self._log.append(events.Remark(author="person", text=self._controls.remarks.get()))
            self._context.catch_up()
            match controller.next_action(self._context.state):
                case controller.AskModel():
                    turn = controller.judge(self._context.state, self._ask_model(), self._unplaceable)
                    self._log.append(turn)
                    written = turn.move.code if turn.move else None
                case controller.ReviewPlan(plan):
                    self._review(plan)
                case controller.RunCell(code):
                    self._propose(written if written and mask(written) == code else code)
                case Ended(result="done") as ending if history.task.challenge and not history.challenge:
                    self._challenge(ending.summary)
                case Ended() as ending:
                    return self._with_results(ending)

    def _challenge(self, summary: str) -> None:
        from workbench.agent.challenges import checks  # it imports scipy and pandas

        try:
            outcome = checks.run(self._log.folder, self._log.history, summary, self._controls.stop)
        except WorkbenchError as error:
            outcome = events.Challenged(untested=(f"The challenge could not run: {error}",))
        told = bool(outcome.findings) and not (self._context.state.challenged or self._run_model.plays)
        self._log.append(outcome.model_copy(update={"told": told}))

    def _unplaceable(self, answer: str) -> list[str]:
        return results.place(answer, self._log.history).objections(self._log.history)

    def _with_results(self, ending: Ended) -> Ended:
        summary = results.place(ending.summary, self._log.history).text
        if summary == ending.summary:
            return ending
        return ending.model_copy(update={"summary": summary.strip(), "template": ending.summary})

    def _ask_model(self, shrinks: int = _SHRINKS) -> str:
        try:
            return self._run_model.take_turn(
                self._log, self._context.messages(), replies.SCHEMA, self._controls.stop
            )
        except PromptTooLong:
            before = self._context.messages()
            self._context.shrink()
            if not shrinks or self._context.messages() == before:
                raise
        return self._ask_model(shrinks - 1)

    def _review(self, plan: tuple[str, ...]) -> None:
        verdict = self._controls.review_plan(plan) if self._controls.review_plan else True
        chosen = plan if verdict is True else replies.steps(verdict)
        if chosen:
            self._log.append(events.PlanReviewed(plan=chosen, edited=chosen != plan))
        else:
            self._log.append(events.Declined(what="plan", reason=_reason(verdict)))

    def _propose(self, code: str) -> None:
        verdict = self._controls.approve(code) if self._controls.approve else True
        if not (verdict is None or isinstance(verdict, bool | str | Refusal)):
            raise UsageError(
                f"approve returned {verdict!r}. Return True, False, edited code or a workbench.Refusal."
            )
        chosen = code if verdict is True else replies.tidy(verdict) if isinstance(verdict, str) else ""
        if chosen:
            self._execute(chosen, edited=chosen != code)
        else:
            self._log.append(events.Declined(reason=_reason(verdict)))

    def _execute(self, code: str, edited: bool) -> None:
        log, history = self._log, self._log.history
        number = len(history.cells) + 1
        log.append(events.CellStarted(cell=number, code=code, edited=edited))
        request = dataclasses.replace(
            cell_requests.for_cell(history, history.cells[-1]),
            code=code,
            fresh=False,  # a live kernel has already lost what it should
            budget=history.limits.budget,
            spent=history.usage,
            unfinished=tuple(
                cell.number for cell in history.cells[:-1] if not cell_requests.is_repeatable(cell)
            ),
        )

        def show(output: Output) -> None:
            log.append(
                events.CellShowed(cell=number, output=figure_files.set_aside(log.folder, number, output))
            )

        outcome = self._kernel.run(request, CellCallbacks(show, self._controls.confirm, self._controls.stop))
        if outcome.status == "interrupted":  # if the kernel had to be killed, resuming rebuilds its variables
            outcome = outcome.model_copy(update={"variables_survived": True})
        if history.cells[-1].code != code:
            outcome = outcome.model_copy(update={"notices": (*outcome.notices, _MASKED_CODE)})
        derived_files.finish_cell(log, outcome)
        checkpoints.save(self._kernel, history)


def _reason(verdict: object) -> str:
    return (verdict.reason if isinstance(verdict, Refusal) else "") or "none was given."


def ending_for(error: BaseException) -> Ended:
    """How a run ends that `error` has cut off."""
    name = type(error).__name__
    if isinstance(error, KeyboardInterrupt):
        return Ended(
            result="stopped", summary="The run was stopped. The work so far is saved.", error="Stopped"
        )
    if isinstance(error, BudgetExceeded):
        return Ended(result="abort_budget", summary=f"{error} The work so far is saved.", error=name)
    if isinstance(error, ModelError | ConfigurationError):
        return Ended(result="abort_model_error", summary=str(error), error=name)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    summary = (
        f"Workbench could not go on: {source.headline(error)} (in {frame.name}). The work so far is saved."
    )
    return Ended(result="abort_python_error", summary=summary, error=name)
