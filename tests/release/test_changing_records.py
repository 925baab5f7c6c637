"""A record can be reworded, or gain a field, without failing the runs that were stored before."""

import dataclasses
import json
import pprint
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import workbench
from tests.release import make_runs
from tests.support.runs import run_cells
from workbench.agent import kernel_pool
from workbench.agent.replay import replayer
from workbench.agent.replay.verification import Verification
from workbench.calls import codec, store
from workbench.calls.codec import values
from workbench.calls.records import storable
from workbench.kernel.interface import CellCallbacks, ReplayOptions
from workbench.runs import journal
from workbench.runs.checks import compare
from workbench.tools import registry
from workbench.tools.pandawms.diagnose import code_table

SAMPLES = Path(__file__).parents[1] / "formats" / "released-runs" / "0.1.0"


@pytest.fixture
def reword(monkeypatch):
    """Gives every record other words, as a later release might."""

    def change(declared):
        registry.tools()
        for name, kind in list(values._BY_NAME.items()):
            if dataclasses.is_dataclass(kind.type) and kind.type.__module__.startswith("workbench."):
                monkeypatch.setattr(kind.type, "__repr__", lambda _, name=name: f"<a {name}, in new words>")
                monkeypatch.setattr(kind.type, "__str__", object.__str__)
                storable(name, reworded=declared)(kind.type)
                values._BY_TYPE[kind.type] = values._BY_NAME[name] = kind  # its fields are as they were

    return change


def replayed(folder):
    """A replay in this process, where the records can be changed."""
    history = journal.read(folder)
    with (
        kernel_pool.lease("here", Path.cwd()) as lease,
        tempfile.TemporaryDirectory() as root,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.delitem(sys.modules, "matplotlib.pyplot", raising=False)  # as in a new kernel
        lease.kernel.forget()
        lease.kernel.attach(replayer.binding(folder, history, "replay", ReplayOptions(Path(root))))
        replay = replayer.Replay(history, lease.kernel, "none", None, {}, {}, {})
        found = list(replay.differences(replay.run(CellCallbacks())))
    unchecked = [item for item in found if isinstance(item, compare.Unchecked)]
    return SimpleNamespace(
        differences=[item for item in found if type(item) is compare.Difference],
        unchecked={item.cell for item in unchecked},
        notes=list(map(str, unchecked)),
    )


def released(name, old="", new=""):
    """A copy of a sample, with `old` changed in its journal."""
    folder = Path(shutil.copytree(SAMPLES / name, name, dirs_exist_ok=True)).resolve()
    (folder / "journal.jsonl").write_text((folder / "journal.jsonl").read_text().replace(old, new))
    return folder


def test_a_new_run_keeps_the_text_of_its_records_and_their_codes(model, namespace, reword, monkeypatch):
    shown = [record for record in make_runs.RECORDS if "search" not in record and "results.pas" not in record]
    Path("payload.log").write_text("Segmentation fault\n")
    Path("scan.json").write_text("{}")
    model.respond = lambda request: None if "test's task" in str(request) else "yes"
    with workbench.demo.start() as demo:
        demo.monitor.jobs = dict(list(demo.monitor.jobs.items())[:20])
        exec(make_runs.BEFORE_THE_RUN, namespace)
        cell = "\n".join(f"print({record})" for record in shown)
        run = run_cells(model, cell, "print(call_llm(f'Explain {diagnosis}'), code(1137).advice)\nmine")
    assert all(cell.ok for cell in journal.read(run.folder).cells)

    reword(declared=True)
    monkeypatch.setattr(code_table, "table", dict)
    findings = replayed(run.folder)
    assert (findings.differences, findings.unchecked) == ([], set())

    # The run's text is given only for the run's data.
    log = run.folder / "journal.jsonl"
    log.write_text(log.read_text().replace("[1, 1, 1, 0, 1] * 4", "[1, 1, 1, 1, 1] * 4"))
    assert [found.replayed for found in replayed(run.folder).differences] == [
        "<a research.Comparison, in new words>"
    ]


def test_a_released_run_is_compared_around_reworded_records_and_says_so(reword):
    reword(declared=True)
    findings = replayed(released("records"))
    assert findings.differences == []
    assert {1, 2, 13} <= findings.unchecked and 14 not in findings.unchecked  # that one shows a table
    assert any("Cell 13" in note and "not checked" in note and "1137" in note for note in findings.notes)
    verdict = Verification(Path(), 3, [], findings.notes, (2,))
    assert repr(verdict).startswith("Verified in part: 2 of 3 cells")

    edited = replayed(released("records", "True True True", "True False True"))
    assert [found.cell for found in edited.differences] == [1]


def test_a_rewording_that_is_not_declared_is_a_difference(reword):
    reword(declared=False)
    assert [found.cell for found in replayed(released("capped")).differences] == [1, 2]


def test_released_records_are_stored_today_as_they_were():
    """Else a request that holds one misses its recording. Name a new field in `storable(added=…)`."""

    def fields(data):
        if isinstance(data, dict) and "." in data.get("$", "") and isinstance(data["value"], dict):
            yield data["$"], tuple(data["value"])
        for part in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
            yield from fields(part)

    registry.tools()
    for call in store.calls(SAMPLES / "records"):
        assert list(fields(codec.encode(codec.decode(call.result)))) == list(fields(call.result))


def test_an_added_field_is_stored_only_when_it_is_set():
    @storable("tests.Grown", added=("tags",))
    @dataclasses.dataclass
    class Grown:
        size: int = 0
        tags: list = dataclasses.field(default_factory=list)

    assert json.loads(store.describe(Grown()))["value"] == {"size": 0}
    assert codec.decode(codec.encode(Grown(1, ["a"]))) == Grown(1, ["a"])
    assert "\n" in pprint.pformat(Grown(1, ["a" * 50] * 2)), "pprint no longer knows it for a dataclass"
