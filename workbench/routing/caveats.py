"""The notes that say how an answer may differ from what was asked, whichever route gave it."""

import re

from workbench import models
from workbench.routing import codes
from workbench.routing.answer import TRY_AGAIN, UNUSED, Answer, Request
from workbench.routing.rules import cues, shift, shift_words
from workbench.routing.rules.cues import Choice
from workbench.text import one_line
from workbench.tools import pandawms

_SOURCES = {"docs": "the documents", "codes": "the table of error codes"}


def of(request: Request, choice: Choice, plan: shift.Plan | None, answer: Answer) -> list[str]:
    if answer.failed:
        return [TRY_AGAIN]
    said = [f"“{typed}” was read as “{meant}”." for typed, meant in (plan.respelt if plan else {}).items()]
    explained = any(isinstance(part, pandawms.Answer) and part.model for part in answer.parts)
    if plan and plan.unused and (plan.call or not explained):
        said.append(f"{UNUSED}{one_line(', '.join(plan.unused), 300)}. The answer is that of the call shown.")
    if answer.route in _SOURCES and answer.sources:
        said += _of_a_lookup(request, choice, answer)
    hours, asked = answer.call and answer.call.arguments.get("hours"), request.named.hours
    if hours and asked and hours != asked:
        said.append(f"The window is {hours} h, and not the {asked:.3g} h that the question names.")
    return said


def _of_a_lookup(request: Request, choice: Choice, answer: Answer) -> list[str]:
    """A search or a table gives something for any question, so the words that it did not find are named."""
    is_written = answer.route == "docs" and not answer.call and models.available(request.model)
    missing = [] if is_written else _missing_words(request.question, answer)
    said = [f"{UNUSED}{one_line(', '.join(missing), 300)}. Nothing shown mentions that."] if missing else []
    is_chosen = choice.reason == cues.CHOSEN or cues.TO_THE_DOCUMENTS.match(request.question)
    if (len(missing) > 1 or not choice.settled) and not (is_chosen or request.follows):
        said.append(
            f"This is from {_SOURCES[answer.route]}. "
            "To ask the monitor, name a job, task or site, or ask what is failing."
        )
    return said


def _missing_words(question: str, answer: Answer) -> list[str]:
    shown = " ".join([answer.text, *(source.text for source in answer.sources)]).lower()
    question, filler = cues.TO_THE_DOCUMENTS.sub(" ", question[:4000]), shift_words.vocabulary()[0]
    specific = cues.specifics(question)
    return [
        word
        for word in codes.subjects(question)
        if word in specific
        and word not in filler
        and not re.search(f"(?<![a-z]){re.escape(codes.stem(word))}", shown)
    ]
