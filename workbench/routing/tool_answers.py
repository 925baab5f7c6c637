"""Makes a call that the rules or a model chose, and turns the tool's result into an answer."""

import dataclasses
from typing import Any

import pandas as pd

from workbench.display.blocks import Block, Paragraph, Quote, Record
from workbench.display.listing import Listing
from workbench.display.tables import minute
from workbench.errors import UsageError
from workbench.routing import panda
from workbench.routing.answer import Answer, Request
from workbench.routing.rules import shift_words
from workbench.routing.rules.shift import Plan
from workbench.routing.selection import Selection
from workbench.routing.tool_call import OF_THE_JOB, ToolCall
from workbench.text import count, one_line, shorten
from workbench.tools import pandawms, registry
from workbench.tools.pandawms.conversation_state import in_view
from workbench.tools.pandawms.failures import suspects, trends
from workbench.tools.pandawms.failures.reports import Overview

# What the rules may have to ask for.
_NEEDS = {
    "pandawms.ticket": ("queue", "queue"),
    "pandawms.failing_inputs": ("taskid", "task"),
    **dict.fromkeys(["pandawms.log_tail", "pandawms.read_log", "pandawms.log_files"], ("pandaid", "job")),
}


class Blocks(Record):
    """Text that may quote a service, and so must not be read as Markdown."""

    def __init__(self, *blocks: Block) -> None:
        self._blocks = list(blocks)

    def blocks(self) -> list[Block]:
        return self._blocks


def filled_in(call: ToolCall, results: list[Any]) -> ToolCall:
    """With the node, queue or task of the last job among `results`, where the call refers to those."""
    jobs = [each.record["job"] for each in results if isinstance(each, pandawms.Diagnosis | pandawms.Job)]
    arguments = dict(call.arguments)
    for name, value in call.arguments.items():
        if field := OF_THE_JOB.get(str(value)):
            if not (jobs and jobs[-1].get(field)):
                raise UsageError(f"The job's {value.strip('<>')} is not known, so it could not be looked up.")
            arguments[name] = jobs[-1][field]
    return ToolCall(call.tool, arguments)


def answer(call: ToolCall, request: Request, plan: Plan) -> Answer:
    needed, kind = _NEEDS.get(call.tool, ("", ""))
    if needed and needed not in call.arguments:
        return dataclasses.replace(panda.which(kind), state={"awaiting": True, **call.state})
    group = call.tool.rpartition(".")[0]
    tools = registry.in_group(group) if group == "pandawms" else registry.tools()
    result = next(tool for tool in tools if tool.name == call.tool).function(**call.arguments)
    shown = _as_record(call, result)
    said = _lead(result, plan.focus, request.named.codes, shift_words.symptom_in(request.question))
    taskid = plan.selection.taskid
    if taskid and isinstance(report := getattr(result, "site", result), Overview):
        said = [*said, report.of_task(taskid)]
    lead = [*map(Paragraph, said), *_selected(result, plan.selection)]
    table = (
        shown.table if isinstance(shown, Listing) else result.errors if isinstance(result, Overview) else None
    )
    table = result.clusters if isinstance(result, pandawms.Triage) else table
    whole = isinstance(shown, pandawms.Listing) and call.tool != "pandawms.jobs" and len(shown.table) <= 1000
    seen = in_view(result) | ({"taskid": taskid} if taskid else {})
    return Answer(
        call.route,
        [*([Blocks(*lead)] if lead else []), panda.FullListing(shown) if whole else shown],
        panda.passages(result) if isinstance(result, pandawms.Diagnosis) else [],
        table=table,
        notices=panda.notices(request) if group == "pandawms" else [],
        result=result,
        subject=getattr(result, "subject", None) or one_line(request.question, 300),
        state={**call.state, **{name: value for name, value in seen.items() if value}},
        call=call,
    )


def _selected(result: Any, selection: Selection) -> list[Block]:
    """The count of the selected jobs, where the call's own arguments could not select them."""
    if isinstance(result, pandawms.Triage):
        selection = dataclasses.replace(selection, taskid=result.taskid)
    elif isinstance(result, Overview):
        selection = dataclasses.replace(selection, queue=selection.queue * selection.is_excluded, hours=None)
    else:
        return []
    return [] if selection.is_whole else selection.blocks(result.jobs)


def in_a_sentence(result: Any) -> str:
    """What a list of jobs, a diagnosis, a triage or a site's report comes to."""
    if isinstance(result, Listing) and "jobstatus" in result.table and len(result.table):
        states = ", ".join(f"{n:,} {state}" for state, n in result.table["jobstatus"].value_counts().items())
        return " ".join([f"{result.title}: {states}.", *result.notes])
    if isinstance(result, pandawms.Diagnosis) and result.pandaid:
        job = result.job
        ended = f", ended {job['endtime']} UTC" if job.get("endtime") else ""
        where = f"task {result.taskid}, on {job.get('wn') or 'an unknown node'} at {result.queue}{ended}"
        return f"{result.title} ({where}). {result.cause}"
    if isinstance(result, pandawms.Triage):
        failed = f"{result.job_counts.get('failed', 0):,} of {count(len(result.jobs), 'job')} failed"
        main = [f"Most often: {row.meaning}" for row in result.clusters.head(1).itertuples()]
        named = ", ".join(map(suspects.name_of, result.suspects.itertuples())) or "none"
        return " ".join([f"Task {result.taskid}: {failed}.", *main, f"Suspects: {named}."])
    if isinstance(result, pandawms.SiteReport):
        return f"{result.name}: {result.failed:,} of {count(result.ended, 'job')} failed. {result.summary}"
    return ""


def _onsets(triage: pandawms.Triage, codes: tuple[int, ...]) -> list[str]:
    """When the errors with these codes began, or else each suspect's failures."""
    jobs = trends.with_errors(triage.jobs)
    groups = {
        f"Code {code}": jobs.assign(failed=jobs["error"].str.endswith(f":{code}")) for code in codes
    } or {
        suspects.name_of(row): jobs if row.field == "onset" else suspects.members(jobs, row)
        for row in triage.suspects.itertuples()
    }
    said = []
    for name, members in groups.items():
        began, first = suspects.onset(members), members.loc[members["failed"], "endtime"].min()
        seen = f"Its first failure was at {minute(first)}." if pd.notna(first) else "It led no failure."
        start = f"it began at {minute(began)}." if pd.notna(began) else f"no start shows in this task. {seen}"
        said.append(f"{name}: {start}")
    return said


def _as_record(call: ToolCall, result: Any) -> Any:
    if isinstance(result, pd.DataFrame):
        table = result if isinstance(result.index, pd.RangeIndex) else result.reset_index()
        about = result.attrs
        covers, notes = "what the tool returned", list(about.get("notes", []))
        return Listing(
            call.tool, table, about.get("complete", True), covers, notes, [], about.get("stand_in", False)
        )
    return result if isinstance(result, Record) else Blocks(Quote(call.tool, shorten(str(result), 100_000)))


def _lead(result: Any, focus: str, codes: tuple[int, ...], symptom: str) -> list[str]:
    """The direct answer to the question, which goes before the whole report."""
    if isinstance(result, Listing):
        return [said] if (said := in_a_sentence(result)) else []
    if isinstance(result, pandawms.Triage) and focus == "rates":
        return result.queues_in_words()
    if isinstance(result, pandawms.Triage) and focus == "onset":
        return _onsets(result, codes)
    if isinstance(result, pandawms.Diagnosis) and focus == "onset":
        return [in_a_sentence(result)]
    if not isinstance(result, Overview) or not result.ended:
        return []
    if symptom and not codes and not (codes := result.mentioning(symptom)):
        return [f"No error of this window or the one before mentions “{symptom}”."]
    if focus == "nodes":
        return result.suspected("wn")
    if focus == "blame":
        return result.blamed() if isinstance(result, pandawms.SiteReport) else result.suspected("jeditaskid")
    if focus == "changes":
        return result.changes(codes)
    if focus == "onset" or codes:
        return result.onsets(codes)
    if focus == "rates":
        worst = result.suspected("computingsite") if len(result.queues) > 1 else []
        return [f"Failed: {result.facts()['Failed']}.", *worst]
    return []
