"""HTTP errors: the status, code and message for a request that fails."""

import logging

import pydantic
from starlette.responses import JSONResponse

from workbench import validation
from workbench.calls.secrets import mask
from workbench.errors import UsageError, WorkbenchError
from workbench.text import printable, shorten

_LOG = logging.getLogger(__name__)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}}


class Failure(WorkbenchError):
    """A message for the caller, with its HTTP status and a `code` for programs."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(shorten(printable(mask(message)), 2000))
        self.status = status
        self.code = code

    def to_dict(self) -> dict[str, dict[str, str]]:
        """The shape that OpenAI's clients read."""
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"error": {"message": str(self), "type": kind, "code": self.code}}

    def response(self) -> JSONResponse:
        return JSONResponse(self.to_dict(), self.status, _HEADERS.get(self.status))


def failure_of(error: Exception) -> Failure:
    """`error` for the caller. What was not written for users goes only to the log."""
    if isinstance(error, Failure):
        return error
    if isinstance(error, UsageError):
        return Failure(400, "invalid_request", str(error))
    if isinstance(error, WorkbenchError):
        return Failure(500, "not_answered", str(error))
    _LOG.error("A request failed.", exc_info=error)
    return Failure(500, "internal_error", "Workbench failed on this request. The server's log says why.")


def invalid(error: pydantic.ValidationError) -> Failure:
    return Failure(
        400, "invalid_request", f"The request cannot be used. Correct {validation.describe(error)}."
    )
