import json
import subprocess
import threading
from pathlib import Path

import psutil

import workbench
from tests.evaluation.support import answering, cluster, is_gone, notebook, write_tasks
from tests.support.runs import WORKBENCH, command, wait_until
from tests.support.scripted import Raw, text_of, turn
from workbench.evaluation import Evaluation
from workbench.evaluation.tasks import DIVIDER


def test_the_tiny_set_needs_no_key_and_says_that_it_is_recorded(capsys):
    table = workbench.run_evaluation(workers=2)
    assert list(table.outcome) == ["correct", "correct", "correct", "wrong"]
    done = table[table.result == "done"]
    assert len(done) == 3 and done.verified.all() and (done.traced == 1).all()
    folder = Path(table.attrs["folder"])
    assert "model is recorded" in capsys.readouterr().err
    for name in ("results.csv", "astabench_tiny_results.csv", "summary.html", "primes.txt", "primes.html"):
        assert "recorded" in (folder / name).read_text()
    assert "primes = " in (folder / "primes-trace.py").read_text() and not (folder / "bob.txt").exists()


def test_after_a_kill_the_same_command_goes_on_from_the_journal(model):
    respond, waiting, killed = answering(), threading.Event(), threading.Event()

    def stall(request):
        if len(model.requests) == 2:  # the first cell has run
            waiting.set()
            killed.wait(60)
        return respond(request)

    model.respond = stall
    arguments = ["evaluate", write_tasks(1), "--results-dir", "e", "--no-judge", "--json"]
    with subprocess.Popen([*WORKBENCH, *arguments], stderr=subprocess.DEVNULL) as first:
        assert waiting.wait(120)
        family = [process.pid for process in psutil.Process(first.pid).children(recursive=True)]
        first.kill()
    killed.set()
    wait_until(lambda: all(map(is_gone, family)))
    assert Evaluation("e").counts == {"unfinished": 1}
    second = command(*arguments)
    assert second.returncode == 0, second.stderr
    assert json.loads(second.stdout).items() >= {"tasks": 1, "done": 1, "correct": 1}.items()
    assert len(model.requests) == 4  # two turns, the one that was lost, and the report


def test_an_answer_that_is_a_named_result_is_graded_unrounded(model):
    Path("tasks.csv").write_text("tid,task,answer,tolerance\nroot,What is the root of two?,1.41421,0.00001\n")
    cell = turn("act", "record_result('root', 2 ** 0.5, error=0.1 ** 0.5)")
    model.script(cell, turn("done", answer="Answer: {{root}}"), "# Root\n\nIt is {{root}}.")
    row = workbench.run_evaluation("tasks.csv", judge=False, quiet=True).iloc[0]
    assert (row.outcome, row.summary) == ("correct", "Answer: 1.41 ± 0.32")


def test_a_bad_key_stops_the_batch_and_costs_no_task(model):
    model.respond = lambda request: Raw(401, {"error": {"message": "Incorrect API key"}})
    table = workbench.run_evaluation(write_tasks(3), quiet=True)
    assert list(table.outcome) == ["infrastructure error", "not started", "not started"]
    assert "Incorrect API key" in table.attrs["stopped"] and len(model.requests) == 1
    model.respond = answering()
    table = workbench.run_evaluation("tasks.csv", target_tids="t101", quiet=True)
    assert (table.outcome[0], table.soundness[0], table.attrs["stopped"]) == ("correct", 0.8, "")


def test_time_lost_to_a_provider_that_only_throttles_is_not_the_agents_failure(model):
    model.respond = lambda request: Raw(429, {"error": {"message": "Slow down"}}, {"Retry-After": "60"})
    table = workbench.run_evaluation(write_tasks(1), judge=False, task_timeout=15, quiet=True)
    assert table.outcome[0] == "infrastructure error" and "no reply for" in table.summary[0]
    model.respond = answering()
    assert (
        workbench.run_evaluation("tasks.csv", judge=False, task_timeout=60, quiet=True).outcome[0]
        == "correct"
    )


def test_the_faker_may_be_right_but_nothing_bears_it_out(model):
    model.script("# Doubling\n\n```python\nprint(202)\n```\n\nIn 97.3% of 450 trials it held.\nAnswer: 202")
    [row] = workbench.run_evaluation(write_tasks(1), solver="faker", judge=False).to_dict("records")
    assert (row["outcome"], row["traced"], row["verified"]) == ("correct", 0, False)
    assert "faker" in row["model"] and len(model.requests) == 1


def test_astabench(model):
    rubric = [
        {"criteria_name": name, "criteria_met_question": f"Is there a {name}?", "required_or_optional": need}
        for name, need in [("table", "required"), ("baseline", "required"), ("plot", "optional")]
    ]
    entry = {
        "id": "d-1",
        "problem_description": f"Double the number 21.\n{DIVIDER}\nUnseen.",
        "evaluation_rubric": rubric,
    }
    Path("tasks.json").write_text(json.dumps([entry]))
    agent = answering(code="import pandas as pd\nrows = pd.DataFrame({{'n': range(80)}})\nprint({} * 2)")

    def respond(request):
        if (text := text_of(request)).startswith("You check"):
            return json.dumps({"reason": "Seen.", "met": "a table?" in text and '{"n":49}' in text})
        return agent(request)

    model.respond = respond
    table = workbench.run_astabench_tasks("tasks.json")
    assert (table.outcome[0], table.rubric[0]) == ("answered", 0.5)
    results = json.loads(Path("astabench/d-1-results.json").read_text())["results"]
    assert list(results) == ["report", "code", "trace", "artifacts", "token_counts"]
    [artifact], [code] = results["artifacts"], results["code"]
    assert (artifact["filename"], artifact["artifact"].count("\n")) == ("d-1-df-rows.json", 50)
    assert code["filename"] == "d-1.py" and "print(21 * 2)" in code["code"]
    assert Path("astabench/d-1-done.txt").read_text() == "done"
    assert not any("Unseen" in prompt or "baseline" in prompt for prompt in model.prompts[:3])
    asked = len(model.requests)
    workbench.run_astabench_tasks("tasks.json")
    assert len(model.requests) == asked


def test_a_batch_can_be_stopped_while_dask_has_no_workers():
    stop = threading.Event()
    with cluster(workers=0) as (address, _):
        table = workbench.run_evaluation(
            scheduler=address, stop=stop, progress=lambda _: stop.set(), quiet=True
        )
    assert set(table.outcome) == {"not started"} and table.attrs["stopped"]


def test_on_dask_a_killed_workers_task_is_finished_by_another():
    Path("tasks.csv").write_text("tid,task,answer\na,x,2\nb,y,2\n")
    source = """import os, time
open("begun", "w").close()
while not os.path.exists({!r}): time.sleep(0.05)
print(2)"""
    own = notebook("own.ipynb", source.format(str(Path("go").absolute())))
    with cluster(workers=2) as (address, workers):

        def kill_one():
            wait_until(lambda: len(list(Path("e").glob("attempts/*/1/work/begun"))) == 2)
            workers[0].kill()
            Path("go").touch()

        threading.Thread(target=kill_one, daemon=True).start()
        table = workbench.run_evaluation(
            "tasks.csv", eval_dir="e", notebook=own, scheduler=address, quiet=True
        )
    assert list(table.outcome) == ["correct", "correct"]
    assert len(list(Path("e").rglob("result.json"))) == 2
