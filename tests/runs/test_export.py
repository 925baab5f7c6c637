import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import workbench
from tests.support.runs import cells, command
from tests.support.scripted import turn
from workbench.errors import ConfigurationError, UsageError

CELLS = [
    "import numpy as np, pandas as pd\ndata = pd.read_csv('d.csv')\n1 / 0",
    "print('only a look', data.head())",
    "noise = np.random.default_rng().normal() + np.random.rand()\n"
    "record_result('mean', data.x.mean() * scale + offsets.y.sum() + noise, error=data.x.sem(), unit='Å')\n"
    "record_result('rows', data)",
    "import matplotlib.pyplot as plt\nplt.plot(data.x)\nplt.show()\ndata.describe()",
]
REPORT = r"""# The mean is {{mean}}

## Abstract
At 2θ the mean is {{mean}}, by $\lambda = 2d$. It is not 77.125 [cell 2].

## Results
<script>x</script> costs $5, and $\input{secret}$ \input{secret} ![a][b]

[b]: secret

{{rows}}

![The data](figure:4)

![Their summary](table:4)"""


@pytest.fixture
def run(model, namespace):
    Path("d.csv").write_text("x\n1.5\n2.5\n4.0\n")
    namespace.update(scale=3, offsets=pd.DataFrame({"y": [0.5]}))
    model.script(*cells(*CELLS), turn("done", answer="It is {{mean}}."), REPORT, REPORT)
    return workbench.run_panda("Find the mean.", kernel="here", quiet=True, force_report=True)


def test_the_script_gives_the_results_with_no_run_folder(run, tmp_path):
    done = command("export", run.folder, "--to", "script", "--output", "sent/mean.py", "--json")
    script = Path(json.loads(done.stdout)["files"][0])
    expected = f"mean = {run.results['mean'].value} "
    shutil.rmtree(run.folder)
    assert "only a look" not in script.read_text() and "plt" not in script.read_text()
    for place in (tmp_path, script.parent):  # with the user's data, and with the copy
        ran = subprocess.run([sys.executable, script], cwd=place, capture_output=True, text=True)
        assert expected in ran.stdout, ran.stderr


def test_the_report_as_documents(run, monkeypatch):
    text, figure = workbench.export(run.folder, "markdown", "a report.md")
    markdown, mean = text.read_text(), str(run.results["mean"])
    assert markdown.startswith(f"# The mean is {mean}\n") and "(<a report-files/figure-1.png>)" in markdown
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert "77.125 [untraced]." in markdown and r"\<script>" in markdown and "| 2.5" in markdown
    if not (shutil.which("pandoc") or os.environ.get("REQUIRE_PANDOC")):
        pytest.skip("LaTeX and Word need pandoc")

    latex = workbench.export(run.folder, "latex", "paper/")[0].read_text()
    for wanted in (r"\(\lambda = 2d\)", r"\section{Results}", r"Character{03B8}{\ensuremath{\theta}}"):
        assert wanted in latex
    assert "figure-1.pdf}" in latex and r"\input{" not in latex and latex.count(r"\includegraphics{") == 1

    [word] = workbench.export(run.folder, "docx")
    with zipfile.ZipFile(word) as archive:
        body = archive.read("word/document.xml").decode()
        assert sum(name.startswith("word/media/") for name in archive.namelist()) == 1
    assert mean in body and "<m:oMath>" in body and body.count("<w:tbl>") == 3

    (kept := run.folder / "files" / "module.py").parent.mkdir(exist_ok=True)
    kept.touch()
    with pytest.raises(UsageError, match="part of the run's record"):
        workbench.export(run.folder, "script", kept)
    with pytest.raises(UsageError, match=r"ends in \.md"):
        workbench.export(run.folder, "markdown", run.folder / "journal.jsonl")
    with pytest.raises(UsageError, match="script, markdown"):
        workbench.export(run.folder, "pdf")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ConfigurationError, match="install pandoc"):
        workbench.export(run.folder, "docx")
