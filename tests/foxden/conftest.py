import json

import pytest

from workbench.demo.foxden import StandInFoxden
from workbench.demo.node import StandInNode
from workbench.demo.services import Response
from workbench.tools.foxden import loader


class FaultyNode(StandInNode):
    """Answers with the status that `fault(request)` gives, if it gives one."""

    def fault(self, request):
        return None

    def respond(self, request):
        status = self.fault(request)
        return Response("out of order\n", status) if status else super().respond(request)

    @property
    def posts(self):
        return [request for request in self.requests if request.method == "POST"]


class FaultyFoxden(StandInFoxden):
    """Lets `alter(request, response)` change each answer."""

    def alter(self, request, response):
        return response

    def respond(self, request):
        return self.alter(request, super().respond(request))


@pytest.fixture
def services(monkeypatch):
    """FOXDEN's own services with the sample records, and no node."""
    with FaultyFoxden() as started:
        for name, value in started.settings.items():
            monkeypatch.setenv(name, value)
        yield started
    loader.forget()


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("workbench.calls.http.retry.FIRST_PAUSE", 0.001)
    for name in ("FABRIC_AUTH_TOKEN", "FABRIC_AGENT_LOG_LEVEL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def serve(monkeypatch):
    """Starts a node on the given graphs, and points the settings at it."""
    started = []

    def start(graphs=None):
        started.append(node := FaultyNode(graphs).start())
        for name, value in node.settings.items():
            monkeypatch.setenv(name, value)
        return node

    yield start
    for node in started:
        node.stop()
    loader.forget()  # a later node may get the same port


@pytest.fixture
def node(serve):
    return serve()


@pytest.fixture
def plans(model):
    """Scripts the model with plans, each given as its one call or as a whole."""

    def script(*given):
        for plan in given:
            whole = {"intent": "query", "calls": [plan]} if "op" in plan and isinstance(plan, dict) else plan
            model.script(whole if isinstance(whole, str) else json.dumps(whole))

    return script
