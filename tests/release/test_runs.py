"""Runs that a release stored still verify and resume. `make_runs.py` made them, with that release's code."""

import shutil
from pathlib import Path

import nbformat
import pytest

import workbench
from tests.support.runs import run_cells
from tests.support.scripted import turn
from workbench.calls import corrections
from workbench.runs import journal

SAMPLES = Path(__file__).parents[1] / "formats" / "released-runs"


@pytest.fixture(params=sorted(path.name for path in SAMPLES.iterdir()))
def stored(request):
    return lambda name: Path(shutil.copytree(SAMPLES / request.param / name, name)).resolve()


def test_a_run_that_imports_tools_by_name_and_prints_every_record_verifies(stored):
    verdict = workbench.verify(stored("records"))
    assert verdict.ok and verdict.differences == [], str(verdict)


def test_a_run_that_called_ask_finds_its_tool_calls_and_its_choice_of_route(stored):
    verdict = workbench.verify(stored("asked"))
    assert verdict.ok and verdict.differences == [], str(verdict)


def test_a_capped_run_resumes_with_its_variables_and_finishes(stored, model):
    folder = stored("capped")
    model.script(
        turn("continue", "print(cause.code, failed.pandaid, word)"), turn("done", answer="Finished.")
    )

    run = workbench.restart(folder, quiet=True)

    assert (run.result, len(model.requests)) == ("done", 2)
    cells = [cell for cell in nbformat.read(folder / "run.ipynb", 4).cells if cell.cell_type == "code"]
    assert cells[-1].outputs[0].text == "1137 7100000001 yes\n"
    verdict = workbench.verify(folder)
    assert verdict.ok, str(verdict)


@pytest.mark.parametrize("released", [False, True])
def test_a_tools_chart_is_shown_once_and_a_released_run_that_showed_it_twice_verifies(
    model, monkeypatch, released
):
    if released:
        monkeypatch.setattr(corrections, "applies", lambda name: False)
    with workbench.demo.start():
        run = run_cells(model, "import matplotlib.pyplot\npandawms.triage(47000123, logs=0)")
    (cell,) = journal.read(run.folder).cells
    assert ("<img" in cell.outputs[-1].html, len(cell.figures)) == (True, released)
    assert workbench.verify(run.folder).ok
