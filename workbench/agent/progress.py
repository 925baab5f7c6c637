"""Shows a run's progress: on the console, or as HTML in a notebook's cell."""

import contextlib
import os
import sys
from collections.abc import Iterator

import typer

from workbench.agent.controls import in_jupyter
from workbench.agent.result import SHOWN, Run
from workbench.display.html import tag
from workbench.kernel.outputs import Output
from workbench.runs import events, text_log, view
from workbench.runs.events import Event
from workbench.runs.journal import Journal
from workbench.runs.view.overview import STOP
from workbench.runs.view.redraw import repainting
from workbench.text import printable, shorten

_COLOURS = {"code": "cyan", "warning": "yellow"}
_LONGEST_TRACE = 50_000


def shown(journal: Journal) -> contextlib.AbstractContextManager[None]:
    return _in_notebook(journal) if in_jupyter() else _on_console(journal)


@contextlib.contextmanager
def _in_notebook(journal: Journal) -> Iterator[None]:
    """Plain output, updated in place: unlike a widget, it is still there after saving and export.

    Stop is an output of its own, since a button that is redrawn while it is pressed loses the click.
    """
    from IPython.core.getipython import get_ipython
    from IPython.display import DisplayHandle

    history, handle, stop = journal.history, DisplayHandle(), DisplayHandle()

    def drawn(live: bool) -> dict[str, str]:
        told = (
            () if live else (text for event in history.events for _, text in text_log.console(history, event))
        )
        return {
            "text/html": str(view.page(journal.folder, history, live)),
            "text/plain": printable(shorten("\n".join(told), _LONGEST_TRACE)) or "The agent is working.",
        }

    stop.display({"text/html": str(tag("div", "wb", STOP)), "text/plain": ""}, raw=True)
    handle.display(drawn(live=True), raw=True)
    try:
        with repainting(journal, lambda: handle.update(drawn(live=True), raw=True)):
            yield
    finally:
        stop.update({"text/plain": ""}, raw=True)
        handle.update(drawn(live=False), raw=True)
        if shell := get_ipython():
            shell.meta[SHOWN] = (journal.folder, shell.execution_count)


@contextlib.contextmanager
def _on_console(journal: Journal) -> Iterator[None]:
    console = sys.stderr  # as it is now: a cell's output is captured by replacing it

    def write(role: str, text: str) -> None:
        colour = None if os.environ.get("NO_COLOR") else _COLOURS.get(role)
        typer.secho(printable(text), console, fg=colour, bold=role == "heading", dim=role == "output")

    def show(event: Event) -> None:
        for role, text in text_log.console(journal.history, event):
            write(role, text)
        if isinstance(event, events.Drafted):
            repaired = len(journal.history.drafts) > 1
            write("output", f"The report is {'revised' if repaired else 'drafted'}.")

    show(journal.history.task)
    journal.listeners.append(show)
    yield


def show_facts(run: Run) -> None:
    for name, value in run.facts().items():
        print(printable(f"{name}: {value}"), file=sys.stdout if in_jupyter() else sys.stderr)


def show_output(output: Output) -> None:
    """Show one output of `py()` as the user's own cell would."""
    if output.kind in ("stdout", "stderr"):
        print(output.text, end="", file=getattr(sys, output.kind))
    elif in_jupyter():
        from IPython.display import publish_display_data

        publish_display_data(output.bundle)
    else:
        print(output.text)
