"""The request that a route's handler takes, and the answer that it returns."""

import html
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from workbench.calls.secrets import mask
from workbench.conversations import Conversation, Exchange
from workbench.display import sanitize
from workbench.display.blocks import Paragraph
from workbench.display.html import fragment
from workbench.display.tables import unrounded_rows_of
from workbench.routing.rules import followups
from workbench.routing.rules.entities import Entities
from workbench.routing.tool_call import LABEL, ToolCall
from workbench.text import fenced, printable
from workbench.tools.docs import Passage

UNUSED = "Not used from the question: "
TRY_AGAIN = "This question got no answer. To repeat it, say “try again”."


@dataclass(frozen=True)
class Request:
    question: str
    named: Entities
    earlier: list[Exchange]
    follows: Exchange | None  # the exchange that the question refers back to
    model: str | None
    allowed: frozenset[str]
    wait: bool | None
    remote: bool  # whether it came through the server, whose callers can give no flag, argument or path
    as_released: bool = False  # in the replay of a run of release 0.1.0, which must find its recorded calls

    def remembered(self, name: str) -> Any:
        """What the latest exchange that knew `name` said it was."""
        return followups.in_view(self.earlier).get(name)

    def refusal(self, route: str, what: str, permission: str) -> "Answer":
        said = f"That would {what}, which was not allowed, so nothing was done."
        return Answer(route, [f"{said} {self.how_to_allow(permission)}"])

    def how_to_allow(self, permission: str) -> str:
        if self.remote:
            return f"Only whoever runs this server can allow it: ask them to turn on “{permission}”."
        return f'To allow it, use `allow=["{permission}"]` in Python, or `--allow {permission}` on the command line.'


@dataclass(frozen=True, repr=False, eq=False)
class Answer:
    """An answer, and the route that gave it.

    `text` is all of it as readable text; `to_markdown()` and `to_html()` give the same for a page.
    Each of `sources` has its passage. `table` holds every row, if the answer is a list, and `result` is the
    tool's own record, such as a diagnosis or a run. If a service gave no answer, `failed` is true and the
    text says why. `call` is the tool's name and arguments, if a call gave the answer. If several did, `calls` and
    `results` have them all, and `call`, `result` and `table` are the first's. `python` is code that asks again,
    with the earlier questions if this one follows them up.
    """

    route: str
    parts: list[Any]  # Markdown, or a record of Workbench's own, which escapes what it shows
    sources: list[Passage] = field(default_factory=list)
    table: pd.DataFrame | None = None
    notices: list[str] = field(default_factory=list)
    result: Any = None
    failed: bool = False
    reason: str = ""  # why this route was chosen
    subject: str = ""  # this and `state` are what a follow-up needs
    state: dict[str, Any] = field(default_factory=dict)
    call: ToolCall | None = None
    python: str = ""
    more: tuple["Answer", ...] = ()  # those of the calls after the first, whose parts are among `parts`

    @property
    def calls(self) -> list[ToolCall]:
        return [each.call for each in (self, *self.more) if each.call]

    @property
    def results(self) -> list[Any]:
        return [each.result for each in (self, *self.more)]

    @property
    def text(self) -> str:
        cited = [f"[{number}] {source.citation}" for number, source in self._numbered()]
        ending = ["\n".join(["Sources:", *cited])] if cited else []
        return _joined(
            [
                *map(str, self.parts),
                *ending,
                "\n".join(f"Note: {notice}" for notice in self.notices),
                "\n".join(f"{LABEL}{call}" for call in self.calls),
            ]
        )

    def to_markdown(self) -> str:
        parts = [
            part
            if isinstance(part, str)
            else part.to_markdown()
            if hasattr(part, "to_markdown")
            else fenced(str(part))
            for part in self.parts
        ]
        cited = "\n".join(
            f"- [{number}] {Paragraph(source.citation).markdown()}" for number, source in self._numbered()
        )
        return _joined(
            [
                *parts,
                cited and f"Sources:\n\n{cited}",
                *(
                    Paragraph(f"Note: {notice}").markdown()
                    if notice.startswith(UNUSED)
                    else f"Note: {notice}"
                    for notice in self.notices
                ),
                *(f"{LABEL}{_code(str(call))}" for call in self.calls),
            ]
        )

    def to_html(self) -> str:
        """HTML in which nothing from a document, log, service or model is live."""
        parts = [
            sanitize.markdown(part) if isinstance(part, str) else part._repr_html_() for part in self.parts
        ]
        sources = [
            source._repr_html_().replace("<summary>", f"<summary>[{number}] ", 1)
            for number, source in self._numbered()
        ]
        notes = [
            *self.notices,
            *(f"{LABEL}{call}" for call in self.calls),
            f"Route: {self.route} ({self.reason}).",
        ]
        small = "<br>".join(map(html.escape, notes))
        return fragment(_joined([*parts, *sources, f"<p><small>{small}</small></p>"]))

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `json.dumps` accepts."""
        return {
            "route": self.route,
            "reason": self.reason,
            "text": self.text,
            "sources": [source.to_dict() for source in self.sources],
            "table": None if self.table is None else unrounded_rows_of(self.table),
            "notices": self.notices,
            "failed": self.failed,
            "call": self.call and dict(vars(self.call)),
            "calls": [dict(vars(call)) for call in self.calls],
        }

    def add_to(self, conversation: Conversation, question: str) -> None:
        """Store the exchange, with what a follow-up needs. `ask()` has done so in its own conversation."""
        conversation.add(
            question=question, answer=self.text, route=self.route, subject=self.subject, state=self.state
        )

    def __repr__(self) -> str:
        return f"{self.text}\n\nRoute: {self.route} ({self.reason})."

    def _repr_html_(self) -> str:
        return self.to_html()

    def _numbered(self) -> list[tuple[int, Passage]]:
        # A record quotes its own evidence, so only prose needs a list.
        return list(enumerate(self.sources, 1)) if self.result is None else []


def _code(text: str) -> str:
    return "`" + text.replace("`", "\\x60") + "`"  # it is Python, in whose strings that is the same


def _joined(parts: list[str]) -> str:
    return printable(mask("\n\n".join(filter(None, parts))))
