"""`branch`: a new run that keeps another's first cells, and goes on differently."""

import dataclasses
import os
from pathlib import Path

from workbench.agent import api, replies, start
from workbench.agent.controls import Approver, Controls, Refusal
from workbench.agent.result import Run
from workbench.calls import store
from workbench.errors import UsageError
from workbench.files import append_line, read_lines
from workbench.kernel import source
from workbench.kernel.inputs import manifest
from workbench.kernel.sandbox import policy
from workbench.runs import events, figure_files, folders, journal
from workbench.runs.history import History
from workbench.runs.run_model import RunModel


def branch(
    folder: str | Path,
    cell: int,
    remark: str | None = None,
    *,
    code: str | None = None,
    model: str | None = None,
    approve: bool | Approver | None = None,
    output_dir: str | Path | None = None,
    quiet: bool = False,
) -> Run:
    """Go on from before a cell of a run, as a new run. The first is untouched.

    The earlier cells are replayed in a child kernel, so no call is paid for twice and your variables stay as
    they are. The run's sandbox, approval and limits are kept.

    Args:
        folder: the run's folder.
        cell: the first cell that is not kept.
        remark: what the model is told at that point.
        code: what to run in that cell's place, before the model goes on.
        model: who goes on. By default, the run's own model.
        approve: as for `run_panda`. By default, cells need approval if the run's did.
        output_dir: where the new folder is made. By default, beside the run's.
        quiet: show no progress.
    """
    path = folders.locate(folder)
    history = journal.read(path)
    remark = api.checked_text("remark", remark or "")
    code = replies.tidy(api.checked_text("code", code or ""))
    _check(history, cell, remark or code)
    task = history.cells[cell - 1].task
    run_model = RunModel(model or history.model)
    if run_model.plays and not (model or code):
        raise UsageError("This run's model is recorded, and cannot hear a remark. Name a live model.")
    controls = api.controls((task.approval or history.task.approval) if approve is None else approve, quiet)
    sandbox = policy.is_wanted(task.sandbox or history.task.sandbox)
    if sandbox:
        policy.check(Path(history.directory))
    start.refuse_nesting()
    changes = {"kernel": "child", "sandbox": sandbox, "approval": controls.approve is not None}
    new = folders.create(output_dir or path.parent, follows=path)
    _cut(new, history, cell, {**changes, "branched_from": str(path)})
    with journal.Journal(new) as log:
        text = f"This run branches from {path.name}, before cell {cell}."
        log.append(events.Remark(author="workbench", text=text))
        if not code:
            log.append(events.Remark(author="person", text=remark))
    controls = _editing_first(controls, code, remark) if code else controls
    return start.resume(new, controls, run_model.reference, **history.limits.model_dump())


def _check(history: History, cell: object, change: str) -> None:
    if history.task.applied_from:
        raise UsageError(f"No model made this run. Branch {history.task.applied_from}, and apply the branch.")
    if not history.cells:
        raise UsageError("This run has no cell to branch from. Start a new run.")
    if type(cell) is not int or not 1 <= cell <= len(history.cells):
        raise UsageError(f"This run has no cell {cell!r}. Name one from 1 to {len(history.cells)}.")
    if not change:
        raise UsageError(f"Say what is to be different: give a remark, or the code for cell {cell}.")


def _cut(folder: Path, history: History, cell: int, changes: dict[str, object]) -> None:
    """Leave in the copy `folder` only what there was when `cell` had been proposed."""
    path = folder / journal.FILE_NAME
    lines = [line for line, _ in read_lines(path)]
    end = next(
        i for i, e in enumerate(history.events) if isinstance(e, events.CellStarted) and e.cell == cell
    )
    lines[history.events.index(history.cells[cell - 1].task)] |= changes
    path.unlink()
    for line in lines[:end]:
        append_line(path, line)
    if store.size(folder):
        os.truncate(folder / store.FILE_NAME, journal.read(folder).recordings_read)
    for figure in (folder / figure_files.FOLDER).glob("cell-*-*.pdf"):
        if int(figure.name.split("-")[1]) >= cell:
            figure.unlink()
    _cut_inputs(folder, history, cell)


def _cut_inputs(folder: Path, history: History, cell: int) -> None:
    """The user's variables that only later cells read are kept too, since nothing else may have them now."""
    entries = manifest.read(folder)
    kept = [entry for entry in entries if entry.cell < cell]
    taken = {entry.name for entry in kept}
    taken.update(*(source.assigned(source.parse(earlier.code)) for earlier in history.cells[: cell - 1]))
    for entry in entries[len(kept) :]:
        is_made = any(
            entry.name in source.bound(source.parse(c.code)) for c in history.cells[: entry.cell - 1]
        )
        is_code = entry.kind == "file" and entry.name.endswith(".py")  # a variable may come from it
        if (entry.kind == "variable" or is_code) and entry.name not in taken and not is_made:
            kept.append(dataclasses.replace(entry, cell=cell - 1))
            taken.add(entry.name)
    manifest.write(folder, kept)
    dropped = {entry.stored for entry in entries} - {entry.stored for entry in kept}
    for path in list((folder / manifest.FOLDER).rglob("*")):
        if path.relative_to(folder).as_posix() in dropped:
            path.unlink()


def _editing_first(controls: Controls, code: str, remark: str) -> Controls:
    """The cell that is waiting for approval is answered with `code`, and the model hears `remark` after it."""
    waiting = [code]

    def approve(proposed: str) -> bool | str | Refusal:
        if not waiting:
            return controls.approve(proposed) if controls.approve else True
        if remark:
            controls.remarks.put(remark)
        return waiting.pop()

    return dataclasses.replace(controls, approve=approve)
