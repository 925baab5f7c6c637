"""Search results: `Passage` and `Results`."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from workbench.calls.records import storable
from workbench.display.html import fragment, paragraphs, preformatted, tag
from workbench.text import shorten

WEAK = "Nothing matches well, so the documents may not cover this. Other words may find more."


@storable("docs.Passage")
@dataclass(frozen=True)
class Passage:
    """A piece of a document, and where it stands."""

    file: str  # relative to its folder; a built-in page starts with "workbench:"
    heading: str  # from the outermost in, joined by " > "
    text: str
    first_line: int = 0  # 0 where lines have no meaning
    last_line: int = 0
    part: str = ""  # "page 3" or "cell 5", within which the lines are counted
    origin: str = ""  # folder, added, synced or built-in; for other sources, the service
    score: float = 0.0

    @property
    def citation(self) -> str:
        """File, heading and lines, in words."""
        one = self.first_line == self.last_line
        lines = f"line {self.first_line}" if one else f"lines {self.first_line}-{self.last_line}"
        return ", ".join(filter(None, [self.file, self.heading, self.part, lines if self.first_line else ""]))

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def _repr_html_(self) -> str:
        return fragment(self._html())

    def _html(self, is_open: bool = False) -> str:
        return tag("details", "", tag("summary", "", self.citation), preformatted(self.text), open=is_open)


@storable("docs.Results")
@dataclass(frozen=True, repr=False)
class Results:
    """The passages found, best first, usable as a list. `notices` tells of limits and of poor matches."""

    passages: list[Passage]
    notices: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Passage]:
        return iter(self.passages)

    def __len__(self) -> int:
        return len(self.passages)

    def __getitem__(self, position: int) -> Passage:
        return self.passages[position]

    def __str__(self) -> str:
        shown = [f"[{number}] {passage.citation}\n{passage.text}" for number, passage in enumerate(self, 1)]
        return "\n\n".join(shown) or "No passage matches."

    def __repr__(self) -> str:
        return "\n\n".join([*self.notices, shorten(str(self), 10_000)])

    def _repr_html_(self) -> str:
        shown = [passage._html(is_open=True) for passage in self] or [paragraphs("No passage matches.")]
        return fragment(paragraphs(*self.notices), *shown)
