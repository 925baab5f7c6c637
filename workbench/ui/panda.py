"""The PanDA panel: from a task to a cluster, a job and its log; queues; and recent errors."""

import functools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ipywidgets as w
import pandas as pd

from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID
from workbench.demo.monitor.story import BAD_QUEUE
from workbench.display.html import count, notice, record, tag
from workbench.errors import NotFound
from workbench.tools import pandawms
from workbench.tools.pandawms import Diagnosis, Listing, Queue, Triage
from workbench.tools.pandawms.api.error_reports import PERIODS
from workbench.ui import actions, panda_html, parts
from workbench.ui.frame import Frame, Panel
from workbench.ui.table import Table
from workbench.ui.work import Work

_LOG_LINES = 200
_EXAMPLES = {
    "A task that fails at one site": f"task {TASK_ID}",
    "A job that ran out of memory": f"job {EXAMPLE_JOBS['memory']}",
    "A crashed payload": f"job {EXAMPLE_JOBS['crash']}",
    "A queue": BAD_QUEUE,
}


@dataclass(frozen=True)
class _Page:
    """One step of the trail. It is drawn afresh on each visit, from the result that it keeps."""

    name: str
    draw: Callable[[], list[w.Widget]]
    value: Any
    variable: str
    python: str
    task: str


class PanDA(Panel):
    def __init__(self, frame: Frame) -> None:
        self.reference = parts.Line("Job id, task id, queue name or monitor address", self.look_up)
        self._hours = w.Dropdown(options=[(f"last {hours} h", hours) for hours in PERIODS], value=6)
        self._work, self._actions = Work(), actions.Actions(frame)
        self._crumbs, self._body = parts.row(classes="wb-crumbs wb-hidden"), parts.column()
        self._trail: list[_Page] = []
        choices = {words: functools.partial(self._run_example, text) for words, text in _EXAMPLES.items()}
        self._body.children = [
            parts.examples(
                "Find out why jobs fail",
                "Every diagnosis quotes its log. These examples switch on the demo services.",
                choices,
            )
        ]
        top = parts.row(
            self.reference,
            parts.button("Look up", self.look_up, "wb-primary"),
            parts.upload("Upload a log", self.diagnose_files),
            self._hours.add_class("wb-apart"),
            parts.button("Recent errors", self.recent_errors),
        )
        super().__init__(frame, top, self._work, self._crumbs, self._body, self._actions)

    def _run_example(self, text: str) -> None:
        if self.frame.use_demo(True):
            self.reference.value = text
            self.look_up()

    def look_up(self) -> None:
        text = self.reference.value
        self._go("Asking the monitor…", lambda: self._page_for(text), depth=0)

    def recent_errors(self) -> None:
        hours = self._hours.value
        self._go("Counting errors…", lambda: self._errors(hours), depth=0)

    def diagnose_files(self, files: dict[str, bytes]) -> None:
        self._go("Reading the log…", lambda: self._uploaded(files), depth=0)

    def _go(self, words: str, find: Callable[[], _Page], depth: int | None = None) -> None:
        """Open a page, after the first `depth` of the trail or else after all of it."""
        kept = self._trail[:depth]
        self._work.start(words, find, lambda page: self._visit([*kept, page]))

    def _visit(self, trail: list[_Page]) -> None:
        self._trail, page = trail, trail[-1]
        back = [
            parts.button(earlier.name, functools.partial(self._return, trail[:number]), "wb-link")
            for number, earlier in enumerate(trail[:-1], 1)
        ]
        parts.replace(self._crumbs, *back, parts.Html(page.name))
        parts.reveal(self._crumbs, bool(back))
        parts.replace(self._body, *page.draw())
        self._actions.offer(page.value, page.variable, page.python, page.task)

    def _return(self, trail: list[_Page]) -> None:
        self._work.cancel()
        self._visit(trail)

    def _page_for(self, text: str) -> _Page:
        reference = pandawms.parse_reference(text)
        pages: dict[str, Callable[[Any], _Page]] = {
            "job": self._job,
            "task": self._task,
            "queue": self._queue,
        }
        try:
            return pages[reference.kind](reference.value)
        except NotFound as error:
            if reference.certain:
                raise
            other = "task" if reference.kind == "job" else "job"
            raise NotFound(f"{error} If it is a {other}, write “{other} {reference.value}”.") from None

    def _task(self, taskid: int) -> _Page:
        triage = pandawms.triage(taskid)
        overview = panda_html.overview(triage)

        def draw() -> list[w.Widget]:
            clusters = triage.clusters
            table = Table(lambda row: self._visit([*self._trail, self._cluster(triage, row)]), page_size=8)
            shown = clusters[
                ["cluster", "count", "still_failing", "source", "code", "meaning", "owner", "where"]
            ]
            label = parts.Html(parts.section("Failures, clustered") if len(clusters) else "")
            return [parts.Html(overview), label, table.show(shown, {"cluster": "Cluster {}".format})]

        task = f"Investigate why the jobs of PanDA task {taskid} fail, starting from this triage."
        return _Page(f"Task {taskid}", draw, triage, "triage", actions.call("pandawms.triage", taskid), task)

    def _cluster(self, triage: Triage, position: int) -> _Page:
        about = triage.clusters.iloc[position]
        number = int(about["cluster"])
        jobs = triage.jobs[triage.jobs["cluster"] == number]

        def draw() -> list[w.Widget]:
            facts = {
                "Code": f"{about['source']} {about['code']}",
                "Example": about["example"],
                **{
                    label: about[name]
                    for label, name in (("Owner", "owner"), ("Next", "advice"))
                    if pd.notna(about[name])
                },
            }
            verdict = tag(
                "div", "wb-verdict wb-bad", tag("div", "wb-cause", about["meaning"]), parts.facts(facts)
            )
            title = parts.title(f"Cluster {number}", panda_html.simulated(triage), count(len(jobs), "job"))
            shown = jobs[["pandaid", "computingsite", "wn", "attemptnr", "endtime"]].set_axis(
                ["job", "queue", "worker node", "attempt", "ended (UTC)"], axis="columns"
            )
            table = Table(lambda row: self._open_job(jobs["pandaid"].iloc[row]))
            return [parts.Html(title), parts.Html(verdict), table.show(shown)]

        python = f"{actions.call('pandawms.triage', triage.taskid)}.jobs.query('cluster == {number}')"
        task = f"Investigate what these failed jobs of PanDA task {triage.taskid} have in common."
        return _Page(f"Cluster {number}", draw, jobs, "jobs", python, task)

    def _open_job(self, pandaid: Any) -> None:
        if pd.isna(pandaid):
            self._work.say(notice("The monitor names no example job for this error."))
        else:
            self._go("Reading the job's logs…", lambda: self._job(int(pandaid)))

    def _job(self, pandaid: int) -> _Page:
        found = pandawms.diagnose_job(pandaid)

        def draw() -> list[w.Widget]:
            files = dict.fromkeys([*(evidence.file for evidence in found.evidence), *found.files])
            buttons = [
                parts.button(f"Open {file}", functools.partial(self._open_log, found, file)) for file in files
            ]
            if taskid := found.job.get("jeditaskid"):
                to_task = functools.partial(self._go, "Asking the monitor…", lambda: self._task(taskid), 0)
                buttons.append(parts.button("Triage its task", to_task))
            return [parts.Html(panda_html.diagnosis(found)), parts.row(*buttons)]

        python, task = (
            actions.call("pandawms.diagnose_job", pandaid),
            f"Investigate this diagnosis of PanDA job {pandaid}.",
        )
        return _Page(f"Job {pandaid}", draw, found, "diagnosis", python, task)

    def _uploaded(self, files: dict[str, bytes]) -> _Page:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "uploaded")
            folder.mkdir()
            for name, content in files.items():
                (folder / Path(name).name).write_bytes(content)
            path = next(folder.iterdir()) if len(files) == 1 else folder
            found = pandawms.diagnose_log(path)
        python = actions.call(
            "pandawms.diagnose_log", path.name if len(files) == 1 else "the folder of these logs"
        )
        task = "Investigate this diagnosis of a PanDA log."
        return _Page(
            found.title, lambda: [parts.Html(panda_html.diagnosis(found))], found, "diagnosis", python, task
        )

    def _open_log(self, found: Diagnosis, file: str) -> None:
        first = next((evidence.line for evidence in found.evidence if evidence.file == file), 1)
        self._go("Fetching the log…", lambda: self._log(found, file, max(1, first - 10)))

    def _log(self, found: Diagnosis, file: str, start: int) -> _Page:
        assert found.pandaid
        listing = pandawms.read_log(found.pandaid, file, start, _LOG_LINES)
        evidence = [item for item in found.evidence if item.file == file]
        quoted = {number for item in evidence for number, _ in item.numbered()}

        def pager(words: str, line: int, offered: bool) -> w.Button:
            turn = functools.partial(self._go, "Reading the log…", lambda: self._log(found, file, line), -1)
            return parts.reveal(parts.button(words, turn), offered)

        def draw() -> list[w.Widget]:
            lines = listing.table.itertuples(index=False, name=None)
            drawn = panda_html.log(
                f"{file}, {listing.window}", lines, quoted, evidence[0].key_line if evidence else 0
            )
            earlier = pager("Earlier lines", max(1, start - _LOG_LINES), start > 1)
            later = pager("Later lines", start + _LOG_LINES, len(listing.table) == _LOG_LINES)
            return [parts.Html(drawn), parts.row(earlier, later)]

        python = actions.call("pandawms.read_log", found.pandaid, file, start=start)
        return _Page(
            file,
            draw,
            listing,
            "log",
            python,
            f"Investigate this part of a log of PanDA job {found.pandaid}.",
        )

    def _queue(self, name: str) -> _Page:
        queue: Queue = pandawms.queue(name)

        def draw() -> list[w.Widget]:
            def errors() -> None:
                hours = self._hours.value
                self._go("Counting errors…", lambda: self._errors(hours, queue.name))

            return [
                parts.Html(record(queue)),
                parts.row(parts.button("Errors at this queue", errors)),
            ]

        python, task = (
            actions.call("pandawms.queue", queue.name),
            f"Investigate the health of PanDA queue {queue.name}.",
        )
        return _Page(f"Queue {queue.name}", draw, queue, "queue", python, task)

    def _errors(self, hours: int, queue: str | None = None) -> _Page:
        listing: Listing = pandawms.errors(hours, queue)
        rows = listing.table

        def draw() -> list[w.Widget]:
            rest = [name for name in listing.shown if name not in ("source", "code", "example_pandaid")]
            shown = rows[rest].copy()
            shown.insert(0, "error", [f"{row.source} {row.code}" for row in rows.itertuples()])
            table = Table(lambda row: self._open_job(rows["example_pandaid"].iloc[row]))
            title = parts.title(
                listing.title,
                panda_html.simulated(listing),
                f"{count(len(rows), 'code')} in {listing.window}",
            )
            cut = None if listing.complete else notice("This list is incomplete.")
            notes = parts.notes(
                ["Choose an error to diagnose one of its jobs."] * bool(len(rows)) + listing.notes
            )
            return [parts.Html(title, cut), table.show(shown), parts.Html(notes)]

        python = actions.call("pandawms.errors", hours, queue=queue)
        return _Page(listing.title, draw, listing, "errors", python, "Investigate these recent PanDA errors.")
