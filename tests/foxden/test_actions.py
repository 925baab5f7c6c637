import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import numpy as np
import pytest

import workbench
from tests.support.scripted import turn
from workbench.calls import recorder
from workbench.demo.node import store
from workbench.errors import FormatError, UsageError
from workbench.tools import foxden
from workbench.tools.foxden.actions import derived

FORMATS = Path(__file__).parents[1] / "formats"


def statuses(processing):
    return [result.status for result in processing.results]


def test_download_saves_every_match_with_a_manifest(node):
    saved = foxden.download(foxden.datasets(), "saved")
    manifest = json.loads(saved.manifest.read_text())
    assert len(manifest["datasets"]) == len(list(Path("saved").iterdir())) - 1 == 31
    for entry in manifest["datasets"]:
        content = Path("saved", entry["file"]).read_bytes()
        assert hashlib.sha256(content).hexdigest() == entry["sha256"]
        served = {json.dumps(triple) for triple in node.graphs[entry["graph"]]}
        assert len(json.loads(content)["results"]["bindings"]) == len(served)
    assert "metadata only" in repr(saved)
    assert "/stand-in/raw/" in repr(saved)


def test_awkward_names_stay_in_the_folder_and_out_of_the_html(serve):
    names = ["../../escape", "<img src=x>", "Abc", "abc", "x" * 400, "x" * 401, "\x1b[31mred"]
    dids = [f"/beamline=3a/btr=b/cycle=2025-1/sample_name={name}" for name in names]
    serve({store.graph_of(did): store.ingest({"did": did}) for did in dids})
    answer = foxden.ask("process everything", yes=True)
    assert statuses(answer.processing) == ["published"] * 7
    assert {path.parent.name for path in Path().rglob("*.json")} == {"downloads", "derived"}
    assert len({file.name.lower() for file in answer.download.files}) == 7
    for record in (answer, answer.download, answer.processing, foxden.metadata(dids[1])):
        assert "<img" not in record._repr_html_()
        assert "\x1b" not in repr(record)
        json.dumps(record.to_dict(), allow_nan=False)


def test_one_dataset_that_cannot_be_saved_does_not_stop_the_rest(node):
    table = foxden.datasets("thaumatin")
    blocked = foxden.download(table.iloc[0], "saved").files[0]
    blocked.unlink()
    blocked.mkdir()
    saved = foxden.download([table, "/beamline=3a/btr=none"], "saved")
    assert (len(saved.files), len(saved.failures), saved.ok) == (3, 2, False)


def test_a_stored_manifest_is_kept_and_a_later_or_foreign_one_is_refused(node):
    shutil.copytree(FORMATS / "foxden-download", "saved")
    manifest = foxden.download(foxden.datasets("ferritin"), "saved").manifest
    entries = json.loads(manifest.read_text())["datasets"]
    assert len(entries) == 2
    stored = json.loads(Path("saved", entries[0]["file"]).read_text())
    assert stored == foxden.metadata(stored["did"]).to_dict()
    for content, message in (('{"version": 2}', "later"), ("[1]", "no manifest")):
        manifest.write_text(content)
        with pytest.raises(FormatError, match=message):
            foxden.download(foxden.datasets("ferritin"), "saved")
        assert manifest.read_text() == content


def test_the_built_in_processor_computes_a_true_summary(node):
    (result,) = foxden.process(foxden.datasets("thaumatin-0")).results
    summary = result.result["observations"]["diffraction-resolution"]
    assert (summary["count"], summary["minimum"], summary["maximum"]) == (3, 1.6, 2.1)
    assert summary["mean"] == pytest.approx(1.8)
    assert summary["standard_deviation"] == pytest.approx(0.07**0.5)
    record = json.loads(Path(result.file).read_text())
    assert (record["parent_did"], record["analysis"]) == (result.parent, "metadata_summary")
    assert record["code_sha256"] == hashlib.sha256(record["code"].encode()).hexdigest()


def test_a_stored_result_keeps_its_did(node):
    record = json.loads((FORMATS / "foxden-derived/v1.json").read_text())
    again = derived.identify(
        foxden.metadata(record["parent_did"]), record["analysis"], record["code"], record["parameters"]
    )
    assert again["did"] == record["did"]
    assert record["result_sha256"] in [triple.o for triple in derived.triples_of(record)]


@pytest.mark.parametrize("yes", [False, "no", lambda preview: False])
def test_without_a_yes_nothing_is_posted(node, yes):
    processing = foxden.process(foxden.datasets("thaumatin"), yes=yes)
    assert statuses(processing) == ["computed"] * 4
    assert "cannot be undone" in processing.preview
    assert all(result.did in processing.preview for result in processing.results)
    assert not node.posts


def test_published_results_can_be_found_and_are_never_posted_twice(node):
    preview = foxden.process(foxden.datasets("thaumatin"))
    with ThreadPoolExecutor(2) as pool:
        both = [
            status
            for done in pool.map(foxden.publish, [preview] * 2, [True] * 2)
            for status in statuses(done)
        ]
    assert sorted(both) == ["already published"] * 4 + ["published"] * 4
    found = foxden.datasets("thaumatin", derived=True)
    assert set(found["parent_did"]) == {result.parent for result in preview.results}
    assert {item["object"]["id"] for item in node.inbox} == set(found["graph"])
    assert node.inbox[0]["type"] == ["Create", "chess:DataReady"]
    again = foxden.ask("Process all thaumatin datasets", yes=lambda preview: pytest.fail("nothing to ask"))
    assert sorted(statuses(again.processing)) == ["already published"] * 4 + ["skipped"] * 4
    assert len(node.posts) == 8
    assert statuses(foxden.process(found, include_derived=True)) == ["computed"] * 4


def test_every_awkward_dataset_can_be_published(node):
    assert statuses(foxden.process(foxden.datasets(), yes=True)) == ["published"] * 31
    assert len(foxden.datasets(derived=True)) == 31


def test_failures_show_and_a_retry_does_only_what_is_left(node):
    def fault(request):
        if request.method == "POST" and (
            "puck7" in request.path or b"Thaumatin_RT" in request.body * (request.path == "/inbox")
        ):
            return 500
        return None

    node.fault = fault
    answer = foxden.ask("process thaumatin", yes=True)
    assert sorted(statuses(answer.processing)) == ["failed", "failed", "published", "published"]
    assert answer.status == "error"
    assert "Written to the node, but not announced" in answer.to_dict()["workflow_error"]
    node.fault, before = lambda request: None, len(node.posts)
    assert foxden.publish(answer.processing, yes=True).ok
    assert sorted(request.path.rpartition("/")[2] for request in node.posts[before:]) == [
        "inbox",
        "inbox",
        "triples",
    ]


def test_a_function_is_identified_by_its_code_constants_and_parameters(node):
    factor, calls = 2, 0

    def scaled(dataset, offset=0):
        nonlocal calls
        calls += 1
        return {"energy": np.float64(dataset.metadata["beam_energy"] * factor + offset), "gap": np.nan}

    table = foxden.datasets("silicon")
    first = foxden.process(table, scaled, {"offset": 1})
    assert statuses(first) == ["failed", "computed"]
    assert "KeyError" in first.results[0].detail
    assert first.results[1].result == {"energy": 49, "gap": None}
    dids = [foxden.process(table, scaled, {"offset": offset}).results[1].did for offset in (1, 2)]
    factor = 3
    dids.append(foxden.process(table, scaled, {"offset": 1}).results[1].did)
    dids += [foxden.process(table, function).results[1].did for function in (lambda d: 1, lambda d: 2)]
    assert dids[0] == first.results[1].did
    assert len(set(dids)) == 5


def test_a_result_that_differs_from_the_published_one_says_so(node):
    table, answers = foxden.datasets("LaB6"), [1, 2]
    done = [foxden.process(table, lambda dataset: answers.pop(), yes=True) for _ in range(2)]
    assert "earlier, different result" in done[1].results[0].detail


def test_results_are_not_published_to_another_node(serve):
    serve()
    preview = foxden.process(foxden.datasets("LaB6"))
    other = serve()
    with pytest.raises(UsageError, match="Process them again"):
        foxden.publish(preview, yes=True)
    assert not other.posts


def test_a_notebook_is_run_for_each_dataset(node):
    cells = [
        nbformat.v4.new_code_cell("factor = 1", metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(
            "import json, pathlib\n"
            "energy = json.loads(pathlib.Path(dataset_file).read_text())['metadata']['beam_energy']\n"
            "pathlib.Path(result_file).write_text(json.dumps({'scaled': energy * factor}))"
        ),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "scale {x}.ipynb")
    failed, computed = foxden.process(foxden.datasets("silicon"), "scale {x}.ipynb", {"factor": 10}).results
    assert (failed.status, computed.result) == ("failed", {"scaled": 240})
    assert "KeyError" in failed.detail
    assert len(list(Path("tmp/derived").glob("*.ipynb"))) == 2


def test_a_notebook_keeps_its_outputs_and_is_ended_at_its_limit(node):
    def process(*sources, **limits):
        nbformat.write(
            nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources))), "n.ipynb"
        )
        return foxden.process(foxden.datasets("silicon").head(1), "n.ipynb", **limits).results[0]

    drawn = process("print('one')", "import matplotlib.pyplot as plt\nplt.plot([1, 2]);", "1 + 1")
    assert drawn.result["output"].startswith("one\n<Figure") and drawn.result["output"].endswith("\n2")
    assert "image/png" in Path(drawn.file).with_suffix(".ipynb").read_text()
    endless = process("import time\ntime.sleep(600)", timeout=0.001)
    assert endless.status == "failed" and "time limit" in endless.detail


@pytest.mark.parametrize("person", [None, False, True])
def test_in_a_run_only_the_person_can_agree_and_a_replay_neither_asks_nor_posts(node, tmp_path, person):
    asked = []

    def ask_person(preview):
        asked.append(preview)
        return person

    def cell():
        return repr(foxden.ask("process LaB6", model="heuristic", yes=True)), repr(
            foxden.process(foxden.datasets("ferritin"), yes=lambda preview: True)
        )

    with recorder.using(recorder.Recorder(tmp_path, ask_person=None if person is None else ask_person)):
        live = cell()
    assert (len(node.posts), len(asked)) == (4 if person else 0, 0 if person is None else 2)
    before = len(node.requests), len(asked)
    with recorder.using(recorder.Replayer(tmp_path, pytest.fail, str)):
        assert cell() == live
    assert (len(node.requests), len(asked)) == before


def test_an_agents_run_verifies_without_the_node(node, model, monkeypatch):
    code = (
        "def energy(dataset):\n    return dataset.metadata['beam_energy']\n"
        "table = foxden.datasets('CeO2', beam_energy='>50')\n"
        "print(foxden.download(table).files[0].read_text()[:40])\n"
        "foxden.process(table, energy, yes=True)"
    )
    model.script(turn("act", code), turn("done", answer="Computed."))
    run = workbench.run_panda("Process the ceria.", kernel="child", quiet=True)
    assert "2 computed" in (run.folder / "run.ipynb").read_text()
    assert not node.posts
    node.stop()
    for name in node.settings:
        monkeypatch.delenv(name)
    assert not workbench.verify(run.folder).differences
