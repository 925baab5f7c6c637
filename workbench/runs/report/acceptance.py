"""The user's word for a number that no cell shows, kept in the journal and shown in the report."""

from pathlib import Path

from workbench.errors import UsageError
from workbench.runs import events, numbers
from workbench.runs.checks import seals
from workbench.runs.folders import REPORT_HTML, REPORT_TEXT
from workbench.runs.history import History
from workbench.runs.journal import Journal
from workbench.runs.report import pages
from workbench.text import one_line, printable

_LONGEST_REASON = 500


def accept(folder: Path, number: str, reason: str) -> History:
    """Record that the user accepts the untraced `number`, and write the report again if there is one."""
    reason = one_line(printable(reason), _LONGEST_REASON + 1)
    if not 0 < len(reason) <= _LONGEST_REASON:
        raise UsageError(f"Give a reason for accepting {number}, in at most {_LONGEST_REASON} characters.")
    with Journal(folder) as journal:
        flagged = [n.text for n in numbers.check(journal.history) if n.status in ("untraced", "accepted")]
        meant = [text for text in dict.fromkeys(flagged) if _as_typed(text) == _as_typed(number)]
        if not meant:
            choice = f"Name one of: {'; '.join(dict.fromkeys(flagged))}." if flagged else "It has none."
            raise UsageError(f"{number} is not an untraced number of this run. {choice}")
        reports = [path for path in (folder / REPORT_HTML, folder / REPORT_TEXT) if path.is_file()]
        for path in filter(seals.is_broken, reports):
            raise UsageError(f"{path} has been edited, and would be written over. Move it away first.")
        for text in meant:
            journal.append(events.Accepted(number=text, reason=reason))
        if reports or journal.history.drafts:
            pages.render(folder, journal.history)
        return journal.history


def _as_typed(number: str) -> str:
    """`number` in the characters of a keyboard."""
    typed = "".join(number.split()).replace("+/-", "+-").replace("±", "+-").replace("^", "")
    return typed.translate(str.maketrans("−–×⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--x-0123456789"))
