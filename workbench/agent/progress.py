"""Shows a run on the console as it goes."""

import contextlib
import sys
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from workbench.agent.controls import in_jupyter
from workbench.agent.run import Run
from workbench.kernel.outputs import Output
from workbench.runs import events, traces
from workbench.runs.events import Event
from workbench.runs.journal import Journal
from workbench.text import printable

_STYLES = {"heading": "bold", "text": "", "code": "cyan", "output": "dim", "warning": "yellow"}


@contextlib.contextmanager
def on_console(journal: Journal) -> Iterator[None]:
    console = Console(file=sys.stdout if in_jupyter() else sys.stderr, force_jupyter=False, soft_wrap=True)

    def show(event: Event) -> None:
        for role, text in traces.console(journal.history, event):
            console.print(Text(printable(text), style=_STYLES[role]))
        if isinstance(event, events.Drafted):
            console.print(Text("The report is drafted.", style="dim"))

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
