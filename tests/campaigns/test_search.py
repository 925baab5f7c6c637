import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

import workbench
from tests.support.papers import Library
from tests.support.scripted import Raw, turn
from workbench import errors
from workbench.campaigns.campaign import locked_ledger

SAMPLE = Path(__file__).parent.parent / "formats" / "campaign"
REPORT = "The model often drops carries."
IMPOSSIBLE = turn("abort_impossible", answer="It cannot be done.")


def branches(folder):
    return [
        (b["key"], round(b["priority"], 3), b["verdict"])
        for b in json.loads(Path(folder, "agenda.json").read_text())["branches"]
    ]


def test_the_search_goes_best_first_and_leaves_a_refuted_cause(researcher, model):
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    researcher.summaries["length"] = "Accuracy fell to 41.7%."
    campaign = workbench.run_superpanda("do:first", results_dir="out", guidance="Keep it small.")

    assert [step for step in researcher.steps if not step.startswith(("end", "report"))] == [
        *["begin first", "weaknesses", "causes"],
        *["tests tokens", "begin tokens", "grade tokens"],
        *["tests length", "begin length", "grade length"],
    ]
    assert branches("out") == [
        ("1.1.2", 0.486, "supported"),
        ("1.2", 0.2, "not tested"),
        ("1.1.1", 0, "contradicted"),
    ]
    assert campaign.result == "done" and "length" in campaign.summary
    assert campaign.usage.calls == len(model.requests)
    assert "Keep it small." in model.prompts[0]
    assert Path("out/notes.txt").read_text() == "mine"

    page = campaign.report.read_text()
    links = [campaign.folder / unquote(link) for link in re.findall(r'href="(runs/[^"]+)"', page)]
    assert {link.parent for link in links} == set(campaign.runs) and len(links) == 6
    assert all(link.is_file() for link in links)
    assert "&lt;b&gt;carries" in page and "<b>carries" not in page
    assert "no cell shows them: 41.7%" in page

    asked = len(model.requests)
    shutil.move("out", "moved")
    assert workbench.restart_superpanda("moved").summary == campaign.summary
    assert len(model.requests) == asked


def test_a_campaign_halts_at_each_limit_and_resumes_without_repeating(researcher, model):
    first = workbench.run_superpanda(report=REPORT, token_budget=1)
    assert (first.result, researcher.steps) == ("abort_budget", ["weaknesses"])
    assert "unfinished" in first.report.read_text()

    second = workbench.restart_superpanda(first.folder, token_budget=1000)
    assert (second.result, researcher.steps[-1]) == ("abort_budget", "begin tokens")

    researcher.trouble["end tokens"] = Raw(401, {"error": {"message": "bad key"}})
    assert workbench.restart_superpanda(first.folder, token_budget=None).result == "abort_model_error"
    assert branches(first.folder)[0] == ("1.1.1", 0.81, "not tested")

    researcher.trouble.clear()
    third = workbench.restart_superpanda(first.folder, max_experiments=1)
    assert (third.result, len(third.runs)) == ("abort_budget", 1)
    assert "max_experiments=1" in third.summary
    assert branches(first.folder)[-1] == ("1.1.1", 0, "contradicted")
    assert {step for step in researcher.steps if researcher.steps.count(step) > 1} == {"end tokens"}


def test_a_failed_test_is_graded_zero_without_asking(researcher):
    researcher.causes = {"tokens": 9}
    researcher.trouble["begin tokens"] = IMPOSSIBLE
    campaign = workbench.run_superpanda(report=REPORT)
    assert branches(campaign.folder)[0] == ("1.1.1", 0.405, "undecided")
    assert "grade tokens" not in researcher.steps


def test_a_topic_becomes_three_tasks_and_failures_are_not_called_done(researcher, model, monkeypatch):
    researcher.trouble = {f"begin idea{n}": IMPOSSIBLE for n in range(3)}
    with Library() as library:
        for name, value in library.settings.items():
            monkeypatch.setenv(name, value)
        campaign = workbench.run_superpanda(topic="carrying digits")
    assert (campaign.result, len(campaign.runs)) == ("abort_impossible", 3)
    assert campaign.usage.calls == len(model.requests)
    assert "weaknesses" not in researcher.steps


def test_a_report_may_be_a_file_and_may_show_no_weakness(researcher, model):
    Path("report.txt").write_text("Größe matters.", "utf-16")
    researcher.weaknesses = []
    assert workbench.run_superpanda(report="report").summary == "No weakness was found."
    assert "Größe matters." in model.prompts[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one"),
        ({"task": "a", "topic": "b"}, "exactly one"),
        ({"task_jsons": [{"topic": "b"}]}, 'under "task"'),
        ({"report": "my old report.txt"}, "no report at"),
        ({"task": "a", "max_experiments": 0}, "max_experiments=0"),
        ({"task": "a", "max_cels": 3}, "max_cells"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_made(model, arguments, message):
    with pytest.raises(errors.UsageError, match=message):
        workbench.run_superpanda(**arguments)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("name", "message"), [("report.html", "would write"), ("campaign.jsonl", "restart_super")]
)
def test_nothing_in_the_folder_is_overwritten(model, name, message):
    Path(name).write_text("mine")
    with pytest.raises(errors.UsageError, match=message):
        workbench.run_superpanda("do:first", results_dir=".")
    assert Path(name).read_text() == "mine"


def test_a_stored_campaign_opens_with_no_model_unless_it_is_busy_or_later():
    folder = Path(shutil.copytree(SAMPLE, "stored"))
    campaign = workbench.restart_superpanda(folder)
    assert (campaign.summary, campaign.usage.calls) == ("No cause was proposed for the weaknesses found.", 2)
    assert json.loads((folder / "agenda.json").read_text()) == json.loads(
        (SAMPLE / "agenda.json").read_text()
    )

    with locked_ledger(folder), pytest.raises(errors.RunBusy):
        workbench.restart_superpanda(folder)
    ledger = folder / "campaign.jsonl"
    ledger.write_text(ledger.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(errors.FormatError, match="later release"):
        workbench.restart_superpanda(folder)
    with pytest.raises(errors.UsageError, match="holds no campaign"):
        workbench.restart_superpanda("elsewhere")
