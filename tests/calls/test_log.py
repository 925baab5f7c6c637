import time

import pytest

from tests.support.server import Server
from workbench.calls import http, log, recorder
from workbench.errors import UsageError


@pytest.fixture(autouse=True)
def default_level():
    log.set_level(None)
    yield
    log.set_level(None)


@pytest.mark.parametrize(("level", "lines"), [("off", 0), (None, 1), ("info", 1), ("DEBUG", 2), ("trace", 3)])
def test_each_level_adds_to_the_one_before_on_stderr(capsys, level, lines):
    log.set_level(level)
    for write in (log.info, log.debug, log.trace):
        write("x")
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", lines)


def test_a_chosen_level_beats_the_setting(monkeypatch):
    monkeypatch.setenv("WORKBENCH_LOG_LEVEL", "trace")
    assert log.level() == "trace"
    log.set_level("off")
    assert log.level() == "off"
    with pytest.raises(UsageError, match="off, info, debug or trace"):
        log.set_level("loud")


def test_an_entry_holds_no_key_and_nothing_for_the_terminal(capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret-1234")
    log.info("secret-1234 \x1b[2Ja\nb")
    assert capsys.readouterr().err.endswith("[info] [masked] a\n    b\n")


def test_a_cells_output_gets_no_entries(capsys, tmp_path):
    with recorder.using(recorder.Recorder(tmp_path)):
        log.info("x")
    assert capsys.readouterr().err == ""


def test_the_heartbeat_comes_every_ten_seconds(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    heartbeat = log.Heartbeat("the node")
    for second in range(26):
        now[0] = second
        heartbeat.beat()
    lines = [line.partition("] ")[2] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["still waiting for the node (10 s)", "still waiting for the node (20 s)"]


def test_a_slow_request_has_a_heartbeat(capsys, monkeypatch):
    monkeypatch.setattr(log, "HEARTBEAT_SECONDS", 0.01)
    with Server() as server:
        server.script(lambda handler: time.sleep(0.4) or {})
        http.Client("The node").get(server.url)
    assert "still waiting for The node" in capsys.readouterr().err
