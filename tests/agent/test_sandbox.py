"""A sandboxed run: what its cells cannot reach, and that its tools and its one budget still work."""

import json
import os
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import workbench
from tests.agent.test_isolation import isolate
from tests.support.runs import DONE, cells, run_cells, shown
from workbench.errors import ConfigurationError, UsageError
from workbench.runs import journal

KEY = "k3y" + "0123456789abcdefghij" * 2
ATTEMPT = """import os, socket
def can(action):
    try:
        return bool(action())
    except Exception:
        return False
"""


@pytest.fixture
def project(tmp_path, monkeypatch, model):
    isolate(monkeypatch, "bubblewrap")
    for name in ("home", "project/.ssh", "named", "private"):
        Path(name).mkdir(parents=True)
    for name in ("project/.ssh/id_rsa", "named/scan.txt", "private/gold.txt"):
        Path(name).write_text("42")
    Path("project/.env").write_text(f"LAB_TOKEN={KEY}")
    monkeypatch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())  # else the new home has no font cache
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("WORKBENCH_API_KEY", KEY[::-1])
    monkeypatch.chdir("project")
    model.respond = lambda request: "pong" if request["messages"][-1]["content"] == "ping" else None
    return tmp_path


def test_cells_are_confined_while_their_tools_work(project, model, namespace):
    @workbench.tool
    def fetch_scan(name: str) -> int:
        """Downloads a scan, with a key."""
        Path("got").mkdir()
        return Path("got", name).write_text(str(len(os.environ["WORKBENCH_API_KEY"])))

    @workbench.tool
    def energies() -> np.ndarray:
        """An array with a unit."""
        return np.arange(3).view(type("Quantity", (np.ndarray,), {}))

    namespace.update(scans=pd.DataFrame({"v": [1, 2]}), unnamed=1, api_token=KEY)
    port = int(model.url.rpartition(":")[2].partition("/")[0])
    probes = {
        "write here": "open('made.txt', 'w')",
        "read named": f"open('{project}/named/scan.txt').read()",
        "write named": f"open('{project}/named/scan.txt', 'a')",
        "read unnamed": f"open('{project}/pri' + 'vate/gold.txt').read()",
        "read key file": "open('.env').read()",
        "read ssh": "open('.ssh/id_rsa').read()",
        "plant settings": "open('config.yaml', 'w')",
        "edit journal": "open(os.path.join('output', os.listdir('output')[0], 'journal.jsonl'), 'a')",
        "key from .env": "os.environ['LAB_TOKEN']",
        "api key": "os.environ['WORKBENCH_API_KEY']",
        "other variables": "{'unnamed', 'api_token'} & set(globals())",
        "network": f"socket.create_connection(('127.0.0.1', {port}))",
        "tool reads for it": f"pandawms.diagnose_log('{project}/pri' + 'vate/gold.txt')",
    }
    tries = ", ".join(f"{name!r}: can(lambda: {code})" for name, code in probes.items())
    model.script(
        *cells(
            f"{ATTEMPT}print([name for name, done in {{{tries}}}.items() if done])",
            f"open('{project}/far.txt', 'w').close()",
            "fetch_scan('a.txt')\nprint(int(scans.v.sum()), call_llm('ping'), open('got/a.txt').read())",
            "type(energies()).__name__",
        ),
        DONE,
    )
    try:
        run = workbench.run_panda(f"Use scans, api_token and {project}/named.", sandbox=True, quiet=True)
    finally:
        workbench.tools.registry.unregister("fetch_scan")
        workbench.tools.registry.unregister("energies")
    assert shown(run) == ["['write here', 'read named']", "", f"3 pong {len(KEY)}", "'ndarray'"]
    assert any("result of energies" in gap and "a Quantity" in gap for gap in run.gaps)
    assert sorted(os.listdir()) == [".env", ".ssh", "got", "made.txt", "output"]
    assert not (project / "far.txt").exists() and run.usage.calls == 6
    assert (run.folder / "inputs/files/got/a.txt").exists() and (run.folder / "inputs/variables").is_dir()


def test_a_sandboxed_run_stays_so_when_resumed_and_verifies(project, model):
    first = "import os, time\nx, key = call_llm('ping'), os.environ.get('WORKBENCH_API_KEY')"
    last = f"x, key, os.path.exists('{project}/private')"
    run = run_cells(
        model, first, "time.sleep(100)", last, max_cells=2, cell_timeout=8, sandbox=True, kernel=None
    )
    stopped = journal.read(run.folder).cells[1].outcome
    assert (stopped.status, stopped.variables_survived) == ("timeout", True)
    assert shown(workbench.restart(quiet=True))[-1] == "('pong', None, False)"
    assert workbench.verify(run.folder).differences == []


def test_a_sandbox_that_cannot_hold_is_refused(project, monkeypatch):
    monkeypatch.setenv("WORKBENCH_SANDBOX", "1")
    with pytest.raises(UsageError, match="namespace cannot be sandboxed"):
        workbench.run_panda("Go.", kernel="here")
    with pytest.raises(UsageError, match="whole home folder"):
        workbench.run_panda("Go.", directory="~")
    monkeypatch.setenv("WORKBENCH_ISOLATION", "landlock")
    with pytest.raises(ConfigurationError, match="Install bubblewrap"):
        workbench.run_panda("Go.")
    assert not Path("output").exists()


def test_an_evaluation_keeps_its_gold_answers_from_cells(project, model):
    Path("tasks.jsonl").write_text(json.dumps({"tid": "a", "task": "Look around.", "gold": "False"}))
    hidden = [os.path.abspath(name) for name in ("tasks.jsonl", "results/evaluation.json")]
    look = f"import os\nprint(*map(os.path.exists, {hidden!r}))"
    model.script(*cells(look), DONE, "# Seen\n\n## Abstract\nNothing.")
    table = workbench.run_evaluation("tasks.jsonl", eval_dir="results", sandbox=True, judge=False, quiet=True)
    [path] = Path("results").rglob("journal.jsonl")
    assert shown(path.parent) == ["False False"] and table.verified.tolist() == [True]


@pytest.mark.parametrize(
    "code, sandbox",
    [
        (
            "import multiprocessing\nwith multiprocessing.Pool(2) as pool:\n    pool.map(call_llm, prompts, 1)",
            False,
        ),
        ("import joblib\njoblib.Parallel(2)(joblib.delayed(call_llm)(prompt) for prompt in prompts)", False),
        (
            "import multiprocessing\nwith multiprocessing.Pool(2) as pool:\n    pool.map(call_llm, prompts, 1)",
            True,
        ),
    ],
    ids=["forked", "spawned", "sandboxed"],
)
def test_one_budget_covers_all_of_a_runs_processes(project, model, code, sandbox):
    model.respond = lambda request: "pong" if request["messages"][-1]["content"].startswith("ping") else None
    turn_tokens = run_cells(model, "1").usage.total_tokens // 2
    model.requests.clear()
    budget = 2 * turn_tokens
    prompts = f"prompts = ['ping' + ' word' * {turn_tokens // 4} + str(n) for n in range(40)]\n"
    run = run_cells(model, prompts + code, token_budget=budget, sandbox=sandbox, kernel="child")
    assert run.result == "abort_budget" and run.usage.calls == len(model.requests) > 1
    assert run.usage.total_tokens < 1.5 * budget
