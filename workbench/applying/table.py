"""The table of results: its rows, what stands out in them, and the files that keep it."""

import dataclasses
import itertools
import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from workbench.applying.items import Item
from workbench.calls.secrets import mask
from workbench.calls.usage import Usage
from workbench.display import html
from workbench.errors import FormatError, UsageError, check_version
from workbench.evaluation.task_files import spreadsheet_safe
from workbench.files import write_atomically
from workbench.kernel.results import Table
from workbench.runs import journal, results
from workbench.runs.results import RunResult
from workbench.text import aligned, count, one_line

VERSION = 1
FILE_NAME, CSV_NAME, RUNS = "application.json", "results.csv", "runs"
FINISHED = ".finished"  # in a run's folder, once all its files are written
NOT_RUN = "not run"
_OWN_COLUMNS = ("file", "status", "flags", "folder")
_FEWEST = 4  # values, among which one can stand out
_NOT_FINITE = ("nan", "inf", "-inf")


@dataclass(frozen=True)
class Row:
    """`status` is `ok`, or why not. `flags` say what deserves a look. `folder` is the item's own run."""

    file: str
    status: str
    folder: Path | None = None
    results: dict[str, RunResult] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage)

    @classmethod
    def of(cls, root: Path, item: Item) -> Self:
        folder = root / RUNS / item.run
        if item.problem or not (folder / FINISHED).exists():
            return cls(item.label, item.problem or NOT_RUN)
        try:
            history = journal.read(folder)
        except (FormatError, ValueError):
            return cls(item.label, NOT_RUN)
        if history.ending and history.ending.result == "done":
            warnings = (each for cell in history.cells if cell.outcome for each in cell.outcome.warnings)
            flags = tuple(dict.fromkeys(warning.text for warning in warnings))
            return cls(item.label, "ok", folder, results.current(history), flags, history.usage)
        status = one_line(history.ending.summary, 400) if history.ending else NOT_RUN
        return cls(item.label, status, folder, usage=history.usage)

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {"file": self.file, "status": self.status}
        for name, result in self.results.items():
            fields = result.to_dict()
            column = f"result_{name}" if name in _OWN_COLUMNS else name
            found[column] = None if fields["value"] in _NOT_FINITE else fields["value"]
            low, high = fields["interval"] or (None, None)
            parts = {
                "error": fields["error"],
                "low": low,
                "high": high,
                "p": fields["p"],
                "unit": result.unit,
            }
            for part, value in parts.items():
                if value is not None and value not in _NOT_FINITE:
                    is_taken = f"{column}_{part}" in self.results
                    found[f"{column} ({part})" if is_taken else f"{column}_{part}"] = value
        return found | {"flags": list(self.flags), "folder": self.folder and str(self.folder)}


@dataclass(frozen=True, repr=False)
class Application(Sequence[Row]):
    """What `apply` returns: a `Row` for each file, in order. `table` has the same as a DataFrame.

    `ran` counts the files that were not done already. `stopped` says why it ended early, if it did.
    `doubts` are those about the first run, which every row inherits.
    """

    folder: Path
    rows: list[Row]
    ran: int = 0
    stopped: str = ""
    names: tuple[str, ...] = ()  # of the first run's results, which have columns even if every file failed
    doubts: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return all(row.status == "ok" for row in self.rows)

    @property
    def usage(self) -> Usage:
        return Usage().plus(spend for row in self.rows for spend in row.usage.models)

    @property
    def table(self) -> pd.DataFrame:
        rows = [row | {"flags": " ".join(row["flags"])} for row in self.to_dicts()]
        return pd.DataFrame(rows).infer_objects()

    def to_dicts(self) -> list[dict[str, Any]]:
        """Every row has every key, with None for what it lacks."""
        rows = [row.to_dict() for row in self.rows]
        keys = [key for key in itertools.chain(*rows, self.names) if key not in _OWN_COLUMNS]
        blank = dict.fromkeys([*_OWN_COLUMNS[:2], *keys, *_OWN_COLUMNS[2:]])
        return [blank | row for row in rows]

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def _grid(self) -> Iterator[list[str]]:
        names = list(dict.fromkeys(name for row in self.rows for name in row.results))
        yield ["file", "status", *names]
        for row in self.rows:
            status = "flagged" if row.flags else row.status if row.status in ("ok", NOT_RUN) else "failed"
            yield [row.file, status, *(_written(row.results.get(name)) for name in names)]

    def _notes(self) -> Iterator[str]:
        for row in self.rows:
            problems = [] if row.status in ("ok", NOT_RUN) else [row.status]
            yield from (f"{row.file}: {text}" for text in (*problems, *row.flags))
        yield from self.doubts
        if self.stopped:
            yield f"It ended early. {self.stopped} Apply it again to do the rest."
        if self.usage.total_tokens:
            yield f"The cells' calls: {self.usage}"
        done = sum(row.status == "ok" for row in self.rows)
        yield f"{done} of {count(len(self), 'file')} ok; {self.ran} run now. Table: {self.folder / CSV_NAME}"

    def __repr__(self) -> str:
        return "\n".join([aligned(self._grid()), "", *(aligned([[note]]) for note in self._notes())])

    def _repr_html_(self) -> str:
        head, *body = self._grid()
        return html.fragment(html.table(head, body), html.paragraphs(*self._notes()))


def _written(result: RunResult | None) -> str:
    if result and isinstance(result.value, Table):
        return f"a table of {count(len(result.value.rows), 'row')}"
    return one_line(str(result), 50) if result else ""


def flagged(rows: list[Row], first: dict[str, RunResult], is_other_data: Sequence[bool]) -> list[Row]:
    """`first` are the results of the run that was applied."""
    flags = [list(row.flags) for row in rows]
    for name in dict.fromkeys([*first, *(name for row in rows for name in row.results)]):
        found = {place: row.results.get(name) for place, row in enumerate(rows) if row.status == "ok"}
        for place, result in found.items():
            if result is None and name in first:
                flags[place].append(f"{name} was not recorded.")
            elif result and result.value in _NOT_FINITE:
                flags[place].append(f"{name} is {result.value}.")
        numbers = {place: r for place, r in found.items() if r and r.number is not None}
        for place, median in _outliers(numbers):
            flags[place].append(f"{name} is {numbers[place]}, far from the others' median of {median:.6g}.")
    values = {name: result.value for name, result in first.items()}
    for place, row in enumerate(rows):
        is_same = values == {name: result.value for name, result in row.results.items()}
        if is_same and is_other_data[place] and any(isinstance(value, float) for value in values.values()):
            flags[place].append("Every result equals the first run's, though the data differ.")
    return [dataclasses.replace(row, flags=tuple(own)) for row, own in zip(rows, flags, strict=True)]


def _outliers(found: dict[int, RunResult]) -> Iterator[tuple[int, float]]:
    """By the modified z-score, with a limit that is wider for few values, whose spread is uncertain."""
    values = {place: float(result.number or 0) for place, result in found.items()}
    if len(values) < _FEWEST:
        return
    median = statistics.median(values.values())
    spread = 1.4826 * statistics.median(abs(value - median) for value in values.values()) or abs(median) / 100
    for place, value in values.items():
        if abs(value - median) > max((5 + 25 / len(values)) * spread, 3 * (found[place].error or 0)):
            yield place, median


def stored_items(root: Path, source: Path, name: str, digest: str) -> list[Item]:
    """The rows that the table has from earlier, if they are of this same analysis."""
    path = root / FILE_NAME
    if not path.exists():
        return []
    try:
        stored = json.loads(path.read_bytes())
        check_version(path, stored["version"], VERSION)
        items = [
            Item(**{key: item[key] for key in ("label", "key", "run", "problem")}) for item in stored["items"]
        ]
        is_same, is_ours = stored["analysis"] == digest, (Path(stored["source"]).name, stored["input"])
    except (ValueError, KeyError, TypeError) as error:
        raise FormatError(f"{path} is damaged ({error}). Delete it: the finished runs are kept.") from None
    if not is_same and is_ours != (source.name, name):
        raise UsageError(f"{root} holds the results of another analysis. Choose another folder.")
    return [item for item in items if is_same and not item.problem]


def save(root: Path, source: Path, name: str, digest: str, items: list[Item], rows: list[Row]) -> None:
    whole = Application(root, rows)
    stored = {"version": VERSION, "source": str(source), "input": name, "analysis": digest}
    stored["items"] = [{"label": i.label, "key": i.key, "run": i.run, "problem": i.problem} for i in items]
    stored["rows"] = whole.to_dicts()
    write_atomically(root / FILE_NAME, json.dumps(mask(stored), indent=1) + "\n")
    cells = [
        {spreadsheet_safe(key): _cell(key, value) for key, value in row.items()} for row in whole.to_dicts()
    ]
    text = pd.DataFrame(mask(cells), dtype=object).to_csv(index=False, lineterminator="\n")
    write_atomically(root / CSV_NAME, text)


def _cell(key: str, value: Any) -> Any:
    if isinstance(value, list):
        value = " ".join(value) if key == "flags" else json.dumps(value)
    return spreadsheet_safe(value)
