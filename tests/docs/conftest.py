import pytest

from tests.docs.fakes import FakeEmbedder
from workbench.tools.docs import embedding, library


@pytest.fixture
def folder(tmp_path):
    """The default documents' folder."""
    (tmp_path / "resources").mkdir()
    return tmp_path / "resources"


@pytest.fixture
def no_built_in(monkeypatch):
    monkeypatch.setattr(library, "built_in", lambda: {(library.BUILT_IN, "empty"): library.Document("1")})


@pytest.fixture
def embedder(monkeypatch, no_built_in):
    fake = FakeEmbedder()
    monkeypatch.setattr(embedding, "load", lambda: fake)
    return fake
