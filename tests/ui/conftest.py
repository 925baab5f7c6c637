import os

import pytest

from tests.support import lab as labs
from tests.support.scripted import ScriptedModel


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """One JupyterLab for all tests. `lab.model` is the scripted model that its kernels use."""
    if labs.CHROMIUM is None:
        reason = "The browser tests need Chromium on PATH, and none was found."
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(reason)
    with ScriptedModel() as model, labs.jupyterlab(tmp_path_factory.mktemp("lab"), model.settings) as running:
        running.model = model
        yield running
