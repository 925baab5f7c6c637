"""The coordinator, on notebooks that start no agent."""

import threading
from pathlib import Path

import pytest

from tests.evaluation.support import answering, is_gone, notebook, write_tasks
from tests.support.scripted import Raw
from workbench.errors import ConfigurationError, RunBusy, UsageError
from workbench.evaluation import Evaluation, run_evaluation

DOUBLES = "print('Answer:', 2 * int(task.split()[-1][:-1]))"


def evaluate(source=DOUBLES, **options):
    return run_evaluation(
        "tasks.csv", eval_dir="{e}", notebook=notebook("own.ipynb", source), quiet=True, **options
    )


def test_a_warning_after_a_notebooks_answer_is_not_its_answer():
    Path("tasks.csv").write_text("tid,task,answer\nsum,What is 3 + 4?,7\n")
    table = evaluate('import warnings\nprint("Answer: 7", end="")\nwarnings.warn("Answer: 3 is deprecated")')
    assert (table.outcome[0], table.summary[0]) == ("correct", "Answer: 7")


def test_a_bad_task_fails_alone_and_leaves_no_process():
    Path("tasks.csv").write_text("tid,task\nhang,a\ncrash,b\nhog,c\nask,d\nfine,e\n")
    source = """import os, subprocess, time
subprocess.run("setsid sleep 300 > /dev/null 2>&1 & echo $! > pid", shell=True)
if tid == "crash": os._exit(3)
if tid == "hog": held = b"x" * 400_000_000
if tid in ("hang", "hog"): time.sleep(300)
if tid == "ask": input()
print("Fine.")"""
    table = evaluate(source, workers=5, task_timeout=12, max_memory=0.3).set_index("tid")
    broken = "infrastructure error"
    assert list(table.outcome) == ["timed out", broken, "over budget", broken, "answered"]
    assert "status 3" in table.summary["crash"] and "max_memory" in table.summary["hog"]
    pids = [int(path.read_text()) for path in Path("{e}").rglob("pid")]
    assert len(pids) == 5 and all(map(is_gone, pids))
    assert all(Path("{e}", path).is_file() for path in table.notebook)


def test_an_id_is_no_path_and_an_attempt_sees_only_its_files():
    Path("data").mkdir()
    Path("data/a.txt").write_text("kept")
    rows = ["../../out,x,gold-1,data/a.txt", "summary,x,gold-2,", "a,x,gold-3,", "A-trace,x,gold-4,"]
    Path("tasks.csv").write_text("\n".join(["tid,task,answer,files", *rows]))
    table = evaluate("import os; print(os.listdir()); open('a.txt', 'w').close()", workers=2)
    assert list(table.summary) == ["['a.txt']", "[]", "[]", "[]"]
    assert Path("data/a.txt").read_text() == "kept"
    assert {path.name for path in Path().iterdir()} == {"data", "tasks.csv", "own.ipynb", "{e}"}
    assert [path.split("/")[1][:8] for path in table.notebook][1:] == ["summary-", "a", "A-trace-"]
    assert not any(b"gold-" in path.read_bytes() for path in Path("{e}").rglob("*") if path.is_file())


def test_going_on_changes_and_restarts_lose_nothing():
    def made():
        return {path.parts[2]: path.stat().st_mtime_ns for path in Path("{e}/attempts").rglob("result.json")}

    tasks = Path(write_tasks(2))
    assert list(evaluate(target_tids=["t101"]).outcome) == ["correct"]
    first = made()
    tasks.write_text(tasks.read_text().replace("202", "203"))
    assert list(evaluate().outcome) == ["wrong", "correct"]
    assert made()["t101"] == first["t101"]  # a new gold answer needs no new run

    with pytest.raises(UsageError, match="max_cells was 60, and is 5"):
        evaluate(max_cells=5)
    with pytest.raises(UsageError, match="notebook was"):
        evaluate("print(1)")
    second = made()
    evaluate(max_cells=5, rerun="wrong")
    assert made()["t102"] == second["t102"] and made()["t101"] != second["t101"]
    assert "1 of the attempts ran under other limits" in Evaluation("{e}").notices[0]

    tasks.write_text(tasks.read_text().replace("number 102", "number 5"))
    assert list(evaluate(max_cells=5).answer) == ["202", "10"]
    assert "changed, so they are done again: t102" in Evaluation("{e}").notices[-1]

    write_tasks(1)
    assert list(evaluate(max_cells=5).answer) == ["202", "10"]
    assert "this file lacks: t102" in Evaluation("{e}").notices[-1]

    stop = threading.Event()
    stop.set()
    table = evaluate(restart=True, stop=stop)
    assert set(table.outcome) == {"not started"} and table.attrs["stopped"]
    assert len(list(Path("{e}/earlier").rglob("result.json"))) == 4
    [aside] = Path("{e}/earlier").glob("*/evaluation.json")
    assert list(Evaluation(aside.parent).table.answer) == ["202", "10"]


def test_a_judges_failure_is_no_zero_and_rescoring_runs_nothing(model):
    write_tasks(1)
    model.respond = lambda request: Raw(400, {"error": {"message": "no"}})
    [row] = evaluate().to_dict("records")
    assert row["outcome"] == "correct" and row["judge_error"]
    assert "average score" not in Evaluation("{e}").summary.index
    executed = Path("{e}", row["notebook"]).read_bytes()
    model.respond = answering()
    assert evaluate()["average score"][0] == pytest.approx(0.8)
    evaluate()
    assert len(model.requests) == 2
    assert evaluate(rescore=True, judge="compatible:other").judge[0] == "compatible:other"
    assert Path("{e}", row["notebook"]).read_bytes() == executed
    evaluate(judge=False)
    assert (evaluate().judge[0], len(model.requests)) == ("compatible:other", 3)
    assert "includes judging, by compatible:other" in Path("{e}/summary.html").read_text()


def test_the_batchs_budget_stops_it_and_a_second_batch_is_refused(model):
    write_tasks(6)
    model.respond = answering()

    def meanwhile(progress):
        if not progress.finished:
            with pytest.raises(RunBusy):
                evaluate()

    table = evaluate(batch_tokens=10, progress=meanwhile)
    assert "budget is used up" in table.attrs["stopped"]
    assert (table.outcome[0], table.outcome[5]) == ("correct", "not started")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"workers": 0}, "workers=0"),
        ({"target_tids": [7]}, "no task 7"),
        ({"rerun": "bad"}, "cannot be rerun"),
        ({"solver": "oracle"}, "no solver"),
        ({"task_timeout": -1}, "task_timeout"),
        ({"eval_dir": ".", "results_file": "tasks.csv"}, "overwrite the task file"),
        ({"rescore": True}, "no evaluation to rescore"),
        ({"batch_cost": 5}, "price of compatible:scripted is unknown"),
        ({"notebook": "tasks.csv"}, "cannot be read as a notebook"),
    ],
)
def test_bad_choices_are_refused_before_anything_is_made(model, options, error):
    with pytest.raises(UsageError, match=error):
        run_evaluation(write_tasks(1), **options)
    assert not model.requests and not Path("evaluation_output").exists()


def test_a_users_tasks_never_fall_back_on_the_recorded_model():
    with pytest.raises(ConfigurationError, match="No model is configured"):
        run_evaluation(write_tasks(1))
