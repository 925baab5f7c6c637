"""Makes a call that the rules or a model chose, and turns the tool's result into an answer."""

import dataclasses
from typing import Any

import pandas as pd

from workbench.display.blocks import Block, Paragraph, Quote, Record
from workbench.display.listing import Listing
from workbench.routing import panda
from workbench.routing.answer import Answer, Request
from workbench.routing.rules import shift_words
from workbench.routing.tool_call import ToolCall
from workbench.text import count, one_line, shorten
from workbench.tools import pandawms, registry
from workbench.tools.pandawms.conversation_state import in_view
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


def answer(call: ToolCall, request: Request, focus: str = "", taskid: int | None = None) -> Answer:
    needed, kind = _NEEDS.get(call.tool, ("", ""))
    if needed and needed not in call.arguments:
        return dataclasses.replace(panda.which(kind), state={"awaiting": True, **call.state})
    group = call.tool.rpartition(".")[0]
    tools = registry.in_group(group) if group == "pandawms" else registry.tools()
    result = next(tool for tool in tools if tool.name == call.tool).function(**call.arguments)
    shown = _as_record(call, result)
    lead = _lead(result, focus, request.named.codes, shift_words.symptom_in(request.question))
    if taskid and isinstance(report := getattr(result, "site", result), Overview):
        lead = [*lead, report.of_task(taskid)]
    table = (
        shown.table if isinstance(shown, Listing) else result.errors if isinstance(result, Overview) else None
    )
    whole = isinstance(shown, pandawms.Listing) and call.tool != "pandawms.jobs" and len(shown.table) <= 1000
    seen = in_view(result) | ({"taskid": taskid} if taskid else {})
    return Answer(
        call.route,
        [*([Blocks(*map(Paragraph, lead))] if lead else []), panda.FullListing(shown) if whole else shown],
        table=table,
        notices=panda.notices(request) if group == "pandawms" else [],
        result=result,
        subject=getattr(result, "subject", None) or one_line(request.question, 300),
        state={**call.state, **{name: value for name, value in seen.items() if value}},
        call=call,
    )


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
    if isinstance(result, Listing) and "jobstatus" in result.table and len(result.table):
        states = result.table["jobstatus"].value_counts()
        return [
            f"{count(len(result.table), 'job')}: {', '.join(f'{n:,} {state}' for state, n in states.items())}."
        ]
    if isinstance(result, pandawms.Triage) and focus == "rates":
        return result.queues_in_words()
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
