"""The panels in real JupyterLab under headless Chromium, with a scripted model. Times are the wall clock's.

The app's time runs from starting the cell `import workbench; workbench.app()`, in a new kernel, to a visible
Start button: the median of three kernels. Stop's runs from the click to the word "Stopped" on the page.
The table has 50,000 rows and 8 columns; its figure is the slowest of three sorts and a page turn, each from
the click to the new page. In the long run every cell prints 40 lines, and every fifth draws a figure. It is
watched in the panel, and then made again by `run_panda`. The page's longest freeze is the browser's longest
task. The notebook is saved with its widgets' state, which JupyterLab leaves out by default.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.figure import Figure
from tests.support.lab import CHROMIUM, Lab, jupyterlab
from tests.support.runs import DONE, cells
from tests.support.scripted import ScriptedModel

APP = "import workbench\nworkbench.app()"
TABLE = """\
import numpy as np, pandas as pd
from workbench.ui.table import Table
frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 7)), columns=list("abcdefg"))
frame.insert(0, "name", [f"sample {number}" for number in range(len(frame))])
app = workbench.app("runs")
app.panels["Runs"].children = [Table(print, print).show(frame)]
app"""
PRINTING = "for line in range(40): print({0}, line, 'x' * 60)"
DRAWING = "\nimport matplotlib.pyplot as plt, numpy as np\nplt.plot(np.random.rand(200) * {0});"
SEEN = """([selector, words]) => [...document.querySelectorAll(selector)].some(
    part => part.checkVisibility() && part.innerText.includes(words)
)"""
WATCH_FREEZES = """() => {
    window.freezes = [0];
    new PerformanceObserver(seen => freezes.push(...seen.getEntries().map(task => task.duration)))
        .observe({type: "longtask"});
}"""


def _seconds(act: Callable[[], object], wait: Callable[[], object]) -> float:
    began = time.perf_counter()
    act()
    wait()
    return time.perf_counter() - began


def _until(lab: Lab, selector: str, words: str) -> Callable[[], object]:
    """Polls at every frame, where a locator would back off to twice a second."""
    return lambda: lab.page.wait_for_function(SEEN, arg=[selector, words], timeout=300_000)


def _press(lab: Lab, words: str) -> Callable[[], object]:
    button = lab.button(words).element_handle()
    return lambda: button.evaluate("button => button.click()")


def _start(lab: Lab, task: str) -> None:
    start = lab.button("Start").or_(lab.button("New question"))
    start.wait_for()
    lab.panel.locator(".wb-composer textarea").fill(task)
    start.click()


def _appearing(lab: Lab) -> float:
    lab.open(APP, TABLE, "long = workbench.run_panda('Count again.', max_cells=200)")
    return _seconds(lambda: lab.run(0, wait=False), _until(lab, ".wb-primary", "Start"))


def _stopping(lab: Lab, model: ScriptedModel, code: str) -> float:
    model.script(*cells(f"print({code!r}.upper())\n{code}"))
    _start(lab, "Get stuck.")
    _until(lab, ".wb-outputs", code.upper())()
    return _seconds(_press(lab, "Stop"), _until(lab, ".wb-state", "Stopped"))


def _long_run(lab: Lab, model: ScriptedModel) -> float:
    """The page's longest freeze. The panel's cap is 60 cells, and each Resume grants it again."""
    codes = [(PRINTING + DRAWING * (number % 5 == 0)).format(number) for number in range(1, 201)]
    model.script(*cells(*codes), DONE, *cells(*codes), DONE)
    lab.page.evaluate(WATCH_FREEZES)
    _start(lab, "Count.")
    for cap in (60, 120, 180):
        _until(lab, ".wb-heading", f"{cap} cells")()
        lab.click("Resume")
    _until(lab, ".wb-state", "Done")()
    lab.run(2)
    _until(lab, ".wb-run .wb-state", "Done")()
    return float(lab.page.evaluate("Math.max(...freezes)")) / 1000


def _slowest_click(lab: Lab) -> float:
    lab.run(1)
    steps = [("a", ".wb-head", "A ↑"), ("a ↑", ".wb-head", "A ↓"), ("name", ".wb-head", "Name ↑")]
    steps.append(("Next", ".wb-foot", "Rows 11"))
    return max(_seconds(_press(lab, button), _until(lab, *shown)) for button, *shown in steps)


def measure() -> Iterator[Figure]:
    if CHROMIUM is None:
        yield Figure("The panels", "not measured: Chromium is not on PATH")
        return
    with ScriptedModel() as model, jupyterlab(Path.cwd() / "lab", model.settings) as lab:
        lab.command("@jupyter-widgets/jupyterlab-manager:saveWidgetState")
        shown = statistics.median(_appearing(lab) for _ in range(3))
        yield Figure("The app shows, imports included", f"{shown:.2f} s", "within 1.5 s", shown <= 1.5)
        for kind, code in (("spinning", "while True: pass"), ("sleeping", "import time; time.sleep(999)")):
            stopped = _stopping(lab, model, code)
            yield Figure(f"Stop ends a {kind} cell", f"{stopped:.2f} s", "within 1 s", stopped <= 1)
        freeze = _long_run(lab, model)
        yield Figure("200-cell run: the page's longest freeze", f"{freeze:.2f} s", "under 1 s", freeze < 1)
        click = _slowest_click(lab)
        yield Figure("50,000 rows: the slowest sort or page turn", f"{click:.2f} s", "under 1 s", click < 1)
        assert "widgets" in lab.save().metadata
        size = lab.path.stat().st_size / 1e6
        yield Figure(
            "The saved notebook, with the table and both runs", f"{size:.2f} MB", "under 5 MB", size < 5
        )
