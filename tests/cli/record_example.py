"""Makes `output/example/`: `python -m tests.cli.record_example`.

The cells run for real, against a scripted model that gives the replies below. A language model wrote them.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import workbench
from tests.support.scripted import ScriptedModel, turn
from workbench.files import bundled
from workbench.runs import derived_files, report
from workbench.runs.journal import Journal

TASK = (
    "Michelson measured the speed of light in air 100 times in 1879 (michelson_1879.csv). The accepted value on "
    "his scale is 299,734.5 km/s. Can random error explain how far off he was?"
)
_LOAD = """\
import pandas as pd

runs = pd.read_csv("michelson_1879.csv")
print(runs.shape)
runs.head()"""
_LOAD_AGAIN = """\
runs = pd.read_csv("michelson_1879.csv", comment="#")
print("missing:", runs.speed.isna().sum())
record_result("measurements", len(runs))
runs.groupby("series").speed.agg(["count", "mean", "std"]).round(1)"""
_COMPARE = """\
from scipy import stats

ACCEPTED = 299_734.5
runs["offset"] = runs.speed - ACCEPTED
naive = stats.ttest_1samp(runs.offset, 0)
record_result("offset_if_independent", runs.offset.mean(), error=runs.offset.sem(),
              interval=naive.confidence_interval(), unit="km/s")
record_result("scatter_of_one_run", round(runs.offset.std()), unit="km/s")
record_result("runs_too_high", (runs.offset > 0).sum())"""
_BY_SERIES = """\
series = runs.groupby("series").offset
anova = stats.f_oneway(*[values for _, values in series])
record_result("correlation_with_next_run", round(runs.offset.autocorr(), 2))
record_result("F_between_series", round(anova.statistic, 2), p=anova.pvalue)

means = series.mean()
cautious = stats.ttest_1samp(means, 0)
low, high = cautious.confidence_interval()
record_result("offset", means.mean(), error=means.sem(), interval=(low, high), unit="km/s", p=cautious.pvalue)

samples = {"Single runs": runs.offset, "Series means": means, "Series means, without the first": means.iloc[1:]}
estimates = pd.DataFrame(
    [(name, len(values), values.mean(), values.sem()) for name, values in samples.items()],
    columns=["Observations", "n", "Offset (km/s)", "Offset (km/s)_error"],
)
record_result("estimates", estimates)
estimates.to_csv("estimates.csv", index=False)"""
_PLOT = """\
import matplotlib.pyplot as plt

fig, ax = plt.subplots(figsize=(8, 4))
ax.axhspan(low, high, color="tab:blue", alpha=0.12, label="95% interval of the mean")
ax.plot(runs.index + 1, runs.offset, "o", color="tab:blue", markersize=4, label="Run")
for number, group in runs.groupby("series"):
    ax.hlines(group.offset.mean(), group.index.min() + 1, group.index.max() + 1, color="tab:orange",
              linewidth=2.5, label="Series mean" if number == 1 else None)
ax.axhline(0, color="black", linewidth=1, label="Accepted value")
ax.set(xlabel="Run, in order of measurement", ylabel="Measured − accepted (km/s)",
       title="Michelson's runs of 1879 scatter around the wrong value")
ax.spines[["top", "right"]].set_visible(False)
ax.legend(frameon=False, ncols=2, loc="upper right")
plt.show()"""
_REPORT = """\
# Random error cannot explain Michelson's 1879 speed of light

## Abstract
Random error cannot explain how far off Michelson was. Of his {{measurements}} runs, {{runs_too_high}} lie above \
the accepted value, and their mean is too high by {{offset}}. Allowing for dependence between runs, the 95% \
interval of that offset is {{offset.interval}}, well clear of zero.

## Introduction
In 1879 Michelson measured the speed of light in air. On his scale the accepted value is 299,734.5 km/s. If random \
error alone were at work, his runs would scatter around that value, and their mean would lie within its \
uncertainty of it.

## Approach
The file holds five series of 20 consecutive runs, none missing [cell 2]. The offset of their mean from the \
accepted value was estimated with a t interval, first treating runs as independent. Because consecutive runs may \
share their errors, it was estimated again from the series means, with and without the first series, which stands out.

![Runs, mean and standard deviation of each series, in km/s](table:2)

## Results
A single run scatters by {{scatter_of_one_run}}. If the runs were independent, the offset would be \
{{offset_if_independent}}.

![Each run's offset from the accepted value, with the series means and the interval that they give](figure:5)

They are not. Each is correlated with the next (r = {{correlation_with_next_run}}), and the series differ from one \
another (F = {{F_between_series}}, p = {{F_between_series.p}}). Counting each series once doubles the standard \
error, and leaves the offset significant (p = {{offset.p}}). It remains without the first series:

{{estimates}}

## Analysis
Treating the runs as independent overstates the precision, but the conclusion does not rest on it. The more \
cautious interval rests on only five series means, and assumes that they are independent and roughly normal. A \
drift across the whole campaign would break that assumption, and was not tested. The file records no conditions, \
such as temperature or calibration, so it cannot show where the error came from.

## Conclusion
Michelson's measurements carry a systematic error of {{offset}}. More runs with the same apparatus would not have \
removed it."""
REPLIES = [
    turn(
        "plan",
        _LOAD,
        thought="Random error can explain the offset only if the accepted value lies within the uncertainty of "
        "his mean, and that depends on whether the runs are independent. First, the data.",
        plan=[
            "Load the measurements and look at them",
            "Compare the mean with the accepted value",
            "Check that the runs are independent, and repeat the comparison if they are not",
            "Plot the runs against the accepted value",
        ],
    ),
    turn("debug", _LOAD_AGAIN, thought="The file opens with comment lines, so this cell skips them."),
    turn(
        "next_step",
        _COMPARE,
        thought="There are five complete series. Next is the offset of the mean, with the interval that holds if "
        "every run is independent.",
    ),
    turn(
        "next_step",
        _BY_SERIES,
        thought="That interval is far from zero, but it may be too narrow, since the series means differ. This "
        "cell tests for that, and counts each series as one observation.",
    ),
    turn(
        "next_step",
        _PLOT,
        thought="The runs are not independent. Allowing for that widens the interval, but it stays well clear of "
        "zero, and a figure shows both facts.",
    ),
    turn(
        "done",
        thought="Every way of counting puts the accepted value outside the interval.",
        answer="No. Michelson's mean is {{offset}} above the accepted value, and {{runs_too_high}} of his "
        "{{measurements}} runs are too high. The runs are not independent, but even with each series counted as "
        "one observation the 95% interval is {{offset.interval}}, well clear of zero. That points to a systematic "
        "error, whose cause these data cannot show.",
    ),
    _REPORT,
]


def record(target):
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as scratch:
        data = shutil.copytree(target / "inputs/files", Path(scratch, "data").resolve())
        os.environ.update(model.settings, WORKBENCH_HOME=f"{scratch}/home")
        model.script(*REPLIES)
        run = workbench.run_panda(TASK, force_report=True, directory=data, output_dir=f"{scratch}/output")
        assert (run.result, run.untraced, run.gaps, run.usage.calls) == ("done", [], [], 7)
        shutil.rmtree(target)
        shutil.copytree(run.folder, target, ignore=shutil.ignore_patterns(".*", "report*", "run.ipynb"))
    for file in target.rglob("*.jsonl"):
        text = file.read_text("utf-8").replace(str(data), "/example")
        for own, neutral in ((Path.home(), "/home/example"), (tempfile.gettempdir(), "/tmp")):
            text = text.replace(json.dumps(str(own)), json.dumps(neutral))
        file.write_text(text, "utf-8")
    manifest = target / "inputs/manifest.jsonl"  # less the folders of this machine that libraries looked at
    manifest.write_text(
        "".join(f"{line}\n" for line in manifest.read_text().splitlines() if '"/example' in line)
    )
    with Journal(target) as log:
        derived_files.mirror(log)
        report.render(target, log.history)
    (target / ".lock").unlink(missing_ok=True)


if __name__ == "__main__":
    record(bundled("output/example"))
