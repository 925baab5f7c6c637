"""Searching for papers, and looking one up."""

import dataclasses
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from workbench import settings
from workbench.errors import Throttled, Unavailable, UsageError
from workbench.tools.cache import cached, digest
from workbench.tools.literature import arxiv, scholar
from workbench.tools.literature.paper import Paper, PaperId, identify
from workbench.tools.registry import tool
from workbench.tools.research import arguments

_METHODS = ("auto", "semantic_scholar", "arxiv", "paper_finder_infer", "paper_finder_fast")
_SHORT_LIST = 10
_LONGEST_QUERY = 1000
_CACHE_VERSION = 1  # part of each file's path, so that releases never read each other's entries


@tool(group="literature")
def search_papers(query: str, top_k: int = 10, method: str = "auto") -> pd.DataFrame:
    """Papers for some keywords: id, title, year, abstract.

    The best `top_k` (at most 1,000), with `authors`, `url` and `has_text` too. `method` is 'semantic_scholar',
    'arxiv' or 'auto', which turns to arXiv, and says so, if Semantic Scholar is down or throttled.
    `attrs["source"]` names the service that answered. A run's report can cite these papers.
    """
    source, papers = _search(query, top_k, method, with_text=False)
    for paper in papers:
        paper.note_as_fetched()
    columns = ["id", "title", "year", "authors", "abstract", "url", "has_text"]
    table = pd.DataFrame([[getattr(paper, name) for name in columns] for paper in papers], columns=columns)
    table["year"] = table["year"].astype("Int64")
    table.attrs["source"] = source
    return table


@tool(group="literature", main=False)
def find_paper_ids(search_query: str | None = None, top_k: int = 10, method: str = "auto") -> list[str]:
    """The ids of the best `top_k` papers for some keywords. A list of 10 or fewer holds only papers with a PDF.

    `method` is as in `search_papers`; 'paper_finder_infer' and 'paper_finder_fast' mean 'auto'.
    """
    short = arguments.count("top_k", top_k, 1, scholar.MOST_RESULTS) <= _SHORT_LIST
    return [paper.id for paper in _search(search_query, top_k, method, with_text=short)[1]]


@tool(group="literature", main=False)
def get_paper_details(
    corpus_id: str | int,
    fields: Sequence[str] = ("title", "isOpenAccess", "openAccessPdf"),
    max_retries: int = scholar.ATTEMPTS,
) -> dict[str, Any]:
    """A paper's `fields`, as Semantic Scholar names them: title, abstract, authors, year, venue, citationCount…

    The id is a Semantic Scholar corpus id, an arXiv id or a DOI. For an arXiv id, arXiv answers if it has all
    the fields. An unknown paper raises `NotFound`, and a service that fails `max_retries` times `Unavailable`.
    """
    name = identify(corpus_id)
    wanted = [field.strip() for field in (fields.split(",") if isinstance(fields, str) else fields)]
    if name.kind == "arxiv" and all(field in _FROM_ARXIV for field in wanted):
        paper = look_up(name)
        return {field: _FROM_ARXIV[field](paper) for field in wanted}
    record = scholar.details(name, wanted, arguments.count("max_retries", max_retries, 0, 100) or 1)
    scholar.as_paper(name.value, record).note_as_fetched()
    asked = {field.partition(".")[0] for field in wanted}
    return {field: value for field, value in record.items() if field in asked or field == "paperId"}


_FROM_ARXIV: dict[str, Any] = {
    "title": lambda paper: paper.title,
    "abstract": lambda paper: paper.abstract,
    "authors": lambda paper: [{"authorId": None, "name": name} for name in paper.authors],
    "year": lambda paper: paper.year,
    "url": lambda paper: paper.url,
    "isOpenAccess": lambda paper: True,
    "openAccessPdf": lambda paper: {"url": paper.pdf_url},
}


def look_up(name: PaperId) -> Paper:
    """The paper, noted as one that the run has fetched."""

    def fetch() -> dict[str, Any]:
        if name.kind == "arxiv":  # the id may name a version
            found = dataclasses.replace(arxiv.details(name.value), id=name.value, arxiv_id=name.value)
        else:
            found = scholar.as_paper(name.value, scholar.details(name))
        return dataclasses.asdict(found)

    paper = Paper(**cached(cache_path("details", name), fetch))
    paper.note_as_fetched()
    return paper


def _search(query: Any, top_k: int, method: str, with_text: bool) -> tuple[str, list[Paper]]:
    if not isinstance(query, str) or not re.search(r"\w", query) or len(query) > _LONGEST_QUERY:
        raise UsageError(f"Give a few keywords to search for, in at most {_LONGEST_QUERY:,} characters.")
    if method not in _METHODS:
        raise UsageError(f"method must be 'auto', 'semantic_scholar' or 'arxiv', not {method!r}.")
    count = arguments.count("top_k", top_k, 1, scholar.MOST_RESULTS)
    if method != "arxiv":
        try:
            papers = scholar.search(query, page_size=100 if with_text else count)
            return "Semantic Scholar", _first(count, (p for p in papers if p.has_text or not with_text))
        except (Throttled, Unavailable) as error:
            if method == "semantic_scholar":
                raise
            print(f"{error} Searching arXiv instead.", file=sys.stderr)
    return "arXiv", _first(count, arxiv.search(query, count))


def _first(count: int, papers: Iterable[Paper]) -> list[Paper]:
    distinct: dict[str, Paper] = {}
    for paper in papers:
        distinct.setdefault(paper.id, paper)
        if len(distinct) == count:
            break
    return list(distinct.values())


def cache_path(kind: str, key: object) -> Path:
    # The addresses count, or a stand-in's papers would later pass for real ones.
    name = digest(scholar.base_url(), arxiv.base_url(), key, length=32)
    return settings.home() / "literature" / f"v{_CACHE_VERSION}" / kind / f"{name}.json"
