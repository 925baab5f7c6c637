import contextlib
import threading
import time

import httpx
import pytest

from workbench.demo.monitor import StandInMonitor
from workbench.demo.node import StandInNode
from workbench.serve import app
from workbench.serve.desk import Desk
from workbench.serve.guard import Access


@pytest.fixture(scope="package")
def services():
    with StandInMonitor() as monitor, StandInNode() as node:
        yield monitor, node


@pytest.fixture(autouse=True)
def monitor(isolated, services, monkeypatch):
    """No server here can reach a real service."""
    for service in services:
        service.requests.clear()
        for name, value in service.settings.items():
            monkeypatch.setenv(name, value)
    return services[0]


@pytest.fixture
def node(services):
    return services[1]


@pytest.fixture
def serve(monitor):
    """Starts a server on loopback, in a thread and with the settings of that moment, and gives its client."""
    with contextlib.ExitStack() as stack:

        def start(models=(), allow=(), names=()):
            server = app.build(Desk(models, allow), Access.of("127.0.0.1", names))
            listener = stack.enter_context(app.listen("127.0.0.1", 0))
            url = app.url_of(listener)
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(httpx.Client(base_url=url, timeout=60, verify=False))

        yield start


@pytest.fixture
def until():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)

    return wait
