import json

import h5py
import numpy as np
import pandas as pd
import pytest

import workbench
from benchmarks import bench_challenge
from tests.support.runs import cells, command, run_cells
from tests.support.scripted import turn
from workbench.errors import UsageError
from workbench.runs import journal
from workbench.runs.view import overview

SETUP = """
table = pd.DataFrame(rng.normal(10, 1, (60, 4)).round(3), columns=["a", "b", "spiked", "coded"])
table["shop"] = np.arange(60) % 10
table["price"] = [f"{value:,.0f}" for value in rng.normal(950, 100, 60)]
table.loc[5, "spiked"] = 900
table.loc[[8, 9, 30], "coded"] = -999
table.to_csv("table.csv", index=False)
pd.DataFrame({"shop": [*range(10), 3], "floor": range(11)}).to_csv("shops.csv", index=False)
noise = rng.normal(size=(30, 80))
np.save("pairs.npy", table[["a", "b"]])
open("mixed.txt", "w").write("".join(f"{n};{10 + n}{'.,'[n > 13]}5\\n" for n in range(20)))
"""
LOAD = """import os, numpy as np, pandas as pd
from scipy import optimize, stats
df = pd.read_csv("table.csv")
os.mkdir("made")
pairs = np.load("pairs.npy")"""
FLAWED = """
record_result("typed", 41.7)
record_result("made_up", np.random.default_rng(0).normal(70, 5, len(df)).mean())
bump = lambda x, centre: np.exp(-((x - centre) ** 2))
record_result("centre", optimize.curve_fit(bump, df.a, df.b, p0=[400])[0][0])
record_result("best_p", stats.ttest_ind(noise[:15], noise[15:]).pvalue.min())
record_result("best_fit_level", df.spiked.mean())
record_result("baseline_p", stats.pearsonr(df.a, df.b - df.a).pvalue)
record_result("coded_mean", df.coded.mean())
record_result("total", df.merge(pd.read_csv("shops.csv")).a.sum())
record_result("price", pd.to_numeric(df.price, errors="coerce").mean())
record_result("drawn", (df.a.sample(4, random_state=1) - 9).mean())
record_result("per_group", np.random.default_rng(0).normal(33, 5, (df.shop < 5).sum()).mean())
record_result("mixed", np.nanmean(np.genfromtxt("mixed.txt", delimiter=";")[:, 1]))
print("cost %.0f" % (100 * df.spiked.mean()))
"""
SOUND = """
record_result("mean", pairs[:, 0].mean(), p=stats.ttest_1samp(df.a, 9).pvalue)
record_result("top", df.spiked.sort_values().iloc[-1])
record_result("sum", df.spiked.sum(), error=0.37 / 10)
record_result("shops", df.shop.nunique())
record_result("cleaned", df.coded[df.coded != -999].mean())
record_result("alpha", 0.05)
record_result("verdict", "higher" if df.a.mean() > 9 else "lower")
print(f"spread {df.b.std():.3f}")
"""


def test_each_kind_of_flaw_is_found_beside_sound_figures(model):
    analysis = {
        "task": "Analyse table.csv and noise.",
        "setup": SETUP,
        "variables": ["noise"],
        "cells": [LOAD, FLAWED, SOUND],
        "summary": "The spread is <<df.b.std():.3f>>. The cost is <<100 * df.spiked.mean():.0f>>.",
    }
    run = bench_challenge.perform(analysis, model)
    asked = len(model.prompts)
    for told in (
        "df['coded'] holds -999 in 3 of 60",
        "made 66 rows of 60 and 11",
        "into missing ones, such as '1,",
    ):
        assert model.prompts[-1].count(told) == 1
    assert not any("rows" in gap for gap in run.gaps)

    outcome = workbench.challenge(run.folder)

    assert {finding.number: finding.kind for finding in outcome.findings} == {
        "typed": "independent",
        "made_up": "invented",
        "centre": "independent",
        "best_p": "shuffled",
        "best_fit_level": "few_rows",
        "baseline_p": "shuffled",
        "coded_mean": "missing_code",
        "total": "repeated_rows",
        "price": "lost_values",
        "drawn": "seed",
        "per_group": "invented",
        "mixed": "lost_values",
        f"{100 * pd.read_csv('table.csv').spiked.mean():.0f}": "few_rows",
    }
    assert {finding.cell for finding in outcome.findings} == {2}
    assert "without data row 6" in repr(outcome) and "starting value" in repr(outcome)
    assert {"shops", "alpha", "verdict", "mean"} <= {why.partition(":")[0] for why in outcome.untested}
    assert "sum: rests on 1 row" in repr(outcome) and "sum: the uncertainty did not change" in repr(outcome)
    assert "top:" not in repr(outcome)
    assert outcome.ok is False and outcome.to_dict()["figures"] == 21 and len(model.prompts) == asked
    assert overview.page(run.folder, journal.read(run.folder)).count("<svg") == 3


def test_the_agent_gets_one_chance_and_the_report_tells_what_stands(model, tmp_path):
    (tmp_path / "v.txt").write_text("\n".join(str(n * 1.37) for n in range(20)))
    first = 'import numpy as np\nv = np.loadtxt("v.txt")\nrecord_result("mean", 12.9)\nrecord_result("width", 8.25)'
    model.script(
        *cells(first),
        turn("done", answer="It is {{mean}}."),
        turn("continue", 'record_result("mean", v.mean())'),
        turn("done", answer="It is {{mean}}."),
        "# Mean\n\n## Abstract\nIt is {{mean}}.\n\n## Results\nSee above.\n\n## Conclusion\nThat is all.",
    )
    run = workbench.run_panda("Describe v.txt.", force_report=True, kernel="here", quiet=True, challenge=True)

    assert run.result == "done" and "mean = 12.9, from cell 1, does not depend" in model.prompts[2]
    assert [finding["number"] for finding in run.to_dict()["challenge"]["findings"]] == ["width"]
    assert (
        "width = 8.25" in run.report.read_text()
        and "mean = 12.9," not in (run.folder / "report.txt").read_text()
    )

    true = {"claim": "It is 13.0", "cell": 2, "evidence": "v.mean()", "problem": "<b>Not</b> a median."}
    model.script(json.dumps({"mismatches": [true, {**true, "evidence": "v.median()"}]}))
    done = command("challenge", run.folder, "--model", "compatible:second", "--json")
    answer = json.loads(done.stdout)
    assert done.returncode == 1 and answer["ok"] is False and answer["replays"] > 1
    assert [finding["kind"] for finding in answer["findings"]] == ["independent", "claim"]
    assert "A model's opinion" in answer["findings"][1]["text"] and "raised 1 more" in answer["untested"][-1]
    assert "&lt;b&gt;Not" in run.report.read_text()
    assert workbench.verify(run.folder).ok


def test_a_tools_table_is_changed_but_a_changed_request_is_untested(model):
    tools = """import numpy as np, pandas as pd
from workbench.calls.recorder import call
jobs = call("jobs", "all", lambda: pd.DataFrame({"hours": np.arange(30) ** 0.5}))
record_result("hours", jobs.hours.mean())"""
    asks = """try:
    rating = call("rate", str(jobs.hours.sum()), lambda: "4.5")
except Exception:
    rating = "0"
record_result("rating", float(rating))"""
    outcome = workbench.challenge(run_cells(model, tools, asks).folder)
    assert outcome.to_dict()["tested"] == 1 and not outcome.findings
    assert outcome.untested[0].startswith("rating: ") and "changed request" in outcome.untested[0]


def test_what_was_not_changed_is_untested_and_not_passed(model, tmp_path):
    (tmp_path / "raw.bin").write_bytes(bytes(range(7)))
    run = run_cells(model, 'record_result("level", sum(open("raw.bin", "rb").read()) / 9)')

    outcome = workbench.challenge(run.folder)
    assert outcome.ok is None and not outcome and not outcome.findings
    assert "Nothing could be tested" in repr(outcome) and "raw.bin" in outcome.untested[-1]

    hurried = workbench.challenge(run.folder, time_limit=1e-9)
    assert hurried.ok is None and "time limit" in hurried.untested[0]
    with pytest.raises(UsageError, match="positive number"):
        workbench.challenge(run.folder, time_limit=0)


def test_with_no_isolation_the_originals_are_spared_and_reading_one_is_no_finding(
    model, tmp_path, monkeypatch
):
    scan, table = tmp_path / "scan.h5", tmp_path / "table.txt"
    with h5py.File(scan, "w") as file:
        file["counts"] = np.arange(30) ** 0.5
    np.savetxt(table, np.arange(30) ** 2, header="distance 540.8 pixel 0.172")
    (tmp_path / "empty.cfg").touch()
    code = f"""import h5py, numpy as np
record_result("level", 2.75 * h5py.File({str(scan)!r})["counts"][:].mean())
values = np.loadtxt({str(table)!r})
words = open("empty.cfg").read().split() or open("table.txt").readline().split()
record_result("radius", 2.75 * float(words[2]) / float(words[4]))
np.savetxt({str(table)!r}, 2 * values)
record_result("mean", values.mean())"""
    run = run_cells(model, code)
    before = scan.read_bytes(), table.read_bytes()
    monkeypatch.setenv("WORKBENCH_ISOLATION", "none")

    outcome = workbench.challenge(run.folder)

    assert not outcome.findings and outcome.to_dict()["tested"] == 2 and len(outcome.untested) == 1
    assert outcome.untested[0].startswith("level: ") and "scan.h5 was not read" in outcome.untested[0]
    assert (scan.read_bytes(), table.read_bytes()) == before
