import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import workbench.demo
from tests.pandawms.samples import folder, pilot_log
from workbench.cli.main import main
from workbench.conversations import Conversation
from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID
from workbench.tools import pandawms
from workbench.tools.registry import tools


@pytest.fixture
def panda(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main(["panda", *map(str, arguments)])
        output = capsys.readouterr()
        assert ended.value.code == status, output.err
        return json.loads(output.out) if "--json" in arguments else output.out + output.err

    return run


def test_job_and_log(panda):
    found = panda("job", "--pandaid", EXAMPLE_JOBS["memory"], "--plot", "memory.png", "--json")
    assert (found["code"], found["owner"], found["evidence"][0]["file"]) == (1235, "user", "pilotlog.txt")
    assert Path("memory.png").read_bytes().startswith(b"\x89PNG")
    found = panda("log", folder({"pilotlog.txt": pilot_log("CVMFS is not alive")}), "--code", 1377, "--json")
    assert found["evidence"][0]["line"] == 13


def test_task_calls_no_model_unless_asked(panda, model):
    found = panda("task", "--taskid", TASK_ID, "--json")
    assert (found["status"], found["complete"], found["suspects"][0]["value"]) == (
        "finished",
        True,
        "SIM-BOREAL",
    )
    assert sum(cluster["count"] for cluster in found["clusters"]) == found["job_counts"]["failed"]
    assert "| cluster | count |" in panda("task", "--taskid", TASK_ID, "--markdown")
    assert not model.requests


def test_tables_are_printed_whole(panda):
    text = panda("codes", "--source", "pilot")
    assert all(str(code) in text for code in pandawms.codes("pilot")["code"])
    assert len(panda("codes", "--json")) == 311
    assert len(panda("queue", "--json")["rows"]) == 5
    assert panda("queue", "--queue", "SIM-ATOLL", "--json")["status"] == "online"


def test_maintain_feeds_errors(panda):
    assert (
        len(panda("maintain", "--pid", os.getpid(), "--cache-dir", "kept", "--once", "--json")["reports"])
        == 5
    )
    assert "maintained report" in panda("errors", "--hours", 12)


def test_a_conversation_carries_over(panda, model):
    model.script("It hung.", "A lock.", "Three.")
    assert "It hung." in panda("job", "--pandaid", EXAMPLE_JOBS["looping"], "--session-id", "s")
    assert "1150" in Conversation("s").recent()[0].subject
    panda("job", "--pandaid", EXAMPLE_JOBS["looping"], "--session-id", "s", "--question", "On what?")
    assert "It hung." in model.prompts[1]
    Path("a.json").write_text("[1, 2, 3]")
    assert panda("json", "a.json", "--question", "How many?", "--json")["text"] == "Three."


def test_a_failing_model_does_not_cost_the_diagnosis(panda, model):
    job = ("job", "--pandaid", EXAMPLE_JOBS["looping"])
    assert all(words in panda(*job) for words in ("looping", "No explanation was added"))
    assert "looping" in panda(*job, "--question", "Why?", status=1)


def test_exit_statuses(panda):
    assert "knows no job" in panda("job", "--pandaid", 5, status=1)
    assert "not a job id" in panda("job", "--pandaid", "x y", status=2)
    assert "hours is 0" in panda("errors", "--hours", 0, status=2)


def test_the_prompt_lines_fit_their_share():
    offered = [tool for tool in tools() if tool.main and tool.name.startswith("pandawms.")]
    assert 0 < sum(len(tool.usage) + len(tool.summary) for tool in offered) <= 900


def test_the_demo_points_the_settings_at_itself_and_restores_them(monitor, monkeypatch, capsys):
    monkeypatch.setenv("WORKBENCH_PANDA_TOKEN", "the-real-token")
    before = dict(os.environ)
    with workbench.demo.start() as demo:
        assert workbench.demo.start() is demo
        assert pandawms.task(demo.taskid).simulated
        assert "authorization" not in demo.monitor.requests[0].headers
    demo.stop()
    assert dict(os.environ) == before and not monitor.requests
    assert capsys.readouterr().err.count("simulated") == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_demo_command_serves_until_it_is_stopped(monkeypatch, stop):
    with subprocess.Popen(
        [sys.executable, "-m", "workbench", "demo"], stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            line = next(line for line in demo.stdout if "WORKBENCH_PANDA_URL" in line)
            monkeypatch.setenv("WORKBENCH_PANDA_URL", line.strip().partition("=")[2])
            assert pandawms.task(TASK_ID).status == "finished"
        finally:
            demo.send_signal(stop)
    assert demo.returncode == 0


def test_a_code_is_found_in_whichever_source_has_it(panda):
    assert panda("codes", "--code", 65, "--json")["source"] == "transform"
    assert not panda("codes", "--code", 65, "--source", "pilot", "--json")["known"]
    assert "jobdispatcher and taskbuffer. Choose with --source" in panda("codes", "--code", 100)


def test_a_misspelt_queue_is_not_called_free_of_errors(panda):
    assert panda("errors", "--queue", "sim-boreal", "--json")["rows"][0]["code"] == 1137
    assert "Did you mean SIM-BOREAL" in panda("errors", "--queue", "SIM-BOREL", status=1)


def test_json_from_windows_keeps_its_letters_and_binary_is_refused(panda):
    Path("a.json").write_bytes('{"site": "Zürich"}'.encode("cp1252"))
    assert "Zürich" in panda("json", "a.json", "--question", "which site?")
    Path("a.json").write_bytes(bytes(range(20)) * 9)
    assert "not text" in panda("json", "a.json", status=2)
