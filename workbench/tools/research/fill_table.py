"""Fills a table's columns with a model's answers, marks the failed rows, and resumes where it stopped.

While some rows lack an answer, `frame.attrs` holds a short hash of each finished row's label and prompt.
The same call then asks only about the others. Once all are answered, the same call starts afresh.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from workbench import models, settings
from workbench.calls import recorder
from workbench.calls.usage import Usage
from workbench.errors import ModelError, UsageError
from workbench.models.spending import Meter
from workbench.text import one_line, printable
from workbench.tools.research import arguments, subject
from workbench.tools.research.row_pool import Batch
from workbench.tools.research.templates import MissingValue, Template

_UNFINISHED = "unfinished_maps"
_FAILED, _NOT_ASKED = "failed: ", "not asked: "
_MOST_WORKERS = 256
Values = Mapping[Hashable, Any]


@dataclass(frozen=True)
class FillRequest:
    """`ask` turns a row's prompt and position into its new values. `details` is what else would change them."""

    name: str
    template: Template
    ask: Callable[[str, int], Values]
    columns: Mapping[Hashable, Any]  # those made even if no row succeeds, each with its dtype or None
    model: str | None
    details: Any = None
    row_details: Sequence[Any] | None = None
    settled: Mapping[int, Values] = field(default_factory=dict)  # by position: values that need no call


class Limits(NamedTuple):
    workers: int
    max_cost: float | None
    pilot: int | None

    @classmethod
    def of(cls, workers: Any, max_cost: Any = None, pilot: Any = None) -> "Limits":
        if max_cost is not None and not arguments.amount("max_cost", max_cost):
            raise UsageError("max_cost must be above 0. Leave it out for no cap.")
        rows = None if pilot is None else arguments.count("pilot", pilot, 1, 10**9)
        return cls(arguments.count("workers", workers, 1, _MOST_WORKERS), max_cost, rows)


@dataclass
class FillSummary:
    name: str
    rows: int
    kept: int = 0  # finished by an earlier call
    problems: list[str] = field(default_factory=list)
    error_column: str = ""
    left: int = 0  # that a pilot did not ask about
    notes: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def __str__(self) -> str:
        text = f"{self.name}: {self.rows - len(self.problems) - self.left} of {self.rows} rows done"
        text += f" ({self.kept} of them in an earlier call)." if self.kept else "."
        if self.problems:
            text += (
                f" {len(self.problems)} failed: they hold NA, which is not a wrong answer, and the column "
                f"{self.error_column!r} says why. The same call again retries only those. "
                f"First: {self.problems[0]}"
            )
        return "\n".join([text, *self.notes])


def fill(frame: pd.DataFrame, job: FillRequest, limits: Limits) -> FillSummary:
    """Run `job` on `frame`, in place. Finished rows are stored even if an error or interruption ends it."""
    prompts = job.template.prompts(frame)
    kept = _kept(frame, job, prompts)
    waiting = [
        row
        for row, prompt in enumerate(prompts)
        if isinstance(prompt, str) and row not in kept and row not in job.settled
    ]
    count = min(limits.pilot or len(waiting), len(waiting))
    asked = [waiting[place * len(waiting) // count] for place in range(count)]  # spread over the table
    meter, held = Meter(limits.max_cost), dict[Any, Any]()

    def ask(row: int) -> Values:
        with meter.counting(), settings.snapshot(held):
            return job.ask(str(prompts[row]), row)

    batch = Batch(ask, asked)
    try:
        batch.run(limits.workers, job.name)
    except BaseException:
        if batch.answers:  # otherwise the table stays as it was, with any earlier results
            _store(frame, job, prompts, kept, batch)
        raise
    tally = _store(frame, job, prompts, kept, batch, set(waiting) - set(asked))
    tally.usage = meter.usage
    if limits.pilot and batch.answers:
        tally.notes.append(_estimate(frame, meter, len(batch.answers), len(waiting)))
    return tally


def _estimate(frame: pd.DataFrame, meter: Meter, asked: int, rows: int) -> str:
    # Recorded, because a replay spends nothing.
    spent: list[Any] = [meter.usage.total_tokens, meter.usage.cost]
    tokens, cost = recorder.call("pilot", [asked, rows], lambda: spent)
    estimate = {"rows": rows, "tokens": round(tokens * rows / asked), "cost": cost and cost * rows / asked}
    frame.attrs["estimate"] = estimate
    price = "at an unknown price" if cost is None else f"and ${estimate['cost']:,.4f}"
    return (
        f"Pilot: {asked} rows used {tokens:,} tokens, so all {rows} would use about {estimate['tokens']:,} tokens "
        f"{price}. The same call without pilot= asks about the rest."
    )


def _store(
    frame: pd.DataFrame,
    job: FillRequest,
    prompts: Sequence[str | MissingValue],
    kept: dict[int, Values],
    batch: Batch[Values],
    left: Set[int] = frozenset(),
) -> FillSummary:
    answers = {
        **kept,
        **job.settled,
        **batch.answers.copy(),
    }  # after an interruption, late replies may still arrive
    made = list(dict.fromkeys([*job.columns, *(name for row in sorted(answers) for name in answers[row])]))
    finish = subject.finish_column(job.name)
    unfinished = Counter(answers[row].get(finish) for row in sorted(answers))
    unfinished = Counter({why: count for why, count in unfinished.items() if why in subject.UNFINISHED})
    if unfinished:
        answers = {row: {finish: subject.COMPLETE, **answer} for row, answer in answers.items()}
    elif finish not in job.columns:
        made = [name for name in made if name != finish]
        if (
            finish in frame.columns
            and frame[finish].dropna().isin([subject.COMPLETE, *subject.UNFINISHED]).all()
        ):
            del frame[finish]  # it described earlier answers
    for name in made:
        # A column that is both read and written keeps its input wherever there is no answer.
        values = frame[name].tolist() if name in job.template.columns else [None] * len(frame)
        for row, answer in answers.items():
            values[row] = answer.get(name)
        frame[name] = _column(values, job.columns.get(name), frame.index)
    problems = [
        None
        if row in answers
        else f"{_NOT_ASKED}it was not in the pilot"
        if row in left
        else _problem(prompt, batch.failures.get(row))
        for row, prompt in enumerate(prompts)
    ]
    failed = [problem for row, problem in enumerate(problems) if problem and row not in left]
    tally = FillSummary(job.name, len(frame), len(kept), failed, _error_column(frame, job.name), len(left))
    if unfinished:
        counts = ", ".join(f"{count} {why}" for why, count in unfinished.items())
        tally.notes.append(
            f"Replies that count as wrong answers: {counts}. The column {finish!r} marks them."
        )
    if any(problems):
        frame[tally.error_column] = _column(problems, "str", frame.index)
    elif tally.error_column in frame.columns:
        del frame[tally.error_column]
    _remember(frame, job, made, sorted(answers), tally.error_column)
    return tally


def _column(values: list[Any], dtype: Any, index: pd.Index) -> pd.Series:
    try:
        return pd.Series(values, index=index, dtype=dtype)
    except (TypeError, ValueError, OverflowError):
        return pd.Series(values, index=index, dtype=object)


def _problem(prompt: str | MissingValue, failure: ModelError | None) -> str:
    if isinstance(prompt, MissingValue):
        return f"{_NOT_ASKED}{prompt.column!r} is missing in this row"
    if failure:
        return f"{_FAILED}{type(failure).__name__}: {one_line(printable(str(failure)), 300)}"
    return f"{_NOT_ASKED}the work ended before this row"


def _error_column(frame: pd.DataFrame, stem: str) -> str:
    """`<stem>_error`, unless the user has a column of their own by that name."""
    name = f"{stem}_error"
    while name in frame.columns and not all(
        str(value).startswith((_FAILED, _NOT_ASKED)) for value in frame[name].dropna()
    ):
        name += "_"
    return name


def _remember(
    frame: pd.DataFrame, job: FillRequest, made: list[Hashable], done: list[int], error_column: str
) -> None:
    mark = None
    if 0 < len(done) < len(frame):
        hashes = _row_hashes(frame, job, job.template.prompts(frame))
        mark = {
            "model": model_label(job.model),
            "columns": made,
            "errors": error_column,
            "rows": " ".join(hashes[row] for row in done),  # one string, as pandas copies attrs at every step
        }
    others = {name: old for name, old in frame.attrs.pop(_UNFINISHED, {}).items() if name != job.name}
    if marks := {**others, job.name: mark} if mark else others:
        frame.attrs[_UNFINISHED] = marks


def _kept(frame: pd.DataFrame, job: FillRequest, prompts: Sequence[str | MissingValue]) -> dict[int, Values]:
    """The values of the rows that an earlier call finished.

    They are recorded, because a replay passes over a cell that hung, and so lacks the rows which that cell finished.
    They are then checked again, because a resumed run may be offered the recording of another table's map.
    """
    earlier = recorder.call(
        "finished_rows", [job.name, len(frame)], lambda: _finished_earlier(frame, job, prompts)
    )
    hashes = _row_hashes(frame, job, prompts) if earlier else []
    return {row: values for row, expected, values in earlier if hashes[row] == expected}


def _finished_earlier(
    frame: pd.DataFrame, job: FillRequest, prompts: Sequence[str | MissingValue]
) -> list[tuple[int, str, Values]]:
    mark = frame.attrs.get(_UNFINISHED, {}).get(job.name)
    if not mark or any(name not in frame.columns for name in [*mark["columns"], mark["errors"]]):
        return []
    if mark["model"] != model_label(job.model):
        return []
    finished, unmarked = set(mark["rows"].split()), frame[mark["errors"]].isna().tolist()
    values = {name: frame[name].tolist() for name in mark["columns"]}
    return [
        (row, row_hash, {name: values[name][row] for name in values})
        for row, row_hash in enumerate(_row_hashes(frame, job, prompts))
        if row_hash in finished and unmarked[row]
    ]


def _row_hashes(frame: pd.DataFrame, job: FillRequest, prompts: Sequence[str | MissingValue]) -> list[str]:
    return [
        digest(job.details, job.model, label, prompt, *([job.row_details[row]] if job.row_details else []))
        for row, (label, prompt) in enumerate(zip(frame.index, prompts, strict=True))
    ]


def digest(*parts: Any) -> str:
    """A short hash that is the same in every process."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def model_label(model: str | None) -> str:
    """The model that `model` means now. It is recorded, because a replay has no settings to say."""
    return recorder.call("model_label", model, lambda: models.resolve(model).label)
