"""Applying a run's analysis to other files and values."""

import csv
import json
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench
from tests.agent.test_isolation import isolate
from tests.support.runs import command, run_cells, shown
from workbench.applying import inputs_of, table
from workbench.errors import FormatError, UsageError
from workbench.runs import events, journal
from workbench.runs.results import RunResult

READ = "import os, pandas as pd\nname = 'data/scan1.csv'\ndf = pd.read_csv(name)\ndf.head()"
MEASURE = """df.to_csv('clean.csv')
open(f'top-{df.v.max():.0f}.txt', 'w').close()
if df.v.max() == 666:
    os._exit(1)
record_result('mean', df.v.mean(), error=df.v.sem(), unit='mV')
record_result('name', os.path.basename(name))
record_result('strays', sum(os.path.exists(f'top-{n}.txt') for n in range(100)) - 1)"""


def scan(name, *values):
    Path(name).parent.mkdir(exist_ok=True)
    pd.DataFrame({"v": values}).to_csv(name, index=False)
    return name


def users_files():
    return {p: p.read_bytes() for p in Path().rglob("*") if p.is_file() and p.parts[0] != "output"}


def test_each_file_is_a_run_of_its_own_and_only_new_ones_are_done_again(model):
    files = [scan(f"data/scan{n}.csv", n, n + 2.0) for n in (1, 2, 3)]
    run = run_cells(model, READ, "print(df.describe())", MEASURE)
    Path("data/bad.csv").write_text("w\n1\n")
    files += ["data/bad.csv", scan("data/dies.csv", 666), scan("other/scan1.csv", 2.0, 5.0), "gone.csv"]
    files.append(scan("=it's far.csv", 90.0, 92.0))
    with journal.Journal(run.folder) as log:
        log.append(
            events.Challenged(findings=(events.Finding(kind="few_rows", number="mean", cell=3, text=""),))
        )
    before, asked, seen = users_files(), len(model.requests), []
    done = workbench.apply(run.folder, files, input="scan1.csv", workers=2, progress=seen.append, quiet=True)
    rows = done.to_dicts()

    assert not done.stopped
    assert done.doubts == ("A challenge of the first run casts doubt on: mean.",) and done.doubts[0] in repr(
        done
    )
    assert [row["file"] for row in rows] == files
    assert [row["mean"] for row in rows] == [2, 3, 4, None, None, 3.5, None, 91]
    assert (rows[1]["name"], rows[1]["mean_error"], rows[1]["mean_unit"]) == ("scan2.csv", 1, "mV")
    assert {row["strays"] for row in rows} == {0, None}
    assert rows[3]["status"].startswith("cell 3 failed: AttributeError")
    assert [rows[n]["status"] for n in (4, 6)] == ["cell 3 failed: its process died", "there is no such file"]
    assert [row.file for row in done if row.flags] == ["=it's far.csv"]
    assert (users_files(), len(model.requests)) == (before, asked)
    assert (seen[-1].finished, seen[-1].counts) == (8, {"ok": 5, "failed": 3})

    second = done[1].folder
    assert len(shown(second)) == 2  # the cell that only looked is left out
    assert sorted(path.name for path in (second / "files").iterdir()) == ["clean.csv", "top-4.txt"]
    assert list(pd.read_csv(second / "files/clean.csv").v) == [2, 4]
    assert "<table" in (second / "run.ipynb").read_text()
    verdict = workbench.verify(done[5].folder)
    assert (verdict.differences, verdict.notes) == ([], [])

    scan("data/scan3.csv", 4.0, 6.0)
    again = workbench.apply(run.folder, [*files[:3], scan("data/scan4.csv", 1.0, 2.0)], quiet=True)
    assert (again.ran, list(again.table["mean"]), again[1].folder) == (2, [2, 3, 5, 1.5], second)
    with (again.folder / "results.csv").open() as stored:
        assert [row["file"] for row in csv.DictReader(stored)][-2:] == ["'=it's far.csv", "data/scan4.csv"]

    told = command("apply", run.folder, "--input", "data/scan1.csv", "data/scan2.csv", "gone.csv", "--json")
    assert (told.returncode, [row["mean"] for row in json.loads(told.stdout)]) == (1, [3, None])
    with pytest.raises(UsageError, match=r"no input 'df'.*data/scan1.csv \(a file\)"):
        workbench.apply(run.folder, files, input="df")
    (again.folder / table.FILE_NAME).write_text('{"version": 2}')
    with pytest.raises(FormatError):
        workbench.apply(run.folder, files)


def test_what_a_follow_up_found_of_the_earlier_cells_work_is_made_anew_for_each_file(model, namespace):
    scan("a.csv", 1.0, 3.0)
    first = run_cells(model, "import pandas as pd\ndf = pd.read_csv('a.csv')\ndf.to_csv('clean.csv')")
    namespace["df"] = namespace["df"].copy()
    run = run_cells(
        model,
        "record_result('mean', pd.read_csv('clean.csv').v.mean())\nrecord_result('top', df.v.max())",
        reset_namespace=False,
    )

    assert inputs_of(run.folder) == {"a.csv": "file"}
    done = workbench.apply(run.folder, [scan("b.csv", 10.0, 30.0)], quiet=True)
    assert [(row["mean"], row["top"]) for row in done.to_dicts()] == [(20, 30)]
    assert "between making and using df, clean.csv" in done.doubts[0]
    with pytest.raises(UsageError, match="No file matches"):
        workbench.apply(run.folder, "*.cvs")
    (first.folder / "files/clean.csv").write_text("junk")
    assert [str(found) for found in workbench.verify(first.folder).differences] == [
        "files/clean.csv has been edited since the run wrote it."
    ]


@pytest.mark.parametrize("level", ["bubblewrap", "none"])
def test_a_variable_takes_values_or_files_and_calls_need_a_yes(model, namespace, monkeypatch, level):
    isolate(monkeypatch, level)
    model.respond = lambda request: "pong" if request["messages"][-1]["content"].startswith("ping") else None
    namespace.update(df=pd.DataFrame({"v": [1.0, 2.0]}), gain=np.array([10]), np=np)
    run = run_cells(
        model,
        "total = np.sum(df.v * gain[0])\nprint(call_llm(f'ping {total}'), np.random.rand())",
        "record_result('total', total)",
    )
    Path("saved.csv").write_bytes("v;µ\r\n1,5;a\r\n2,5;b\r\n".encode("utf-8-sig"))
    given = {"own": pd.DataFrame({"v": [5.0]}), "saved": "saved.csv"}
    asked = len(model.requests)
    assert inputs_of(run.folder) == {"df": "variable", "gain": "variable"}
    with pytest.raises(UsageError, match="several inputs"):
        workbench.apply(run.folder, given)
    with pytest.raises(UsageError, match=r"live.*2 files.*--yes"):
        workbench.apply(run.folder, given, input="df")
    done = workbench.apply(run.folder, given, input="df", yes=True, quiet=True)

    assert [(row["file"], row["total"]) for row in done.to_dicts()] == [("own", 50), ("saved", 40)]
    assert [r["messages"][-1]["content"] for r in model.requests[asked:]] == ["ping 50.0", "ping 40.0"]
    assert shown(done[0].folder)[0] == shown(run)[0]  # the same seed
    assert done.usage.total_tokens > 0
    assert "No model took a turn" in journal.read(done[0].folder).task.provenance
    assert workbench.verify(done[level == "none"].folder).ok
    assert len(model.requests) == asked + 2


def test_a_stop_keeps_what_is_finished_and_dask_does_the_rest(model):
    from distributed import LocalCluster

    code = """import time
n = int(open('a.txt').read())
time.sleep(600 * (n == 2))
if n == 3:
    call_llm('ping')
record_result('n', n)"""
    for name, text in zip("abc", "123", strict=True):
        Path(f"{name}.txt").write_text(text)
    run, stop = run_cells(model, code), threading.Event()
    done = workbench.apply(
        run.folder, "*.txt", stop=stop, progress=lambda p: p.finished and stop.set(), quiet=True
    )
    assert ([row.status for row in done], done.stopped) == (["ok", "not run", "not run"], "It was stopped.")

    asked = len(model.requests)
    with LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
        done = workbench.apply(run.folder, ["a.txt", "c.txt"], scheduler=cluster, quiet=True)
    assert (done.ran, done[0].status, len(model.requests)) == (1, "ok", asked)
    assert "was not allowed" in done[1].status


@pytest.mark.parametrize(
    ("values", "error", "far"),
    [
        ([1.0, 1.1, 0.9, 1.05, 7.0], None, [4]),
        ([1.0, 1.1, 0.9, 1.05, 7.0], 5.0, []),
        ([1.0, 2.0, 3.0, 4.0, 5.0, 9.0], None, []),
        ([400, 400, 400, 399, 12], None, [4]),
        ([1.0, 1.1, "nan"], None, [2]),
    ],
)
def test_what_is_flagged(values, error, far):
    rows = [
        table.Row("f", "ok", None, {"x": RunResult(name="x", value=v, error=error, cell=1)}) for v in values
    ]
    assert [n for n, row in enumerate(table.flagged(rows, {}, [True] * len(rows))) if row.flags] == far


def test_without_bubblewrap_a_library_never_reads_the_first_file_for_all(model, monkeypatch):
    isolate(monkeypatch, "none")
    for name in ("a", "b"):
        pd.DataFrame({"v": [1.0]}).to_parquet(f"{name}.parquet")
    read = f"import pyarrow.parquet as pq\nrecord_result('n', len(pq.read_table('{Path.cwd()}/a.parquet')))"
    applied = workbench.apply(run_cells(model, read).folder, ["b.parquet"], quiet=True)
    assert "in place of each new file" in applied.stopped and applied[0].status == "not run"
