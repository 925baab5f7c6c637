"""Model calls under a recorder: budgets, masking, replay, threads and Stop."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.models.wire import MODELS, error, reply
from workbench import errors
from workbench.calls import log, recorder
from workbench.calls.http import retry
from workbench.calls.usage import Budget
from workbench.models import Message, ModelSpec, available, complete

OPENAI, LOCAL = MODELS[0], MODELS[-1]

REPLAY = """
import pathlib, sys
from workbench.calls import recorder
from workbench.models import Message, available, complete
with recorder.using(recorder.Replayer(pathlib.Path(), print, str)):
    print(available(), complete([Message("user", "Hi", ["UE5H"])]))
print({"openai", "anthropic", "together", "httpx", "genai_prices"} & set(sys.modules))
"""


def test_a_replay_needs_no_settings_and_loads_no_sdk(server, tmp_path):
    server.script(reply(OPENAI, "Hello"))
    with recorder.using(recorder.Recorder(tmp_path)):
        assert available()
        complete([Message("user", "Hi", ["UE5H"])])
    environment = {"WORKBENCH_HOME": str(tmp_path)}
    replayed = subprocess.run([sys.executable, "-c", REPLAY], env=environment, capture_output=True, text=True)
    assert (replayed.stdout, replayed.stderr) == ("True Hello\nset()\n", "")


def test_the_runs_model_answers_calls_that_name_none(server):
    server.script(reply(LOCAL, "ok"))
    with recorder.using(recorder.Recorder(model=LOCAL)):
        complete("Hi")
    assert server.seen[0].json["model"] == "local"


def test_the_budget_is_checked_before_each_attempt(server):
    server.otherwise = reply(LOCAL, "cut", "length")
    with recorder.using(recorder.Recorder(budget=Budget(tokens=100))), pytest.raises(errors.BudgetExceeded):
        complete("Hi", model=LOCAL)
    assert len(server.seen) == 1


def test_a_cost_cap_refuses_a_model_of_unknown_price(server):
    with recorder.using(recorder.Recorder(budget=Budget(cost=1))), pytest.raises(errors.ConfigurationError):
        complete("Hi", model=LOCAL)
    assert server.seen == []


def test_keys_reach_no_prompt_log_or_recording_and_a_server_cannot_echo_its_own(server, tmp_path, capsys):
    spec = ModelSpec("compatible", "x", key="own-key-1234")
    server.otherwise = reply(LOCAL, "own-key-1234 and openai-key-1234")
    log.set_level("trace")
    try:
        assert complete("own-key-1234 or gemini-key-1234?", model=spec) == "[masked] and openai-key-1234"
    finally:
        log.set_level(None)
    with recorder.using(recorder.Recorder(tmp_path)):
        complete("own-key-1234 or gemini-key-1234?", model=spec)
    logged = capsys.readouterr().err
    assert "[masked] or [masked]?" in logged
    everything = [
        logged,
        repr(spec),
        (tmp_path / "recordings.jsonl").read_text(),
        server.seen[0].content.decode(),
    ]
    assert [text for text in everything if "key-1234" in text] == []


def test_text_that_is_not_unicode_is_still_sent(server):
    server.script(reply(LOCAL, "<think>Hm.</think>\n\nok"))
    assert complete("caf\udce9", model=LOCAL) == "ok"


def test_all_threads_wait_as_long_as_one_was_told(server, meter):
    server.script(error(429, headers={"Retry-After": "0.6"}))
    server.otherwise = reply(OPENAI, "ok")
    ask = recorder.carry(lambda: complete("Hi", model=OPENAI))
    with ThreadPoolExecutor(32) as pool:
        first = pool.submit(ask)
        while not (server.seen and retry._reopens.get(f"{server.url}/v1 gpt-4.1")):
            time.sleep(0.005)
        answers = [first, *(pool.submit(ask) for _ in range(31))]
    assert [answer.result() for answer in answers] == ["ok"] * 32
    assert min(seen.time for seen in server.seen[1:]) - server.seen[0].time >= 0.6
    assert meter.usage.calls == 32


@pytest.mark.parametrize("model", MODELS)
def test_stop_ends_a_request_in_flight_and_hangs_up(server, meter, model):
    hung_up = threading.Event()
    server.script(lambda handler: meter.stop.set() or server.hang(handler) or hung_up.set())
    with pytest.raises(errors.Stopped):
        complete("Hi", model=model)
    assert hung_up.wait(10)
