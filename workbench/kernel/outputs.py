"""What a cell shows and how it ends, in the form that the journal stores."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from workbench.kernel.results import NamedResult

Status = Literal["ok", "error", "timeout", "interrupted", "died"]


class Output(BaseModel):
    """One thing that a cell showed. Every output has a text form."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["stdout", "stderr", "result", "display"]
    text: str
    html: str | None = None  # made by the cell, so never to be trusted as markup
    png: str | None = None  # base64

    @property
    def bundle(self) -> dict[str, str]:
        """Its forms by MIME type, as Jupyter has them."""
        forms = {"text/plain": self.text, "text/html": self.html, "image/png": self.png}
        return {kind: form for kind, form in forms.items() if form is not None}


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
