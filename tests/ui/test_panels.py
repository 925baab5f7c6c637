"""The panels without a browser: their widgets are set and clicked from Python."""

import threading

import ipywidgets as w
import pandas as pd
import pytest

import workbench
from tests.support.runs import DONE, cells, run_cells, wait_until
from tests.support.widgets import buttons, click, shows, text, visible
from workbench.calls import recorder
from workbench.errors import UsageError
from workbench.ui import parts
from workbench.ui.actions import Actions
from workbench.ui.frame import PANELS
from workbench.ui.table import Table
from workbench.ui.work import Work


@pytest.mark.parametrize("name", PANELS)
def test_each_panel_stands_alone_and_offers_examples(name):
    app = workbench.app(name.upper())

    assert list(app.panels) == [name]
    wait_until(lambda: any("wb-chip" in button._dom_classes for button in buttons(app).values()))


def test_an_unknown_panel_is_refused():
    with pytest.raises(UsageError, match="Choose from: research, ask"):
        workbench.app("grid")


def test_a_large_table_sends_one_page_and_selects_by_row_not_by_place():
    frame = pd.DataFrame(
        {"name": [f"n{i}" for i in range(50_000)], "size": range(50_000)}, index=[7] * 50_000
    )
    opened = []
    table = Table(opened.append, lambda: None).show(frame)

    click(table, "size")
    click(table, "size ↑")
    click(table, "Next")
    click(table, "n49989")
    next(part for part in visible(table) if isinstance(part, w.Checkbox)).value = True
    click(table, "name")

    assert opened == table.selected == [49_989]
    assert not any(part.value for part in visible(table) if isinstance(part, w.Checkbox))
    assert "Rows 1 to 10 of 50,000 · 1 selected" in text(table)
    assert len(text(table)) < 1_000


@pytest.mark.parametrize(
    ("values", "order"),
    [
        ([10.5, None, [9, 80], 100], ["c", "a", "d", "b"]),
        (["b", None, "C", 1], ["d", "a", "c", "b"]),
        ([None] * 4, ["a", "b", "c", "d"]),
    ],
)
def test_any_column_sorts_with_missing_values_last(values, order):
    table = Table(print).show(pd.DataFrame({"name": list("abcd"), "value": pd.Series(values, dtype=object)}))

    click(table, "value")

    assert [name for name in buttons(table) if len(name) == 1] == order


def test_a_variable_of_the_users_is_never_replaced(namespace):
    namespace.update(result="mine", other="also mine")
    actions = Actions(workbench.app()).offer([1], "result", "", "")

    click(actions, "Keep in variable")
    next(part for part in visible(actions) if isinstance(part, w.Text)).value = "other"
    click(actions, "Keep in variable")

    assert (namespace["result"], namespace["result_2"], namespace["other"]) == ("mine", [1], "also mine")
    assert "other is in use" in text(actions)


def test_new_work_stops_the_old_and_an_error_shows_no_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-secret-key")
    work, shown, ended = Work(), [], threading.Event()

    def slow():
        try:
            recorder.wait(60)
        finally:
            ended.set()

    work.start("Slow", slow, shown.append)
    work.start("Failing", lambda: {}["sk-a-secret-key"], shown.append)

    shows(work, "KeyError")
    assert ended.wait(30) and shown == []
    assert "secret" not in text(work)


@pytest.mark.parametrize(
    ("typed", "value"), [("", None), ("200,000", 200_000), ("$1.50", 1.5), ("1e3", 1000)]
)
def test_a_limit_is_read_as_people_type_it(typed, value):
    assert parts.number("The cap", typed) == value


@pytest.mark.parametrize("typed", ["0,500", "1,50", "-1", "0", "nan", "lots"])
def test_a_doubtful_limit_is_refused(typed):
    with pytest.raises(UsageError, match="Give a positive number"):
        parts.number("The cap", typed)


def test_the_demo_switch_is_labelled_and_restores_the_settings(monkeypatch):
    monkeypatch.setenv("WORKBENCH_PANDA_URL", "http://127.0.0.1:1")
    app = workbench.app(demo=True)
    assert "simulated data" in text(app)

    next(part for part in visible(app) if part._dom_classes == ("wb-switch",)).value = False

    assert "simulated data" not in text(app)
    assert workbench.settings.setting("WORKBENCH_PANDA_URL") == "http://127.0.0.1:1"


def test_runs_lists_a_damaged_run_and_resumes_a_capped_one(model, tmp_path):
    run_cells(model, "x = 6", "print(x * 7)", max_cells=1)
    (tmp_path / "output/torn").mkdir()
    (tmp_path / "output/torn/journal.jsonl").write_text("{}\n")
    app = workbench.app("runs")

    click(app, "torn")
    shows(app, "is damaged")
    assert "Unreadable" in text(app) and "Out of attempts" in text(app)
    click(app, "Do the test's task.")
    click(app, "Resume")

    wait_until(lambda: "Follow up" in buttons(app) and "Finished." in text(app))
    assert "42" in text(app)


def test_the_budget_typed_in_the_panel_ends_the_run(model):
    model.script(*cells("1", "2"), DONE)
    app = workbench.app()
    app.panels["Research"].task.value = "Count."
    next(part for part in visible(app) if getattr(part, "description", "") == "Token budget").value = "10"

    click(app, "Start")

    wait_until(lambda: "Resume" in buttons(app))
    assert "Over budget" in text(app) and len(model.requests) == 1
