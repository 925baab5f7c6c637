"""Validates an evaluation's options before anything is paid for, and makes its jobs."""

import ast
import hashlib
import numbers
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from workbench import models
from workbench.agent.api import checked_limits
from workbench.calls.usage import Budget
from workbench.errors import ConfigurationError, UsageError, WorkbenchError
from workbench.evaluation import executors, records, resume
from workbench.evaluation.attempts import AttemptJob
from workbench.evaluation.records import Manifest, Settings
from workbench.evaluation.solvers import SOLVERS
from workbench.evaluation.tasks import Task, listed, read_tasks
from workbench.files import bundled
from workbench.models import prices, selection
from workbench.runs import journal
from workbench.text import one_line

_SETS = ("tiny", "standard")
_TINY = "recorded:tiny"  # not a path, so that an evaluation can go on from another installation
_MOST = 1000  # workers or repeats


def task_file(given: str | Path | None) -> Path:
    given = "tiny" if given is None else given
    if str(given) in _SETS and not Path(given).is_file():
        return _bundled_set(str(given))
    return Path(given).expanduser().absolute()


def name(path: Path) -> str:
    return next((known for known in _SETS if path.resolve() == _bundled_set(known)), path.stem)


def reference(path: Path, root: Path) -> str:
    """How the evaluation in `root` finds its task file again, even if both are moved."""
    return (
        name(path)
        if name(path) in _SETS and path.resolve() == _bundled_set(name(path))
        else os.path.relpath(path, root)
    )


def gold_answers(reference: str, root: Path) -> dict[tuple[str, str], str]:
    """By each task's id and text, as the task file now stands; none if it cannot be read."""
    try:
        tasks, _ = read_tasks(_bundled_set(reference) if reference in _SETS else root / reference)
    except (WorkbenchError, OSError):
        return {}
    return {(task.tid, task.text): task.gold.text for task in tasks if task.gold}


def folder(given: str | Path | None, path: Path, tasks: list[Task]) -> Path:
    root = Path(given or Path("evaluation_output", name(path))).expanduser().resolve()
    for task in tasks:
        if holder := next((file for file in task.files if root.is_relative_to(file.resolve())), None):
            raise UsageError(
                f"{root} is inside {holder}, which task {task.tid} is given. Choose another folder."
            )
    return root


def targets(tasks: list[Task], tids: Iterable[object] | None) -> list[Task]:
    if tids is None:
        return tasks
    wanted = {str(tid).strip() for tid in ([tids] if isinstance(tids, str | int) else tids)}
    unknown = wanted - {task.tid for task in tasks}
    if unknown or not wanted:
        problem = f"There is no task {listed(sorted(unknown))}" if unknown else "No task is chosen"
        raise UsageError(f"{problem}. The file has {listed([task.tid for task in tasks])}.")
    return [task for task in tasks if task.tid in wanted]


def check_counts(**counts: object) -> None:
    for what, count in counts.items():
        if not (isinstance(count, numbers.Integral) and 1 <= int(count) <= _MOST):
            raise UsageError(f"{what}={count!r} cannot be used. Give a whole number from 1 to {_MOST}.")


def budget(tokens: int | None, cost: float | None) -> Budget:
    given = {"batch_tokens": tokens, "batch_cost": cost}
    checked_limits(**{what: value for what, value in given.items() if value is not None})
    return Budget(tokens, cost)


def outcomes(rerun: str | Iterable[str] | None) -> set[str]:
    given = [rerun] if isinstance(rerun, str) else rerun or ()
    named = {str(outcome).lower().replace("_", " ").replace("-", " ") for outcome in given}
    known = (*records.OUTCOMES[:-2], "not done")
    if unknown := named - set(known):
        raise UsageError(f"{min(unknown)!r} cannot be rerun. Choose from: {', '.join(known)}.")
    return named


def named_judge(root: Path) -> str:
    """The judge that was last named for the evaluation in `root`, if there is one."""
    manifest = Manifest.read(root / records.MANIFEST) if root.is_dir() else None
    return manifest.judge if manifest else ""


def _bundled_set(known: str) -> Path:
    return (bundled("evaluate") / known / "tasks.csv").resolve()


class Setup:
    """The model, notebook and limits of a batch. To rescore, they are those of the evaluation in `rescoring`."""

    def __init__(
        self,
        path: Path,
        model: str | None,
        solver: str,
        notebook: str | Path | None,
        allow_shortcuts: bool,
        limits: dict[str, Any],
        rescoring: Path | None,
    ) -> None:
        if str(solver).lower() not in SOLVERS:
            raise UsageError(f"There is no solver {solver!r}. Choose from {', '.join(SOLVERS)}.")
        self._notebook = Path(notebook or bundled("evaluate") / "task.ipynb").expanduser().resolve()
        self._declared, digest = _inspect_notebook(self._notebook)
        self._path = path
        self._rescoring = rescoring is not None
        if rescoring:
            if (manifest := Manifest.read(rescoring / records.MANIFEST)) is None:
                raise UsageError(f"{rescoring} holds no evaluation to rescore. Run the tasks first.")
            self.settings = manifest.settings
            return
        if solver.lower() == "faker" and "solver" not in self._declared:
            raise UsageError(f"{self._notebook} has no parameter called solver, so it cannot run the faker.")
        if model is None and path.resolve() == _bundled_set("tiny") and solver.lower() != "faker":
            reference = _TINY
        elif notebook and not models.available(model):
            reference = ""  # the user's own notebook may need none
        else:
            spec = models.resolve(model)
            reference = (
                f"recorded:{Path(spec.name).resolve()}" if spec.provider == "recorded" else spec.reference
            )
        self.settings = Settings.model_validate(
            {
                "model": reference,
                "solver": solver.lower(),
                "allow_shortcuts": bool(allow_shortcuts),
                "notebook": digest if notebook else "",
                **limits,
            }
        )

    @property
    def _live(self) -> bool:
        return bool(self.settings.model) and not self.settings.model.startswith("recorded:")

    def judge(self, judge: str | bool | None) -> str | None:
        if isinstance(judge, str):
            return models.resolve(judge).reference
        return self.settings.model if judge and self._live else None

    def check(self, tasks: list[Task], judge: str | None, budget: Budget, here: bool) -> None:
        """Raise if a model lacks its key, its recording, or a price that a cap needs."""
        if judge:
            selection.check_access(models.resolve(judge))
            _check_price(judge, budget.cost)
        if self._live and not self._rescoring:
            _check_price(self.settings.model, budget.cost or self.settings.max_cost)
            if here:  # Dask's workers may have keys that this process lacks
                selection.check_access(models.resolve(self.settings.model))
        elif self.settings.model and not self._rescoring:
            for task in tasks:
                journal.read(Path(self._model_for(task).removeprefix("recorded:")))

    def jobs(self, root: Path, manifest: Manifest, tasks: list[Task]) -> list[tuple[Task, AttemptJob]]:
        """Every task's first attempt comes before any second, so that a batch cut short has covered the most."""
        entries, shared, work = {entry.tid: entry for entry in manifest.tasks}, executors.environment(), []
        if self.settings.sandbox:
            hidden = [shared.get("WORKBENCH_SANDBOX_HIDE", ""), str(self._path.resolve()), str(root)]
            shared |= {
                "WORKBENCH_SANDBOX": "1",
                "WORKBENCH_SANDBOX_HIDE": os.pathsep.join(filter(None, hidden)),
            }
        for task in tasks:
            for attempt in resume.attempts_of(root, entries[task.tid]):
                model = self._model_for(task)
                offered = {
                    **self.settings.model_dump(exclude={"notebook", "task_timeout", "max_memory"}),
                    "tid": task.tid,
                    "task": task.text,
                    "repeat": attempt.repeat,
                    "model": model or None,
                    "output_dir": str(attempt.folder),
                    "resume": True,
                    "render": False,
                    "short_answer": task.gold is not None,
                    "stand_ins": task.stand_ins,
                }
                environment = {**shared, "WORKBENCH_MODEL": model}
                if any(path.name == "resources" and path.is_dir() for path in task.files):
                    environment["WORKBENCH_DOCS_DIR"] = str(attempt.work / "resources")
                parameters = {key: value for key, value in offered.items() if key in self._declared}
                job = AttemptJob(
                    attempt,
                    self.settings,
                    self._notebook,
                    parameters,
                    task.files,
                    environment,
                    task.astabench,
                )
                work.append((task, job))
        return sorted(work, key=lambda pair: pair[1].attempt.repeat)

    def _model_for(self, task: Task) -> str:
        """A recorded model may be a folder of runs, each named after its task."""
        model = self.settings.model
        if not model.startswith("recorded:"):
            return model
        runs = _bundled_set("tiny").with_name("recorded") if model == _TINY else Path(model.partition(":")[2])
        own = next((run for run in runs.glob("*") if run.name == task.tid), runs)
        return f"recorded:{own}"


def _check_price(model: str, cap: float | None) -> None:
    if cap is not None and not prices.is_known(models.resolve(model)):
        raise ConfigurationError(
            f"A cap on cost cannot be enforced, because the price of {model} is unknown. "
            "Give its price in the settings file, or cap tokens instead."
        )


def _inspect_notebook(notebook: Path) -> tuple[frozenset[str], str]:
    """The names of the notebook's parameters, and a digest of its code."""
    import nbformat

    try:
        cells = [cell for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code"]
        tagged = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])]
        nodes = ast.walk(ast.parse("\n".join(tagged)))
    except Exception as error:  # nbformat raises several unrelated classes
        raise UsageError(f"{notebook} cannot be read as a notebook: {one_line(str(error), 200)}") from None
    names = frozenset(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    if "task" not in names:
        raise UsageError(f'{notebook} needs a cell tagged "parameters" that sets task. Add one.')
    return names, hashlib.sha256("\0".join(cell.source for cell in cells).encode()).hexdigest()[:12]
