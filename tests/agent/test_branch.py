"""Branching a run, and comparing two."""

import json
from pathlib import Path

import pandas as pd
import pytest

import workbench
from tests.agent.test_isolation import isolate
from tests.support.runs import DONE, cells, command, run_cells, shown
from tests.support.scripted import turn
from workbench.errors import UsageError
from workbench.runs import journal


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_branch_keeps_the_earlier_cells_and_leaves_the_first_run_alone(model, namespace):
    model.respond = lambda request: "pong" if request["messages"][-1]["content"] == "ping" else None
    namespace["df"] = pd.DataFrame({"v": [1.0, 2.0, 9.0]})
    first = run_cells(
        model,
        "scale = len(call_llm('ping'))",
        "df['v'] *= scale\ncall_llm('ping')\nrecord_result('centre', df.v.mean(), unit='m')",
        "record_result('rows', len(df))",
    )
    before, asked = contents(first.folder), len(model.requests)
    model.script(turn("continue", "record_result('centre', df.v.median() * scale, unit='m')"), DONE)
    done = command("branch", first.folder, "--cell", 2, "--remark", "Use the median.", "--json")
    told = json.loads(done.stdout)

    assert (done.returncode, told["result"]) == (0, "done")
    assert [(r["name"], r["value"]) for r in told["results"]] == [("centre", 8)]  # df as it was before cell 2
    assert len(model.requests) == asked + 2  # the kept cell's call is not made again
    assert "Use the median." in json.dumps(model.requests[asked])
    assert "'rows'" not in json.dumps(model.requests[asked])
    assert workbench.verify(told["folder"]).ok
    assert contents(first.folder) == before

    compared = workbench.compare(first.folder, told["folder"])
    assert [(p.name, p.same, p.difference) for p in compared.results] == [
        ("centre", False, -8),
        ("rows", False, None),
    ]
    assert repr(compared).splitlines()[1].split() == ["centre", "16", "m", "8", "m", "-8", "m"]
    assert command("compare", first.folder, told["folder"]).stdout.strip() == repr(compared).strip()
    assert all(pair.same for pair in workbench.compare(first, first.folder).results)
    with pytest.raises(UsageError, match="a folder that a run made, such as"):
        workbench.compare(first.folder.parent, first)


def test_edited_code_takes_the_first_cells_place_and_approval_is_kept(model, namespace, monkeypatch):
    namespace["values"] = [1, 2, 3]
    first = run_cells(model, "values.append(4)\nprint(values)", approve=lambda code: True)
    proposed = []
    monkeypatch.setattr("workbench.agent.api.approve_at_keyboard", lambda code: not proposed.append(code))
    model.script(*cells("print(total + 1)"), DONE)
    second = workbench.branch(first.folder, 1, "Now add one.", code="total = sum(values)", quiet=True)

    assert (shown(second), proposed, namespace["values"]) == (["", "7"], ["print(total + 1)"], [1, 2, 3, 4])
    assert "Now add one." in json.dumps(model.requests[-2])
    assert workbench.verify(second.folder).ok
    for cell, remark, words in [(2, "x", "from 1 to 1"), (0, "x", "no cell 0"), (1, " ", "give a remark")]:
        with pytest.raises(UsageError, match=words):
            workbench.branch(first.folder, cell, remark)
    assert len(list(Path("output").iterdir())) == 2


def test_a_branch_stays_in_the_sandbox(model, monkeypatch):
    isolate(monkeypatch, "bubblewrap")
    first = run_cells(model, "import os", sandbox=True, kernel=None)
    model.script(DONE)
    code = "from workbench.calls import delegation\nprint(delegation.is_sandboxed())"
    second = workbench.branch(first.folder, 1, code=code, quiet=True)
    assert shown(second) == ["True"]
    assert journal.read(second.folder).task.sandbox
