"""A best-first search: experiment, find weaknesses, guess their causes, and test those."""

import itertools
import os
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from workbench import models
from workbench.campaigns import agenda, experiments, ledger, model_replies, reports
from workbench.campaigns.agenda import Branch, Cause, Study, Test, Weakness
from workbench.campaigns.campaign import Campaign, CampaignResult, Halted, Settings, halting, locked_ledger
from workbench.campaigns.text_file import Document
from workbench.errors import UsageError
from workbench.runs import journal
from workbench.text import shorten
from workbench.tools import literature

_TASKS_FROM_A_TOPIC = 3


def run_superpanda(
    task: str | None = None,
    task_jsons: Sequence[Mapping[str, Any]] | None = None,
    topic: str | None = None,
    report: str | Path | None = None,
    guidance: str | None = None,
    results_dir: str | Path | None = None,
    *,
    model: str | None = None,
    max_experiments: int | None = 10,
    token_budget: int | None = 10_000_000,
    max_cost: float | None = None,
    **options: Any,
) -> CampaignResult:
    """Run an experiment, find the weaknesses that it shows, and test their likeliest causes, best first.

    Give exactly one of `task`; `task_jsons`, records with a `task` and perhaps a `plan`; `topic`, from whose papers
    three tasks are drawn; or `report`, the text, file or run folder of an experiment already made. `guidance` steers
    every step. The budgets cover the whole campaign; `kernel`, `cell_timeout` and `max_cells` apply to each run.

    It ends when the best branch has all its tests graded, no work remains, or a budget is used up. `results_dir`
    then holds `report.html`, and `restart_superpanda` carries on from it. Nothing in that folder is deleted.
    """
    settings = Settings.checked(
        model=model, max_experiments=max_experiments, token_budget=token_budget, max_cost=max_cost, **options
    )
    start = {"guidance": guidance or "", **_starting_point(task, task_jsons, topic, report)}
    models.resolve(model)
    folder = _unused(results_dir)
    with locked_ledger(folder) as book:
        book.keep("search", {**start, "settings": settings.model_dump()})
        return _Search(Campaign(folder, book, settings)).run()


def restart_superpanda(results_dir: str | Path, **changes: Any) -> CampaignResult:
    """Carry on with the campaign in `results_dir`. Nothing that is finished is paid for again.

    `changes` replace its settings, as in `max_experiments=20`. Budgets count what it has already used.
    """
    folder = Path(results_dir).expanduser().absolute()
    if "search" not in ledger.Ledger(folder).values:
        raise UsageError(f"{folder} holds no campaign of run_superpanda. Name the results_dir of one.")
    with locked_ledger(folder) as book:
        start = book.values["search"]
        settings = Settings.checked(**{**start["settings"], **changes})
        if changes:
            book.keep("search", {**start, "settings": settings.model_dump()})
        return _Search(Campaign(folder, book, settings)).run()


class _Search:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._start = campaign.ledger.values["search"]
        self._studies: list[Study] = []

    def run(self) -> CampaignResult:
        result, summary = "stopped", "An error ended the campaign. restart_superpanda carries on with it."
        try:
            with halting():
                result, summary = self._search()
        except Halted as halt:
            larger = " with a larger budget" if halt.result == "abort_budget" else ""
            result = halt.result
            summary = f"The campaign is unfinished. {halt} restart_superpanda carries on with it{larger}."
        finally:
            report = reports.write_report(self._campaign, self._studies, result, summary)
        return self._campaign.ended(result, summary, report)

    def _search(self) -> tuple[str, str]:
        self._studies = [Study(str(number), **fields) for number, fields in enumerate(self._tasks(), 1)]
        for step in itertools.count():
            reports.write_agenda(self._campaign, self._studies, step)
            branches = agenda.ranked(self._studies)
            if not branches or branches[0].finished:
                break
            self._advance(branches[0])
        return _conclusion(self._studies)

    def _tasks(self) -> list[dict[str, Any]]:
        def from_papers() -> list[dict[str, Any]]:
            ideas = literature.ideate_tasks_for_topic(self._start["topic"], n_tasks=_TASKS_FROM_A_TOPIC)
            return [_study(idea) for idea in ideas]

        return self._start.get("studies") or self._campaign.once("tasks", from_papers)

    def _advance(self, branch: Branch) -> None:
        """Take the one next step on `branch`."""
        study, weakness, cause = branch.study, branch.weakness, branch.cause
        if not (study.report or study.experiment):
            guidance = self._start["guidance"] or None
            study.experiment = self._campaign.experiment(
                study.key, study.task, study.plan, background_knowledge=guidance
            )
            if study.experiment.result != "done":
                study.weaknesses = []
        elif weakness is None:
            found = self._ask(branch, "weaknesses", model_replies.rated("weaknesses", "weakness"))
            study.weaknesses = [Weakness(key, **fields) for key, fields in found]
        elif cause is None:
            found = self._ask(
                branch, "causes", model_replies.rated("causes", "cause"), weakness=weakness.text
            )
            weakness.causes = [Cause(key, **fields) for key, fields in found]
        elif cause.tests is None:
            found = self._ask(branch, "tests", model_replies.tests, weakness=weakness.text, cause=cause.text)
            cause.tests = [Test(key, **fields) for key, fields in found]
        else:
            self._test(weakness, cause, next(test for test in cause.tests if test.grade is None))

    def _ask(self, branch: Branch, what: str, read: Any, **about: str) -> list[tuple[str, dict[str, Any]]]:
        """The branch's children, each with its key."""
        study = branch.study
        evidence = study.experiment.evidence if study.experiment else study.report
        found = self._campaign.ask(
            f"{branch.key} {what}", what, read, evidence=evidence, guidance=self._start["guidance"], **about
        )
        return [(f"{branch.key}.{number}", fields) for number, fields in enumerate(found, 1)]

    def _test(self, weakness: Weakness, cause: Cause, test: Test) -> None:
        # The agent is not told which outcome would confirm the cause, so that it cannot lean that way.
        run = self._campaign.experiment(
            test.key, test.task, background_knowledge=self._start["guidance"] or None
        )
        test.experiment = run
        if run.result != "done":
            test.grade, test.reason = 0, "The experiment was not completed, so it says nothing either way."
            return
        about = {"weakness": weakness.text, "cause": cause.text, "test": test, "evidence": run.evidence}
        verdict = self._campaign.ask(f"{test.key} grade", "grade", model_replies.grade, **about)
        test.grade, test.reason = verdict["grade"], verdict["reason"]


def _conclusion(studies: list[Study]) -> tuple[str, str]:
    failed = [study.experiment for study in studies if study.experiment and study.experiment.result != "done"]
    if len(failed) == len(studies):
        return failed[0].result, f"No experiment was completed. {failed[0].summary}"
    best = next(iter(agenda.ranked(studies)), None)
    if not (best and best.weakness and best.cause):
        found = any(study.weaknesses for study in studies)
        return (
            "done",
            "No cause was proposed for the weaknesses found." if found else "No weakness was found.",
        )
    return "done", (
        f"Weakness: {best.weakness.text.rstrip('.')}. Best-ranked cause: {best.cause.text.rstrip('.')}. "
        f"As a model grades its tests, this cause is {best.verdict}."
    )


def _starting_point(task: Any, task_jsons: Any, topic: Any, report: Any) -> dict[str, Any]:
    given = [value for value in (task, task_jsons, topic, report) if value is not None]
    if len(given) != 1 or not given[0] or not str(given[0]).strip():
        raise UsageError("Give exactly one of task, task_jsons, topic and report, and not an empty one.")
    if topic is not None:
        return {"topic": str(topic)}
    if report is not None:
        text = shorten(_earlier_report(report), experiments.EVIDENCE_CHARACTERS)
        return {"studies": [{"task": "Follow up an earlier report", "report": text}]}
    return {
        "studies": [
            _study(entry) for entry in (task_jsons if isinstance(task_jsons, list | tuple) else given)
        ]
    }


def _study(entry: Any) -> dict[str, Any]:
    fields = entry if isinstance(entry, Mapping) else {"task": entry}
    task, plan = fields.get("task"), fields.get("plan") or []
    if not isinstance(task, str) or not task.strip():
        raise UsageError('Each task must be text, or a record with text under "task".')
    return {"task": task, "plan": [plan] if isinstance(plan, str) else [str(step) for step in plan]}


def _earlier_report(report: str | Path) -> str:
    name = os.path.expanduser(report)
    if os.path.isfile(os.path.join(name, journal.FILE_NAME)):
        return experiments.read(Path(name)).evidence
    for path in (re.sub(r"(\.html)?$", ".txt", name, count=1), name):  # a report's text is beside its page
        if os.path.isfile(path):
            return Document.read(Path(path)).text
    if isinstance(report, Path) or len(name.split()) < 2 or re.fullmatch(r".{0,250}\.(txt|html|md)", name):
        raise UsageError(
            f"There is no report at {report}. Give a report's file, its run folder, or its text."
        )
    return report


def _unused(results_dir: str | Path | None) -> Path:
    if results_dir is None:
        Path("output").mkdir(exist_ok=True)
        return Path(
            tempfile.mkdtemp(prefix=time.strftime("campaign-%Y%m%d-%H%M%S-"), dir="output")
        ).absolute()
    folder = Path(results_dir).expanduser().absolute()
    if (folder / ledger.FILE_NAME).exists():
        raise UsageError(
            f"{folder} already holds a campaign. Carry on with restart_superpanda, or choose another results_dir."
        )
    if taken := [name for name in (*reports.NAMES, "runs") if (folder / name).exists()]:
        raise UsageError(
            f"{folder} already has {taken[0]}, which a campaign would write. Choose another results_dir."
        )
    return folder
