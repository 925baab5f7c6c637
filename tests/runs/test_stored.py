"""Run folders as releases left them. Never edit one: when a format or a prompt changes, add a migration."""

import shutil
from pathlib import Path

import pytest

import workbench
from tests.support.runs import run_cells, shown
from workbench.calls import store
from workbench.runs import journal
from workbench.tools import registry

SAMPLES = Path(__file__).parents[1] / "formats" / "run"


@pytest.fixture(params=sorted(path.name for path in SAMPLES.iterdir()))
def stored(request):
    return Path(shutil.copytree(SAMPLES / request.param, "stored")).resolve()


def test_it_opens_whole(stored):
    registry.tools()
    history = journal.read(stored)
    results = {call.tool: call.outcome() for call in store.calls(stored) if not call.error}

    assert [cell.outcome.status for cell in history.cells] == ["error", *["ok"] * 5]
    assert history.ending.summary == "The weighted counts come to 8.57 a day."
    assert results["pandawms.triage"].job_counts["failed"] == 8
    assert "pilotlog.txt" in str(results["pandawms.diagnose_job"])
    assert results["docs.search"].passages[0].file == "beacon.md"
    assert len(results["foxden.datasets"]) == 1


def test_it_verifies(stored):
    verdict = workbench.verify(stored)
    assert verdict.ok, str(verdict)


def test_a_follow_up_has_its_variables(stored, model):
    run = run_cells(model, "print(total, *words, cause.code)", follow=stored, kernel="child")
    assert shown(run)[-1].strip() == "60.0 red green 1137"
