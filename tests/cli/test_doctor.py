import json
import re
import sys

import pytest

from tests.models.wire import reply
from tests.support.scripted import Raw
from tests.support.server import Server, closed_url
from workbench import settings, tools
from workbench.cli.commands import doctor as command
from workbench.cli.main import build, main

START_KERNEL = command._kernel


@pytest.fixture
def doctor(capsys, monkeypatch, tmp_path):
    """Runs the command with no kernel and only the tool packages that the test writes."""
    build()
    monkeypatch.setattr(command, "_kernel", list)
    monkeypatch.setattr(tools, "__path__", [str(tmp_path)])

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["doctor", "--json", *arguments])
        out, err = capsys.readouterr()
        assert "key-1234" not in out + err
        report = json.loads(out)
        assert ended.value.code == (0 if report["ok"] else 1)
        return {check["name"]: f"{check['status']}: {check['detail']}" for check in report["checks"]}

    return run


@pytest.fixture
def server(monkeypatch):
    with Server() as server:
        for name, route in {"OPENAI": "/v1", "ANTHROPIC": "", "TOGETHER": ""}.items():
            monkeypatch.setenv(f"{name}_BASE_URL", server.url + route)
            monkeypatch.setenv(f"{name}_API_KEY", f"{name}-key-1234")
        yield server


def test_a_new_installation_is_told_how_to_get_a_model(doctor, monkeypatch, capsys):
    monkeypatch.setattr(command, "_kernel", START_KERNEL)
    with pytest.raises(SystemExit, match="0"):
        main(["doctor"])
    text = " ".join(capsys.readouterr().out.split())
    for words in (
        "ok Kernel",
        "missing Model No model is configured",
        "LLAMA_API_URL is not set",
        "Nothing failed",
    ):
        assert words in text


def test_providers_are_asked_only_for_their_lists(doctor, server):
    server.otherwise = {"data": [{"id": "gpt-6.2-sol"}]}
    found = doctor()
    assert found["Model"].startswith("ok: openai:gpt-6.2-sol (OPENAI_API_KEY is the first key")
    assert [found[name][:2] for name in ("openai", "anthropic", "together", "gemini")] == [
        "ok",
        "ok",
        "ok",
        "mi",
    ]
    assert [(seen.method, seen.path.partition("?")[0]) for seen in server.seen] == [("GET", "/v1/models")] * 3
    assert "Did you mean gpt-6.2-sol" in doctor("--model", "openai:gpt-6.2-sl")["openai"]
    assert doctor("--model", "nonsense")["Model"].startswith("failed")


def test_a_refused_key_is_named_but_not_shown(doctor, server):
    server.otherwise = Raw(401, {"error": "OPENAI-key-1234 is wrong"})
    found = doctor()["openai"]
    assert found.startswith("failed")
    assert "OPENAI_API_KEY" in found


def test_offline_contacts_nothing(doctor, server, monkeypatch):
    monkeypatch.setenv("LLAMA_API_URL", server.url)
    found = doctor("--offline")
    assert "not contacted" in found["openai"]
    assert "llama means ollama:llama3.1" in found["Aliases"]
    assert server.seen == []


def test_ollama_and_the_users_own_models_are_checked(doctor, server, monkeypatch):
    monkeypatch.setenv("LLAMA_API_URL", server.url)
    server.routes["/api/tags"] = {"models": [{"name": "mistral:latest"}]}
    settings.settings_path().write_text(
        f'[models.lab]\nprovider = "compatible"\nname = "x"\nurl = "{closed_url()}"'
    )
    found = doctor("--model", "llama")
    assert "ollama pull llama3.1" in found["Ollama model"]
    assert found["lab (compatible:x)"].startswith("failed: Could not reach")


def test_a_broken_settings_file_and_home_folder_are_reported(doctor, tmp_path, monkeypatch):
    settings.settings_path().write_text("[models")
    assert "not valid TOML" in doctor()["Settings file"]
    (tmp_path / "file").touch()
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "file" / "home"))
    assert doctor()["Home folder"].startswith("failed")


def test_tool_packages_are_found_and_a_broken_one_hides_no_other(doctor, tmp_path):
    sources = {
        "sound": "from workbench.calls.health import Check\ndef checks(): return [Check('Probe', 'ok', 'fine')]",
        "broken": "1 / 0",
    }
    for name, source in sources.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "health.py").write_text(source)
    try:
        found = doctor()
        assert (found["Probe"], found["broken"][:25]) == ("ok: fine", "failed: ZeroDivisionError")
        assert "Probe" not in doctor("--offline")
    finally:
        for name in sources:
            vars(tools).pop(name, None)
            sys.modules.pop(f"workbench.tools.{name}", None)
            sys.modules.pop(f"workbench.tools.{name}.health", None)


def test_try_makes_one_turn_on_each_model_and_says_what_it_cost(doctor, server):
    server.otherwise = {"data": [{"id": "gpt-6.2-sol"}]}
    server.routes["/v1/messages"] = Raw(401, {"error": {"message": "invalid x-api-key"}})
    server.routes["/v1/chat/completions"] = lambda handler: reply(
        "openai", '{"sum": 5}' if "gpt" in handler.seen.json["model"] else "Five."
    )
    found = doctor("--try")
    assert re.fullmatch(
        r"ok: answered in .* 1 call, 110 tokens, \$0\.000[1-9]", found["Try openai:gpt-6.2-sol"]
    )
    assert found["Try anthropic:claude-sonnet-5-5"].startswith("failed")
    assert found["Try together:zai-org/GLM-5.3"].startswith("warning")
    assert sum(seen.method == "POST" for seen in server.seen) == 3
