"""Every notebook runs from top to bottom with no key, as a new user would run it."""

import socket
from pathlib import Path

import nbformat
import pytest

from tests.support import SKIP_SLOW_IMPORT
from tests.support.runs import execute
from workbench.demo import recorded
from workbench.files import bundled
from workbench.runs import folders, journal, numbers

NOTEBOOKS = sorted(bundled("notebooks").glob("*.ipynb"))
SHOWS = {
    "00-tour": ["Result: done", "Verified: 5 of 5", "no write pool is online"],
    "01-your-dataframe": ["The model is recorded", "-0.088", "Verified: 3 of 3"],
    "02-probing-a-model": [
        "are simulated",
        "40 of 40 rows done",
        "Verified: 3 of 3",
        "n = 40 items in 240 rows",
        "False passes",
        "Difference",
        "Verified: 2 of 2",
    ],
    "03-panda-triage": ["Queue SIM-BOREAL", "no write pool is online", "Simulated data"],
    "04-foxden": ["ceo2-calib", "two_theta", "5.424", "cannot be undone"],
    "07-challenge-branch-apply": [
        "rests on 1 row of 40",
        "No finding (2 of 2",
        "sensor-6.csv: slope is",
        "sensor-8.csv: cell 2 failed",
        "7 of 8 files ok",
        "Verified: 2 of 2",
    ],
    "05-documentation": ["Sources:", "LOOPINGJOB", "falls below 35%"],
}
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@pytest.fixture(autouse=True)
def no_real_services(monkeypatch):
    """A notebook that forgot to start the demo meets a port of ours that refuses."""
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        for name in ("PANDA", "CRIC", "FOXDEN_DATA", "FOXDEN_CATALOG", "FOXDEN_NOTIFY"):
            monkeypatch.setenv(f"WORKBENCH_{name}_URL", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        yield


@every_notebook
def test_it_runs_with_no_key(path):
    notebook = nbformat.read(path, 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(SKIP_SLOW_IMPORT))
    outputs = [output for cell in execute(notebook, ".").cells for output in cell.get("outputs", [])]
    shown = "\n".join(
        output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs
    )

    assert outputs
    assert "UsageError" not in shown  # which is all that a magic shows of a failure
    for words in SHOWS.get(path.stem, []):
        assert words in shown
    for folder in folders.all_in("output"):
        history = journal.read(folder)
        assert history.ending.result == "done"
        assert [number.text for number in numbers.check(history) if number.status == "untraced"] == []


@every_notebook
def test_it_is_stored_without_outputs_and_says_how_to_go_live(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)

    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert "key" in notebook.cells[0].source
    assert "real" in notebook.cells[0].source or "written answer" in notebook.cells[0].source


def test_the_notebooks_that_are_checked_exist():
    assert set(SHOWS) <= {path.stem for path in NOTEBOOKS}


@pytest.mark.parametrize("name", ["dataframe", "probe", "drift", "drift-mended"])
def test_a_recording_names_no_place_on_the_machine_that_made_it(name):
    folder = Path(recorded.model(name).removeprefix("recorded:"))

    assert journal.read(folder).directory in ("/example", "/example/output/sensor-logs")
