"""The one gate for model calls and for tools that read or write the outside.

Outside a run, `call` just calls. Inside, the active `Recorder` counts spending against the budget,
stores a masked copy of the result, and on replay gives that instead.
"""

import contextlib
import contextvars
import dataclasses
import functools
import json
import os
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar, cast

from workbench.calls import delegation, store
from workbench.calls.secrets import mask_as_released
from workbench.calls.store import Recording
from workbench.calls.usage import Budget, Spend, Usage
from workbench.errors import BudgetExceeded, ConfigurationError, ReplayError, Stopped, WorkbenchError

T = TypeVar("T")
P = ParamSpec("P")
WORKER_FILE = "WORKBENCH_CELL_FILE"  # the environment variable that `workers` sets
Effect = Literal["reads", "writes", "pays", "local"]


class Recorder:
    """Meters calls and, given a run `folder`, records them there.

    With no folder it serves work that needs only a budget or a Stop button.
    """

    def __init__(
        self,
        folder: Path | None = None,
        *,
        budget: Budget | None = None,
        model: str | None = None,
        stop: threading.Event | None = None,
        on_spend: Callable[[Spend], None] | None = None,
        ask_person: Callable[[str], bool] | None = None,
    ) -> None:
        self.folder = folder
        self.budget = budget or Budget()
        self.model = model  # answers calls that name none
        self.stop = stop or threading.Event()
        self.ask_person = ask_person
        self.on_gap: Callable[[str], None] = lambda _: None  # hears of what the recordings lack
        self._usage = Usage()
        self.counted = 0  # how far into the recordings `usage` has counted
        self.cell = 0
        self.reworded: list[
            str
        ] = []  # what this cell rendered of records that release 0.1.0 worded otherwise
        self.results: dict[str, Any] = {}  # what this cell has passed to `record_result`, by name
        self._on_spend = on_spend
        self._lock = threading.RLock()
        self._occurrences: Counter[str] = Counter()
        self._reusable: defaultdict[str, deque[Recording]] = defaultdict(deque)

    def limit(self, budget: Budget, spent: Usage, counted: int | None = None) -> None:
        """`spent` includes the recordings as far as `counted`; by default, all that there are."""
        self.budget, self._usage = budget, spent
        if self.folder:
            self.counted = store.size(self.folder) if counted is None else counted

    @property
    def usage(self) -> Usage:
        """In a run it is read from the recordings, to which each of the run's processes adds."""
        if self.folder:
            with self._lock:
                spends, self.counted = store.spends(self.folder, self.counted)
                self._usage = self._usage.plus(spends)
        return self._usage

    def begin_cell(self, number: int) -> None:
        with self._lock:
            self.cell = number
            self._occurrences.clear()
            self.reworded.clear()
            self.results.clear()

    def offer(self, earlier: Iterable[Recording]) -> None:
        """Let each of these recordings answer one identical request, so that it is not paid for or sent again."""
        with self._lock:
            for recording in earlier:
                if not (recording.error or recording.unstorable):
                    self._reusable[recording.key].append(recording)

    def charge(self, spend: Spend) -> None:
        with self._lock:
            if self.folder:
                store.append(self.folder, spend)
            else:
                self._usage = self._usage.plus([spend])
            if self._on_spend:
                self._on_spend(spend)

    def answer(self, tool: str, request: Any, perform: Callable[[], T], local: bool = False) -> T:
        if self.folder is None:
            return perform()
        blank = self._identify(tool, store.describe(request))
        if local and blank.occurrence > 1:
            return perform()
        with self._lock:
            waiting = self._reusable.get(blank.key)
            earlier = waiting.popleft() if waiting else None
        if earlier:
            self._keep(dataclasses.replace(blank, result=earlier.result))
            return cast(T, earlier.outcome())
        try:
            with _changed(scope=blank.key, nested=True):
                result = perform()
        except Exception as error:
            self._keep(failed := blank.with_error(error))
            if not isinstance(error, WorkbenchError):
                raise
        else:
            recording, losses = blank.with_result(result)
            self._keep(recording)
            if losses and not local:
                self.on_gap(f"A replay cannot give the result of {tool} as it was: {'; '.join(losses)}.")
            return result
        return cast(T, failed.outcome())  # Workbench's own errors come as their public class

    def _keep(self, recording: Recording) -> None:
        assert self.folder
        if delegation.is_sandboxed():
            return _keep_for_sandbox(vars(recording))
        with self._lock:
            return store.append(self.folder, recording)

    def _identify(self, tool: str, described: str) -> Recording:
        key, preview = store.identify(tool, _context.get().scope, described)
        with self._lock:
            self._occurrences[key] += 1
            return Recording(self.cell, tool, key, self._occurrences[key], preview)


@delegation.delegated
def _keep_for_sandbox(fields: dict[str, Any]) -> None:
    """The recordings also count what was spent, so a sandboxed cell may not write to them itself."""
    if (active := current()) and active.folder:
        active._keep(Recording(**fields))


class Replayer(Recorder):
    """Answers from a run folder's recordings, and never calls anything.

    `complain` hears of each missing recording, even if the cell catches the error.
    `as_recorded` rewrites a request's text to what it would have been in the run.
    """

    def __init__(
        self, folder: Path, complain: Callable[[str], None], as_recorded: Callable[[str], str]
    ) -> None:
        super().__init__(folder)
        self._complain = complain
        self._as_recorded = as_recorded
        self._recorded = {(entry.cell, entry.key, entry.occurrence): entry for entry in store.calls(folder)}

    def answer(self, tool: str, request: Any, perform: Callable[[], T], local: bool = False) -> T:
        described = store.describe(request)
        wanted = self._identify(tool, self._as_recorded(described))
        found = self._recorded.get((wanted.cell, wanted.key, 1 if local else wanted.occurrence))
        if found is None and (former := store.describe(request, mask_as_released)) != described:
            old = self._identify(tool, self._as_recorded(former))
            found = self._recorded.get((old.cell, old.key, 1 if local else old.occurrence))
        if found is None and local:
            with _changed(nested=True):
                return perform()
        if found is None:
            problem = f"There is no recording of this call to {tool}: {wanted.request}"
            self._complain(problem)
            raise ReplayError(problem)
        return cast(T, found.outcome())


@dataclasses.dataclass(frozen=True)
class _Context:
    recorder: Recorder | None = None
    chosen: bool = False  # whether `recorder` overrides the kernel's
    scope: str = ""
    nested: bool = False


_context = contextvars.ContextVar("workbench_calls", default=_Context())  # noqa: B039 (it is frozen)
_adopted: tuple[Recorder | None, bool] = (None, False)


@contextlib.contextmanager
def _changed(**changes: Any) -> Iterator[None]:
    token = _context.set(dataclasses.replace(_context.get(), **changes))
    told = delegation.scope.set(_context.get().scope)
    try:
        yield
    finally:
        delegation.scope.reset(told)
        _context.reset(token)


def current() -> Recorder | None:
    """The recorder that a call made here and now would pass."""
    context = _context.get()
    if context.chosen:
        return context.recorder
    recorder, main_thread = _adopted
    if recorder is None and WORKER_FILE in os.environ:
        with contextlib.suppress(OSError, ValueError):  # no cell is running
            return _for_worker(Path(os.environ[WORKER_FILE]).read_text())
    return recorder if main_thread or threading.current_thread() is not threading.main_thread() else None


@functools.lru_cache(maxsize=1)
def _for_worker(text: str) -> Recorder | None:
    """The recorder of a cell that is running in another process, as `workers` describes it."""
    told = json.loads(text)
    if told["process"] == os.getpid():
        return None
    folder = Path(told["folder"])
    made = Replayer(folder, lambda _: None, str) if told["replay"] else Recorder(folder, model=told["model"])
    made.begin_cell(told["cell"])
    spent = Usage(tuple(Spend(**spend) for spend in told["spent"]))
    made.limit(Budget(**told["budget"]), spent, told["counted"])
    return made


def using(recorder: Recorder | None) -> contextlib.AbstractContextManager[None]:
    """Send this thread's calls through `recorder` for a while; with None, keep them out of any run."""
    return _changed(recorder=recorder, chosen=True, scope="", nested=False)


@contextlib.contextmanager
def stoppable(stop: threading.Event) -> Iterator[None]:
    """Cancellation for a background thread: once `stop` is set, the block ends quietly at its next wait or call."""
    with using(Recorder(stop=stop)), contextlib.suppress(Stopped):
        yield


def on_behalf(recorder: Recorder, scope: str) -> contextlib.AbstractContextManager[None]:
    """Perform a call that another process is recording, under its `scope`."""
    return _changed(recorder=recorder, chosen=True, scope=scope, nested=True)


def adopt(recorder: Recorder | None, main_thread: bool = False) -> None:
    """Name the active run's recorder, for threads that chose none: those that its cells start.

    The main thread is included only while a cell runs, since the user's own cells run there too.
    """
    global _adopted
    _adopted = (recorder, main_thread)


def carry(function: Callable[P, T], scope: str = "") -> Callable[P, T]:
    """Bind `function` to the caller's recorder, so that it can run in another thread.

    Give each item of a concurrent map its own `scope`, such as its position: identical requests are
    then replayed to the right item, whatever order the threads take.
    """
    recorder, context = current(), _context.get()
    inner = f"{context.scope}/{scope}" if scope else context.scope

    def carried(*args: P.args, **kwargs: P.kwargs) -> T:
        with _changed(recorder=recorder, chosen=True, scope=inner, nested=context.nested):
            return function(*args, **kwargs)

    return carried


def call(tool: str, request: Any, perform: Callable[[], T], effect: Effect = "reads") -> T:
    """`perform()`, or what it gave when the run was recorded.

    `request` must tell this call from others and must not depend on settings, the clock or the machine.
    A read inside another recorded call is not stored twice. What pays or writes always is, so that it is
    not repeated if the outer call is cut short. On replay an error has its class and message,
    but no other attributes.

    A `local` call gives what a later release may word otherwise, and needs nothing outside. It is stored
    once in a cell, and a replay that finds no recording performs it.
    """
    recorder = current()
    if recorder is None or (effect in ("reads", "local") and inside_call()):
        return perform()
    return recorder.answer(tool, request, perform, local=effect == "local")


def note_gap(text: str) -> None:
    """Tell the active run, if there is one, of something that its record lacks."""
    if recorder := current():
        recorder.on_gap(text)


def inside_call() -> bool:
    """Whether a recorded call is being performed, whose own files and connections are not the cell's."""
    return _context.get().nested


def in_run() -> bool:
    """Whether the caller is an agent's cell, live or replayed."""
    recorder = current()
    return recorder is not None and recorder.folder is not None


def ask_person(question: str) -> bool:
    """Inside a run, put a yes-or-no question to the person who started it. If nobody can answer, it is no."""
    recorder = current()
    asking = recorder.ask_person if recorder else None
    return call("ask_person", question, lambda: bool(asking and asking(question)))


def check_budget(unpriced_model: str | None = None) -> None:
    """Raise unless another paid call may start. Name the model if its price is unknown."""
    check_stop()
    if (recorder := current()) is None:
        return
    if reason := recorder.budget.exceeded_by(recorder.usage):
        raise BudgetExceeded(reason)
    if unpriced_model and recorder.budget.cost is not None:
        raise ConfigurationError(
            f"max_cost cannot be enforced, because the price of {unpriced_model} is unknown. "
            "Give its price in the settings file, or use token_budget instead."
        )


def charge(spend: Spend) -> None:
    """Count one reply against the active budget, whether or not it was usable."""
    if recorder := current():
        recorder.charge(spend)


def check_stop() -> None:
    """Raise `Stopped` if the person has asked for the active work to stop."""
    wait(0)


def wait(seconds: float) -> None:
    """Sleep, but raise `Stopped` as soon as the active work is stopped."""
    recorder = current()
    if (recorder.stop if recorder else threading.Event()).wait(seconds):
        raise Stopped
