import contextlib
import threading

import httpx
import pytest

from tests.support.services import monitor, node, services  # noqa: F401
from workbench.serve import app
from workbench.serve.ask_service import AskService
from workbench.serve.auth import Access


@pytest.fixture
def serve(monitor):  # noqa: F811
    """Starts a server on loopback, in a thread and with the settings of that moment, and gives its client."""
    with contextlib.ExitStack() as stack:

        def start(models=(), allow=(), names=()):
            server = app.build(AskService(models, allow), Access.of("127.0.0.1", names))
            listener = stack.enter_context(app.listen("127.0.0.1", 0))
            url = app.url_of(listener)
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(httpx.Client(base_url=url, timeout=60, verify=False))

        yield start
