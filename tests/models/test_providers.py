"""What each provider is sent, through its real SDK where it has one, and what its reply costs."""

import json
from pathlib import Path

import pytest

from tests.models.wire import MODELS, output_limit, reply
from workbench.errors import PromptTooLong
from workbench.models import Message, ModelSpec, complete

OPENAI, CLAUDE, TOGETHER, GEMINI, OLLAMA, LOCAL = MODELS
SCHEMA = {
    "type": "object",
    "properties": {"minimum": {"type": ["integer", "null"], "minimum": 1}},
    "required": ["minimum"],
    "additionalProperties": False,
}
TALK = [
    Message("system", "Be brief."),
    Message("user", "A?"),
    Message("assistant", "B."),
    Message("user", "C?"),
]


def sent(server, model, prompt="Hi", **options):
    server.script(reply(model, "ok"))
    assert complete(prompt, model=model, **options) == "ok"
    return server.seen[-1].json


@pytest.mark.parametrize(
    ("model", "path", "value", "agent"),
    [
        (OPENAI, "/v1/chat/completions", "Bearer openai-key-1234", "OpenAI"),
        (CLAUDE, "/v1/messages", "Bearer anthropic-key-1234", "Anthropic"),
        (TOGETHER, "/v1/chat/completions", "Bearer together-key-1234", "Together"),
        (GEMINI, "/v1/chat/completions", "Bearer gemini-key-1234", ""),
        (LOCAL, "/v1/chat/completions", "Bearer workbench-key-1234", ""),
        (OLLAMA, "/api/chat", None, ""),
    ],
)
def test_a_plain_question_sends_only_what_is_needed(server, meter, model, path, value, agent):
    body = sent(server, model, "Größe of {α}? 日本")
    (seen,) = server.seen
    assert (seen.path, seen.headers.get("authorization"), body["model"]) == (
        path,
        value,
        model.partition(":")[2],
    )
    assert seen.headers["user-agent"].startswith(agent)
    assert "Größe of {α}? 日本" in json.dumps(body, ensure_ascii=False)
    extras = {CLAUDE: {"max_tokens"}, OLLAMA: {"stream", "truncate", "options"}}.get(model, set())
    assert set(body) == {"model", "messages"} | extras
    (spend,) = meter.usage.models
    assert (spend.model, spend.prompt_tokens, spend.completion_tokens) == (model, 100, 10)


@pytest.mark.parametrize("model", MODELS)
def test_temperature_and_limit_reach_every_provider(server, model):
    body = sent(server, model, temperature=0, max_tokens=77)
    assert body.get("options", body)["temperature"] == 0
    assert output_limit(body) == 77
    assert ("max_completion_tokens" in body) == (model == OPENAI)


def test_a_soft_temperature_is_not_sent_to_claude(server):
    assert "temperature" not in sent(server, CLAUDE, soft_temperature=0)
    assert sent(server, OPENAI, soft_temperature=0)["temperature"] == 0


def test_schemas_take_each_providers_form(server):
    described = sent(server, OPENAI, schema=SCHEMA)["response_format"]["json_schema"]
    assert (described["schema"], described["strict"]) == (SCHEMA, True)
    assert not sent(server, OPENAI, schema={**SCHEMA, "required": []})["response_format"]["json_schema"][
        "strict"
    ]
    assert sent(server, OLLAMA, schema=SCHEMA)["format"] == SCHEMA
    for_claude = sent(server, CLAUDE, schema=SCHEMA)["output_config"]["format"]["schema"]
    assert for_claude["properties"] == {"minimum": {"type": ["integer", "null"]}}


def test_a_schema_that_claude_cannot_enforce_goes_in_the_prompt(server):
    body = sent(server, CLAUDE, schema={"type": "object", "properties": {"arguments": {"type": "object"}}})
    assert "output_config" not in body
    assert '"arguments"' in body["messages"][0]["content"][0]["text"]


def test_json_mode_names_json_in_the_prompt(server):
    body = sent(server, OPENAI, json_mode=True)
    assert body["response_format"] == {"type": "json_object"}
    assert "JSON" in body["messages"][0]["content"]
    assert sent(server, OLLAMA, json_mode=True)["format"] == "json"


def test_images_go_only_to_models_that_see_them(server, settings_file):
    settings_file('[models."ollama:llava"]\nsees_images = true')
    prompt = [Message("user", "Look.", ["UE5H"])]
    assert sent(server, OPENAI, prompt)["messages"][0]["content"][1]["image_url"]["url"].endswith(
        "png;base64,UE5H"
    )
    assert sent(server, CLAUDE, prompt)["messages"][0]["content"][0]["source"]["data"] == "UE5H"
    assert sent(server, "ollama:llava", prompt)["messages"][0]["images"] == ["UE5H"]
    assert "1 image left out" in sent(server, LOCAL, prompt)["messages"][0]["content"]


def test_claude_caches_a_conversation_but_not_a_lone_question(server):
    body = sent(server, CLAUDE, TALK)
    assert body["system"] == [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    assert ["cache_control" in turn["content"][-1] for turn in body["messages"]] == [False, True, True]
    assert "cache_control" not in json.dumps(sent(server, CLAUDE))


def test_neighbours_of_one_role_are_joined(server):
    body = sent(server, LOCAL, [Message("user", "A"), Message("user", "B")])
    assert body["messages"] == [{"role": "user", "content": "A\n\nB"}]


def test_ollama_gets_its_context_size_and_no_prompt_that_it_would_cut(server):
    spec = ModelSpec("ollama", "mistral", context_tokens=2048)
    server.script(reply(OLLAMA, "ok"))
    complete("Hi", model=spec)
    assert server.seen[0].json["options"] == {"num_ctx": 2048}
    with pytest.raises(PromptTooLong, match="num_ctx"):
        complete("word " * 3000, model=spec)
    assert len(server.seen) == 1


def test_address_and_key_may_come_from_dotenv(server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY")
    Path(".env").write_text(f"OPENAI_BASE_URL={server.url}/other/\nOPENAI_API_KEY=from-the-file\n")
    sent(server, OPENAI)
    assert server.seen[0].path == "/other/chat/completions"
    assert server.seen[0].headers["authorization"] == "Bearer from-the-file"


def test_cached_tokens_cost_less(server, meter):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}}
    server.script(reply(OPENAI, "ok", usage=usage))
    complete("Hi", model=OPENAI)
    assert meter.usage.cost == pytest.approx((200 * 2 + 800 * 0.5 + 100 * 8) / 1e6)


def test_claudes_three_input_counts_are_added(server, meter):
    usage = {
        "input_tokens": 10,
        "cache_read_input_tokens": 800,
        "cache_creation_input_tokens": 190,
        "output_tokens": 5,
    }
    server.script(reply(CLAUDE, "ok", usage=usage))
    complete("Hi", model="anthropic:claude-haiku-4-5")
    assert (meter.usage.models[0].prompt_tokens, meter.usage.models[0].cached_tokens) == (1000, 800)
    assert meter.usage.cost == pytest.approx((10 * 1 + 800 * 0.1 + 190 * 1.25 + 5 * 5) / 1e6)


def test_a_price_is_listed_given_zero_or_unknown(server, meter, settings_file):
    settings_file('[models."compatible:priced"]\ninput_price = 2\noutput_price = 10')
    costs = {
        OLLAMA: 0,
        LOCAL: None,
        "compatible:gpt-4.1": None,
        "openai:unheard-of": None,
        "compatible:priced": 3e-4,
    }
    for model in costs:
        sent(server, model)
    assert {spend.model: spend.cost for spend in meter.usage.models} == costs


@pytest.mark.parametrize("alias", ["openai", "gpt4", "claude", "gemini", "together"])
def test_the_aliases_of_hosted_models_have_prices(server, meter, alias):
    server.script(reply("anthropic" if alias == "claude" else alias, "ok"))
    complete("Hi", model=alias)
    assert meter.usage.cost > 0


def test_tokens_are_estimated_when_the_server_counts_none(server, meter):
    server.script({**reply(TOGETHER, "x" * 40), "usage": None})
    complete("y" * 400, model=TOGETHER)
    assert meter.usage.total_tokens == 110
