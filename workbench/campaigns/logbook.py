"""One experiment a call, written up in a Markdown logbook that its owner may edit between calls."""

import hashlib
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from workbench import models
from workbench.campaigns import model_replies
from workbench.campaigns.campaign import Campaign, CampaignResult, Halted, Settings, halting, locked_ledger
from workbench.campaigns.experiments import Experiment
from workbench.campaigns.text_file import Document
from workbench.errors import UsageError
from workbench.models.prompts import render
from workbench.text import printable, shorten

_MARKER = re.compile(
    r"^[^\w\n]*_*(?:NEXT TASK\b|(?i:next task)(?=[ \t*_]*(?::|$)))[ \t*_:=#-]*", re.MULTILINE
)
_ENTRY = re.compile(r"^#+ *Experiment (\d{1,6})\b", re.MULTILINE | re.IGNORECASE)
_MISSION_CHARACTERS, _RECENT_CHARACTERS = 6000, 14_000


def run_iterpanda(
    logbook_file: str | Path | None = None,
    *,
    model: str | None = None,
    token_budget: int | None = None,
    max_cost: float | None = None,
    **options: Any,
) -> CampaignResult:
    """Run the next experiment of a Markdown logbook (default `logbook.md`) that opens with its mission.

    The task is the text after the last line that begins NEXT TASK; with none, the model chooses. The run has the
    last experiment's variables and conversation. A numbered entry, follow-up ideas and a new NEXT TASK are then
    appended. Runs go in `<logbook's name>-campaign/`, beside it. If a call is cut short, the next one resumes it.

    The budgets cover all that logbook's calls so far. `kernel`, `cell_timeout` and `max_cells` apply to the run.
    """
    settings = Settings.checked(model=model, token_budget=token_budget, max_cost=max_cost, **options)
    path = Path(logbook_file or "logbook.md").expanduser().absolute()
    if not path.is_file() or not Document.read(path).text.strip():
        raise UsageError(
            f"There is no logbook at {path}, or it is empty. Write your mission in that file first."
        )
    models.resolve(model)
    folder = path.with_name(f"{path.stem}-campaign")
    with locked_ledger(folder) as ledger:
        campaign = Campaign(folder, ledger, settings)
        try:
            with halting():
                run = _next_entry(campaign, Document.read(path))
        except Halted as halt:
            summary = f"The logbook has no new entry yet. {halt} Call run_iterpanda again to carry on."
            return campaign.ended(halt.result, summary, path)
        return campaign.ended(run.result, run.findings, path)


def _next_entry(campaign: Campaign, logbook: Document) -> Experiment:
    last = max(map(int, _ENTRY.findall(logbook.text)), default=0)
    excerpt = _excerpt(logbook.text)
    task = _marked_task(logbook.text) or campaign.ask(
        f"{_digest(logbook.text)} task",
        "first_task",
        lambda reply: model_replies.text(reply, "task"),
        logbook=excerpt,
    )
    key = f"{last + 1:03}-{_digest(task)}"  # an edited task is a new experiment, not one to resume
    previous = campaign.experiments.get(campaign.ledger.values.get(f"entry {last}", ""))
    run = campaign.experiment(
        key,
        task,
        background_knowledge=render("campaigns/background", logbook=excerpt),
        follow=previous.folder if previous else None,
    )
    notes = campaign.ask(f"{key} entry", "entry", model_replies.entry, logbook=excerpt, evidence=run.evidence)
    campaign.ledger.keep(f"entry {last + 1}", key)
    meanwhile = _marked_task(Document.read(logbook.path).text)
    if meanwhile and meanwhile != task:  # the owner wrote a new one during the run
        notes = {**notes, "next_task": meanwhile}
    logbook.append(_entry(last + 1, run, notes, logbook))
    return run


def _marked_task(text: str) -> str:
    """The text after the last marker, unless an entry follows it, which means that it has been done."""
    text = printable(text).replace("\N{NO-BREAK SPACE}", " ")
    markers = list(_MARKER.finditer(text))
    task = text[markers[-1].end() :] if markers else ""
    return "" if _ENTRY.search(task) else re.sub(r"\\([<\[])", r"\1", task.strip())


def _entry(number: int, run: Experiment, notes: dict[str, Any], logbook: Document) -> str:
    links = [
        f"[{name}]({quote(path.relative_to(logbook.path.parent).as_posix())})"
        for name, path in run.files.items()
    ]
    ideas = [f"{place}. {_as_text(idea)}" for place, idea in enumerate(notes["ideas"], 1)]
    paragraphs = [
        f"## Experiment {number}",
        f"**Goal:** {_as_text(run.task)}",
        f"**Approach:** {_as_text(notes['approach'])}",
        f"**Findings:** {_as_text(run.findings)}",
        f"**Files:** {', '.join(links)}",
        "**Follow-up ideas:**",
        "\n".join(ideas),
        f"**NEXT TASK:** {_as_text(notes['next_task'])}",
    ]
    return ("\n" if logbook.text.endswith("\n") else "\n\n") + "\n\n".join(paragraphs) + "\n"


def _as_text(text: str) -> str:
    """On one line after a label, and escaped, it can be no marker, heading, link or HTML."""
    return re.sub(r"([<\[])", r"\\\1", " ".join(printable(text).split()))


def _excerpt(text: str) -> str:
    """The logbook or, if it is long, its mission and its latest entries."""
    if len(text) <= _MISSION_CHARACTERS + _RECENT_CHARACTERS:
        return text
    mission = shorten(_ENTRY.split(text, maxsplit=1)[0], _MISSION_CHARACTERS)
    return f"{mission}\n\n[… earlier entries left out …]\n\n{text[-_RECENT_CHARACTERS:]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:8]
