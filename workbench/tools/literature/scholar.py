"""Semantic Scholar's Graph API. A search gives 100 papers a page, and its first 1,000 results only."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from workbench import settings
from workbench.calls import http
from workbench.errors import NotFound, Throttled, Unavailable
from workbench.tools.literature.paper import Paper, PaperId, tidy
from workbench.tools.literature.rate_limit import turn_at

MOST_RESULTS = 1000
FIELDS = ("corpusId", "title", "authors", "year", "abstract", "url", "externalIds", "openAccessPdf")
ATTEMPTS = 3
_PAGE = 100
_PREFIXES = {"arxiv": "ARXIV", "corpus": "CorpusId", "doi": "DOI"}


def base_url() -> str:
    return (settings.setting("WORKBENCH_S2_URL") or "https://api.semanticscholar.org/graph/v1").rstrip("/")


def search(query: str, page_size: int) -> Iterator[Paper]:
    """The papers that match, best first, fetched as they are needed."""
    offset = 0
    while offset < MOST_RESULTS:
        page = _get(
            "paper/search",
            query=query.replace("-", " "),  # a hyphenated term matches nothing
            fields=",".join(FIELDS),
            offset=offset,
            limit=min(page_size, _PAGE, MOST_RESULTS - offset),
        )
        records = page.get("data", [] if page.get("total") == 0 or offset else None)
        if not isinstance(records, list):
            raise _not_understood()
        for record in records:
            if isinstance(record, dict) and (name := record.get("corpusId")):
                yield as_paper(str(name), record)
        if not records or not page.get("next"):
            return
        offset += len(records)


def details(name: PaperId, fields: Sequence[str] = (), attempts: int = ATTEMPTS) -> dict[str, Any]:
    """The paper's record, with `fields` and with those that describe any `Paper`."""
    path = f"paper/{_PREFIXES[name.kind]}:{quote(name.value)}"
    try:
        record = _get(path, attempts, fields=",".join(dict.fromkeys([*fields, *FIELDS])))
    except NotFound:
        raise NotFound(f"Semantic Scholar has no paper {name.value}. Check the id.") from None
    if "title" not in record:
        raise _not_understood()
    return record


def as_paper(name: str, record: dict[str, Any]) -> Paper:
    return Paper(
        id=name,
        title=tidy(record.get("title")),
        authors=[author for entry in record.get("authors") or [] if (author := _part(entry, "name"))],
        year=record.get("year") if isinstance(record.get("year"), int) else None,
        abstract=tidy(record.get("abstract")),
        url=_web(record.get("url"))
        or f"https://api.semanticscholar.org/CorpusID:{record.get('corpusId', name)}",
        arxiv_id=_part(record.get("externalIds"), "ArXiv") or None,
        pdf_url=_web(_part(record.get("openAccessPdf"), "url")),
    )


def _part(value: Any, key: str) -> str:
    return tidy(value.get(key)) if isinstance(value, dict) else ""


def _web(url: Any) -> str | None:
    return tidy(url) if tidy(url).startswith(("http://", "https://")) else None


def _get(path: str, attempts: int = ATTEMPTS, **params: Any) -> dict[str, Any]:
    key = settings.setting("S2_API_KEY")
    client = http.Client(
        "Semantic Scholar",
        {"x-api-key": key} if key else {},
        attempts=attempts,
        patience=30,
        remedy="Check the network and WORKBENCH_S2_URL, or try again later.",
        login_remedy="Check S2_API_KEY.",
        pace=turn_at,
    )
    url = f"{base_url()}/{path}"
    try:
        answer = client.get(url, params).json()
    except Throttled as error:
        advice = "" if key else " Requests with no key share one limit, so set S2_API_KEY."
        raise Throttled(f"{error}{advice}") from None
    if not isinstance(answer, dict):
        raise _not_understood()
    return answer


def _not_understood() -> Unavailable:
    return Unavailable("Semantic Scholar's answer is not that of its Graph API. Check WORKBENCH_S2_URL.")
