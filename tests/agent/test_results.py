import json

import numpy as np
import pandas as pd
import pytest

import workbench
from tests.support.runs import DONE, run_cells
from tests.support.scripted import turn
from workbench.errors import UsageError
from workbench.kernel.results import checked
from workbench.tools import record_result

RECORDS = """import numpy as np, pandas as pd
lengths = np.array([6.1001, 6.1003])
record_result("a", lengths.mean(), error=0.0012, interval=(6.0, np.inf), unit="Å", p=np.float32(0.25))
record_result("n", np.int64(len(lengths)))
record_result("phase", "cubic")
record_result("peaks", pd.DataFrame({"x": [1.5, None]}, index=pd.Index(["111", "200"], name="hkl")))"""


def run_turns(model, *turns, **options):
    model.script(*turns)
    return workbench.run_panda("Measure it.", **{"kernel": "here", "quiet": True, **options})


@pytest.mark.parametrize("kernel", ["here", "child"])
def test_results_reach_the_run_and_its_folder(model, kernel):
    run = run_cells(model, RECORDS, "record_result('n', 9); record_result('m', 1); 1 / 0", "2", kernel=kernel)
    a = run.results["a"]
    assert (a.value, a.error, a.interval, a.unit, a.p, a.cell) == (
        pytest.approx(6.1002),
        0.0012,
        (6.0, np.inf),
        "Å",
        0.25,
        1,
    )
    stored = json.loads((run.folder / "results.json").read_text(), parse_constant=pytest.fail)
    assert stored == {"version": 1, "results": run.to_dict()["results"]}
    assert {entry["name"]: entry["value"] for entry in stored["results"][1:]} == {
        "n": 2,
        "phase": "cubic",
        "peaks": [{"hkl": "111", "x": 1.5}, {"hkl": "200", "x": None}],
    }


def test_a_retry_withdraws_results_from_its_step_on_and_a_replan_those_of_the_plan(model):
    start = [
        turn("plan", "record_result('a', 1)", plan=["One", "Two", "Three"]),
        turn("next_step", "record_result('b', 2)"),
        turn("next_step", "record_result('c', 3)"),
        turn("retry_earlier_step", "record_result('d', 4)", step=2),
    ]
    assert list(run_turns(model, *start, DONE).results) == ["a", "d"]
    replan = turn("replan", "record_result('e', 5)", plan=["Anew"])
    assert list(run_turns(model, *start, replan, DONE).results) == ["e"]


def test_outside_a_run_nothing_happens(capsys):
    assert record_result("x", 1.5, error=0.1) is None
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "value, plain",
    [
        (np.array([2.5]), 2.5),
        (np.bool_(True), True),
        (float("nan"), "nan"),
        (np.datetime64("2020-01-02"), "2020-01-02"),
    ],
)
def test_values_become_plain_data(value, plain):
    stored = checked("x", value, None, None, None, None).value
    assert (stored, type(stored)) == (plain, type(plain))


@pytest.mark.parametrize(
    "name, value, options, words",
    [
        ("{{x}}", 1, {}, "cannot name"),
        ("x", None, {}, "NoneType"),
        ("x", 1, {"error": -1}, "negative"),
        ("x", 1, {"error": "small"}, "plain number"),
        ("x", 1, {"interval": 3}, "pair"),
        ("x", 1, {"interval": (2, 1)}, "backwards"),
        ("x", 1, {"p": 5}, "between 0 and 1"),
        ("x", pd.Series(range(101)), {}, "101 rows"),
    ],
)
def test_what_is_no_result_is_refused_with_the_remedy(name, value, options, words):
    with pytest.raises(UsageError, match=words):
        record_result(name, value, **options)
