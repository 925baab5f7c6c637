import os

import pytest
from playwright.sync_api import expect

from tests.support import lab as labs
from tests.support.scripted import ScriptedModel

expect.set_options(timeout=labs.PATIENCE)
NEW_APP = """\
import os, workbench
workbench.demo.start().stop()
os.environ["WORKBENCH_MODEL"] = {model!r}
workbench.app(output_dir={output!r})"""


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    """One JupyterLab for these tests. `lab.model` is the scripted model that its kernels use.

    Playwright keeps an event loop running, beside which no later test could call `asyncio.run`.
    """
    if labs.CHROMIUM is None:
        reason = "The browser tests need Chromium on PATH, and none was found."
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(reason)
    with ScriptedModel() as model, labs.jupyterlab(tmp_path_factory.mktemp("lab"), model.settings) as running:
        running.model = model
        yield running


@pytest.fixture(scope="package")
def notebook(lab):
    lab.open("", "")
    return lab


@pytest.fixture
def ui(notebook, request):
    """The app, with the scripted model unless the test uses `no_model`."""
    lab, model = notebook, "" if "no_model" in request.fixturenames else "compatible:scripted"
    lab.model.replies.clear()
    lab.model.requests.clear()
    lab.runs = lab.directory / f"runs-{request.node.name}"
    lab.execute(labs.APP, NEW_APP.format(model=model, output=lab.runs.name))
    expect(lab.button("Start")).to_be_visible()
    yield lab
    lab.command("notebook:interrupt-kernel")  # a run that a failed test left must not fail the next
    lab.close_others()
    assert lab.page.title() != "pwned"
    expect(lab.page.locator("img[src='x']")).to_have_count(0)


@pytest.fixture
def no_model():
    pass
