"""Tasks, read from a file and checked before anything is paid for."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.agent.api import MAX_TASK_CHARACTERS
from workbench.errors import UsageError
from workbench.evaluation import grading, task_files
from workbench.evaluation.grading import Gold
from workbench.text import closest, one_line

DIVIDER = "------ end of task definition -----"
_LONGEST_ID = 200


@dataclass(frozen=True)
class Criterion:
    name: str
    question: str
    required: bool = True


@dataclass(frozen=True)
class Task:
    tid: str
    text: str
    gold: Gold | None = None
    files: tuple[Path, ...] = ()
    stand_ins: bool = False
    astabench: bool = False
    rubric: tuple[Criterion, ...] = ()

    def digest(self) -> str:
        """Changes if anything does that the agent is given."""
        contents = [
            (path.relative_to(given.parent).as_posix(), _sha256(path))
            for given in self.files
            for path in (sorted(given.rglob("*")) if given.is_dir() else [given])
            if path.is_file()
        ]
        return hashlib.sha256(json.dumps([self.text, self.stand_ins, contents]).encode()).hexdigest()[:16]


def read_tasks(path: Path) -> tuple[list[Task], list[str]]:
    """The file's tasks, and what the user should be told about it."""
    tasks: list[Task] = []
    places: dict[str, str] = {}
    skipped = []
    for row in task_files.read_rows(path):
        try:
            tid = _tid(row.values)
            task = _from_astabench(tid, row.values) if "problem_description" in row.values else None
            if "problem_description" not in row.values:
                task = _from_row(tid, row, path)
        except ValueError as error:
            raise UsageError(f"{path}, {row.place}: {error}") from None
        if tid in places:
            raise UsageError(
                f"{path} has the duplicate id {tid!r}, at {places[tid]} and {row.place}. Give each task its own."
            )
        places[tid] = row.place
        if task:
            tasks.append(task)
        else:
            skipped.append(tid)
    notices = [f"Skipped, for lack of the line {DIVIDER!r}: {listed(skipped)}."] if skipped else []
    if not tasks:
        raise UsageError(f"{path} holds no task. {' '.join(notices) or 'Add a row for each.'}")
    return tasks, notices


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return ", ".join(one_line(name, 60) for name in names[:8]) + more


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _text(values: dict[str, Any], name: str) -> str:
    value = values.get(name)
    if isinstance(value, list | dict):
        raise ValueError(f"{name} must be text or a number, not a list or an object.")
    return "" if value is None else str(value).encode("utf-8", "replace").decode().strip()


def _tid(values: dict[str, Any]) -> str:
    if not 0 < len(tid := _text(values, "tid")) <= _LONGEST_ID:
        raise ValueError(f"the task needs an id (tid) of at most {_LONGEST_ID} characters. Give it one.")
    return tid


def _checked(text: str) -> str:
    if not text.strip():
        raise ValueError("the task is missing. Say in words what to find out, or remove the row.")
    if len(text) > MAX_TASK_CHARACTERS:
        raise ValueError(f"the task is over {MAX_TASK_CHARACTERS:,} characters. Put its data in a file.")
    return text.strip()


def _check_spelling(values: dict[str, Any]) -> None:
    """Other columns are the user's own. But one that is nearly ours would be ignored until all was paid for."""
    for name in ("answer", "tolerance", "files", "stand_ins"):
        if name not in values and (near := closest(name, values, 80)):
            raise ValueError(
                f"the column {near!r} would be ignored. Call it {name}, or something unlike that."
            )


def _from_row(tid: str, row: task_files.Row, path: Path) -> Task:
    values = row.values
    _check_spelling(values)
    stand_ins = _text(values, "stand_ins").lower()
    if stand_ins not in ("", "no", "false", "0", "yes", "true", "1"):
        raise ValueError(f"stand_ins must be yes or no, not {stand_ins!r}.")
    return Task(
        tid,
        _checked(_text(values, "task")),
        grading.read_gold(_text(values, "answer"), _text(values, "tolerance"), row.decimal_comma),
        _files(values, path),
        stand_ins in ("yes", "true", "1"),
    )


def _files(values: dict[str, Any], task_file: Path) -> tuple[Path, ...]:
    given = values.get("files")
    names = map(str, given) if isinstance(given, list) else _names(_text(values, "files"), task_file.parent)
    paths: dict[str, Path] = {}
    for name in names:
        path = task_file.parent / Path(name.replace("\\", "/")).expanduser()
        if not (path.is_file() or path.is_dir()):
            raise ValueError(f"there is no file {name!r}. Give its path from the task file's folder.")
        if task_file.resolve().is_relative_to(path.resolve()):
            raise ValueError(f"{name!r} would hand the agent the task file itself. Name only the data.")
        path = path.resolve() if path.name in ("", "..") else path
        if paths.setdefault(path.name, path) != path:
            raise ValueError(f"two of the files are called {path.name}. Rename one, or name their folders.")
    return tuple(paths.values())


def _names(cell: str, folder: Path) -> Iterator[str]:
    for part in filter(None, map(str.strip, re.split("[;|\n]", cell))):
        yield from [part] if (folder / part).exists() else filter(None, map(str.strip, part.split(",")))


def _from_astabench(tid: str, values: dict[str, Any]) -> Task | None:
    text, divider, _ = _text(values, "problem_description").partition(DIVIDER)
    if not divider:
        return None
    items = values.get("evaluation_rubric") or []
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise ValueError("evaluation_rubric must be a list of objects.")
    rubric = tuple(
        Criterion(
            _text(item, "criteria_name"),
            _text(item, "criteria_met_question"),
            _text(item, "required_or_optional").lower() != "optional",
        )
        for item in items
    )
    if not all(criterion.question for criterion in rubric):
        raise ValueError("an item of evaluation_rubric has no criteria_met_question. Add it.")
    return Task(tid, _checked(text), astabench=True, rubric=rubric)
