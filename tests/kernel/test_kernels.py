"""Both kernels, held to the same behaviour."""

import base64
import os
import threading
from pathlib import Path

import psutil
import pytest

from tests.support.runs import wait_until
from workbench.kernel.child.kernel import ChildKernel
from workbench.kernel.here.kernel import HereKernel
from workbench.kernel.interface import CellCallbacks, CellRequest
from workbench.runs.history import Cell


@pytest.fixture(scope="module")
def shared_child(tmp_path_factory):
    kernel = ChildKernel(tmp_path_factory.mktemp("child"))
    yield kernel
    kernel.close()


@pytest.fixture(params=["here", "child"])
def kernel(request):
    kernel = HereKernel() if request.param == "here" else request.getfixturevalue("shared_child")
    yield kernel
    kernel.detach()


def run(kernel, code, timeout=60, stop=None, seed=None):
    cell = Cell(1, code, None)
    request = CellRequest(1, code, timeout, seed=seed, directory=Path.cwd())
    cell.outcome = kernel.run(request, CellCallbacks(cell.show, stop=stop or threading.Event()))
    return cell


def test_text_results_and_tables_are_captured(kernel):
    cell = run(
        kernel,
        "import sys, pandas as pd\nprint('né 中')\n"
        "print('careful', file=sys.stderr)\ndisplay(1)\npd.DataFrame({'a': [7]})",
    )
    assert [output.kind for output in cell.outputs] == ["stdout", "stderr", "display", "result"]
    assert cell.text == "né 中\ncareful\n1\n   a\n0  7"
    assert "<table" in cell.outputs[-1].html
    assert run(kernel, "1 + 1;").outputs == []
    assert run(kernel, "import os\nstatus = os.system('echo shell')").text == "shell"


@pytest.mark.parametrize(
    "ending",
    [
        "plt.show()",
        "pass",
        "plt.savefig('f.png'); plt.close()",
        "plt.savefig('f.png'); plt.show()",
        "plt.gcf()",
    ],
)
def test_a_figure_is_captured_once_however_it_is_finished(kernel, ending):
    cell = run(
        kernel,
        f"import matplotlib\nmatplotlib.use('Agg')\nimport matplotlib.pyplot as plt\nplt.plot([1, 3])\n{ending}",
    )
    assert cell.ok
    assert [base64.b64decode(png)[:4] for png in cell.figures] == [b"\x89PNG"]
    assert run(kernel, "plt.get_fignums()").text == "[]"


def test_a_traceback_shows_the_cells_lines_and_no_path(kernel):
    cell = run(kernel, "import json\ndef load():\n    return json.loads('{')\nload()")
    assert cell.outcome.status == "error"
    assert cell.outcome.error.startswith("JSONDecodeError: Expecting property name")
    assert cell.outcome.traceback.splitlines()[:3] == [
        "line 4: load()",
        "line 3, in load: return json.loads('{')",
        "raised in json.decoder.raw_decode",
    ]
    assert run(kernel, "x = (").outcome.error.startswith("SyntaxError")


@pytest.mark.parametrize(
    "hang",
    [
        "def f():\n    while True: pass\nf()",
        "import time; time.sleep(100)",
        "import time\nwhile True:\n    try: time.sleep(1)\n    except Exception: pass",
        "while True: print('more')",
    ],
)
def test_an_endless_cell_is_interrupted_and_variables_survive(kernel, hang):
    outcome = run(kernel, f"kept = 5\n{hang}", timeout=0.5).outcome
    assert (outcome.status, outcome.variables_survived) == ("timeout", True)
    assert outcome.completed.startswith("kept = 5") and outcome.completed != f"kept = 5\n{hang}"
    assert run(kernel, "kept").text == "5"


def test_a_cell_that_swallows_interrupts_still_ends(kernel):
    code = "import time\nwhile True:\n    try:\n        time.sleep(10)\n    except:\n        pass"
    assert run(kernel, code, timeout=0.3).outcome.status == "timeout"


def test_stop_ends_a_cell(kernel):
    stop = threading.Event()
    watcher = threading.Thread(target=lambda: wait_until(Path("began").exists) and stop.set(), daemon=True)
    watcher.start()
    assert (
        run(kernel, "import time\nopen('began', 'w').close()\ntime.sleep(100)", stop=stop).outcome.status
        == "interrupted"
    )
    watcher.join()


@pytest.mark.parametrize(
    "code, error",
    [("import sys; sys.exit(3)", "SystemExit"), ("exit()", "SystemExit"), ("input('name?')", "EOFError")],
)
def test_exiting_and_asking_are_ordinary_errors(kernel, code, error):
    outcome = run(kernel, f"kept = 6\n{code}").outcome
    assert outcome.status == "error" and outcome.error.startswith(error)
    assert run(kernel, "kept").text == "6"


@pytest.mark.parametrize(
    "flood", ["print('x' * 50_000_000)", "for _ in range(50): print('short line\\n' * 100_000)"]
)
def test_huge_output_keeps_head_and_tail(kernel, flood):
    text = run(kernel, f"print('first')\n{flood}\nprint('last')").text
    assert text.startswith("first") and text.endswith("last") and "characters left out" in text
    assert len(text) < 120_000


def test_a_seed_fixes_every_generator(kernel):
    draw = "import random, numpy as np\nprint(random.random(), np.random.rand(), np.random.default_rng().random())"
    first, same, other = (run(kernel, draw, seed=seed).text.split() for seed in (1, 1, 2))
    assert first == same
    assert not set(first) & set(other)


@pytest.mark.parametrize(
    "code, status", [("import os; os._exit(3)", "died"), ("sum(range(10**13))", "timeout")]
)
def test_a_child_that_dies_or_must_be_killed_starts_again(shared_child, code, status):
    run(shared_child, "kept = 1")
    outcome = run(shared_child, code, timeout=0.5 if status == "timeout" else 200).outcome
    assert (outcome.status, outcome.variables_survived) == (status, False)
    assert run(shared_child, "kept").outcome.error.startswith("NameError")


def test_a_child_leaves_nothing_behind():
    def census():
        me = psutil.Process()
        return {child.pid for child in me.children(recursive=True)}, me.num_fds(), threading.active_count()

    def once():
        kernel = ChildKernel(Path.cwd())
        pid = int(run(kernel, "import subprocess\nsubprocess.Popen(['sleep', '300']).pid").text)
        kernel.close()
        wait_until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")

    once()  # the first also makes this thread's event loop
    before = census()
    once()
    assert census() == before


def test_here_leaves_the_users_process_as_it_was():
    import random

    import matplotlib.pyplot as plt
    import pandas as pd

    def state():
        return (
            os.getcwd(),
            random.getstate(),
            pd.get_option("display.width"),
            plt.rcParams["font.size"],
            plt.get_fignums(),
        )

    figure = plt.figure()
    before = state()
    kernel = HereKernel()
    code = (
        "import os, random, pandas as pd, matplotlib.pyplot as plt\n"
        "os.chdir('..'); random.random(); pd.set_option('display.width', 7); plt.rcParams['font.size'] = 30"
    )
    assert run(kernel, code).ok
    assert state() == before
    assert run(kernel, "pd.get_option('display.width'), plt.rcParams['font.size']").text == "(7, 30.0)"
    kernel.close()
    plt.close(figure)


def test_here_interrupts_a_loop_off_the_main_thread():
    kernel, cells = HereKernel(), []
    thread = threading.Thread(target=lambda: cells.append(run(kernel, "while True: pass", timeout=0.2)))
    thread.start()
    thread.join()
    kernel.close()
    assert cells[0].outcome.status == "timeout"
