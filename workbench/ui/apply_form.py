"""Apply to files: a run's analysis on other data, as a table and a plot."""

import threading
from collections import Counter
from pathlib import Path

import ipywidgets as w
import pandas as pd
from markupsafe import Markup

from workbench import applying
from workbench.applying.table import CSV_NAME, NOT_RUN
from workbench.display import figures
from workbench.display.html import Tone, count, file_link, join, notice, pill, tag
from workbench.errors import UsageError
from workbench.evaluation import Progress
from workbench.text import one_line
from workbench.ui import actions, parts
from workbench.ui.frame import Frame
from workbench.ui.table import Table
from workbench.ui.work import Work

_MOST_NOTES, _MOST_LABELS = 10, 30
_TONES: dict[str, Tone] = {"ok": "good", "failed": "bad"}


class ApplyForm(w.VBox):
    def __init__(self, frame: Frame, folder: Path, leading: list[str]) -> None:
        """`leading` are the results that the answer rests on, which come first."""
        self._folder, self._leading = folder, leading
        self._stop = threading.Event()
        self._input = w.Dropdown(
            options=[(f"in place of {name}", name) for name in applying.inputs_of(folder)]
        )
        self._files = parts.Line(
            "A folder or a pattern, such as scans/*.csv; several with ; between", self.start
        )
        self._live = parts.checkbox("Allow the cells' live calls, which may be paid for", "wb-hidden")
        self._work = Work(parts.button("Stop", lambda: self._stop.set(), "wb-link"))
        self._notes, self._plot, self._table = parts.Html(), parts.Html(), Table(self._open)
        self._plotted = w.Dropdown(_dom_classes=["wb-hidden"])
        self._plotted.observe(lambda _: self._draw_plot(), "value")
        self._actions = actions.Actions(frame)
        self._applied: applying.Application | None = None
        title = parts.title(
            "Apply to files", "The run's cells on other data, with no agent. None of your files changes."
        )
        form = parts.row(self._files, self._input, parts.button("Apply", self.start, "wb-primary"))
        if not self._input.options:
            form = parts.Html(
                notice("This run read no file or variable of yours, so there is nothing to replace.")
            )
        shown = (self._work, self._table, self._notes, parts.row(self._plotted), self._plot, self._actions)
        super().__init__(
            [parts.Html(title), form, self._live, *shown], _dom_classes=["wb-column", "wb-card", "wb-reveal"]
        )

    def close(self) -> None:
        self._stop.set()
        super().close()

    def start(self) -> None:
        if self._work.is_busy:
            return
        files = [part.strip().strip("'\"") for part in self._files.value.split(";") if part.strip()]
        name, stop = self._input.value, threading.Event()
        self._stop = stop

        def apply() -> applying.Application:
            return applying.apply(
                self._folder,
                files,
                input=name,
                yes=self._allow,
                progress=self._progress,
                stop=stop,
                quiet=True,
            )

        python = actions.call("workbench.apply", str(self._folder), files, input=name)
        self._work.start("Applying…", apply, lambda applied: self._show(applied, python))

    def _allow(self, question: str) -> bool:
        if not self._live.value:
            parts.reveal(self._live)
            raise UsageError(f"{question} To go ahead, tick the box and apply again.")
        return True

    def _progress(self, progress: Progress) -> None:
        self._work.progress("Files", progress.finished, progress.total)

    def _show(self, applied: applying.Application, python: str) -> None:
        self._applied = applied
        names = list(dict.fromkeys(name for row in applied for name in row.results))
        places = {name: place for place, name in enumerate(self._leading)}
        names.sort(key=lambda name: places.get(name.replace("_", " "), len(places)))
        numeric = [name for name in names if any(_number(row, name) is not None for row in applied)]
        columns = {
            f"{name} ": pd.Series([_Shown.of(row, name) for row in applied], dtype=object) for name in names
        }
        self._table.show(
            pd.DataFrame(
                {"file": [row.file for row in applied], "status": list(map(_status, applied)), **columns}
            ),
            {
                "status": lambda status: pill(status, _TONES.get(status, "warn")),
                **dict.fromkeys(columns, str),
            },
        )
        self._notes.show(parts.in_view(_notes(applied)))
        self._plotted.options = [(f"Plot {name}", name) for name in numeric]
        self._plotted.index = 0 if numeric else None
        parts.reveal(self._plotted, len(numeric) > 1)
        self._draw_plot()
        self._actions.offer(
            applied.table, "applied", f"{python}.table", "Find the trends and outliers in this table."
        )

    def _open(self, position: int) -> None:
        assert self._applied
        row = self._applied[position]
        if row.folder:
            self._work.say(
                tag(
                    "div",
                    "wb-links",
                    file_link(f"Open the notebook for {row.file}", row.folder / "run.ipynb"),
                )
            )
        else:
            self._work.say(notice(f"{row.file}: {row.status}"))

    def _draw_plot(self) -> None:
        name = self._plotted.value
        self._plot.show(parts.in_view(_plot(self._applied, name)) if self._applied and name else "")


class _Shown(float):
    """A result that sorts as its number, and reads as its words."""

    words = ""

    @classmethod
    def of(cls, row: applying.Row, name: str) -> "_Shown | str":
        words = one_line(str(row.results.get(name, "")), 50)
        if (number := _number(row, name)) is None:
            return words
        shown = cls(number)
        shown.words = words
        return shown

    def __str__(self) -> str:
        return self.words


def _number(row: applying.Row, name: str) -> float | None:
    return row.results[name].number if name in row.results else None


def _status(row: applying.Row) -> str:
    return "flagged" if row.flags else row.status if row.status in ("ok", NOT_RUN) else "failed"


def _notes(applied: applying.Application) -> Markup:
    problems = [
        f"{row.file}: {text}"
        for row in applied
        for text in (*[row.status] * (row.status not in ("ok", NOT_RUN)), *row.flags)
    ]
    if len(problems) > _MOST_NOTES:
        problems[_MOST_NOTES:] = [f"And {len(problems) - _MOST_NOTES} more, which {CSV_NAME} has."]
    problems += applied.doubts
    problems += [f"It ended early. {applied.stopped} Apply again to do the rest."] * bool(applied.stopped)
    tally = ", ".join(f"{number:,} {status}" for status, number in Counter(map(_status, applied)).items())
    done = f"{count(len(applied), 'file')}: {tally}."
    spent = f"The cells' calls: {applied.usage}" if applied.usage.total_tokens else None
    total = tag("div", "wb-meta", done, file_link(f"Open {CSV_NAME}", applied.folder / CSV_NAME), spent)
    return tag("div", "wb-section", notice(join(["\n".join(problems)])) if problems else None, total)


def _plot(applied: applying.Application, name: str) -> Markup:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 2.4), dpi=200, layout="constrained")
    axes = figure.subplots()
    unit = None
    for is_flagged, colour in ((False, "#2563c0"), (True, "#c77700")):
        rows = [
            (x, row.results[name])
            for x, row in enumerate(applied, 1)
            if _number(row, name) is not None and bool(row.flags) == is_flagged
        ]
        if rows:
            unit = rows[0][1].unit
            errors = [result.error if isinstance(result.error, int | float) else 0 for _, result in rows]
            values = [float(result.number or 0) for _, result in rows]
            axes.errorbar(
                [x for x, _ in rows],
                values,
                errors,
                fmt="o",
                color=colour,
                ms=4,
                label="flagged" if is_flagged else None,
            )
            if is_flagged:
                figure.legend(loc="outside upper right")
    axes.set_ylabel(f"{name} ({unit})" if unit else name, parse_math=False)
    axes.set_xlim(0.5, len(applied) + 0.5)
    if len(applied) <= _MOST_LABELS:
        labels = [one_line(Path(row.file).name, 24) for row in applied]
        axes.set_xticks(
            range(1, len(labels) + 1), labels, rotation=30, ha="right", fontsize=8, parse_math=False
        )
    else:
        axes.set_xlabel("file, in the table's first order")
    axes.spines[["top", "right"]].set_visible(False)
    return tag(
        "div",
        "wb-applied",
        figures.image(figures.png_base64(figure, facecolor="white"), f"{name}, for each file"),
    )
