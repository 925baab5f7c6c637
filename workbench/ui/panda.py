"""The PanDA panel: from what is failing now to a site, a task, a job and its log, and on to a ticket."""

import dataclasses
import functools
import tempfile
from collections.abc import Callable
from pathlib import Path

from workbench import settings
from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID
from workbench.demo.monitor.story import BAD_QUEUE
from workbench.errors import NotFound
from workbench.tools import pandawms
from workbench.tools.pandawms.monitor.client import DEFAULT_URL
from workbench.ui import actions, lookup, panda_pages, parts
from workbench.ui.frame import Frame, Panel
from workbench.ui.panda_steps import Onward, Step

_NOW = Step("shift", {"hours": 1})
_EXAMPLES = {
    "A shift": _NOW,
    "A failing site": Step("site", {"queue": BAD_QUEUE, "hours": 12}),
    "A task that fails at one site": Step("triage", {"taskid": TASK_ID}),
    "A job that ran out of memory": Step("diagnose_job", {"pandaid": EXAMPLE_JOBS["memory"]}),
}
_LONGEST_TRAIL = 8


class PanDA(Panel):
    def __init__(self, frame: Frame) -> None:
        self.reference = parts.Line("Job id, task id, site or monitor address", self.look_up)
        self._actions, self._crumbs, self._body = actions.Actions(frame), parts.Html(), parts.column()
        self._refresh = parts.button("Refresh", self.refresh, "wb-link wb-last")
        self._way = parts.on_link(parts.row(self._crumbs, self._refresh), lambda n: self._return(int(n)))
        self._work = lookup.Lookup(self._body, self._actions, suggested=self._take_suggestion)
        self._trail: list[Step] = []
        self._services: object = None
        self._empty = parts.examples(
            "Find out why jobs fail",
            f"“Failing now” asks the monitor, by default {DEFAULT_URL}. These examples switch on the demo services.",
            {words: functools.partial(self._run_example, step) for words, step in _EXAMPLES.items()},
        )
        top = parts.row(
            self.reference,
            parts.button("Look up", self.look_up, "wb-primary"),
            parts.row(
                parts.button("Failing now", lambda: self.begin(_NOW)),
                parts.button("Recent errors", lambda: self.begin(Step("errors", {"hours": 6}))),
                parts.button("Queues", lambda: self.begin(Step("queues"))),
                parts.upload("Upload a log", self.diagnose_files),
            ),
        )
        super().__init__(frame, top, self._way, self._work, self._empty, self._body, self._actions)
        self.add_class("wb-tools")

    def on_show(self) -> None:
        """Open on what is failing, and again if the monitor changes. One that nobody chose is not asked unbidden."""
        if self._services == lookup.services():
            return
        self._services = lookup.services()
        self._work.cancel()
        self._visit([])
        if settings.setting("WORKBENCH_PANDA_URL") or settings.setting("WORKBENCH_PANDA_TOKEN"):
            self.begin(_NOW)

    def begin(self, step: Step) -> None:
        """Begin a new trail."""
        self._go(step.taken, [])

    def look_up(self) -> None:
        text = self.reference.value
        self._go(lambda: _referred_to(text), [])

    def diagnose_files(self, files: dict[str, bytes]) -> None:
        self._go(lambda: _uploaded(files), [], "Reading the log…")

    def refresh(self) -> None:
        self._follow(self._trail[-1].again(), True)

    def _run_example(self, step: Step) -> None:
        if self.frame.use_demo(True):
            self.begin(step)

    def _take_suggestion(self, name: str) -> None:
        self.reference.value = name
        self.look_up()

    def _follow(self, step: Step, instead: bool) -> None:
        if self._services != lookup.services():  # a cell switched them
            self.on_show()
            return
        self._refresh.focus()  # so that the top of the next page, or the error, is in view
        self._go(step.taken, self._trail[: -1 if instead else None])

    def _go(self, take: Callable[[], Step], before: list[Step], words: str = "Asking the monitor…") -> None:
        self._services = lookup.services()
        self._work.start(words, take, lambda step: self._visit([*before, step]))

    def _return(self, length: int) -> None:
        self._work.cancel()
        self._visit(self._trail[:length])
        self._refresh.focus()

    def _visit(self, trail: list[Step]) -> None:
        self._trail = trail = trail[:1] + trail[1:][1 - _LONGEST_TRAIL :]
        parts.reveal(self._empty, not trail)
        parts.reveal(self._way, bool(trail))
        if not trail:
            parts.replace(self._body)
            parts.reveal(self._actions, False)
            return
        *earlier, step = trail
        go = Onward(step, self._follow)
        parts.replace(self._body, go.around(*panda_pages.draw(go), classes="wb-page"))
        back = [part for n, past in enumerate(earlier, 1) for part in (parts.link(past.name, n), " › ")]
        self._crumbs.show(*back, step.name)
        self._refresh.disabled = step.tool == "diagnose_log"
        task = f"Investigate these PanDA failures further ({' > '.join(past.name for past in trail)})."
        self._actions.offer(step.value, step.variable, step.python, task)


def _referred_to(text: str) -> Step:
    reference = pandawms.parse_reference(text)
    steps = {
        "job": Step("diagnose_job", {"pandaid": reference.value}),
        "task": Step("triage", {"taskid": reference.value}),
        "queue": Step("site", {"queue": reference.value, "hours": 12}),
    }
    try:
        return steps[reference.kind].taken()
    except NotFound as error:
        if reference.certain:
            raise
        other = "task" if reference.kind == "job" else "job"
        raise NotFound(f"{error} Did you mean {other} {reference.value}?") from None


def _uploaded(files: dict[str, bytes]) -> Step:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "uploaded")
        folder.mkdir()
        for name, content in files.items():
            (folder / Path(name).name).write_bytes(content)
        path = next(folder.iterdir()) if len(files) == 1 else folder
        step = Step("diagnose_log", {"path": path}).taken()
    shown = path.name if len(files) == 1 else "the folder of these logs"
    return dataclasses.replace(step, arguments={"path": shown})
