"""Figures, made without pyplot so that no backend is chosen and none stays open."""

import functools
import io
import textwrap
from typing import TYPE_CHECKING

import pandas as pd

from workbench.calls import corrections
from workbench.display.figures import image, png_base64, png_bytes
from workbench.text import one_line, printable
from workbench.tools.pandawms.failures import suspects

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PLAIN, _ALARM, _MUTED = "#4477aa", "#cc3311", "#999999"
_MOST_BARS = 12


def memory(series: pd.DataFrame, limit_mb: float | None, title: str, simulated: bool) -> "Figure":
    figure, (axes,) = _figure(1, simulated)
    axes.plot(series["minutes"], series["pss_mb"], color=_PLAIN, label="PSS")
    axes.plot(series["minutes"], series["rss_mb"], color=_MUTED, linestyle=":", label="RSS")
    if limit_mb:
        axes.axhline(limit_mb, color=_ALARM, linestyle="--", label=f"limit, {limit_mb:,.0f} MB")
    axes.set(xlabel="Minutes since the payload started", ylabel="Memory (MB)", ylim=(0, None))
    axes.set_title(_label(title, 70), loc="left")
    axes.legend(frameon=False, loc="lower right")
    return figure


def triage(parts: dict[str, pd.DataFrame], simulated: bool) -> "Figure":
    """One panel for each of `clusters`, `queues`, `suspects` and `timeline` that is given."""
    figure, panels = _figure(len(parts), simulated)
    draw = {"clusters": _clusters, "queues": _queues, "suspects": _suspects, "timeline": _timeline}
    for axes, (name, table) in zip(panels, parts.items(), strict=True):
        if table.empty:
            axes.text(0.5, 0.5, f"No {name} to show", ha="center")
            axes.set_axis_off()
        else:
            draw[name](axes, table)
    return figure


def as_html(figure: "Figure", description: str) -> str:
    if not corrections.applies("chart shown once"):
        figure.savefig(io.BytesIO(), format="png", dpi=90)  # once pyplot is loaded, the cell shows it too
    return str(image(png_base64(figure, dpi=90), description))


def _figure(panels: int, simulated: bool) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.2 * panels), layout="constrained")
    # Jupyter learns to show figures only when pyplot is first used.
    vars(figure)["_repr_png_"] = functools.partial(png_bytes, figure, dpi=90)
    axes = list(figure.subplots(panels, squeeze=False)[:, 0])
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    if simulated:
        figure.suptitle("Simulated data", x=0.99, ha="right", color=_MUTED, fontsize="small")
    return figure, axes


def _label(text: str, limit: int) -> str:
    return one_line(printable(text), limit).replace("$", r"\$")  # a pair of them would be typeset


def _wrapped(text: str, bars: int) -> str:
    """A bar's label, on two lines if there is room."""
    return textwrap.fill(_label(text, 76), 42) if bars <= 7 else _label(text, 42)


def _of(shown: pd.DataFrame, table: pd.DataFrame) -> str:
    return f" (top {len(shown)} of {len(table)})" if len(shown) < len(table) else ""


def _clusters(axes: "Axes", table: pd.DataFrame) -> None:
    shown = table.head(_MOST_BARS)
    names = [f"{row.cluster}. {row.source} {row.code or ''}: {row.message}" for row in shown.itertuples()]
    names = [_wrapped(name, len(shown)) for name in names]
    bars = axes.barh(range(len(shown)), shown["count"], color=_PLAIN, label="failed attempts")
    axes.bar_label(bars, padding=3, fmt="{:,.0f}")
    if (failing := shown["still_failing"].fillna(0).astype(int)).any():
        axes.barh(range(len(shown)), failing, height=0.4, color=_ALARM, label="inputs still failing")
        axes.legend(frameon=False, loc="lower right")
    axes.set_yticks(range(len(shown)), names, fontsize="small")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("Failed jobs")
    axes.set_title(f"Failures by cluster{_of(shown, table)}", loc="left")


def _queues(axes: "Axes", table: pd.DataFrame) -> None:
    _rates(axes, table, "Failure rate by queue")


def _suspects(axes: "Axes", table: pd.DataFrame) -> None:
    names = [suspects.name_of(row) for row in table.itertuples()]
    _rates(axes, table.assign(value=names, suspect=True), "Failure rate of each suspect")
    if pd.notna(rest := table["rate_elsewhere"].iloc[0]):
        axes.axvline(100 * rest, color=_PLAIN, linestyle="--", label=f"all other jobs, {rest:.1%}")
        axes.set_ylim(min(len(table), _MOST_BARS) + 0.2, -0.6)  # room for the legend
        axes.legend(frameon=False, loc="lower right")


def _rates(axes: "Axes", table: pd.DataFrame, title: str) -> None:
    shown = table.head(_MOST_BARS)
    rate, low, high = (100 * shown[column] for column in ("rate", "low", "high"))
    spread = [(rate - low).clip(lower=0), (high - rate).clip(lower=0)]
    colours = [_ALARM if suspect else _PLAIN for suspect in shown["suspect"]]
    axes.barh(range(len(shown)), rate, xerr=spread, color=colours, capsize=3)
    room, gap = (50, "\n") if len(shown) <= 7 else (28, " ")
    names = [
        f"{_label(row.value or 'unknown', room)}{gap}({row.failed:,} of {row.jobs:,})"
        for row in shown.itertuples()
    ]
    axes.set_yticks(range(len(shown)), names, fontsize="small")
    axes.invert_yaxis()
    axes.set_xlabel("Failed (%), with 95% interval; suspects in red")
    axes.set_title(f"{title}{_of(shown, table)}", loc="left")


def _timeline(axes: "Axes", table: pd.DataFrame) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    starts = table["time"].dt.tz_localize(None)
    width = starts.diff().min() if len(table) > 1 else pd.Timedelta(minutes=10)
    style = {"width": width * 0.9, "align": "edge"}
    axes.bar(starts, table["failed"], color=_ALARM, label="failed", **style)
    axes.bar(starts, table["finished"], bottom=table["failed"], color="#cccccc", label="finished", **style)
    ticks = AutoDateLocator(minticks=3, maxticks=8)
    axes.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks, show_offset=False))
    axes.set(xlabel="End time (UTC)", ylabel="Jobs")
    axes.margins(y=0.2)
    axes.set_title("Jobs over time", loc="left")
    axes.legend(frameon=False, ncols=2, loc="upper right")
