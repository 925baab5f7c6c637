"""An evaluation's stored files. This is a stored format: fields may be added with defaults, never changed.

evaluation.json            the settings and tasks; never a gold answer
attempts/<stem>/<repeat>/  task.ipynb, work/, the run's folder and, once it is over, result.json
scores/<stem>/<repeat>.json
earlier/<time>/            whatever was moved aside
"""

import json
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from workbench.calls.secrets import mask
from workbench.calls.usage import Spend
from workbench.errors import FormatError, check_version
from workbench.files import write_atomically
from workbench.kernel.child.limits import DEFAULT_GIGABYTES, DEFAULT_SECONDS
from workbench.runs import folders

VERSION = 1
MANIFEST, TABLE, PAGE, HALT = "evaluation.json", "results.csv", "summary.html", ".halt"
OUTCOMES = (
    "correct",
    "wrong",
    "answered",  # there is no gold answer to check it against
    "gave up",
    "over budget",
    "timed out",
    "infrastructure error",
    "unfinished",
    "not started",
)
# No later attempt would fare better after one of these.
FATAL = ("BadKey", "UnknownModel", "ConfigurationError", "NoModelConfigured")
_THE_MODELS_OWN = ("Cap", "Refused", "Truncated", "PromptTooLong", "MaxRetriesExceeded")


class _Stored(BaseModel):
    version: int = VERSION

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            stored = json.loads(path.read_bytes())
            check_version(path, stored["version"], VERSION)
            return cls.model_validate(stored)
        except FileNotFoundError:
            return None
        except (ValueError, ValidationError, LookupError, TypeError):
            raise FormatError(f"{path} is damaged. Restore it from a copy, or move it away.") from None

    def write(self, path: Path) -> None:
        write_atomically(path, json.dumps(mask(self.model_dump(mode="json")), indent=1) + "\n")


class Settings(BaseModel):
    """Whatever could change a task's result."""

    model_config = ConfigDict(frozen=True)

    model: str
    solver: Literal["panda", "faker"] = "panda"
    allow_shortcuts: bool = False
    sandbox: bool = False
    notebook: str = ""  # the digest of a user's own
    task_timeout: float = DEFAULT_SECONDS
    max_memory: float = DEFAULT_GIGABYTES
    cell_timeout: float = 600.0
    max_cells: int = 60
    token_budget: int | None = 3_000_000
    max_cost: float | None = None

    def changes_from(self, before: "Settings") -> dict[str, str]:
        return {
            name: f"{name} was {was}, and is {getattr(self, name)}"
            for name, was in before
            if was != getattr(self, name)
        }


class Entry(BaseModel):
    tid: str
    task: str
    stem: str  # what its files are called, since an id may be anything
    digest: str
    repeats: int = 1


class Manifest(_Stored):
    name: str
    settings: Settings
    tasks: list[Entry]
    judge: str = ""  # the last one that was named; it stays the judge until another is
    notices: list[str] = []
    stopped: str = ""  # why the last batch ended early, if it did
    task_file: str = ""  # or a bundled set's name. Gold answers stay there, out of the attempts' way


class Result(_Stored):
    """How an attempt ended. `result` is a run's, or `abort_took_too_long` or `abort_memory`."""

    result: str
    summary: str = ""
    error: str = ""
    settings: Settings
    run: str = ""  # its folder, from the attempt's
    seconds: float = 0.0
    spends: tuple[Spend, ...] = ()
    stand_ins: tuple[str, ...] = ()
    numbers: int | None = None
    traced: float | None = None
    verified: bool | None = None
    unrounded: str = ""  # the summary with all the digits of its named results, if it has any

    @property
    def broken(self) -> bool:
        """Whether it failed through no fault of the agent's. It is then tried again, from its journal."""
        if self.result == "abort_model_error":
            return self.error not in _THE_MODELS_OWN
        return self.result in ("abort_python_error", "stopped")


class Ruling(BaseModel):
    name: str
    required: bool
    met: bool
    reason: str


class Judgement(BaseModel):
    judge: str
    asked: str  # a digest of the rubric
    scores: dict[str, float] = {}
    rulings: list[Ruling] = []
    error: str = ""
    spends: tuple[Spend, ...] = ()


class Score(_Stored):
    answer: str = ""
    correct: bool | None = None
    judgements: list[Judgement] = []  # the last one stands


def outcome(result: Result, correct: bool | None) -> str:
    if result.broken:
        return "infrastructure error"
    if correct:
        return "correct"
    if result.result == "done":
        return "answered" if correct is None else "wrong"
    if result.result == "abort_took_too_long":
        return "timed out"
    return (
        "over budget" if result.result in ("abort_budget", "abort_iterations", "abort_memory") else "gave up"
    )


@dataclass(frozen=True)
class Attempt:
    """Where one try at one task keeps its files."""

    root: Path
    stem: str
    repeat: int

    @property
    def folder(self) -> Path:
        return self.root / "attempts" / self.stem / str(self.repeat)

    @property
    def work(self) -> Path:
        return self.folder / "work"

    @property
    def notebook(self) -> Path:
        return self.folder / "task.ipynb"

    @property
    def result_file(self) -> Path:
        return self.folder / "result.json"

    @property
    def score_file(self) -> Path:
        return self.root / "scores" / self.stem / f"{self.repeat}.json"

    def result(self) -> Result | None:
        return Result.read(self.result_file)

    def score(self) -> Score:
        return Score.read(self.score_file) or Score()

    def run_folder(self) -> Path | None:
        """The latest run. A user's notebook may have left it where runs go by default."""
        found = folders.all_in(self.folder) or folders.all_in(self.work / folders.DEFAULT_OUTPUT)
        return next((path for path in found if (path / "journal.jsonl").stat().st_size), None)


def move_aside(root: Path, paths: list[Path]) -> Path | None:
    """Move those of `paths` that exist into a new folder under `earlier/`, and return it."""
    aside = root / "earlier" / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    for path in dict.fromkeys(paths):
        if path.exists():
            target = aside / path.relative_to(root)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
    return aside if aside.exists() else None
