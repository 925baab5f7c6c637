import pytest

from tests.support.server import Server
from workbench import settings
from workbench.calls import log, recorder
from workbench.calls.http import retry
from workbench.models import quirks


@pytest.fixture
def server(monkeypatch):
    """One loopback server in the place of every provider."""
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(quirks, "_refused", set())
    log.set_level(None)
    with Server() as server:
        for name in ("OPENAI", "GEMINI", "WORKBENCH", "ANTHROPIC", "TOGETHER"):
            route = "" if name in ("ANTHROPIC", "TOGETHER") else "/v1"
            monkeypatch.setenv(f"{name}_BASE_URL", server.url + route)
            monkeypatch.setenv(f"{name}_API_KEY", f"{name.lower()}-key-1234")
        monkeypatch.setenv("LLAMA_API_URL", f"{server.url}/api/generate")
        yield server


@pytest.fixture
def meter():
    with recorder.using(meter := recorder.Recorder()):
        yield meter


@pytest.fixture
def settings_file():
    return lambda text: settings.settings_path().write_text(text, encoding="utf-8")
