"""The FOXDEN panel: find datasets by a question or by filters, look at them, download and process them."""

from collections.abc import Callable

import ipywidgets as w
import pandas as pd
from markupsafe import Markup

from workbench.display.html import count, notice, pill, tag
from workbench.display.tables import json_cell
from workbench.tools import foxden
from workbench.tools.foxden import Answer, Call, Dataset, Download, Plan, Processing
from workbench.tools.foxden.node.catalogue import STAND_IN
from workbench.tools.foxden.questions import REMEMBERED
from workbench.tools.foxden.records import brief
from workbench.ui import actions, parts
from workbench.ui.frame import Frame, Panel
from workbench.ui.table import Table
from workbench.ui.work import Work

_FILTERS = {
    "keywords": ("Keywords", "e.g. CeO2"),
    "beamline": ("Beamline", "e.g. 3a"),
    "cycle": ("Cycle", "e.g. 2025-1"),
    "technique": ("Technique", "e.g. tomography"),
    "beam_energy": ("Energy, keV", "e.g. >70 or 25..30"),
}
_ACRONYMS = {"did": "DID", "btr": "BTR", "pi": "PI"}
_EXAMPLES = [
    "List all datasets",
    "CeO2 calibration scans above 50 keV",
    "In situ tension tests at beamline 3a",
]


class FOXDEN(Panel):
    def __init__(self, frame: Frame) -> None:
        self.question = parts.Line("Ask for datasets in plain English", self.ask)
        self._filters = {
            name: parts.Line(hint, self.filter, label) for name, (label, hint) in _FILTERS.items()
        }
        self._processor = w.Text(
            placeholder="Processor: metadata_summary, FILE.py:FUNCTION or a notebook", continuous_update=False
        )
        self._work, self._acting, self._actions = Work(), Work(), actions.Actions(frame)
        self._headline, self._notes = parts.Html(), parts.Html()
        self._datasets, self._others = Table(self._open, self._on_select), Table()
        self._buttons = [parts.button("Download", self.download), parts.button("Process…", self.process)]
        self._selection = parts.row(*self._buttons, self._processor, classes="wb-hidden")
        self._card = parts.column(classes="wb-card wb-hidden")
        self._empty = parts.examples(
            "Find beamline datasets",
            "A list is complete, or says that it is not. These examples switch on the demo services.",
            parts.each(self._run_example, _EXAMPLES),
        )
        self._earlier: list[Answer] = []
        self._table = pd.DataFrame()
        super().__init__(
            frame,
            parts.row(self.question, parts.button("Search", self.ask, "wb-primary")),
            parts.row(
                *self._filters.values(), parts.button("Filter", self.filter), classes="wb-fields wb-even"
            ),
            *(self._work, self._empty, self._headline, self._datasets, self._others, self._notes),
            *(self._selection, self._acting, self._card, self._actions),
        )

    def _run_example(self, question: str) -> None:
        if self.frame.use_demo(True):
            self.question.value = question
            self.ask()

    def ask(self) -> None:
        question, earlier = self.question.value, list(self._earlier)
        self._find(lambda: foxden.ask(question, earlier, model=self.frame.model, allow_actions=False))

    def filter(self) -> None:
        given = {name: text for name, field in self._filters.items() if (text := field.value.strip())}
        call = Call("datasets", given)
        self._find(lambda: Answer(str(call), Plan(calls=[call]), [call.run()]))

    def _find(self, find: Callable[[], Answer]) -> None:
        self._work.start("Searching the node…", find, self._show)

    def _show(self, answer: Answer) -> None:
        self._earlier = [*self._earlier, answer][-REMEMBERED:]
        self._table = table = answer.table
        calls = answer.plan.calls if answer.plan else []
        query = Plan(calls=calls).python
        are_datasets = "graph" in table.columns
        asked = {name for call in calls for name in call.arguments}
        self._datasets.show(
            _brief(table, asked).rename(columns=_ACRONYMS) if are_datasets else pd.DataFrame()
        )
        self._others.show(pd.DataFrame() if are_datasets else table)
        self._headline.show(_headline(answer, query))
        self._notes.show(parts.notes(note for note in answer.notes if note != STAND_IN))
        parts.reveal(self._selection, are_datasets and not table.empty)
        for widget in (self._empty, self._card, self._actions):
            parts.reveal(widget, False)
        self._on_select()

    def _on_select(self) -> None:
        for button in self._buttons:
            button.disabled = not self._datasets.selected
        plan = self._earlier[-1].plan
        if plan and plan.calls:
            rows, python = self._datasets.selected, actions.imported(Plan(calls=plan.calls).python)
            if 0 < len(rows) < len(self._table):
                python += f".iloc[{rows}]" if len(plan.calls) == 1 else ""
            table = self._table.iloc[rows] if rows else self._table
            self._actions.offer(table, "datasets", python, "Investigate this table of FOXDEN datasets.")

    def _selected(self) -> list[str]:
        return list(self._table["graph"].iloc[self._datasets.selected])

    def _show_card(self, *children: w.Widget, asking: bool = False) -> None:
        parts.replace(self._card, *children)
        parts.mark(self._card, "wb-asking", asking)
        parts.reveal(self._card, bool(children))

    def _open(self, position: int) -> None:
        graph = self._table["graph"].iloc[position]
        self._work.start("Reading the metadata…", lambda: foxden.metadata(graph), self._show_metadata)

    def _show_metadata(self, dataset: Dataset) -> None:
        values = {
            _ACRONYMS.get(name, name.replace("_", " ")): json_cell(value)
            for name, value in dataset.metadata.items()
        }
        capped = (
            None
            if dataset.complete
            else notice("The node capped this dataset's triples: some may be missing.")
        )
        title = parts.title(values.get("sample name") or "Dataset", count(len(dataset.triples), "triple"))
        self._show_card(
            parts.Html(title, capped), parts.Html(parts.facts(values)), Table().show(dataset.observations)
        )
        python = actions.call("foxden.metadata", dataset.did)
        self._actions.offer(dataset, "dataset", python, "Investigate this FOXDEN dataset.")

    def download(self) -> None:
        graphs = self._selected()

        def show(saved: Download) -> None:
            self._show_card(
                parts.Html(_outcome(saved.lines(), saved.ok)), Table().show(saved.table[["file", "raw_data"]])
            )
            python = actions.call("foxden.download", graphs)
            self._actions.offer(saved, "download", python, "Investigate these downloaded FOXDEN datasets.")

        self._acting.start(
            f"Downloading {count(len(graphs), 'dataset')}…", lambda: foxden.download(graphs), show
        )

    def process(self) -> None:
        graphs, processor = self._selected(), self._processor.value.strip() or None
        python = actions.call("foxden.process", graphs, processor=processor)
        self._acting.start(
            f"Processing {count(len(graphs), 'dataset')}. Nothing is written to the node yet…",
            lambda: foxden.process(graphs, processor),
            lambda done: self._show_processing(done, python),
        )

    def _show_processing(self, done: Processing, python: str) -> None:
        def publish() -> None:
            self._show_card()
            # The yes is to this preview. If the node has changed meanwhile, the new one is shown.
            self._acting.start(
                "Publishing…",
                lambda: foxden.publish(done, yes=lambda preview: preview == done.preview),
                lambda published: self._show_processing(published, python),
            )

        shown = [
            parts.Html(_outcome(done.lines(), done.ok)),
            Table().show(done.table[["parent", "status", "detail"]]),
        ]
        if done.preview:
            question, _, details = done.preview.partition("\n")
            buttons = [
                parts.button("Publish", publish, "wb-primary"),
                parts.button("Do not publish", self._show_card),
            ]
            shown += [
                parts.Html(parts.title(question), tag("pre", "wb-preview", details)),
                parts.row(*buttons),
            ]
        self._show_card(*shown, asking=bool(done.preview))
        self._actions.offer(
            done, "processing", python, "Investigate these results of processing FOXDEN datasets."
        )


def _brief(table: pd.DataFrame, asked: set[str]) -> pd.DataFrame:
    """The columns that tell datasets apart, beginning with a name to click on."""
    shown = brief(table, asked - {"graph"})
    first = next((name for name in ("sample_name", "sample") if name in shown.columns), "graph")
    return pd.concat([table[first], shown.drop(columns=[first, "graph"], errors="ignore")], axis="columns")


def _headline(answer: Answer, query: str) -> Markup:
    marks = (
        [pill("complete", "good") if answer.complete else pill("incomplete", "bad")] if answer.tables else []
    )
    marks += [pill("simulated", "warn")] * answer.stand_in
    looser = answer.suggestion and f"A looser query: {answer.suggestion.python}. {answer.suggestion.headline}"
    return tag(
        "div",
        "wb-section",
        parts.title(answer.headline, *marks),
        tag("div", "", tag("code", "", query)) if query else None,
        tag("div", "", answer.summary) if answer.summary else None,
        notice(looser, "info") if looser else None,
    )


def _outcome(lines: list[str], ok: bool) -> Markup:
    return notice(
        tag("b", "", lines[0]) + "".join(f"\n{line}" for line in lines[1:20]), "good" if ok else "bad"
    )
