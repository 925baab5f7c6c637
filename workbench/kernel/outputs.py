"""What a cell shows and how it ends, in the form that the journal stores."""

import base64
import json
import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from workbench.kernel.results import NamedResult

Status = Literal["ok", "error", "timeout", "interrupted", "died"]
PLOTLY, PDF, SVG = "application/vnd.plotly.v1+json", "application/pdf", "image/svg+xml"
_DRAWN_HTML = re.compile(r"<(?:script|iframe|img|svg|canvas|video|audio|object|embed)\b", re.IGNORECASE)


class Output(BaseModel):
    """One thing that a cell showed. Every output has a text form."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["stdout", "stderr", "result", "display"]
    text: str
    html: str | None = None  # made by the cell, so never to be trusted as markup
    png: str | None = None  # base64
    # Its other forms by MIME type, with JSON as text. None for a stream, and in runs that kept no such forms.
    rich: tuple[tuple[str, str], ...] | None = None
    omitted: tuple[
        str, ...
    ] = ()  # the types of forms that were too large to keep, or cannot outlive the kernel

    @property
    def bundle(self) -> dict[str, Any]:
        """Its forms by MIME type, as Jupyter has them."""
        forms = {"text/plain": self.text, "text/html": self.html, "image/png": self.png}
        rich = {mime: _parsed(form) if mime.endswith("json") else form for mime, form in self.rich or ()}
        return {mime: form for mime, form in (forms | rich).items() if form is not None}

    @property
    def image(self) -> str | None:
        """Its picture as a data URI, for an `img` element. There, an SVG can neither run nor load anything."""
        forms = {"image/png": self.png, **dict(self.rich or ())}
        if svg := forms.get(SVG):
            svg = (
                svg if "xmlns=" in svg else svg.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)
            )
            forms[SVG] = base64.b64encode(svg.encode(errors="replace")).decode()
        kinds = ("image/png", SVG, "image/jpeg", "image/gif")
        return next((f"data:{mime};base64,{forms[mime]}" for mime in kinds if forms.get(mime)), None)

    @property
    def needs_jupyter(self) -> bool:
        """Whether it is something to look at that has no picture, such as an interactive figure."""
        drawn = (not mime.startswith(("text/", "application/json")) for mime, _ in self.rich or ())
        html = self.html or ""
        return not self.image and (any(drawn) or ("<table" not in html and bool(_DRAWN_HTML.search(html))))

    @property
    def is_figure(self) -> bool:
        return bool(self.image or PLOTLY in (*dict(self.rich or ()), *self.omitted)) or any(
            "vega" in mime for mime, _ in self.rich or ()
        )


def _parsed(form: str) -> Any:
    try:
        return json.loads(form)
    except ValueError:  # masking a key can cut into it
        return None


class TableWarning(BaseModel):
    """Something in a cell's tables that often spoils a result without any error."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["missing_code", "repeated_rows", "lost_values"]
    text: str
    cell: int
    line: int = 0
    count: int = 0  # of the rows concerned
    likely: bool = True  # False if it is as often meant, so that only a challenge can tell


class Outcome(BaseModel):
    """How a cell ended, as the kernel saw it."""

    model_config = ConfigDict(frozen=True)

    status: Status
    error: str = ""  # one line, such as "KeyError: 'mass'"
    traceback: str = ""
    seconds: float = 0.0
    variables_survived: bool = True
    completed: str = ""  # of a cell that was cut short, the statements that had finished
    notices: tuple[str, ...] = ()  # what will keep a replay from being exact, such as its own network access
    withheld: tuple[str, ...] = ()  # on replay, the inputs that run folders do not keep
    # On replay, the text of reworded records that the run had not kept. None in runs that kept no such text.
    reworded: tuple[str, ...] | None = None
    results: tuple[NamedResult, ...] = ()  # what it passed to `record_result`
    warnings: tuple[TableWarning, ...] = ()

    @property
    def cut_short(self) -> bool:
        """Whether the cell hung, was stopped or took the kernel with it. A replay does not run it again."""
        return self.status not in ("ok", "error")


def timed_out(outcome: Outcome, limit: float) -> Outcome:
    """`outcome`, for a cell that was interrupted because its time was up."""
    how = (
        "was interrupted" if outcome.variables_survived else "ignored the interrupt, so the kernel was killed"
    )
    error = f"Timeout: the cell ran past its time limit of {limit:g} s and {how}."
    return outcome.model_copy(update={"status": "timeout", "error": error})
