"""FOXDEN: questions without a model, completeness under the node's cap, 10,000 datasets, and a preview.

Everything runs against the stand-ins on loopback.

- Questions: one counts if its intent and its set of DIDs are exactly right. The bundled 30 were written and
  labelled by the model that wrote the parser, so they guard against regressions and prove little more.
  FOXDEN_QUESTIONS names another file (JSON lines with `question`, `intent` and `dids`), and FOXDEN_TRIPLES the
  graphs that it is about (JSON: triples by graph IRI).
- Completeness: a word that 500 of 1,000 generated datasets hold, found by the node's search and by `find`.
- Scale: generated datasets on 10 beamlines. The first question reads the node, and its CPU time includes the
  stand-in's. A follow-up is the slowest of four kinds, each the median of three, with its text.
- Preview: a middle frame of a sparse, contiguous 5 GB stack of 2,048 × 2,048 counts, as a tree and a PNG, in a new
  process. The time is that of the first preview, after imports; the memory is the whole process's peak.

To see each miss, or to score a model: python -m benchmarks.bench_foxden QUESTIONS [TRIPLES [MODEL]]
"""

import contextlib
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks.figure import Figure
from workbench.demo.foxden import StandInFoxden
from workbench.demo.node import StandInNode, store
from workbench.errors import WorkbenchError
from workbench.tools import foxden

QUESTIONS = Path(__file__).with_name("foxden_questions.jsonl")
BEAMLINES = 10
FOLLOW_UPS = [
    "only those from 2025-1",
    "which of them are above 40 keV?",
    "how many?",
    "only the zirconai ones",
]


@contextlib.contextmanager
def serving(graphs: store.Graphs | None) -> Iterator[StandInNode]:
    with StandInNode(graphs) as node, mock.patch.dict(os.environ, node.settings):
        yield node


def misses(questions: Path, triples: Path | None, model: str = "heuristic") -> tuple[list[str], int]:
    """A line for each question that is answered wrongly, and how many questions there are."""
    cases = [json.loads(line) for line in questions.read_text("utf-8-sig").splitlines() if line.strip()]
    wrong = []
    with serving(json.loads(triples.read_bytes()) if triples else None):
        for case in cases:
            try:
                answer = foxden.ask(case["question"], model=model, allow_actions=False)
            except WorkbenchError as error:
                wrong.append(f"{case['question']}\n  {error}")
                continue
            found, expected = {foxden.metadata(graph).did for graph in answer.graphs}, set(case["dids"])
            if found != expected or answer.status != "ok" or answer.plan.intent != case["intent"]:
                difference = f"missing {sorted(expected - found)}, extra {sorted(found - expected)}"
                wrong.append(f"{case['question']} ({case['intent']})\n  {answer.plan!r}\n  {difference}")
    return wrong, len(cases)


def generated(count: int) -> store.Graphs:
    return {store.graph_of(record["did"]): store.ingest(record) for record in generated_records(count)}


def generated_records(count: int) -> Iterator[dict]:
    for n in range(count):
        material = "zirconia" if n % 2 else ["quartz", "apatite", "calcite"][n % 3]
        beamline, cycle = f"{n // 2 % BEAMLINES}c", f"{2024 + n % 3}-{1 + n // 3 % 3}"
        named = {
            "beamline": beamline,
            "btr": f"user-{n // 20}-a",
            "cycle": cycle,
            "sample_name": f"piece-{n}",
        }
        yield {
            "did": "".join(f"/{name}={value}" for name, value in named.items()),
            **named,
            "sample_common_name": material,
            "technique": ["powder_diffraction", "Tomography", "SAXS"][n % 3],
            "pi": f"Person {n // 100}",
            "detectors": ["eiger_4M", "pilatus_6M"][n % 2],
            "beam_energy": 5 + n % 900 / 10,
            "in_situ": n % 4 == 0,
            "date": f"{cycle[:4]}-03-{1 + n % 28:02}T{n % 24:02}:00:00Z",
            "data_location_raw": f"/raw/{cycle}/{n}",
        }


def completeness() -> Figure:
    with serving(generated(1000)) as node, contextlib.redirect_stderr(io.StringIO()):
        with urllib.request.urlopen(f"{node.url}/sparql?search=zirconia") as reply:
            capped = {binding["g"]["value"] for binding in json.load(reply)["results"]["bindings"]}
        found = len(foxden.find("zirconia"))
    measured = f"{found} of 500; the node's search finds {len(capped)}"
    return Figure("Datasets found where the node's search is capped", measured, "all", found == 500)


def scale(count: int) -> tuple[int, float, float]:
    """The requests and CPU seconds of a first question, and the seconds of a follow-up."""

    def follow_up(question: str) -> float:
        started = time.perf_counter()
        assert foxden.ask(question, first, model="heuristic").text
        return time.perf_counter() - started

    with serving(generated(count)) as node:
        started = time.process_time()
        first = foxden.ask("zirconia datasets", model="heuristic")
        reading = time.process_time() - started
        assert len(first.table) == count // 2
        slowest = max(statistics.median(follow_up(question) for _ in range(3)) for question in FOLLOW_UPS)
        return len(node.requests), reading, slowest


def own_search(count: int) -> Figure:
    with (
        StandInFoxden(generated_records(count)) as services,
        mock.patch.dict(os.environ, services.settings, WORKBENCH_FOXDEN_SOURCE="foxden"),
    ):
        started = time.process_time()
        assert len(foxden.ask("zirconia datasets", model="heuristic").table) == count // 2
        measured = f"{time.process_time() - started:.1f} s, {len(services.requests)} requests"
    return Figure(f"First question on {count:,} records of FOXDEN's own search", measured)


PREVIEW = """
import sys, time, h5py, matplotlib.figure, matplotlib.backends.backend_agg
from workbench.tools import foxden
started, cpu = time.perf_counter(), time.process_time()
preview = foxden.preview(sys.argv[1], frame=300)
assert "image/png" in preview._repr_html_() and preview.shown.values.max() == 60_000
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - started, time.process_time() - cpu, int(peak.split()[1]) * 1024 / 1e6)
"""


def preview() -> Figure:
    import h5py
    import numpy as np

    with tempfile.TemporaryDirectory() as folder:
        with h5py.File(path := Path(folder, "stack.h5"), "w") as file:
            frame = np.random.default_rng(0).poisson(20, (2048, 2048))
            frame[1000, 1001] = 60_000
            file.create_dataset("frames", (600, 2048, 2048), "uint16", fill_time="never")[300] = frame
        assert path.stat().st_size > 5e9
        seconds, cpu, megabytes = map(
            float, subprocess.check_output([sys.executable, "-c", PREVIEW, path]).split()
        )
    measured, met = (
        f"{seconds:.2f} s ({cpu:.2f} s of CPU), {megabytes:.0f} MB",
        seconds < 1 and megabytes < 200,
    )
    return Figure("Previewing one frame of a 5 GB HDF5 file", measured, "under 1 s and 200 MB", met)


def named_file(variable: str) -> Path | None:
    # A benchmark runs in a scratch directory; PWD is still the one in which it was started.
    return Path(os.environ.get("PWD", ""), os.environ[variable]) if os.environ.get(variable) else None


def measure() -> Iterator[Figure]:
    sets = [("bundled questions", QUESTIONS, None)]
    if outside := named_file("FOXDEN_QUESTIONS"):
        sets.append((f"questions in {outside.name}", outside, named_file("FOXDEN_TRIPLES")))
    for name, questions, triples in sets:
        wrong, total = misses(questions, triples)
        right = total - len(wrong)
        yield Figure(
            f"Exactly right with no model: {name}", f"{right} of {total}", "90%", right >= 0.9 * total
        )
    yield completeness()
    (few, small, _), (many, large, follow_up) = scale(1000), scale(10_000)
    requests = f"{few} and {many}, on {BEAMLINES} beamlines"
    yield Figure("Requests for 1,000 and 10,000 datasets", requests, "the same", few == many)
    growth = f"{small:.2f} s and {large:.2f} s: {large / small:.1f} times"
    yield Figure(
        "First question on 1,000 and 10,000 datasets", growth, "linear: under 15 times", large < 15 * small
    )
    yield Figure("Follow-up on 10,000 datasets", f"{follow_up:.3f} s", "under 0.3 s", follow_up < 0.3)
    yield own_search(10_000)
    yield preview()


if __name__ == "__main__":
    paths = [Path(argument) for argument in sys.argv[1:3]]
    lines, asked = misses(paths[0] if paths else QUESTIONS, paths[1] if paths[1:] else None, *sys.argv[3:4])
    print(*lines, f"{asked - len(lines)} of {asked} exactly right", sep="\n")
