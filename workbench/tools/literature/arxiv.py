"""arXiv's query API, which answers with an Atom feed, and its PDFs."""

import re
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, ParseError

from workbench import settings
from workbench.calls import http
from workbench.errors import NotFound, ServiceError, Unavailable
from workbench.tools.literature.paper import Paper, tidy
from workbench.tools.literature.rate_limit import ARXIV_THROTTLES, turn_at

_ATOM = "{http://www.w3.org/2005/Atom}"
_CLIENT = http.Client(
    "arXiv",
    remedy="Check the network and WORKBENCH_ARXIV_URL, or try again later.",
    pace=turn_at,
    throttles=ARXIV_THROTTLES,
)
_OPERATORS_AND_FILLERS = re.compile(
    r"and|or|not|andnot|an?|the|of|in|on|for|to|with|by|is|are|do|does|how|what"
)


def base_url() -> str:
    return (settings.setting("WORKBENCH_ARXIV_URL") or "https://export.arxiv.org").rstrip("/")


def pdf_url(arxiv_id: str) -> str:
    return f"{base_url()}/pdf/{quote(arxiv_id)}"


def search(query: str, count: int) -> list[Paper]:
    """The best papers that hold every word of `query`. The words are never read as arXiv's query syntax."""
    words = re.findall(r"\w+", query.lower())
    terms = [word for word in words if not _OPERATORS_AND_FILLERS.fullmatch(word)] or words
    return _query(
        search_query=" AND ".join(f"all:{term}" for term in terms), max_results=count, sortBy="relevance"
    )


def details(arxiv_id: str) -> Paper:
    for paper in _query(id_list=arxiv_id, max_results=1):
        return paper
    raise NotFound(f"arXiv has no paper {arxiv_id}. Check the id.")


def _query(**params: Any) -> list[Paper]:
    from defusedxml import DefusedXmlException, ElementTree

    response = _CLIENT.get(f"{base_url()}/api/query", params, allow=[400])
    try:
        feed = ElementTree.fromstring(response.content)
    except (ParseError, DefusedXmlException):
        feed = None
    if feed is None or feed.tag != f"{_ATOM}feed":
        raise Unavailable(
            "arXiv did not answer with an Atom feed. Check WORKBENCH_ARXIV_URL, or try again later."
        )
    entries = feed.findall(f"{_ATOM}entry")
    for entry in entries:
        if "/api/errors" in _text(entry, "id"):  # an error comes as a feed with one entry
            raise ServiceError(f"arXiv refused the request: {_text(entry, 'summary')}.")
    return [_paper(entry) for entry in entries if "/abs/" in _text(entry, "id") and _text(entry, "title")]


def _paper(entry: Element) -> Paper:
    name = re.sub(r"v\d+$", "", _text(entry, "id").partition("/abs/")[2])
    year = _text(entry, "published")[:4]
    return Paper(
        id=name,
        title=_text(entry, "title"),
        authors=[_text(author, "name") for author in entry.findall(f"{_ATOM}author")],
        year=int(year) if year.isdecimal() else None,
        abstract=_text(entry, "summary"),
        url=f"https://arxiv.org/abs/{quote(name)}",
        arxiv_id=name,
        pdf_url=pdf_url(name),
    )


def _text(element: Element, name: str) -> str:
    return tidy(element.findtext(f"{_ATOM}{name}"))
