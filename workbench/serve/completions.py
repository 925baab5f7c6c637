"""`/v1/models` and `/v1/chat/completions`, as OpenAI's clients expect them."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request
from markdown_it import MarkdownIt
from starlette.background import BackgroundTask
from starlette.responses import JSONResponse, Response, StreamingResponse

from workbench.calls import recorder
from workbench.serve import limits
from workbench.serve.ask_service import AskService
from workbench.serve.chats import Chat
from workbench.serve.http_errors import Failure
from workbench.serve.model_list import DEFAULT
from workbench.serve.web import body_of, while_connected
from workbench.text import fenced, shorten
from workbench.tools.docs.api import checked_question

_KEEP_ALIVE_SECONDS = 5.0
_PIECE = 1000  # characters in one event; some clients refuse long lines


@dataclass(frozen=True)
class _Reply:
    text: str
    tokens_in: int = 0
    tokens_out: int = 0

    @property
    def usage(self) -> dict[str, int]:
        total = self.tokens_in + self.tokens_out
        return {"prompt_tokens": self.tokens_in, "completion_tokens": self.tokens_out, "total_tokens": total}


def routes(service: AskService) -> APIRouter:
    router, started = APIRouter(), int(time.time())

    def described(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": started, "owned_by": "workbench"}

    @router.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [described(name) for name in service.models.names]}

    @router.get("/v1/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        service.models.choose(name)
        return described(name)

    @router.post("/v1/chat/completions")
    async def complete(request: Request) -> Response:
        chat = await body_of(request, Chat)
        result = _start(service, chat, request)
        head = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "created": int(time.time()),
            "model": chat.model or DEFAULT,
        }
        if chat.stream:
            return _streamed(result, head, bool(chat.stream_options and chat.stream_options.include_usage))
        reply = await while_connected(request, result)
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": reply.text},
            "finish_reason": "stop",
        }
        return JSONResponse({**head, "object": "chat.completion", "choices": [choice], "usage": reply.usage})

    return router


def _start(service: AskService, chat: Chat, request: Request) -> asyncio.Future[_Reply]:
    """Whatever is wrong with the request is raised here, before a stream has begun with status 200."""
    model = service.models.choose(chat.model)
    if chore := chat.chore_reply(request.headers):
        done: asyncio.Future[_Reply] = asyncio.Future()
        done.set_result(_Reply(chore))
        return done
    question, session = checked_question(chat.question), chat.session(request.headers)

    def reply() -> _Reply:
        answer = service.ask(question, model, session=session, earlier=chat.earlier)
        meter = recorder.current()
        spent = meter.usage.models if meter else ()
        return _Reply(
            inert(shorten(answer.to_markdown(), limits.RESULT_CHARACTERS)),
            sum(spend.prompt_tokens for spend in spent),
            sum(spend.completion_tokens for spend in spent),
        )

    return service.workers.start(reply)


def _streamed(result: asyncio.Future[_Reply], head: dict[str, Any], with_usage: bool) -> Response:
    """An answer's citations are checked before any of it is sent, so until then only comments flow."""

    def event(choices: list[dict[str, Any]], **more: Any) -> str:
        return (
            f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', 'choices': choices, **more})}\n\n"
        )

    def delta(finish_reason: str | None = None, **change: str) -> str:
        return event([{"index": 0, "delta": change, "finish_reason": finish_reason}])

    async def events() -> AsyncIterator[str]:
        try:
            yield delta(role="assistant", content="")
            while not (await asyncio.wait([result], timeout=_KEEP_ALIVE_SECONDS))[0]:
                yield ": working\n\n"
            reply = result.result()
            for start in range(0, len(reply.text), _PIECE):
                yield delta(content=reply.text[start : start + _PIECE])
            yield delta("stop")
            if with_usage:
                yield event([], usage=reply.usage)
        except Failure as failure:
            yield f"data: {json.dumps(failure.to_dict())}\n\n"
        yield "data: [DONE]\n\n"

    async def abandon() -> None:
        result.cancel()

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    # The background task runs when the stream has ended, also if the caller ended it.
    return StreamingResponse(events(), 200, headers, "text/event-stream", BackgroundTask(abandon))


def inert(markdown: str) -> str:
    """`markdown` with no picture or HTML outside code. A chat page would fetch what a log or a model names."""
    parser, lines = MarkdownIt("commonmark").enable("table"), markdown.split("\n")
    for _ in range(5):  # what was HTML is then read as Markdown, and may hold more
        live = {
            number
            for block in parser.parse("\n".join(lines))
            if {part.type for part in [block, *(block.children or [])]}
            & {"image", "html_inline", "html_block"}
            for number in range(*(block.map or (0, len(lines))))
        }
        if not live:
            return "\n".join(lines)
        for number in live:
            lines[number] = lines[number].replace("<", "&lt;").replace("![", "!&#91;")
    return fenced(markdown)
