"""Each kind of failure has its own handling, and none is returned as an answer."""

import pytest

from tests.models.wire import MODELS, error, output_limit, reply
from tests.support.scripted import Raw
from tests.support.server import Server, closed_url
from workbench import errors
from workbench.models import Message, ModelSpec, complete

OPENAI, CLAUDE, TOGETHER, GEMINI, OLLAMA, LOCAL = MODELS
NO_TEMPERATURE = Raw(400, {"error": {"code": "unsupported_parameter", "param": "temperature"}})


@pytest.mark.parametrize(
    ("model", "response", "kind", "words"),
    [
        (OPENAI, error(401, "Incorrect API key: openai-key-1234"), errors.BadKey, "OPENAI_API_KEY"),
        (OPENAI, error(429, "Over quota", code="insufficient_quota"), errors.BadKey, "no credit"),
        (CLAUDE, error(400, "Your credit balance is too low"), errors.BadKey, "no credit"),
        (GEMINI, Raw(400, [{"error": {"message": "API key not valid."}}]), errors.BadKey, "GEMINI_API_KEY"),
        (OPENAI, error(403, "No access", code="model_not_found"), errors.UnknownModel, "name"),
        (CLAUDE, error(404, "model: claude-x", type="not_found_error"), errors.UnknownModel, "claude-x"),
        (TOGETHER, error(400, "Unable to access", code="model_not_available"), errors.UnknownModel, "name"),
        (
            OLLAMA,
            Raw(404, {"error": "model 'mistral' not found"}),
            errors.UnknownModel,
            "ollama pull mistral",
        ),
        (LOCAL, Raw(404, b"<h1>Not Found</h1>"), errors.UnknownModel, "/v1"),
        (OPENAI, error(400, "Too much", code="context_length_exceeded"), errors.PromptTooLong, "Shorten"),
        (OPENAI, error(429, "Request too large for gpt-4.1"), errors.PromptTooLong, "Shorten"),
        (CLAUDE, error(400, "prompt is too long: 9 > 8"), errors.PromptTooLong, "9 > 8"),
        (LOCAL, error(400, type="exceed_context_size_error"), errors.PromptTooLong, "context_tokens"),
        (OPENAI, error(400, "Filtered", code="content_filter"), errors.Refused, "declined"),
        (LOCAL, error(400, "Something new"), errors.ModelError, "Something new"),
        (LOCAL, Raw(200, {"error": {"code": 401, "message": "No"}}), errors.BadKey, "WORKBENCH_API_KEY"),
        (CLAUDE, error(429, "Slow down", {"Retry-After": 3600}), errors.ModelUnavailable, "3,600 s"),
    ],
)
def test_a_lasting_failure_is_named_and_not_sent_again(server, model, response, kind, words):
    server.otherwise = response
    with pytest.raises(errors.ModelError, match=words) as raised:
        complete("Hi", model=model)
    assert raised.type is kind
    assert "key-1234" not in str(raised.value)
    assert len(server.seen) == 1


@pytest.mark.parametrize("model", MODELS)
def test_passing_failures_are_retried_by_one_loop(server, meter, model):
    server.script(lambda handler: None, error(529), error(429), reply(model, "ok"))
    assert complete("Hi", model=model) == "ok"
    assert meter.usage.calls == 1
    server.otherwise = error(500, "Oops")
    with pytest.raises(errors.ModelUnavailable, match=r"Oops\. Tried 5 times"):
        complete("Hi", model=model)
    assert len(server.seen) == 4 + 5


@pytest.mark.parametrize("model", MODELS)
def test_a_cut_off_reply_gets_more_room_and_is_paid_for(server, meter, model):
    server.otherwise = reply(model, '{"action": "print(', "length")
    with pytest.raises(errors.Truncated, match="truncated"):
        complete("Hi", model=model, max_tokens=100)
    assert [output_limit(seen.json) for seen in server.seen] == [100, 400, 1600]
    assert meter.usage.total_tokens == 330
    server.script(server.otherwise, reply(model, "whole"))
    assert complete("Hi", model=model) == "whole"
    assert output_limit(server.seen[-1].json) > (output_limit(server.seen[-2].json) or 0)


def test_truncation_stays_the_cause_when_more_room_is_refused(server):
    server.script(reply(LOCAL, "par", "length"), error(400, "max_tokens is too large"))
    with pytest.raises(errors.Truncated):
        complete("Hi", model=LOCAL)


@pytest.mark.parametrize(
    ("model", "response"),
    [
        (
            OPENAI,
            {"choices": [{"finish_reason": "stop", "message": {"content": None, "refusal": "I won't."}}]},
        ),
        (GEMINI, reply(GEMINI, "I won't.", "content_filter: PROHIBITED_CONTENT")),
        (CLAUDE, reply(CLAUDE, "I won't.", "content_filter")),
    ],
)
def test_a_refusal_is_an_error_and_is_paid_for(server, meter, model, response):
    server.otherwise = response
    with pytest.raises(errors.Refused, match="I won't"):
        complete("Hi", model=model)
    assert meter.usage.calls == len(server.seen) == 1


@pytest.mark.parametrize(
    "response",
    [
        reply(LOCAL, " "),
        reply(LOCAL, None),
        reply(LOCAL, "<think>only this</think>"),
        reply(LOCAL, "half", "error"),
        {"choices": []},
        {"choices": [3]},
        {"error": "boom"},
        [],
        b"<html>Log in</html>",
    ],
)
def test_what_is_no_answer_is_never_returned(server, response):
    server.otherwise = response
    with pytest.raises(errors.ModelError):
        complete("Hi", model=LOCAL)
    assert 2 <= len(server.seen) <= 5


def test_a_reply_that_broke_its_schema_is_discarded(server):
    server.script(reply(CLAUDE, "{", "schema_enforcement_failed"), reply(CLAUDE, "{}"))
    assert complete("Hi", model=CLAUDE) == "{}"


@pytest.mark.parametrize(
    ("options", "rejection", "part"),
    [
        ({"soft_temperature": 0}, NO_TEMPERATURE, b"temperature"),
        ({"schema": {"type": "object"}}, error(400, "response_format is unavailable"), b"response_format"),
        ({"json_mode": True}, Raw(422, {"detail": [{"loc": ["response_format"]}]}), b"response_format"),
        ({}, error(500, "image input is not supported"), b"image_url"),
        (
            {"max_tokens": 9},
            error(400, "Unrecognized argument: max_completion_tokens"),
            b"max_completion_tokens",
        ),
    ],
)
def test_a_refused_default_is_dropped_once_and_remembered(server, capsys, options, rejection, part):
    server.otherwise = lambda handler: rejection if part in handler.seen.content else reply(OPENAI, "ok")
    for _ in range(2):
        assert complete([Message("user", "Hi", ["UE5H"])], model=OPENAI, **options) == "ok"
    assert [part in seen.content for seen in server.seen] == [True, False, False]
    assert capsys.readouterr().err.count("Doing without") == 1


def test_one_invalid_schema_does_not_cost_a_model_the_others(server):
    server.script(error(400, "Invalid schema for response_format"))
    server.otherwise = reply(OPENAI, "ok")
    for kind in ("array", "array", "object"):
        complete("Hi", model=OPENAI, schema={"type": kind})
    assert ["response_format" in seen.json for seen in server.seen] == [True, False, False, True]


@pytest.mark.parametrize("model", [OPENAI, CLAUDE])
def test_a_refused_parameter_that_the_user_set_fails_clearly(server, model):
    server.otherwise = NO_TEMPERATURE
    with pytest.raises(errors.RejectedParameter, match=r"temperature=0\.3"):
        complete("Hi", model=model, temperature=0.3)
    assert len(server.seen) == 1


def test_a_server_that_refuses_everything_is_never_sent_the_same_twice(server):
    server.otherwise = error(400, "Unknown: temperature, max_tokens, image, response_format")
    with pytest.raises(errors.RejectedParameter):
        complete("Hi", model=OPENAI, soft_temperature=0, max_tokens=5, json_mode=True)
    assert len({seen.content for seen in server.seen}) == len(server.seen) == 3


@pytest.mark.parametrize("model", MODELS)
def test_a_key_follows_no_redirect(server, model):
    with Server() as other:
        server.otherwise = Raw(307, headers={"Location": f"{other.url}/v1"})
        with pytest.raises(errors.ModelError, match="redirects"):
            complete("Hi", model=model)
        assert other.seen == []


@pytest.mark.parametrize("provider", ["openai", "anthropic", "together", "ollama"])
def test_a_server_that_is_down_or_silent_is_named(server, provider):
    with pytest.raises(errors.ModelUnavailable, match=r"Could not reach .*127\.0\.0\.1"):
        complete("Hi", model=ModelSpec(provider, "x", url=closed_url()))
    server.otherwise = server.hang
    with pytest.raises(errors.ModelUnavailable, match="timed out"):
        complete("Hi", model=ModelSpec(provider, "x", timeout=0.1))


def test_a_missing_model_is_not_taken_for_a_rejected_image(server):
    server.otherwise = Raw(404, {"error": "model 'llama-vision' not found"})
    with pytest.raises(errors.UnknownModel):
        complete(
            [Message("user", "Hi", ["UE5H"])], model=ModelSpec("ollama", "llama-vision", sees_images=True)
        )
    assert len(server.seen) == 1


def test_a_recorded_model_answers_nothing_new():
    with pytest.raises(errors.ModelError, match="no answer to a new request"):
        complete("Hi", model="recorded:some/folder")


@pytest.mark.parametrize(
    "arguments",
    [
        {"prompt": " "},
        {"prompt": None},
        {"prompt": ["a string"]},
        {"temperature": float("nan")},
        {"max_tokens": 0},
        {"schema": dict},
        {"model": 4},
    ],
)
def test_bad_arguments_are_refused_before_any_request(server, arguments):
    with pytest.raises(errors.UsageError):
        complete(**{"prompt": "Hi", "model": LOCAL, **arguments})
    assert server.seen == []
