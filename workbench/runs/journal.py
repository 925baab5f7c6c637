"""Reading and appending to `journal.jsonl`, the only place that holds a run's state."""

import contextlib
import threading
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import filelock
from pydantic import TypeAdapter, ValidationError

from workbench.calls.secrets import fixed, mask
from workbench.errors import FormatError, RunBusy, UsageError, check_version, later_release
from workbench.files import append_line, read_lines
from workbench.runs import events
from workbench.runs.events import Event
from workbench.runs.history import History

FILE_NAME = "journal.jsonl"
_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_DURABLE = (events.Started, events.Turn, events.Ended, events.Drafted)  # typed by a person, or paid for


def read(folder: Path) -> History:
    """The history of the run in `folder`. A line that a crash tore is passed over."""
    path = folder / FILE_NAME
    if not path.is_file():
        within = [*folder.glob(f"*/{FILE_NAME}"), *folder.glob(f"runs/*/{FILE_NAME}")]
        hint = f", such as {max(within).parent}" if within else ""
        raise UsageError(
            f"{folder} is not a run folder: it has no {FILE_NAME}. Name a folder that a run made{hint}."
        )
    history: History | None = None
    for number, (line, _) in enumerate(read_lines(path), 1):
        check_version(path, line.get("version", events.VERSION), events.VERSION)
        event = _parse(line, path)
        if history is None and isinstance(event, events.Started):
            history = History(event)
        elif history is not None and event is not None and _follows(history, event):
            history.add(event)
        else:
            raise FormatError(
                f"Event {number} of {path} is damaged or out of order. Restore the file from a copy."
            )
    if history is None:
        raise FormatError(f"{path} holds no task, so there is nothing to open. Start the run again.")
    return history


def _parse(line: dict[str, Any], path: Path) -> Event | None:
    """None if the line is damaged. An unknown type or choice, in an event that is otherwise whole, is not damage."""
    try:
        return _EVENT.validate_python(line)
    except ValidationError as error:
        faults = error.errors()
    if all(fault["type"] in ("union_tag_invalid", "literal_error") for fault in faults):
        word = faults[0]["input"] if faults[0]["loc"] else line["type"]
        raise FormatError(later_release(f"{path}, which has an event with the unknown word {word!r},"))
    return None


def _follows(history: History, event: Event) -> bool:
    if isinstance(event, events.CellStarted):
        return event.cell == len(history.cells) + 1
    if isinstance(event, events.CellShowed | events.CellFinished):
        return event.cell == len(history.cells) > 0
    return True


class Journal:
    """A run's journal, open for appending. Only one can be open on a folder, across processes."""

    def __init__(self, folder: Path, started: events.Started | None = None) -> None:
        """Open the run in `folder`, and begin the task `started` in it if one is given."""
        self.folder = folder
        self.listeners: list[Callable[[Event], None]] = []
        self._appending = threading.RLock()
        if started is None and not (folder / FILE_NAME).is_file():
            read(folder)  # says what is wrong, before a lock file is left in a stranger's folder
        self._lock = filelock.FileLock(folder / ".lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise RunBusy(
                f"The run in {folder} is still being worked on. Wait for it, or stop it first."
            ) from None
        try:
            if started:
                self._write(started)
            self.history = read(folder)
        except BaseException:
            self._lock.release()
            raise
        self._secrets = contextlib.ExitStack()

    def append(self, event: Event) -> None:
        """Store `event`, masked, then add it to the history and tell the listeners."""
        with self._appending:
            if not (self.folder / FILE_NAME).exists():  # deleted in mid-run, so written again from its start
                self.folder.mkdir(parents=True, exist_ok=True)
                for earlier in self.history.events:
                    self._write(earlier)
            stored = self._write(event)
            self.history.add(stored)
            for listener in self.listeners:
                listener(stored)

    def _write(self, event: Event) -> Event:
        line = mask(event.model_dump())
        line["time"] = event.time.isoformat()
        append_line(
            self.folder / FILE_NAME, {"type": event.type, **line}, durable=isinstance(event, _DURABLE)
        )
        return _EVENT.validate_python(line)

    def __enter__(self) -> Self:
        self._secrets.enter_context(fixed(self.history.directory))
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._secrets.close()
        self._lock.release()
