"""The papers that a run fetched, which are the only ones that its report may refer to."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.calls import store
from workbench.text import one_line, printable

MENTION = re.compile(
    r"(?i:\[papers?[: ] ?(?P<ids>[^\]\n]{1,200})\])"
    r"|(?i:<?https?://(?:[a-z]+\.)*(?:arxiv|doi|semanticscholar)\.org/[^\s<>]*[^\s<>.,;)\]]>?"
    r"|\b(?:arxiv|corpus ?id|doi): ?[0-9][^\s,;)\]]*[^\s.,;)\]])"
    r"|\b(?P<author>[A-Z][^\W\d_]+) et al\.?,? (?P<year>\((?:19|20)[0-9]{2}\)|(?:19|20)[0-9]{2})"
)


@dataclass(frozen=True)
class Paper:
    id: str
    title: str
    authors: tuple[str, ...]
    year: str
    url: str
    arxiv_id: str = ""

    def __str__(self) -> str:
        authors = f"{self.authors[0]} et al." if len(self.authors) > 3 else ", ".join(self.authors)
        credit = " ".join(filter(None, [authors, self.year and f"({self.year})"]))
        return f"{credit.rstrip('.')}. {self.title}" if credit else self.title


def fetched(folder: Path) -> list[Paper]:
    papers: dict[str, Paper] = {}
    for call in store.calls(folder):
        if call.tool == "paper" and call.result:
            fields = call.outcome()
            url = _clean(fields["url"])
            papers[fields["id"]] = Paper(
                id=_clean(fields["id"]),
                title=_clean(fields["title"]) or "Untitled",
                authors=tuple(map(_clean, fields["authors"])),
                year=_clean(fields["year"]),
                url=url if url.startswith(("https://", "http://")) else "",
                arxiv_id=_clean(fields.get("arxiv_id")),
            )
    return list(papers.values())


def meant_by(mention: re.Match[str], papers: Sequence[Paper]) -> list[Paper | None]:
    """The papers that a match of `MENTION` refers to, with None for each that was not fetched."""
    if author := mention["author"]:
        year = mention["year"].strip("()")
        return [next((p for p in papers if p.year == year and _plain(author) in _family_name(p)), None)]
    known = {_key(name): paper for paper in papers for name in (paper.url, paper.arxiv_id, paper.id) if name}
    return [known.get(_key(name)) for name in re.split(r"[,;]| and ", mention["ids"] or mention[0])]


def _plain(name: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", name))).casefold()


def _family_name(paper: Paper) -> list[str]:
    """The last word of its first author's family name, if it has an author."""
    name = "".join(paper.authors[:1]).partition(",")[0]
    words = [_plain(word) for word in re.split(r"[\s'’-]+", name)]
    return [word for word in words if len(word) > 1 and word not in ("jr", "sr", "ii", "iii")][-1:]


def _key(name: str) -> str:
    """An id without the address, prefix or version around it."""
    last = re.split(r"[/: ]", name.strip(" <>/").lower())[-1]
    return re.sub(r"(?:v[0-9]+)?(?:\.pdf)?$", "", last)


def _clean(field: object) -> str:
    return one_line(printable(str(field or "")), 300)
