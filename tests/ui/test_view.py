"""The drawing of a run, and `run_panda`'s output in a notebook."""

import base64
import os
from pathlib import Path

import pandas as pd
from bs4 import BeautifulSoup

from tests.support.runs import cells, in_jupyter
from tests.support.scripted import turn
from workbench.kernel.outputs import Outcome, Output
from workbench.runs import events, view
from workbench.runs.history import History

HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(1)">'


def history_of(*outputs, task="A task.", text="print(1)"):
    history = History(events.Started(task=task, model="compatible:m"))
    for number, output in enumerate(outputs, 1):
        move = events.Move(thought=text, decision="next_step", plan=(text, "Next"), code=text)
        history.add(events.Turn(reply="", move=move))
        history.add(events.CellStarted(cell=number, code=text))
        history.add(events.CellShowed(cell=number, output=output))
        history.add(
            events.CellFinished(cell=number, outcome=Outcome(status="error", error=text, notices=(text,)))
        )
    return history


def parsed(history, live=False):
    return BeautifulSoup(view.page(Path.cwd(), history, live), "html.parser")


def test_nothing_from_a_model_or_a_cell_is_live():
    table = f'<table class="dataframe" onclick="alert(1)"><tr><td>{HOSTILE}</td></tr></table>'
    outputs = [
        Output(kind="stdout", text=HOSTILE),
        Output(kind="result", text="a table", html=table),
        Output(kind="display", text="its text form", html=HOSTILE),
        Output(kind="display", text="", png='" onerror="alert(1)'),
    ]
    history = history_of(*outputs, task=HOSTILE, text=HOSTILE)
    history.add(events.Remark(author="person", text=HOSTILE))
    history.add(events.Declined(reason=HOSTILE))
    history.add(events.Ended(result="done", summary=f"{HOSTILE} [here](javascript:alert(1))"))

    page = parsed(history)

    assert not page.select("script, [onerror], [onclick], a[href^=javascript], img[src=x]")
    assert page.select_one(".wb-task").text == HOSTILE
    assert "its text form" in page.text


def test_a_shortened_dataframe_says_how_long_it_is():
    frame = pd.DataFrame({"x": range(50_000)})

    page = parsed(history_of(Output(kind="result", text=repr(frame), html=frame._repr_html_())))

    assert "[50000 rows x 1 columns]" in page.select_one(".wb-frame").text


def test_a_long_run_is_bounded_and_says_what_it_shortened():
    figures = [
        Output(kind="display", text="", png=base64.b64encode(os.urandom(40_000)).decode()) for _ in range(200)
    ]
    history = history_of(*figures)

    page = parsed(history)

    assert len(str(page)) < 1_500_000
    assert len(view.page(Path.cwd(), history, live=True)) < 500_000
    assert len(page.select(".wb-cell")) == 200
    assert "notebook has the whole cell and its 1 figure" in page.select(".wb-cell")[0].text
    assert page.select(".wb-cell")[-1].img


def test_an_unknown_price_is_not_shown_as_free():
    history = history_of()
    history.add(events.Spent(spends=({"model": "m", "prompt_tokens": 1200},)))

    assert "1,200 tokens · cost unknown" in parsed(history).text


def test_a_follow_up_keeps_the_earlier_answer_in_view():
    history = history_of(task="First?")
    history.add(events.Ended(result="done", summary="The first answer."))
    history.add(events.Started(task="Second?", model="compatible:m"))
    history.add(events.Ended(result="done", summary="The second answer."))

    page = parsed(history)

    assert [entry.text.strip() for entry in page.select(".wb-entry")] == [
        "Task First?",
        "The first answer.",
        "Follow-up Second?",
    ]
    assert "The second answer." in page.select_one(".wb-answer").text


def test_run_panda_leaves_output_that_survives_export(model):
    import nbconvert
    import nbformat

    model.script(*cells("print(6 * 7)"), turn("done", answer="It is 42."))

    (outputs,) = in_jupyter("import workbench\nrun = workbench.run_panda('Multiply.')")

    stop, drawn = outputs
    assert (stop.data, set(drawn.data)) == ({"text/plain": ""}, {"text/html", "text/plain"})
    assert "It is 42." in drawn.data["text/plain"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("", outputs=outputs)])
    page = BeautifulSoup(
        nbconvert.HTMLExporter(template_name="basic").from_notebook_node(notebook)[0], "html.parser"
    )
    assert page.select_one(".wb-state").text == "Done"
    assert page.select_one(".wb-answer .computed").text == "42"
    assert Path(page.select_one(".wb-links a")["href"]).is_file()
