import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import openai
import pytest
from markdown_it import MarkdownIt

from tests.support.runs import wait_until
from tests.support.scripted import text_of, turn
from tests.support.server import closed_url
from workbench import conversations, routing, settings
from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID
from workbench.serve import completions, limits
from workbench.serve.open_webui import Pipe

MEMORY, OTHER = (
    EXAMPLE_JOBS["memory"],
    next(job for job in EXAMPLE_JOBS.values() if job != EXAMPLE_JOBS["memory"]),
)
FOLLOW_UP = "Which site did it run at?"
TITLE_REQUEST = (
    "### Task:\nGenerate a concise title.\n### Chat History:\n"
    f"<chat_history>\nUSER: Why did job {MEMORY} fail?\nASSISTANT: Memory.\n</chat_history>"
)


def messages(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def post(client, *texts, headers=None, **body):
    body = {"model": "workbench", "messages": messages(*texts), **body}
    return client.post("/v1/chat/completions", json=body, headers=headers)


def say(client, *texts, **more):
    return post(client, *texts, **more).raise_for_status().json()["choices"][0]["message"]["content"]


def chat(user, chat_id):
    return {"X-OpenWebUI-User-Id": user, "X-OpenWebUI-Chat-Id": chat_id}


def sdk(client):
    return openai.OpenAI(base_url=str(client.base_url.join("/v1")), api_key="unused", max_retries=0)


@pytest.fixture
def slow(model):
    """The model holds back its replies to an "unhurried" question until this is set."""
    release = threading.Event()

    def respond(request):
        if "unhurried" in text_of(request):
            release.wait(60)
        return "It runs payloads [1]."

    model.respond = respond
    yield release
    release.set()


def test_openais_client_gets_the_same_answer_streamed_or_not(serve):
    api = sdk(serve())
    assert [entry.id for entry in api.models.list()] == ["workbench"]
    asked = {"model": "workbench", "messages": messages(f"What is wrong with task {TASK_ID}?")}
    whole = api.chat.completions.create(**asked, temperature=0.2).choices[0].message.content
    chunks = list(api.chat.completions.create(**asked, stream=True, stream_options={"include_usage": True}))
    streamed = "".join(chunk.choices[0].delta.content or "" for chunk in chunks[:-1])
    assert "stand-in" in whole
    assert streamed.splitlines()[0] == whole.splitlines()[0]
    assert len(streamed) == len(whole)
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.total_tokens) == ("stop", 0)


def test_the_user_picks_among_the_configured_models(serve, model):
    settings.settings_path().write_text(
        f'[models.local]\nprovider = "compatible"\nname = "second"\nurl = "{model.url}"\n'
        '[models.keyless]\nprovider = "openai"\nname = "gpt-4.1"\n'
        '[models.played]\nprovider = "recorded"\nname = "output/run"\n'
    )
    model.respond = lambda request: "It runs payloads [1]."
    client = serve()
    assert [entry.id for entry in sdk(client).models.list()] == ["workbench", "compatible:scripted", "local"]
    reply = post(client, "How does the pilot work?", model="Local").json()
    assert reply["choices"][0]["message"]["content"].startswith("It runs payloads [1, not checked].")
    assert {request["model"] for request in model.requests} == {"second"}
    assert reply["usage"]["total_tokens"] > 0

    model.requests.clear()
    for name in ("compatible:other", "openai", "keyless", "played", "recorded:output/run", "ollama:x"):
        for stream in (False, True):
            reply = post(client, "How does the pilot work?", model=name, stream=stream)
            assert (reply.status_code, reply.json()["error"]["code"]) == (404, "model_not_found")
    assert not model.requests


def test_named_models_are_the_only_ones_offered(serve, model):
    client = serve(models=["compatible:a", "compatible:b"])
    assert [entry.id for entry in sdk(client).models.list()] == ["workbench", "compatible:a", "compatible:b"]
    model.respond = lambda request: "It runs payloads [1]."
    say(client, "How does the pilot work?")
    assert {request["model"] for request in model.requests} == {"a"}
    assert post(client, "What is PanDA?", model="compatible:scripted").status_code == 404


def test_a_follow_up_works_from_the_messages_and_stores_nothing(serve):
    client = serve()
    question = f"Why did job {MEMORY} fail?"
    assert str(MEMORY) in say(client, question, say(client, question), FOLLOW_UP)
    assert conversations.sessions() == []


def test_a_follow_up_works_from_the_id_and_chats_never_mix(serve):
    client = serve()
    routing.ask(f"Why did job {MEMORY} fail?", "one")
    say(client, f"Why did job {MEMORY} fail?", headers=chat("ann", "one"))
    say(client, f"Why did job {OTHER} fail?", headers=chat("bob", "one"))
    assert str(MEMORY) in say(client, FOLLOW_UP, headers=chat("ann", "one"))
    assert str(OTHER) in say(client, FOLLOW_UP, chat_id="one", user="bob")
    for headers in (chat("ann", "two"), chat("eve", "one"), chat("", "one"), None):
        answer = say(client, FOLLOW_UP, headers=headers)
        assert str(MEMORY) not in answer
        assert str(OTHER) not in answer


@pytest.mark.parametrize("shared", ["local", "local:socket", "temporary:4f2a", "{{CHAT_ID}}", "None"])
def test_an_id_that_many_chats_share_is_not_used(serve, shared):
    say(serve(), f"Why did job {MEMORY} fail?", headers=chat("", shared))
    assert conversations.sessions() == []


def test_an_edited_chat_is_followed_as_the_user_sees_it(serve):
    client, headers = serve(), chat("ann", "one")
    first = f"Why did job {MEMORY} fail?"
    answer = say(client, first, headers=headers)
    say(client, first, answer, f"Why did job {OTHER} fail?", headers=headers)
    assert str(MEMORY) in say(client, first, answer, FOLLOW_UP, headers=headers)


def test_title_and_tag_requests_start_nothing(serve, model, monitor):
    client, headers = serve(allow=["research"]), chat("ann", "one")
    reply = json.loads(say(client, TITLE_REQUEST, headers=headers))
    assert (reply["title"], reply["tags"]) == (f"Why did job {MEMORY} fail?", ["Workbench"])
    own_template = f"Name this chat: why did job {MEMORY} fail?"
    assert "tags" in json.loads(say(client, own_template, headers={"X-OpenWebUI-Task": "tags_generation"}))
    assert "data: [DONE]" in post(client, TITLE_REQUEST, stream=True).text
    assert (model.requests, monitor.requests, conversations.sessions()) == ([], [], [])


def test_questions_are_found_in_parts_and_behind_bindings(serve):
    client, question = serve(), "What does pilot error 1150 mean?"
    parts = [{"type": "image_url", "image_url": {"url": "data:,"}}, {"type": "text", "text": question}]
    wrapped = f"### Task:\nRespond to the user query from this.\n<context>job {MEMORY}</context>\n{question}"
    assert (
        say(client, parts) == say(client, wrapped) == say(client, question, headers={"X-OpenWebUI-Task": ""})
    )


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("{", "Invalid JSON"),
        ("[" * 100_000, "Invalid JSON"),
        ('{"messages": []}', "messages"),
        (json.dumps({"messages": messages("Hi", "Hello")}), "last message"),
        (json.dumps({"messages": messages(" "), "stream": True}), "no question"),
        (json.dumps({"messages": messages("x" * 20_001)}), "limit is 20,000"),
    ],
    ids=range(6),
)
def test_a_bad_request_is_told_why(serve, body, told):
    reply = serve().post("/v1/chat/completions", content=body)
    assert (reply.status_code, told in reply.json()["error"]["message"]) == (400, True)


def test_a_fault_is_logged_and_not_shown(serve, monkeypatch, caplog):
    def broken(*args, **kwargs):
        raise KeyError("inner detail")

    monkeypatch.setattr("workbench.serve.ask_service.respond", broken)
    client = serve()
    reply = post(client, "What is PanDA?")
    assert (reply.status_code, "inner detail" in reply.text, "inner detail" in caplog.text) == (
        500,
        False,
        True,
    )
    with pytest.raises(openai.APIError, match="log says why"):
        list(sdk(client).chat.completions.create(model="workbench", messages=messages("Hi"), stream=True))


def test_no_question_reads_a_file_or_runs_code(serve, model):
    Path("pilotlog.txt").write_text("ERROR | private line")
    client = serve()
    assert "reads no file" in say(client, f"Diagnose the log {Path('pilotlog.txt').absolute()}")
    assert "turn on “research”" in say(client, "Estimate pi by Monte Carlo.")
    assert model.requests == []


def test_writing_to_the_node_needs_its_flag(serve, node):
    question = "Process the datasets that mention thaumatin"
    for allow in ([], ["process"]):
        say(serve(allow=allow), question)
        assert "POST" not in {request.method for request in node.requests}
        assert Path("tmp").exists() == bool(allow)
    say(serve(allow=["publish"]), question)
    assert "POST" in {request.method for request in node.requests}


def test_research_runs_in_a_child_kernel_when_allowed(serve, model, monkeypatch):
    model.script(turn("act", "print(6 * 7)"), turn("done", answer="It is 42."))
    assert "It is 42." in say(serve(allow=["research"]), "Estimate pi by Monte Carlo.")
    (journal,) = Path("output").glob("*/journal.jsonl")
    assert '"kernel": "child"' in journal.read_text()
    monkeypatch.setattr(limits, "RUNS", 0)
    assert post(serve(allow=["research"]), "Estimate pi by Monte Carlo.").status_code == 429


def test_a_slow_model_holds_up_nobody_until_the_limit(serve, model, slow, monkeypatch):
    monkeypatch.setattr(limits, "CALLS", 3)
    client = serve()
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(post, client, "What is an unhurried pilot?", headers=chat("a", "b"))]
        wait_until(lambda: len(model.requests) == 1)
        assert say(client, "What is PanDA?").startswith("It runs")
        model.requests.clear()
        waiting += [pool.submit(post, client, "What is an unhurried pilot?") for _ in range(2)]
        wait_until(lambda: len(model.requests) == 2)
        busy = post(client, "What is PanDA?", stream=True)
        assert (busy.status_code, busy.headers["Retry-After"]) == (429, "2")
        assert client.get("/health").status_code == 200
        slow.set()
        assert [reply.result().status_code for reply in waiting] == [200] * 3


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_frees_the_worker(serve, model, slow, monkeypatch, stream):
    monkeypatch.setattr(limits, "CALLS", 1)
    monkeypatch.setattr(completions, "_KEEP_ALIVE_SECONDS", 0.01)
    client = serve()
    body = {"messages": messages("What is an unhurried pilot?"), "stream": stream}
    if stream:
        with client.stream("POST", "/v1/chat/completions", json=body) as reply:
            assert any(line == ": working" and model.requests for line in reply.iter_lines())
    else:
        with pytest.raises(httpx.ReadTimeout):
            client.post("/v1/chat/completions", json=body, timeout=0.5)
    wait_until(lambda: post(client, "What does pilot error 1150 mean?").status_code == 200, 20)


@pytest.mark.parametrize(
    "text",
    [
        "See ![x](http://pictures.example/a).",
        "> <img src=x>",
        "| a |\n|---|\n| ![x][1] |\n\n[1]: http://pictures.example/a",
        "<div>\n```\n\n```\n![x](y)\n```",
    ],
)
def test_nothing_in_an_answer_is_fetched_by_the_page(text):
    page = MarkdownIt("commonmark").enable("table").render(completions.inert(text))
    assert "<img" not in page
    assert "<div" not in page


def test_code_in_an_answer_stays_as_it_is():
    text = "Use `<name>`.\n\n```\nvec![1] <b>\n```"
    assert completions.inert(text) == text


def test_the_pipe_uses_its_settings_and_the_chats_id(serve, monkeypatch):
    monkeypatch.setenv("WORKBENCH_SERVE_TOKEN", "a-token-for-tests")
    pipe = Pipe()
    pipe.valves.URL = str(serve().base_url.join("/v1/"))

    def send(text, user="ann", **more):
        body = {"model": "the-pipe", "messages": messages(text), "stream": True}
        return asyncio.run(pipe.pipe(body, __user__={"id": user}, __chat_id__="one", **more))

    assert "token is missing" in send("Hi")
    pipe.valves.TOKEN = "a-token-for-tests"
    send(f"Why did job {MEMORY} fail?")
    assert "title" in json.loads(send(f"Name: job {OTHER}", __task__="title_generation"))
    assert (str(MEMORY) in send(FOLLOW_UP), str(MEMORY) in send(FOLLOW_UP, "bob")) == (True, False)
    pipe.valves.MODEL = "gemini"
    assert "does not offer the model 'gemini'" in send("Hi")
    pipe.valves.URL = closed_url()
    assert "is running" in send("Hi")


@pytest.mark.parametrize(
    "question",
    [
        "Download the thaumatin datasets",
        "Process the thaumatin datasets",
        "Estimate pi by Monte Carlo.",
        "diagnose ./pilotlog.txt",
        "47000123 shows a strange heartbeat since brokerage",
        "tell me more about that",
        "Why did my job fail?",
    ],
)
def test_a_caller_is_not_sent_to_flags_or_arguments(serve, question):
    text = say(serve(), question)
    assert not any(word in text for word in ("`--", "allow=", "route=", "Python", "session id", "path of"))
