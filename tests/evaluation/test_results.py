import csv
import json
import shutil
from pathlib import Path

import pytest

from evaluate.generate.__main__ import main as generate
from tests.evaluation.support import stored
from tests.support.scripted import Raw
from workbench.cli.main import main
from workbench.errors import FormatError, ModelError, UsageError
from workbench.evaluation import Evaluation, find_evaluations, score_answer
from workbench.evaluation.llm_judge import SCORES
from workbench.evaluation.results import write_page
from workbench.evaluation.tasks import read_tasks
from workbench.files import bundled


def test_failures_of_the_agent_count_and_others_do_not():
    verdicts = [
        True,
        False,
        "abort_impossible",
        "abort_budget",
        "abort_took_too_long",
        "abort_python_error",
        None,
    ]
    evaluation = Evaluation(stored("e", {str(n): [verdict] for n, verdict in enumerate(verdicts)}))
    assert list(evaluation.table.outcome) == [
        *("correct", "wrong", "gave up", "over budget", "timed out", "infrastructure error", "not started")
    ]
    correct = evaluation.summary.loc["correct"]
    assert (correct["mean"], correct.tasks) == (0.2, 5)
    assert (correct.low, correct.high) == pytest.approx((0.0362, 0.6245), abs=1e-4)  # Wilson's
    assert "leave out 2 of 7" in evaluation.notices[0]


def test_repeats_do_not_narrow_the_interval_as_new_tasks_would():
    once, often = (
        Evaluation(stored(f"e{n}", {str(t): [t < 3] * n for t in range(6)})).summary.loc["correct"]
        for n in (1, 10)
    )
    assert (often.tasks, often.attempts) == (6, 60)
    assert (often.low, often.high) == (once.low, once.high)


def test_comparison_is_paired_by_task(capsys):
    first = stored("a", {**{str(n): [n < 8] for n in range(10)}, "extra": [True]})
    second = stored("b", {str(n): [n < 2] for n in reversed(range(10))})
    comparison = Evaluation(first).compare(second)
    correct = comparison.loc["correct"]
    assert (correct.difference, correct.p, correct.tasks) == pytest.approx((0.6, 2 * 0.5**6, 10))
    assert comparison.attrs["left_out"] == ["extra"]
    assert (comparison.attrs["better"], comparison.attrs["worse"]) == (list("234567"), [])
    with pytest.raises(SystemExit):
        main(["compare", "a", "b", "--json"])
    assert json.loads(capsys.readouterr().out)["measures"]["correct"]["this"] == 0.8
    with pytest.raises(UsageError, match="no task in common"):
        Evaluation(first).compare(stored("c", {"other": [True]}))
    assert {found.folder.name for found in find_evaluations()} == {"a", "b", "c"}


def test_text_stays_text_in_the_spreadsheet_and_the_page():
    tids = ["=1+1", "@SUM(A1)", "-2+3", "<script>alert(1)</script>"]
    evaluation = Evaluation(stored("e", {tid: [True] for tid in tids}))
    evaluation.write_table()
    write_page(evaluation)
    with Path("e/results.csv").open() as file:
        assert [row["summary"] for row in csv.DictReader(file)] == ["'=1+1", "'@SUM(A1)", "'-2+3", tids[3]]
    assert list(evaluation.table.tid) == tids
    assert "<script" not in evaluation.page.read_text() and "&lt;script" in evaluation.page.read_text()


def test_the_stored_sample_opens_and_a_later_format_is_refused():
    shutil.copytree(Path(__file__).parents[1] / "formats" / "evaluation" / "v1", "e")
    [row] = Evaluation("e").table.to_dict("records")
    assert (row["outcome"], row["answer"], row["clarity"], row["verified"]) == ("correct", "202", 0.8, True)
    Path("e/evaluation.json").write_text('{"version": 2}')
    with pytest.raises(FormatError, match="later release"):
        Evaluation("e")


def test_score_answer(model):
    marks = dict(zip(SCORES, [10, "8", 6, 4, 2, 0], strict=True))
    model.script(json.dumps({**marks, "clarity": 15}), json.dumps(marks), Raw(400))
    mean, scores = score_answer("A task.", "A report.")
    assert (mean, scores["surprisingness"]) == pytest.approx((0.5, 0.8))
    assert score_answer("A task.", "") == (0, dict.fromkeys(SCORES, 0))
    with pytest.raises(ModelError):
        score_answer("A task.", "A report.")


def test_the_bundled_tasks_are_what_their_program_makes():
    generate(Path("made"))
    for path in filter(Path.is_file, Path("made").rglob("*")):
        assert path.read_text() == (bundled("evaluate") / path.relative_to("made")).read_text(), path
    tasks, _ = read_tasks(bundled("evaluate") / "standard" / "tasks.csv")
    assert len(tasks) == 40 and all(task.gold for task in tasks)
