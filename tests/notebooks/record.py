"""Makes the runs in `workbench/demo/recorded/`: `python -m tests.notebooks.record`.

Each notebook is run for real, up to its research run, against a scripted model that gives the turns below.
"""

import json
import os
import random
import re
import tempfile
from pathlib import Path

import nbformat

from tests.support.runs import execute
from tests.support.scripted import ScriptedModel, text_of, turn
from workbench.demo import recorded
from workbench.files import bundled
from workbench.runs import folders

_SLOPES = """\
from scipy import stats


def slope(rows):
    fit = stats.linregress(rows.anneal_c, rows.resistivity)
    margin = stats.t.ppf(0.975, len(rows) - 2) * fit.stderr
    return {"n": len(rows), "slope": fit.slope, "low": fit.slope - margin, "high": fit.slope + margin}


groups = {"all films": films, **dict(list(films.groupby("furnace")))}
slopes = pd.DataFrame.from_dict({name: slope(rows) for name, rows in groups.items()}, orient="index")
slopes.round(3)"""
_SCATTER = """\
import matplotlib.pyplot as plt

figure, axes = plt.subplots(figsize=(6, 3.4))
for name, rows in films.groupby("furnace"):
    axes.scatter(rows.anneal_c, rows.resistivity, s=16, label=f"{name} furnace")
    ends = [rows.anneal_c.min(), rows.anneal_c.max()]
    axes.plot(ends, np.polyval(np.polyfit(rows.anneal_c, rows.resistivity, 1), ends))
axes.set(xlabel="Annealing temperature (°C)", ylabel="Resistivity")
axes.legend(frameon=False)
plt.show()"""
DATAFRAME = [
    turn(
        "plan",
        'films.groupby("furnace").agg(["count", "mean"]).round(1)',
        thought="There are two furnaces. If they ran at different temperatures, a fit to all films would mislead.",
        plan=["Compare the furnaces", "Fit the slope, overall and within each furnace", "Plot the films"],
    ),
    turn(
        "next_step",
        _SLOPES,
        thought="The old furnace is hotter and gives higher resistivity: they are confounded.",
    ),
    turn(
        "next_step",
        _SCATTER,
        thought="The slope changes its sign within the furnaces. A plot should show why.",
    ),
    turn(
        "done",
        answer="No. Within each furnace, hotter annealing goes with **lower** resistivity: the slope per °C is "
        "-0.088 in the new furnace and -0.091 in the old one [cell 2].\n\n"
        "Over all films the slope is 0.061 [cell 2], but only because the old furnace both runs hotter and gives "
        "more resistive films [cell 1]. The temperatures were not assigned at random, so this is an association.",
    ),
]

_PROBLEMS = """\
import random

import pandas as pd

chance = random.Random(1)
rows = [(d, *(chance.randrange(10 ** (d - 1), 10**d) for _ in "ab")) for d in (2, 4) for _ in range(20)]
problems = pd.DataFrame(rows, columns=["digits", "a", "b"])
problems["product"] = problems.a * problems.b
problems.groupby("digits").head(2)"""
_ANSWERS = 'answer_questions(problems, "What is {a} times {b}? Reply with the number alone.", "answer");'
_SCORES = """\
given = pd.to_numeric(problems.answer.str.replace(",", ""), errors="coerce")
problems["score"] = (given == problems["product"]).astype(float).where(problems.answer.notna())
print(compare_scores(problems, by="digits"))"""
PROBE = [
    turn(
        "plan",
        _PROBLEMS,
        thought="Code can make the problems and their right answers, so no judge is needed.",
        plan=[
            "Make the problems",
            "Have the model answer them",
            "Score the answers and compare the two kinds",
        ],
    ),
    turn(
        "next_step", _ANSWERS, thought="One call for each problem, asking for a reply that is easy to read."
    ),
    turn("next_step", _SCORES, thought="A call that failed must count as missing, and not as wrong."),
    turn(
        "done",
        answer="Yes. The share of right answers is 1.000 with two digits and 0.400 with four: a difference of 0.600 "
        "(95% interval 0.333 to 0.781; Fisher's exact test, p = 4.51e-05) [cell 3].\n\n"
        "**The answers in this recording are simulated,** so this is no finding about a real model.",
    ),
]

_FIT = """\
import matplotlib.pyplot as plt
from scipy import stats

rows = ROWS
fit = stats.linregress(rows.humidity, rows.offset)
record_result("slope", fit.slope, error=fit.stderr, unit="mV/%", p=fit.pvalue)"""
_PLOT = """
plt.figure(figsize=(5, 3))
plt.plot(rows.humidity, rows.offset, ".", rows.humidity, fit.intercept + fit.slope * rows.humidity)
plt.gca().set(xlabel="Humidity (%)", ylabel="Offset (mV)")
plt.show()"""
DRIFT = [
    turn(
        "act",
        'import pandas as pd\n\nlog = pd.read_csv("sensor-1.csv")\nlog.head()',
        thought="First, a look at the log.",
    ),
    turn(
        "continue",
        _FIT.replace("ROWS", "log").partition("\n")[2],
        thought="A straight line will show any dependence.",
    ),
    turn("done", answer="Yes. The offset rises with humidity by {{slope}} (p = {{slope.p}})."),
    turn(
        "continue",
        _FIT.replace("ROWS", 'log[log.door == "shut"]') + _PLOT,
        thought="The same fit, on the readings with the door shut.",
    ),
    turn(
        "done",
        answer="The log shows no dependence. With the door shut, the slope is {{slope}} (p = {{slope.p}}).",
    ),
]


def _simulated_answer(request):
    """Nearly always right with two digits, and mostly wrong in a middle digit with four."""
    asked = re.fullmatch(r"What is (\d+) times (\d+)\?.*", text_of(request).strip())
    if not asked:
        return None
    product = int(asked[1]) * int(asked[2])
    is_right = random.Random(product).random() < (0.95 if len(asked[1]) == 2 else 0.4)
    return str(product if is_right else product + 10 ** len(asked[1]) // 10)


def record(notebook_name, turns, *names):
    """`names` are for the notebook's runs, in order."""
    notebook = nbformat.read(bundled("notebooks") / notebook_name, 4)
    runs = [n for n, cell in enumerate(notebook.cells) if re.search("(?m)^(run|mended) = ", cell.source)]
    del notebook.cells[runs[len(names) - 1] + 1 :]
    for cell in notebook.cells:
        cell.source = re.sub(r'recorded.model\(".+?"\)', '"compatible:scripted"', cell.source)
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(model.settings, WORKBENCH_HOME=scratch)
        model.respond = _simulated_answer
        model.script(*turns)
        execute(notebook, scratch)
        here = json.dumps(str(Path(scratch).resolve()))[1:-1]
        for name, run in zip(reversed(names), folders.all_in(Path(scratch, "output")), strict=True):
            target = Path(recorded.__file__).with_name(name)
            target.mkdir(exist_ok=True)
            for file in run.glob("*.jsonl"):
                text = file.read_text("utf-8").replace(here, "/example")
                text = text.replace(json.dumps(str(Path.home())), '"/example"')
                (target / file.name).write_text(text, "utf-8")


if __name__ == "__main__":
    record("01-your-dataframe.ipynb", DATAFRAME, "dataframe")
    record("02-probing-a-model.ipynb", PROBE, "probe")
    record("07-challenge-branch-apply.ipynb", DRIFT, "drift", "drift-mended")
