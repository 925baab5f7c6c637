import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.docs.fakes import FakeEmbedder
from tests.support import SKIP_SLOW_IMPORT
from workbench import settings
from workbench.errors import ConfigurationError, FormatError, UsageError
from workbench.tools import docs
from workbench.tools.docs import chunks, embedding, library, vector_store

ROOT = Path(__file__).parents[2]
ANOTHER_PROCESS = """
import os
from tests.docs.fakes import FakeEmbedder
from workbench.tools import docs
from workbench.tools.docs import embedding, library
library.built_in = lambda: {("built-in", "empty"): library.Document("1")}
fake = FakeEmbedder()
embedding.load = lambda: fake
"""


def elsewhere(code):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    return subprocess.Popen(
        [sys.executable, "-c", SKIP_SLOW_IMPORT + ANOTHER_PROCESS + code], env=environment
    )


def texts(question):
    return [passage.text for passage in docs.search(question, wait=True)]


def sections(count):
    return "".join(f"# Part {n}\nalpha{n} beta{n}\n" for n in range(count))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_edits_renames_and_deletions_show_and_only_changes_are_embedded(folder, embedder):
    (folder / "a.md").write_text("# One\nThe limit is 10\n# Two\nOther words")
    assert texts("limit") == ["# One\nThe limit is 10"]
    before = (folder / "a.md").stat()
    embedder.seen.clear()
    (folder / "a.md").write_text("# One\nThe limit is 20\n# Two\nOther words")
    os.utime(folder / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert texts("limit") == ["# One\nThe limit is 20"]
    (folder / "a.md").rename(folder / "b.md")
    assert [passage.file for passage in docs.search("limit", wait=True)] == ["b.md"]
    assert [text for text in embedder.seen if text != "limit"] == ["One: One The limit is 20"]
    (folder / "b.md").unlink()
    assert texts("limit") == []


def test_what_another_process_indexed_is_found_by_meaning(folder, embedder):
    (folder / "a.md").write_text("The old beacon is gone")
    assert texts("lighthouse") == ["The old beacon is gone"]
    (folder / "a.md").unlink()
    (folder / "b.md").write_text("The beacon port is 7431")
    assert [process.wait() for process in [elsewhere("docs.index()"), elsewhere("docs.index()")]] == [0, 0]
    embedder.seen.clear()
    assert texts("lighthouse") == ["The beacon port is 7431"]
    assert embedder.seen == ["lighthouse"]


@pytest.mark.parametrize("target", ["docs", "docs/index/*/model-*/chroma-*"])
def test_a_deleted_index_is_rebuilt_in_the_same_process(folder, embedder, target):
    (folder / "a.md").write_text("The beacon port is 7431")
    assert texts("lighthouse")
    shutil.rmtree(next(settings.home().glob(target)))
    assert texts("lighthouse") == ["The beacon port is 7431"]


def test_damaged_chroma_files_are_mended_without_embedding_again(folder, embedder):
    (folder / "a.md").write_text("The beacon port is 7431")
    assert elsewhere("docs.index()").wait() == 0
    next(settings.home().rglob("chroma.sqlite3")).write_text("torn" * 2000)
    assert docs.search("beacon")[0].file == "a.md"
    assert texts("lighthouse") == ["The beacon port is 7431"]
    assert embedder.seen == ["beacon", "lighthouse"]


@pytest.mark.parametrize(("stage", "left"), [("Embedding", 250 - 128), ("Storing vectors", 0)])
def test_a_kill_keeps_the_finished_work(folder, embedder, stage, left):
    (folder / "a.md").write_text(sections(249) + "# Beacon\nbeacon")
    kill = f"docs.index(progress=lambda stage, done, _: stage == {stage!r} and done >= 100 and os.kill(os.getpid(), 9))"
    assert elsewhere(kill).wait() == -signal.SIGKILL
    assert docs.index().current
    assert len(embedder.seen) == left
    assert texts("lighthouse")[0] == "# Beacon\nbeacon"


def test_more_passages_than_chromadb_takes_at_once(folder, embedder, monkeypatch):
    monkeypatch.setattr(vector_store, "_BATCH", 10_000)
    embedder.width = 16
    (folder / "a.md").write_text(sections(5462))
    assert docs.index().files.passages.sum() == 5462
    assert docs.search("alpha5461").notices == []


@pytest.mark.parametrize("width", [256, 100])
def test_another_model_embeds_again(folder, embedder, monkeypatch, width):
    (folder / "a.md").write_text("The beacon port is 7431")
    docs.index()
    monkeypatch.setattr(embedding, "load", lambda: FakeEmbedder("b", width))
    assert texts("lighthouse") == ["The beacon port is 7431"]


def test_another_chunker_cuts_again(folder, embedder, monkeypatch):
    (folder / "a.md").write_text("First beacon\n\nSecond beacon")
    assert len(texts("beacon")) == 1
    monkeypatch.setattr(chunks, "LONGEST", 20)
    monkeypatch.setattr(chunks, "VERSION", chunks.VERSION + 1)
    assert len(texts("beacon")) == 2


def test_questions_are_answered_while_embedding_is_stuck(folder, embedder):
    (folder / "a.md").write_text("The beacon is red")
    docs.index()
    release = threading.Event()
    embedder.before = lambda batch: "Tide" in batch[0] and release.wait(60)
    (folder / "b.md").write_text("Tide tables")
    try:
        found = docs.search("tables")
        assert (found[0].file, docs.status().updating) == ("b.md", True)
        assert "being indexed" in found.notices[0]
        with ThreadPoolExecutor(8) as pool:
            assert {found[0].file for found in pool.map(docs.search, ["lighthouse"] * 16)} == {"a.md"}
    finally:
        release.set()
    eventually(lambda: docs.status().current and not docs.status().updating)


def test_a_watcher_indexes_with_no_question_asked_until_it_is_stopped(folder, embedder):
    with docs.watch(interval=0.02):
        (folder / "a.md").write_text("The beacon is red")
        eventually(lambda: "The beacon is red" in embedder.seen)
    assert not [
        thread for thread in threading.enumerate() if thread.name in ("workbench-watch", "workbench-docs")
    ]


def test_a_failure_in_the_background_is_told(folder, embedder):
    (folder / "a.md").write_text("The beacon is red")
    docs.index()
    embedder.before = lambda batch: "Tide" in batch[0] and 1 / 0
    (folder / "b.md").write_text("Tide tables")
    eventually(lambda: "could not be updated: division by zero" in " ".join(docs.search("tables").notices))


def test_the_stored_sample_opens_and_a_later_or_damaged_one_is_refused(folder, no_built_in):
    path = Path(docs.status().location) / "catalogue.sqlite"
    shutil.copy(ROOT / "tests/formats/docs-index/v1-catalogue.sqlite", path)
    shutil.copy(ROOT / "tests/formats/docs-index/v1-vectors.sqlite", "vectors.sqlite")
    assert [passage.citation for passage in docs.dump()] == ["a.md, Ports, lines 1-2"]
    assert len(vector_store.VectorStore(Path.cwd()).keys()) == 1
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 2")
    connection.close()
    with pytest.raises(FormatError, match="later release"):
        docs.search("port")
    path.write_text("torn" * 2000)
    with pytest.raises(FormatError, match="--rebuild"):
        docs.search("port")
    assert docs.index(rebuild=True).current


def test_which_folder_is_searched(folder, no_built_in, monkeypatch):
    for name in ("named", "set"):
        Path(name).mkdir()
        Path(name, "a.md").write_text(f"beacon {name}")
    (folder / "a.md").write_text("beacon default")
    assert texts("beacon") == ["beacon default"]
    docs.index("named")
    assert texts("beacon") == ["beacon named"]
    shutil.copy(ROOT / "tests/formats/docs-index/v1-folder.json", settings.home() / "docs/folder.json")
    assert texts("beacon") == ["beacon default"]  # the remembered folder is gone
    monkeypatch.setenv("WORKBENCH_DOCS_DIR", "set")
    assert texts("beacon") == ["beacon set"]
    monkeypatch.setenv("WORKBENCH_DOCS_DIR", "missing")
    with pytest.raises(ConfigurationError, match="not a folder"):
        docs.search("beacon")


def test_added_files_are_searched_and_cannot_leave_their_folder(no_built_in):
    Path("notes.txt").write_text("The beacon is red")
    stages = set()
    docs.add("notes.txt", progress=lambda stage, done, total: stages.add(stage))
    docs.add({"tides.md": b"Tide tables"})
    assert [(p.origin, p.file) for p in docs.dump()] == [("added", "notes.txt"), ("added", "tides.md")]
    assert stages == {"Reading documents"}
    for name in ("../escape.md", "program.exe"):
        with pytest.raises(UsageError):
            docs.add({"fine.md": b"x", name: b"x"})
    assert len(docs.index().files) == 3


def test_a_question_during_the_first_reading_waits_for_its_last_page(monkeypatch):
    pages = {
        (library.BUILT_IN, f"{word}.md"): library.Document("1", text=word) for word in ("alpha", "omega")
    }
    monkeypatch.setattr(library, "built_in", lambda: pages)
    halfway, answered = threading.Event(), threading.Event()

    def linger(stage, done, _):
        if (stage, done) == ("Reading documents", 1):
            halfway.set()
            answered.wait(0.5)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(docs.index, progress=linger)
        assert halfway.wait(60)
        found = docs.search("omega")
        answered.set()
    assert [passage.file for passage in found] == ["omega.md"]
