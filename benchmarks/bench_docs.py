"""Documentation search: hits, speed, and growth with the size of the corpus. It uses the real embedding model.

A hit is a passage among the top five that is at most 1,500 characters long, comes from a listed file and holds
one of the evidence strings. Intervals are Wilson's, at 95%. Warm search is the median over all questions.
During re-indexing, every paragraph of a tenth of the files changes and searches run back to back until the
update ends, once in a thread and once in another process. The tenfold corpus is ten copies in which every
sentence and heading differs, so that no vector is shared; it is indexed in a process of its own.

BENCH_DOCS_CORPUS     a folder of documents. Default: the built-in pages, which only show that this runs.
BENCH_DOCS_QUESTIONS  JSON Lines files, separated as in PATH, of {"question", "files": [], "evidence": []}.
                      Rows with no files are unanswerable, and are not scored here.
BENCH_DOCS_QUICK      if set, only hits and warm search are measured.
"""

import json
import multiprocessing
import os
import re
import resource
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scipy.stats import binomtest

from benchmarks.figure import Figure
from workbench.tools import docs
from workbench.tools.docs import library

OWN_QUESTIONS = Path(__file__).with_name("docs_questions.jsonl")
SPAWN = multiprocessing.get_context("spawn")


def measure() -> Iterator[Figure]:
    corpus = Path("corpus")
    if outside := os.environ.get("BENCH_DOCS_CORPUS"):
        shutil.copytree(outside, corpus, ignore=shutil.ignore_patterns(".git"))
    else:
        corpus.mkdir()
        for (_, name), page in library.built_in().items():
            (corpus / re.sub(r"\W", "-", name)).with_suffix(".md").write_text(page.text, "utf-8")
    seconds = _index(corpus)
    status = docs.status()
    if not status.embedding_model:
        yield Figure("Embedding model", status.notice, "available", False)
        return
    size = f"{(status.files.origin == 'folder').sum()} files, {status.files.passages.sum():,} passages"
    yield Figure(f"First indexing ({size})", f"{seconds:.0f} s of CPU")
    questions = []
    for file in os.environ.get("BENCH_DOCS_QUESTIONS", str(OWN_QUESTIONS)).split(os.pathsep):
        rows = [json.loads(line) for line in Path(file).read_text("utf-8").splitlines() if line.strip()]
        if not outside or file != str(OWN_QUESTIONS):
            yield _hits(Path(file).name, [row for row in rows if row["files"]])
        questions += [row["question"] for row in rows]
    yield _milliseconds("Warm search, median", statistics.median(map(_search, questions)), 50)
    if not os.environ.get("BENCH_DOCS_QUICK"):
        yield from _changes(corpus, questions)
        yield from _tenfold(corpus, questions)


def _hits(name: str, rows: list[dict]) -> Figure:
    hits = sum(any(_is_hit(passage, row) for passage in docs.search(row["question"], 5)) for row in rows)
    low, high = binomtest(hits, len(rows)).proportion_ci(method="wilson")
    measured = f"{hits} of {len(rows)} ({low:.0%} to {high:.0%})"
    if name == OWN_QUESTIONS.name:  # too few, on too small a corpus, to hold to a target
        return Figure("Hits in the top five, on the built-in pages", measured)
    return Figure(f"Hits in the top five, {name}", measured, "at least 80%", hits >= 0.8 * len(rows))


def _is_hit(passage: docs.Passage, row: dict) -> bool:
    text = " ".join(passage.text.split())
    holds = any(" ".join(evidence.split()) in text for evidence in row["evidence"])
    return holds and passage.file in row["files"] and len(passage.text) <= 1500


def _changes(corpus: Path, questions: list[str]) -> Iterator[Figure]:
    files = sorted(_texts(corpus), key=lambda path: path.stat().st_size)
    files[-1].write_text(f"A new first paragraph.\n\n{files[-1].read_text('utf-8')}", "utf-8")
    started = time.perf_counter()
    _index(corpus)
    seconds = time.perf_counter() - started
    yield Figure("Re-index after an edit to the largest file", f"{seconds:.2f} s", "under 2 s", seconds < 2)
    for place, worker in {"a thread": threading.Thread, "another process": SPAWN.Process}.items():
        for path in files[::-10]:
            path.write_text(_varied(path.read_text("utf-8"), place[-4:]), "utf-8")
        updater = worker(target=_index, args=[corpus])
        updater.start()
        while updater.is_alive() and not docs.status().updating:
            time.sleep(0.01)
        times = []
        while updater.is_alive() or not times:
            times.append(_search(questions[len(times) % len(questions)]))
        name = f"Search during re-indexing by {place}, slowest of {len(times)}"
        yield _milliseconds(f"{name} (median {statistics.median(times) * 1000:.0f} ms)", max(times), 200)


def _tenfold(corpus: Path, questions: list[str]) -> Iterator[Figure]:
    results = []
    for copies in (1, 10):
        folder = Path(f"copies-{copies}")
        for copy in range(copies):
            for path in _texts(shutil.copytree(corpus, folder / str(copy))):
                path.write_text(_varied(path.read_text("utf-8"), f"v{copy}"), "utf-8")
        with ProcessPoolExecutor(1, SPAWN) as pool:
            results.append(pool.submit(_index_and_search, folder, questions).result())
    (small, _, _), (large, megabytes, search) = results
    measured = f"{large:.0f} s of CPU, {large / small:.1f} times as long"
    yield Figure("Ten times the corpus: indexing", measured, "linear (at most 12 times)", large <= 12 * small)
    yield Figure("Ten times the corpus: peak memory", f"{megabytes:.0f} MB", "under 1 GB", megabytes < 1000)
    yield _milliseconds("Ten times the corpus: warm search, median", search, 100)


def _index_and_search(folder: Path, questions: list[str]) -> tuple[float, float, float]:
    seconds = _index(folder)
    search = statistics.median(map(_search, questions))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, search


def _index(folder: Path) -> float:
    started = time.process_time()
    docs.index(folder, progress=lambda *_: None)
    return time.process_time() - started


def _search(question: str) -> float:
    started = time.perf_counter()
    docs.search(question)
    return time.perf_counter() - started


def _texts(folder: Path) -> list[Path]:
    return [path for path in Path(folder).rglob("*") if path.suffix in (".md", ".rst", ".txt")]


def _varied(text: str, mark: str) -> str:
    """`text` with `mark` after the last word of each paragraph, sentence and heading."""
    return re.sub(r"(?<=\w)(?=\.\s|\W*?\n\n|\n[=\-^~\"]{3})", f" {mark}", text)


def _milliseconds(name: str, seconds: float, limit: int) -> Figure:
    return Figure(name, f"{seconds * 1000:.0f} ms", f"under {limit} ms", seconds * 1000 < limit)
