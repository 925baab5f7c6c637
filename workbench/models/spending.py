"""Counts what one piece of work spends on models, and caps it; and the totals of the whole process."""

import contextlib
import contextvars
import threading
from collections.abc import Iterator
from typing import Any

from workbench.calls import recorder
from workbench.calls.usage import Budget, Spend, Usage
from workbench.errors import BudgetExceeded, ConfigurationError


class Meter:
    """Counts the requests made under `counting`, whatever run they belong to. Threads can share one."""

    def __init__(self, max_cost: float | None = None) -> None:
        self.usage = Usage()
        self._max_cost = max_cost
        self._under_way = 0
        self._dearest: float | None = None
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        token = _meter.set(self)
        try:
            yield
        finally:
            _meter.reset(token)

    def add(self, spend: Spend) -> None:
        with self._changed:
            self.usage = self.usage.plus([spend])
            self._dearest = max(self._dearest or 0, spend.cost or 0)

    @contextlib.contextmanager
    def admit(self, unpriced_model: str | None) -> Iterator[None]:
        """Hold a request back while those under way might use up the cap, so that it is passed by about one."""
        if self._max_cost is None:
            yield
            return
        if unpriced_model:
            raise ConfigurationError(
                f"max_cost cannot be enforced, because the price of {unpriced_model} is unknown. "
                "Give its price in the settings file."
            )
        with self._changed:
            while self._under_way and (
                self._dearest is None
                or self.usage.known_cost + self._under_way * self._dearest >= self._max_cost
            ):
                self._changed.wait(0.1)
                recorder.check_stop()
            if reason := Budget(cost=self._max_cost).exceeded_by(self.usage):
                raise BudgetExceeded(reason)
            self._under_way += 1
        try:
            yield
        finally:
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()


_meter: contextvars.ContextVar[Meter | None] = contextvars.ContextVar("workbench_meter", default=None)
_process = Meter()


def admitted(unpriced_model: str | None) -> contextlib.AbstractContextManager[None]:
    """Raise unless every budget in force allows another request, which is made inside the block."""
    recorder.check_budget(unpriced_model=unpriced_model)
    return (_meter.get() or _process).admit(unpriced_model)


def charge(spend: Spend) -> None:
    recorder.charge(spend)
    count(spend)


def count(spend: Spend) -> None:
    """For the meters alone: the run's budget has been charged."""
    _process.add(spend)
    if meter := _meter.get():
        meter.add(spend)


def total() -> Usage:
    return _process.usage


def get_token_counts() -> list[dict[str, Any]]:
    """The tokens and cost of this process's calls so far, by model. A run's own are in `run.usage`."""
    return recorder.call(
        "get_token_counts",
        None,
        lambda: [{**vars(spend), "total_tokens": spend.total_tokens} for spend in total().models],
    )
