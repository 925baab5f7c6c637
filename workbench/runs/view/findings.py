"""What a finished run found, on one screen: its answer, results, main figure, and how far it was checked."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from markupsafe import Markup

from workbench.display.html import Tone, action_link, count, file_link, join, notice, pill, tag
from workbench.runs import numbers, report, written_files
from workbench.runs.history import History
from workbench.runs.numbers import drafts
from workbench.runs.report import challenges, opening
from workbench.runs.report.marks import Marked
from workbench.text import one_line

_LONGEST_REPORT = 1_500_000
_MOST_FILES = 8
_NUMBERS: dict[str, tuple[str, Tone, str]] = {
    "placed": ("placed", "info", "Set by Workbench from a named result, not retyped by the model"),
    "computed": ("traced", "info", "Shown by a cell's output"),
    "stated": ("typed", "plain", "Typed in the task or in code: not a result"),
    "accepted": ("accepted", "warn", "Shown by no cell, but you vouched for it"),
    "untraced": ("untraced", "bad", "Shown by no cell: check before you rely on it"),
}


def answer(folder: Path, history: History, in_panel: bool = False, verdict: Markup | None = None) -> Markup:
    """Each number links to `#cell-N`. `verdict` is that of a verification, which the journal does not record."""
    assert history.ending
    marked = Marked(drafts.tidy(history.ending.template or history.ending.summary), "summary", history, [])
    words = tag(
        "div",
        "wb-stack",
        tag("div", "wb-prose", marked.html(marked.markdown)),
        *_results(history, marked, in_panel),
    )
    return tag(
        "div",
        "wb-answer",
        tag("div", "wb-found", words, _main_figure(history)),
        tag("div", "wb-meta wb-checks", tag("span", "wb-label", "Checks"), *_checks(history, verdict)),
        gaps(folder, history),
        _untested(history),
        _files(folder),
    )


def folded_report(folder: Path, history: History) -> Markup | None:
    if not history.drafts or len(written := report.fragment(folder, history)) > _LONGEST_REPORT:
        return None
    return tag("details", "wb-fold", tag("summary", "", "The report"), Markup(written))


def gaps(folder: Path, history: History) -> Markup | None:
    if not history.gaps:
        return None
    label, lines = opening.checks(folder, history)[0]
    return notice(join([tag("b", "", f"{label}. "), "\n".join(lines[:-1])]))


def _results(history: History, marked: Marked, in_panel: bool) -> Iterator[Markup]:
    """A challenge's finding stands under the result that it concerns, or else after the table."""
    left = list(history.challenge.findings) if history.challenge else []
    rows = []
    for result in opening.key_results("", history):
        doubts = [finding for finding in left if finding.number.replace("_", " ") == result.name]
        left = [finding for finding in left if finding not in doubts]
        more = [result.interval, result.p and f"p = {result.p}", result.typed and f"{result.typed} typed"]
        value = marked.cell_link(result.cell, result.value, "stated" if result.typed else "computed")
        copy = action_link(
            "Copy cells", f"behind:{result.cell}", aria_label=f"Copy the cells behind {result.name}"
        )
        rows.append(
            tag(
                "div",
                "wb-result",
                tag("span", "", result.name),
                tag("span", "", value, " ", tag("span", "wb-muted wb-small", "; ".join(filter(None, more)))),
                copy if in_panel else None,
                *(notice(challenges.evidence(finding)) for finding in doubts),
            )
        )
    if rows:
        yield tag("div", "wb-results", *rows)
    for finding in left:
        cell = marked.cell_link(finding.cell, f"Cell {finding.cell}")
        yield notice(join([cell, ". ", challenges.evidence(finding)]))


def _main_figure(history: History) -> Markup | None:
    """The last that this task drew, in a cell that still stands."""
    drawn = [
        (cell.number, output.image)
        for cell in history.cells
        if cell.ok and not cell.retracted and cell.task is history.task
        for output in cell.outputs
        if output.image
    ]
    if not drawn:
        return None
    number, image = drawn[-1]
    picture = tag("img", src=image, alt=f"The last figure, from cell {number}")
    return tag("a", "wb-figure", picture, href=f"#cell-{number}", title=f"From cell {number}")


def _checks(history: History, verdict: Markup | None) -> Iterator[Markup]:
    counts = Counter(str(number.status) for number in numbers.check(history))
    for status, (word, tone, meaning) in _NUMBERS.items():
        if counts[status]:
            where = " (the answer and the report)" if history.drafts else ""
            yield tag("span", f"wb-pill wb-{tone}", f"{counts[status]} {word}", title=meaning + where)
    yield pill(count(len(history.gaps), "gap"), "warn") if history.gaps else pill("No gaps noted")
    yield verdict or pill("Not verified here")
    if (outcome := history.challenge) is None:
        yield pill("Not challenged")
    elif outcome.findings:
        yield pill(f"Challenge: {count(len(outcome.findings), 'finding')}", "warn")
    else:
        yield pill("Challenge: no finding", "info") if outcome.tested else pill("Challenge: nothing tested")


def _untested(history: History) -> Markup | None:
    if (outcome := history.challenge) is None:
        return None
    headline = f"Challenge: {challenges.headline(outcome)}"
    if not outcome.untested:
        return tag("div", "wb-muted wb-small", headline)
    summary = tag("summary", "", f"{headline} {len(outcome.untested)} untested")
    return tag("details", "wb-muted wb-small", summary, *(tag("div", "", why) for why in outcome.untested))


def _files(folder: Path) -> Markup | None:
    written = written_files.read(folder)
    named = [
        file_link(one_line(Path(file.name).name, 60), folder / file.stored)
        if file.stored
        else tag("span", "", f"{Path(file.name).name} (not kept)", title=file.withheld)
        for file in written[:_MOST_FILES]
    ]
    more = f"and {len(written) - _MOST_FILES} more" if len(written) > _MOST_FILES else None
    return tag("div", "wb-meta", tag("span", "wb-label", "Files"), *named, more) if named else None
