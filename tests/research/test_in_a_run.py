import nbformat
from nbclient import NotebookClient

import workbench
from tests.support.scripted import text_of, turn

STUDY = """
import pandas as pd
data = pd.DataFrame({"question": [f"Row {n}" + "?" * (n % 2) for n in range(40)]})
answer_questions(data, "Echo: {question}", "answer")
data["score"] = data["answer"].str.endswith("?")
print(compare_scores(data.assign(mark=data["question"].str.endswith("?")), by="mark"))
"""


def echo(request):
    return text_of(request) if text_of(request).startswith("Echo: ") else None


def test_a_study_by_the_agent_verifies_with_no_model(model, monkeypatch):
    model.respond = echo
    model.script(turn("act", STUDY), turn("done", answer="The interval starts at 0.772."))
    run = workbench.run_panda("Do question marks matter?")
    assert (run.result, run.untraced, run.usage.calls) == ("done", [], 42)
    monkeypatch.delenv("WORKBENCH_MODEL")
    assert workbench.verify(run.folder).differences == []
    assert len(model.requests) == 42


def test_a_map_works_in_a_notebook_whose_event_loop_is_running(model):
    model.respond = echo
    cell = nbformat.v4.new_code_cell(f"from workbench.tools import answer_questions, compare_scores\n{STUDY}")
    NotebookClient(nbformat.v4.new_notebook(cells=[cell])).execute()
    assert "answer: 40 of 40 rows done." in "".join(output.text for output in cell.outputs)
