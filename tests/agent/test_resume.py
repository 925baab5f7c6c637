import json
import subprocess
import threading
from pathlib import Path

import nbformat
import psutil
import pytest

import workbench
from tests.support.runs import DONE, WORKBENCH, cells, command, run_cells, shown, wait_until
from tests.support.scripted import Raw, turn
from workbench.errors import FormatError, RunBusy
from workbench.runs import folders, journal
from workbench.runs.journal import Journal

COUNTS = "with open('count', 'a') as file:\n    file.write('x')\nx = 41"


def pings(model):
    model.respond = lambda request: "pong" if request["messages"][-1]["content"] == "ping" else None
    return lambda: model.prompts.count("ping")


def test_a_capped_run_goes_on_without_rerunning_or_asking_again(model):
    run = run_cells(model, COUNTS, "x + 1", max_cells=1)
    assert run.result == "abort_iterations" and "max_cells" in run.summary
    again = workbench.restart()
    assert (again.result, again.folder, shown(again)) == ("done", run.folder, ["", "42"])
    assert len(model.requests) == 3 and "rebuilt" not in model.prompts[-1]


def test_a_spent_budget_is_granted_again(model):
    assert run_cells(model, "1", token_budget=10).result == "abort_budget"
    assert workbench.restart().result == "done"


def test_a_kill_during_a_cell_loses_nothing(model):
    paid = pings(model)
    hangs = "b = call_llm('ping')\nprint('so far')\nopen('hanging', 'w').close()\nsum(range(10**13))"
    model.script(
        *cells(f"{COUNTS}\na = call_llm('ping')", hangs, "b = call_llm('ping')\nprint(x, a, b)"), DONE
    )
    with subprocess.Popen([*WORKBENCH, "run", "Ping twice."], stderr=subprocess.DEVNULL) as process:
        wait_until(Path("hanging").exists)
        others = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    wait_until(lambda: all(not other.is_running() or other.status() == "zombie" for other in others))
    [folder] = folders.all_in("output")
    assert "sum(range" in (folder / "report-trace.txt").read_text()
    assert "sum(range" in nbformat.read(folder / "run.ipynb", 4).cells[-1].source
    with (folder / "journal.jsonl").open("a") as file:
        file.write('{"type": "output", "cell": 2, "outp')

    resumed = command("resume", "--json")
    assert (resumed.returncode, json.loads(resumed.stdout)["result"]) == (0, "done")
    assert shown(folder)[-1] == "41 pong pong"
    assert (paid(), len(model.requests), journal.read(folder).usage.calls) == (2, 6, 6)
    assert Path("count").read_text() == "x"
    assert workbench.verify(folder).ok


def test_termination_stops_the_run_and_saves_it(model):
    model.script(turn("act", "import time\nopen('began', 'w').close()\ntime.sleep(100)"))
    with subprocess.Popen(
        [*WORKBENCH, "run", "Wait.", "--json", "--quiet"], stdout=subprocess.PIPE
    ) as process:
        wait_until(Path("began").exists)
        process.terminate()
        assert (json.load(process.stdout)["result"], process.wait()) == ("stopped", 1)


def test_lost_variables_are_rebuilt_and_differences_are_told(model, namespace, capsys):
    model.script(*cells("import os\nx = 41\nprint(os.urandom(8))"), Raw(401, {"error": {"message": "no"}}))
    assert workbench.run_panda("Count.", kernel="here").result == "abort_model_error"
    del namespace["x"]
    model.script(turn("continue", "import os\nprint(x + 1, os.getcwd())"), DONE)
    run = workbench.restart()
    assert shown(run)[-1] == f"42 {Path.cwd()}"
    assert "Cell 1: Its output differs" in model.prompts[-1]
    assert "Cell 1: Its output differs" in capsys.readouterr().err


def test_a_run_being_worked_on_is_not_resumed_twice(model):
    run = run_cells(model, "1", "2", max_cells=1)
    before = (run.folder / "journal.jsonl").read_bytes()
    with Journal(run.folder):
        other = command("resume", run.folder)
        with pytest.raises(RunBusy):
            workbench.restart(run.folder)
    assert other.returncode == 1 and "still being worked on" in other.stderr
    assert (run.folder / "journal.jsonl").read_bytes() == before


def test_resuming_a_finished_run_changes_nothing(model):
    run = run_cells(model, "1")
    before = (run.folder / "journal.jsonl").read_bytes()
    assert workbench.restart(run.folder).summary == run.summary
    assert (run.folder / "journal.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    "change, words", [(('"version": 1', '"version": 99'), "Upgrade"), (('"cell": 1', '"cell": 5'), "damaged")]
)
def test_a_journal_that_cannot_be_trusted_is_refused(model, change, words):
    path = run_cells(model, "1").folder / "journal.jsonl"
    path.write_text(path.read_text().replace(*change))
    with pytest.raises(FormatError, match=words):
        workbench.restart(path.parent)


def test_child_runs_can_go_side_by_side(model):
    model.respond = lambda request: DONE if len(request["messages"]) > 2 else turn("act", "6 * 7")
    runs = []
    threads = [
        threading.Thread(target=lambda: runs.append(workbench.run_panda("Go.", quiet=True))) for _ in "ab"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [shown(run) for run in runs] == [["42"], ["42"]]
