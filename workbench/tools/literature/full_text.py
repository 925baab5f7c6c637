"""A paper's full text, and a model's summary of it or answers about it."""

import dataclasses
import io

from workbench import models
from workbench.calls import http, recorder
from workbench.errors import AccessDenied, NotFound, ServiceError, UsageError
from workbench.models.messages import DENSE_CHARACTERS_PER_TOKEN
from workbench.models.prompts import render
from workbench.text import one_line, printable, shorten
from workbench.tools.cache import cached
from workbench.tools.literature import arxiv
from workbench.tools.literature.api import cache_path, look_up
from workbench.tools.literature.paper import Paper, identify
from workbench.tools.literature.rate_limit import ARXIV_THROTTLES, turn_at
from workbench.tools.registry import tool

_PDF_HOST = http.Client("The host of the paper's PDF", timeout=60, max_bytes=100 * 2**20, pace=turn_at)


@tool(group="literature", main=False)
def get_paper_text(corpus_id: str | int) -> str:
    """The text of a paper's arXiv or open-access PDF; "" if it has none that can be read without a login.

    A passing failure raises an error, and is not cached. PDFs of up to 100 MiB are read.
    """
    return _text(look_up(identify(corpus_id)))


@tool(group="literature", main=False)
def summarize_paper(corpus_id: str | int, *, model: str | None = None) -> str | None:
    """A model's summary of a paper: context, hypothesis, related work, a sample problem and findings.

    It says so if it rests on the abstract alone or on part of the text. None if there is not even an abstract.
    """
    paper = look_up(identify(corpus_id))
    text, caveat = _material(paper, model)
    if not text:
        return None
    request = render("literature/summary", paper=paper, text=text, caveat=caveat)
    path = cache_path("summaries", [models.resolve(model).label, request])
    summary = cached(path, lambda: _ask(request, model))
    heading = f"Title: {paper.title}\nAuthors: {', '.join(paper.authors) or 'unknown'}"
    return "\n\n".join(filter(None, [heading, summary, caveat]))


@tool(group="literature")
def ask_paper(corpus_id: str | int, question: str, *, model: str | None = None) -> str:
    """A model answers from that paper's text. Cite only papers that you fetched.

    The answer says so if it rests on the abstract alone, or on as much of the text as fits the model.
    """
    if not isinstance(question, str) or not question.strip():
        raise UsageError("Give a question to ask of the paper.")
    paper = look_up(identify(corpus_id))
    text, caveat = _material(paper, model)
    if not text:
        raise NotFound(
            f"Paper {paper.id} has no open text and no abstract. Ask another, or read it at {paper.url}."
        )
    answer = _ask(
        render("literature/question", paper=paper, text=text, caveat=caveat, question=question), model
    )
    return f"{answer}\n\n{caveat}".strip()


def _ask(request: str, model: str | None) -> str:
    return models.complete(request, model=model, soft_temperature=0).strip()


def _material(paper: Paper, model: str | None) -> tuple[str, str]:
    """What the model gets to read, and a caveat unless that is the whole text."""
    room = models.resolve(model).context_tokens * DENSE_CHARACTERS_PER_TOKEN
    text = _text(paper)
    if not text:
        return paper.abstract, "(From the abstract only: the paper has no open text.)"
    if len(text) > room:
        return shorten(
            text, room
        ), "(From the paper's beginning and end only: the whole does not fit the model.)"
    return text, ""


def _text(paper: Paper) -> str:
    urls = [paper.arxiv_id and arxiv.pdf_url(paper.arxiv_id), paper.pdf_url]
    distinct = [url for url in dict.fromkeys(urls) if url]
    return cached(cache_path("text", paper.id), lambda: _first_text(distinct))


def _first_text(urls: list[str]) -> str:
    failure = None
    for url in urls:
        try:
            if text := _download(url):
                return text
        except (NotFound, AccessDenied):
            continue
        except ServiceError as error:
            failure = error
    if failure:
        raise failure
    return ""


def _download(url: str) -> str:
    import pypdf

    at_arxiv = url.startswith((arxiv.base_url(), "https://arxiv.org/"))
    content = dataclasses.replace(_PDF_HOST, throttles=ARXIV_THROTTLES if at_arxiv else {}).get(url).content
    if b"%PDF-" not in content[:1024]:  # publishers often answer with a landing page
        return ""
    pages = []
    try:
        for page in pypdf.PdfReader(io.BytesIO(content)).pages:
            recorder.check_stop()
            pages.append(page.extract_text())
    except Exception as error:  # a damaged file makes pypdf raise errors of every kind
        raise ServiceError(
            f"The PDF at {one_line(url, 200)} cannot be read ({one_line(str(error), 100)}). Try again later."
        ) from None
    return printable("\n\n".join(pages)).strip()
