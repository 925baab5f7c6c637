"""A preview as plain data, from which its text and its figure are made."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.calls.records import storable
from workbench.display.blocks import Block, Facts, Heading, Paragraph, Record, Table
from workbench.display.figures import image, png_base64
from workbench.display.html import fragment
from workbench.errors import UsageError
from workbench.text import byte_size, one_line, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_POINTS, MOST_PIXELS = 20_000, 512  # of a curve, and along each side of an image
_MOST_READ = 20_000_000  # values; of a larger frame, only a sample is read
_BAND = 500_000  # values that are held at once
_SHOWN_ROWS = 60
_INCHES, _MARGINS = (6.4, 4.4), {"left": 0.13, "right": 0.95, "bottom": 0.12, "top": 0.88}


@storable("foxden.Plot")
@dataclass(frozen=True, repr=False, eq=False)
class Plot:
    """A curve or an image, reduced for display. `x` and `y` are the coordinates of its columns and rows."""

    title: str
    values: np.ndarray
    label: str
    x: np.ndarray
    x_label: str
    y: np.ndarray | None = None
    y_label: str = ""

    def __repr__(self) -> str:
        known = self.values[np.isfinite(self.values)]
        span = f"{known.min():g} to {known.max():g}" if known.size else "no finite values"
        against = (
            f"against {self.x_label} ({self.x[0]:g} to {self.x[-1]:g})" if self.y is None else "as an image"
        )
        return f"{self.title.splitlines()[-1]}: {self.label} ({span}) {against}"

    def draw(self, axes: "Axes") -> None:
        axes.set_title("\n".join(map(_label, self.title.splitlines())), fontsize="medium")
        axes.set_xlabel(_label(self.x_label))
        axes.set_ylabel(_label(self.label if self.y is None else self.y_label))
        if self.y is None:
            axes.plot(self.x, self.values, linewidth=1, marker="." if len(self.x) < 100 else "")
            return
        pixels = self.x_label == "column" and self.y_label == "row"
        style: dict[str, Any] = {"norm": self._norm(), "cmap": "viridis"}
        values = np.maximum(self.values, style["norm"].vmin) if style["norm"] else self.values
        if pixels:
            extent = (self.x[0] - 0.5, self.x[-1] + 0.5, self.y[-1] + 0.5, self.y[0] - 0.5)
            style["interpolation_stage"] = "data"  # far less memory than resampling colours
            square = 0.1 < len(self.x) / len(self.y) < 10
            drawn: Any = axes.imshow(values, extent=extent, aspect="equal" if square else "auto", **style)
        else:
            drawn = axes.pcolormesh(self.x, self.y, values, shading="nearest", **style)
        axes.figure.colorbar(drawn, ax=axes, label=_label(self.label), shrink=0.85, format="%g")

    def _norm(self) -> Any:
        """Counts that span decades get a logarithmic scale. A detector's gaps, at -1 or -2, do not prevent it."""
        from matplotlib.colors import LogNorm

        positive = self.values[np.isfinite(self.values) & (self.values > 0)]
        if not positive.size or (self.values < -2).any() or positive.max() < 30 * np.median(positive):
            return None
        return LogNorm(np.percentile(positive, 1), positive.max())


@storable("foxden.Preview")
@dataclass(frozen=True, repr=False, eq=False)
class Preview(Record):
    """`tree` lists what the file holds, and `shown` is what `plot()` draws, if anything."""

    path: str
    format: str
    size: int
    tree: pd.DataFrame
    shown: Plot | None = None
    notes: list[str] = field(default_factory=list)
    _json_first = ("path", "format", "size", "plotted")
    _json_omits = ("shown",)

    @property
    def plotted(self) -> str:
        return repr(self.shown) if self.shown else ""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the default plot on `ax`, or on a new pyplot figure."""
        shown = self._plot()
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=_INCHES, gridspec_kw=_MARGINS)[1]
        shown.draw(ax)
        return ax

    def figure(self) -> "Figure":
        """The default plot as a figure that pyplot does not know of, to save."""
        from matplotlib.figure import Figure

        self._plot().draw((figure := Figure(_INCHES)).subplots(gridspec_kw=_MARGINS))
        return figure

    def _plot(self) -> Plot:
        if self.shown is None:
            raise UsageError(" ".join([f"There is no plot of {self.path}.", *self.notes]))
        return self.shown

    def blocks(self) -> list[Block]:
        more = (
            f"The first {_SHOWN_ROWS} of {len(self.tree):,} entries are shown. The DataFrame .tree has all."
        )
        return [
            Heading(self.path),
            Facts({"Format": f"{self.format}, {byte_size(self.size)}", "Plot": self.plotted}),
            *[Table(self.tree.head(_SHOWN_ROWS))] * (not self.tree.empty),
            *map(Paragraph, [more] * (len(self.tree) > _SHOWN_ROWS) + self.notes),
        ]

    def to_html(self) -> str:
        heading, facts, *rest = (block.html() for block in self.blocks())
        picture = [image(png_base64(self.figure()), self.plotted)] if self.shown else []
        return fragment(heading, facts, *picture, *rest)


def reduced(
    source: Any, place: list[int | None], notes: list[str], least_rows: int = 1
) -> tuple[np.ndarray, list[np.ndarray]]:
    """A slice of an array or HDF5 dataset, small enough to draw, and the indices that it stands for.

    `place` has an index for each dimension, and None for the one or two that are drawn. It is read in bands
    of `least_rows` or more.
    """
    shape = [length for length, at in zip(source.shape, place, strict=True) if at is None]
    step = math.ceil((math.prod(shape) / _MOST_READ) ** (1 / len(shape)))
    read = [math.ceil(length / step) for length in shape]
    width = math.ceil(max(read) / (MOST_POINTS if len(shape) == 1 else MOST_PIXELS))
    widths = [width if length > MOST_PIXELS // 4 else 1 for length in read]
    unit = step * widths[0]
    rows = unit * math.ceil(max(least_rows, step * _BAND / math.prod(read[1:])) / unit)
    bands = []
    for top in range(0, shape[0], rows):
        drawn = iter([slice(top, top + rows, step), slice(None, None, step)])
        bands.append(_largest(source[tuple(next(drawn) if at is None else at for at in place)], widths))
    if step > 1:
        notes.append(f"Only one value in {step} along each axis was read.")
    if source.dtype.kind == "c":
        notes.append("The values are complex, and their modulus is shown.")
    if width > 1:
        notes.append(
            f"Each value drawn is the largest of {' × '.join(map(str, widths))}, so that no peak is lost."
        )
    indices = [np.arange(0, length, step * each) for length, each in zip(shape, widths, strict=True)]
    return np.concatenate(bands).astype(float if len(shape) == 1 else np.float32), indices


def _largest(values: np.ndarray, widths: list[int]) -> np.ndarray:
    if values.dtype.kind == "c":
        values = np.abs(values)
    if values.dtype.kind == "u" and values.itemsize >= 4:  # an Eiger marks its gaps with the largest number
        values[values == np.iinfo(values.dtype).max] = 0
    for axis, width in reversed(list(enumerate(widths))):
        values = np.fmax.reduceat(values, np.arange(0, values.shape[axis], width), axis)
    return values


def chosen_frame(frame: int | None, frames: int, notes: list[str]) -> int:
    if frame is not None and not -frames <= frame < frames:
        raise UsageError(f"There is no frame {frame}: the frames are 0 to {frames - 1:,}.")
    if frames > 1:
        notes.append(
            f"This is frame {(frame or 0) % frames:,} of 0 to {frames - 1:,}. Choose another with frame."
        )
    return (frame or 0) % frames


def _label(text: str) -> str:
    return one_line(printable(text), 70).replace("$", r"\$")
