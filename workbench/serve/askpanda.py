"""The routes of Ask PanDA's server."""

import dataclasses

import pydantic
from fastapi import APIRouter, Request

from workbench.routing import Answer
from workbench.serve import limits
from workbench.serve.ask_service import AskService
from workbench.serve.model_list import USUAL_ALIASES
from workbench.serve.web import body_of, while_connected
from workbench.text import shorten

# Ask PanDA's names, where it has one. The other routes keep their own.
_CATEGORIES = {"docs": "document", "codes": "document", "job": "log_analyzer"}


class _Question(pydantic.BaseModel):
    question: str
    model: str | None = None


def routes(service: AskService) -> APIRouter:
    router = APIRouter()

    @router.api_route("/health", methods=["GET", "HEAD"])
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @router.post("/rag_ask")
    async def rag_ask(request: Request) -> dict[str, str]:
        return {"answer": (await _reply(service, request, "docs"))["answer"]}

    @router.post("/agent_ask")
    async def agent_ask(request: Request) -> dict[str, str]:
        return await _reply(service, request, None)

    return router


async def _reply(service: AskService, request: Request, route: str | None) -> dict[str, str]:
    asked = await body_of(request, _Question)
    model, notices = _model(service, (asked.model or "").strip().lower())

    def reply() -> dict[str, str]:
        answer = service.ask(asked.question, model, route=route)
        return {"answer": _text(answer, notices), "category": _CATEGORIES.get(answer.route, answer.route)}

    return await while_connected(request, service.workers.start(reply))


def _model(service: AskService, asked: str) -> tuple[str | None, list[str]]:
    """Ask PanDA's clients always name a provider, so one that is not set up here is no reason to refuse."""
    menu = service.models
    if asked not in USUAL_ALIASES or menu.offers(asked):
        return menu.choose(asked), []
    instead = f"its default, {menu.default_label}, stands in" if menu.default_label else "no model was used"
    return menu.default, [f"This server does not offer {asked}, so {instead}."]


def _text(answer: Answer, notices: list[str]) -> str:
    text = dataclasses.replace(answer, notices=[*answer.notices, *notices]).text
    return shorten(f"Error: {text}" if answer.failed else text, limits.RESULT_CHARACTERS)
