"""`apply` beside papermill on the same cells, and how its time grows with the number of files.

`python -m benchmarks.bench_apply FEW MANY` uses other numbers of files than 20 and 200.
"""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import papermill

import workbench
from benchmarks.figure import Figure
from tests.support.runs import PinnedAsyncKernelManager, run_cells
from tests.support.scripted import ScriptedModel

CELLS = (
    "import numpy as np\nimport pandas as pd\n\ndf = pd.read_csv('scan-0.csv')\ndf.describe()",
    """from scipy.optimize import curve_fit

def peak(x, height, centre, width):
    return height * np.exp(-((x - centre) / width) ** 2 / 2)

best, covariance = curve_fit(peak, df.x, df.y, p0=[df.y.max(), df.x[df.y.idxmax()], 1])""",
    """import matplotlib.pyplot as plt

plt.plot(df.x, df.y, '.', df.x, peak(df.x, *best))
plt.show()
record_result('centre', best[1], error=covariance[1, 1] ** 0.5)""",
)


def _scans(count: int) -> list[str]:
    rng, x = np.random.default_rng(1), np.linspace(0, 10, 500)
    for n in range(count):
        y = 10 * np.exp(-((x - 5 - n / 1000) ** 2) / 2) + rng.normal(0, 0.01, len(x))
        pd.DataFrame({"x": x, "y": y}).to_csv(f"scan-{n}.csv", index=False)
    return [f"scan-{n}.csv" for n in range(count)]


def _with_papermill(files: list[str]) -> float:
    """In one process, so that papermill's own import is not counted."""
    codes = [
        "record_result = lambda *a, **k: print(a, k)",
        *(c.replace("'scan-0.csv'", "path") for c in CELLS),
    ]
    first = nbformat.v4.new_code_cell("path = ''", metadata={"tags": ["parameters"]})
    notebook = nbformat.v4.new_notebook(cells=[first, *map(nbformat.v4.new_code_cell, codes)])
    nbformat.write(notebook, "cells.ipynb")
    began = time.perf_counter()
    for name in files:
        papermill.execute_notebook(
            "cells.ipynb",
            f"{name}.ipynb",
            {"path": name},
            kernel_name="python3",
            language="python",
            progress_bar=False,
            kernel_manager_class=PinnedAsyncKernelManager,
        )
    return time.perf_counter() - began


def _with_apply(folder: Path, files: list[str]) -> float:
    began = time.perf_counter()
    done = workbench.apply(folder, files, workers=2, results_dir=f"applied-{len(files)}", quiet=True)
    seconds = time.perf_counter() - began
    assert done.ok, done
    assert np.allclose(done.table["centre"], 5 + np.arange(len(files)) / 1000, atol=0.002)
    assert workbench.verify(done[-1].folder).ok
    return seconds


def measure(few: int = 20, many: int = 200) -> Iterator[Figure]:
    files = _scans(many)
    with ScriptedModel() as model:
        os.environ.update(model.settings)
        folder = run_cells(model, *CELLS).folder
    theirs, ours = _with_papermill(files[:few]), _with_apply(folder, files[:few])
    measured = f"{ours / theirs:.2f} ({ours:.1f} s to {theirs:.1f} s)"
    name = f"{few} files with two workers, in papermill runs in a row"
    yield Figure(name, measured, "at most 0.7", ours <= 0.7 * theirs)
    growth = _with_apply(folder, files) / many / (ours / few)
    yield Figure(
        f"Time for a file among {many}, to that among {few}", f"{growth:.2f}", "at most 1.2", growth <= 1.2
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["WORKBENCH_HOME"] = f"{scratch}/home"
        print(*measure(*map(int, sys.argv[1:])), sep="\n")
