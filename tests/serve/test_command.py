import logging
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.runs import wait_until
from tests.support.scripted import Raw, turn
from workbench import models, settings
from workbench.cli.main import main
from workbench.serve import app, limits, logs
from workbench.tools import docs, pandawms


def test_the_server_keeps_things_fresh_logs_and_ends_in_order(monkeypatch):
    monkeypatch.setenv("WORKBENCH_SERVE_TOKEN", "a-token-for-tests")
    Path("resources").mkdir()
    Path("resources/old.md").write_text("# Beacon\n\nThe beacon port is 7431.")
    command = [sys.executable, "-m", "workbench", "serve", "--port", "0"]
    log = settings.home() / "logs" / "serve.log"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            wait_until(lambda: "24 h error report is fresh" in log.read_text())
            assert "maintained report" in pandawms.errors(6).notes[0]
            Path("resources/new.md").write_text("# Lantern\n\nThe lantern port is 9120.")
            wait_until(lambda: "new.md" in set(docs.status().files.file), 60)  # though nobody has asked
            headers = {"Authorization": "Bearer a-token-for-tests"}
            reply = httpx.post(
                f"{url}/rag_ask", json={"question": "Which is the lantern port?"}, headers=headers
            )
            assert "9120" in reply.json()["answer"]
            httpx.get(f"{url}/a-token-for-tests%0Aforged")
        finally:
            server.send_signal(signal.SIGTERM)
        assert "Traceback" not in server.stderr.read()
        assert server.wait(30) == 0
    assert "POST /rag_ask 200" in log.read_text()
    assert "GET /[masked] forged 401" in log.read_text()
    assert "lantern" not in log.read_text()


def test_ending_during_a_run_tells_the_caller_and_leaves_no_kernel(model):
    model.script(turn("act", "import time\nopen('began', 'w').close()\ntime.sleep(60)"))
    command = [sys.executable, "-m", "workbench", "serve", "--port=0", "--no-reports", "--allow=research"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor() as pool:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            asked = {"question": "Estimate pi by Monte Carlo."}
            reply = pool.submit(httpx.post, f"{url}/agent_ask", json=asked, timeout=60)
            wait_until(Path("began").exists)
            kernels = psutil.Process(server.pid).children()
        finally:
            server.send_signal(signal.SIGINT)
        assert (reply.result().status_code, "shutting down" in reply.result().text) == (503, True)
        assert server.wait(30) == 0
        assert kernels
        wait_until(lambda: all(map(has_ended, kernels)), 20)
        assert "Traceback" not in server.stderr.read()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_log_rotates(monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES", 200)
    with logs.written_to(Path("logs/serve.log")):
        for number in range(100):
            logging.getLogger("workbench.serve").info("entry %d", number)
    assert len(list(Path("logs").iterdir())) == 1 + limits.OLD_LOGS
    assert "entry 99" in Path("logs/serve.log").read_text()


def test_the_log_has_retries_but_no_prompts(model, monkeypatch, capsys):
    monkeypatch.setattr("workbench.calls.http.retry.FIRST_PAUSE", 0.001)
    monkeypatch.setenv("WORKBENCH_LOG_LEVEL", "trace")
    model.script(Raw(503), "Fine.")
    with logs.written_to(Path("serve.log")):
        models.complete("a private question")
    written, shown = Path("serve.log").read_text(), capsys.readouterr().err
    assert written.count("Trying again") == shown.count("Trying again") == 1
    assert "a private question" in shown and "a private question" not in written


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["serve", "--host", "node.example"], "WORKBENCH_SERVE_TOKEN"),
        (["serve", "--allow", "files"], "cannot allow 'files'"),
        (["serve", "--model", "gemini"], "GEMINI_API_KEY"),
        (["mcp", "--model", "gemnii"], "Did you mean gemini"),
    ],
)
def test_bad_usage_is_told_before_anything_listens(arguments, told, capsys, monkeypatch):
    monkeypatch.delattr(app, "listen")
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert told in capsys.readouterr().err


def test_a_port_in_use_is_told(capsys):
    with app.listen("127.0.0.1", 0) as taken, pytest.raises(SystemExit, match="2"):
        main(["serve", "--port", str(taken.getsockname()[1])])
    assert "another --port" in capsys.readouterr().err


def test_the_printed_pipe_stands_alone(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["serve", "--print-pipe"])
    source, names = capsys.readouterr().out, {}
    exec(source, names)
    assert names["Pipe"]().valves.MODEL == "workbench"
    assert not re.search(r"(from|import) workbench", source)
