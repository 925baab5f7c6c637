import pytest

from tests.support.server import closed_url
from workbench.models import ModelSpec
from workbench.models.health import ollama_checks


def failures(spec):
    return [check.detail for check in ollama_checks(spec) if check.status == "failed"]


@pytest.mark.parametrize(
    ("loaded", "words"),
    [
        ([], "no model is loaded"),
        ([{"name": "mistral:latest", "size": 100, "size_vram": 100}], "loaded on the GPU"),
        ([{"name": "mistral:latest", "size": 100, "size_vram": 40}], "40% on the GPU"),
        ([{"name": "mistral:latest", "size": 100, "size_vram": 0}], "CPU only"),
    ],
)
def test_it_says_what_is_installed_and_where_it_runs(server, loaded, words):
    server.routes = {"/api/tags": {"models": [{"name": "mistral:latest"}]}, "/api/ps": {"models": loaded}}
    reachable, memory = ollama_checks(ModelSpec("ollama", "mistral"))
    assert (reachable.status, memory.status) == ("ok", "ok")
    assert "installed: mistral:latest" in reachable.detail
    assert words in memory.detail


def test_down_not_ollama_and_not_installed_look_different(server):
    assert "ollama serve" in failures(ModelSpec("ollama", "mistral", url=closed_url()))[0]
    assert "not Ollama" in failures(ModelSpec("ollama", "mistral"))[0]
    server.routes["/api/tags"] = {"models": [{"name": "mistral:7b"}]}
    assert "ollama pull mistral" in failures(ModelSpec("ollama", "mistral"))[0]
