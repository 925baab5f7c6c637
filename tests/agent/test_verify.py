import itertools
import json
import shutil
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

import workbench
from tests.support.runs import command, execute, run_cells, shown, text_of
from workbench.kernel.inputs import manifest, save


def problems(folder):
    return [(difference.cell, difference.problem) for difference in workbench.verify(folder).differences]


@pytest.fixture
def counting(model):
    """A model whose every answer to "next" is different."""
    numbers = itertools.count(100)
    model.respond = lambda request: (
        f"n{next(numbers)}" if request["messages"][-1]["content"] == "next" else None
    )
    return model


@pytest.fixture
def study(counting, namespace, tmp_path, monkeypatch):
    """A run that uses every kind of input, moved away from its origin, with no model left to call."""
    Path("work/data").mkdir(parents=True)
    monkeypatch.chdir("work")
    for name in ("data/a.csv", "data/unread.csv", "../above.csv", "../absolute.csv"):
        Path(name).write_text("v\n1\n2\n")
    namespace.update(table=pd.DataFrame({"q": ["next"] * 12}), grid=np.arange(3), np=np)
    run = run_cells(
        counting,
        "import pandas as pd, glob, os\n"
        "print(sorted(os.listdir('data')), os.path.getsize('data/unread' + '.csv'))\n"
        f"paths = [*glob.glob('data/a*'), '../above.csv', {str(tmp_path / 'absolute.csv')!r}]\n"
        "sum(pd.read_csv(path).v.sum() for path in paths)",
        "print(call_llm('next'), call_llm('next'))",
        "map_dataframe(table, '{q}', 'a')\nprint(table.a.tolist())",
        "partial = grid.sum()\n1 / 0",
        "ready = 1\nraise KeyboardInterrupt",
        "open('made.txt', 'w').write('new')\n"
        f"open({str(tmp_path / 'far.txt')!r}, 'w').write('new')\nprint(partial, ready)",
        "import random, tempfile, time\nt = time.time()\n"
        "print(random.random(), np.random.default_rng().random(), object())\n"
        "print(tempfile.mkdtemp(), os.path.abspath('made.txt'), f'took {time.time() - t:.6f} s')",
        "import matplotlib.pyplot as plt\nplt.plot(grid);",
    )
    assert run.result == "done"
    monkeypatch.chdir(tmp_path)
    moved = Path(shutil.move(run.folder, "moved"))
    for name in counting.settings:
        monkeypatch.delenv(name)
    counting.requests.clear()
    return moved


def test_a_moved_run_verifies_offline_and_touches_nothing(study, model):
    shutil.rmtree("work/data")
    Path("above.csv").unlink()
    for name in ("absolute.csv", "far.txt", "work/made.txt"):
        Path(name).write_text("the user's since")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    verdict = workbench.verify(study)
    assert verdict.differences == [] and verdict.ok
    assert sum("absolute.csv has changed" in note for note in verdict.notes) == 1
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
    assert not model.requests


def test_run_all_repeats_the_run_offline(study, model):
    shutil.rmtree("work")
    Path("far.txt").unlink()
    recorded = nbformat.read(study / "run.ipynb", 4)
    rerun = execute(nbformat.read(study / "run.ipynb", 4), study)
    outputs = [{cell.id: cell.get("outputs") for cell in notebook.cells} for notebook in (recorded, rerun)]
    for name in ("cell-1", "cell-2", "cell-3", "cell-6", "cell-8"):
        # A kernel flushes stdout and stderr in either order.
        was, now = (sorted(cells[name], key=lambda output: output.get("name", "")) for cells in outputs)
        assert text_of(now) == text_of(was) != ""
    assert outputs[1]["cell-8"][0].data["image/png"] == outputs[0]["cell-8"][0].data["image/png"]
    assert not model.requests and not Path("far.txt").exists() and not (study / "made.txt").exists()


def test_one_line_switches_run_all_to_live_calls(counting):
    run = run_cells(counting, "print(call_llm('next'))")
    before = (run.folder / "recordings.jsonl").read_bytes()
    notebook = nbformat.reads(run.notebook.read_text().replace("replay(live=False", "replay(live=True"), 4)
    rerun = execute(notebook, Path.cwd())
    assert shown(run) == ["n100"]
    assert [text_of(cell.outputs) for cell in rerun.cells if cell.id == "cell-1"] == ["n101"]
    assert (run.folder / "recordings.jsonl").read_bytes() == before


def test_a_changed_answer_names_its_cell(counting):
    run = run_cells(counting, "1", "print(call_llm('next'))", "2")
    path = run.folder / "recordings.jsonl"
    path.write_text(path.read_text().replace("n100", "n999"))
    done = command("verify", run.folder, "--json")
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["ok"]) == (1, False)
    assert {difference["cell"] for difference in verdict["differences"]} == {2}
    assert (verdict["differences"][0]["recorded"], verdict["differences"][0]["replayed"]) == ("n100", "n999")


def test_a_changed_answer_is_named_even_if_no_output_shows_it(counting):
    run = run_cells(counting, "1", "len(call_llm('next'))")
    path = run.folder / "recordings.jsonl"
    path.write_text(path.read_text().replace("n100", "n999"))
    assert problems(run.folder) == [(2, "Its recordings have been changed since the run.")]


def test_a_missing_recording_is_named_and_never_called_live(counting):
    run = run_cells(counting, "try:\n    call_llm('next')\nexcept Exception:\n    pass")
    (run.folder / "recordings.jsonl").unlink()
    calls = len(counting.requests)
    cell, problem = problems(run.folder)[0]
    assert cell == 1 and "no recording" in problem and len(counting.requests) == calls


def test_a_cell_that_went_to_the_network_is_named(model):
    model.respond = lambda request: "hi" if request.get("own") else None
    body = b'{"own": true, "messages": []}'
    run = run_cells(model, f"import urllib.request\nurllib.request.urlopen({model.url!r}, {body!r}).close()")
    calls = len(model.requests)
    assert "went to the network by itself" in problems(run.folder)[0][1]
    assert len(model.requests) == calls


def test_a_programs_changes_go_to_the_replays_copy(model, tmp_path):
    target = tmp_path / "kept.txt"
    run = run_cells(model, f"import subprocess\ndone = subprocess.run('echo run > {target}', shell=True)")
    target.write_text("the user's")
    assert problems(run.folder) == []
    assert target.read_text() == "the user's"


def test_lacking_inputs_are_named(model, namespace):
    Path("a.txt").write_text("a")
    namespace["connection"] = iter([1])
    run = run_cells(model, "open('a.txt').read()", "next(connection)")
    (run.folder / "inputs/files/a.txt").unlink()
    found = problems(run.folder)
    assert [cell for cell, problem in found if "lacks the file" in problem and "a.txt" in problem] == [1]
    assert [cell for cell, problem in found if "lacks the variable connection" in problem] == [2]


def test_large_files_and_pickles_are_kept_as_hashes(model, monkeypatch):
    monkeypatch.setattr(save, "MAX_INPUT_BYTES", 1000)
    Path("big.txt").write_text("x" * 2000)
    pd.Series([1]).to_pickle("s.pkl")
    run = run_cells(model, "import pandas as pd\nlen(open('big.txt').read()), len(pd.read_pickle('s.pkl'))")
    assert [entry.stored for entry in manifest.read(run.folder) if entry.kind == "file"] == [None, None]
    assert problems(run.folder) == []
    Path("big.txt").write_text("y" * 2000)
    assert "big.txt" in problems(run.folder)[0][1]


def test_inputs_are_saved_as_they_were_before_the_run(model, namespace):
    Path("log.txt").write_text("old")
    namespace["items"] = [1]
    run = run_cells(
        model,
        "items.append(2)\nwith open('log.txt', 'a') as f:\n    f.write('+')",
        "items, open('log.txt').read()",
    )
    assert shown(run)[-1] == "([1, 2], 'old+')"
    assert problems(run.folder) == []


def test_the_users_functions_and_modules_are_inputs(model, namespace, monkeypatch, tmp_path):
    Path("calibration.py").write_text("GAIN = 3\n")
    Path("script.py").write_text(
        "import calibration\noffset = 1\ndef scale(x):\n    return x * calibration.GAIN + offset\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    exec(compile(Path("script.py").read_text(), str(tmp_path / "script.py"), "exec"), namespace)
    run = run_cells(model, "scale(2)")
    del sys.modules["calibration"]
    Path("calibration.py").unlink()
    assert shown(run) == ["7"] and problems(run.folder) == []
