"""The Evaluations panel: run a file of tasks, read the table, and compare two evaluations."""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable
from pathlib import Path

import ipywidgets as w
import pandas as pd
from markupsafe import Markup

from workbench import evaluation
from workbench.display.html import count, file_link, join, notice, tag
from workbench.errors import UsageError
from workbench.evaluation import Evaluation, Progress, job_options, page, records
from workbench.evaluation.resume import SettingsChanged
from workbench.runs import journal
from workbench.text import dollars, one_line
from workbench.ui import actions, charts, parts
from workbench.ui.frame import Frame, Panel
from workbench.ui.table import Table
from workbench.ui.work import Work

_SHARES = {
    "correct": "Correct",
    "traced": "Numbers traced",
    "verified": "Verified",
    "average score": "Judged score",
    "rubric": "Rubric",
}
_MOST_NAMED = 30
_FORMATS = {
    "outcome": page.outcome,
    "traced": lambda share: "" if pd.isna(share) else f"{share:.0%}",
    "verified": lambda verified: "" if pd.isna(verified) else "yes" if verified else "no",
    "cost": lambda cost: "" if pd.isna(cost) else dollars(cost),
    "seconds": lambda seconds: "" if pd.isna(seconds) else f"{seconds:,.1f}",
}


class Evaluations(Panel):
    def __init__(self, frame: Frame) -> None:
        self._file = parts.field("Task file", "tiny, standard, or a CSV or JSON file").add_class("wb-wide")
        self._model = parts.field("Model", "default", frame.model or "")
        self._folder = parts.field("Results folder", "automatic")
        self._workers = parts.field("Workers", "1").add_class("wb-narrow")
        self._cap = parts.field("Batch cap, $", "none").add_class("wb-narrow")
        self._judge = parts.checkbox("Judge", value=True)
        self._sandbox = parts.checkbox("Sandbox")
        self._start = parts.button("Run", self.start, "wb-primary")
        self._stop = threading.Event()
        self._running, self._reading = Work(parts.button("Stop", self._halt, "wb-link")), Work()
        self._progress, self._summary, self._links = parts.Html(), parts.Html(), parts.Html()
        self._chosen, self._other = w.Dropdown(), w.Dropdown()
        self._attempts, self._actions = Table(self._open), actions.Actions(frame)
        self._comparison, self._attempt = parts.column(), parts.column(classes="wb-card wb-hidden")
        self._empty = parts.examples(
            "Score the agent on a batch of tasks",
            "Each task runs as a notebook of its own. The tiny set plays recorded turns, and needs no key.",
            {"Run the tiny set": self._run_example},
        )
        choosing = parts.row(self._chosen, self._other, self._links)
        self._results = parts.column(
            *(choosing, self._summary, self._comparison, self._attempts, self._attempt, self._actions),
            classes="wb-hidden",
        )
        self._shown: Evaluation | None = None
        self._table = pd.DataFrame()
        self._filling = False
        self._chosen.observe(lambda change: None if self._filling else self._list(change.new), "value")
        self._other.observe(lambda change: None if self._filling else self._compare_with(change.new), "value")
        fields = (
            self._file,
            self._model,
            self._folder,
            self._workers,
            self._cap,
            self._judge,
            self._sandbox,
            self._start,
        )
        form = parts.row(*fields, classes="wb-fields wb-even wb-form")
        super().__init__(
            frame, form, self._running, self._progress, self._reading, self._empty, self._results
        )

    def on_show(self) -> None:
        if self._shown is None:
            self._list(None)

    def _run_example(self) -> None:
        self._file.value, self._model.value = "tiny", ""
        self.start()

    def start(self) -> None:
        """Running a file again goes on where it stopped."""
        if self._start.disabled:
            return
        file, model, folder = (
            field.value.strip() or None for field in (self._file, self._model, self._folder)
        )
        workers, cap, judge = self._workers.value, self._cap.value, self._judge.value
        sandbox = self._sandbox.value
        stop = self._stop = threading.Event()

        def run() -> pd.DataFrame:
            try:
                if file is None:
                    raise UsageError("Name a task file, or one of the bundled sets: tiny or standard.")
                evaluate = functools.partial(
                    evaluation.run_evaluation,
                    file,
                    sandbox=sandbox,
                    model=model,
                    judge=judge,
                    workers=int(parts.number("The number of workers", workers, whole=True) or 1),
                    batch_cost=parts.number("The batch's cap", cap),
                    progress=self._show_progress,
                    stop=stop,
                    quiet=True,
                )
                return _in_named_folder(evaluate, folder) if folder else _in_own_folder(evaluate, file)
            finally:
                self._start.disabled = self.is_busy = False
                self._progress.show()
                self._running.say("")

        self._start.disabled = self.is_busy = True
        parts.reveal(self._empty, False)
        self._running.start("Running the tasks…", run, lambda table: self._list(Path(table.attrs["folder"])))

    def _halt(self) -> None:
        self._stop.set()
        self._running.say(notice("Stopping. Finished tasks are kept, and Run goes on from here.", "info"))

    def _show_progress(self, progress: Progress) -> None:
        spent = f"{count(progress.usage.total_tokens, 'token')} · {dollars(progress.usage.cost)}"
        counts = {**progress.counts, "to go": progress.total - progress.finished}
        title = parts.title(f"{progress.finished:,} of {progress.total:,}", spent)
        self._progress.show(tag("div", "wb-section", title, _outcomes(counts)))

    def _list(self, folder: Path | None) -> None:
        """Show the evaluation in `folder`, or else the latest, and offer the others."""

        def read() -> tuple[list[Evaluation], Markup, dict[tuple[str, str], str]]:
            listed = [Evaluation(folder)] if folder else []
            listed += [other for other in evaluation.find_evaluations() if other.folder != folder]
            return (listed, _summary(listed[0]), _gold_answers(listed[0])) if listed else ([], Markup(), {})

        self._reading.start("Reading the results…", read, lambda found: self._show(*found))

    def _show(self, found: list[Evaluation], summary: Markup, gold: dict[tuple[str, str], str]) -> None:
        if not found:
            return
        self._shown = shown = found[0]
        options = [(f"{one.folder.name} · {one.model}", one.folder) for one in found]
        self._filling = True
        self._chosen.options, self._chosen.index = options, 0
        self._other.options, self._other.index = (
            [("Compare with…", ""), *((f"against {name}", at) for name, at in options[1:])],
            0,
        )
        self._filling = False
        files = {"Open the summary": shown.page, "Open results.csv": shown.folder / "results.csv"}
        self._links.show(
            tag("div", "wb-links", *(file_link(*file) for file in files.items() if file[1].exists()))
        )
        self._summary.show(summary)
        repeats = ["repeat"] * bool(shown.table["repeat"].max() > 1)
        keys = zip(shown.table["tid"], shown.table["task"], strict=True)
        self._table = shown.table.assign(expected=[gold.get(key) for key in keys])
        answers = [name for name in ("answer", "expected") if self._table[name].notna().any()]
        columns = ["tid", *repeats, "outcome", *answers, "task", "traced", "verified", "cost", "seconds"]
        self._attempts.show(self._table[columns].rename(columns={"tid": "id"}), _FORMATS)
        parts.replace(self._comparison)
        python = f"{actions.call('evaluation.Evaluation', str(shown.folder))}.table"
        self._actions.offer(
            shown.table, "results", python, "Investigate where the agent fails in this evaluation."
        )
        parts.reveal(self._other, len(found) > 1)
        parts.reveal(self._attempt, False)
        parts.reveal(self._empty, False)
        parts.reveal(self._results)

    def _compare_with(self, other: Path | str) -> None:
        parts.replace(self._comparison)
        if other and (shown := self._shown):
            self._reading.start("Comparing…", lambda: shown.compare(other), self._show_comparison)

    def _show_comparison(self, comparison: pd.DataFrame) -> None:
        this, other = (comparison.attrs[side].rpartition(", with ") for side in ("this", "other"))
        names = (this[2], other[2]) if this[2] != other[2] else (this[0], other[0])
        names = names if names[0] != names[1] else (names[0], f"{names[1]} (the other)")
        figures = [*names, "difference", "low", "high", "p"]
        changes = {f"{side} with {names[0]}": comparison.attrs[side] for side in ("better", "worse")}
        changed = [
            tag(
                "div",
                "wb-meta",
                f"{words[0].upper()}{words[1:]}:",
                *(parts.link(tid, tid) for tid in tids[:_MOST_NAMED]),
                f"and {len(tids) - _MOST_NAMED} more" if len(tids) > _MOST_NAMED else None,
            )
            for words, tids in changes.items()
            if tids
        ]
        formats = dict.fromkeys(figures, lambda value: "" if pd.isna(value) else f"{value:,.3f}")
        title = f"{comparison.attrs['this']}, against {comparison.attrs['other']}"
        left_out = comparison.attrs["left_out"]
        told = ["Paired by task. Low and high bound the 95% interval of the difference."]
        told += [f"Left out, since the two differ in them: {one_line(', '.join(left_out), 300)}"] * bool(
            left_out
        )
        parts.replace(
            self._comparison,
            parts.on_link(parts.Html(parts.section(title, *changed)), self._open_task),
            Table().show(
                comparison.rename(columns={"this": names[0], "other": names[1]}).reset_index(), formats
            ),
            parts.Html(parts.notes([*told, *comparison.attrs["notices"]])),
        )

    def _open_task(self, tid: str) -> None:
        self._open(self._table["tid"].tolist().index(tid))

    def _open(self, position: int) -> None:
        assert self._shown
        folder, row = self._shown.folder, self._table.iloc[position].dropna()
        facts = {
            name: one_line(str(row[name]), 1_000)
            for name in ("task", "answer", "expected", "summary")
            if name in row
        }
        title = parts.title(row["tid"], _FORMATS["outcome"](row["outcome"]))
        onward = []
        if "run" in row:
            onward.append(parts.button("Open the run", lambda: self._open_run(folder / row["run"])))
        if "notebook" in row:
            link = file_link("Open the notebook", folder / row["notebook"])
            onward.append(parts.Html(tag("div", "wb-links", link)))
        parts.replace(
            self._attempt,
            parts.Html(parts.in_view(title)),
            parts.Html(parts.facts(facts)),
            parts.row(*onward),
        )
        parts.reveal(self._attempt)

    def _open_run(self, run: Path) -> None:
        self._reading.start(
            "Reading the run…",
            lambda: journal.read(run),
            lambda read: self.frame.research().show_run(run, read),
        )


def _in_own_folder(evaluate: Callable[..., pd.DataFrame], file: str) -> pd.DataFrame:
    """Use the first of the file's folders that is new, or has results with these settings."""
    first = job_options.folder(None, job_options.task_file(file), [])
    folders = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
    while True:
        with contextlib.suppress(SettingsChanged):
            return evaluate(eval_dir=next(folders))


def _in_named_folder(evaluate: Callable[..., pd.DataFrame], folder: str) -> pd.DataFrame:
    try:
        return evaluate(eval_dir=folder)
    except SettingsChanged as error:
        raise UsageError(f"{error.args[0]} Name another results folder, or empty that field.") from None


def _gold_answers(shown: Evaluation) -> dict[tuple[str, str], str]:
    manifest = records.Manifest.read(shown.folder / records.MANIFEST)
    return (
        job_options.gold_answers(manifest.task_file, shown.folder) if manifest and manifest.task_file else {}
    )


def _outcomes(counts: dict[str, int]) -> Markup:
    return charts.shares((name, number, page.TONES.get(name, "plain")) for name, number in counts.items())


def _summary(shown: Evaluation) -> Markup:
    means = {name: (mean, interval, n) for name, mean, interval, n in page.means(shown.summary)}
    rates = [
        charts.Rate(_SHARES[name], row["mean"], row["low"], row["high"], ", ".join(means[name][1:]))
        for name, row in shown.summary.iterrows()
        if name in _SHARES
    ]
    spent = [f"{name}: {means[name][0]}" for name in ("cost", "tokens", "seconds") if name in means]
    return tag(
        "div",
        "wb-stack",
        parts.title(shown.name, f"{shown.model} · {count(len(shown.table), 'attempt')}"),
        tag("div", "wb-section", join(map(notice, shown.notices))) if shown.notices else None,
        tag("div", "wb-section", _outcomes(shown.counts), tag("div", "", shown.spending)),
        parts.section("Means by task", charts.rates(rates), parts.notes([" · ".join(spent)]))
        if means
        else None,
    )
