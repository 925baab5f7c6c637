"""Gives a live kernel a run's variables: they are made again in an isolated replay, and handed over."""

import dataclasses
import functools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from workbench.agent.replay import checkpoints, replayer
from workbench.errors import WorkbenchError
from workbench.kernel import source
from workbench.kernel.inputs import manifest
from workbench.kernel.interface import CellCallbacks, CellRequest, Kernel, RunBinding, Toolbox
from workbench.kernel.sandbox.isolation import PROTECTION
from workbench.runs import cell_requests
from workbench.runs.checks.compare import Difference, Unchecked
from workbench.runs.history import History


def rebuild(kernel: Kernel, folder: Path, history: History, callbacks: CellCallbacks) -> list[str]:
    """Returns what the model and the person must be told."""
    with tempfile.TemporaryDirectory(prefix="workbench-state-") as private:
        lent = dict(_lend(kernel, folder, Path(private, "lent"), bool(history.task.branched_from)))
        state = Path(private, "state")
        directory = Path(history.directory) if Path(history.directory).is_dir() else Path.cwd()
        kernel.attach(RunBinding(folder, "free", directory, functools.partial(Toolbox, {}, {})))
        remarks = None
        if checkpoint := checkpoints.latest(history):
            remarks = _replay(kernel, folder, history, callbacks, lent, state, checkpoint)
        return remarks or _replay(kernel, folder, history, callbacks, lent, state) or []


def _hand_over(replay: replayer.Replay, kernel: Kernel, state: Path, callbacks: CellCallbacks) -> list[str]:
    """Move the variables to the live `kernel`. Returns what must be told of those that are left behind."""
    remarks = []
    if stuck := replay.kernel.save_state(state):
        remarks.append(f"These hold open files or the like, and must be made again: {', '.join(stuck)}.")
    if refused := kernel.load_state(state):
        drop = "\n".join(f"globals().pop({name!r})" for name in refused)
        replay.kernel.run(CellRequest(0, drop, replay.history.limits.cell_timeout), callbacks)
        replay.kernel.save_state(state)
        if still := kernel.load_state(state):
            raise WorkbenchError(f"{', '.join(still)} cannot be loaded.")
        remarks.append(f"These need a file or module that is gone, and are lost: {', '.join(refused)}.")
    return remarks


def _lend(kernel: Kernel, folder: Path, to: Path, is_branch: bool) -> Iterator[tuple[str, Path]]:
    """The user's variables that the run folder lacks, or has with a secret masked, if the kernel has them still."""
    from workbench.kernel.here.kernel import HereKernel  # it imports pandas

    entries = (entry for entry in manifest.read(folder) if entry.kind == "variable")
    to.mkdir()
    for place, name in enumerate(
        {e.name for e in entries if e.sha256 not in (None, e.stored_sha256) or not e.stored}
    ):
        for holder in (kernel, HereKernel()) if is_branch else (kernel,):
            if not holder.save_state(path := to / str(place), [name]) and path.exists():
                yield name, path
                break


def _replay(
    kernel: Kernel,
    folder: Path,
    history: History,
    callbacks: CellCallbacks,
    lent: dict[str, Path],
    state: Path,
    checkpoint: tuple[int, Path] | None = None,
) -> list[str] | None:
    """Hand the variables to `kernel`, by way of `state`. None if the checkpoint leads to other outputs."""
    with replayer.isolated(folder, history, lent=lent, hands_over=True) as replay:
        skipped = checkpoint[0] if checkpoint else 0
        if checkpoint and not _load(replay, folder, checkpoint, state, callbacks):
            return None
        if not history.cells:  # a branch from before the first cell, which has only the run's input variables
            replay.kernel.run(CellRequest(0, "pass", history.limits.cell_timeout), callbacks)
        found = list(replay.differences(replay.run(callbacks, after=skipped)))
        differences = [item for item in found if type(item) is Difference]
        if checkpoint and differences:
            return None
        try:
            left_behind = _hand_over(replay, kernel, state, callbacks)
        except Exception as error:  # unpickling runs the variables' own code
            return [
                f"The variables could not be rebuilt, and must all be made again. {source.headline(error)}"
            ]
    how = (
        f"loading those saved after cell {skipped} and replaying any later cells"
        if skipped
        else "replaying the cells"
    )
    listed = "\n".join(map(str, differences[:5]))
    some = "that can be compared " if any(isinstance(item, Unchecked) for item in found) else ""
    verdict = (
        f"but not all outputs matched, so values may differ:\n{listed}"
        if listed
        else f"and every output {some}matched."
    )
    remarks = [f"The variables were rebuilt by {how}, {verdict}"] if history.cells else []
    if replay.isolation == "none":
        remarks.append(f"The cells were replayed {PROTECTION['none']}.")
    return remarks + left_behind


def _load(
    replay: replayer.Replay, folder: Path, checkpoint: tuple[int, Path], state: Path, callbacks: CellCallbacks
) -> bool:
    """Bring the replay to where the checkpoint was made, without running the cells before it."""
    number, path = checkpoint
    for request in cell_requests.for_replay(replay.history)[:number]:
        replay.run_cell(dataclasses.replace(request, code=""), callbacks)
    if number < len(replay.history.cells):  # later cells may read what the earlier ones wrote
        for entry in manifest.read(folder):
            if (
                entry.kind == "written"
                and entry.cell <= number
                and replay.history.may_have_written(entry.name)
            ):
                replay.copy_in(Path(entry.name))
    try:
        return not replay.kernel.load_state(Path(shutil.copyfile(path, state)))
    except WorkbenchError:
        return False
