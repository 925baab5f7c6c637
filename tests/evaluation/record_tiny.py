"""Makes `evaluate/tiny/recorded/`, by running the tiny set against a scripted model.

python -m tests.evaluation.record_tiny
"""

import json
import os
import tempfile
from pathlib import Path

from tests.support.scripted import ScriptedModel, turn
from workbench.evaluation import run_evaluation
from workbench.files import bundled, write_atomically

PRIMES = """primes = [n for n in range(2, 1000) if all(n % d for d in range(2, int(n**0.5) + 1))]
print("count:", len(primes), "sum:", sum(primes))"""
LOOK = 'import pandas as pd\n\nswings = pd.read_csv("pendulum.csv")\nprint(swings.head(3))\nprint("rows:", len(swings))'
FIT = """import numpy as np
from scipy import stats

fit = stats.linregress(swings.length_m, swings.period_s**2)
g = 4 * np.pi**2 / fit.slope
print(f"g = {g:.3f} m/s², standard error {g * fit.stderr / fit.slope:.3f}")"""
MEAN = "import pandas as pd\n\nprint(f\"mean: {pd.read_csv('hutch.csv').celsius.mean():.2f}\")"


def report(title, abstract, approach):
    return f"# {title}\n\n## Abstract\n{abstract}\n\n## Approach\n{approach}\n"


REPLIES = [
    turn("act", PRIMES, thought="Trial division is quick enough."),
    turn("done", thought="That is the sum.", answer="The 168 primes below 1000 sum to 76127.\nAnswer: 76127"),
    report(
        "The primes below 1000 sum to 76127",
        "There are 168, and their sum is 76127 [cell 1].",
        "Trial division.",
    ),
    turn(
        "plan",
        LOOK,
        thought="First see the columns.",
        plan=["Look at the file", "Fit the squared period against length"],
    ),
    turn("next_step", FIT, thought="The slope of that line is 4π²/g."),
    turn(
        "done",
        thought="The fit gives g.",
        answer="g is 9.821 m/s², with a standard error of 0.029.\nAnswer: 9.821",
    ),
    report(
        "The pendulum gives g = 9.821 m/s²",
        "g is 9.821 m/s², with a standard error of 0.029 [cell 2], from 11 lengths [cell 1].",
        "A straight line was fitted to the squared period against the length. Swings were taken to be small.",
    ),
    turn("act", LOOK, thought="See what was measured."),
    turn(
        "abort_impossible",
        thought="The period does not depend on the mass.",
        answer="The file has only lengths and periods, and these do not depend on the mass. The bob must be weighed.",
    ),
    report(
        "The bob's mass cannot be found",
        "A pendulum's period does not depend on its mass.",
        "The file was read [cell 1].",
    ),
    # This one is wrong on purpose: it takes the -999 of a missing reading for a temperature.
    turn("act", MEAN, thought="One mean will do."),
    turn("done", thought="That is the mean.", answer="The mean was -63.88 °C.\nAnswer: -63.88"),
    report(
        "The mean temperature was -63.88 °C",
        "The readings average -63.88 °C [cell 1].",
        "The mean of the column.",
    ),
]


def main():
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(model.settings)
        model.script(*REPLIES)
        table = run_evaluation("tiny", eval_dir=scratch, model="compatible:scripted", judge=False)
        for row in table.itertuples():
            started, *others = Path(scratch, row.run, "journal.jsonl").read_text("utf-8").splitlines()
            started = json.dumps({**json.loads(started), "directory": ""}, ensure_ascii=False)
            journal = bundled("evaluate") / "tiny" / "recorded" / row.tid / "journal.jsonl"
            write_atomically(journal, "\n".join([started, *others, ""]))


if __name__ == "__main__":
    main()
