"""An evaluation's HTML summary, with its plots: `summary.html`, and the part that a notebook shows."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import pandas as pd
from markupsafe import Markup

from workbench.display import templates
from workbench.display.figures import png_base64
from workbench.display.html import Tone, pill, style
from workbench.text import one_line

SHARES = ("correct", "traced", "verified", "average score", "rubric")
_COLOURS = {  # Okabe and Ito's, which the colour-blind can tell apart
    "correct": "#009e73",
    "wrong": "#d55e00",
    "answered": "#0072b2",
    "gave up": "#e69f00",
    "over budget": "#cc79a7",
    "timed out": "#56b4e9",
    "infrastructure error": "#333333",
    "unfinished": "#888888",
    "not started": "#bbbbbb",
}
TONES: dict[str, Tone] = {
    "correct": "good",
    "answered": "info",
    "wrong": "bad",
    **dict.fromkeys(["gave up", "over budget", "timed out"], "warn"),
}


def outcome(name: str, attempts: int | None = None) -> Markup:
    return pill(name if attempts is None else f"{attempts:,} {name}", TONES.get(name, "plain"))


def means(summary: pd.DataFrame) -> Iterator[tuple[str, str, str, str]]:
    """Each measure in words: its name, mean, interval and n."""
    for name, row in summary.iterrows():
        mean, low, high = (_shown(row[part], str(name)) for part in ("mean", "low", "high"))
        repeats = f" tasks, {row['attempts']:.0f} attempts" if row["attempts"] > row["tasks"] else ""
        interval = f"95% interval {low} to {high}" if high else "no interval"
        yield str(name), mean, interval, f"n = {row['tasks']:.0f}{repeats}"


def _shown(value: Any, measure: str) -> str:
    if pd.isna(value):
        return ""
    forms = {"cost": "${:,.4f}", "tokens": "{:,.0f}", "seconds": "{:,.1f}", "average score": "{:.2f}"}
    return forms.get(measure, "{:.0%}").format(float(value))


def render(
    table: pd.DataFrame, summary: pd.DataFrame, counts: dict[str, int], whole: bool, **words: Any
) -> str:
    """The page or, unless `whole`, only its counts, notices, means and plots. `words` go to the template."""
    return templates.render(
        __package__,
        "summary.html",
        **words,
        whole=whole,
        counts=counts,
        means=list(means(summary)),
        plots=_plots(table, summary, counts),
        rows=table.astype(object).where(table.notna(), None).to_dict("records") if whole else [],
        judged=[name for name in ("average score", "rubric") if table[name].notna().any()],
        outcome=outcome,
        style=style,
        shown=_shown,
        quote=quote,
        one_line=one_line,
    )


def _plots(table: pd.DataFrame, summary: pd.DataFrame, counts: dict[str, int]) -> str:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(11, 2.8), dpi=130, layout="constrained")
    outcomes, shares, spending = figure.subplots(1, 3)
    bars = outcomes.barh(list(counts), list(counts.values()), 0.6, color=[_COLOURS[name] for name in counts])
    outcomes.bar_label(bars, padding=3)
    outcomes.set(xlabel="attempts", ylim=(max(len(counts), 3) - 0.5, -0.5))
    outcomes.xaxis.set_major_locator(MaxNLocator(5, integer=True))

    scores = summary[summary.index.isin(SHARES)]
    for name, row in scores.iterrows():
        shares.plot([row["low"], row["high"]], [name, name], color="#555555")
        shares.plot([row["mean"]], [name], "o", color="#222222")
    shares.set(xlabel="mean and 95% interval", xlim=(-0.04, 1.04), ylim=(max(len(scores), 3) - 0.5, -0.5))

    ended = table.dropna(subset="seconds")
    tokens = ended["tokens"].astype("float64").fillna(0)
    colours = [_COLOURS[name] for name in ended["outcome"]]
    spending.scatter(ended["seconds"], tokens, s=22, c=colours, alpha=0.8, clip_on=False)
    spending.set(xlabel="seconds", ylabel="tokens", xlim=(0, None), ylim=(0, None if tokens.any() else 1))
    spending.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return png_base64(figure, facecolor="white")
