"""A draft with its numbers, citations and papers annotated, ready to become text or HTML.

Each marked span is swapped for a placeholder that Markdown leaves alone, and its markup goes in last.
So no markup of ours passes through the parser, and none of the model's gets round it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from workbench.display import formulas, sanitize
from workbench.runs.history import History
from workbench.runs.numbers import drafts, sentences
from workbench.runs.numbers.trace import Checked, Number, Trace, Tracer, Where
from workbench.runs.report import papers
from workbench.runs.report.papers import Paper
from workbench.runs.results import Placed

_WITHIN_A_NUMBER = re.compile(r"(?<=[±×]) | (?=[±×])|(?<=[0-9⁰¹²³⁴-⁹]) (?!\[|to )")
_PLACEHOLDER = re.compile("\ue000([0-9]+)\ue001")
_BY_DOUBT = ("untraced", "accepted", "computed", "stated")
_PERCENT = r"\%"
_DEGREES = re.compile("°[CF]?")  # which no mark should part from its number
_ADDRESS = re.compile(r"https?://[^\s<>]+")


@dataclass(frozen=True)
class _Mark:
    start: int
    end: int
    text: str
    html: Markup


class Marked:
    """`markdown` has the placeholders. A number links to `#cell-N`, which the page must have."""

    def __init__(self, draft: str, where: Where, history: History, fetched: Sequence[Paper]) -> None:
        self._tracer = Tracer(history)
        checked = Checked(draft, where, history, self._tracer)
        draft = checked.set.opaque
        self._draft, self._cell_count = draft, len(history.cells)
        self._parser = sanitize.parser().disable(["link", "image", "reference"])
        self.numbers: list[Number] = checked.numbers
        self.references: list[Paper] = []
        self._title_end = title.end() if (title := drafts.TITLE.match(draft)) else 0
        marks = [*map(self._placed, checked.set.placed), *self._papers(fetched), *self._citations()]
        marks = [*self._numbers(checked.traces, marks), *marks, *self._title_note(checked.traces)]
        self.references += [paper for paper in fetched if paper not in self.references]

        self._marks: list[_Mark] = []
        pieces, position = [], 0
        for mark in sorted(marks, key=lambda mark: mark.start):
            if mark.start >= position:
                pieces += [draft[position : mark.start], f"\ue000{len(self._marks)}\ue001"]
                position = mark.end
                self._marks.append(mark)
        self.markdown = "".join([*pieces, draft[position:]])

    def text(self, part: str, unbroken: bool = False) -> str:
        """A part of `markdown`, with its marks in words. `unbroken` ties a number to its error and unit."""

        def words(found: re.Match[str]) -> str:
            text = self._marks[int(found[1])].text
            return _WITHIN_A_NUMBER.sub("\u00a0", text) if unbroken and "$" not in text else text

        return _PLACEHOLDER.sub(words, part)

    def html(self, part: str, inline: bool = False) -> Markup:
        rendered = self._parser.renderInline(part) if inline else self._parser.render(part)
        return Markup(_PLACEHOLDER.sub(lambda found: self._marks[int(found[1])].html, rendered))

    def cell_link(self, cell: int, words: str, kind: str = "", title: str = "") -> Markup:
        attributes = Markup(' class="{}"').format(kind) if kind else Markup()
        attributes += Markup(' title="{}"').format(title) if title else Markup()
        if 0 < cell <= self._cell_count:
            return Markup('<a href="#cell-{}"{}>{}</a>').format(cell, attributes, words)
        return Markup("<span{}>{}</span>").format(attributes, words)

    def _numbers(self, traces: list[Trace], others: list[_Mark]) -> Iterator[_Mark]:
        """A formula is marked whole, together with the numbers in it or reaching into it."""
        spans: list[tuple[int, int, Trace | None]] = [(t.start, t.end, t) for t in traces]
        spans += [(*formula.span(), None) for formula in formulas.find(self._draft)]
        groups: list[list[tuple[int, int, Trace | None]]] = []
        for span in sorted(spans, key=lambda span: span[0]):
            if groups and span[0] < max(end for _, end, _ in groups[-1]):
                groups[-1].append(span)
            else:
                groups.append([span])
        for group in groups:
            start, end = group[0][0], max(end for _, end, _ in group)
            within = [trace for _, _, trace in group if trace]
            if len(within) < len(group):
                yield self._number(start, end, *self._formula(start, end, others), within)
            else:  # it stops short of any emphasis that ends between a value and its error
                end += len(degrees[0]) if (degrees := _DEGREES.match(self._draft, end)) else 0
                words = re.split(r"(?<!\*)\*++(?=\s*[±+])", self._draft[start:end])[0]
                yield self._number(start, start + len(words), words, Markup.escape(words), within)

    def _formula(self, start: int, end: int, others: list[_Mark]) -> tuple[str, Markup]:
        """A stretch of the draft that has a formula, as text and as HTML. Marks in it are set as words."""
        text = source = self._draft[start:end]
        inside = sorted((m for m in others if start <= m.start and m.end <= end), key=lambda m: -m.start)
        for index, mark in enumerate(inside):
            left, right = mark.start - start, mark.end - start
            text = rf"{text[:left]}\text{{{mark.text.replace('%', _PERCENT)}}}{text[right:]}"
            source = f"{source[:left]}\\text{{\ue000{index}\ue001}}{source[right:]}"
        rendered = self._parser.renderInline(source)
        return text, Markup(_PLACEHOLDER.sub(lambda found: inside[int(found[1])].html, rendered))

    def _number(self, start: int, end: int, text: str, shown: Markup, traces: list[Trace]) -> _Mark:
        """Of several numbers, the least sound decide the mark. In a title it has no label: see `_title_note`."""
        status = next((s for s in _BY_DOUBT if any(trace.number.status == s for trace in traces)), None)
        worst = [trace for trace in traces if trace.number.status == status]
        is_formula = shown != Markup.escape(text)
        title = "\n".join(f"{t.number.text}: " * is_formula + self._origin(t) for t in traces)
        label = "typed" if status == "stated" else status or ""
        label += ": " + "; ".join(trace.number.text for trace in worst) if is_formula else ""
        label = "" if start < self._title_end or status in (None, "computed") else label
        if status in ("untraced", "accepted"):
            html = _warning(shown, label, title, status)
        elif status:
            kind = f"{status} formula" if is_formula else status
            html = self.cell_link(worst[0].number.cell or 0, shown, kind, title)
        else:
            html = shown
        return _Mark(start, end, f"{text} [{label}]" if label else text, html)

    def _origin(self, trace: Trace) -> str:
        number = trace.number
        if number.status == "computed":
            return f"Cell {number.cell} shows: {self._tracer.line(trace)}"
        if number.status == "stated":
            return (
                f"Typed in {f'the code of cell {number.cell}' if number.cell else 'the task'}, not computed"
            )
        if number.status == "accepted":
            return f"Not traced to a cell. Accepted by the user: {number.reason}"
        doubt = self._tracer.doubt(trace)
        return f"Not traced: {doubt}" if doubt else "Not traced to the output of a successful cell"

    def _title_note(self, traces: list[Trace]) -> Iterator[_Mark]:
        """A title reads on unbroken, and its untraced numbers are named after it."""
        untraced = [
            t.number.text for t in traces if t.start < self._title_end and t.number.status == "untraced"
        ]
        if untraced:
            label = f"untraced: {'; '.join(untraced)}"
            end = len(self._draft[: self._title_end].rstrip("#* "))
            yield _Mark(end, end, f" [{label}]", Markup(" ") + _warning("", label, "No cell shows this"))

    def _placed(self, span: Placed) -> _Mark:
        text, shown = span.text, re.sub(r"(?<![\w)])-(?=[0-9∞])", "−", span.text)
        if span.result is None:
            html = _warning(text, "untraced", span.problem)
        elif span.is_label:
            html = Markup.escape(text)
        elif span.typed:
            text += " [typed]" * (span.start >= self._title_end)
            parts = " and ".join(span.result.constants)
            title = f"The {parts} of {span.result.name}: typed in the code, not computed"
            html = self.cell_link(span.result.cell, shown, "stated", title)
        else:
            title = f"The result {span.result.name}, recorded by cell {span.result.cell}"
            kind = "computed placed" + " words" * isinstance(span.result.value, str)
            html = self.cell_link(span.result.cell, shown, kind, title)
        return _Mark(span.start, span.end, text, html)

    def _citations(self) -> Iterator[_Mark]:
        without_addresses = _ADDRESS.sub(lambda address: " " * len(address[0]), self._draft)
        for found in sentences.CITATION.finditer(without_addresses):
            if re.match(r"\([a-z]+:", found[0]):  # it places a figure or a table
                continue
            if found.start() < self._title_end and found[0][0] in "[(":
                yield _Mark(len(self._draft[: found.start()].rstrip(" ")), found.end(), "", Markup())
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


def _warning(words: str, label: str, title: str, kind: str = "untraced") -> Markup:
    small = Markup("<small> {}</small>").format(label) if label else ""
    return Markup('<mark class="{}" title="{}">{}{}</mark>').format(kind, title, words, small)
