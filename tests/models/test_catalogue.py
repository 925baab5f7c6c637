from pathlib import Path

import pytest

from workbench import settings
from workbench.errors import ConfigurationError, NoModelConfigured
from workbench.models import ModelSpec, Price, available, complete, resolve

LAB = """
[models.Lab]
provider = "compatible"
name = "qwen3:32b"
url = "http://127.0.0.1:8001/v1/"
key_variable = "LAB_PASS"
context_tokens = 65536
sees_images = true
input_price = 0.1
output_price = 0.4
"""


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("gpt4", "openai:gpt-4.1"),
        (" Claude ", "anthropic:claude-sonnet-5-5"),
        ("o3-mini", "openai:o3-mini"),
        ("claude-haiku-4-5", "anthropic:claude-haiku-4-5"),
        ("mistral", "ollama:mistral"),
        ("Ollama:llama3.1:70b", "ollama:llama3.1:70b"),
        ("recorded:C:/My Runs/one", "recorded:C:/My Runs/one"),
    ],
)
def test_a_name_resolves_and_so_does_its_label(name, label):
    assert resolve(name).label == label
    assert resolve(label) == resolve(name)


def test_context_and_sight():
    facts = {
        name: (resolve(name).context_tokens, resolve(name).sees_images)
        for name in ("o3-mini", "compatible:x")
    }
    assert facts == {"o3-mini": (200_000, False), "compatible:x": (32_768, False)}
    assert all(resolve(name).sees_images for name in ("openai", "claude", "gemini", "gpt-4o"))


@pytest.mark.parametrize("url", ["http://gpu:11434/api/generate", "http://gpu:11434/", "gpu:11434/v1"])
def test_llama_means_ollama_once_its_address_is_set(monkeypatch, url):
    monkeypatch.setenv("LLAMA_API_URL", url)
    assert (resolve("llama").label, resolve("llama").url) == ("ollama:llama3.1", "http://gpu:11434")


def test_llama_stays_on_together_for_whoever_has_only_that(monkeypatch):
    monkeypatch.setenv("TOGETHER_API_KEY", "together")
    assert resolve("llama").label == "together:meta-llama/Llama-3.3-70B-Instruct-Turbo"
    monkeypatch.setenv("LLAMA_API_URL", "gpu:11434")
    assert resolve("llama").label == "ollama:llama3.1"


def test_the_default_is_the_named_model_else_the_first_key(monkeypatch):
    assert not available()
    assert available("anything")
    with pytest.raises(NoModelConfigured, match="OPENAI_API_KEY"):
        resolve()
    for variable, provider in [
        ("LLAMA_API_URL", "ollama"),
        ("GEMINI_API_KEY", "gemini"),
        ("ANTHROPIC_API_KEY", "anthropic"),
        ("OPENAI_API_KEY", "openai"),
        ("WORKBENCH_MODEL", "together"),
    ]:
        monkeypatch.setenv(variable, "together")
        assert available()
        assert resolve().provider == provider


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cluade", "Did you mean claude"),
        ("openai:", "no name"),
        ("claude", "ANTHROPIC_API_KEY"),
        ("compatible:x", "WORKBENCH_BASE_URL"),
        (ModelSpec("compatible", "x", url="127.0.0.1:8000"), "not a web address"),
    ],
)
def test_what_is_missing_is_named(server, monkeypatch, name, words):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("WORKBENCH_BASE_URL")
    with pytest.raises(ConfigurationError, match=words):
        complete("Hi", model=name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_settings_file_adds_an_alias(monkeypatch, encoding):
    settings.settings_path().write_text(LAB, encoding=encoding, newline="\r\n")
    monkeypatch.setenv("LAB_PASS", "opensesame")
    spec = resolve("lab")
    assert (spec.url, spec.key, spec.context_tokens) == ("http://127.0.0.1:8001/v1", "opensesame", 65536)
    assert (spec.sees_images, spec.price) == (True, Price(0.1, 0.4))
    assert resolve(spec.reference) == resolve(spec.label) == spec


def test_the_first_releases_settings_file_opens(monkeypatch):
    monkeypatch.setenv(
        "WORKBENCH_SETTINGS", str(Path(__file__).parents[1] / "formats/settings/version-1.toml")
    )
    assert (resolve("lab").timeout, resolve("lab").price) == (120, Price(0.1, 0.4, 0.05))
    assert resolve("claude").label == "anthropic:claude-haiku-4-5"


def test_an_alias_and_the_environments_server_stay_apart(settings_file, monkeypatch):
    settings_file(LAB.replace('key_variable = "LAB_PASS"', ""))
    monkeypatch.setenv("WORKBENCH_BASE_URL", "http://127.0.0.1:8002/v1")
    monkeypatch.setenv("WORKBENCH_API_KEY", "for-port-8002")
    assert resolve("lab").key is None
    assert resolve(resolve("lab").reference).url == "http://127.0.0.1:8001/v1"
    assert resolve("compatible:qwen3:32b").url == "http://127.0.0.1:8002/v1"


def test_the_settings_file_changes_a_built_in_alias(settings_file, monkeypatch):
    settings_file('[models.anthropic]\nname = "claude-haiku-4-5"')
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anything")
    assert resolve().label == "anthropic:claude-haiku-4-5"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LAB.replace("context_tokens", "context_size"), "Did you mean context_tokens"),
        (LAB.replace("65536", '"64k"'), "whole number"),
        (LAB.replace("output_price = 0.4", ""), "both"),
        (LAB.replace("0.4", "-1"), "not below 0"),
        (LAB.replace("compatible", "vllm"), "provider from .*, not .vllm"),
        (LAB.replace("qwen3:32b", ""), "needs the name"),
        (LAB.replace("LAB_PASS", "sk-abc"), "must not hold a key"),
        (LAB.replace("Lab", "gpt4.5"), "in quotes"),
        (LAB.replace("models.", "model."), r"\[models.ALIAS\]"),
        ("version = 2", "Upgrade"),
        ("[[models]]", "as a table"),
    ],
)
def test_a_mistake_in_the_settings_file_is_named(settings_file, text, words):
    settings_file(text)
    with pytest.raises(ConfigurationError, match=words):
        resolve("lab")
