"""Request and response helpers for the HTTP routes."""

import asyncio
from typing import Any, TypeVar

import pydantic
from starlette.requests import Request

from workbench.serve.http_errors import Failure, invalid

T = TypeVar("T")
Body = TypeVar("Body", bound=pydantic.BaseModel)


async def body_of(request: Request, shape: type[Body]) -> Body:
    """The JSON body, whatever its Content-Type says: `curl -d` calls it a form."""
    try:
        return shape.model_validate_json((await request.body()).removeprefix(b"\xef\xbb\xbf"))
    except pydantic.ValidationError as error:
        raise invalid(error) from None


async def while_connected(request: Request, result: asyncio.Future[T]) -> T:
    """Await `result`, and stop its work if the caller hangs up, so that no model is paid for nobody."""
    # After the body, that is the only message that can come.
    hung_up: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([result, hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not result.done():
            raise Failure(499, "stopped", "The caller hung up.")
        return result.result()
    finally:
        hung_up.cancel()
        result.cancel()
