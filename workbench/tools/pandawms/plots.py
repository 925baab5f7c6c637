"""Figures, made without pyplot so that no backend is chosen and none stays open."""

import base64
import functools
import html
import io
from typing import TYPE_CHECKING

import pandas as pd

from workbench.text import one_line, printable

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
    """One panel for each of `clusters`, `queues` and `timeline` that is given."""
    figure, panels = _figure(len(parts), simulated)
    draw = {"clusters": _clusters, "queues": _rates, "timeline": _timeline}
    for axes, (name, table) in zip(panels, parts.items(), strict=True):
        if table.empty:
            axes.text(0.5, 0.5, f"No {name} to show", ha="center")
            axes.set_axis_off()
        else:
            draw[name](axes, table)
    return figure


def as_html(figure: "Figure", description: str) -> str:
    data = base64.b64encode(_png(figure)).decode()
    return f'<img alt="{html.escape(description)}" style="max-width:100%" src="data:image/png;base64,{data}">'


def _png(figure: "Figure") -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    return image.getvalue()


def _figure(panels: int, simulated: bool) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.2 * panels), layout="constrained")
    # Jupyter learns to show figures only when pyplot is first used.
    vars(figure)["_repr_png_"] = functools.partial(_png, figure)
    axes = list(figure.subplots(panels, squeeze=False)[:, 0])
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    if simulated:
        figure.suptitle("Simulated data", x=0.99, ha="right", color=_MUTED, fontsize="small")
    return figure, axes


def _label(text: str, limit: int) -> str:
    return one_line(printable(text), limit).replace("$", r"\$")  # a pair of them would be typeset


def _of(shown: pd.DataFrame, table: pd.DataFrame) -> str:
    return f" (top {len(shown)} of {len(table)})" if len(shown) < len(table) else ""


def _clusters(axes: "Axes", table: pd.DataFrame) -> None:
    shown = table.head(_MOST_BARS)
    names = [_label(f"{row.source} {row.code or ''}: {row.message}", 42) for row in shown.itertuples()]
    axes.bar_label(axes.barh(range(len(shown)), shown["count"], color=_PLAIN), padding=3, fmt="{:,.0f}")
    axes.set_yticks(range(len(shown)), names, fontsize="small")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("Failed jobs")
    axes.set_title(f"Failures by cluster{_of(shown, table)}", loc="left")


def _rates(axes: "Axes", table: pd.DataFrame) -> None:
    shown = table.head(_MOST_BARS)
    rate, low, high = (100 * shown[column] for column in ("rate", "low", "high"))
    spread = [(rate - low).clip(lower=0), (high - rate).clip(lower=0)]
    colours = [_ALARM if suspect else _PLAIN for suspect in shown["suspect"]]
    axes.barh(range(len(shown)), rate, xerr=spread, color=colours, capsize=3)
    names = [f"{_label(row.value, 28)} ({row.failed:,} of {row.jobs:,})" for row in shown.itertuples()]
    axes.set_yticks(range(len(shown)), names, fontsize="small")
    axes.invert_yaxis()
    axes.set_xlabel("Failed (%), with 95% interval; suspects in red")
    axes.set_title(f"Failure rate by queue{_of(shown, table)}", loc="left")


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
