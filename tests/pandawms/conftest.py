import pytest

from workbench.calls.http import retry
from workbench.demo.monitor import StandInMonitor


@pytest.fixture(autouse=True)
def monitor(isolated, monkeypatch):
    """The stand-in monitor. Every test has it, so that none can reach the real one."""
    with StandInMonitor() as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)
