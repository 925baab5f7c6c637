import io
import json
from pathlib import Path

import pytest

from tests.support.server import Server, closed_url
from workbench.calls import log
from workbench.cli.main import main
from workbench.tools.foxden import configuration, health

PLAN = json.dumps({"intent": "query", "calls": [{"op": "find", "keywords": ["thaumatin"]}]})


@pytest.fixture
def run(capsys, monkeypatch):
    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as ended:
            main(["foxden", *arguments])
        return ended.value.code, *capsys.readouterr()

    yield run
    log.set_level(None)


def test_the_json_record_is_whole_and_alone_on_stdout(node, run):
    Path("noisy.py").write_text(
        "def count(dataset):\n    print('working')\n    return len(dataset.triples)\n"
    )
    arguments = ["--output-format", "json", "--log-level", "debug", "--processor", "noisy.py:count", "--yes"]
    code, out, err = run("--query", "Process all thaumatin datasets", *arguments)
    record = json.loads(out)
    assert (code, record["status"], record["plan"]["intent"], record["stand_in"]) == (
        0,
        "ok",
        "process",
        True,
    )
    assert {"input", "timestamp", "duration_ms", "attempts", "query", "llm_calls"} < set(record)
    assert record["environment"] == {"agent_mode": "heuristic", "data_url": node.url, "catalog_url": node.url}
    (call,) = record["calls"]
    assert call["row_count"] == len(call["rows"]) == len(record["graphs"]) == 4
    assert all(isinstance(cell, str) for row in call["rows"] for cell in row.values())
    assert sorted(action["type"] for action in record["actions"]) == sorted(
        ["download", "derive", "register"] * 4
    )
    assert len(record["node_api_calls"]) == len(node.requests)
    assert all(entry["response_body"] for entry in record["node_api_calls"])
    assert "[debug] GET" in err
    assert "working" in err


def test_the_go_agents_file(node, run, monkeypatch):
    for name in node.settings:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FABRIC_AUTH_TOKEN", "from-the-environment")
    monkeypatch.setenv("OPENAI_API_KEY", "must-not-be-used")
    monkeypatch.setenv("OPENAI_BASE_URL", closed_url())
    text = f"""log_level: off
output: {{format: JSON, omit_bodies: true}}
fabric_node:
  data_url: "{node.url}/"
  identity_url: ""
  auth_token: from-the-file
  timeout_seconds: 0
storage: {{download_dir: ./kept}}
unknown: 1
"""
    Path("agent.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    code, out, err = run("-config", "agent.yaml", "-query=Download the silicon standard from beamline ID1")
    assert (code, err) == (0, "")
    assert "response_body" not in out
    assert "from-the-file" not in out
    assert len(list(Path("kept").iterdir())) == 3
    assert node.requests[0].headers["authorization"] == "Bearer from-the-file"
    monkeypatch.setenv("FABRIC_AGENT_LOG_LEVEL", "trace")
    assert configuration.load("agent.yaml").log_level == "trace"
    assert configuration.load("agent.yaml", log_level="info").log_level == "info"


def test_settings_of_two_nodes_are_not_mixed(node):
    Path("config.yaml").write_text("fabric_node: {data_url: 'http://127.0.0.1:1', auth_token: secret}")
    assert (configuration.load().fabric_node.data_url, configuration.load().fabric_node.auth_token) == (
        node.url,
        "",
    )
    assert configuration.load("config.yaml").fabric_node.notification_url == ""
    Path("config.yaml").write_text("some: [other program")
    assert configuration.load().fabric_node.data_url == node.url


def test_text_formats(node, run):
    assert "sample_name: LaB6\n" in run("--query", "LaB6")[1]
    Path("config.yaml").write_text("fabric_node:\nagent: {mode: mock, max_rows: 2}")
    out = run("--query", "thaumatin", "--output-format", "table")[1]
    assert "Found 4 datasets" in out
    assert "2 more rows, not shown" in out
    assert "stand-in" in out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        ("agent: {mode: magic}", "agent.mode"),
        ("agent: {mode: openai}", "needs a key"),
        ("agent:\n  api_key: 'very-secret\n", "not valid YAML"),
        ("output: {format: xml}", "output.format"),
        ("log_level: loud", "log_level"),
        ("agent: 3", "must be a section"),
    ],
)
def test_a_bad_configuration_exits_with_1(node, run, content, message):
    if content:
        Path("bad.yaml").write_text(content)
    code, out, err = run("--config", "bad.yaml", "--query", "CeO2")
    assert (code, out) == (1, "")
    assert message in err
    assert "very-secret" not in err


def test_exit_codes(node, run):
    assert [run("--query", question)[0] for question in ("graphene", "hello", "process LaB6")] == [0, 0, 0]
    assert not node.posts
    assert run("--no-such-flag")[0] == 2
    node.fault = lambda request: 422 if request.method == "POST" else None
    assert run("--query", "process LaB6", "--yes")[0] == 1
    node.fault = lambda request: 401
    code, out, _ = run("--query", "CeO2", "--json")
    record = json.loads(out)
    assert (code, record["status"], record["error_type"]) == (1, "error", "AccessDenied")
    assert record["node_api_calls"][0]["status"] == 401
    assert run(typed="CeO2\n")[0] == 0


def test_the_interactive_prompt(node, run):
    typed = "thaumatin\n\nonly those from 2025-3\nprocess them\nn\nprocess them\nyes\nquit\nCeO2\n"
    code, out, err = run("--output-format", "table", typed=typed)
    assert (code, len(node.inbox), out.count("Found"), err.count("Publish? [y/N]")) == (0, 2, 4, 2)


def test_ollama_is_checked_once_before_the_first_request(node, run):
    with Server() as ollama:
        ollama.routes = {
            "/api/tags": {"models": [{"name": "mistral:latest"}]},
            "/api/ps": {"models": [{"name": "mistral:latest", "size": 9, "size_vram": 0}]},
            "/api/chat": {"message": {"content": PLAN}, "done": True},
        }
        agent = f"fabric_node:\nagent: {{mode: ollama, base_url: '{ollama.url}', "
        agent += "num_ctx: 4096, temperature: 0.1, model: "
        Path("config.yaml").write_text(agent + "mistral}")
        code, out, err = run(typed="thaumatin\nagain\n")
        assert (code, out.count("Found 4"), "CPU only" in err) == (0, 2, True)
        assert [seen.path for seen in ollama.seen] == ["/api/tags", "/api/ps", "/api/chat", "/api/chat"]
        assert ollama.seen[2].json["options"] == {"num_ctx": 4096, "temperature": 0.1}
        Path("config.yaml").write_text(agent + "absent}")
        code, _, err = run("--query", "thaumatin")
        assert (code, "ollama pull absent" in err) == (1, True)
        assert any("ollama pull absent" in check.detail for check in health.checks())


def test_the_openai_and_anthropic_modes(node, run):
    choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": PLAN}}
    with Server() as server:
        server.routes = {
            "/v1/chat/completions": {"choices": [choice]},
            "/v1/messages": {
                "type": "message",
                "content": [{"type": "text", "text": PLAN}],
                "stop_reason": "end_turn",
            },
        }
        for mode, url in (("openai", f"{server.url}/v1"), ("anthropic", server.url)):
            agent = {"mode": mode, "base_url": url, "api_key": "key-from-the-file", "temperature": -1}
            Path("config.yaml").write_text(json.dumps({"fabric_node": {}, "agent": agent}))
            code, out, err = run("--query", "thaumatin", "--json", "--log-level", "trace")
            assert (code, len(json.loads(out)["graphs"])) == (0, 4)
            assert "key-from-the-file" not in out + err
    openai, anthropic = (seen.json for seen in server.seen)
    assert (openai["model"], anthropic["max_tokens"]) == ("gpt-4o", 16_000)
    assert not {"temperature", "max_tokens", "max_completion_tokens"} & set(openai)


def test_a_config_that_is_passed_over_is_mentioned(node, run):
    Path("config.yaml").write_text("output: {format: json}")
    assert "--config config.yaml" in run("--query", "LaB6")[2]
    assert "--config config.yaml" not in run("--query", "LaB6", "--config", "config.yaml")[2]
