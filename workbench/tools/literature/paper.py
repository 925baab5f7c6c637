"""The `Paper` record, and the parsing of paper ids and addresses."""

import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from workbench.calls import recorder
from workbench.errors import UsageError
from workbench.text import one_line, printable

_FORMS: list[tuple[Literal["arxiv", "corpus", "doi"], str]] = [
    (
        "arxiv",
        r"(?:arxiv: ?|(?:https?://)?(?:\w+\.)?arxiv\.org/(?:abs|pdf)/)?"
        r"((?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?)(?:\.pdf)?",
    ),
    ("corpus", r"(?:corpus ?id: ?)?(\d{1,18})"),
    ("doi", r"(?:doi: ?|https?://(?:dx\.)?doi\.org/)?(10\.\d{4,9}/(?!.*/\.\.?(?:/|$))(?!\.)[!-~]{1,200})"),
]


class PaperId(NamedTuple):
    kind: Literal["arxiv", "corpus", "doi"]
    value: str


def identify(given: Any) -> PaperId:
    if isinstance(given, float):
        raise UsageError(f"Give the paper's id as a string: as a number, {given} may have lost a zero.")
    for kind, form in _FORMS:
        if match := re.fullmatch(form, str(given).strip(), re.IGNORECASE | re.ASCII):
            return PaperId(kind, match[1])
    raise UsageError(
        f"{one_line(repr(given), 80)} is not a paper's id. Give a Semantic Scholar corpus id ('13756489'), "
        "an arXiv id ('1706.03762') or a DOI; search_papers finds them."
    )


@dataclass(frozen=True)
class Paper:
    id: str
    title: str
    authors: list[str]
    year: int | None
    abstract: str
    url: str
    arxiv_id: str | None
    pdf_url: str | None

    @property
    def has_text(self) -> bool:
        return bool(self.arxiv_id or self.pdf_url)

    def note_as_fetched(self) -> None:
        """Let a run's report cite this paper. It is marked `pays` so as to be stored inside another call too."""
        reference = {
            name: getattr(self, name) for name in ("id", "title", "authors", "year", "url", "arxiv_id")
        }
        recorder.call("paper", self.id, lambda: reference, "pays")


def tidy(text: Any) -> str:
    """A service's text on one line; nothing if it sent something else."""
    return " ".join(printable(text).split()) if isinstance(text, str) else ""
