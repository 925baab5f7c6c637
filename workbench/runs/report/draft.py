"""The model's part in a report: one call for the draft, and one more if its numbers need repair."""

from collections.abc import Callable

from workbench.errors import BudgetExceeded, ModelError, PromptTooLong
from workbench.models import Message, prompts
from workbench.models.messages import DENSE_CHARACTERS_PER_TOKEN
from workbench.runs import events
from workbench.runs.journal import Journal
from workbench.runs.numbers import drafts
from workbench.runs.numbers.trace import Checked, Trace, Tracer
from workbench.runs.report import papers, prompt
from workbench.runs.report.endings import stand_ins_used
from workbench.text import one_line, shorten

_LONGEST_PROMPT = 80_000
_LONGEST_RECORD = 60_000  # the repair adds to it, and can then still use the provider's cached copy
_SHRINKS = 3
_REPLY_TOKENS = 4_000


def write(journal: Journal, complete: Callable[[list[Message]], str], context_tokens: int) -> None:
    """Add the drafts of a report to the journal of a run that has ended, unless they are there already.

    If the first call fails, its error is raised. If the repair fails, the first draft stands.
    """
    history = journal.history
    if len(history.drafts) > 1:
        return
    fetched = papers.fetched(journal.folder)
    simulated = stand_ins_used(journal.folder, history)
    tokens = context_tokens - min(_REPLY_TOKENS, context_tokens // 3)
    limit = min(_LONGEST_PROMPT, tokens * DENSE_CHARACTERS_PER_TOKEN)
    if not history.drafts:
        for tries_left in reversed(range(_SHRINKS + 1)):
            messages = prompt.messages(history, fetched, min(limit, _LONGEST_RECORD), simulated)
            try:
                reply = complete(messages)
                break
            except PromptTooLong:  # the window is smaller than the settings say
                limit = sum(len(message.text) for message in messages) // 2
                if not tries_left:
                    raise
        journal.append(events.Drafted(reply=reply))

    draft, tracer = drafts.final(history.drafts), Tracer(history)
    checked = Checked(draft, "report", history, tracer)
    untraced = [_problem(trace, tracer) for trace in checked.traces if trace.number.status == "untraced"]
    untraced[:0] = [f"- {objection}" for objection in checked.set.objections(history)]
    # A draft too long to send back whole would lose its middle in the repair.
    if not untraced or len(draft) > limit * 0.6:
        return
    problems = "\n".join(dict.fromkeys(untraced))
    request = prompts.render("report/repair", problems=shorten(problems, limit // 8))
    record = prompt.messages(
        history, fetched, min(limit - len(draft) - len(request), _LONGEST_RECORD), simulated
    )
    try:
        reply = complete([*record, Message("assistant", draft), Message("user", request)])
    except (ModelError, BudgetExceeded):
        return
    journal.append(events.Drafted(reply=reply))


def _problem(trace: Trace, tracer: Tracer) -> str:
    cells = tracer.showing(trace.quantity)
    if not cells:
        why = tracer.doubt(trace) or "no successful cell shows it"
    else:
        why = "the cell cited does not show it" if trace.cited else "it has no citation"
        why += f"; there is such a value in cell {' and '.join(map(str, cells[:3]))}"
    return f'- {trace.number.text} in "{one_line(trace.number.sentence, 200)}": {why}.'
