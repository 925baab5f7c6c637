"""Fixtures that put every test of a package on the stand-in PanDA monitor and FOXDEN services."""

import pytest

from workbench.demo.foxden import StandInFoxden
from workbench.demo.monitor import StandInMonitor
from workbench.demo.node import StandInNode


@pytest.fixture(scope="package")
def services():
    with StandInMonitor() as monitor, StandInNode() as node, StandInFoxden() as foxden:
        yield monitor, node, foxden


@pytest.fixture(autouse=True)
def monitor(isolated, services, monkeypatch):
    for service in services:
        service.requests.clear()
        for name, value in service.settings.items():
            monkeypatch.setenv(name, value)
    return services[0]


@pytest.fixture
def node(services):
    return services[1]
