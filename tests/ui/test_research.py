"""The Research and Evaluations panels without a browser: their widgets are set and clicked from Python."""

import inspect
import json
import sys
from pathlib import Path

import ipywidgets as w
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import workbench
from tests.support.runs import DONE, cells, run_cells, shown, wait_until
from tests.support.scripted import turn
from tests.support.widgets import buttons, click, follow, shows, text, visible
from workbench.kernel.sandbox import isolation
from workbench.runs import folders, journal
from workbench.ui.frame import PANELS

MEAN = (
    "import pandas as pd\ntable = pd.read_csv('a.csv')",
    "print('unrelated')",
    "record_result('mean', table.x.mean())",
)


@pytest.fixture
def shell(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell puts its own there
    made = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    yield made
    made.cleanup()
    InteractiveShell.clear_instance()


def field(app, name):
    named = (
        p
        for p in visible(app)
        if name in (getattr(p, "description", ""), getattr(p, "placeholder", "")[: len(name)])
    )
    return next(part for part in named if not isinstance(part, w.Button))


def opened(run):
    app = workbench.app()
    app.research().show_run(run.folder, journal.read(run.folder))
    return app


def ask(app, task, button="Start"):
    app.research().task.value = task
    click(app, button)
    wait_until(lambda: "Verify" in buttons(app))


def test_no_widget_hides_a_method_of_its_library():
    app = workbench.app()
    for name in PANELS:
        app.show(name)
    reserved = {name for name, _ in inspect.getmembers_static(w.VBox, inspect.isfunction)}
    meant = {"__init__", "_repr_mimebundle_"}

    def parts(widget):
        return [widget, *(part for child in getattr(widget, "children", ()) for part in parts(child))]

    ours = [part for part in parts(app) if isinstance(part, w.Box) and "workbench" in type(part).__module__]
    assert len(ours) > len(PANELS)
    assert {name for part in ours for name in ({*vars(part), *vars(type(part))} & reserved) - meant} == set()


def test_a_changed_variable_is_restored_and_a_used_one_is_never_removed(model, shell):
    shell.run_cell("import pandas as pd\ndf = pd.DataFrame({'x': [1, 2, 3]})", store_history=True)
    making = "df.loc[0, 'x'] = 9\nscale = 2\ndef scaled(x): return x * scale\nscratch = [1]"
    model.script(*cells(making), DONE, *cells("1"), DONE)
    app = workbench.app()
    ask(app, "Clean `df`.")
    assert "3 variables scale, scaled, scratch" in text(app)
    (first,) = folders.all_in()

    shell.run_cell("scaled(4)", store_history=True)
    ask(app, "Something else.", "New question")
    assert "had not used: scratch." in text(app)
    assert shell.user_ns["scaled"](4) == 8 and "scratch" not in shell.user_ns

    app.research().show_run(first, journal.read(first))
    click(app, "Keep in variable")
    assert list(shell.user_ns["run"].replaced["df"].x) == [1, 2, 3]
    follow(app, "Restore")
    assert list(shell.user_ns["df"].x) == [1, 2, 3]
    follow(app, "Undo")
    assert list(shell.user_ns["df"].x) == [9, 2, 3]


def test_resume_takes_a_new_budget_and_refuses_a_spent_one(model):
    run = run_cells(model, "1", "2", token_budget=10)
    app = opened(run)

    field(app, "Token budget").value = "11"
    click(app, "Resume")
    assert "a cap is for the whole" in text(app)
    field(app, "Token budget").value = "123,456"
    click(app, "Resume")

    shows(app, "Finished.")
    assert journal.read(run.folder).limits.token_budget == 123_456


@pytest.mark.skipif(isolation.available() != "bubblewrap", reason="The sandbox needs bubblewrap.")
def test_the_sandbox_switch_keeps_keys_and_variables_from_the_cells(model, shell, monkeypatch):
    monkeypatch.setenv("S2_API_KEY", "a-key-of-the-users")
    shell.run_cell("mine = 1")
    model.script(*cells("import os\nprint('S2_API_KEY' in os.environ, 'mine' in globals())"), DONE)
    app = workbench.app()

    field(app, "Sandbox").value = True
    ask(app, "Look around.")

    (folder,) = folders.all_in()
    assert shown(folder) == ["False False"] and "sandboxed" in text(app)
    app.research().show_run(folder, journal.read(folder))
    click(app, "Show Python")
    assert "sandbox=True" in text(app)


def test_resume_and_branch_refuse_a_sandbox_that_they_would_not_give(model):
    app = opened(run_cells(model, "1", "2", max_cells=1))
    asked = len(model.requests)
    click(app, "Options")
    field(app, "Sandbox").value = True

    for go_on in (app.research().resume, lambda: app.research().branch(1, "Otherwise.", None)):
        go_on()
        assert "Untick Sandbox" in text(app) and not app.research().is_busy
    assert len(model.requests) == asked


def test_an_edited_cell_and_a_refused_one_are_shown_as_such(model):
    verdicts = iter(["print('mine')", workbench.Refusal("No.")])
    run = run_cells(model, "print('proposed')", "unwanted()", approve=lambda code: next(verdicts))

    notebook = ["".join(cell["source"]) for cell in json.loads(run.notebook.read_text())["cells"]]
    assert any("Edited by the user" in cell and "print('proposed')" in cell for cell in notebook)
    assert any("refused" in cell and "unwanted()" in cell for cell in notebook)
    assert "edited by you" in (drawn := text(opened(run))) and "did not rununwanted()" in drawn


def test_a_result_is_copied_exported_challenged_applied_and_branched(model, monkeypatch):
    for name, values in {"a": [1, 2, 3, 4, 5, -999, 6, 7, -999, 2], "b": [10, 20], "c": [30, 50]}.items():
        pd.DataFrame({"x": values}).to_csv(f"{name}.csv", index=False)
    model.script(*cells(*MEAN), turn("done", answer="It is {{mean}}."), turn("done", answer="Now {{mean}}."))
    app = opened(run := workbench.run_panda("Find the mean.", kernel="here", quiet=True))
    assert "Not challenged" in text(app) and "Not verified" in text(app)

    added = []
    monkeypatch.setattr(app.browser, "send", added.append)
    follow(app, "Copy cells")
    copied = wait_until(lambda: added)[0]["cells"]
    exec("\n".join(copied), scope := {})
    assert len(copied) == 2 and len(scope["table"]) == 10

    Path(f"{run.folder.name}.py").write_text("mine")
    click(app, "Export…")
    click(app, "Python script")
    shows(app, f"Wrote {run.folder.name}-2.py")
    assert Path(f"{run.folder.name}.py").read_text() == "mine"

    click(app, "Challenge")
    wait_until(lambda: "Not challenged" not in text(app))
    page = BeautifulSoup(
        next(p.value for p in visible(app) if "wb-answer" in str(getattr(p, "value", ""))), "html.parser"
    )
    assert "999" in page.select_one(".wb-result .wb-notice").text

    app.show("Runs")
    click(app, "Find the mean.")
    shows(app, "code for a missing value")
    app.research()

    click(app, "Apply to files…")
    field(app, "A folder").value = "[bc].csv; missing.csv"
    click(app, "Apply")
    wait_until(lambda: "3 files: 2 ok, 1 failed." in text(app))
    wait_until(lambda: any('alt="mean, for each file"' in str(getattr(p, "value", "")) for p in visible(app)))
    assert "ok15" in text(app) and "ok40" in text(app) and "missing.csv: " in text(app)

    follow(app, "Branch from here", -1)
    click(app, "Branch")
    assert "what is to be different" in text(app)
    next(
        p for p in visible(app) if "wb-editor" in p._dom_classes
    ).value = "record_result('mean', table.x[table.x > 0].mean())"
    click(app, "Branch")
    wait_until(lambda: "mean-196.83.75" in text(app).replace("−", "-"))


def test_a_second_model_gets_a_folder_of_its_own_and_the_comparison_names_both(model):
    Path("sums.csv").write_text("tid,task,answer\nsum,What is 6 times 7?,42\n")
    app = workbench.app("evaluations")
    field(app, "Task file").value, field(app, "Judge").value = "sums.csv", False
    for name, answer in (("one", 42), ("two", 41)):
        model.script(turn("act", str(answer)), turn("done", answer=f"ANSWER: {answer}"))
        field(app, "Model").value = f"compatible:{name}"
        click(app, "Run")
        wait_until(lambda name=name: f"compatible:{name} · 1 attempt" in text(app))
    wait_until(lambda: "4142" in text(app) and "Reading" not in text(app))
    assert "Spent in all" in text(app) and "expected" in buttons(app)

    [part for part in visible(app) if isinstance(part, w.Dropdown)][1].index = 1
    shows(app, "Worse with compatible:two:sum")
    assert {"compatible:one", "compatible:two"} <= set(buttons(app))

    field(app, "Results folder").value = "evaluation_output/sums"
    click(app, "Run")
    shows(app, "or empty that field")
