"""Rich outputs and accepted numbers, from a real kernel to the report and to verify."""

import dataclasses
import json

import nbformat
import pytest

import workbench
from tests.support.runs import command, run_cells
from workbench.agent.result import Run
from workbench.errors import UsageError
from workbench.kernel import bundles
from workbench.kernel.outputs import PLOTLY, Output
from workbench.runs import journal, report
from workbench.runs.checks import compare, edits

CELLS = [
    "import pandas as pd\npd.DataFrame({'mass': [22 / 7]}).style.format('{:.3f}').highlight_max()",
    "import plotly.graph_objects as go\nfig = go.Figure(go.Bar(y=[1, 2]))\nfig.show()\nfig",
    "from IPython.display import SVG, Math\ndisplay(Math(r'\\alpha^2'))\nSVG('<svg><script>x</script></svg>')",
    "import matplotlib.pyplot as plt\nf, ax = plt.subplots(layout='constrained')\nax.plot([1, 3]);",
    "ax.set_title('Again')\nf",
]


@pytest.mark.parametrize("kernel", ["here", "child"])
def test_every_output_is_kept_shown_and_verified(model, kernel):
    run = run_cells(model, *CELLS, kernel=kernel)
    history = journal.read(run.folder)
    report.render(run.folder, history)
    page = run.report.read_text()

    assert history.cells[0].text.split() == ["mass", "0", "3.143"]
    assert "background-color" in page.partition("<td")[2][:60]
    assert "<math" in page and "data:image/svg+xml" in page and "<script" not in page
    assert "Open run.ipynb in JupyterLab" in page
    notebook = nbformat.read(run.notebook, 4)
    nbformat.validate(notebook)
    shown = next(cell for cell in notebook.cells if cell.id == "cell-2").outputs
    assert [output.data[PLOTLY]["data"][0]["y"] for output in shown] == [[1, 2]] * 2
    vectors = sorted((run.folder / "figures").iterdir())
    assert [path.read_bytes()[:4] for path in vectors] == [b"%PDF"] * 2
    assert f'href="figures/{vectors[0].name}"' in page
    verdict = workbench.verify(run.folder)
    assert verdict.ok and not verdict.unchecked, verdict


def test_rich_forms_are_compared_and_what_was_not_kept_does_not_pass(ended):
    cell = ended("").history.cells[0]

    def found(old, new):
        pair = (dataclasses.replace(cell, outputs=[output]) for output in (old, new))
        return [type(d).__name__ for d in compare.differences(*pair, same_pixels=True, timed=False)]

    one, other = (bundles.output("display", {PLOTLY: {"data": [{"y": [y]}]}}) for y in (1, 2))
    widget = bundles.output("display", {"application/vnd.jupyter.widget-view+json": {"model_id": "a"}})
    assert found(one, one) == []
    assert found(one, other) == ["Difference"]
    assert found(widget, widget) == ["Difference"]
    assert found(Output(kind="display", text=""), one) == ["Unchecked"]  # as release 0.1.0 stored it


def test_an_accepted_number_is_recorded_shown_and_sealed(ended):
    log = ended("4.2137", drafts=["# T\n\nIt is 4.21 [cell 1], against −5.41 ± 0.02 and 93.1."])
    log.__exit__(None, None, None)

    run = Run.of(log.folder, log.history)
    with pytest.raises(UsageError, match=r"Name one of: −5\.41 ± 0\.02; 93\.1"):
        run.accept("4.21", "It is traced.")
    run.accept(93.1, "From <b>the handbook</b>")
    assert run.untraced == ["−5.41 ± 0.02"]
    done = command("accept", run.folder, "-5.41 +/- 0.02", "--reason", "Certified.", "--json")
    assert json.loads(done.stdout)["untraced"] == []
    assert "From &lt;b&gt;the handbook" in run.report.read_text()
    assert "93.1 [accepted]" in (run.folder / "report.txt").read_text()
    assert list(edits.find(run.folder, journal.read(run.folder))) == []
