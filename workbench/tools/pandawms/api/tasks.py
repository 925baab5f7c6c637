"""The tools for a task."""

import pandas as pd

from workbench.calls import log
from workbench.errors import ServiceError
from workbench.tools.pandawms.api.jobs import diagnose_job
from workbench.tools.pandawms.diagnose.diagnosis import Diagnosis
from workbench.tools.pandawms.failures import clusters, retries, suspects
from workbench.tools.pandawms.failures.summary import SHOWN_CLUSTERS, Triage
from workbench.tools.pandawms.monitor import joblist
from workbench.tools.pandawms.monitor.client import Monitor
from workbench.tools.pandawms.monitor.records import Listing, Task
from workbench.tools.pandawms.references import count, identifier
from workbench.tools.registry import tool


@tool(group="pandawms", main=False)
def task(taskid: int | str) -> Task:
    """A PanDA task's record, without its jobs. `.record` has `task`, `taskparams` and `datasets`."""
    monitor, number = Monitor(), identifier(taskid, "task")
    return Task(number, monitor.task(number), monitor.simulated)


@tool(group="pandawms", main=False)
def task_jobs(taskid: int | str) -> Listing:
    """Every job of a PanDA task, retried attempts included, in `.table`. Check `.complete`.

    The columns have the monitor's names (`pandaid`, `jobstatus`, `computingsite`, `wn`, `piloterrorcode`…),
    with `core_hours` and `maxpss_mb` added. A code of 0 means no error, and times are UTC.
    """
    monitor, number = Monitor(), identifier(taskid, "task")
    found = joblist.fetch(monitor, number, monitor.task(number)["task"])
    shown = ["pandaid", "jobstatus", "computingsite", "attemptnr", "endtime", "piloterrorcode"]
    title = f"Jobs of task {number}"
    return Listing(title, found.table, found.complete, found.window, found.notes, shown, monitor.simulated)


@tool(group="pandawms")
def triage(taskid: int | str, logs: int = 0) -> Triage:
    """Why a PanDA task fails: all failures clustered, and suspect queues, nodes and releases by rate.
    logs=1 quotes a log for each cluster.

    Print it. The result has `.status`, `.job_counts`, `.inputs` and `.complete`; the DataFrames `.clusters`,
    `.suspects` and `.jobs`; `.diagnoses` by cluster number; `.pandaids(cluster)`, `.rates(by="queue")`, `.timeline()`,
    `.plot()` and `.to_markdown()`. A cluster's `count` is of failed attempts; its `still_failing` is of the inputs
    that have not recovered and last failed in that way. A suspect's `rate_elsewhere` leaves out every suspect's jobs.

    Args:
        taskid: the task's id (`jeditaskid`), or the address of its page.
        logs: how many jobs to diagnose from their logs in each of the eight largest clusters, up to 5.
    """
    monitor, number, samples = Monitor(), identifier(taskid, "task"), count(logs, "logs", 0, 5)
    record = monitor.task(number)
    found = joblist.fetch(monitor, number, record["task"])
    return analyse(Task(number, record, monitor.simulated), found, monitor.page(f"/task/{number}/"), samples)


def analyse(about: Task, found: joblist.JobList, url: str, samples: int = 0) -> Triage:
    table, numbers = clusters.cluster(found.table)
    jobs = found.table.assign(cluster=numbers)
    inputs, failing = retries.follow(jobs, found.complete)
    by_cluster = None if failing is None else failing.reindex(table["cluster"], fill_value=0).to_numpy()
    table.insert(2, "still_failing", pd.Series(by_cluster, index=table.index, dtype="Int64"))
    diagnoses, notes = _sample_logs(jobs, table.head(SHOWN_CLUSTERS if samples else 0), samples)
    return Triage(
        task=about,
        job_counts={str(state): int(n) for state, n in jobs["jobstatus"].value_counts().items()},
        inputs=inputs,
        clusters=table,
        suspects=suspects.find(jobs),
        jobs=jobs,
        diagnoses=diagnoses,
        complete=found.complete,
        window=found.window,
        notes=found.notes + notes,
        url=url,
    )


def _sample_logs(
    jobs: pd.DataFrame, largest: pd.DataFrame, samples: int
) -> tuple[dict[int, list[Diagnosis]], list[str]]:
    diagnoses: dict[int, list[Diagnosis]] = {}
    for number, example in zip(largest["cluster"], largest["example_pandaid"], strict=True):
        # The example first; then recent jobs from queue after queue, which may show different causes.
        members = jobs[jobs["cluster"] == number].iloc[::-1]
        by_queue = members.groupby("computingsite")["pandaid"]
        order = members.assign(
            other=members["pandaid"] != example, turn=by_queue.cumcount(), size=-by_queue.transform("size")
        )
        for pandaid in order.sort_values(["other", "turn", "size"], kind="stable")["pandaid"].head(samples):
            log.info(f"reading the log of job {pandaid} (cluster {number})")
            try:
                diagnoses.setdefault(number, []).append(diagnose_job(pandaid))
            except ServiceError as error:
                return diagnoses, [f"Reading logs stopped at job {pandaid}. {error}"]
    unread = [str(number) for number, found in diagnoses.items() if not any(one.evidence for one in found)]
    return diagnoses, [f"No log gave evidence for cluster {', '.join(unread)}."] if unread else []
