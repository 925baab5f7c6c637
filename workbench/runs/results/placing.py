"""Sets named results in the model's text, where it wrote `{{name}}`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from workbench.kernel.results import Table
from workbench.runs.history import History
from workbench.runs.results import notation, rounding, tables
from workbench.runs.results.standing import RunResult, current
from workbench.text import one_line

_PLACEHOLDER = re.compile(r"\{\{ *(\w[^{}\n]{0,100}?)(?::(,?\.[0-9]{1,2}[efg%]))? *\}\}")
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_TEX_ARGUMENT = re.compile(r"(?:\\[A-Za-z]+|[\^_]|[^}]\})\Z")
_MARKDOWN = re.compile(r"[|$*_`\[\]<>\\#]")
_PARTS = ("value", "error", "interval", "p")


@dataclass(frozen=True)
class Placed:
    """A span of the set text. With no `result`, `problem` tells the model why nothing could be placed."""

    start: int
    text: str
    result: RunResult | None
    typed: bool = False  # whether any of what it shows is a constant in the code
    problem: str = ""
    is_label: bool = False  # a table's heading, or a word in it

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class SetText:
    text: str
    placed: tuple[Placed, ...]

    def objections(self, history: History) -> list[str]:
        """For the model: why each name could not be placed, and which can be."""
        problems = list(dict.fromkeys(span.problem for span in self.placed if span.problem))
        names = one_line(", ".join(current(history)), 1_000) if problems else ""
        return problems and [*problems, f"The results that stand: {names or 'none'}."]

    @property
    def opaque(self) -> str:
        """`text`, of the same length, with nothing in a placed span that Markdown would act on."""
        characters = list(self.text)
        for span in self.placed:
            characters[span.start : span.end] = _MARKDOWN.sub("·", span.text)
        return "".join(characters)


def place(template: str, history: History, unrounded: bool = False) -> SetText:
    """`template` with the run's results in it. With `unrounded`, each value stands alone and has all its digits."""
    if "{{" not in template:
        return SetText(template, ())
    results, text, placed, position = current(history), "", [], 0
    code = [range(*found.span()) for found in _CODE.finditer(template)]
    for found in _PLACEHOLDER.finditer(template):
        name, part = _split(found[1].replace("\\_", "_"), results)
        is_quoted = any(found.start() in span for span in code) or _TEX_ARGUMENT.search(
            template, max(found.start() - 20, 0), found.start()
        )
        if found.start() < position or (is_quoted and name not in results):
            continue
        text += template[position : found.start()]
        position = found.end()
        result = results.get(name)
        if problem := _problem(name, part, result, history):
            placed.append(Placed(len(text), f"[no result: {found[1]}]", None, problem=problem))
            text += placed[-1].text
            continue
        assert result
        if isinstance(result.value, Table) and part != "p":
            text = text.rstrip() + "\n\n" if text.strip() else ""
            for piece, kind in _table(result.value, result):
                if kind:
                    placed.append(Placed(len(text), piece, result, kind == "typed", is_label=kind == "label"))
                text += piece
            position += len(re.match(r"[.,;]?\s*", template[position:])[0])  # type: ignore[index]
            text += "\n" if position < len(template) else ""
            continue
        spec = found[2] or ""
        if unrounded and not spec:
            part, spec = (
                part or "value",
                "d" if type(result.value) is int and part in ("", "value") else ".12g",
            )
        shown = {part} if part else {"value", "error"}
        words = notation.written(result, part, spec)
        placed.append(Placed(len(text), words, result, not shown.isdisjoint(result.constants)))
        text += words
        position = _past_repeats(template, position, result, part, words)
    return SetText(text + template[position:], tuple(placed))


def _split(words: str, results: Mapping[str, RunResult]) -> tuple[str, Any]:
    name, _, part = words.rpartition(".")
    return (name, part) if words not in results and name and part in _PARTS else (words, "")


def _problem(name: str, part: str, result: RunResult | None, history: History) -> str:
    if result:
        return f"{name} was recorded with no {part}." if part and getattr(result, part) is None else ""
    for cell in reversed(history.cells):
        if cell.outcome and any(recorded.name == name for recorded in cell.outcome.results):
            why = "which was withdrawn, retried or replanned away" if cell.ok else "which failed"
            return f"{name} was recorded in cell {cell.number}, {why}, so it no longer stands."
    if re.search(r"[^\w .-]", name):
        return f"{name} is no name. Only a name, its part and a format such as :.2f can be placed."
    return f"No cell recorded a result called {name}."


def _table(table: Table, result: RunResult) -> Iterator[tuple[str, str]]:
    """A Markdown table in pieces, each a "number", "typed", a "label" or, with no kind, the table's own markup."""
    columns = tables.columns(table)
    for number, row in enumerate(zip(*([c.heading, *c.entries] for c in columns), strict=True)):
        words = table.rows[number - 1] if number else row
        for entry, column in zip(row, columns, strict=True):
            is_typed = result.typed or any(f"column {label}" in result.constants for label in column.labels)
            is_number = entry not in words and re.match(r"\(?-?[0-9]", entry)
            yield "| ", ""
            yield entry.replace("|", "¦"), "label" if not is_number else "typed" if is_typed else "number"
            yield " ", ""
        yield "|\n", ""
        if number == 0:
            yield "|" + "".join("--:|" if column.is_numeric else "---|" for column in columns) + "\n", ""
    if result.unit:
        yield from [("\nUnit: ", ""), (rounding.symbol(result.unit), "label"), ("\n", "")]


def _past_repeats(template: str, position: int, result: RunResult, part: str, words: str) -> int:
    """The error and the unit are part of `{{name}}`, so the model's own, right after it, are passed over."""
    repeats = [] if part else [rf" ?(?:±|\+/-) ?\{{\{{ *{re.escape(result.name)}\.error *\}}\}}"]
    spellings = (result.unit, rounding.symbol(result.unit)) if result.unit else ()
    if words.endswith(spellings):
        repeats.append(rf" ?(?:{'|'.join(map(re.escape, spellings))})(?![\w/^⁻-])")
    for pattern in repeats:
        if found := re.compile(pattern).match(template, position):
            position = found.end()
    return position
