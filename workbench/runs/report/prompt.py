"""The prompt for writing the report, truncated to fit the context window."""

from collections.abc import Sequence

from workbench.kernel import source
from workbench.models import Message, prompts
from workbench.runs import events, results
from workbench.runs.history import Cell, History
from workbench.runs.report.endings import shortfall
from workbench.runs.report.papers import Paper
from workbench.runs.results import notation
from workbench.text import fenced, one_line, shorten

_LARGEST_CELL = 12_000
_SMALLEST_CELL = 900  # below this a cell is no use as evidence, so earlier ones shrink to a line instead
_SEPARATOR = "\n\n"


def messages(
    history: History, papers: Sequence[Paper], limit: int, stand_ins: Sequence[str] = ()
) -> list[Message]:
    """The instructions and the record of the run, in at most `limit` characters if that leaves any room."""
    named = results.current(history).values()
    instructions = prompts.render("report/instructions", has_papers=bool(papers), has_results=bool(named))
    ending = history.ending.template or history.ending.summary if history.ending else ""
    room = max(limit - len(instructions), 1_500)
    remarks = [e.text for e in history.events if isinstance(e, events.Remark) and e.author == "person"]
    parts = {
        "task": shorten(history.task.task, room // 6),
        "background": shorten(history.task.background, room // 16),
        "earlier": shorten("\n".join(f"- {one_line(t.task, 300)}" for t in history.tasks[:-1]), room // 30),
        "remarks": shorten("\n".join(f"- {text}" for text in remarks), room // 30),
        "stand_ins": stand_ins,
        "inputs": _inputs(history, room // 10),
        "results": shorten("\n".join(_result(result, room // 12) for result in named), room // 4),
        "plan": shorten("\n".join(f"{n}. {step}" for n, step in enumerate(history.plan, 1)), room // 16),
        "papers": shorten("\n".join(f"[paper {paper.id}] {paper}" for paper in papers), room // 12),
        "unfinished": shortfall(history),
        "summary": shorten(ending, room // 10),
    }
    room -= len(prompts.render("report/record", cells="", **parts))
    record = prompts.render("report/record", cells=_cells(history.cells, room), **parts)
    return [Message("system", instructions), Message("user", record)]


def _inputs(history: History, room: int) -> str:
    """The previews of files, and the descriptions of the user's variables that the cells name."""
    used = source.mentioned("\n".join(cell.code for cell in history.cells))
    variables = [line for line in history.tasks[0].variables if line.partition(":")[0] in used]
    texts = [*variables, *dict.fromkeys(text for task in history.tasks for text in task.previews)]
    shown = "\n\n".join(shorten(text, max(room // len(texts), 300)) for text in texts)
    return shown and fenced(shorten(shown, room), "preview")


def _result(result: results.RunResult, size: int) -> str:
    typed = f", {' and '.join(result.constants)} typed in the code" if result.constants else ""
    return shorten(f"- (cell {result.cell}{typed}) {notation.listed(result)}", size)


def _cells(cells: Sequence[Cell], room: int) -> str:
    """Every cell, cut to the largest size at which all fit. Failing that, the latest, where results are."""
    size = _LARGEST_CELL
    while True:
        shown = [_in_full(cell, size) for cell in cells]
        if len(text := _SEPARATOR.join(shown)) <= room:
            return text
        if size == _SMALLEST_CELL:
            break
        size = max(size * 3 // 4, _SMALLEST_CELL)
    kept: list[str] = []
    while shown and (room := room - len(shown[-1]) - len(_SEPARATOR)) > len(shown) * 60 and room > 200:
        kept.insert(0, shown.pop())
    return _SEPARATOR.join(
        [shorten("\n".join(map(_in_a_line, cells[: len(shown)])), max(room - 60, 0)), *kept]
    )


def _in_full(cell: Cell, size: int) -> str:
    code = shorten(cell.code, size // 3 if cell.ok else min(size // 3, 300))
    lines = [f"## {_heading(cell)}", fenced(code, "python")]
    if cell.ok and (text := shorten(cell.text, size - len(code)).strip("\n")):
        lines.append(fenced(text, "output"))
    return "\n".join(lines)


def _in_a_line(cell: Cell) -> str:
    return f"{_heading(cell)}: {one_line(cell.thought or cell.code, 60)}"


def _heading(cell: Cell) -> str:
    if not cell.ok:
        why = (cell.outcome.error or cell.outcome.status) if cell.outcome else "it did not finish"
        return f"Cell {cell.number} FAILED ({one_line(why, 120)})"
    if cell.retracted:
        return f"Cell {cell.number} WITHDRAWN (it was found wrong, or its step was retried or replanned)"
    count = sum(output.is_figure for output in cell.outputs)
    has = [f"{count} figures" if count > 1 else "a figure"] if count else []
    has += ["a table"] if any("<table" in (output.html or "") for output in cell.outputs) else []
    return f"Cell {cell.number}" + (f" (shows {' and '.join(has)})" if has else "")
