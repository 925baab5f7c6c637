"""What is done with the selected datasets: saving their metadata, processing them, and publishing the results."""

import threading
from collections.abc import Callable

import ipywidgets as w
from markupsafe import Markup

from workbench.calls import recorder
from workbench.display.html import Tone, count, join, notice, tag
from workbench.errors import Stopped
from workbench.tools import foxden
from workbench.tools.foxden import Download, Processing
from workbench.ui import actions, lookup, parts, remedies
from workbench.ui.table import Table
from workbench.ui.work import Work

_NONE = "0 datasets were written to the node."


class Selection(w.VBox):
    """`is_current` says whether the rows are still from the source that is set."""

    def __init__(self, offers: actions.Actions, is_current: Callable[[], bool]) -> None:
        self._offers, self._is_current = offers, is_current
        self._graphs: list[str] = []
        self._processor = w.Text(
            placeholder="Processor: metadata_summary, FILE.py:FUNCTION or a notebook", continuous_update=False
        )
        self._processor.observe(lambda _: self._withdraw(), "value")
        self._buttons = [parts.button("Save metadata", self.download), parts.button("Process…", self.process)]
        self._row = parts.row(*self._buttons, self._processor, classes="wb-hidden")
        self._card = parts.column(classes="wb-card wb-hidden")
        self._work = lookup.Lookup(self._card)
        # Nothing cancels this work, which would hide its count. It is only asked to stop.
        self._stop = threading.Event()
        self._publishing = Work(parts.button("Stop after this write", lambda: self._stop.set(), "wb-link"))
        self.is_publishing = False
        super().__init__([self._row, self._publishing, self._work, self._card], _dom_classes=["wb-column"])

    def choose(self, graphs: list[str], offered: bool) -> None:
        self._graphs = graphs
        parts.reveal(self._row, offered)
        self._withdraw()
        self._enable()

    def _withdraw(self) -> None:
        """What was made for another selection or processor must not be taken for this one's."""
        self._work.cancel()
        self._show_card()

    def _enable(self) -> None:
        for button in self._buttons:
            button.disabled = self.is_publishing or not self._graphs

    def _show_card(self, *children: w.Widget, asking: bool = False) -> None:
        parts.replace(self._card, *children)
        parts.mark(self._card, "wb-asking", asking)
        parts.reveal(self._card, bool(children))

    def _may_act(self) -> bool:
        return not self.is_publishing and self._is_current()

    def download(self) -> None:
        graphs = self._graphs

        def show(saved: Download) -> None:
            table = Table().show(saved.table[["file", "raw_data"]])
            self._show_card(parts.Html(_outcome(saved.lines(), "good" if saved.ok else "bad")), table)
            python = actions.call("foxden.download", graphs)
            self._offers.offer(saved, "download", python, "Investigate these downloaded FOXDEN datasets.")

        if self._may_act():
            self._work.start(
                f"Saving {count(len(graphs), 'dataset')}…", lambda: foxden.download(graphs), show
            )

    def process(self) -> None:
        graphs, processor = self._graphs, self._processor.value.strip() or None
        python = actions.call("foxden.process", graphs, processor=processor)
        if self._may_act():
            self._work.start(
                f"Processing {count(len(graphs), 'dataset')}. Nothing is written to the node yet…",
                lambda: foxden.process(graphs, processor),
                lambda done: self._show_processing(done, python),
            )

    def _show_processing(self, done: Processing, python: str) -> None:
        shown = [
            parts.Html(_outcome(done.lines(), "good" if done.ok else "bad")),
            Table().show(done.table[["parent", "status", "detail"]]),
        ]
        if done.preview:
            question, _, details = done.preview.partition("\n")
            buttons = [
                parts.button("Publish", lambda: self._publish(done, python), "wb-primary"),
                parts.button("Do not publish", self._show_card),
            ]
            shown += [
                parts.Html(parts.in_view(parts.title(question)), tag("pre", "wb-preview", details)),
                parts.row(*buttons),
            ]
        self._show_card(*shown, asking=bool(done.preview))
        self._offers.offer(
            done, "processing", python, "Investigate these results of processing FOXDEN datasets."
        )

    def _publish(self, done: Processing, python: str) -> None:
        if not self._may_act():
            return
        graphs, stop = self._graphs, threading.Event()
        self.is_publishing, self._stop = True, stop
        self._show_card()
        self._enable()

        def publish() -> tuple[Processing | None, BaseException | None]:
            try:
                with recorder.using(recorder.Recorder(stop=stop)):
                    # The yes is to this preview. If the node has changed meanwhile, the new one is shown.
                    return foxden.publish(done, yes=lambda preview: preview == done.preview), None
            except BaseException as error:
                return getattr(error, "processing", None), error

        def show(outcome: tuple[Processing | None, BaseException | None]) -> None:
            self.is_publishing = False
            self._publishing.say(_written(*outcome))
            self._enable()
            if outcome[0] and graphs == self._graphs:
                self._show_processing(outcome[0], python)

        self._publishing.start("Publishing…", publish, show)


def _written(done: Processing | None, error: BaseException | None) -> Markup:
    """How a publication ended. It stays until the next one begins."""
    if error:
        why = "You stopped it." if isinstance(error, Stopped) else f"It stopped: {error}"
    elif done and done.preview:
        why = "The node has changed since the preview. Read the new one."
    else:
        why = "" if done and done.writes else "It has them already."
    is_whole = bool(done and done.ok and not done.preview and not error)
    return _outcome([(done and done.writes) or _NONE, *[why] * bool(why)], "good" if is_whole else "bad")


def _outcome(lines: list[str], tone: Tone) -> Markup:
    first, *rest = map(remedies.reworded, lines)
    more = [f"… and {len(rest) - 20:,} more."] * (len(rest) > 20)
    return notice(join([tag("b", "", first), *(f"\n{line}" for line in [*rest[:20], *more])]), tone)
