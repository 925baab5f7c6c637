"""What real servers need and send, beyond the plain request."""

import datetime
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.models.wire import MODELS, error, output_limit, reply
from tests.support.scripted import Raw, ScriptedModel, text_of
from workbench import errors, get_token_counts
from workbench.calls import recorder
from workbench.calls.http import connections, retry
from workbench.models import Message, ModelSpec, aliases, complete, health, resolve, retirements
from workbench.models.completion import sample

OPENAI, CLAUDE, TOGETHER, GEMINI, OLLAMA, LOCAL = MODELS


def test_a_long_reply_of_claude_is_waited_for(server):
    server.script(reply(CLAUDE, "a", "length"), reply(CLAUDE, "b", "length"), reply(CLAUDE, "whole"))
    assert complete("Hi", model=CLAUDE) == "whole"
    assert [output_limit(seen.json) for seen in server.seen] == [16_000, 32_000, 64_000]
    assert float(server.seen[-1].headers["x-stainless-read-timeout"]) == 1800


@pytest.mark.parametrize("provider", ["openai", "compatible"])
def test_an_azure_address_keeps_its_query_and_gets_its_key(server, monkeypatch, provider):
    url = f"{server.url}/openai/deployments/d/chat/completions?api-version=2024-10-21"
    monkeypatch.setenv("OPENAI_BASE_URL" if provider == "openai" else "WORKBENCH_BASE_URL", url)
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "never-to-be-sent")
    server.otherwise = reply(OPENAI, "ok")
    complete("Hi", model=resolve(f"{provider}:d"))
    (seen,) = server.seen
    assert seen.path == url.removeprefix(server.url)
    assert seen.headers["api-key"].endswith("-key-1234")
    assert seen.headers["authorization"].endswith("-key-1234")


@pytest.mark.parametrize("model", MODELS)
def test_headers_query_and_effort_reach_every_provider(server, settings_file, monkeypatch, model):
    monkeypatch.setenv("GATE", "a-gateway-pass")
    settings_file(
        f'[models."{model}"]\nreasoning_effort = "low"\nquery = {{ team = "a&b" }}\n'
        'headers = { X-Team = "optics", authorization = "Token ${GATE}" }'
    )
    server.script(reply(model, "ok"), error(401, "a-gateway-pass is wrong"))
    complete("Hi", model=model)
    seen = server.seen[0]
    assert seen.path.endswith("?team=a%26b")
    assert (seen.headers["x-team"], seen.headers["authorization"]) == ("optics", "Token a-gateway-pass")
    field = {CLAUDE: "output_config", OLLAMA: "think"}.get(model, "reasoning_effort")
    assert seen.json[field] == ({"effort": "low"} if model == CLAUDE else "low")
    with pytest.raises(errors.BadKey, match=r"\[masked\] is wrong"):
        complete("Hi", model=model)


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ('{ api-key = "abcdefgh1234" }', "must not hold a key"),
        ('{ X-Team = "${UNSET}" }', "needs UNSET"),
        ('{ X-Team = "a\\nb" }', "one line"),
        ('"X-Team: optics"', "a table of text"),
    ],
)
def test_a_header_that_cannot_be_used_is_named(server, settings_file, headers, words):
    settings_file(f"[models.gpt]\nheaders = {headers}")
    with pytest.raises(errors.ConfigurationError, match=words):
        complete("Hi", model="gpt")
    assert server.seen == []


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "System role not supported"),
        error(400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        error(400, "Only user and assistant roles are supported, with the exception of no system message"),
        error(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
    ],
)
def test_a_refused_system_role_joins_the_first_question(server, refusal):
    server.otherwise = lambda h: refusal if b'"system"' in h.seen.content else reply(LOCAL, "ok")
    talk = [Message("system", "Be brief."), Message("user", "Hi")]
    assert complete(talk, model=LOCAL) == "ok"
    assert sample(talk, model=LOCAL).ignored == ("system",)
    assert [seen.json["messages"] for seen in server.seen[1:]] == [
        [{"role": "user", "content": "Be brief.\n\nHi"}]
    ] * 2


def test_geminis_wait_is_read_from_the_body(server):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3600s"}]
    server.otherwise = Raw(429, [{"error": {"code": 429, "message": "Quota", "details": details}}])
    with pytest.raises(errors.ModelUnavailable, match="3,600 s"):
        complete("Hi", model=GEMINI)
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "response",
    [
        error(
            429, "No more.", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
        ),
        error(429, "This request would exceed your account's monthly spend limit."),
        error(400, "You have reached your specified API usage limits."),
    ],
)
def test_a_spend_limit_is_not_waited_out(server, response):
    server.otherwise = response
    with pytest.raises(errors.BadKey, match="spend limit is reached"):
        complete("Hi", model=CLAUDE)
    assert len(server.seen) == 1


def test_a_refusal_names_its_category_and_blames_nobody(server):
    server.script({**reply(CLAUDE, "", "refusal"), "stop_details": {"category": "bio", "explanation": None}})
    with pytest.raises(
        errors.Refused, match=r"refused to answer \(category: bio\)\. Filters also stop harmless"
    ):
        complete("Hi", model=CLAUDE)


def test_a_temperature_goes_to_the_claude_that_takes_one_and_is_else_reported(server, capsys):
    server.otherwise = reply(CLAUDE, "ok")
    assert sample("Hi", model="claude-haiku-4-5", soft_temperature=0).ignored == ()
    assert sample("Hi", model=CLAUDE, soft_temperature=0, max_tokens=5).ignored == (
        "temperature",
        "max_tokens",
    )
    assert [seen.json.get("temperature") for seen in server.seen] == [0, None]
    assert "Doing without a temperature" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "reasoning"),
    [
        ("Maybe Lyon? No.</think>Paris", "Maybe Lyon? No."),
        ('Say {"city": "Lyon"}? No.\n</think>\n\nParis', 'Say {"city": "Lyon"}? No.'),
        ("<think>Hm.</think>\nParis", "Hm."),
        ("[THINK]Hm.[/THINK]Paris", "Hm."),
        ("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Paris", "Hm."),
        ("It ends with `</think>`.", ""),
        ("Put it between <think> and </think> tags.", ""),
        ('{"code": "text.split(\'x</think>\')"}', ""),
        ("```\nprint('a</think>b')\n```", ""),
    ],
)
def test_reasoning_is_kept_apart_and_a_mention_of_its_tag_is_not(server, text, reasoning):
    server.otherwise = reply(LOCAL, text)
    got = sample("Hi", model=LOCAL, keep_raw=True)
    assert (got.reasoning, got.text) == (reasoning, "Paris" if reasoning else text)
    assert json.loads(got.raw) == server.otherwise


def test_reasoning_is_read_from_each_providers_own_field(server):
    chat, ollama = reply(LOCAL, "Paris"), reply(OLLAMA, "Paris")
    chat["choices"][0]["message"]["reasoning_content"] = ollama["message"]["thinking"] = "Hm."
    server.script(chat, ollama, reply(CLAUDE, "Paris"))
    samples = [sample("Hi", model=model, keep_raw=True) for model in (LOCAL, OLLAMA, CLAUDE)]
    assert {(got.reasoning, got.text) for got in samples} == {("Hm.", "Paris")}


def test_no_alias_names_a_model_that_was_retired_when_it_was_chosen():
    days = {alias: retirements.last_day(resolve(alias)) for alias in aliases.built_in()}
    assert [alias for alias, day in days.items() if day and day < datetime.date(2027, 1, 1)] == []


def test_an_alias_of_the_first_release_still_means_together(settings_file):
    settings_file('[models.llama]\nname = "our-team/Llama-tuned"')
    assert resolve("llama").label == "together:our-team/Llama-tuned"


def test_doctor_warns_of_a_retirement_and_of_what_a_list_cannot_show(server, monkeypatch):
    server.otherwise = {"data": [{"id": name} for name in ("gpt-4o", "o3-mini", "zai-org/GLM-5.3")]}

    def check(model, offline=False):
        (found,) = health.server_checks("it", resolve(model), offline, wanted=True)
        return f"{found.status}: {found.detail}"

    assert check("gpt-4o").startswith("warning") and "2027-01-14" in check("gpt-4o")
    assert check("together").startswith("warning") and "--try" in check("together")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert check("o3-mini", offline=True).startswith("failed: openai:o3-mini is listed as retired")


def test_token_counts_add_up_this_processs_calls(server):
    server.otherwise = reply(LOCAL, "ok")
    for _ in range(2):
        complete("Hi", model="compatible:counted")
    (counts,) = [entry for entry in get_token_counts() if entry["model"] == "compatible:counted"]
    assert (counts["prompt_tokens"], counts["completion_tokens"], counts["total_tokens"]) == (200, 20, 220)


@pytest.mark.parametrize("provider", ["openai", "compatible"])
def test_connections_are_reused_and_a_stop_ends_only_its_own(provider, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)
    stoppable, released = recorder.Recorder(), threading.Event()

    def respond(request):
        if text_of(request) == "stall":
            stoppable.stop.set()
            released.wait(20)
        return text_of(request)

    with ScriptedModel(keep_alive=True) as server, ThreadPoolExecutor(3) as pool:
        server.respond, spec = respond, ModelSpec(provider, "x", url=server.url, key="none")
        numbers = [str(number) for number in range(30)]
        assert list(pool.map(lambda text: complete(text, model=spec), numbers)) == numbers
        assert len(server.connections) <= 3
        with recorder.using(stoppable), pytest.raises(errors.Stopped):
            complete("stall", model=spec)
        released.set()
        assert complete("next", model=spec) == "next"

        before = len(server.connections)
        if (child := os.fork()) == 0:
            try:
                complete("forked", model=spec)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        assert len(server.connections) == before + 1


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_an_idle_connection_closes_itself(monkeypatch):
    monkeypatch.setattr(connections, "_IDLE_SECONDS", 0.05)
    with ScriptedModel(keep_alive=True) as server:
        before = set(threading.enumerate())
        server.script("ok")
        complete("Hi", model=ModelSpec("compatible", "x", url=server.url))
        started = set(threading.enumerate()) - before  # the connection's, and the server's for it
        for thread in started:
            thread.join(20)
        assert not any(thread.is_alive() for thread in started)
