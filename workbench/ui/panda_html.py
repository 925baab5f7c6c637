"""The parts of PanDA's pages as HTML: a diagnosis with its evidence, suspects, charts and lines of a log."""

from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd
from markupsafe import Markup

from workbench.display.html import Tone, join, notice, pill, tag
from workbench.display.tables import minute
from workbench.tools.pandawms import Diagnosis, Evidence, Triage
from workbench.tools.pandawms.failures import suspects
from workbench.ui import charts, parts, remedies
from workbench.ui.links import Link
from workbench.ui.panda_steps import Condition, Onward

_TONES: dict[str, Tone] = {
    **dict.fromkeys(["finished", "done", "online"], "good"),
    **dict.fromkeys(["failed", "broken", "aborted", "offline", "new", "growing"], "bad"),
    **dict.fromkeys(["test", "brokeroff"], "warn"),
    **dict.fromkeys(["running", "activated", "transferring"], "info"),
}
_MOST_BARS = 8
FAILED: Condition = ("jobstatus", "==", "failed")


def state(word: object) -> Markup:
    return pill(word, _TONES.get(str(word), "plain")) if word else Markup()


def simulated(record: Any) -> Markup | None:
    return pill("simulated", "warn") if record.simulated else None


def monitor(found: Any) -> Markup | None:
    if found.simulated or not (found.url or "").startswith(("http://", "https://")):
        return None
    return tag("a", "", "Open in the monitor", href=found.url, target="_blank", rel="noopener noreferrer")


def heading(title: Markup, *buttons: Markup | None) -> Markup:
    return tag("div", "wb-titlebar", title, tag("div", "wb-buttons", *buttons))


def verdict(cause: object, tone: Tone, facts: dict[str, object]) -> Markup:
    return tag("div", f"wb-verdict wb-{tone}", tag("div", "wb-cause", cause), parts.facts(facts))


def node(go: Onward, name: str, queue: str | None) -> Link:
    """To a worker node's jobs: those in hand, or else the monitor's recent ones."""
    if not hasattr(go.step.result, "jobs"):
        return go.call("jobs", queue=queue, node=name)
    at: list[Condition] = [("computingsite", "==", queue)] if queue else []
    return go.jobs(name, ("wn", "==", name), *at)


def diagnosis(found: Diagnosis, go: Onward) -> Markup:
    host, has_logs = found.job.get("wn"), go.step.tool == "diagnose_job"
    tones: dict[bool | None, Tone] = {True: "bad", False: "good", None: "warn"}
    place = [
        join(["at ", go.site(found.queue)(found.queue)]) if found.queue else None,
        join(["on ", node(go, host, found.queue)(host)]) if host else None,
        join(["in ", go.task(found.taskid)(f"task {found.taskid}")]) if found.taskid else None,
    ]
    title = parts.title(
        f"Job {found.pandaid}" if found.pandaid else found.title,
        state(found.status),
        simulated(found),
        *(tag("span", "", part) for part in place if part),
        monitor(found),
    )
    facts: dict[str, object] = {
        "Code": found.code and f"{found.source} {found.code}",
        "Owner": found.owner,
        "Retry helps": found.retry,
        "Next": found.advice,
    }
    evidence = [
        _evidence(item, go.log(found, item.file, item.key_line) if has_logs else None)
        for item in found.evidence
    ]
    files = [go.log(found, file)(file) for file in found.files]
    files.append(go.call("log_files", pandaid=found.pandaid)("All its files"))
    return tag(
        "div",
        "wb-stack",
        heading(title, parts.copy_button("Copy for a ticket", found.to_markdown())),
        verdict(found.cause, tones[found.failed], facts),
        _memory(found),
        parts.section("Evidence", *evidence) if evidence else None,
        parts.section("Logs", tag("div", "wb-choices", *files)) if has_logs else None,
        tag("div", "", remedies.notes(found.notes)),
    )


def _memory(found: Diagnosis) -> Markup | None:
    series = None if found.memory is None else found.memory[["minutes", "pss_mb"]].dropna()
    if series is None or series.empty:
        return None
    points = list(series.itertuples(index=False, name=None))
    key: list[tuple[str, Tone]] = [("in use (PSS)", "info")]
    key += [(f"limit, {found.memory_limit_mb:,.0f} MB", "bad")] if found.memory_limit_mb else []
    plot = charts.line(points, found.memory_limit_mb, "MB", ["start", f"{points[-1][0]:,.0f} minutes"])
    return parts.section("Memory", plot, charts.key(key))


def _evidence(evidence: Evidence, link: Link | None) -> Markup:
    quoted = [number for number, _ in evidence.numbered()]
    caption = f"{evidence.file}, line {evidence.key_line}"
    return log(link(caption) if link else caption, evidence.numbered(context=True), quoted, evidence.key_line)


def log(caption: str, lines: Iterable[tuple[int, str]], quoted: Collection[int] = (), key: int = 0) -> Markup:
    """Numbered lines, with those that are `quoted` highlighted, and most of all the `key` one."""
    drawn = (
        tag(
            "div",
            "wb-key-line" if number == key else "wb-quoted" if number in quoted else "",
            tag("span", "", number),
            tag("mark" if number in quoted else "span", "", text),
        )
        for number, text in lines
    )
    return tag("div", "wb-log", tag("header", "", caption), tag("div", "wb-lines", *drawn))


def task(triage: Triage, go: Onward) -> Markup:
    counts, failed = triage.job_counts, triage.job_counts.get("failed", 0)
    figures: list[tuple[object, str, Tone]] = [
        (f"{sum(counts.values()):,}", "jobs, with retries", "plain"),
        (f"{failed:,}", "failed", "bad" if failed else "plain"),
    ]
    if failed:
        about = "" if triage.inputs["exact"] else " (estimated)"
        inputs = go.call("failing_inputs", taskid=triage.taskid)(f"inputs still failing{about}")
        figures += [
            (f"{triage.inputs['recovered']:,}", f"inputs recovered{about}", "good"),
            (f"{triage.inputs['still_failing']:,}", inputs, "warn"),
            (f"{triage.clusters['core_hours'].sum():,.0f}", "core-hours wasted", "plain"),
        ]
    # Unlike a job, a task that is "finished" has had only some of its inputs succeed.
    status = pill("finished, in part", "warn") if triage.status == "finished" else state(triage.status)
    name = triage.record["task"].get("taskname")
    title = parts.title(f"Task {triage.taskid}", status, simulated(triage), name, monitor(triage))
    shares = charts.shares(
        ((word, number, _TONES.get(word, "plain")) for word, number in counts.items()),
        lambda word: go.jobs(f"{word.capitalize()} jobs", ("jobstatus", "==", word)),
    )
    mostly = [join(["Mostly ", cluster(go, n)(f"cluster {n}"), "."]) for n in triage.suspects["cluster"]]
    queues = rates("queue", [(r.value, r, r.suspect, go.site(r.value)) for r in triage.rates().itertuples()])
    findings = [suspected(triage.suspects, mostly, go), tag("div", "wb-pair", queues, timeline(go))]
    return tag(
        "div",
        "wb-stack",
        heading(title, parts.copy_button("Copy for a ticket", triage.to_markdown())),
        None if triage.complete else notice("The list of jobs is incomplete, and so is every figure here."),
        notice(f"JEDI says: {triage.task.message}") if triage.task.message else None,
        parts.tiles(figures),
        tag("div", "wb-section", shares),
        join(findings) if failed else None,
    )


def cluster(go: Onward, number: Any) -> Link:
    clusters = go.step.result.clusters
    about = clusters[clusters["cluster"] == number].iloc[0]
    return go.jobs(f"Cluster {number}", ("cluster", "==", int(number)), about=about)


def suspected(table: pd.DataFrame, mostly: list[Markup], go: Onward) -> Markup:
    """`mostly` tells of each suspect's main error."""

    def told(row: Any, error: Markup) -> Markup:
        name = tag("b", "", _suspect(row, go)(suspects.name_of(row)))
        return tag("div", "wb-notice wb-bad", name, f": {suspects.in_words(row, len(table))} ", error)

    nothing = tag("div", "wb-muted", "No queue, worker node, release or time stands out.")
    return parts.section("Suspects", *(list(map(told, table.itertuples(), mostly)) or [nothing]))


def _suspect(row: Any, go: Onward) -> Link:
    match row.field:
        case "computingsite":
            return go.site(row.value)
        case "jeditaskid":
            return go.task(row.value)
        case "wn":
            return node(go, row.value, row.queue)
        case "onset":
            return go.jobs(f"Failed since {minute(row.since)}", FAILED, ("endtime", ">=", _time(row.since)))
    return go.jobs(suspects.name_of(row), (row.field, "==", row.value))


def rates(kind: str, rows: list[tuple[str, Any, bool, Link]]) -> Markup:
    """Each row is a name, its row in a table of rates, whether it is a suspect, and its link."""
    bars = [
        charts.Rate(
            name, r.rate, r.low, r.high, f"{r.failed:,} of {r.jobs:,}", "bad" if bad else "info", link
        )
        for name, r, bad, link in rows[:_MOST_BARS]
    ]
    some = f", the worst {len(bars)} of {len(rows)}" if len(bars) < len(rows) else ""
    return parts.section(f"Failure rate by {kind}{some}", charts.rates(bars))


def timeline(go: Onward) -> Markup | None:
    table = suspects.timeline(go.step.result.jobs).set_index("time")
    if len(table) < 2:
        return None
    width = table.index.diff().min()
    table = table.asfreq(width, fill_value=0)  # a stretch in which no job ended takes its place too
    stacks = [
        (
            f"{minute(start)}: {failed:,} failed, {finished:,} finished",
            failed,
            finished,
            go.jobs(
                f"Failed from {minute(start)}",
                FAILED,
                ("endtime", ">=", _time(start)),
                ("endtime", "<", _time(start + width)),
            ),
        )
        for start, failed, finished in table.itertuples()
    ]
    axis = [f"{time:%d %b %H:%M}" for time in table.index[[0, len(table) // 2, -1]]]
    key = charts.key([(go.jobs("Failed jobs", FAILED)("failed"), "bad"), ("finished", "plain")])
    return parts.section("Jobs by end time (UTC)", charts.columns(stacks, axis), key)


def _time(moment: pd.Timestamp) -> str:
    return str(moment.tz_localize(None))
