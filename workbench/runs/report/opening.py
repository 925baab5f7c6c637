"""What a report opens with: the answer, the results that it rests on, and how far it was checked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.kernel.results import Table
from workbench.runs import results
from workbench.runs.history import History
from workbench.runs.report import challenges
from workbench.runs.report.body import Body, Prose
from workbench.runs.results import notation
from workbench.text import one_line

_HEADING = re.compile(r"^#{1,2} +(.*)", re.MULTILINE)
_ANSWER = re.compile(r"abstract|summary|answer", re.IGNORECASE)
_MOST_RESULTS, _MOST_GAPS = 12, 8


@dataclass(frozen=True)
class KeyResult:
    """A row of the table of results."""

    name: str
    value: str
    interval: str
    p: str
    cell: int
    is_number: bool
    typed: str  # the parts that are constants in the code


def take_answer(body: Body) -> str:
    """Remove the abstract, or whatever precedes the first heading, from `body`, and return it."""
    if not (body.parts and isinstance(first := body.parts[0], Prose)):
        return ""
    end = _end_of_answer(first.markdown)
    body.parts[:1] = [Prose(rest)] if (rest := first.markdown[end:]) else []
    return first.markdown[:end].strip("\n")


def _end_of_answer(markdown: str) -> int:
    later = (found for found in _HEADING.finditer(markdown) if found.start() or not _ANSWER.search(found[1]))
    return next((found.start() for found in later), len(markdown))


def key_results(draft: str, history: History) -> list[KeyResult]:
    """Those that the abstract or the summary places; failing that, those that this task recorded."""
    text = re.sub(r"\A# .*\n+", "", draft)
    answers = text[: _end_of_answer(text)], history.ending.template if history.ending else ""
    placed = {s.result.name: s.result for a in answers for s in results.place(a, history).placed if s.result}
    own = [r for r in results.current(history).values() if history.cells[r.cell - 1].task is history.task]
    return [
        KeyResult(
            result.name.replace("_", " "),
            notation.with_minus_signs(str(result)),
            notation.with_minus_signs(notation.written(result, "interval")) if result.interval else "",
            "" if result.p is None else notation.written(result, "p"),
            result.cell,
            result.number is not None,
            " and ".join(result.constants),
        )
        for result in placed.values() or own
        if not isinstance(result.value, Table)
    ][:_MOST_RESULTS]


def checks(folder: Path, history: History) -> list[tuple[str, Sequence[str]]]:
    """Beside the count of its numbers: each further check of the run, as a label and its lines."""
    gaps = [one_line(gap.replace(f"{history.directory}/", ""), 400) for gap in history.gaps]
    if len(gaps) > _MOST_GAPS:
        gaps[_MOST_GAPS:] = [f"And {len(gaps) - _MOST_GAPS} more, which run.gaps lists."]
    replay = "Writing this report did not rerun the cells; workbench verify does."
    record = (
        ("Gaps in the record", [*gaps, replay]) if gaps else ("Record", [f"No gaps were noted. {replay}"])
    )
    return (
        [record, ("Challenge", [challenges.headline(history.challenge)])] if history.challenge else [record]
    )
