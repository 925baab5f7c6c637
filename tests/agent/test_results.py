import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray

import workbench
from tests.support.runs import DONE, run_cells
from tests.support.scripted import text_of, turn
from workbench.errors import UsageError
from workbench.kernel.results import checked
from workbench.runs import written_files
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
    replan = turn("replan", "record_result('e', 5)", plan=["Anew"], withdraw=[4])
    assert list(run_turns(model, *start, replan, DONE).results) == ["a", "e"]


def test_a_wrong_cell_can_be_withdrawn_without_a_plan(model):
    wrong = turn("act", "record_result('a', 1); print(1.0 / 7)")
    right = turn("continue", "record_result('b', 2)", withdraw=[1])
    unclear = turn("continue", "pass", withdraw="the first")
    run = run_turns(model, wrong, unclear, right, turn("done", answer="It is 0.1429."))
    assert (list(run.results), run.untraced) == (["b"], ["0.1429"])
    assert "a list of cell numbers" in model.requests[2]["messages"][-1]["content"]


def test_outside_a_run_nothing_happens(capsys):
    assert record_result("x", 1.5, error=0.1) is None
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "value, plain",
    [
        (np.array([2.5]), 2.5),
        (xarray.DataArray([1.0, 4.0]).mean(), 2.5),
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


FIT = """import numpy as np
lengths = np.array([6.099, 6.1014]) * np.cos(0)
record_result("a", lengths.mean(), error=lengths.std(), unit="Å", p=np.exp(-9))
record_result("cut", 0.25)"""


def test_the_summary_and_the_report_are_set_with_no_further_call(model):
    report = (
        "# It is {{a}}\n\n## Abstract\nIt is {{a}} Å, with a cut at {{cut}}.\n\n## Results\nHere p = {{a.p}}."
    )
    answer = turn("done", answer="It is {{a}}.")
    run = run_turns(model, turn("act", FIT), answer, report, force_report=True)
    assert (run.summary, len(model.requests)) == ("It is 6.1002 ± 0.0012 Å.", 3)
    assert "a: 6.1002 ± 0.0012 Å, p = 1.2 × 10⁻⁴" in text_of(model.requests[1])
    assert [(n.text, n.status, n.cell) for n in run.numbers if n.where == "report"] == [
        ("6.1002 ± 0.0012 Å", "placed", 1),
        ("6.1002 ± 0.0012 Å", "placed", 1),
        ("0.25", "stated", 1),
        ("1.2 × 10⁻⁴", "placed", 1),
    ]
    text, page = (run.folder / "report.txt").read_text(), run.report.read_text()
    assert "It is 6.1002 ± 0.0012 Å, with a cut at 0.25 [typed]." in text
    assert re.search(r'<a href="#cell-1"[^>]*>6.1002 ± 0.0012 Å</a>', page)
    order = ["<h2>Abstract", 'class="results"', "How far this was checked", "3 placed", "<h2>Results"]
    assert sorted(order, key=page.index) == order
    assert all("{{" not in path.read_text() for path in (run.report, run.notebook))


def test_a_name_that_does_not_stand_goes_back_to_the_model(model):
    run = run_turns(
        model,
        turn("plan", "record_result('old', 1 + 1)", plan=["Fit"]),
        turn("retry_earlier_step", "record_result('new', 1 + 2)", step=1),
        turn("done", answer="{{old}}, {{nwe}}, {{new.p}}"),
        turn("done", answer="{{new}}"),
        "# Three\n\n## Abstract\nIt is {{old}}.",
        "# Three\n\n## Abstract\nIt is {{old}}, truly.",
        force_report=True,
    )
    objection, repair = (request["messages"][-1]["content"] for request in model.requests[3::2])
    for words in ("old was recorded in cell 1, which was withdrawn", "called nwe", "with no p", "stand: new"):
        assert words in objection
    assert "old was recorded in cell 1" in repair
    assert (run.summary, run.untraced) == ("3", ["[no result: old]"])


def test_what_cells_wrote_is_kept_but_for_credentials_and_large_files(model, tmp_path, monkeypatch):
    monkeypatch.setattr(written_files, "MAX_FILE_BYTES", 100)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-proj-0123456789abcdefghijklmn")
    code = """import os, pathlib
os.mkdir("out")
texts = {"out/fit #1.csv": "a", "gone": "b", "big": "c" * 101, "my.pem": "d", "env": os.environ["OPENAI_API_KEY"]}
for name, text in texts.items():
    pathlib.Path(name).write_text(text)
os.remove("gone")"""
    run = run_turns(model, turn("act", code), DONE, "# Done\n\nWritten.", force_report=True)
    (tmp_path / "out/fit #1.csv").write_text("changed")
    assert {path: path.read_text() for path in run.files} == {run.folder / "files/out/fit #1.csv": "a"}
    assert [file.name for file in written_files.read(run.folder) if file.withheld] == ["big", "env", "my.pem"]
    page = run.report.read_text()
    assert 'href="files/out/fit%20%231.csv"' in page and "not kept, as it looks like a credential" in page
    assert "my.pem" in run.facts()["Files not kept"]


def test_notices_name_only_the_stand_ins_that_were_used(model, monkeypatch):
    monkeypatch.setenv("WORKBENCH_STAND_INS", "PanDA monitor,FOXDEN node")
    run = run_turns(model, turn("act", "foxden.__name__"), DONE, "# Done\n\nLooked.", force_report=True)
    for text in (run.report.read_text(), repr(run), text_of(model.requests[-1])):
        assert "FOXDEN node" in text and "PanDA monitor" not in text


def test_verify_compares_results_that_were_never_printed(model):
    timing = (
        "import time\nbegan = time.perf_counter()\nrecord_result('t', time.perf_counter() - began, unit='s')"
    )
    run = run_cells(model, RECORDS, timing, "import os\nrecord_result('luck', int.from_bytes(os.urandom(6)))")
    stored = run.folder / "results.json"
    stored.write_text(stored.read_text().replace("cubic", "hexagonal"))
    assert {(found.cell, found.problem) for found in workbench.verify(run.folder).differences} == {
        (0, "results.json has been edited since the run wrote it."),
        (3, "A named result differs."),
    }


def test_a_title_may_round_a_named_result_with_no_repair(model):
    code = "width = sum([0.24, 0.2499])\nrecord_result('width', width, error=width / 30)"
    draft = "# A peak about 0.49 wide\n\n## Abstract\nIts width is {{width}}."
    run = run_turns(model, turn("act", code), DONE, draft, force_report=True)
    assert next((number.text, number.status) for number in run.numbers) == ("0.49", "computed")
    assert len(model.requests) == 3
