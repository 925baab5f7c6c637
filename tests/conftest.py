import os
import sys

import pytest
from hypothesis import settings

sys.modules.setdefault("rfc3987_syntax", None)  # as the command does, which saves seconds
settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

_SETTINGS = (
    "WORKBENCH_",
    "OPENAI_",
    "ANTHROPIC_",
    "TOGETHER_",
    "GEMINI_",
    "LLAMA_",
    "OLLAMA_",
    "S2_",
    "FOXDEN_",
)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, tmp_path, monkeypatch):
    """Each test has an empty directory and home folder, and none of the developer's keys or settings."""
    for name in list(os.environ):
        if name.startswith(_SETTINGS):
            monkeypatch.delenv(name)
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("WORKBENCH_EMBEDDING_MODEL", "none")  # else a search would download one
    monkeypatch.setenv("FOXDEN_CONFIG", os.devnull)  # not ~/.foxden.yaml, which names real services
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model(monkeypatch):
    """A scripted model on loopback, configured as the default one."""
    from tests.support.scripted import ScriptedModel

    with ScriptedModel() as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(autouse=True)
def no_earlier_run():
    """A test does not meet the run, kernel or variables of the test before it."""
    main = vars(sys.modules["__main__"])
    before = dict(main)
    yield
    if kernels := sys.modules.get("workbench.agent.kernel_pool"):
        kernels.release()
        kernels._kept.clear()
        sys.modules["workbench.runs.folders"].remember(None)
    if study := sys.modules.get("workbench.tools.research.study"):
        study.forget()
    main.clear()
    main.update(before)


@pytest.fixture
def namespace():
    """The user's namespace, where the `here` kernel works outside IPython."""
    return vars(sys.modules["__main__"])
