"""How many planted flaws a challenge finds, how often it faults sound work, and what it costs beside a verify.

Each analysis is really run, with a scripted model that proposes its cells, and then challenged.
`python -m benchmarks.bench_challenge FILE… [-k WORD]` runs other sets, and prints each outcome.

A set is a TOML file of `[[analysis]]` tables:

    name       what to call it
    expect     "sound", or the kind of finding that it should get, such as "shuffled"
    task       the user's words
    setup      Python that writes the input files in the current directory; `np`, `pd` and a seeded `rng` are there
    variables  optional: names that `setup` binds, which the cells find as the user's variables
    cells      a list of the cells' code
    summary    optional: the answer, with `{{result}}`, or `<<expression>>` for a number as the model would copy it,
               such as `<<mean:.2f>>`
"""

import argparse
import contextlib
import os
import re
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import workbench
from benchmarks.figure import Figure
from tests.support.runs import cells
from tests.support.scripted import ScriptedModel, turn
from workbench.agent import kernel_pool

SETS = Path(__file__).with_name("analyses")
TIMED = "five cells"


def read(*paths: Path) -> list[dict[str, Any]]:
    return [analysis for path in paths for analysis in tomllib.loads(path.read_text("utf-8"))["analysis"]]


def perform(analysis: dict[str, Any], model: ScriptedModel, **options: Any) -> Any:
    """Make the analysis's inputs in the current directory, and run it in this process."""
    made = {"np": np, "pd": pd, "rng": np.random.default_rng(1)}
    exec(analysis.get("setup", ""), made)
    namespace = vars(sys.modules["__main__"])
    given = {name: made[name] for name in analysis.get("variables", ())}
    namespace.update(given)
    turns = iter(cells(*analysis["cells"]))

    def respond(_: Any) -> Any:
        def copied(found: re.Match[str]) -> str:
            return str(eval(f'f"""{{{found[1]}}}"""', namespace))

        return next(turns, None) or turn(
            "done", answer=re.sub("<<(.+?)>>", copied, analysis.get("summary", "Done."))
        )

    model.respond = respond
    try:
        run = workbench.run_panda(analysis["task"], kernel="here", quiet=True, **options)
    finally:
        for name in given:
            del namespace[name]
    assert run.result == "done", run
    return run


def outcomes(analyses: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], Any, float]]:
    """Each analysis with its challenge, and the seconds that took."""
    for analysis in analyses:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), ScriptedModel() as model:
            os.environ.update(model.settings)
            run, began = perform(analysis, model), time.perf_counter()
            yield analysis, workbench.challenge(run.folder), time.perf_counter() - began
    kernel_pool.release()


def figures(name: str, results: list[tuple[dict[str, Any], Any, float]]) -> Iterator[Figure]:
    flawed = [
        ({f.kind for f in outcome.findings}, a["expect"])
        for a, outcome, _ in results
        if a["expect"] != "sound"
    ]
    sound = [outcome for analysis, outcome, _ in results if analysis["expect"] == "sound"]
    found, exact = sum(bool(kinds) for kinds, _ in flawed), sum(kind in kinds for kinds, kind in flawed)
    faulted, blind = sum(bool(o.findings) for o in sound), sum(o.ok is None for o in sound)
    if flawed:
        measured = f"{found} of {len(flawed)} ({exact} as the expected kind)"
        yield Figure(f"Flaws found: {name}", measured, "≥ 85%", found >= 0.85 * len(flawed))
    if sound:
        measured = f"{faulted} of {len(sound)} ({blind} had nothing to test)"
        yield Figure(f"Sound analyses with a finding: {name}", measured, "≤ 5%", faulted <= 0.05 * len(sound))


def cost() -> Figure:
    [analysis] = [analysis for analysis in read(SETS / "development.toml") if analysis["name"] == TIMED]
    seconds: dict[Any, float] = {}
    with ScriptedModel() as model:
        os.environ.update(model.settings)
        run = perform(analysis, model)
    for check in (workbench.verify, workbench.challenge) * 2:
        began = time.perf_counter()
        outcome = check(run.folder)
        seconds[check] = min(seconds.get(check, np.inf), time.perf_counter() - began)
    verify, challenge = seconds.values()
    measured = f"{challenge / verify:.1f} ({challenge:.1f} s, {outcome.replays} replays)"
    return Figure("Challenge of five cells, in verifies", measured, "≤ 4", challenge <= 4 * verify)


def measure() -> Iterator[Figure]:
    yield cost()
    for path in sorted(SETS.glob("*.toml")):
        yield from figures(path.stem, list(outcomes(read(path))))


def _main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("-k", default="", help="only the analyses whose names match this regular expression")
    arguments, results = parser.parse_args(), []
    for analysis, outcome, seconds in outcomes(
        [a for a in read(*arguments.sets) if re.search(arguments.k, a["name"])]
    ):
        results.append((analysis, outcome, seconds))
        is_right = bool(outcome.findings) == (analysis["expect"] != "sound")
        print(
            f"{'right' if is_right else 'WRONG'}: {analysis['name']} ({analysis['expect']}), {seconds:.1f} s"
        )
        print("    " + repr(outcome).replace("\n", "\n    "), flush=True)
    for figure in figures("these", results):
        print(f"{figure.name}: {figure.measured}")


if __name__ == "__main__":
    _main()
