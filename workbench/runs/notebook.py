"""`run.ipynb`, derived from the journal."""

import itertools
import json
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.files import write_atomically
from workbench.kernel.outputs import Output
from workbench.runs import cell_requests, events
from workbench.runs.events import Event
from workbench.runs.history import Cell, History
from workbench.runs.results import notation
from workbench.text import fenced, one_line

if TYPE_CHECKING:
    from nbformat import NotebookNode

FILE_NAME = "run.ipynb"
_FRAME = {
    "metadata": {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    },
    "nbformat": 4,
    "nbformat_minor": 5,
}
Json = dict[str, Any]


def build(history: History) -> "NotebookNode":
    import nbformat  # it takes over a second, so nothing else here uses it

    return nbformat.from_dict({"cells": _all_cells(history), **_FRAME})  # type: ignore[no-any-return]


def _all_cells(history: History) -> list[Json]:
    cells = [cell for index in range(len(history.events)) for cell in _cells_of(history, index, None)]
    return [*cells, *_unfinished(history)]


def cell_id(cell: Cell) -> str:
    """The id of the notebook cell that repeats `cell`."""
    return f"cell-{cell.number}" if cell_requests.is_repeatable(cell) else f"cell-{cell.number}-completed"


def saved_cells(path: Path) -> list[Json]:
    """The cells of a notebook file, with each source as one string; none if it cannot be read."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return [{**cell, "source": "".join(cell["source"])} for cell in cells]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def is_edited(path: Path, history: History) -> bool:
    """Whether the file has code or a cell that the journal does not give."""
    saved = [cell for cell in saved_cells(path) if cell["source"].strip() and cell.get("id") != "setup"]
    if not saved:
        return False
    derived = {cell["id"]: cell["source"] for cell in _all_cells(history)}
    return any(
        cell.get("id") not in derived
        or (cell["cell_type"] == "code" and cell["source"] != derived[cell["id"]])
        for cell in saved
    )


class NotebookFile:
    """Keeps the file in step with the journal. Only its end is rewritten, however long the run grows."""

    def __init__(self, folder: Path, history: History) -> None:
        self._path = folder / FILE_NAME
        self._history = history
        self._seen = 0
        self._settled = bytearray(b'{"cells": [')  # the start of the file, which will not change again
        self._stamp: tuple[int, int] | None = None
        self._hint = Path(os.path.relpath(folder, history.directory or folder)).as_posix()
        if history.ending and is_edited(self._path, history):
            self._catch_up()  # the run is over, so the file is the user's until something is added to it
        else:
            self.update()

    def update(self, event: Event | None = None) -> None:
        start = len(self._settled)
        self._catch_up()
        if len(self._settled) > start or isinstance(event, events.CellStarted):
            running = b"".join(b",\n" + _serialised(cell) for cell in _unfinished(self._history))
            self._write(start, b"%b\n],%b\n" % (running, _serialised(_FRAME)[1:]))

    def _catch_up(self) -> None:
        for index in range(self._seen, len(self._history.events)):
            for cell in _cells_of(self._history, index, self._hint):
                self._settled += (b"\n" if self._settled.endswith(b"[") else b",\n") + _serialised(cell)
        self._seen = len(self._history.events)

    def _write(self, start: int, ending: bytes) -> None:
        if self._stamp and self._stamp == self._current_stamp():
            with self._path.open("r+b", buffering=0) as file:
                file.seek(start)
                # One write, padded to cover the old ending, leaves no moment at which the file is not JSON.
                file.write((self._settled[start:] + ending).ljust(self._stamp[0] - start))
        else:  # the first time, or someone has saved over it
            if is_edited(self._path, self._history):
                self._path.rename(self._path.with_name(f"run-edited-{uuid.uuid4().hex[:6]}.ipynb"))
            write_atomically(self._path, bytes(self._settled) + ending)
        self._stamp = self._current_stamp()

    def _current_stamp(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns


def _serialised(value: Json) -> bytes:
    return json.dumps(value, indent=1).encode()


def _cells_of(history: History, index: int, hint: str | None) -> Iterator[Json]:
    event = history.events[index]
    if isinstance(event, events.CellFinished):
        yield from _cell(history.cells[event.cell - 1])
    elif text := _prose(event):
        if isinstance(event, events.Declined) and event.what == "cell":
            moves = (
                e.move for e in reversed(history.events[:index]) if isinstance(e, events.Turn) and e.move
            )
            text += "".join(f"\n\n{fenced(move.code or '', 'python')}" for move in itertools.islice(moves, 1))
        yield _markdown(f"event-{index}", text)
    if index == 0:
        yield _code("setup", _setup(hint), None, [])


def _setup(hint: str | None) -> str:
    fallback = f", fallback={hint!r}" if hint and not hint.startswith("..") else ""
    return (
        "# Run All repeats this run offline, from the inputs and recordings in this folder.\n"
        "# With live=True, models and services are called again.\n"
        f"import workbench\n\nworkbench.replay(live=False{fallback})"
    )


def _prose(event: Event) -> str | None:
    match event:
        case events.Started():
            return _opening(event)
        case events.Turn(move=events.Move(decision="plan" | "replan") as move):
            return _plan("Plan" if move.decision == "plan" else "New plan", move.plan)
        case events.PlanReviewed(edited=True):
            return _plan("Plan, as edited by the user", event.plan)
        case events.Declined():
            return f"*The user refused the proposed {event.what}:* {_text(event.reason)}"
        case events.Remark():
            return f"*{'The user' if event.author == 'person' else 'Workbench'}:* {_text(event.text)}"
        case events.Ended():
            return f"## Result: {event.result}\n\n{_text(event.summary)}"
        case events.Accepted():
            return f"*The user accepted {_text(event.number)}, which no cell shows:* {_text(event.reason)}"
        case events.Resumed():
            return "*The run was resumed.*"
    return None


def _opening(task: events.Started) -> str:
    is_a_title = one_line(task.task, 100) == task.task
    parts = [f"# {_text(task.task)}" if is_a_title else f"# Task\n\n{_text(task.task)}"]
    if task.background:
        parts.append(f"**Background.** {_text(task.background)}")
    parts.append(f"*{_text(task.provenance)}*")
    if task.plan:
        parts.append(_plan("Plan, as given", task.plan))
    return "\n\n".join(parts)


def _plan(title: str, steps: tuple[str, ...]) -> str:
    return f"## {title}\n\n" + "\n".join(f"{number}. {_text(step)}" for number, step in enumerate(steps, 1))


def _text(text: str) -> str:
    """Markdown that holds no tag and loads no image."""
    return re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text).replace("![", "!&#91;")


def _unfinished(history: History) -> Iterator[Json]:
    if history.cells and history.cells[-1].outcome is None:
        yield from _cell(history.cells[-1])


def _caption(cell: Cell) -> str:
    if not cell.proposed:
        return _text(cell.thought)
    proposal = f"The agent had proposed other code, which did not run: {_text(cell.thought)}"
    return f"*Edited by the user.* {proposal}\n\n{fenced(cell.proposed, 'python')}\n\n*This ran instead:*"


def _cell(cell: Cell) -> Iterator[Json]:
    yield _markdown(f"thought-{cell.number}", f"**Cell {cell.number}.** {_caption(cell)}")
    if cell_requests.is_repeatable(cell):
        assert cell.outcome
        outputs = [_output(output, cell.number) for output in cell.outputs]
        if not cell.ok:
            name, _, value = cell.outcome.error.partition(": ")
            lines = cell.outcome.traceback.splitlines()
            outputs.append({"output_type": "error", "ename": name, "evalue": value, "traceback": lines})
        # Jupyter and nbclient go on past a cell with this tag.
        yield _code(cell_id(cell), cell.code, cell.number, outputs, [] if cell.ok else ["raises-exception"])
        if cell.ok and cell.outcome.results:
            recorded = "\n".join(map(notation.listed, cell.outcome.results))
            yield _markdown(f"results-{cell.number}", f"*Recorded:*\n\n{fenced(recorded)}")
        return
    reason = cell.outcome.error if cell.outcome else "The cell had not finished when this was saved."
    shown = f"\n\nIt showed:\n\n{fenced(cell.text)}" if cell.text else ""
    text = f"*{_text(reason)} Run All leaves it out.*\n\n{fenced(cell.code, 'python')}{shown}"
    yield _markdown(f"cell-{cell.number}", text)
    if completed := cell_requests.repeatable_code(cell):
        yield _markdown(f"note-{cell.number}", "*These statements of it had finished, and are repeated:*")
        yield _code(cell_id(cell), completed, None, [])


def _markdown(identifier: str, source: str) -> Json:
    return {"cell_type": "markdown", "id": identifier, "metadata": {}, "source": source}


def _code(
    identifier: str, source: str, count: int | None, outputs: list[Json], tags: list[str] | None = None
) -> Json:
    return {
        "cell_type": "code",
        "id": identifier,
        "metadata": {"tags": tags} if tags else {},
        "execution_count": count,
        "source": source,
        "outputs": outputs,
    }


def _output(output: Output, count: int) -> Json:
    if output.kind in ("stdout", "stderr"):
        return {"output_type": "stream", "name": output.kind, "text": output.text}
    shown: Json = {"data": output.bundle, "metadata": {}}
    if output.kind == "result":
        return {"output_type": "execute_result", "execution_count": count, **shown}
    return {"output_type": "display_data", **shown}
