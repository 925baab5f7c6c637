"""The batch scheduler: it submits attempts, scores them as they end, and stops early when it must."""

import contextlib
import math
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from workbench.calls.usage import Budget, Usage
from workbench.evaluation import attempts, records, results, scoring
from workbench.evaluation.attempts import AttemptJob
from workbench.evaluation.executors import Workers
from workbench.evaluation.records import Attempt
from workbench.evaluation.results import Evaluation
from workbench.evaluation.tasks import Task

_BROKEN_IN_A_ROW = 5
_JUDGES = 4
_BUDGET_SECONDS = 1.0
_HALT_SECONDS = 15.0
_TABLE_SECONDS = 10.0


@dataclass(frozen=True)
class Progress:
    """How far a batch has come, counted in attempts. Those from before a resumption are included."""

    folder: Path
    total: int
    finished: int
    counts: dict[str, int]  # of the finished ones, by outcome
    usage: Usage

    def __str__(self) -> str:
        names = dict.fromkeys([*records.OUTCOMES, *self.counts])
        counts = ", ".join(f"{self.counts[name]} {name}" for name in names if name in self.counts)
        return f"{self.finished} of {self.total}{counts and ': '}{counts}"


class Batch:
    def __init__(
        self,
        root: Path,
        work: list[tuple[Task, AttemptJob]],
        judge: str | None,
        budget: Budget,
        stop: threading.Event,
        listeners: list[Callable[[Progress], None]],
    ) -> None:
        self._root, self._work = root, work
        self._judge, self._budget, self._stop, self._listeners = judge, budget, stop, listeners
        self._halted = threading.Event()
        self._ended: queue.SimpleQueue[Future[None]] = queue.SimpleQueue()
        self._running: dict[Future[None], tuple[Task, AttemptJob]] = {}
        self._judging: dict[Future[None], Attempt] = {}
        self._judges = ThreadPoolExecutor(_JUDGES, "workbench-judge")
        self._outcomes: dict[Attempt, str] = {}
        self._spent: dict[Attempt, Usage] = {}
        self._errors: list[str] = []  # of the latest attempts, if they all broke
        self._patience = math.inf  # until when attempts are waited for
        self._counted = self._tabulated = time.monotonic()

    def run(self, workers: Workers | None, rescore: bool) -> str:
        """Do what is left to do, or with no `workers` only the scoring. Returns why it stopped early, if it did."""
        (self._root / records.HALT).unlink(missing_ok=True)
        for _, job in self._work:
            self._spent[job.attempt] = results.usage_of(job.attempt)
        self._look_for_halt()
        try:
            for task, job in self._work:
                if job.attempt.result():
                    self._score(task, job.attempt, rescore)
                elif workers and not self._halted.is_set():
                    self._running[self._follow(workers.submit(job))] = (task, job)
            self._report()
            self._wait(workers)
        except KeyboardInterrupt:
            self._stop.set()
            self._wait(workers)
        except BaseException:
            self._halt("The coordinator failed.")
            raise
        finally:
            self._judges.shutdown(cancel_futures=True)
        unjudged = self._judge and any(
            self._outcomes.get(job.attempt) not in (None, "infrastructure error")
            and not scoring.is_judged(task, job.attempt, self._judge)
            for task, job in self._work
        )
        left = unjudged or self._errors or len(self._outcomes) < len(self._work)
        return self._reason() if left else ""

    def _follow(self, future: Future[None]) -> Future[None]:
        future.add_done_callback(self._ended.put)
        return future

    def _wait(self, workers: Workers | None) -> None:
        while self._running or self._judging:
            if workers and self._running and not workers.connected():
                self._halt("The connection to the Dask scheduler was lost.")
                self._running.clear()
            if time.monotonic() > self._patience:  # on Dask, there may be no worker left to see the halt
                self._running.clear()
            self._look_for_halt()
            with contextlib.suppress(queue.Empty):
                self._collect(self._ended.get(timeout=0.1))

    def _collect(self, future: Future[None]) -> None:
        error = None if future.cancelled() else future.exception()
        if future in self._judging:
            attempt = self._judging.pop(future)
            if error:
                raise error
        elif future in self._running:
            task, job = self._running.pop(future)
            attempt = job.attempt
            if future.cancelled() and not self._halted.is_set():
                self._halt("Dask cancelled an attempt.")
            if error and not attempt.result():
                result = attempts.broken(job.settings, f"{type(error).__name__}: {error}")
                result.spends = results.usage_of(attempt).models
                result.write(attempt.result_file)
            self._spent[attempt] = results.usage_of(attempt)
            self._notice_failure(attempt)
            self._look_for_halt()
            self._score(task, attempt, False)
        else:
            return
        self._spent[attempt] = results.usage_of(attempt)
        self._report()

    def _notice_failure(self, attempt: Attempt) -> None:
        if (result := attempt.result()) is None:
            return
        self._errors = [*self._errors, result.error] if result.broken else []
        alike = self._errors[-_BROKEN_IN_A_ROW:].count(result.error) == _BROKEN_IN_A_ROW
        if result.error in records.FATAL:
            self._halt(result.summary)
        elif alike:
            self._halt(f"{_BROKEN_IN_A_ROW} attempts in a row failed alike. {result.summary}")

    def _score(self, task: Task, attempt: Attempt, rescore: bool) -> None:
        if (result := attempt.result()) is None:
            return
        scoring.grade(task, attempt, result)
        self._outcomes[attempt] = results.outcome_of(attempt, result)
        if not self._judge or result.broken or self._halted.is_set():
            return
        if rescore or not scoring.is_judged(task, attempt, self._judge):
            future = self._judges.submit(scoring.judge, task, attempt, result, self._judge, self._halted)
            self._judging[self._follow(future)] = attempt

    def _usage(self) -> Usage:
        return Usage().plus(spend for usage in self._spent.values() for spend in usage.models)

    def _look_for_halt(self) -> None:
        if self._halted.is_set():
            return
        if self._budget != Budget() and time.monotonic() - self._counted > _BUDGET_SECONDS:
            for _, job in self._running.values():
                self._spent[job.attempt] = results.usage_of(job.attempt)
            self._counted = time.monotonic()
        if self._stop.is_set():
            self._halt("It was asked to.")
        elif self._budget != Budget() and self._budget.exceeded_by(usage := self._usage()):
            self._halt(f"The batch's budget is used up ({usage}). Raise batch_cost or batch_tokens.")
        elif reason := self._reason():
            self._halt(reason)

    def _halt(self, reason: str) -> None:
        attempts.halt(self._root, reason)
        self._halted.set()
        self._patience = time.monotonic() + _HALT_SECONDS
        # An attempt under way sees the halt and returns, and only then is its kernel surely gone.
        waiting = [future for future, (_, job) in self._running.items() if not job.attempt.work.exists()]
        for future in [*waiting, *self._judging]:
            future.cancel()

    def _reason(self) -> str:
        try:
            return (self._root / records.HALT).read_text("utf-8")
        except FileNotFoundError:
            return ""

    def _report(self) -> None:
        counts = Counter(self._outcomes.values())
        for listener in self._listeners:
            listener(Progress(self._root, len(self._work), counts.total(), dict(counts), self._usage()))
        if time.monotonic() > self._tabulated + _TABLE_SECONDS:
            began = time.monotonic()
            Evaluation(self._root).write_table()
            self._tabulated = time.monotonic() + 20 * (
                time.monotonic() - began
            )  # a small share, however large
