"""Resuming an evaluation: the tasks and settings asked for, against those in the folder. Nothing is deleted."""

import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from workbench.errors import UsageError
from workbench.evaluation import exports, records, results
from workbench.evaluation.records import Attempt, Entry, Manifest, Result, Settings
from workbench.evaluation.tasks import Task, listed

_LIMITS = {"task_timeout", "max_memory", "cell_timeout", "max_cells", "token_budget", "max_cost"}
_SAFE_STEM = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[a-z0-9]([\w.-]{0,98}\w)?", re.I | re.ASCII)


class SettingsChanged(UsageError):
    """A folder holds results that were made with other settings. Its `args` are the cause and the remedy."""

    def __str__(self) -> str:
        return " ".join(self.args)


def start_afresh(root: Path, results_file: Path) -> Path | None:
    """Move the evaluation in `root` aside, whole, so that it can still be opened and compared."""
    manifest = Manifest.read(root / records.MANIFEST)
    paths = [root / name for name in ("attempts", "scores", records.TABLE, records.PAGE)]
    paths += [
        path for entry in (manifest.tasks if manifest else []) for path in exports.files_of(root, entry.stem)
    ]
    paths += [results_file] if results_file.is_relative_to(root) else []
    return records.move_aside(root, [*paths, root / records.MANIFEST])


def keep_strangers(root: Path, results_file: Path) -> None:
    """Move aside a table or page that is in the way, and that no evaluation here wrote."""
    if not (root / records.MANIFEST).exists():
        paths = (root / records.TABLE, root / records.PAGE, results_file)
        records.move_aside(root, [path for path in paths if path.is_relative_to(root)])


def reconcile(
    root: Path,
    name: str,
    settings: Settings,
    tasks: list[Task],
    chosen: list[Task],
    repeats: int,
    rerun: bool,
    rescore: bool,
) -> Manifest:
    """The manifest for this batch, once the attempts that it makes stale are out of the way."""
    before = Manifest.read(root / records.MANIFEST)
    manifest = Manifest(name=name, settings=settings, tasks=[])
    known = {entry.tid: entry for entry in before.tasks} if before else {}
    stale = _outdated(root, before, settings, rerun) if before else []
    taken = {path.name.lower() for entry in known.values() for path in exports.files_of(root, entry.stem)}
    taken |= {path.name.lower() for path in root.iterdir()} | {records.PAGE}
    wanted, changed = {task.tid for task in chosen}, []
    for task in tasks:
        entry = known.pop(task.tid, None)
        if task.tid in wanted:
            fresh = Entry(
                tid=task.tid,
                task=task.text,
                stem=entry.stem if entry else _claim(task.tid, taken),
                digest=task.digest(),
                repeats=max(repeats, entry.repeats if entry else 1),
            )
            if entry and entry.digest != fresh.digest:
                changed.append(entry)
            entry = fresh
        manifest.tasks += [entry] if entry else []
    if known:
        manifest.tasks += known.values()
        manifest.notices.append(f"The table keeps earlier tasks that this file lacks: {listed(list(known))}.")
    if changed and rescore:
        raise UsageError(
            f"These tasks have changed since they ran, so they cannot be rescored: {listed([e.tid for e in changed])}. "
            "Run them first."
        )
    stale += [attempt for entry in changed for attempt in attempts_of(root, entry)]
    if (aside := set_aside(root, stale)) and changed:
        manifest.notices.append(
            f"These tasks or their files have changed, so they are done again: {listed([e.tid for e in changed])}. "
            f"Their earlier attempts are in {aside.relative_to(root)}."
        )
    return manifest


def attempts_of(root: Path, entry: Entry) -> Iterator[Attempt]:
    return (Attempt(root, entry.stem, repeat) for repeat in range(1, entry.repeats + 1))


def reopen(root: Path, attempts: list[Attempt], again: Callable[[Result, str], bool]) -> None:
    """Clear the way for the attempts that are to be made `again`, and for those that broke."""
    afresh, resumed = [], []
    for attempt in attempts:
        if result := attempt.result():
            if again(result, results.outcome_of(attempt, result)):
                afresh.append(attempt)
            elif result.broken:
                resumed.append(attempt.result_file)
    set_aside(root, afresh)
    records.move_aside(root, resumed)


def set_aside(root: Path, attempts: list[Attempt]) -> Path | None:
    # The attempt's folder goes last, so that a kill in between leaves no score without its attempt.
    paths = [path for a in attempts if a.repeat == 1 for path in exports.files_of(root, a.stem)]
    return records.move_aside(
        root, [*paths, *(a.score_file for a in attempts), *(a.folder for a in attempts)]
    )


def _outdated(root: Path, before: Manifest, settings: Settings, rerun: bool) -> list[Attempt]:
    """The attempts that changed settings make useless. If any of them had finished, the user must choose."""
    changes = settings.changes_from(before.settings)
    only_limits = set(changes) <= _LIMITS
    if not changes or (only_limits and rerun):
        return []
    attempts = [attempt for entry in before.tasks for attempt in attempts_of(root, entry)]
    if any((result := attempt.result()) and not result.broken for attempt in attempts):
        also = " To give one class of failures new limits, pass rerun= (--rerun)." if only_limits else ""
        raise SettingsChanged(
            f"The settings have changed since the results in {root} were made: {'; '.join(changes.values())}.",
            f"Name another folder, or pass restart=True (--restart) to move those results aside.{also}",
        )
    return [] if only_limits else attempts


def _claim(tid: str, taken: set[str]) -> str:
    """A name for the task's files that is safe on any system, and that no other file has."""

    def names(stem: str) -> set[str]:
        return {f"{stem}{suffix}".lower() for suffix in exports.SUFFIXES}

    stem = tid
    if not _SAFE_STEM.fullmatch(stem) or names(stem) & taken:
        readable = re.sub("[^A-Za-z0-9]+", "-", tid).strip("-")[:40] or "task"
        stem = f"{readable}-{hashlib.sha256(tid.encode()).hexdigest()[:8]}"
    taken |= names(stem)
    return stem
