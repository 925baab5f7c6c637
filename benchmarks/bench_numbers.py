"""How well made-up figures in a report are told from true ones, and how long checking and rendering take.

The reports are that of the example of release 0.1.0, and the five in `benchmarks/reports/`. Each
of those files has a task, cells and a report. The cells run here, on seeded synthetic data, and a model wrote
the report from their output. That every figure in the reports is true is model-labelled.

A made-up figure has three random significant digits. It takes the place of a random true figure, and keeps
that figure's magnitude, sign, unit and citation, which is the hardest case: the cell cited is full of values
of that size. A draw that is the true figure again is repeated. The trial is also made with every citation
removed, as from a model that ignores the instruction.

`python -m benchmarks.bench_numbers FOLDER` measures the reports of the run folders under FOLDER instead. It takes
every figure in them for true, so read those that it lists as flagged. A result is any number of the abstract or
the conclusion that was not typed in the task or in code.
"""

import math
import random
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import Figure
from workbench.kernel.here.kernel import HereKernel
from workbench.kernel.interface import CellCallbacks, CellRequest
from workbench.kernel.outputs import Outcome, Output
from workbench.runs import events, journal, numbers, report, results
from workbench.runs.history import History
from workbench.runs.numbers import drafts
from workbench.runs.numbers.trace import Checked, Tracer

HERE = Path(__file__).resolve().parent
PLANTED = 200
_CLAIMS = re.compile(r"^#+ +(?:abstract|conclusions?)\b.*?(?=^#|\Z)", re.I | re.M | re.S)
_MANTISSA = re.compile(r"[0-9][0-9,]*(?:\.[0-9]+)?")


def study(path: Path) -> History:
    """Run the cells of a file in `reports/`, and take its report as the draft."""
    work, _, draft = path.read_text("utf-8").partition("\n---\n")
    history = History(events.Started(task=work.partition("\n")[0], model="recorded:benchmark"))
    kernel = HereKernel()
    for cell, code in enumerate(re.findall(r"```python\n(.*?)\n```", work, re.DOTALL), 1):
        history.add(events.Turn(reply="", move=events.Move(thought="", decision="continue", code=code)))
        history.add(events.CellStarted(cell=cell, code=code))
        callbacks = CellCallbacks(
            lambda output, cell=cell: history.add(events.CellShowed(cell=cell, output=output))
        )
        outcome = kernel.run(CellRequest(cell, code, timeout=120), callbacks)
        history.add(events.CellFinished(cell=cell, outcome=outcome))
    kernel.close()
    history.add(events.Ended(result="done", summary=""))
    history.add(events.Drafted(reply=draft))
    return history


def made_up(written: str, chance: random.Random) -> str:
    mantissa = _MANTISSA.search(written)[0]
    value = float(mantissa.replace(",", ""))
    place = math.floor(math.log10(value)) - 2
    while (digits := chance.randrange(100, 1000)) == round(value / 10**place):
        pass
    return written.replace(mantissa, f"{digits * 10**place:,.{max(0, -place)}f}", 1)


def flagged(reports: list[tuple[Tracer, str]], seed: int) -> int:
    chance = random.Random(seed)
    places = [
        (tracer, draft, trace)
        for tracer, draft in reports
        for trace in tracer.trace(draft, "report")
        if trace.number.status == "computed" and trace.quantity.spellings[0] and not trace.quantity.p_value
    ]
    count = 0
    for tracer, draft, true in chance.choices(places, k=PLANTED):
        planted = draft[: true.start] + made_up(draft[true.start : true.end], chance) + draft[true.end :]
        verdicts = {trace.start: trace.number.status for trace in tracer.trace(planted, "report")}
        count += verdicts.get(true.start) == "untraced"
    return count


def long_run(like: History) -> History:
    """300 cells that each print 20 KB of numbers, and a report none of which they bear out."""
    chance, history = random.Random(0), History(like.task)
    for cell in range(1, 301):
        text = "\n".join(" ".join(f"{-chance.random() * 1e9:.1f}" for _ in range(8)) for _ in range(192))
        history.add(events.Turn(reply="", move=events.Move(thought="", decision="continue", code="f()")))
        history.add(events.CellStarted(cell=cell, code="f()"))
        history.add(events.CellShowed(cell=cell, output=Output(kind="stdout", text=text)))
        history.add(events.CellFinished(cell=cell, outcome=Outcome(status="ok")))
    history.add(events.Ended(result="done", summary="It is 93.1%."))
    history.add(events.Drafted(reply=like.drafts[-1]))
    return history


def seconds(work) -> str:
    start = time.process_time()
    work()
    return f"{time.process_time() - start:.2f} s of CPU"


def in_folder(folder: Path) -> Iterator[Figure]:
    histories = [journal.read(path.parent) for path in sorted(folder.rglob(journal.FILE_NAME))]
    reports = [
        (history, Tracer(history), drafts.final(history.drafts)) for history in histories if history.drafts
    ]
    if not reports:
        sys.exit(f"No run under {folder} has a report.")
    claims, true = [], []
    for history, tracer, draft in reports:
        true += Checked(draft, "report", history, tracer).numbers
        claimed = Checked("\n".join(_CLAIMS.findall(draft)), "report", history, tracer).numbers
        claims += [number.status for number in claimed if number.status != "stated"]
    placed = claims.count("placed")
    name = f"Results placed, in {len(reports)} reports"
    yield Figure(
        name, f"{placed} of {len(claims)}", "at least 80%", bool(claims) and placed >= 0.8 * len(claims)
    )
    wrong = [number for number in true if number.status in ("untraced", "accepted")]
    yield Figure(
        "True figures flagged", f"{len(wrong)} of {len(true)}", "at most 1%", len(wrong) <= 0.01 * len(true)
    )
    yield from (Figure(f"Flagged: {number.text}", number.sentence) for number in wrong)
    # As if the model had typed each result, since one that is placed cannot be made up.
    caught = flagged(
        [(tracer, results.place(draft, history).opaque) for history, tracer, draft in reports], 0
    )
    yield Figure(
        "Made-up figures flagged", f"{caught} of {PLANTED}", "at least 98%", caught >= 0.98 * PLANTED
    )


def measure() -> Iterator[Figure]:
    histories = [study(path) for path in sorted((HERE / "reports").glob("*.md"))]
    histories += [
        journal.read(path.parent) for path in HERE.parent.glob("tests/formats/example-*/journal.jsonl")
    ]
    cited = [(Tracer(history), drafts.final(history.drafts)) for history in histories]
    caught = flagged(cited, seed=0)
    name = f"Made-up figures flagged, in {len(cited)} reports"
    yield Figure(name, f"{caught} of {PLANTED}", "at least 98%", caught >= 0.98 * PLANTED)
    more = sum(flagged(cited, seed) for seed in range(1, 11))
    yield Figure("The same, over ten more seeds", f"{more / (10 * PLANTED):.1%}")

    true = [trace.number.status for tracer, draft in cited for trace in tracer.trace(draft, "report")]
    wrong = true.count("untraced")
    yield Figure("True figures flagged", f"{wrong} of {len(true)}", "at most 1%", wrong <= 0.01 * len(true))

    uncited = [(tracer, re.sub(r" ?\[cells? [^\]]*\]|!\[.*", "", draft)) for tracer, draft in cited]
    yield Figure("Made-up figures flagged, with no citations", f"{flagged(uncited, seed=0)} of {PLANTED}")

    long = long_run(histories[0])
    yield Figure("Checking a report", seconds(lambda: numbers.check(histories[0])))
    yield Figure("Checking against 300 cells of 20 KB", seconds(lambda: numbers.check(long)))
    with tempfile.TemporaryDirectory() as folder:
        for name in ("Rendering a report, with imports", "Rendering it again"):
            yield Figure(name, seconds(lambda: report.render(Path(folder), histories[0])))
        yield Figure("Its HTML, with one figure", f"{Path(folder, 'report.html').stat().st_size // 1000} KB")


if __name__ == "__main__":
    for figure in in_folder(Path(sys.argv[1])):
        print(*(part for part in vars(figure).values() if part not in ("", None)), sep=" | ", flush=True)
