"""An evaluation's results, read from its folder: the table, its means, and comparison with another."""

import contextlib
import functools
import math
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.calls.usage import Usage
from workbench.errors import FormatError, UsageError
from workbench.evaluation import page, records, task_files
from workbench.evaluation.llm_judge import SCORES
from workbench.evaluation.records import Attempt, Entry, Manifest, Result, Score
from workbench.files import write_atomically
from workbench.runs import journal
from workbench.runs.folders import REPORT_HTML
from workbench.text import one_line, printable
from workbench.tools.research.statistics import Estimate, mean_interval, paired

_MEASURES = (*page.SHARES, "cost", "tokens", "seconds")
_UNCOUNTED = ("infrastructure error", "unfinished", "not started")  # they say nothing about the agent
_COLUMNS = {
    "tid": "str",
    "repeat": "int64",
    "outcome": "str",
    "model": "str",
    "answer": "str",
    "correct": "boolean",
    "traced": "float64",
    "numbers": "Int64",
    "verified": "boolean",
    "cost": "float64",
    "tokens": "Int64",
    "seconds": "float64",
    "notebook": "str",
    "task": "str",
    "result": "str",
    "report_pathstem": "str",
    **dict.fromkeys((*SCORES, "average score", "rubric", "judge_cost"), "float64"),
    "judge": "str",
    "judge_error": "str",
    "stand_ins": "str",
    "summary": "str",
    "run": "str",
}


class Evaluation:
    """The evaluation in `folder`, as it stands when first looked at. It may still be running."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().resolve()
        manifest = Manifest.read(self.folder / records.MANIFEST) if self.folder.is_dir() else None
        if manifest is None:
            raise UsageError(f"{folder} holds no evaluation. Name the folder that has its results.csv.")
        self._manifest = manifest
        self.name = manifest.name
        self.model = _label(manifest.settings)
        self.stopped = manifest.stopped  # why the last batch ended early, if it did
        self.page = self.folder / records.PAGE

    @functools.cached_property
    def _attempts(self) -> list[tuple[Entry, Attempt, Result | None]]:
        return [
            (entry, attempt, attempt.result())
            for entry in self._manifest.tasks
            for attempt in (Attempt(self.folder, entry.stem, n) for n in range(1, entry.repeats + 1))
        ]

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        """One row for each attempt. `notebook` and `run` are paths from `folder`. What is unknown is empty."""
        rows = [{"model": self.model, **_row(*attempt)} for attempt in self._attempts]
        table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
        table.attrs.update(folder=str(self.folder), stopped=self.stopped)
        return table

    @property
    def counts(self) -> dict[str, int]:
        """Attempts by outcome, for the outcomes that occur."""
        found = self.table["outcome"].value_counts()
        return {name: int(found[name]) for name in records.OUTCOMES if name in found}

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """For each measure: `mean`, its 95% interval from `low` to `high`, `tasks` and `attempts`.

        A task's repeats are averaged first, so n is the number of tasks. Attempts that broke or have not
        finished are left out; those that gave up or hit a limit count as not correct.
        """
        rows = {}
        for measure in _MEASURES:
            if len(means := self._by_task(measure)):
                low, high = _interval(means["mean"].to_numpy(), measure)
                rows[measure] = (means["mean"].mean(), low, high, len(means), means["count"].sum())
        columns = ["mean", "low", "high", "tasks", "attempts"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("measure")

    @property
    def notices(self) -> list[str]:
        """What must be said wherever the results are shown."""
        return [*self._provenance(), *self._gaps(), *self._manifest.notices]

    @functools.cached_property
    def spending(self) -> str:
        """In words, all that the attempts and their judging have spent, and who judged."""
        total = Usage().plus(spend for _, attempt, _ in self._attempts for spend in usage_of(attempt).models)
        cost = "an unknown cost" if total.cost is None else f"${total.cost:,.4f}"
        judges = ", ".join(self.table["judge"].dropna().unique())
        return f"Spent in all: {total.total_tokens:,} tokens, at {cost}." + (
            f" That includes judging, by {judges}." if judges else ""
        )

    def compare(self, other: "Evaluation | str | Path") -> pd.DataFrame:
        """For each measure: `this`, `other`, their `difference` with its 95% interval, `p`, `tasks` and `method`.

        Tasks are paired by id. Those whose text or files differ are left out, and listed in `attrs["left_out"]`.
        `attrs["better"]` and `attrs["worse"]` list those on which this one was correct more often, or less.
        """
        other = other if isinstance(other, Evaluation) else Evaluation(other)
        ours, theirs = ({(e.tid, e.digest) for e in side._manifest.tasks} for side in (self, other))
        if not (shared := sorted(tid for tid, _ in ours & theirs)):
            raise UsageError(
                f"{self.folder} and {other.folder} have no task in common. Run both on one file."
            )
        rows = {}
        for measure in _MEASURES:
            sides = [side._by_task(measure)["mean"].reindex(shared) for side in (self, other)]
            if len(pairs := pd.concat(sides, axis=1).dropna().to_numpy()):
                a, b = pairs.T
                test = _difference(a, b, measure)
                rows[measure] = (a.mean(), b.mean(), *test[:4], len(a), test[4])
        columns = ["this", "other", "difference", "low", "high", "p", "tasks", "method"]
        comparison = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("measure")
        comparison.attrs["left_out"] = sorted({tid for tid, _ in ours ^ theirs})
        gain = (self._by_task("correct")["mean"] - other._by_task("correct")["mean"]).reindex(shared)
        notices = list(dict.fromkeys([*self._provenance(), *other._provenance()]))
        changes = self._manifest.settings.changes_from(other._manifest.settings)
        if limits := [words for name, words in changes.items() if name not in ("model", "solver")]:
            notices.append(f"The settings differ. From the other to this one: {'; '.join(limits)}.")
        comparison.attrs.update(
            this=f"{self.folder.name}, with {self.model}",
            other=f"{other.folder.name}, with {other.model}",
            better=list(gain.index[gain > 0]),
            worse=list(gain.index[gain < 0]),
            notices=notices,
        )
        return comparison

    def to_dict(self) -> dict[str, Any]:
        table = self.table
        return {
            "tasks": int(table["tid"].nunique()),
            "done": int((table["result"] == "done").sum()),
            "correct": self.counts.get("correct", 0),
            "attempts": len(table),
            "outcomes": self.counts,
            "means": self.summary.astype(object).where(self.summary.notna(), None).to_dict("index"),
            "model": self.model,
            "stopped": self.stopped or None,
            "notices": self.notices,
            "folder": str(self.folder),
        }

    def write_table(self, path: Path | None = None) -> None:
        """Write `results.csv`, or the same table to `path`."""
        safe = self.table.astype(object).map(task_files.spreadsheet_safe)
        write_atomically(path or self.folder / records.TABLE, safe.to_csv(index=False, lineterminator="\n"))

    def _by_task(self, measure: str) -> pd.DataFrame:
        counted = self.table[~self.table["outcome"].isin(_UNCOUNTED)]
        values = counted[measure].astype("float64").dropna()
        return values.groupby(counted["tid"]).agg(["mean", "count"])

    def _provenance(self) -> Iterator[str]:
        settings = self._manifest.settings
        if settings.model.startswith("recorded:"):
            yield "The model is recorded: its replies are played back, so these scores measure no model."
        if settings.solver == "faker":
            yield "This is the faker control: the model was told to make its results up."
        if tasks := self.table["tid"][self.table["stand_ins"].notna()].nunique():
            yield f"Stand-in services, with simulated data, replaced the real ones in {tasks} of the tasks."

    def _gaps(self) -> Iterator[str]:
        if self.stopped:
            yield f"The batch stopped early. {self.stopped} The same command goes on from here."
        if left := sum(self.counts.get(name, 0) for name in _UNCOUNTED):
            yield f"The means leave out {left} of {len(self.table)} attempts, which broke or have not finished."
        if len(errors := self.table["judge_error"].dropna()):
            why = one_line(errors.iloc[0], 300)
            yield f"The judge failed on {len(errors)} of the attempts, which therefore lack scores: {why}"
        settings = self._manifest.settings
        if other := [r.settings for _, _, r in self._attempts if r and r.settings != settings]:
            changes = "; ".join(settings.changes_from(other[0]).values())
            yield f"{len(other)} of the attempts ran under other limits: {changes}."

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {name}" for name, count in self.counts.items())
        means = [
            f"  {name}: {mean} ({interval}), {n}" for name, mean, interval, n in page.means(self.summary)
        ]
        lines = [
            f"{self.name} with {self.model}: {counts}",
            *means,
            self.spending,
            *self.notices,
            f"Results: {self.folder}",
        ]
        return printable("\n".join(lines))

    def _repr_html_(self) -> str:
        return page.render(self.table, self.summary, self.counts, whole=False, evaluation=self)


def write_page(evaluation: Evaluation) -> None:
    html = page.render(
        evaluation.table, evaluation.summary, evaluation.counts, whole=True, evaluation=evaluation
    )
    write_atomically(evaluation.page, html)


def find_evaluations(under: str | Path = ".") -> list[Evaluation]:
    """The evaluations in `under` or up to two folders below it, the latest first."""
    root = Path(under).expanduser()
    paths = [path for depth in range(3) for path in root.glob("*/" * depth + records.MANIFEST)]
    found = []
    for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True):
        with contextlib.suppress(FormatError, OSError):  # another program's file may have this name
            found.append(Evaluation(path.parent))
    return found


def outcome_of(attempt: Attempt, result: Result) -> str:
    return records.outcome(result, attempt.score().correct)


def usage_of(attempt: Attempt) -> Usage:
    """All that has been spent on the attempt so far, judging included."""
    if not attempt.folder.exists():
        return Usage()
    return _agents_usage(attempt, attempt.result()).plus(_judges_usage(attempt.score()).models)


def _agents_usage(attempt: Attempt, result: Result | None) -> Usage:
    if result:
        return Usage(result.spends)
    with contextlib.suppress(FormatError):
        if folder := attempt.run_folder():
            return journal.read(folder).usage
    return Usage()


def _judges_usage(score: Score) -> Usage:
    return Usage().plus(spend for judgement in score.judgements for spend in judgement.spends)


def _interval(values: np.ndarray, measure: str) -> tuple[float, float]:
    if measure in page.SHARES:
        return mean_interval(values)
    if not np.ptp(values):
        return math.nan, math.nan
    unit = values.max() / math.pi  # so that amounts, such as small costs, are not taken for shares
    low, high = mean_interval(values / unit)
    return max(low * unit, 0), high * unit


def _difference(a: np.ndarray, b: np.ndarray, measure: str) -> Estimate:
    if len(a) > 1 and (measure in page.SHARES or np.ptp(a - b)):
        return paired(a, b)
    return Estimate(float((a - b).mean()), math.nan, math.nan, math.nan, "none: the differences do not vary")


def _label(settings: records.Settings) -> str:
    model = "recorded" if settings.model.startswith("recorded:") else settings.model or "no model"
    return f"{model} (faker)" if settings.solver == "faker" else model


def _row(entry: Entry, attempt: Attempt, result: Result | None) -> dict[str, Any]:
    row: dict[str, Any] = {"tid": entry.tid, "repeat": attempt.repeat, "task": entry.task}
    if attempt.notebook.exists():
        row["notebook"] = attempt.notebook.relative_to(attempt.root).as_posix()
    if result is None and not attempt.run_folder():
        return {**row, "outcome": "not started"}
    usage = _agents_usage(attempt, result)
    row |= {"cost": usage.cost, "tokens": usage.total_tokens}
    if result is None:
        return {**row, "outcome": "unfinished"}
    score, run = attempt.score(), attempt.folder / result.run
    if result.run:
        row["run"] = run.relative_to(attempt.root).as_posix()
        row["report_pathstem"] = str(run / "report") if (run / REPORT_HTML).is_file() else None
    elif result.result == "done":  # a notebook that makes no run has spent what nobody counted
        row |= {"cost": None, "tokens": None}
    return {
        **row,
        **result.model_dump(include={"result", "summary", "seconds", "numbers", "traced", "verified"}),
        **_judged(score),
        "outcome": records.outcome(result, score.correct),
        "answer": score.answer or None,
        "correct": score.correct,
        "stand_ins": ", ".join(result.stand_ins) or None,
    }


def _judged(score: Score) -> dict[str, Any]:
    if not score.judgements:
        return {}
    last = score.judgements[-1]
    required = [ruling.met for ruling in last.rulings if ruling.required]
    return {
        **last.scores,
        "average score": statistics.fmean(last.scores.values()) if last.scores else None,
        "rubric": statistics.fmean(required) if required else None,
        "judge": last.judge,
        "judge_error": last.error or None,
        "judge_cost": _judges_usage(score).cost,
    }
