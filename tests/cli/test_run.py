import json
import shutil
import subprocess
from pathlib import Path

import pytest

import workbench
from tests.support.runs import WORKBENCH, command, shown
from tests.support.scripted import turn
from workbench.cli.commands.lab import copy_notebooks
from workbench.files import bundled
from workbench.runs import journal, written_files

EXAMPLE = bundled("output/example")


def test_the_example_runs_for_real_with_no_key_and_says_that_it_is_recorded():
    done = command("run", "--example", "--json", "--output-dir", "out")
    result = json.loads(done.stdout)
    assert (done.returncode, result["result"], result["untraced"]) == (0, "done", [])
    folder = Path(result["folder"])
    assert shown(folder) == shown(EXAMPLE)
    assert "118 ± 15 km/s" in result["summary"] and "offset" in [entry["name"] for entry in result["results"]]
    assert written_files.read(folder) == written_files.read(EXAMPLE) != []
    assert str(EXAMPLE) not in (folder / "report.html").read_text() + (folder / "report.txt").read_text()
    assert [cell.ok for cell in journal.read(folder).cells] == [False, True, True, True, True]
    for text in (
        done.stderr,
        *((folder / name).read_text() for name in ("run.ipynb", "report.html", "report.txt")),
    ):
        assert "recorded" in text.lower()
    assert [path.name for path in Path().iterdir()] == ["out"]


@pytest.mark.parametrize("stored", [EXAMPLE, Path(__file__).parents[1] / "formats/example-0.1.0"])
def test_the_stored_example_opens_and_verifies(stored):
    """Today's is also the stored sample of version 1 of `results.json` and `files.json`."""
    verdict = workbench.verify(shutil.copytree(stored, "copy"))
    assert [d for d in verdict.differences if "figure differs" not in d.problem] == []  # fonts may vary
    assert verdict.cells == 5


def test_a_terminal_that_lacks_a_character_gets_its_escape(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    Path("resources").mkdir()
    Path("resources/oven.md").write_text("The zircon oven runs at 80 °C.", encoding="utf-8")
    assert "80 \\xb0C" in command("docs", "search", "zircon oven").stdout


def test_a_task_with_no_model_gets_a_short_message():
    done = command("run", "What is 1 + 1?")
    assert (done.returncode, done.stdout) == (2, "")
    assert "OPENAI_API_KEY" in done.stderr and len(done.stderr.splitlines()) < 8


def test_a_run_that_gives_up_exits_with_1(model):
    model.script(turn("abort_impossible", answer="No data."))
    done = command("run", "Find the missing data.", "--json")
    assert (done.returncode, json.loads(done.stdout)["result"]) == (1, "abort_impossible")


def test_an_answer_is_printed_once_and_resume_says_that_a_run_was_over(model):
    model.script(turn("abort_impossible", answer="No data."))
    together = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    assert subprocess.run([*WORKBENCH, "run", "Find it."], **together).stdout.count("No data.") == 1
    [folder] = Path("output").glob("run-*")
    done = command("resume")
    assert f"{folder.name}, is already over" in done.stderr and "No data." in done.stdout


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["resume"], "no run in"),
        (["verify", "nowhere"], "not a run folder"),
        (["run", "Add.", "--example"], "own task"),
        (["run", "--example", "--cell-timeout", "-1"], "positive"),
    ],
)
def test_bad_usage_exits_with_2(arguments, words):
    done = command(*arguments)
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr


def test_make_passes_a_task_as_text():
    """Quotes, dollars and make's own functions reach the command unchanged."""
    shutil.copy(bundled("prompts").parent / "Makefile", ".")
    Path(".venv/bin").mkdir(parents=True)
    for name in ("pyproject.toml", "constraints.txt", ".venv/bin/uv", ".venv/.ready"):
        Path(name).touch()
    echo = Path(".venv/bin/workbench")
    echo.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    echo.chmod(0o755)
    task = """-Is "$5" `touch a` $(shell touch b) Bob's?"""
    done = subprocess.run(["make", "-s", "run", f"TASK={task}"], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == task
    assert not Path("a").exists() and not Path("b").exists()


def test_lab_copies_the_notebooks_but_keeps_edited_ones():
    first = copy_notebooks(Path("mine"))
    first[0].write_text("edited")
    assert copy_notebooks(Path("mine")) == [] and first[0].read_text() == "edited"
