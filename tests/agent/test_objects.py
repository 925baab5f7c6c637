"""Scientists' objects in a run, and what recording must leave as it is."""

import builtins
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
import xarray as xr
from sklearn.linear_model import LinearRegression

import workbench
from tests.support.runs import DONE, cells, run_cells, shown
from workbench.kernel.cell import snapshots
from workbench.kernel.cell.snapshots import Snapshot


def test_objects_and_open_files_are_described_and_verify_without_their_originals(model, namespace, tmp_path):
    field = xr.Dataset({"t": ("depth", [280.0, 284.0], {"units": "K"})}, {"depth": [1, 2]})
    Path("data").mkdir()
    field.to_netcdf("data/field.nc")
    with h5py.File("data/scan.h5", "w") as file:
        file.create_dataset("entry/counts", data=[1, 5]).attrs["units"] = "counts"
    table = pd.DataFrame({"at": pd.date_range("2026", periods=50_000, freq="s", tz="Asia/Tokyo"), "v": 1.5})
    with h5py.File("data/scan.h5") as scan, xr.open_dataset("data/field.nc") as lazy:
        namespace.update(field=field, scan=scan, lazy=lazy, table=table, events=pl.DataFrame({"pt": [2, 3]}))
        code = "print(float(field.t.mean()), scan['entry/counts'][1], events['pt'].sum(), table['at'].max())"
        run = run_cells(model, code, "print(lazy)\nprint(lazy.t.values)")
    assert shown(run)[0] == "282.0 5 5 2026-01-01 13:53:19+09:00" and not run.gaps and not run.replaced
    for told in (
        "field: xarray Dataset, dimensions {'depth': 2}, variables t (depth; float64, units K)",
        "entry/counts (shape (2,), dtype int64, units counts)",
        "events: polars DataFrame, shape (2, 1), columns 'pt' (Int64)",
    ):
        assert told in model.prompts[0]
    assert len(list(run.folder.glob("inputs/variables/*.parquet"))) == 2
    shutil.rmtree("data")
    verdict = workbench.verify(shutil.move(run.folder, tmp_path / "moved"))
    assert verdict.ok, verdict


def test_what_cannot_be_kept_is_a_gap_and_a_comment_copies_nothing(model, namespace, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_COPY_BYTES", 0)
    copied, of = [], Snapshot.of
    monkeypatch.setattr(Snapshot, "of", lambda value: copied.append(type(value)) or of(value))
    namespace.update(fit=LinearRegression(), image=np.zeros(13_000_000), units=np.ones(2).view(np.recarray))
    run = run_cells(model, "print('image')  # image", "fit, units;", "image[0] = 1")
    assert copied == [LinearRegression, np.recarray, np.ndarray] and "image" not in run.replaced
    parts = ["LinearRegression cannot", "plain ndarray", "larger than 100 MB", "No copy of image"]
    assert all(part in gap for part, gap in zip(parts, run.gaps, strict=True))


@pytest.mark.parametrize(
    "hold, reach",
    [
        (lambda a: a, lambda held: held),
        (lambda a: a.T, lambda held: held),
        (lambda a: {"frames": [a[:, ::2]]}, lambda held: held["frames"][0]),
        (np.ma.MaskedArray, lambda held: held),
        (xr.DataArray, lambda held: held.values),
    ],
)
def test_a_large_array_is_kept_on_disk_and_a_change_in_place_is_seen(monkeypatch, hold, reach):
    monkeypatch.setattr(snapshots, "_LARGE", 1000)
    held = hold(np.arange(1200.0).reshape(30, 40))
    before, snapshot = reach(held).copy(), Snapshot.of(held)
    assert not snapshot.is_changed()
    reach(held)[-1, -1] = -1
    kept = reach(snapshot.copy)
    assert snapshot.is_changed() and type(kept) is type(before) and (kept == before).all()
    assert not kept.flags.owndata and kept.flags.writeable


def test_words_and_names_are_left_alone_and_code_runs_with_its_secret(model, namespace, monkeypatch):
    monkeypatch.setenv("SORT_KEY", "temperature")
    Path(".env").write_text("PGPASSWORD=hunter2-hunter2\n")
    Path("config.yaml").write_text("fabric_node:\n  auth_token: node-node-node\n")
    Path("s.csv").write_text("name\n" + "".join(f"sk-2024-03-11-calibration-{s}\n" for s in "abc"))
    Path("deeper").mkdir()
    namespace["key"] = "temperature"
    model.script(
        *cells(
            "import os, pandas\nprint(key == 'temperature', pandas.read_csv('s.csv').name.nunique())",
            "print(len('hunter2-hunter2'))",
            "text = open('.env').read() + open('config.yaml').read()\nos.chdir('deeper')\nprint(text)",
        ),
        DONE,
    )
    run = workbench.run_panda("Sort s.csv by temperature.", kernel="here", quiet=True)
    assert shown(run)[:2] == ["True 3", "15"]
    assert "by temperature" in model.prompts[0] and "sk-2024-03-11-calibration-b" in model.prompts[0]
    assert "code holds a secret" in run.gaps[0]
    everything = json.dumps(model.requests) + "".join(
        path.read_text() for path in run.folder.rglob("*") if path.is_file()
    )
    assert "hunter2" not in everything and "node-node" not in everything


def test_nothing_is_previewed_when_cells_need_approval(model):
    Path("s.csv").write_text("name,dose\nalice,1\nbob,2\n")
    model.script(*cells("1"), DONE)
    workbench.run_panda("Summarise s.csv", kernel="here", quiet=True, approve=lambda _: True)
    assert "s.csv (" in model.prompts[0] and "alice" not in model.prompts[0]


@pytest.mark.parametrize("kernel", ["here", "child"])
def test_a_cell_leaves_streams_builtins_and_processes_as_they_were(model, kernel):
    real = builtins.print
    run = run_cells(
        model,
        "import sys, builtins\nsys.stdout = sys.__stdout__\nprint('first')\nbuiltins.print = len",
        "import os, subprocess\nos.system('sleep 997 & echo $!')\nsubprocess.run('sleep 997 & echo $!', shell=True)\n"
        "print(subprocess.Popen(['sleep', '997']).pid)",
        kernel=kernel,
    )
    first, numbers = shown(run)
    assert first == "first" and builtins.print is real and len(numbers.split()) == 3
    left = [psutil.Process(pid) for pid in map(int, numbers.split()) if psutil.pid_exists(pid)]
    assert all(process.status() == "zombie" for process in psutil.wait_procs(left, 5)[1])
