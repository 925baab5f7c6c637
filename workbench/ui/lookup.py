"""A panel's call to a service: what it replaces is dimmed meanwhile, and a failure offers a way on."""

from collections.abc import Callable
from typing import TypeVar

import ipywidgets as w
from markupsafe import Markup

from workbench import settings
from workbench.display.html import Tone, join, notice
from workbench.errors import ModelError, NotFound, ServiceError, WorkbenchError
from workbench.text import SUGGESTION, shorten
from workbench.ui import parts, remedies
from workbench.ui.links import Link
from workbench.ui.work import Work, explained

T = TypeVar("T")
_AGAIN = ""  # the value of the link that tries again; a suggestion's is its name


class Lookup(Work):
    """`results` stay dimmed under an error, since they answer an earlier question."""

    def __init__(self, *results: w.Widget, suggested: Callable[[str], object] | None = None) -> None:
        super().__init__()
        self._results, self._suggested = results, suggested
        self._again: Callable[[], object] = self.cancel
        parts.on_link(self, lambda name: suggested(name) if suggested and name != _AGAIN else self._again())

    def start(self, words: str, do: Callable[[], T], then: Callable[[T], object]) -> None:
        def show(result: T) -> None:
            self._dim(False)
            then(result)

        def attempt() -> Callable[[], object]:
            try:
                result = do()
            except Exception as error:
                problem = self._problem(error)
                return lambda: self.say(problem)
            return lambda: show(result)

        self._again = lambda: self.start(words, do, then)
        with self._showing:
            super().start(words, attempt, lambda outcome: outcome())
            self._dim(True)

    def cancel(self) -> None:
        super().cancel()
        self._dim(False)

    def _dim(self, dimmed: bool) -> None:
        for result in self._results:
            parts.mark(result, "wb-stale", dimmed)

    def _problem(self, error: Exception) -> Markup:
        if isinstance(error, OSError) and error.strerror:
            return notice(": ".join(map(str, filter(None, [error.strerror, error.filename]))) + ".", "bad")
        if not isinstance(error, WorkbenchError):
            return explained(error)
        may_pass = isinstance(error, ServiceError | ModelError) and not isinstance(error, NotFound)
        again = [" ", parts.link("Try again", _AGAIN)] if may_pass else []
        link = (lambda name: lambda words: parts.link(words, name)) if self._suggested else None
        return message(str(error), "bad", link, *again)


def message(text: str, tone: Tone, link: Callable[[str], Link] | None, *after: object) -> Markup:
    """A tool's words as a notice, in which `link` is given each name of a "Did you mean…?"."""
    text = shorten(remedies.reworded(text), 2_000)
    if not link or not (found := SUGGESTION.search(text)):
        return notice(join([text, *after]), tone)
    names = Markup(", ").join(link(name)(name) for name in found[1].replace(" or ", ", ").split(", "))
    return notice(join([text[: found.start(1)], names, text[found.end(1) :], *after]), tone)


def services() -> tuple[str | None, ...]:
    """What tells one set of services from another. A result from one must not be acted on in the other."""
    names = ("STAND_INS", "PANDA_URL", "FOXDEN_SOURCE", "FOXDEN_DATA_URL", "FOXDEN_METADATA_URL")
    return tuple(settings.setting(f"WORKBENCH_{name}") for name in names)
