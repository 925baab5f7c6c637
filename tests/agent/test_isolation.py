"""Replay of what C libraries and other processes did, at each level of isolation."""

import os
import shutil
from pathlib import Path

import h5py
import nbformat
import pandas as pd
import pytest

import workbench
from tests.support.runs import DONE, command, execute, run_cells, shown, text_of
from tests.support.scripted import turn
from workbench.agent.replay import checkpoints
from workbench.kernel.inputs import manifest, save
from workbench.kernel.sandbox import isolation

LEVELS = ["bubblewrap", "landlock", "none"]


def isolate(monkeypatch, level):
    monkeypatch.setenv("WORKBENCH_ISOLATION", level)
    if isolation.available() != level:
        (pytest.fail if os.environ.get("REQUIRE_ISOLATION") else pytest.skip)(f"{level} does not work here")


def saved(run):
    return {Path(entry.name).name for entry in manifest.read(run.folder) if entry.kind == "file"}


@pytest.fixture
def beamline(tmp_path, monkeypatch):
    """A working directory whose data only C libraries and other processes will read."""
    for name in ("work/duck", "work/polars", "work/arrow", "raw", "store"):
        Path(name).mkdir(parents=True)
    with h5py.File("raw/frames.h5", "w") as frames, h5py.File("work/scan01.nxs", "w") as master:
        frames["data"], master["data"] = [1, 2, 3], h5py.ExternalLink("../raw/frames.h5", "/data")
    with h5py.File("store/linked.h5", "w") as linked:
        linked["data"] = [7]
    monkeypatch.chdir("work")
    Path("scan02.nxs").symlink_to(tmp_path / "store/linked.h5")
    for name in ("duck", "polars", "arrow"):
        pd.DataFrame({"x": [1, 2]}).to_parquet(f"{name}/{name}.parquet")
    for name in ("edge1.txt", "edge2.txt", "shell.txt", "unread.txt"):
        Path(name).write_text(name)


@pytest.mark.parametrize("level", LEVELS)
def test_native_reads_are_saved_and_verify_without_the_originals(
    model, beamline, tmp_path, monkeypatch, level
):
    isolate(monkeypatch, level)
    run = run_cells(
        model,
        "import h5py\n[int(h5py.File(f'scan{n:02d}.nxs')['data'][()].sum()) for n in (1, 2)], 'a/b'.split('/')",
        "import duckdb, pandas, polars\nprint(duckdb.sql(\"select sum(x) from 'duck/*.parquet'\").fetchall())\n"
        "polars.scan_parquet('polars/*.parquet').collect().shape, pandas.read_parquet('arrow').shape",
        "import joblib, subprocess\nsubprocess.run('cat sh*.txt; mkdir out; echo made > out/made.txt', shell=True)\n"
        "read = lambda n: open(f'edge{n}.txt').read()\n"
        "joblib.Parallel(2)(joblib.delayed(read)(n) for n in (1, 2)), open('out/made.txt').read()",
        kernel="here" if level == "bubblewrap" else "child",
    )
    assert shown(run)[0] == "([6, 7], ['a', 'b'])" and run.gaps == []
    natives = {"scan01.nxs", "frames.h5", "linked.h5", "duck.parquet", "polars.parquet", "arrow.parquet"}
    assert saved(run) == natives | {"edge1.txt", "edge2.txt", "shell.txt"}
    monkeypatch.chdir(tmp_path)
    shutil.move(run.folder, "moved")
    for name in ("work", "raw", "store"):
        shutil.rmtree(name)
    verdict = workbench.verify("moved")
    assert (verdict.differences, verdict.isolation) == ([], level)
    assert os.listdir() == ["moved"]


@pytest.fixture
def destructive(model, tmp_path):
    """A run that wrote and removed by absolute paths, past Python. The user has since put work there."""
    Path("project/tmp_out").mkdir(parents=True)
    run = run_cells(
        model,
        f"import h5py\nwith h5py.File('{tmp_path}/results.h5', 'w') as f:\n    f['y'] = 1",
        f"import subprocess\nsubprocess.run('rm -rf tmp_out', shell=True, cwd='{tmp_path}/project').returncode",
        "x = 1",
        "print(x)",
        max_cells=3,
        kernel="child",
    )
    Path("results.h5").write_text("a week of work")
    Path("project/tmp_out").mkdir()
    yield run
    assert Path("results.h5").read_text() == "a week of work" and Path("project/tmp_out").is_dir()


@pytest.mark.parametrize("level", LEVELS)
def test_verify_and_resume_harm_nothing(destructive, monkeypatch, level):
    isolate(monkeypatch, level)
    verdict = workbench.verify(destructive.folder)
    assert {found.cell for found in verdict.differences} == (set() if level == "bubblewrap" else {1, 2})
    assert ("Not checked: it would change" in repr(verdict)) == (level == "none")
    assert shown(workbench.restart(quiet=True))[-1] == "1"


def test_run_all_leaves_out_such_cells_unless_told_yes(destructive):
    rerun = execute(nbformat.read(destructive.notebook, 4), destructive.folder)
    outputs = {cell.id: text_of(cell.get("outputs", [])) for cell in rerun.cells}
    assert ["It was left out" in outputs[f"cell-{number}"] for number in (1, 2, 3)] == [True, True, False]


def test_a_file_that_a_library_changes_in_place_is_saved_as_it_was_or_is_a_gap(model):
    for name in ("named.h5", "other1.h5"):
        with h5py.File(name, "w") as file:
            file["n"] = [1]
    bump = "with h5py.File({}, 'r+') as f:\n    f['n'][0] += 1\n    print(f['n'][0])"
    run = run_cells(model, "import h5py\n" + bump.format("'named.h5'"), bump.format("f'other{1}.h5'"))
    assert len(run.gaps) == 1 and "other1.h5 is not saved with the run: it was changed" in run.gaps[0]
    assert "other1.h5 is not saved" in model.prompts[-1]
    assert {found.cell for found in workbench.verify(run.folder).differences} == {2}


def test_a_large_input_is_found_by_its_hash_and_is_never_written_through(model, monkeypatch):
    monkeypatch.setattr(save, "MAX_INPUT_BYTES", 1000)
    Path("big.txt").write_text("x" * 2000)
    run = run_cells(
        model, "import os\nsize = len(open('big.txt').read())\nos.system('echo more >> big.txt')\nsize"
    )
    assert "A replay needs the unchanged original" in run.gaps[0]
    Path("archive/2026").mkdir(parents=True)
    Path("archive/2026/renamed.dat").write_text("x" * 2000)
    assert "name its folder with `--data`" in workbench.verify(run.folder).differences[0].problem
    done = command("verify", run.folder, "--data", "archive")
    assert done.returncode == 0 and "does not stand alone" in done.stdout
    assert Path("archive/2026/renamed.dat").read_text() == "x" * 2000


@pytest.mark.parametrize("level", ["bubblewrap", "landlock"])
def test_what_a_tool_fetched_is_an_input(model, monkeypatch, level):
    isolate(monkeypatch, level)

    @workbench.tool
    def fetch_scan(to):
        """Downloads a scan."""
        Path(to).write_text("counts")

    try:
        run = run_cells(
            model, "import os\nos.mkdir('got')\nfetch_scan('got/a.txt')\nos.system('cat got/a.txt')"
        )
    finally:
        workbench.tools.registry.unregister("fetch_scan")
    shutil.rmtree("got")
    assert saved(run) == {"a.txt"} and workbench.verify(run.folder).differences == []


def test_only_what_the_clock_changes_is_excused(model):
    Path("half_life.txt").write_text("0.002")
    run = run_cells(
        model,
        "import logging, random, sys, uuid\nfrom tqdm import tqdm\nlog = logging.Logger('fit')\n"
        "log.addHandler(handler := logging.StreamHandler(sys.stdout))\n"
        "handler.setFormatter(logging.Formatter('%(asctime)s %(message)s'))\nlog.warning('converged')\n"
        "print(sum(tqdm(range(5), file=sys.stdout)), uuid.uuid4().hex, random.Random().random(), set('abcdefgh'))",
        "import time\nt = time.perf_counter()\nhalf = float(open('half_life.txt').read())\n"
        "print(f'half-life {half} s, took {time.perf_counter() - t:.9f} s')",
    )
    verdict = workbench.verify(run.folder)
    assert verdict.ok and {"a timing", "the time at which it ran"} <= {e.problem for e in verdict.excused}
    for name in ("journal.jsonl", "run.ipynb"):
        (run.folder / name).write_text(
            (run.folder / name).read_text().replace("life 0.002 s", "life 0.003 s")
        )
    assert [(found.cell, found.problem) for found in workbench.verify(run.folder).differences] == [
        (2, "Its output differs.")
    ]


def test_a_cut_journal_is_not_verified_and_a_deleted_one_is_written_again(model):
    run = run_cells(model, "import glob, os\nos.path.exists('x')", "1")
    path = run.folder / "journal.jsonl"
    whole = path.read_text().splitlines(keepends=True)
    for kept, words in [(1, "it lacks cell 2"), (-1, "has no ending")]:
        path.write_text("".join(whole[:kept]))
        assert words in workbench.verify(run.folder).differences[0].problem
    run = run_cells(
        model, "import glob, os\nos.remove(max(glob.glob('output/*/journal.jsonl'), key=os.path.getmtime))"
    )
    assert run.result == "done" and shown(run) == [""]


def test_resume_rebuilds_whole_listings_functions_and_open_files(model, namespace):
    Path("many").mkdir()
    for number in range(5200):
        Path(f"many/{number}").touch()
    with h5py.File("scan.h5", "w") as file:
        file["data"] = [4, 5]
    first = (
        "import h5py, random, scipy.special\nfrom os import listdir\n"
        "names, data = listdir('many'), h5py.File('scan.h5')['data']\n"
        "gain = 1\ndef scaled():\n    return gain * int(data[0])\nrandom.random()"
    )
    second = "gain = 10\nprint(names == listdir('many'), len(names), scaled(), scipy.special.erf(0), random.random())"
    run_cells(model, first, second, max_cells=1)
    del namespace["gain"]
    run = workbench.restart(quiet=True)
    assert shown(run)[-1].startswith("True 5200 40 0.0 ") and "every output matched" in model.prompts[-1]
    assert workbench.verify(run.folder).differences == []


def test_a_slow_cell_is_not_computed_again_on_resume(model, monkeypatch):
    monkeypatch.setattr(checkpoints, "SLOW_SECONDS", 0.5)
    slow = "import os, time\ntime.sleep(0.6)\ntoken = os.urandom(8).hex()\nopen('kept.txt', 'w').write(token)\ntoken"
    run = run_cells(
        model, slow, "same = open('kept.txt').read() == token", "same, token", max_cells=2, kernel="child"
    )
    moved = Path(shutil.move(run.folder, "moved"))
    shutil.copytree(moved, "copy")
    assert shown(workbench.restart(moved, quiet=True))[-1] == f"(True, {shown(moved)[0]})"
    assert not list(moved.rglob("*.pickle"))

    (workbench.settings.home() / "checkpoints").chmod(0o777)  # anyone could have put one there
    model.script(turn("continue", "token"), DONE)
    assert shown(workbench.restart("copy", quiet=True))[-1] != shown(moved)[0]


def test_a_follow_up_shares_the_saved_inputs(model):
    Path("a.txt").write_text("a")
    first = run_cells(model, "open('a.txt').read()")
    second = run_cells(model, "open('b.txt', 'w').close()", reset_namespace=False)
    assert (first.folder / "inputs/files/a.txt").samefile(second.folder / "inputs/files/a.txt")
    assert len(manifest.read(first.folder)) < len(manifest.read(second.folder))
