"""The magics, in terminal IPython."""

import subprocess
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import workbench
from tests.support.runs import DONE, cells


@pytest.fixture
def shell(monkeypatch):
    """A shell whose `run_panda` and `ask` give back what they were called with."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell puts its own there
    for name in ("run_panda", "ask"):
        monkeypatch.setattr(
            workbench, name, lambda text, *more, **options: (text.strip(), *more, options), raising=False
        )
    made = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    made.run_cell("%load_ext workbench\ndf = [1]\njob = 7100000001\nchosen = 'recorded:my runs/one'")
    yield made
    made.cleanup()
    InteractiveShell.clear_instance()


def test_both_work_in_terminal_ipython(model, tmp_path):
    model.script(*cells("print(sum(sizes))"), DONE)
    session = [
        "%load_ext workbench\nsizes = [40, 2]\nfirst = %ask What is pilot error 1305?\nprint('first', first.route)",
        "%%panda -o run\nAdd up $sizes.",
        "print('result', run.result)",
        "answer = %ask What does pilot error 1150 mean?",
        "print('route', answer.route)",
    ]
    script = f"for cell in {session!r}: get_ipython().run_cell(cell, store_history=True)"

    done = subprocess.run(
        [sys.executable, "-m", "IPython", f"--ipython-dir={tmp_path}", "-c", script],
        capture_output=True,
        text=True,
    )

    assert "result done" in done.stdout and "route codes" in done.stdout, done
    assert "first codes" in done.stdout and "not found" not in done.stdout
    assert "\n42\n" in done.stderr
    assert "Add up `sizes`." in model.prompts[0]


@pytest.mark.parametrize(
    ("typed", "task"),
    [
        ("Describe $df.", "Describe `df`."),
        ("Is it over $5, or $$HOME?", "Is it over $5, or $HOME?"),
        ("Plot $p_T$ of $df {df}", "Plot $p_T$ of `df` {df}"),
    ],
)
def test_a_dollar_names_a_variable(shell, typed, task):
    assert shell.run_cell(f"%%panda\n{typed}").result[0] == task


def test_options_reach_the_run(shell):
    _, options = shell.run_cell("%%panda -m $chosen --report --follow --max-cost 0.5\nGo on.").result

    assert options == {
        "model": "recorded:my runs/one",
        "force_report": True,
        "approve": False,
        "reset_namespace": False,
        "reset_dialog": False,
        "max_cost": 0.5,
    }


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("%%panda\nDescribe $fd.", "There is no variable fd"),
        ("%%panda -o 1x\nGo.", "cannot name a variable"),
        ("%%panda --reprot\nGo.", "unrecognized arguments"),
    ],
)
def test_a_mistake_is_told_in_a_line_and_starts_nothing(shell, capsys, cell, words):
    assert shell.run_cell(cell).result is None
    assert words in capsys.readouterr().err


def test_ask_keeps_its_question_mark_and_its_conversation(shell):
    question, first, *_ = shell.run_cell("%ask Why's job $job {1 + 1} failing?").result
    _, second, _, options = shell.run_cell("%ask --route docs And then?").result
    _, third, *_ = shell.run_cell("%ask --new What is PanDA?").result

    assert question == "Why's job 7100000001 {1 + 1} failing?"
    assert options["route"] == "docs"
    assert first is second and third is not first
