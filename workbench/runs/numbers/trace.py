"""Traces each number to its source: computed by a cell, stated by somebody, or untraced."""

import dataclasses
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from workbench.kernel.results import Table
from workbench.runs import results
from workbench.runs.history import Cell, History
from workbench.runs.numbers import drafts, in_prose, sentences, symbols, units
from workbench.runs.numbers.in_code import TASK, TypedValues
from workbench.runs.numbers.in_output import OutputValues
from workbench.runs.numbers.in_prose import Quantity
from workbench.runs.numbers.readings import Reading
from workbench.runs.numbers.sentences import Passage
from workbench.text import one_line

Status = Literal["placed", "computed", "stated", "untraced", "accepted"]
Where = Literal["report", "summary"]
UNCITED_DIGITS = 3


@dataclass(frozen=True)
class Number:
    """A number in a run's report or summary.

    A `placed` one is a named result, set by Workbench. `cell` is the cell that recorded it, that shows a computed
    number, or whose code has a stated one. It is None for a number that the task states, and for an untraced one.
    An `accepted` one is untraced, and the user has vouched for it with a `reason`.
    """

    text: str
    status: Status
    cell: int | None
    where: Where
    sentence: str
    reason: str = ""


@dataclass(frozen=True)
class Trace:
    """A number, its place in the text, and what the verdict rests on."""

    number: Number
    start: int
    quantity: Quantity
    cited: tuple[int, ...]
    reading: Reading | None = None  # where the cell shows it

    @property
    def end(self) -> int:
        return self.start + self.quantity.end - self.quantity.start


def check(history: History) -> list[Number]:
    """The numbers of the run's report, if it has one, and then those of its summary."""
    tracer = Tracer(history)
    texts: dict[Where, str] = {"report": drafts.final(history.drafts)}
    if history.ending and history.concluded:
        texts["summary"] = drafts.tidy(history.ending.template or history.ending.summary)
    return [
        number for where, text in texts.items() for number in Checked(text, where, history, tracer).numbers
    ]


class Checked:
    """The model's text with its results placed (`set`), and `traces` of the numbers that it typed itself."""

    def __init__(self, template: str, where: Where, history: History, tracer: "Tracer") -> None:
        self.set = results.place(template, history)
        text = self.set.opaque
        own = {at for span in self.set.placed for at in range(span.start, span.end)}
        self.traces = [
            trace
            for trace in tracer.trace(text, where)
            if trace.start not in own
            or any(c.isdigit() and at not in own for at, c in enumerate(trace.number.text, trace.start))
        ]
        found = [(trace.start, trace.number) for trace in self.traces]
        passages = list(sentences.split(text)) if own else []
        for span in self.set.placed:
            if not span.is_label:
                passage = next((p for p in reversed(passages) if p.start <= span.start), None)
                sentence = self.set.text[passage.start :][: len(passage.text)] if passage else span.text
                status: Status = "stated" if span.typed else "placed" if span.result else "untraced"
                cell = span.result.cell if span.result else None
                found.append((span.start, Number(span.text, status, cell, where, one_line(sentence, 400))))
        self.numbers = [number for _, number in sorted(found, key=lambda pair: pair[0])]


class Tracer:
    def __init__(self, history: History) -> None:
        self._history = history
        self._typed = TypedValues(history)
        cells = [cell for cell in reversed(history.cells) if cell.ok]
        self._shown = {cell.number: OutputValues(_shown_by(cell)) for cell in cells if not cell.retracted}
        self._named = {cell.number: OutputValues(_named_by(cell)) for cell in cells if not cell.retracted}
        self._retracted = {cell.number: OutputValues(_shown_by(cell)) for cell in cells if cell.retracted}

    def trace(self, markdown: str, where: Where) -> list[Trace]:
        crystals = bool(symbols.CRYSTALS.search(f"{self._history.task.task}\n{markdown}"))
        traces = [
            self._trace(quantity, passage, where)
            for passage in sentences.split(markdown)
            for quantity in in_prose.find(passage.text, passage.header, crystals)
        ]
        return [
            self._if_accepted(trace) for trace in _with_repeats(traces) if not self._is_a_year(trace.number)
        ]

    def line(self, trace: Trace) -> str:
        """The line of output behind a computed number."""
        if trace.number.cell is None or trace.reading is None:
            return ""
        return self._shown[trace.number.cell].line(trace.reading)

    def showing(self, quantity: Quantity) -> list[int]:
        """The cells that could be cited for `quantity`, latest first."""
        return [cell for cell, shown in self._shown.items() if any(shown.matches(quantity, 1))]

    def doubt(self, trace: Trace) -> str:
        """What is wrong with an untraced number that is nearly in a cell, or nothing."""
        for cell, shown in self._retracted.items():
            if any(shown.matches(trace.quantity, 1 if cell in trace.cited else 2)):
                return f"cell {cell} shows it, but that step was retried or replanned"
        for cell in trace.cited or self._shown:
            if cell in self._shown and (why := self._shown[cell].doubt(trace.quantity)):
                return f"cell {cell} {why}"
        return ""

    def _if_accepted(self, trace: Trace) -> Trace:
        reason = self._history.accepted.get(trace.number.text)
        if trace.number.status != "untraced" or not reason:
            return trace
        return dataclasses.replace(
            trace, number=dataclasses.replace(trace.number, status="accepted", reason=reason)
        )

    def _is_a_year(self, number: Number) -> bool:
        """Whether the run has it only inside a date or a file's name, though the sentence does not say so."""
        if number.status != "untraced" or not re.fullmatch("(?:19|20)[0-9]{2}", number.text):
            return False
        year = re.compile(rf"_{number.text}(?![0-9])|\b{number.text}(?:_|-[01][0-9]-)")
        texts = (text for cell in self._history.cells for text in (cell.task.task, cell.code, cell.text))
        return any(map(year.search, texts))

    def _trace(self, quantity: Quantity, passage: Passage, where: Where) -> Trace:
        cited = passage.citing(quantity.start)
        searches: list[tuple[dict[int, OutputValues], int]]
        if where == "summary":
            searches = [(self._shown, UNCITED_DIGITS), (self._shown, 1)]
        elif cited:
            searches = [(self._among(cited), 1)]
        else:  # named results are few, so that a rounded one, as in a title, needs fewer digits
            searches = [(self._among(passage.nearby), 1), (self._shown, UNCITED_DIGITS), (self._named, 2)]
        status, cell, reading = self._verdict(quantity, searches, cited)
        number = Number(quantity.text, status, cell, where, one_line(passage.text, 400))
        return Trace(number, passage.start + quantity.start, quantity, cited, reading)

    def _among(self, cells: Collection[int]) -> dict[int, OutputValues]:
        return {cell: self._shown[cell] for cell in cells if cell in self._shown}

    def _verdict(
        self,
        quantity: Quantity,
        searches: Iterable[tuple[dict[int, OutputValues], int]],
        cited: Collection[int],
    ) -> tuple[Status, int | None, Reading | None]:
        """`searches` are the cells to look in, each lot with the digits that a match there needs."""

        def could_print(cell: int, typed: int) -> bool:
            """A cell that is cited for a number cannot have it from the code of a later one."""
            return typed <= cell or cell not in cited

        source = spelled = self._typed.spelling_out(quantity)
        is_exact = not (quantity.is_padded or quantity.errors)
        for shown, digits in searches:
            for cell, output in shown.items():
                if spelled is not None and is_exact and could_print(cell, spelled):
                    continue
                for reading in output.matches(quantity, digits, list(shown.values())):
                    typed = self._typed.spelled.get(abs(reading.value))
                    if typed is None or not could_print(cell, typed):
                        return "computed", cell, reading
                    source = typed
        if source is None:
            source = self._typed.mentioning(quantity)
        if source is None:
            return "untraced", None, None
        return "stated", None if source == TASK else source, None


def _shown_by(cell: Cell) -> str:
    """The results that it recorded, as if it had printed them, and its output."""
    tables = (result.value for result in (cell.outcome.results if cell.outcome else ()))
    rows = (row for table in tables if isinstance(table, Table) for row in table.records())
    return "\n".join(
        [_named_by(cell), cell.text, *(", ".join(f"{k}: {v}" for k, v in row.items()) for row in rows)]
    )


def _named_by(cell: Cell) -> str:
    lines = []
    for result in cell.outcome.results if cell.outcome else ():
        if isinstance(result.value, Table):
            continue
        error = "" if result.error is None else f" ± {result.error}"
        unit = f" {result.unit}" if result.unit else ""
        lines.append(f"{result.name} = {result.value}{error}{unit}")
        lines += [f"limit = {limit}{unit}" for limit in result.interval or ()]
        lines += [] if result.p is None else [f"p = {result.p}"]
    return "\n".join(lines)


def _with_repeats(traces: list[Trace]) -> list[Trace]:
    """A figure that is traced by its citation in one place may be repeated in another, such as the title."""
    known = {t.number.text: t for t in traces if t.number.status == "computed" and not t.quantity.p_value}

    def settled(trace: Trace) -> Trace:
        first = known.get(trace.number.text)
        distinctive = trace.quantity.digits >= (UNCITED_DIGITS if trace.cited else 2)
        if trace.number.status != "untraced" or not first or not first.reading or not distinctive:
            return trace
        quantity, reading = trace.quantity, first.reading
        if units.differ(quantity.unit, first.quantity.unit or reading.unit) or reading.error_of is not None:
            return trace
        if reading.value < 0 and -1 not in quantity.signs and in_prose.RISE.search(trace.number.sentence):
            return trace
        number = dataclasses.replace(trace.number, status="computed", cell=first.number.cell)
        return dataclasses.replace(trace, number=number, reading=first.reading)

    return [settled(trace) for trace in traces]
