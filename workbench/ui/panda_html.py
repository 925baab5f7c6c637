"""PanDA's records as HTML: a diagnosis with its evidence, a task's overview, and lines of a log."""

from collections.abc import Collection, Iterable
from typing import Any

from markupsafe import Markup

from workbench.display.html import Tone, join, notice, pill, tag
from workbench.display.tables import minute
from workbench.tools.pandawms import Diagnosis, Evidence, Triage
from workbench.tools.pandawms.failures import suspects
from workbench.ui import charts, parts

_TONES: dict[str, Tone] = {
    **dict.fromkeys(["finished", "done", "online"], "good"),
    **dict.fromkeys(["failed", "broken", "aborted", "offline"], "bad"),
    **dict.fromkeys(["running", "activated", "transferring"], "info"),
}
_MOST_QUEUES = 8


def state(word: object) -> Markup:
    return pill(word, _TONES.get(str(word), "plain"))


def simulated(record: Any) -> Markup | None:
    return pill("simulated", "warn") if record.simulated else None


def _monitor(found: Diagnosis | Triage) -> Markup | None:
    if found.simulated or not (found.url or "").startswith(("http://", "https://")):
        return None
    return tag("a", "", "Open in the monitor", href=found.url, target="_blank", rel="noopener noreferrer")


def diagnosis(found: Diagnosis) -> Markup:
    job = found.job
    name = f"Job {found.pandaid}" if found.pandaid else found.title
    place = " · ".join(str(job[field]) for field in ("computingsite", "wn") if job.get(field))
    tone: Tone = {True: "bad", False: "good", None: "warn"}[found.failed]  # type: ignore[assignment]
    facts = {
        "Code": found.code and f"{found.source} {found.code}",
        "Owner": found.owner,
        "Retry helps": found.retry,
        "Next": found.advice,
    }
    return tag(
        "div",
        "wb-stack",
        parts.title(
            name,
            state(job["jobstatus"]) if "jobstatus" in job else None,
            simulated(found),
            place,
            _monitor(found),
        ),
        tag("div", f"wb-verdict wb-{tone}", tag("div", "wb-cause", found.cause), parts.facts(facts)),
        _memory(found),
        parts.section("Evidence", *map(_evidence, found.evidence)) if found.evidence else None,
        parts.notes(found.notes),
    )


def _memory(found: Diagnosis) -> Markup | None:
    series = None if found.memory is None else found.memory[["minutes", "pss_mb"]].dropna()
    if series is None or series.empty:
        return None
    points = list(series.itertuples(index=False, name=None))
    limit = [(f"limit, {found.memory_limit_mb:,.0f} MB", "bad")] if found.memory_limit_mb else []
    plot = charts.line(points, found.memory_limit_mb, "MB", ["start", f"{points[-1][0]:,.0f} minutes"])
    return parts.section("Memory", plot, charts.key([("in use (PSS)", "info"), *limit]))  # type: ignore[list-item]


def _evidence(evidence: Evidence) -> Markup:
    quoted = [number for number, _ in evidence.numbered()]
    caption = f"{evidence.file}, line {evidence.key_line}"
    return log(caption, evidence.numbered(context=True), quoted, evidence.key_line)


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


def overview(triage: Triage) -> Markup:
    counts, failed = triage.job_counts, triage.job_counts.get("failed", 0)
    figures: list[tuple[object, str, Tone]] = [
        (f"{sum(counts.values()):,}", "jobs, with retries", "plain"),
        (f"{failed:,}", "failed", "bad" if failed else "plain"),
    ]
    if failed:
        about = "" if triage.inputs["exact"] else " (estimated)"
        figures += [
            (f"{triage.inputs['recovered']:,}", f"inputs recovered{about}", "good"),
            (f"{triage.inputs['still_failing']:,}", f"inputs still failing{about}", "warn"),
            (f"{triage.clusters['core_hours'].sum():,.0f}", "core-hours wasted", "plain"),
        ]
    # Unlike a job, a task that is "finished" has had only some of its inputs succeed.
    status = pill("finished, in part", "warn") if triage.status == "finished" else state(triage.status)
    name = triage.record["task"].get("taskname")
    return tag(
        "div",
        "wb-stack",
        parts.title(f"Task {triage.taskid}", status, simulated(triage), name, _monitor(triage)),
        None if triage.complete else notice("The list of jobs is incomplete, and so is every figure here."),
        notice(f"JEDI says: {triage.task.message}") if triage.task.message else None,
        parts.tiles(figures),
        tag("div", "wb-section", charts.shares((s, n, _TONES.get(s, "plain")) for s, n in counts.items())),
        join([_suspects(triage), tag("div", "wb-pair", _rates(triage), _timeline(triage))])
        if failed
        else None,
        parts.notes([f"Covers {triage.window}.", *triage.notes]),
    )


def _suspects(triage: Triage) -> Markup:
    def told(row: Any) -> Markup:
        words = f": {suspects.in_words(row, len(triage.suspects))} Mostly cluster {row.cluster}."
        return tag("div", "wb-notice wb-bad", tag("b", "", suspects.name_of(row)), words)

    nothing = tag("div", "wb-muted", "No queue, worker node, release or time stands out.")
    return parts.section("Suspects", *([told(row) for row in triage.suspects.itertuples()] or [nothing]))


def _rates(triage: Triage) -> Markup:
    table = triage.rates()
    rows = [
        charts.Rate(
            r.value, r.rate, r.low, r.high, f"{r.failed:,} of {r.jobs:,}", "bad" if r.suspect else "info"
        )
        for r in table.head(_MOST_QUEUES).itertuples()
    ]
    some = f", the worst {len(rows)} of {len(table)}" if len(rows) < len(table) else ""
    return parts.section(f"Failure rate by queue{some}", charts.rates(rows))


def _timeline(triage: Triage) -> Markup | None:
    table = triage.timeline().set_index("time")
    if table.empty:
        return None
    if len(table) > 1:  # a stretch in which no job ended must still take its place on the axis
        table = table.asfreq(table.index.diff().min(), fill_value=0)
    stacks = [
        (f"{minute(r.Index)}: {r.failed:,} failed, {r.finished:,} finished", r.failed, r.finished)
        for r in table.itertuples()
    ]
    axis = [f"{time:%d %b %H:%M}" for time in table.index[[0, len(table) // 2, -1]]]
    key = charts.key([("failed", "bad"), ("finished", "plain")])
    return parts.section("Jobs by end time (UTC)", charts.columns(stacks, axis), key)
