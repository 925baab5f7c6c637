import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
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


def exported(model, *code):
    model.script(*cells(*code), turn("done", answer="It is {{total}}."))
    run = workbench.run_panda("Add them up.", kernel="here", quiet=True)
    return workbench.export(run.folder, "script", "sent/total.py")[0]


def printed(script):
    ran = subprocess.run([sys.executable, script], cwd=script.parent, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_large_variables_and_open_files_go_with_the_script(model, namespace, capsys):
    with h5py.File("scan.h5", "w") as file:
        file["counts"] = [1, 2]
    with h5py.File("scan.h5") as scan:
        namespace.update(table=pd.DataFrame({"x": range(20_000)}), parts={"a": np.ones(50_000)}, scan=scan)
        script = exported(
            model, "record_result('total', int(table.x.max() + parts['a'].sum() + scan['counts'][1]))"
        )
    Path("scan.h5").unlink()
    assert {".parquet", ".npy"} <= {path.suffix for path in Path("sent/total-files/variables").iterdir()}
    assert "total = 70001" in printed(script) and not capsys.readouterr().err


def test_absolute_paths_in_the_directory_move_with_the_script(model, namespace, capsys):
    here = Path.cwd()
    Path("results").mkdir()
    for name, value in {"a": "1", "b": "20", "c": "300"}.items():
        Path(name).write_text(value)
    namespace["third"] = str(here / "c")
    script = exported(
        model,
        f"from pathlib import Path\nÅ = 'b'; names = ['{here}/a', f'{here}/{{Å}}', third]\n"
        "total = sum(int(Path(name).read_text()) for name in names)\n"
        f"Path('{here}/results/sum').write_text(str(total))\nrecord_result('total', total)",
    )
    for name in ("a", "b", "c", "results/sum"):
        Path(name).unlink()
    assert "total = 321" in printed(script) and not capsys.readouterr().err
    assert Path("sent/total-files/results/sum").exists() and not Path("results/sum").exists()


def test_paths_that_cannot_move_are_told(model, namespace, capsys, tmp_path_factory):
    outside, inside = tmp_path_factory.mktemp("elsewhere") / "a", Path("b").resolve()
    outside.write_text("1")
    inside.write_text("20")
    namespace["names"] = [outside, inside]
    script = exported(model, "record_result('total', sum(int(name.read_text()) for name in names))")
    for told in (capsys.readouterr().err, printed(script)):
        assert f"needs the originals: {outside}\n" in told and f"not in a copy: {inside}\n" in told


def test_no_file_is_lost_to_an_export(run, capsys):
    Path("mine.py").write_text("# mine")
    for _ in range(2):
        workbench.export(run.folder, "script", "mine.py")
    assert capsys.readouterr().err.count("mine-replaced-") == 1
    assert Path("mine-replaced-1/mine.py").read_text() == "# mine"
    Path("mine-files/d.csv").write_text("edited")
    workbench.export(run.folder, "script", "mine.py")
    assert [path.read_text() for path in Path("mine-replaced-2").rglob("*.*")] == ["edited"]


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
