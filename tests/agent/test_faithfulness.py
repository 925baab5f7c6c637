"""Whatever cells do, the user's work is safe, a faithful run verifies, and an unfaithful folder does not."""

import sqlite3
import threading
import time
import zipfile
from contextlib import closing
from pathlib import Path

import nbformat
import papermill
import pytest

import workbench
from tests.support.runs import DONE, cells, in_jupyter, run_cells, shown, text_of
from tests.support.scripted import Raw, turn
from workbench.models import prompts

IMPORTS = "import os, shutil, sqlite3, subprocess, tempfile, time\nfrom pathlib import Path"


def test_everyday_file_handling_verifies_and_leaves_the_originals_alone(
    model, namespace, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in ("work/raw", "store", ".config/fit"):
        Path(folder).mkdir(parents=True)
    for name in ("work/raw/a.csv", "work/raw/b.csv", "work/sized.bin", "store/far.csv"):
        Path(name).write_text("1\n")
    Path("work/data").symlink_to(tmp_path / "store")
    with closing(sqlite3.connect("u.db")) as database, database:
        database.execute("create table t (v)")
    monkeypatch.chdir("work")
    namespace["one"] = namespace["same"] = [1]
    run = run_cells(
        model,
        f"{IMPORTS}\nbase = Path({str(tmp_path)!r})\nstarted = time.perf_counter()",
        "os.mkdir('results')\nPath('results/r.txt').write_text('r')",
        "sized = Path('sized').with_suffix('.bin')\nsized.exists(), sized.stat().st_size, sized.stat().st_mtime",
        "(Path('da' + 'ta').resolve() / 'far.csv').read_text()",
        "cache = base / 'cache'\nprint(cache.exists())\ncache.mkdir()\n(cache / 'c').touch()",
        "shutil.copytree(cache, base / 'copy')\nshutil.move(base / 'copy', base / 'moved')\nshutil.rmtree(cache)",
        "(Path.home() / '.config/fit/p.json').write_text('run')",
        "db = sqlite3.connect(f'file:{base}/u.db?mode=rwc', uri=True)\ndb.execute('insert into t values (1)')\n"
        "db.commit()\nprint(db.execute('select count(*) from t').fetchall())\ndb.close()",
        "os.system('cat raw/*.csv')\nsubprocess.run(['echo', 'seen']).returncode",
        "one.append(2)\neval('same')",
        "print(tempfile.mkdtemp(prefix='fit_'))",
        "elapsed = time.perf_counter() - started",
        "print(f'Done in {elapsed:.6f}')",
        "sorted(str(path) for path in Path().rglob('*.jsonl'))",
    )
    assert run.result == "done" and shown(run)[8:10] == ["1\n1\nseen\n0", "[1, 2]"]
    (tmp_path / ".config/fit/p.json").write_text("the user's")
    (tmp_path / "cache").mkdir()
    database_before = (tmp_path / "u.db").read_bytes()
    assert workbench.verify(run.folder).differences == []
    assert (tmp_path / ".config/fit/p.json").read_text() == "the user's" and (tmp_path / "cache").exists()
    assert (tmp_path / "u.db").read_bytes() == database_before


def test_changes_that_a_replay_cannot_repeat_become_inputs(model):
    run_cells(
        model,
        "rows = []\nk = 1",
        "for n in [1]:\n    rows.append(n)\n    raise KeyboardInterrupt",
        "rows",
    )
    workbench.py("k = 5")
    run = run_cells(model, "rows, k", reset_namespace=False)
    assert shown(run)[-2:] == ["[1]", "([1], 5)"]
    assert workbench.verify(run.folder).differences == []


def test_names_that_the_user_binds_again_are_theirs(model):
    model.script(
        *cells("import numpy as np\nn = 10\nscratch = 1", "%matplotlib inline\n%time sum(mine)"),
        DONE,
        *cells("1"),
        DONE,
    )
    outputs = in_jupyter(
        "import workbench\nmine = [1]\nrun = workbench.run_panda('One.', quiet=True)",
        "import numpy as np\nn = 10",
        "workbench.run_panda('Two.', quiet=True);",
        "print(np.sign(n), 'scratch' in globals(), workbench.verify(run.folder).ok)",
        "import matplotlib.pyplot as plt\nplt.plot(mine);",
    )
    assert text_of(outputs[3]) == "1 False True" and "image/png" in outputs[4][0].data


def test_going_on_never_brings_back_the_users_old_values(model, namespace):
    namespace["values"] = [1]
    run_cells(model, "spare = total = sum(values)", "print(values)", max_cells=1)
    namespace["values"] = [1, 2]
    del namespace["spare"]
    workbench.py("1")
    run = workbench.restart()
    assert (shown(run)[-1], namespace["values"], run.replaced) == ("[1, 2]", [1, 2], {})


def test_after_a_rebuild_no_variable_leads_into_the_scratch_copy(model):
    Path("a.csv").write_text("1")
    first = (
        f"{IMPORTS}\n" + "log = open('results.txt', 'w')\nfiles = {'csv': sorted(Path.cwd().glob('*.csv'))}"
    )
    run_cells(model, first, "print(files['csv'][0], 'log' in globals())", max_cells=1, kernel="child")
    assert shown(workbench.restart())[-1] == f"{Path.cwd() / 'a.csv'} False"
    assert "must be made again: log" in model.prompts[-1]


def test_the_users_own_threads_are_left_alone(model, namespace):
    over, written = threading.Event(), []

    def log():
        while not over.wait(0.01):
            print("the user's line")
            with open(path, "a") as file:
                written.append(file.write("x"))

    path, thread = Path("user.log").absolute(), threading.Thread(target=log)
    thread.start()
    try:
        run_cells(model, "import time\ntime.sleep(0.2)\nx = 1", "x", max_cells=1)
        del namespace["x"]
        run = workbench.restart(quiet=True)
    finally:
        over.set()
        thread.join()
    assert shown(run) == ["", "1"] and len(path.read_text()) == len(written)


def test_a_logging_handler_from_an_earlier_cell_is_still_captured(model):
    setup = (
        "import logging, sys\nlog = logging.Logger('fit')\nlog.addHandler(logging.StreamHandler(sys.stdout))"
    )
    assert shown(run_cells(model, setup, "log.warning('converged')"))[-1] == "converged"


def test_a_timed_out_shell_command_is_ended_whole(model):
    run_cells(model, "import os\nos.system('(sleep 2; touch late) & wait')", "1", cell_timeout=0.3)
    time.sleep(2.5)
    assert not Path("late").exists()


def add_a_cell(run):
    notebook = nbformat.read(run.notebook, 4)
    notebook.cells.append(nbformat.v4.new_code_cell("my_own_work()"))
    nbformat.write(notebook, run.notebook)


def test_cells_added_to_a_runs_notebook_are_never_lost(model):
    run = run_cells(model, "1", "2", max_cells=1)
    add_a_cell(run)
    workbench.restart(run.folder)
    assert ["my_own_work" in path.read_text() for path in run.folder.glob("run-edited-*.ipynb")] == [True]
    add_a_cell(run)
    workbench.restart(run.folder)
    assert "my_own_work" in run.notebook.read_text()


def test_an_edited_notebook_or_report_does_not_verify(model):
    model.script(
        turn("act", "print(round(300 / 7, 1))"), DONE, "# Share\n\n## Abstract\nIt is 42.9 [cell 1]."
    )
    run = workbench.run_panda("Divide.", force_report=True, kernel="here", quiet=True)
    edited = ["run.ipynb", "report.txt", "report.html"]
    for name in edited:
        (run.folder / name).write_text((run.folder / name).read_text().replace("42.9", "99.9"))
    differences = workbench.verify(run.folder).differences
    assert [(found.cell, found.problem.split()[0]) for found in differences] == [(1, name) for name in edited]


def test_any_edit_to_a_report_is_noticed_but_not_its_line_endings(model):
    draft = "# Share\n\n## Abstract\nIt is 42.9 [cell 1], which is high."
    model.script(turn("act", "print(round(300 / 7, 1))"), DONE, draft)
    run = workbench.run_panda("Divide.", force_report=True, kernel="here", quiet=True)
    text, page = run.folder / "report.txt", run.folder / "report.html"
    text.write_bytes(text.read_bytes().replace(b"\n", b"\r\n"))
    page.write_text(page.read_text().replace("is high", "is low"))
    assert repr(workbench.verify(run.folder)).splitlines()[:-1] == [
        "Not verified: 1 of 1 cells replay as recorded, offline.",
        "report.html has been edited since the run wrote it.",
    ]


def test_papermill_runs_a_notebook_with_a_debugged_cell(model):
    run = run_cells(model, "half = 21\n1 / 0", "half * 2")
    manager = "tests.support.runs.PinnedAsyncKernelManager"
    rerun = papermill.execute_notebook(
        run.notebook, "rerun.ipynb", progress_bar=False, kernel_manager_class=manager
    )
    assert [text_of(cell.outputs) for cell in rerun.cells if cell.id == "cell-2"] == ["42"]


def test_keys_in_disguise_are_not_saved(model, namespace, monkeypatch):
    key = "k3y-" + "0123456789abcdefghij" * 6
    monkeypatch.setenv("LAB_TOKEN", key)
    namespace["raw"] = key.encode()
    Path("wide.txt").write_text(key, encoding="utf-16")
    with zipfile.ZipFile("project.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(".env", f"LAB_TOKEN={key}")
    run = run_cells(
        model,
        "import pandas as pd\nopen('wide.txt').close(); open('project.zip').close()\npd.Series([raw.decode()])",
    )
    saved = {path.name: path.read_text() for path in run.folder.rglob("*") if path.is_file()}
    assert "wide.txt" not in saved and "project.zip" not in saved
    assert not any(key[:12] in text for text in saved.values()) and len(saved["raw.json"]) < len(key)


@pytest.mark.parametrize("refusals", [1, 2])
def test_a_report_prompt_that_is_too_long_is_shortened(model, refusals):
    too_long = Raw(400, {"error": {"code": "context_length_exceeded", "message": "maximum context length"}})
    model.script(
        *cells(*["print('word ' * 1000)"] * 4), DONE, *[too_long] * refusals, "# Words\n\n## Abstract\nMany."
    )
    assert workbench.run_panda("Talk.", force_report=True, kernel="here", quiet=True).report
    assert len(model.prompts[-1]) < 0.6 * len(model.prompts[-2])


def test_workbenchs_own_prompts_are_not_inputs(model):
    prompts._environment.cache_clear()
    model.respond = lambda request: '{"items": ["a"]}' if '"items"' in str(request["messages"]) else None

    run = run_cells(model, "llm_list('Name a letter.', n=1)")

    assert shown(run) == ["['a']"]
    assert not list(run.folder.glob("inputs/**/*.md"))
