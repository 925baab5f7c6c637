"""The page for each kind of PanDA result. Every queue, node, task, job and error on it is a link."""

import dataclasses
from collections.abc import Callable
from typing import Any

import ipywidgets as w
import pandas as pd
from markupsafe import Markup

from workbench.display.html import Tone, count, join, notice, pill, record, tag
from workbench.display.listing import Listing
from workbench.display.tables import minute
from workbench.tools.pandawms import Diagnosis, Queue, ShiftReport, SiteReport, Ticket, Triage
from workbench.tools.pandawms.failures.reports import Overview
from workbench.ui import panda_html, parts, remedies
from workbench.ui.links import Link
from workbench.ui.panda_html import heading, simulated, state
from workbench.ui.panda_steps import Onward, Step
from workbench.ui.table import Table, cell

_WINDOWS = (1, 3, 6, 8, 12, 24, 72)
_SHIFT_HOURS = 8
_HEADS = {
    "pandaid": "job",
    "example_pandaid": "example",
    "jeditaskid": "task",
    "taskid": "task",
    "jobstatus": "state",
    "computingsite": "queue",
    "wn": "worker node",
    "endtime": "ended (UTC)",
    "lfn": "file",
}


def draw(go: Onward) -> list[w.Widget]:
    step, result = go.step, go.step.result
    if step.where:
        return _jobs(go)
    match result:
        case Diagnosis():
            return [parts.Html(panda_html.diagnosis(result, go))]
        case Triage():
            return _task(result, go)
        case Ticket() | ShiftReport() if step.is_handover or step.tool == "ticket":
            return _draft(result, go)
        case Overview():
            return _overview(result, go)
        case Listing():
            return _log(result, go) if step.tool in ("read_log", "log_tail") else _listing(result, go)
        case Queue():
            onward = go.site(result.name)("Its failures", "wb-button")
            return [parts.Html(record(result)), parts.Html(onward)]
    return [parts.Html(record(result))]


def _table(go: Onward, label: str, rows: pd.DataFrame, **more: Callable[[Any], object]) -> list[w.Widget]:
    def linked(link: Callable[[Any], Link]) -> Callable[[Any], object]:
        return lambda value: "" if pd.isna(value) or not value else link(value)(cell(value))

    queue = go.step.arguments.get("queue")
    formats: dict[str, Callable[[Any], object]] = {
        **dict.fromkeys(["pandaid", "example_pandaid"], linked(go.job)),
        **dict.fromkeys(["jeditaskid", "taskid"], linked(go.task)),
        **dict.fromkeys(["computingsite", "queue"], linked(go.site)),
        "wn": linked(lambda name: panda_html.node(go, name, None if go.step.where else queue)),
        **dict.fromkeys(["jobstatus", "status", "trend"], lambda word: state(cell(word))),
        **dict.fromkeys(["rate", "before"], lambda rate: "" if pd.isna(rate) else f"{rate:.1%}"),
        "endtime": lambda time: "" if pd.isna(time) else f"{time:%d %b %H:%M}",
        **more,
    }
    named = {_HEADS.get(name, name): draw for name, draw in formats.items() if name in rows.columns}
    table = Table().show(rows.rename(columns=_HEADS), named)
    return [parts.column(parts.Html(label and parts.section(label)), table, classes="wb-labelled")] * bool(
        len(rows)
    )


def _windows(go: Onward) -> Markup | None:
    if not (now := go.step.arguments.get("hours")):
        return None
    choices = (
        go.next(go.step.again(hours=hours), instead=True)(
            f"{hours} h", aria_pressed=str(hours == now).lower()
        )
        for hours in sorted({*_WINDOWS, now})
    )
    return tag("div", "wb-choices", tag("span", "wb-muted", "Last"), *choices)


def _task(triage: Triage, go: Onward) -> list[w.Widget]:
    clusters = triage.clusters.assign(error=lambda t: t["source"].astype(str) + ":" + t["code"].astype(str))
    shown = clusters[["cluster", "count", "still_failing", "error", "meaning", "owner", "where"]]
    return [
        parts.Html(panda_html.task(triage, go)),
        *_table(
            go, "Failures, clustered", shown, cluster=lambda n: panda_html.cluster(go, n)(f"Cluster {n}")
        ),
        parts.Html(remedies.notes([f"Covers {triage.window}.", *triage.notes])),
    ]


def _jobs(go: Onward) -> list[w.Widget]:
    step, jobs = go.step, go.step.value.sort_values("endtime", ascending=False)
    failed = (jobs["jobstatus"] == "failed").sum()
    extent = count(len(jobs), "job") + f", {failed:,} failed" * bool(failed < len(jobs))
    shown: list[w.Widget] = [parts.Html(parts.title(step.name, simulated(step.result), extent))]
    if step.about is not None:
        about = step.about.dropna()
        labels = {"example": "Example", "where": "Where", "owner": "Owner", "advice": "Next"}
        facts = {"Code": f"{about['source']} {about['code']}"} | {labels[n]: about.get(n) for n in labels}
        shown.append(parts.Html(panda_html.verdict(about.get("meaning", ""), "bad", facts)))
    same = [column for column, comparison, _ in step.where if comparison == "=="]
    columns = ["pandaid", "jobstatus", "error", "computingsite", "wn", "jeditaskid", "endtime"]
    same += ["jobstatus"] * (step.about is not None) + ["jeditaskid"] * (step.tool == "triage")
    table = _table(go, "", jobs[[name for name in columns if name in jobs.columns and name not in same]])
    return [*shown, *table, parts.Html(parts.notes([f"Covers {step.result.window}."]))]


def _overview(report: Overview, go: Onward) -> list[w.Widget]:
    def error(name: str) -> Markup:
        about = report.errors[report.errors["error"] == name].iloc[0]
        return go.jobs(f"Jobs with {name}", ("error", "==", name), about=about)(name)

    mostly = [
        join(["Mostly ", error(row.error), f": {cell(row.meaning)} See ", _example(go, row), "."])
        for row in report.suspects.itertuples()
    ]
    errors = report.errors.rename(columns={"rate_before": "before"})
    errors = errors[["error", "failed", "rate", "before", "trend", "began", "meaning"]]
    tasks = report.tasks[["taskid", "failed", "rate", "error"]].join(
        report.tasks[["blame", "why"] if isinstance(report, SiteReport) else ["trend"]]
    )
    closed = report.queues.loc[~report.queues["status"].isin(["online", "unknown"])]
    top = tag(
        "div",
        "wb-stack",
        *_opening(report, go),
        None if report.complete else notice("The list of jobs is incomplete, and so is every figure here."),
        parts.tiles(_figures(report)) if report.ended else None,
        panda_html.suspected(report.suspects, mostly, go) if mostly else None,
        tag("div", "wb-pair", *_rates(report, go), panda_html.timeline(go)) if report.failed else None,
    )
    return [
        parts.Html(top),
        *_table(go, "Errors, and what changed", errors, error=error, began=_began),
        *_table(go, "Tasks with failures", tasks, error=error),
        *_table(
            go,
            "Queues that are not online",
            closed[["queue", "status", "reason"]].head(0 if isinstance(report, SiteReport) else None),
        ),
        parts.Html(remedies.notes([f"Covers {report.window}.", *report.notes])),
    ]


def _example(go: Onward, row: Any) -> Markup:
    return go.job(row.example_pandaid)(f"job {row.example_pandaid}")


def _began(time: Any) -> str:
    return "" if pd.isna(time) else minute(time)


def _opening(report: Overview, go: Onward) -> list[Markup | None]:
    marks = [simulated(report), _windows(go), panda_html.monitor(report)]
    if not isinstance(report, SiteReport):
        handover = Step("shift", {"hours": max(report.hours, _SHIFT_HOURS)}, "Handover", is_handover=True)
        button = go.next(handover)("Draft the handover", "wb-button")
        quiet = notice(report.summary, "good" if report.ended else "warn") if report.suspects.empty else None
        return [heading(parts.title("What is failing now", *marks), button), quiet]
    ticket = go.call("ticket", queue=report.name, hours=report.hours)("Draft a ticket", "wb-button")
    states: dict[str, object] = {
        row.queue: join(
            [state(row.status), f" {row.reason} ", go.call("queue", name=row.queue)("Limits")],
        )
        for row in report.queues.itertuples()
    }
    tone: Tone = "bad" if len(report.site_errors) else "plain"
    return [
        heading(parts.title(report.name, *marks), ticket),
        panda_html.verdict(report.summary, tone, states),
    ]


def _figures(report: Overview) -> list[tuple[object, str, Tone]]:
    before = "unknown" if report.rate_before is None else f"{report.rate_before:.1%}"
    return [
        (f"{report.rate:.1%}", f"of {report.ended:,} jobs failed", "bad" if report.failed else "plain"),
        (before, f"in the {report.hours} h before", "plain"),
        (f"{report.failed:,}", "failed jobs", "plain"),
        (f"{report.errors['core_hours'].sum():,.0f}", "core-hours wasted", "plain"),
    ]


def _rates(report: Overview, go: Onward) -> list[Markup]:
    named, queues = set(report.suspects["value"]), report.queues[report.queues["jobs"] > 0]
    drawn = []
    if len(queues) > 1 or not isinstance(report, SiteReport):
        rows = [(r.queue, r, r.queue in named, go.site(r.queue)) for r in queues.itertuples()]
        drawn.append(panda_html.rates("queue", rows))
    if isinstance(report, SiteReport) and len(report.nodes):
        rows = [(r.node, r, r.suspect, panda_html.node(go, r.node, None)) for r in report.nodes.itertuples()]
        drawn.append(panda_html.rates("worker node", rows))
    return drawn


def _draft(draft: Ticket | ShiftReport, go: Onward) -> list[w.Widget]:
    kind = "ticket" if isinstance(draft, Ticket) else "handover"
    title = parts.title(f"Draft {kind}", simulated(draft), _windows(go))
    copy = parts.copy_button(f"Copy the {kind}", draft.to_markdown())
    told = parts.notes(["Nothing is sent. It is copied as Markdown."])
    return [parts.Html(heading(title, copy), told), parts.Html(record(draft), classes="wb-card wb-draft")]


def _log(listing: Listing, go: Onward) -> list[w.Widget]:
    step, numbers = go.step, listing.table["line"]
    log = {"pandaid": step.arguments["pandaid"], "file": step.arguments.get("file", "pilotlog.txt")}
    size, first = step.arguments.get("lines", 50), int(numbers.iloc[0]) if len(numbers) else 1
    evidence = [item for item in step.about.evidence if item.file == log["file"]] if step.about else []

    def turn(words: str, tool: str, **start: int) -> Markup:
        turned = dataclasses.replace(step, tool=tool, arguments={**log, **start, "lines": size}, result=None)
        return go.next(turned, instead=True)(words)

    has_earlier, has_later = first > 1 or not len(numbers), step.tool == "read_log" and listing.notes
    earlier = [turn("Start", "read_log", start=1), turn("Earlier", "read_log", start=max(1, first - size))]
    later = [turn("Later", "read_log", start=first + size), turn("End", "log_tail")]
    pager = tag("div", "wb-choices", *earlier * has_earlier, *later * bool(has_later))
    drawn = panda_html.log(
        listing.window.capitalize(),
        listing.table.itertuples(index=False, name=None),
        {number for item in evidence for number, _ in item.numbered()},
        evidence[0].key_line if evidence else 0,
    )
    copy = parts.copy_button("Copy these lines", "\n".join(listing.table["text"]))
    title = heading(parts.title(listing.title, simulated(listing), pager), copy)
    return [parts.Html(tag("div", "wb-stack", title, drawn, remedies.notes(listing.notes)))]


def _listing(listing: Listing, go: Onward) -> list[w.Widget]:
    step, rows = go.step, listing.table[listing.shown or listing.table.columns]
    formats: dict[str, Callable[[Any], object]] = {}
    if step.tool == "log_files":
        opening = {"pandaid": step.arguments["pandaid"], "lines": 50}
        formats["file"] = lambda file: go.call("read_log", file=file, **opening)(file)
    elif step.tool == "errors":
        for column in ("top_queue", "top_node"):
            formats[column] = lambda words: _place(go, cell(words))
    elif step.tool == "queues":
        rows = rows[["queue", "status", "site", "cloud", "reason"]]
    extent = pill("complete", "good") if listing.complete else pill("incomplete", "bad")
    title = parts.title(listing.title, extent, simulated(listing), count(len(rows), "row"), _windows(go))
    notes = remedies.notes([f"Covers {listing.window}.", *listing.notes])
    return [parts.Html(title), *_table(go, "", rows, **formats), parts.Html(notes)]


def _place(go: Onward, words: str) -> str:
    """Words such as "BNL (30 of 34)", with the place as a link."""
    name, bracket, rest = words.partition(" (")
    if not bracket:
        return words
    queue = go.step.arguments.get("queue")
    link = panda_html.node(go, name, queue) if queue else go.site(name)
    return link(name) + tag("div", "wb-muted wb-small", rest.removesuffix(")"))
