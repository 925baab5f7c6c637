"""Lets a model explain a result or answer a question from its record, and checks what it quotes."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench import models
from workbench.calls.records import storable
from workbench.calls.secrets import MASK
from workbench.display.blocks import Block, Heading, Paragraph, Quote, Record, remarks
from workbench.errors import UsageError
from workbench.models.prompts import render
from workbench.text import decoded, fenced, shorten
from workbench.tools.pandawms.json_excerpt import JsonExcerpt, select
from workbench.tools.pandawms.logs.redaction import redact
from workbench.tools.pandawms.monitor.records import Listing
from workbench.tools.registry import tool

MAX_JSON_BYTES = 2**30
REMOVED = "[quotation removed: it is not in the evidence]"
_MOST_CHARACTERS = 40_000
_LONGEST_QUESTION = 4000
_QUOTED = re.compile(
    r"""```[^\n`]*\n(.*?)(?:```|\Z)|(?<!`)`++([^`\n]+)`+|"([^"\n]+)"|“([^“”\n]+)”|(?<!\w)'([^'\n]{20,})'(?!\w)"""
    r"|^ {0,3}> ?([^\n]+)|^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[,\d]* ?\|[^\n]+)",
    re.DOTALL | re.MULTILINE,
)


@storable("pandawms.Answer")
@dataclass(frozen=True, repr=False)
class Answer(Record):
    """A model's words or, with no model, the matching parts of the record. Each of `quotes` was found there."""

    text: str
    model: str | None
    quotes: list[str] = field(default_factory=list)
    removed: int = 0  # quotations that were not found, and were taken out of `text`
    notes: list[str] = field(default_factory=list)

    def blocks(self) -> list[Block]:
        if self.model is None:
            return [Quote("No model is configured. The record says:", self.text)]
        return [Heading(f"Explanation by {self.model}"), Paragraph(self.text), *remarks(self.notes, False)]


@tool(group="pandawms", main=False)
def explain(
    result: Record | list[Record | str],
    question: str | None = None,
    *,
    model: str | None = None,
    earlier: Sequence[tuple[str, str]] = (),
) -> Answer:
    """Have a model explain a PanDA diagnosis, triage, queue or list, or answer a question from its record.

    The model sees only the result and its record, masked and without user names. Whatever it quotes is looked
    for there, and removed if it is absent. With a question and no model, the matching fields are given.

    Args:
        result: one result, or a list of results and remarks on them.
        earlier: the questions and answers that came before, oldest first.
    """
    results = result if isinstance(result, list) else [result]
    if isinstance(result, str) or not results or not all(isinstance(each, Record | str) for each in results):
        raise UsageError("Give the result of a pandawms tool, as in explain(diagnose_job(6799893074)).")
    records = [
        each.to_dict()["rows"] if isinstance(each, Listing) else getattr(each, "record", {})
        for each in results
    ]
    kept = [record for record in records if record] or records[:1]
    return _answer(list(map(str, results)), kept if kept[1:] else kept[0], question, model, earlier)


@tool(group="pandawms", main=False)
def ask_json(
    path: str | Path,
    question: str | None = None,
    *,
    model: str | None = None,
    earlier: Sequence[tuple[str, str]] = (),
) -> Answer:
    """Answer a question from a local JSON or JSON Lines file of up to 1 GB.

    The model gets the parts that match the question, and totals over every list. With no model, those parts
    are the answer. With no question, the file is described.
    """
    value = _read_json(Path(path).expanduser())
    if not question and not models.available(model):
        return Answer("\n".join(_select(value, "", 4000).lines), None)
    return _answer([], value, question or "What does this hold?", model, earlier)


def _answer(
    summaries: list[str],
    record: Any,
    question: str | None,
    model: str | None,
    earlier: Sequence[tuple[str, str]],
) -> Answer:
    question = (question or "").strip()
    if len(question) > _LONGEST_QUESTION:
        raise UsageError(f"The question is longer than {_LONGEST_QUESTION:,} characters. Shorten it.")
    if question and not models.available(model):
        found = _select(record, question, _MOST_CHARACTERS)
        lines = found.matches or ["(Nothing in it matches the question. It begins:)", *found.lines[:10]]
        return Answer("\n".join(lines), None, found.matches)
    spec = models.resolve(model)
    room = min(_MOST_CHARACTERS, int(1.5 * spec.context_tokens))
    share = room // 2 // (len(summaries) if sum(map(len, summaries)) > room // 2 else 1)
    summary = "\n\n".join(shorten(each, share) for each in summaries)
    # An explanation rests on the evidence alone; the rest of the record is for questions.
    found = _select(record if question else None, question, room - len(summary))
    material = "\n\n".join(filter(None, [summary, "\n".join(found.lines) if question and record else ""]))
    for name in _user_names(record):
        material = material.replace(name, MASK)
    history = [(shorten(asked, room // 40), shorten(said, room // 16)) for asked, said in list(earlier)[-4:]]
    prompt = render(
        "pandawms/answer",
        material=fenced(material),
        question=question,
        earlier=history,
        complete=found.complete,
    )
    reply = models.complete(
        [models.Message("system", render("pandawms/rules")), models.Message("user", redact(prompt))],
        model=model,
    )
    text, quotes, removed = check_quotes(redact(reply), material)
    notes = [] if found.complete else ["The record is large: the model saw totals and the parts that match."]
    return Answer(text.strip(), spec.label, quotes, removed, notes)


def _select(record: Any, question: str, budget: int) -> JsonExcerpt:
    try:
        return select(record, question, budget)
    except RecursionError:
        raise UsageError("The record is nested too deeply to read. Give the part that matters.") from None


def _user_names(record: Any) -> list[str]:
    records = record if isinstance(record, list) else [record]
    parts = [each.get(key) for each in records if isinstance(each, dict) for key in ("job", "task")]
    names = [
        part.get(key) for part in parts if isinstance(part, dict) for key in ("produsername", "username")
    ]
    return list(dict.fromkeys(name for name in names if isinstance(name, str) and len(name) >= 5))


def check_quotes(text: str, material: str) -> tuple[str, list[str], int]:
    """`text` without the quotations that `material` lacks, those that it has, and how many were removed."""
    known, verified, removed = " ".join(material.split()), [], []

    def check(found: re.Match[str]) -> str:
        quoted = found[found.lastindex or 0]
        parts = (" ".join(part.split()).strip(' .,;`"') for part in re.split(r"\n|…|\.\.\.", quoted))
        if all(part in known for part in parts):
            verified.append(quoted.strip())
            return found[0]
        removed.append(quoted)
        return REMOVED

    return _QUOTED.sub(check, text), verified, len(removed)


def _read_json(path: Path) -> Any:
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Give the path of a JSON file.")
    if path.stat().st_size > MAX_JSON_BYTES:
        raise UsageError(f"{path} is larger than {MAX_JSON_BYTES >> 30} GB. Cut out the part that matters.")
    text = ""
    try:
        text = decoded(path.read_bytes())
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        hint = "It is a web page, perhaps a login." if text.lstrip().startswith("<") else "Correct it."
        raise UsageError(f"{path} is not valid JSON ({error}). {hint}") from None
