"""Listing and fetching data files."""

import dataclasses
import json
import shutil
from pathlib import Path

import nbformat
import pytest
from typer.testing import CliRunner

import workbench
from tests.agent.test_isolation import isolate
from tests.support.scripted import turn
from workbench.cli.main import build
from workbench.demo.foxden import scans
from workbench.demo.services import Response
from workbench.errors import ConfigurationError, NotFound, ServiceError, Unavailable, UsageError
from workbench.serve import mcp_tools
from workbench.tools import foxden

DID = "/beamline=3a/btr=a+b/cycle=2026-1/sample_name=50% Nb & #1"
FILES = {"spec.log": b"log", "empty": b"", "scan 1/f_10.H5": bytes(range(256)) * 40, "scan 1/f_2.h5": b"two"}
IN_ORDER = ["empty", "scan 1/f_2.h5", "scan 1/f_10.H5", "spec.log"]


@pytest.fixture
def served(services):
    services.records.append(
        {"did": DID, "data_location_raw": "/far/raw/x", "data_location_reduced": "/far/red"}
    )
    services.files = {f"/far/raw/x/{name}": data for name, data in FILES.items()} | {"/far/red/r.xy": b"1 2"}
    return services


@pytest.fixture
def mounted(served, tmp_path, monkeypatch):
    for name, data in served.files.items():
        (path := Path(f"{tmp_path}/mount{name.removeprefix('/far')}")).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(data)
    monkeypatch.setenv("WORKBENCH_FOXDEN_PATH_MAP", f"/fa=/nowhere; /far={tmp_path}/mount")
    return tmp_path / "mount"


@pytest.mark.parametrize("route", ["served", "mounted"])
def test_files_are_listed_and_fetched_once(route, request, served, capsys):
    request.getfixturevalue(route)
    table = foxden.files(DID)
    assert list(zip(table["path"], table["size"], strict=True)) == [(n, len(FILES[n])) for n in IN_ORDER]
    assert ("local_path" in table) == (route == "mounted")
    assert list(foxden.files(DID, "scan 1/*.h5")["path"]) == IN_ORDER[1:3]
    assert list(foxden.files(DID, kind="reduced")["path"]) == ["r.xy"]
    assert [path.read_bytes() for path in foxden.fetch(DID, "*.h5").paths] == [
        FILES[n] for n in IN_ORDER[1:3]
    ]
    assert "fetching 2 files, 10.2 kB" in capsys.readouterr().err
    again = foxden.fetch(DID)
    assert list(again.table["status"]) == ["fetched", "already here", "already here", "fetched"]
    assert any(r.path == "/data" for r in served.requests) == (route == "served") == again.stand_in
    with pytest.raises(NotFound, match=r"No raw file matches.*spec\.log"):
        foxden.fetch(DID, "*.tiff")
    with pytest.raises(NotFound, match="no location of meta"):
        foxden.files(DID, kind="meta")
    with pytest.raises(UsageError, match=r"10\.2 kB: over max_gb"):
        foxden.fetch(DID, to="other", max_gb=1e-6)
    with pytest.raises(UsageError, match="Give one dataset"):
        foxden.fetch(foxden.datasets())
    assert not Path("other").exists()


def test_a_cut_transfer_resumes_unless_the_file_has_changed(served):
    def cut(request, response):
        if "range" not in request.headers and request.query.get("path", "").endswith(".H5"):
            return Response(response.body[:4000], headers={"Content-Length": str(len(response.body))})
        return Response("", 503) if "if-range" in request.headers else response

    for folder in ("a", "b"):
        served.alter = cut
        with pytest.raises(Unavailable, match="1 of 2 files are in"):
            foxden.fetch(DID, "*.h5", folder)
        assert not Path(folder, IN_ORDER[2]).exists()
    del served.alter
    resumed = foxden.fetch(DID, "*.h5", "a")
    assert served.requests[-1].headers["range"] == "bytes=4000-"
    assert resumed.table["status"][1] == "resumed" and resumed[1].read_bytes() == FILES[IN_ORDER[2]]
    served.files[f"/far/raw/x/{IN_ORDER[2]}"] = longer = b"new" * 5000
    assert [foxden.fetch(DID, "*.h5", folder)[1].read_bytes() for folder in "ab"] == [longer] * 2
    assert not list(Path().rglob("*.partial"))


def test_nothing_is_written_outside_the_folder_into_raw_data_or_over_the_users_file(mounted, served):
    Path("shortcut").symlink_to(mounted / "raw/x")
    for folder in (mounted / "raw/x/copy", "shortcut/copy"):
        for options in ({}, {"via": "service"}, {"kind": "reduced"}):
            with pytest.raises(UsageError, match="never written to"):
                foxden.fetch(DID, to=folder, **options)
    with pytest.raises(UsageError, match="never written to"):
        foxden.fetch(foxden.datasets("vo2"), to=mounted / "raw/x")  # another dataset's
    Path("tmp").symlink_to(Path.cwd().parent)
    with pytest.raises(UsageError, match="A link takes"):
        foxden.fetch(DID)
    Path("out").mkdir()
    Path("out/scan 1").symlink_to(Path.cwd())
    with pytest.raises(UsageError, match="leads out of the folder"):
        foxden.fetch(DID, to="out")
    Path("out/spec.log").write_text("mine")
    with pytest.raises(UsageError, match="there already"):
        foxden.fetch(DID, "spec.log", "out")
    assert Path("out/spec.log").read_text() == "mine"
    assert foxden.fetch(DID, "spec.log", "out", overwrite=True)[0].read_bytes() == b"log"

    listing = Response.json([{"name": name, "is_dir": False} for name in ("../up", "spec.log")])
    served.alter = lambda r, response: listing if r.path == "/data" and "path" not in r.query else response
    with pytest.raises(ServiceError, match=r"'\.\./up' was left out"):
        foxden.fetch(DID, to="in/side", via="service")
    assert [path.name for path in Path("in").iterdir()] == ["side"] and Path("in/side/spec.log").exists()
    assert sorted(
        str(p.relative_to(mounted / "raw/x")) for p in mounted.glob("raw/x/**/*") if p.is_file()
    ) == sorted(FILES)


def test_what_the_service_may_not_read_is_named_and_the_rest_is_fetched(served):
    refused = {"scan 1": Response("cannot read directory", 500), "empty": Response("403 Forbidden", 403)}
    served.alter = lambda request, response: refused.get(request.query.get("path"), response)
    table = foxden.files(DID)
    assert not table.attrs["complete"] and list(table["size"].isna()) == [True, False]
    with pytest.raises(ServiceError, match=r"(?s)1 of 2 files.*folder scan 1 cannot.*empty: .*not permitted"):
        foxden.fetch(DID, to="some")
    assert Path("some/spec.log").read_bytes() == b"log"


def test_a_server_without_ranges_and_a_folder_that_leads_in_a_circle(mounted, served):
    (mounted / "raw/x/scan 1/back").symlink_to(mounted / "raw/x")
    assert list(foxden.files(DID)["path"]) == IN_ORDER
    respond = served.respond
    served.respond = lambda r: respond(dataclasses.replace(r, headers={**r.headers, "range": ""}))
    assert [path.read_bytes() for path in foxden.fetch(DID, via="service")] == [FILES[n] for n in IN_ORDER]


@pytest.mark.parametrize("source", ["node", "foxden"])
def test_3b_has_the_folder_of_its_beam_time(node, services, source, monkeypatch):
    monkeypatch.setenv("WORKBENCH_FOXDEN_SOURCE", source)
    table = foxden.files(foxden.datasets("agbeh").iloc[0])
    assert list(table["path"]) == ["agbeh-ring/frames.h5"] and "whole beam time" in table.attrs["notes"][0]


def test_a_remote_caller_never_gets_this_machines_files(mounted, monkeypatch):
    (mounted / "raw/x/only-here").touch()
    offered = {tool.name: tool for tool in mcp_tools.from_registry()}
    assert not {"foxden_fetch", "foxden_preview"} & offered.keys()
    files = offered["foxden_files"]
    assert [row["path"] for row in files.call(files.arguments(did=DID), "").rows] == IN_ORDER
    assert "via" not in files.arguments.model_fields
    monkeypatch.delenv("WORKBENCH_FOXDEN_FILES_URL")
    with pytest.raises(ConfigurationError):
        files.call(files.arguments(did=DID), "")


def test_the_commands(services):
    def run(*arguments):
        return CliRunner().invoke(build(), ["foxden", *arguments], catch_exceptions=False).stdout

    did = foxden.datasets("LaB6", derived=False)["did"][0]
    listed = run("files", "--did", did)
    assert "scan_001/pattern.nxs" in listed and "simulated" in listed and "PanDA" not in listed
    fetched = json.loads(run("fetch", "--did", did, "--pattern", "*.nxs", "--to", "here", "--json"))
    assert (fetched["table"][0]["status"], fetched["stand_in"]) == ("fetched", True)
    shown = json.loads(run("preview", "here/scan_001/pattern.nxs", "--plot", "plot.png", "--json"))
    assert "two_theta" in shown["plotted"] and Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert len(json.loads(run("children", "--did", did, "--json"))["rows"]) == 1


LATTICE = """
import h5py, numpy as np
with h5py.File(path) as file:
    angle, counts = file["entry/data/two_theta"][:], file["entry/data/counts"][:]
    wavelength = file["entry/instrument/monochromator/wavelength"][()]
peak = slice(counts.argmax() - 10, counts.argmax() + 11)
centre = np.average(angle[peak], weights=counts[peak])
lattice = float(3**0.5 * wavelength / (2 * np.sin(np.radians(centre / 2))))
"""


def test_processors_reach_the_files(services):
    def lattice(dataset):
        exec(LATTICE, found := {"path": foxden.fetch(dataset, "*.nxs").paths[0]})
        return found["lattice"]

    ceria = foxden.datasets("ceria", sort_by="date")
    done = foxden.process(ceria, lattice)
    assert list(done.table["result"]) == pytest.approx([5.4116, 5.4116, 5.4238], abs=1e-3)
    cells = [
        "from workbench.tools import foxden\npath = foxden.fetch(did, '*.nxs').paths[0]",
        f"{LATTICE}\nimport pathlib\npathlib.Path(result_file).write_text(str(lattice))",
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), "fit.ipynb")
    assert foxden.process(ceria.tail(1), "fit.ipynb").results[0].result == done.results[2].result


@pytest.mark.parametrize("sandbox", [False, True])
def test_from_a_question_to_a_plot_and_a_verified_number(model, tmp_path, monkeypatch, sandbox):
    if sandbox:
        isolate(monkeypatch, "bubblewrap")
    look = (
        "fetched = foxden.fetch(foxden.datasets('ceria', sort_by='-date', limit=1), '*.nxs')\n"
        "look = foxden.preview(fetched.paths[0])\nprint(fetched, look)\nlook.plot();"
    )
    fit = f"path = fetched.paths[0]\n{LATTICE}\nrecord_result('a', lattice, unit='Å')"
    rest = (
        "found = foxden.narrow(foxden.ask('LaB6', model='heuristic'), cycle=2025)\n"
        "done = foxden.process(found, lambda dataset: len(foxden.files(dataset)))\n"
        "record_result('counts', len(foxden.download(found).files) + done.results[0].result)"
    )
    model.script(turn("act", look), turn("act", fit), turn("act", rest), turn("done", answer="It is {{a}}."))
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    with workbench.demo.start():
        run = workbench.run_panda(
            "Plot the latest ceria scan and give its lattice parameter", kernel="child", sandbox=sandbox
        )
    assert all(f"foxden.{name}(" in model.prompts[0] for name in ("datasets", "fetch", "preview"))
    assert "0.4132807 angstrom" in model.prompts[1] and "image/png" in Path(run.notebook).read_text()
    assert run.results["a"].value == pytest.approx(scans.POWDERS["2025-2", "CeO2"][0], abs=1e-3)
    assert run.results["counts"].value == 1 + 2
    moved = shutil.move(run.folder, tmp_path / "moved")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(work)
    verification = workbench.verify(moved)
    assert verification.ok and not verification.differences and not verification.unchecked
