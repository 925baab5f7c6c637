"""Honest runs of everyday kinds, which must verify with nothing needless excused."""

import gzip
import subprocess
from pathlib import Path

import h5py

import workbench
from tests.support.runs import DONE, cells, run_cells, shown
from workbench.kernel.inputs import manifest


def test_scripts_archives_listings_and_model_summaries_verify(model):
    Path("scan.csv.gz").write_bytes(gzip.compress(b"a\n1\n"))
    Path("count.sh").write_text("#!/bin/sh\nwc -l < scan.csv")
    Path("count.sh").chmod(0o755)
    Path("cube.zarr").mkdir()
    Path("cube.zarr/.zattrs").write_text("{}")
    for number in range(8):
        Path(f"old{number}.txt").touch()
    run = run_cells(
        model,
        "import os, subprocess\nprint(subprocess.getoutput('ls > /dev/null; gunzip scan.csv.gz; ./count.sh'))",
        "for n in range(8):\n    open(f'new{n}.txt', 'w').close()\nos.listdir()",
        "import sys, warnings\nhere = sys._getframe().f_code.co_filename\n"
        "print(warnings.formatwarning(f'careful with {object()}', UserWarning, here, 1), file=sys.stderr)",
        "import datetime\nclass Summary:\n"
        "    __repr__ = _repr_latex_ = lambda _: f'{datetime.datetime.now():Time: %X, Date: %Y-%m-%d %H:%M} R2 0.9'\n"
        "Summary()",
        "subprocess.getoutput('grep -r . cube.zarr')",
    )
    assert shown(run)[0] == "2" and run.gaps == []
    verdict = workbench.verify(run.folder)
    assert verdict.differences == [] and {found.cell for found in verdict.excused} <= {4}


def test_a_new_folder_of_somebody_elses_beside_the_directory_is_not_watched(model, monkeypatch):
    Path("me").mkdir()
    Path("common.txt").touch()
    monkeypatch.chdir("me")
    first, second = cells("open('../common.txt').close()", "meanwhile()")

    def after_a_colleague_began(_):
        Path("../colleague").mkdir()
        Path("../colleague/notes").write_text("private")
        return second

    workbench.tool(effect="none")(meanwhile)
    model.script(first, after_a_colleague_began, DONE)
    try:
        run = workbench.run_panda("Look.", kernel="here", quiet=True)
    finally:
        workbench.tools.registry.unregister("meanwhile")
    assert shown(run)[1] == "7"
    assert [Path(e.name).name for e in manifest.read(run.folder) if e.kind == "file"] == ["common.txt"]


def meanwhile() -> int:
    """Another program reads a file while the cell runs."""
    return len(subprocess.check_output("cat ../*/notes", shell=True))


def test_resume_keeps_modules_views_and_the_environment_though_a_file_is_gone(model):
    Path("lib").mkdir()
    Path("lib/lab_helpers.py").write_text("def five():\n    return 5")
    with h5py.File("scan.h5", "w") as file:
        file["data"] = [4, 5]
    first = (
        "import h5py, os, sys\nsys.path.insert(0, 'lib')\nfrom lab_helpers import five\n"
        "scan = h5py.File(os.path.abspath('scan.h5'))\nvalues = same = [int(scan['data'][0])]\nos.chdir('lib')\n"
        "import numpy as np\ngrid = np.zeros((2, 2), order='F')\nrow = grid[1, ::-1]\nos.environ['SCAN_MODE'] = 'fly'"
    )
    run_cells(
        model,
        first,
        "row[0] = 1\nprint(five(), values, values is same, grid[1], os.environ['SCAN_MODE'])",
        max_cells=1,
        kernel="child",
    )
    Path("scan.h5").unlink()
    assert shown(workbench.restart(quiet=True))[-1] == "5 [4] True [0. 1.] fly"
    assert "that is gone, and are lost: scan." in model.prompts[-1]


def test_foxden_settings_under_any_name_are_masked(model, tmp_path):
    Path("project").mkdir()
    Path("project/lab.yml").write_text("fabric_node:\n  auth_token: node-node-node\n")
    run = run_cells(model, "print(open('lab.yml').read())", kernel="child", directory="project")
    assert "auth_token: [masked]" in model.prompts[-1]
    assert not [path for path in run.folder.rglob("*.*") if b"node-node-node" in path.read_bytes()]


def test_a_folder_that_a_cell_only_works_in_is_not_taken_for_its_work(model):
    Path("shelf/empty").mkdir(parents=True)
    Path("shelf/theirs.txt").write_text("not the run's")
    run = run_cells(
        model,
        "import os, tempfile\ntempfile.NamedTemporaryFile(dir='shelf').close()\n"
        "tempfile.TemporaryFile(dir='.').close()\nos.removedirs('shelf/empty')",
        "print(open('shelf/theirs.txt').read(), os.listdir('shelf'))",
    )
    assert run.files == [] and workbench.verify(run.folder).ok
