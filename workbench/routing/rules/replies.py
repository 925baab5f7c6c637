"""Replies that are no question of their own: "try again", "yes" to a suggestion, and "why?" after a failure."""

import re

from workbench.conversations import Exchange
from workbench.routing.rules import followups
from workbench.text import SUGGESTION, corrected

_POLITE = r"(?:(?:ok|okay|please|pls|now|just|so|hmm|can you|could you) )*"
_AGAIN = re.compile(
    rf"{_POLITE}(?:(?:try|check|ask|look|run|do)(?: it| that)? (?:again|once more|now)|again|once more|one more time"
    r"|retry|redo|rerun|repeat(?: that)?|refresh|(?:and|how about|what about) now)(?: please| now| pls)*"
)
_YES = re.compile(
    r"(?:(?:y|yes|yeah|yep|yup|sure|ok|okay|right|correct|exactly|please|that one|that s it|i did|sorry|thanks) )+"
)
_ORDINAL = re.compile(r"(?:yes )?(?:the )?(first|second|third)(?: one)?")
_ASKS_WHY = re.compile(r"\b(?:why|happened|went wrong|explain|understand|mean|huh|that|it)\b")
_ABOUT_THE_FAILURE = ("fail", "failed", "wrong", "went", "error", "work", "problem", "problems", "answer")


def restated(question: str, earlier: list[Exchange]) -> tuple[str, list[Exchange]] | None:
    """The earlier question that a reply stands for, and the exchanges that came before that one."""
    asked = [position for position, past in enumerate(earlier) if not past.state.get("aside")]
    if not asked or len(question) > 200:
        return None
    last, before, said = earlier[asked[-1]], earlier[: asked[-1]], _plain(question)
    meant = str(last.state.get("asked") or last.question)
    # After a diagnosis, a bare "retry" is about the job.
    if _AGAIN.fullmatch(said) and (
        "retry" not in said or last.state.get("failed") or last.route not in ("job", "task")
    ):
        return meant, before
    suggested = SUGGESTION.search(last.answer.replace("\\", ""))
    names = re.split(r", | or ", suggested[1]) if suggested else []
    ordinal = _ORDINAL.fullmatch(said)
    place = (
        ("first", "second", "third").index(ordinal[1])
        if ordinal
        else 0
        if _YES.fullmatch(f"{said} ")
        else len(names)
    )
    typed = re.sub(r"^(?:(?:yes|no|sorry|i meant?) )+", "", said)
    name = (
        names[place] if place < len(names) else next((each for each in names if _plain(each) == typed), None)
    )
    mended = name and corrected(meant, name)
    return (mended, before) if mended else None


def aside(question: str, earlier: list[Exchange]) -> str | None:
    """The answer to a reply that no route can serve."""
    said = _plain(question[:200])
    last = next((past for past in reversed(earlier) if not past.state.get("aside")), None)
    if _AGAIN.fullmatch(said) and not last:
        return "There is no earlier question to try again."
    if said in ("thanks", "thank you", "thx", "ok thanks"):
        return "You are welcome."
    if _YES.fullmatch(f"{said} ") or said in ("no", "nope", "no thanks"):
        return "No suggestion is waiting for a reply. What would you like to know?"
    if (
        last
        and last.state.get("failed")
        and _ASKS_WHY.search(said)
        and all(word in _ABOUT_THE_FAILURE for word in followups.topics(question))
    ):
        return f"The last question got no answer, for this reason: {last.answer.partition(chr(10))[0]}"
    return None


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
