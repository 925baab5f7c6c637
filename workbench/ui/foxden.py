"""The FOXDEN panel: one query from a question and filters, its datasets, and what is done with them."""

import json
from collections.abc import Callable

import pandas as pd
from markupsafe import Markup

from workbench.display.html import join, notice, pill, tag
from workbench.display.tables import minute
from workbench.errors import ConfigurationError
from workbench.text import SUGGESTION, corrected
from workbench.tools import foxden
from workbench.tools.foxden import Answer, Plan
from workbench.tools.foxden.node.catalogue import STAND_IN
from workbench.tools.foxden.questions import REMEMBERED, value_counts
from workbench.tools.foxden.records import brief
from workbench.ui import actions, lookup, parts, remedies
from workbench.ui.foxden_dataset import LABELS, DatasetCard
from workbench.ui.foxden_selection import Selection
from workbench.ui.frame import Frame, Panel
from workbench.ui.links import Link, Links
from workbench.ui.table import Table

Counts = dict[str, dict[str, int]]

_FILTERS = {
    "keywords": ("Keywords", "e.g. CeO2, LaB6"),
    "beamline": ("Beamline", "e.g. 3a, 4b"),
    "cycle": ("Cycle", "e.g. 2025-1"),
    "technique": ("Technique", "e.g. tomography"),
    "beam_energy": ("Energy, keV", "e.g. >70 or 50-90"),
}
_LISTED = ("beamline", "cycle", "technique")
_FIRST_VALUES, _MOST_VALUES = 6, 200
_EXAMPLES = [
    "List all datasets",
    "CeO2 calibration scans above 50 keV",
    "In situ tension tests at beamline 3a",
]


class FOXDEN(Panel):
    def __init__(self, frame: Frame) -> None:
        self.question = parts.Line("Ask for datasets in plain English", self.search)
        self.filters = {
            name: parts.Line(hint, self.search, label) for name, (label, hint) in _FILTERS.items()
        }
        self._actions = actions.Actions(frame)
        self._lists = parts.on_link(parts.Html(), self._toggle)
        self._headline, self._notes = parts.column(), parts.Html()
        self._datasets, self._others = Table(self._open, self._on_select), Table()
        self._selection = Selection(self._actions, self._is_current)
        self._card = DatasetCard(self._actions, self._on_close)
        self._results = parts.column(self._lists, self._headline, self._datasets, self._others, self._notes)
        self._work = lookup.Lookup(self._results, self._card, self._actions)
        self._empty = parts.examples(
            "Find beamline datasets",
            "A list is complete, or says that it is not. These examples switch on the demo services.",
            parts.each(self._run_example, _EXAMPLES),
        )
        self._earlier: list[Answer] = []
        self._asked: tuple[str, dict[str, str]] = ("", {})
        self._services: object = None
        buttons = [parts.button("Search", self.search, "wb-primary"), parts.button("Clear", self.clear)]
        super().__init__(
            frame,
            parts.row(self.question, *buttons),
            parts.row(*self.filters.values(), classes="wb-fields wb-even"),
            *(self._work, self._empty, self._results, self._selection, self._card, self._actions),
        )
        self.add_class("wb-tools")

    @property
    def is_busy(self) -> bool:  # type: ignore[override]
        return self._selection.is_publishing

    def on_show(self) -> None:
        """Open on every dataset, if there is a source. Rows from another source do not stay."""
        if self._services == lookup.services():
            return
        self._services = lookup.services()
        self._earlier = []
        self._datasets.show(pd.DataFrame())
        self._selection.choose([], offered=False)
        self._card.close_card()
        for widget in (self._results, self._actions):
            parts.reveal(widget, False)
        parts.reveal(self._empty)
        self.question.value = ""
        self._find("", _if_configured)

    def _is_current(self) -> bool:
        """Whether the rows are from the source that is now set, which a cell may have changed."""
        was_current = self._services == lookup.services()
        self.on_show()
        return was_current

    def clear(self) -> None:
        self._earlier = []
        for field in (self.question, *self.filters.values()):
            field.value = ""
        self.search()

    def _run_example(self, question: str) -> None:
        if self.frame.use_demo(True):
            self.on_show()
            self.ask(question)

    def ask(self, question: str) -> None:
        self.question.value = question
        self.search()

    def search(self) -> None:
        """The question and the filters, as they are shown, are one query."""
        question = self.question.value.strip()
        self.on_show()
        self.question.value, earlier = question, list(self._earlier)
        last = earlier.pop() if earlier and question == self._asked[0] else None
        if not question or (last and last.tables and self._given() != self._asked[1]):
            self._find(question, lambda given: foxden.narrow(last if question else None, **given), earlier)
        else:
            model = self.frame.model
            self._find(
                question,
                lambda given: foxden.ask(question, earlier, filters=given, model=model, allow_actions=False),
                earlier,
            )

    def show_answer(self, question: str, answer: Answer) -> None:
        """Go on from another panel's answer. Its query is run again, since the source may have changed."""
        for field in self.filters.values():
            field.value = ""
        self.question.value = question
        self._find(question, lambda _: foxden.narrow(answer))

    def _given(self) -> dict[str, str]:
        return {name: text for name, field in self.filters.items() if (text := field.value.strip())}

    def _find(
        self,
        question: str,
        find: Callable[[dict[str, str]], Answer | None],
        earlier: list[Answer] | None = None,
    ) -> None:
        given = self._given()

        def search() -> tuple[Answer | None, Counts]:
            answer = find(given)
            return answer, value_counts(answer, _LISTED, given) if answer else {}

        def show(found: tuple[Answer | None, Counts]) -> None:
            if answer := found[0]:
                self._earlier, self._asked = [*(earlier or []), answer][-REMEMBERED - 1 :], (question, given)
                self._show(answer, found[1])

        self._work.start("Searching…", search, show)

    def _show(self, answer: Answer, counts: Counts) -> None:
        table, links = answer.table, Links()
        asked = {name for call in answer.plan.calls for name in call.arguments} if answer.plan else set()
        are_datasets = "graph" in table.columns
        self._datasets.show(_brief(table, asked).rename(columns=LABELS) if are_datasets else pd.DataFrame())
        self._others.show(pd.DataFrame() if are_datasets else table)
        self._lists.show(_lists(counts, self._asked[1]))
        # What bears on whether the rows can be trusted, or what to ask instead, goes above them.
        notes = [note for note in answer.notes if note != STAND_IN]
        urgent = [note for note in notes if not answer.complete or table.empty or SUGGESTION.search(note)]

        def suggestion(name: str) -> Link:
            return links.to(self.ask, corrected(answer.question, name) or name)

        above = [_headline(answer), *(lookup.message(note, "warn", suggestion) for note in urgent)]
        if looser := answer.suggestion:
            link = links.to(self._find, self._asked[0], lambda _: looser)
            above.append(
                notice(join(["A looser query: ", link(looser.python), f". {looser.headline}"]), "info")
            )
        parts.replace(self._headline, links.around(parts.Html(tag("div", "wb-section", *above))))
        self._notes.show(remedies.notes(note for note in notes if note not in urgent))
        self._card.close_card()
        parts.reveal(self._empty, False)
        parts.reveal(self._results)
        self._on_select()

    def _toggle(self, clicked: str) -> None:
        name, value = json.loads(clicked)
        chosen = _listed(self.filters[name].value)
        others = [each for each in chosen if each.casefold() != value.casefold()]
        self.filters[name].value = ", ".join(others + [value] * (others == chosen))
        self.search()

    def _on_select(self) -> None:
        table = self._earlier[-1].table if self._earlier else pd.DataFrame()
        has_rows = "graph" in table.columns and not table.empty
        self._selection.choose(
            list(table["graph"].iloc[self._datasets.selected]) if has_rows else [], has_rows
        )
        self._on_close()

    def _on_close(self) -> None:
        """Offer the table, or its selected rows."""
        plan = self._earlier[-1].plan if self._earlier else None
        if not plan or not plan.calls:
            parts.reveal(self._actions, False)
            return
        table, rows, python = self._earlier[-1].table, self._datasets.selected, Plan(calls=plan.calls).python
        if len(plan.calls) > 1:
            python = f"import pandas as pd\npd.concat({python}).drop_duplicates(ignore_index=True)"
        if 0 < len(rows) < len(table):
            table, python = table.iloc[rows], f"{python}.iloc[{rows}]"
        python = f"from workbench.tools import foxden\n{python}"
        self._actions.offer(table, "datasets", python, "Investigate this table of FOXDEN datasets.")

    def _open(self, position: int) -> None:
        if self._is_current():
            self._card.open_dataset(self._earlier[-1].table["graph"].iloc[position])


def _if_configured(filters: dict[str, str]) -> Answer | None:
    try:
        return foxden.narrow(None, **filters)
    except ConfigurationError:  # a search says what to set
        return None


def _listed(text: str) -> list[str]:
    return [value.strip() for value in text.split(",") if value.strip()]


def _lists(counts: Counts, given: dict[str, str]) -> Markup:
    """Each field's values with their counts. A click adds one to its filter, or takes it out."""

    def row(name: str) -> Markup:
        chosen = [value.casefold() for value in _listed(given.get(name, ""))]
        links = [
            parts.link(
                join([value.replace("_", " "), " ", tag("span", "wb-muted", f"({number:,})")]),
                json.dumps([name, value]),
                aria_pressed=str(value.casefold() in chosen).lower(),
            )
            for value, number in sorted(
                counts[name].items(), key=lambda pair: pair[0].casefold() not in chosen
            )
        ]
        rest = tag("div", "wb-choices", *links[_FIRST_VALUES:_MOST_VALUES])
        more = tag("details", "", tag("summary", "", f"{len(links[_FIRST_VALUES:_MOST_VALUES])} more"), rest)
        return tag("div", "wb-choices", *links[:_FIRST_VALUES], more if links[_FIRST_VALUES:] else None)

    rows: dict[str, object] = {name: row(name) for name in counts if counts[name]}
    return tag("div", "wb-lists", parts.facts(rows)) if rows else Markup()


def _brief(table: pd.DataFrame, asked: set[str]) -> pd.DataFrame:
    """The columns that tell datasets apart, beginning with a name to click on."""
    shown = brief(table, asked - {"graph"})
    first = next((name for name in ("sample_name", "sample") if name in shown.columns), "graph")
    shown = pd.concat([table[first], shown.drop(columns=[first, "graph"], errors="ignore")], axis="columns")
    if "technique" in shown.columns:  # as words, which can wrap
        shown["technique"] = shown["technique"].astype(object).str.replace("_", " ")
    return shown


def _headline(answer: Answer) -> Markup:
    marks: list[object] = []
    if answer.tables:
        marks.append(pill("complete", "good") if answer.complete else pill("incomplete", "bad"))
        marks += [pill("simulated", "warn")] * answer.stand_in
        if fetched := answer.tables[0].attrs.get("fetched_at"):
            marks.append(f"as of {minute(pd.Timestamp(fetched))}")
    query = Plan(calls=answer.plan.calls).python if answer.plan else ""
    return join(
        [
            parts.title(answer.headline, *marks),
            tag("div", "", tag("code", "", query)) if query else None,
            tag("div", "", answer.summary) if answer.summary else None,
        ]
    )
