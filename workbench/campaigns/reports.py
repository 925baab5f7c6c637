"""A search's HTML and JSON output: its agenda after each step, and the combined report."""

import dataclasses
import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from workbench.campaigns import agenda
from workbench.campaigns.agenda import Study
from workbench.campaigns.campaign import Campaign
from workbench.campaigns.experiments import Experiment
from workbench.display import templates
from workbench.files import write_atomically
from workbench.runs.folders import REPORT_HTML
from workbench.text import one_line

NAMES = ("agenda.json", "agenda.html", "snapshots", REPORT_HTML)
VERSION = 1


def write_agenda(campaign: Campaign, studies: list[Study], step: int) -> None:
    record = {
        "version": VERSION,
        "step": step,
        "branches": [
            {"key": branch.key, "priority": branch.priority, "verdict": branch.verdict}
            for branch in agenda.ranked(studies)
        ],
        "studies": [_plain(study, campaign.folder) for study in studies],
    }
    text = json.dumps(record, indent=1, ensure_ascii=False)
    write_atomically(campaign.folder / "agenda.json", text)
    write_atomically(campaign.folder / "snapshots" / f"agenda-{step:03}.json", text)
    write_atomically(
        campaign.folder / "agenda.html", _page(campaign, studies, None, f"The agenda after step {step}.")
    )


def write_report(campaign: Campaign, studies: list[Study], result: str, summary: str) -> Path:
    path = campaign.folder / REPORT_HTML
    write_atomically(path, _page(campaign, studies, result, summary))
    return path


def _plain(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_plain(item, folder) for item in value]
    if not dataclasses.is_dataclass(value):
        return value
    if isinstance(value, Experiment):
        return {
            "folder": value.folder.relative_to(folder).as_posix(),
            "result": value.result,
            "findings": value.findings,
        }
    return {name: _plain(part, folder) for name, part in vars(value).items()}


def _page(campaign: Campaign, studies: list[Study], result: str | None, summary: str) -> str:
    """The report or, with no `result`, just its ranking."""
    start = campaign.ledger.values["search"]
    return templates.render(
        __package__,
        "page.html",
        title=one_line(start.get("topic") or start["studies"][0]["task"], 120),
        guidance=start["guidance"],
        result=result,
        summary=summary,
        studies=studies,
        branches=agenda.ranked(studies),
        runs=campaign.experiments,
        usage=campaign.usage,
        link=lambda path: quote(path.relative_to(campaign.folder).as_posix()),
    )
