"""The base of both campaigns: named steps, each checkpointed so that it is paid for once.

To resume is to start from the top again: each step that has been taken gives its stored outcome at no cost.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import filelock
import pydantic

from workbench import models
from workbench.agent import api
from workbench.calls import recorder
from workbench.calls.usage import Budget, Usage
from workbench.campaigns import experiments
from workbench.campaigns.experiments import Experiment
from workbench.campaigns.ledger import Ledger
from workbench.display.html import fragment, preformatted
from workbench.errors import BudgetExceeded, ModelError, RunBusy, UsageError
from workbench.models.prompts import render
from workbench.runs.events import Limits
from workbench.text import one_line, printable

T = TypeVar("T")


class Settings(pydantic.BaseModel):
    """The budgets are for everything in the campaign's folder; the rest is passed to each run."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")

    model: str | None = None
    max_experiments: pydantic.PositiveInt | None = None
    token_budget: pydantic.PositiveInt | None = None
    max_cost: pydantic.PositiveFloat | None = None
    kernel: Literal["here", "child"] | None = None
    cell_timeout: pydantic.PositiveFloat = Limits().cell_timeout
    max_cells: pydantic.PositiveInt = Limits().max_cells

    @classmethod
    def checked(cls, **given: Any) -> "Settings":
        try:
            return cls(**given)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise UsageError(
                f"{first['loc'][0]}={first['input']!r} cannot be used: {first['msg']}. "
                f"A campaign's options are {', '.join(cls.model_fields)}."
            ) from None


@dataclass(frozen=True, repr=False)
class CampaignResult:
    """How a call ended. `result` is named as a run's is, and `report` is the combined report or the logbook."""

    result: str
    summary: str
    folder: Path
    report: Path
    runs: tuple[Path, ...]
    usage: Usage

    def __repr__(self) -> str:
        return f"{self.result}: {printable(self.summary)}\nReport: {self.report}\nUsed: {self.usage}"

    def _repr_html_(self) -> str:
        return fragment(preformatted(repr(self)))


class Halted(Exception):
    """The campaign cannot go on for now, and has lost nothing."""

    def __init__(self, result: str, reason: str) -> None:
        super().__init__(reason)
        self.result = result


@contextlib.contextmanager
def locked_ledger(folder: Path) -> Iterator[Ledger]:
    """The ledger in `folder`, which no other call can open meanwhile."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / ".campaign.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise RunBusy(
            f"The campaign in {folder} is being worked on. Wait for it, or stop it first."
        ) from None
    except OSError as error:
        raise UsageError(
            f"Nothing can be written in {folder} ({error.strerror}). Choose another place."
        ) from None
    with lock:
        yield Ledger(folder)


@contextlib.contextmanager
def halting() -> Iterator[None]:
    """Turn each thing that ends a campaign early into `Halted`."""
    try:
        yield
    except KeyboardInterrupt:
        raise Halted("stopped", "It was stopped.") from None
    except BudgetExceeded as error:
        raise Halted("abort_budget", str(error)) from None
    except ModelError as error:
        raise Halted("abort_model_error", str(error)) from None


class Campaign:
    def __init__(self, folder: Path, ledger: Ledger, settings: Settings) -> None:
        self.folder = folder
        self.ledger = ledger
        self.settings = settings
        self.experiments: dict[str, Experiment] = {}
        for parent in sorted(folder.glob("runs/*/")):
            self._reread(parent.name)

    @property
    def usage(self) -> Usage:
        return self.ledger.usage.plus(
            spend for run in self.experiments.values() for spend in run.usage.models
        )

    def once(self, key: str, work: Callable[[], T]) -> T:
        """What `work` gave, as plain data, the first time. Its model calls count against the budget."""
        if key not in self.ledger.values:
            meter = recorder.Recorder(
                budget=self._budget, model=self.settings.model, on_spend=self.ledger.charge
            )
            meter.limit(meter.budget, self.usage)
            with recorder.using(meter):
                self.ledger.keep(key, work())
        return cast(T, self.ledger.values[key])

    def ask(self, key: str, prompt: str, read: Callable[[Any], T], /, **variables: Any) -> T:
        """What `read` made of the model's answer to `prompts/campaigns/<prompt>.md`, the first time."""

        def work() -> T:
            request = render(f"campaigns/{prompt}", **variables)
            return cast(T, models.complete_json(request, parse=read, json_mode=True))

        return self.once(key, work)

    def experiment(self, key: str, task: str, plan: Sequence[str] = (), **options: Any) -> Experiment:
        """The outcome of `task`, which is run, or resumed, unless it has ended before."""
        earlier = self.experiments.get(key)
        owes_report = earlier and earlier.lacks_report and not self._budget.exceeded_by(self.usage)
        if earlier and not (earlier.unfinished or owes_report):
            return earlier
        limits = self._limits(earlier)
        print(f"Experiment {key}: {one_line(printable(task), 200)}", file=sys.stderr)
        try:
            if earlier:
                api.restart(earlier.folder, **limits)
            else:
                output_dir = self.folder / "runs" / key
                kernel = self.settings.kernel
                api.run_panda(
                    task,
                    list(plan) or None,
                    force_report=True,
                    output_dir=output_dir,
                    kernel=kernel,
                    **limits,
                    **options,
                )
        finally:
            self._reread(key)
        outcome = self.experiments[key]
        if outcome.unfinished:
            raise Halted(outcome.result, self._budget.exceeded_by(self.usage) or outcome.summary)
        return outcome

    def ended(self, result: str, summary: str, report: Path) -> CampaignResult:
        runs = tuple(run.folder for run in self.experiments.values())
        return CampaignResult(result, summary, self.folder, report, runs, self.usage)

    @property
    def _budget(self) -> Budget:
        return Budget(self.settings.token_budget, self.settings.max_cost)

    def _limits(self, resumed: Experiment | None) -> dict[str, Any]:
        """The arguments that hold a run to what is left of the budget. Raises if nothing is."""
        settings, used, own = self.settings, self.usage, resumed.usage if resumed else Usage()
        if reason := self._budget.exceeded_by(used):
            raise BudgetExceeded(reason)
        if not resumed and settings.max_experiments and len(self.experiments) >= settings.max_experiments:
            raise BudgetExceeded(f"It has run its max_experiments={settings.max_experiments}.")
        limits = settings.model_dump(include={"model", "cell_timeout", "max_cells"})
        # A run's caps are on its own total, which includes what it spent before it was resumed.
        if settings.token_budget:
            limits["token_budget"] = settings.token_budget - used.total_tokens + own.total_tokens
        if settings.max_cost:
            limits["max_cost"] = settings.max_cost - used.known_cost + own.known_cost
        return limits

    def _reread(self, key: str) -> None:
        found = experiments.latest_in(self.folder / "runs" / key)
        # A follow-up that was killed before it began holds only a copy of the run before it.
        if found and all(run.began != found.began for name, run in self.experiments.items() if name != key):
            self.experiments[key] = found
