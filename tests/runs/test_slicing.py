import pytest

from workbench.kernel.inputs import manifest
from workbench.kernel.outputs import Outcome
from workbench.runs import events, slicing
from workbench.runs.history import History

LOAD = "import numpy as np, pandas as pd, matplotlib.pyplot as plt\ndf = pd.read_csv('d.csv')"
RESULT = "record_result('m', df.x.mean() + np.random.rand())"


def needed(folder, *codes):
    history = History(events.Started(task="t", model="m"))
    for number, code in enumerate(codes, 1):
        history.add(events.CellStarted(cell=number, code=code))
        history.add(
            events.CellFinished(cell=number, outcome=Outcome(status="error" if "1 / 0" in code else "ok"))
        )
    target = next(number for number, code in enumerate(codes, 1) if "record_result" in code)
    return [cell.number for cell in slicing.needed_cells(folder, history, [target])]


@pytest.mark.parametrize(
    "code",
    [
        "print(df.describe(), len(df))\ndf.head()",
        "other = df.groupby('g').x.mean()\nprint(other)",
        "fig, ax = plt.subplots()\nax.errorbar(df.x, df.y)\nax.set_xlabel('x')\nplt.show()",
        "unused = 1 / 0",
    ],
)
def test_a_cell_that_only_looks_is_left_out(tmp_path, code):
    assert needed(tmp_path, LOAD, code, RESULT, "df = None") == [1, 3]


@pytest.mark.parametrize(
    "code",
    [
        "df['x'] *= 2",
        "df.dropna(inplace=True)",
        "df.pop('y')",
        "view = df.x.values\nview[0] = 9",
        "for column in [df.x.values]:\n    column.sort()",
        "def clean():\n    df.loc[0, 'x'] = 0\nclean()",
        "_ = np.add(df.x.values, 1, out=df.x.values)",
        "noise = np.random.rand(3)",
        "pd.options.mode.use_inf_as_na = True",
        "import os\nos.chdir('sub')",
        "!sort -o d.csv d.csv",
        "df = df.head()\n1 / 0",
    ],
)
def test_a_cell_that_may_change_what_is_needed_is_kept(tmp_path, code):
    assert needed(tmp_path, LOAD, code, RESULT) == [1, 2, 3]


def test_functions_iterators_files_and_rebinding(tmp_path):
    assert needed(tmp_path, "def f():\n    return k", "k = 2", "j = 3", "record_result('m', f())") == [
        1,
        2,
        4,
    ]
    assert needed(
        tmp_path, "rows = open('a')", "print(list(rows))", "record_result('m', len(list(rows)))"
    ) == [1, 2, 3]
    assert needed(tmp_path, "x = 1", "x = 2", "record_result('m', x)") == [2, 3]
    manifest.append(tmp_path, manifest.Input(1, "written", "/d.csv"))
    assert needed(tmp_path, "x = 1", "x = 2", "record_result('m', x)") == [1, 2, 3]
