"""A draft with its numbers, citations and papers annotated, ready to become text or HTML.

Each marked span is swapped for a placeholder that Markdown leaves alone, and its markup goes in last.
So no markup of ours passes through the parser, and none of the model's gets round it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from workbench.display import sanitize
from workbench.runs.history import History
from workbench.runs.numbers import sentences
from workbench.runs.numbers.trace import Checked, Number, Trace, Tracer, Where
from workbench.runs.report import papers
from workbench.runs.report.papers import Paper
from workbench.runs.results import Placed

_PLACEHOLDER = re.compile("\ue000([0-9]+)\ue001")
_ADDRESS = re.compile(r"https?://[^\s<>]+")


@dataclass(frozen=True)
class _Mark:
    start: int
    end: int
    text: str
    html: Markup


class Marked:
    """`markdown` has the placeholders. Without `linked`, there is no appendix for a number to lead to."""

    def __init__(
        self, draft: str, where: Where, history: History, fetched: Sequence[Paper], linked: bool
    ) -> None:
        self._tracer = Tracer(history)
        checked = Checked(draft, where, history, self._tracer)
        draft = checked.set.opaque
        self._draft, self._cell_count, self._linked = draft, len(history.cells), linked
        self._parser = sanitize.parser().disable(["link", "image", "reference"])
        self.numbers: list[Number] = checked.numbers
        self.references: list[Paper] = []
        marks = [*map(self._number, checked.traces), *map(self._placed, checked.set.placed)]
        marks += [*self._papers(fetched), *self._citations()]
        self.references += [paper for paper in fetched if paper not in self.references]

        self._marks: list[_Mark] = []
        pieces, position = [], 0
        for mark in sorted(marks, key=lambda mark: mark.start):
            if mark.start >= position:
                pieces += [draft[position : mark.start], f"\ue000{len(self._marks)}\ue001"]
                position = mark.end
                self._marks.append(mark)
        self.markdown = "".join([*pieces, draft[position:]])

    def text(self, part: str) -> str:
        """A part of `markdown`, with its marks in words."""
        return _PLACEHOLDER.sub(lambda found: self._marks[int(found[1])].text, part)

    def html(self, part: str, inline: bool = False) -> Markup:
        rendered = self._parser.renderInline(part) if inline else self._parser.render(part)
        return Markup(_PLACEHOLDER.sub(lambda found: self._marks[int(found[1])].html, rendered))

    def cell_link(self, cell: int, words: str, kind: str = "", title: str = "") -> Markup:
        attributes = Markup(' class="{}"').format(kind) if kind else Markup()
        attributes += Markup(' title="{}"').format(title) if title else Markup()
        if self._linked and 0 < cell <= self._cell_count:
            return Markup('<a href="#cell-{}"{}>{}</a>').format(cell, attributes, words)
        return Markup("<span{}>{}</span>").format(attributes, words)

    def _number(self, trace: Trace) -> _Mark:
        number, cell = trace.number, trace.number.cell or 0
        text = shown = number.text.replace("\\times", "×").replace("\\", "")
        if number.status == "computed":
            html = self.cell_link(cell, shown, "computed", f"Cell {cell} shows: {self._tracer.line(trace)}")
        elif number.status == "stated":
            source = f"the code of cell {cell}" if cell else "the task"
            text += " [typed]"
            html = self.cell_link(cell, shown, "stated", f"Typed in {source}, not computed")
        else:
            text += " [untraced]"
            html = _warning(shown, "untraced", "Not traced to the output of a successful cell")
        return _Mark(trace.start, trace.start + len(number.text), text, html)

    def _placed(self, span: Placed) -> _Mark:
        text, shown = span.text, re.sub(r"(?<![\w)])-(?=[0-9∞])", "−", span.text)
        if span.result is None:
            html = _warning(text, "untraced", span.problem)
        elif span.is_label:
            html = Markup.escape(text)
        elif span.typed:
            text += " [typed]"
            parts = " and ".join(span.result.constants)
            title = f"The {parts} of {span.result.name}: typed in the code, not computed"
            html = self.cell_link(span.result.cell, shown, "stated", title)
        else:
            title = f"The result {span.result.name}, recorded by cell {span.result.cell}"
            html = self.cell_link(span.result.cell, shown, "computed placed", title)
        return _Mark(span.start, span.end, text, html)

    def _citations(self) -> Iterator[_Mark]:
        without_addresses = _ADDRESS.sub(lambda address: " " * len(address[0]), self._draft)
        for found in sentences.CITATION.finditer(without_addresses):
            if re.match(r"\([a-z]+:", found[0]):  # it places a figure or a table
                continue
            html = Markup()
            for piece in re.split("([0-9]+)", found[0]):
                html += self.cell_link(int(piece), piece) if piece.isdigit() else piece
            if found[0][0] in "[(":
                html = Markup('<span class="cite">{}</span>').format(html)
            yield _Mark(found.start(), found.end(), found[0], html)

    def _papers(self, fetched: Sequence[Paper]) -> Iterator[_Mark]:
        for found in papers.MENTION.finditer(self._draft):
            meant = papers.meant_by(found, fetched)
            known = [paper for paper in meant if paper]
            if found["author"] and known and re.match(r"\)? ?\[paper", self._draft[found.end() :][:9]):
                continue
            self.references += [paper for paper in dict.fromkeys(known) if paper not in self.references]
            if len(known) < len(meant):
                words = found[0].strip("<>")
                html = _warning(words, "not fetched", "This run did not fetch this paper")
                yield _Mark(found.start(), found.end(), f"{words} [not fetched]", html)
                continue
            places = [self.references.index(paper) + 1 for paper in known]
            words = f"{found[0]} " if found["author"] else ""
            links = Markup(", ").join(Markup('<a href="#paper-{0}">{0}</a>').format(n) for n in places)
            text = f"{words}[{', '.join(map(str, places))}]"
            yield _Mark(found.start(), found.end(), text, Markup("{}[{}]").format(words, links))


def _warning(words: str, label: str, title: str) -> Markup:
    return Markup('<mark class="untraced" title="{}">{}<small> {}</small></mark>').format(title, words, label)
