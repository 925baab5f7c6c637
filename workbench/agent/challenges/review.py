"""A second model checks that each claim says what its cell computed. It never sees the agent's explanations."""

import io
import tokenize
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from workbench import models
from workbench.models.json_reply import complete_json
from workbench.models.prompts import render
from workbench.runs import results
from workbench.runs.events import Finding
from workbench.runs.history import Cell, History
from workbench.runs.results import notation
from workbench.text import one_line, shorten

_SHORTEST_QUOTATION = 4


class _Mismatch(BaseModel):
    claim: str
    cell: int
    evidence: str
    problem: str


class _Reply(BaseModel):
    mismatches: list[_Mismatch]


def check(history: History, summary: str, model: models.ModelSpec) -> tuple[list[Finding], list[str]]:
    """The findings whose quotations are true, and a note on those whose are not."""
    cells = [cell for cell in history.cells if cell.ok and not cell.retracted]
    room = max(600, 2 * model.context_tokens // (2 * len(cells) or 1))  # characters, for each code and output
    shown = {
        cell.number: (shorten(_bare_code(cell), room), shorten(cell.text, min(room, 6000))) for cell in cells
    }
    named = [
        f"{name} = {notation.in_full(r)} (cell {r.cell})" for name, r in results.current(history).items()
    ]
    prompt = render("challenge/review", task=history.task.task, cells=shown, results=named, summary=summary)
    reply: Any = complete_json(prompt, parse=_Reply.model_validate, model=model)
    findings, claims = [], "\n".join([summary, *named])
    for found in reply.mismatches:
        if _quotes(found.claim, claims) and _quotes(found.evidence, "\n".join(shown.get(found.cell, ()))):
            claim = one_line(found.claim, 200)
            text = (
                f"A model's opinion ({model.label}): “{claim}” is not what cell {found.cell} computed, "
                f"which has “{one_line(found.evidence, 200)}”. {one_line(found.problem, 400)}"
            )
            findings.append(Finding(kind="claim", number=claim, cell=found.cell, text=text))
    notes = []
    if dropped := len(reply.mismatches) - len(findings):
        notes.append(
            f"The model raised {dropped} more, left out because the run does not have the words quoted."
        )
    if any(len(_bare_code(cell)) > room for cell in cells):
        notes.append("The model saw only part of the longest cells.")
    return findings, notes


def _quotes(quotation: str, text: str) -> bool:
    words = " ".join(quotation.split())
    return len(words) >= _SHORTEST_QUOTATION and words in " ".join(text.split())


def _bare_code(cell: Cell) -> str:
    """Without its comments, which are the agent's words too."""
    lines = io.StringIO(cell.code).readlines()
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(cell.code).readline):
            if token.type == tokenize.COMMENT:
                lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]].rstrip() + "\n"
    return "".join(lines)
