"""Finds where a run folder's recordings, notebook, report or files no longer say what its journal does."""

import dataclasses
import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.calls import store
from workbench.calls.store import Recording, Seal
from workbench.kernel import bundles
from workbench.kernel.inputs import manifest
from workbench.kernel.outputs import PLOTLY, Output
from workbench.runs import cell_requests, notebook, numbers, written_files
from workbench.runs.checks import compare, incidental, seals
from workbench.runs.checks.compare import Difference
from workbench.runs.folders import REPORT_HTML, REPORT_TEXT
from workbench.runs.history import Cell, History
from workbench.runs.results import standing


def find(folder: Path, history: History) -> Iterator[Difference]:
    yield from _broken_seals(folder, history)
    yield from _in_notebook(folder / notebook.FILE_NAME, history)
    yield from _in_reports(folder, history)
    if standing.is_edited(folder, history):
        yield Difference(0, f"{standing.FILE_NAME} has been edited since the run wrote it.")
    for kept in written_files.read(folder):
        if kept.stored and manifest.sha256(folder / kept.stored) not in (None, kept.sha256):
            yield Difference(0, f"{kept.stored} has been edited since the run wrote it.")


def _broken_seals(folder: Path, history: History) -> Iterator[Difference]:
    calls: defaultdict[int, list[Recording]] = defaultdict(list)
    for call in store.calls(folder):
        calls[call.cell].append(call)
    for cell in history.cells:
        # A thread that outlived the cell may have added calls after the seal was made.
        if cell.seal and Seal.of(calls[cell.number][: cell.seal.count]) != cell.seal:
            yield Difference(cell.number, "Its recordings have been changed since the run.")


def _in_notebook(path: Path, history: History) -> Iterator[Difference]:
    """Added cells and cleared outputs are the reader's business; changed code and results are not."""
    saved = {cell.get("id"): cell for cell in notebook.saved_cells(path) if cell.get("cell_type") == "code"}
    timed = incidental.timed_cells(history.cells)
    for cell in filter(cell_requests.is_repeatable, history.cells):
        if (found := saved.get(notebook.cell_id(cell))) is None:
            continue
        if found["source"].strip() != cell.code:
            yield Difference(cell.number, f"Its code in {path.name} is not the code that ran.")
        elif cell.ok and (outputs := list(_outputs(found.get("outputs", []), cell))):
            # Text and pictures only: JupyterLab rewrites an interactive figure's data when it saves.
            ran = [output.model_copy(update={"rich": None, "html": None}) for output in cell.outputs]
            pair = (dataclasses.replace(cell, outputs=each) for each in (ran, outputs))
            for difference in compare.differences(*pair, same_pixels=False, timed=cell.number in timed):
                if type(difference) is Difference and difference.recorded is not None:
                    problem = f"{path.name} shows {difference.replayed!r} where the run gave {difference.recorded!r}."
                    yield Difference(cell.number, problem)


def _outputs(saved: list[dict[str, Any]], cell: Cell) -> Iterator[Output]:
    for output in saved:
        if output.get("name") == "stdout":
            yield Output(kind="stdout", text="".join(output["text"]))
        elif data := output.get("data"):
            forms = {mime: form if mime.endswith("json") else "".join(form) for mime, form in data.items()}
            if PLOTLY in forms:
                forms.pop("image/png", None)  # JupyterLab's own snapshot
            text = forms.get("text/markdown") or forms.get("text/plain", "")
            if any(shown.rich is not None for shown in cell.outputs):
                text = bundles.output("display", forms).text
            yield Output(kind="display", text=text, png=forms.get("image/png") or None)


def _in_reports(folder: Path, history: History) -> Iterator[Difference]:
    """A seal decides, so a later release's matcher cannot fail a report. The matcher says what an edit took out."""
    reports = [folder / REPORT_TEXT, folder / REPORT_HTML]
    reports = [path for path in reports if path.is_file() and not seals.is_intact(path)]
    computed = (
        [n for n in numbers.check(history) if n.where == "report" and n.status == "computed"]
        if reports
        else []
    )
    # Only a value's own digits are the same however the report was set.
    figures = [(re.split(r"(?<=[0-9])(?![0-9]|\.[0-9])", n.text)[0].lstrip("(+-−–"), n) for n in computed]
    written = dict(figures)
    for path in reports:
        text = html.unescape(path.read_text(encoding="utf-8", errors="replace"))
        counts = Counter(figure for figure, _ in figures)
        lost = [figure for figure, count in counts.items() if text.count(figure) < count]
        for number in map(written.__getitem__, lost):
            yield Difference(
                number.cell or 0, f"{path.name} has been edited: it no longer has this cell's {number.text}."
            )
        if not lost and seals.is_broken(path):
            yield Difference(0, f"{path.name} has been edited since the run wrote it.")
