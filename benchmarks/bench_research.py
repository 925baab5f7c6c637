"""The research tools: the speed and memory of maps, and the error rates of the category finder.

Maps ask a scripted server, in another process on loopback, as the `compatible` provider and then through OpenAI's
SDK. The first map with that SDK also imports it, and is timed apart. Memory is the peak that tracemalloc sees, in
a pass of its own.

The error rates come from seeded trials of `ideate_categories` itself, with the model replaced by a function
that proposes five categories and sorts without error. Each category holds a random 30% of the rows. On noise,
any category returned is a false finding. The planted one scores 0.3 where other rows score 0.7, as coin flips.
"""

import contextlib
import io
import math
import multiprocessing
import os
import re
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.figure import Figure
from tests.support.scripted import ScriptedModel, text_of
from workbench.calls import recorder
from workbench.tools import compare_scores, ideate_categories, map_dataframe

TRIALS = 300
TITLES = "ABCDE"


def measure() -> Iterator[Figure]:
    with _server():
        seconds = _seconds(100, "slow")
        yield Figure("100 rows at 200 ms a reply", f"{seconds:.2f} s", "under 2 s", seconds < 2)
        first, seconds = (_seconds(100, "slow", "openai:gpt-4.1") for _ in range(2))
        yield Figure("The same through OpenAI's SDK", f"{seconds:.2f} s", "under 2 s", seconds < 2)
        yield Figure("The same, with the import of that SDK", f"{first:.2f} s")
        yield _flat("Time per row, recorded", lambda rows: 1000 * _seconds(rows, "quick"), "ms")
        yield _flat("Peak memory per row, recorded", _peak_kilobytes, "kB")
    allowed = 0.05 + 1.96 * math.sqrt(0.05 * 0.95 / TRIALS)
    for name, noise in [
        ("coin flips", lambda rng, inside: rng.random(100) < 0.5),
        ("skewed grades", lambda rng, inside: np.round(rng.beta(5, 0.5, 100), 1)),
    ]:
        rate = np.mean([bool(_found(seed, 100, noise)) for seed in range(TRIALS)])
        yield Figure(
            f"False findings on noise ({name}), {TRIALS} trials", f"{rate:.1%}", "at most 5%", rate <= allowed
        )

    def planted(rng: np.random.Generator, inside: np.ndarray) -> np.ndarray:
        return rng.random(200) < 0.7 - 0.4 * inside

    power = np.mean(["A" in _found(seed, 200, planted) for seed in range(TRIALS)])
    yield Figure(f"Planted category found, {TRIALS} trials", f"{power:.1%}", "at least 80%", power >= 0.8)
    yield Figure(
        "True difference inside the 95% interval, 30 paired items, 1,000 trials", f"{_coverage():.1%}"
    )


def _serve(connection: Any) -> None:
    with ScriptedModel() as model:
        model.respond = lambda request: time.sleep(0.2 if "slow" in text_of(request) else 0) or "An answer."
        connection.send({**model.settings, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused"})
        connection.recv()


@contextlib.contextmanager
def _server() -> Iterator[None]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    with mock.patch.dict(os.environ, ours.recv()):
        yield
    ours.send("stop")
    process.join()


def _seconds(rows: int, pace: str, model: str | None = None) -> float:
    frame = pd.DataFrame({"question": [f"A {pace} question, number {row}?" for row in range(rows)]})
    with recorder.using(recorder.Recorder(Path.cwd())), contextlib.redirect_stderr(io.StringIO()):
        began = time.perf_counter()
        map_dataframe(frame, "{question}", "answer", model)
        seconds = time.perf_counter() - began
    assert frame["answer"].count() == rows
    return seconds


def _peak_kilobytes(rows: int) -> float:
    tracemalloc.start()
    _seconds(rows, "quick")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1000


def _flat(name: str, total: Callable[[int], float], unit: str) -> Figure:
    small, large = (total(rows) / rows for rows in (1000, 10_000))
    measured = f"{small:.2f} {unit} at 1,000 rows, {large:.2f} {unit} at 10,000"
    return Figure(name, measured, "flat (within 1.5 times)", large <= 1.5 * small)


def _perfect_model(prompt: str, *, parse: Callable[[Any], Any], **_: Any) -> Any:
    if item := re.search(r"<item>\n(.*)\n</item>", prompt):
        return parse({str(number): 10 * (title in item[1]) for number, title in enumerate(TITLES, 1)})
    return parse({"categories": [{"title": title, "description": f"Has {title}."} for title in TITLES]})


def _found(
    seed: int, rows: int, scores: Callable[[np.random.Generator, np.ndarray], np.ndarray]
) -> list[str]:
    rng = np.random.default_rng(seed)
    inside = np.array([rng.permutation(rows) < 0.3 * rows for _ in TITLES])
    items = [f"{seed}-{row} " + "".join(np.array(list(TITLES))[inside[:, row]]) for row in range(rows)]
    frame = pd.DataFrame({"question": items, "score": scores(rng, inside[0])})
    with (
        mock.patch("workbench.models.complete_json", _perfect_model),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        return ideate_categories(frame, highlow="low")["title"].tolist()[1:]


def _coverage() -> float:
    rng = np.random.default_rng(0)
    results = [compare_scores(rng.random(30) < 0.8, rng.random(30) < 0.7) for _ in range(1000)]
    return float(np.mean([result.ci_low <= 0.1 <= result.ci_high for result in results]))
