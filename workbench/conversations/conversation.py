import dataclasses
import datetime
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from workbench.calls.secrets import mask
from workbench.conversations import database
from workbench.errors import UsageError
from workbench.text import one_line, printable, shorten

_LONGEST_ID = 200
_LONGEST_TEXT = 100_000
_LONGEST_STATE = 100_000


@dataclass(frozen=True)
class Exchange:
    """A question and its answer."""

    question: str
    answer: str
    route: str = ""
    subject: str = ""  # what it was about, in words to search for: "Pilot error 1150: looping job killed"
    state: dict[str, Any] = field(default_factory=dict)  # what a follow-up needs: {"pandaid": 123}
    time: str = ""  # ISO 8601, UTC


@dataclass(frozen=True)
class Summary:
    """One line of the list of conversations."""

    session_id: str
    exchanges: int
    updated: str
    first_question: str


class Conversation:
    """The exchanges stored under `session_id`. With no id it is fresh, and lasts only as long as this object."""

    def __init__(self, session_id: str | int | None = None) -> None:
        self.session_id = _checked_id(session_id)
        self._unstored: list[Exchange] = []

    def __repr__(self) -> str:
        return f"Conversation({self.session_id!r})"

    def add(
        self,
        *,
        question: str,
        answer: str,
        route: str = "",
        subject: str = "",
        state: Mapping[str, Any] | None = None,
    ) -> None:
        """Remember an exchange, without any keys that it holds. `state` must be a little plain JSON data."""
        texts = [shorten(printable(mask(text)), _LONGEST_TEXT) for text in (question, answer)]
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        row = (*texts, route, one_line(printable(mask(subject)), 500), _encoded(state or {}), now)
        if self.session_id is None:
            self._unstored.append(_exchange(row))
        else:
            database.write(
                "INSERT INTO exchanges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (self.session_id, *row)
            )

    def recent(self, limit: int = 4, characters: int = 6000) -> list[Exchange]:
        """The last `limit` exchanges, oldest first, their text cut to about `characters` in all for a prompt."""
        latest = self._last(max(limit, 0))
        share = characters // max(len(latest), 1)
        cut = []
        for exchange in latest:
            question = shorten(exchange.question, share // 3)
            answer = shorten(exchange.answer, max(share - len(question), 0))
            cut.append(dataclasses.replace(exchange, question=question, answer=answer))
        return cut

    def exchanges(self) -> list[Exchange]:
        """Every exchange, whole, oldest first."""
        return self._last(None)

    def to_dict(self) -> dict[str, Any]:
        """The whole conversation as plain data."""
        exchanges = [dataclasses.asdict(exchange) for exchange in self.exchanges()]
        return {"version": database.VERSION, "session_id": self.session_id, "exchanges": exchanges}

    def to_markdown(self) -> str:
        """The whole conversation, to read."""
        parts = [f"# Conversation {self.session_id or ''}".rstrip()]
        for exchange in self.exchanges():
            parts += [f"## {exchange.question}", f"*{exchange.time}, {exchange.route}*", exchange.answer]
        return "\n\n".join(parts)

    def delete(self) -> int:
        """Forget the conversation, and say how many exchanges it had."""
        if self.session_id is not None and self._last(1):
            return database.write("DELETE FROM exchanges WHERE session = ?", (self.session_id,))
        count, self._unstored = len(self._unstored), []
        return count

    def _last(self, limit: int | None) -> list[Exchange]:
        if self.session_id is None:
            return self._unstored[::-1][:limit][::-1]
        rows = database.read(
            "SELECT question, answer, route, subject, state, time FROM exchanges"
            " WHERE session = ? ORDER BY id DESC LIMIT ?",
            (self.session_id, -1 if limit is None else limit),
        )
        return [_exchange(row) for row in reversed(rows)]


def sessions() -> list[Summary]:
    """Every stored conversation, the latest first."""
    rows = database.read(
        "SELECT spans.session, count, updated, question FROM"
        " (SELECT session, count(*) AS count, max(time) AS updated, min(id) AS first, max(id) AS last"
        "  FROM exchanges GROUP BY session) AS spans"
        " JOIN exchanges ON id = first ORDER BY last DESC"
    )
    return [Summary(session, count, updated, one_line(first, 80)) for session, count, updated, first in rows]


def _exchange(row: tuple[str, ...]) -> Exchange:
    question, answer, route, subject, state, time = row
    return Exchange(question, answer, route, subject, json.loads(state), time)


def _checked_id(session_id: str | int | None) -> str | None:
    text = "" if session_id is None else str(session_id).strip()
    if len(text) > _LONGEST_ID or not text.isprintable():
        raise UsageError(
            f"A session id is one line of at most {_LONGEST_ID} characters. Choose a plainer one."
        )
    return text or None


def _encoded(state: Mapping[str, Any]) -> str:
    try:
        text = json.dumps(mask(dict(state)))
    except (TypeError, ValueError) as error:
        raise UsageError(f"The state of an exchange must be plain JSON data: {error}.") from None
    if len(text) > _LONGEST_STATE:
        raise UsageError(f"The state of an exchange is limited to {_LONGEST_STATE:,} characters. Store less.")
    return text
