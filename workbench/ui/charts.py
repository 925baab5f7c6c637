"""Small charts in HTML and SVG. Unlike pictures, they take on the colours of the theme."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from workbench.display.html import Tone, join, tag
from workbench.ui.links import Link


@dataclass(frozen=True)
class Rate:
    """A share, with its interval. All three are from 0 to 1."""

    label: str
    value: float
    low: float
    high: float
    words: str
    tone: Tone = "info"
    link: Link | None = None


def shares(parts: Iterable[tuple[str, int, Tone]], link: Callable[[str], Link] | None = None) -> Markup:
    """One bar, divided among labelled counts. `link` gives the link for a label."""
    known = [(label, number, tone, link(label) if link else None) for label, number, tone in parts if number]
    pieces = (_bar(to, "", f"wb-{tone}", label, style=f"flex:{number}") for label, number, tone, to in known)
    return tag("div", "wb-shares", *pieces) + key(
        ((to or str)(f"{number:,} {label}"), tone) for label, number, tone, to in known
    )


def _bar(link: Link | None, content: object, classes: str, words: str | None, **more: object) -> Markup:
    """Tab passes over a bar that is a link, since a link in words leads to the same jobs."""
    if link is None:
        return tag("div", classes, content, title=words, **more)
    return link(content, classes, title=words, aria_label=words, tabindex=-1, **more)


def key(entries: Iterable[tuple[str, Tone]]) -> Markup:
    return tag("div", "wb-meta", *(tag("span", f"wb-key wb-{tone}", words) for words, tone in entries))


def rates(rows: Iterable[Rate]) -> Markup:
    def drawn(rate: Rate) -> Markup:
        bar = tag("i", style=f"width:{rate.value:.1%}")
        interval = told = None
        if not math.isnan(rate.high):
            interval = tag("u", style=f"left:{rate.low:.1%};width:{min(rate.high, 1) - rate.low:.1%}")
            told = f"95% interval: {rate.low:.1%} to {rate.high:.1%}"
        track, classes = join([bar, interval]), f"wb-track wb-{rate.tone}"
        return (
            tag("span", "", rate.link(rate.label) if rate.link else rate.label, title=rate.label)
            + _bar(rate.link, track, classes, told)
            + tag("b", "", f"{rate.value:.1%}")
            + tag("span", "wb-muted", rate.words)
        )

    return tag("div", "wb-rates", *map(drawn, rows))


def columns(stacks: Sequence[tuple[str, int, int, Link]], axis: Sequence[str]) -> Markup:
    """For each (description, bad, rest, link), a column with the bad part at its foot."""
    most = max((bad + rest for _, bad, rest, _ in stacks), default=0) or 1
    drawn = (
        _bar(
            link,
            tag("i", "wb-rest", style=f"height:{rest / most:.1%}")
            + tag("i", "", style=f"height:{bad / most:.1%}"),
            "",
            words,
        )
        for words, bad, rest, link in stacks
    )
    return _scaled(f"{most:,}", tag("div", "wb-columns", *drawn), axis)


def line(
    points: Sequence[tuple[float, float]], limit: float | None, unit: str, axis: Sequence[str]
) -> Markup:
    """A series from zero up, under a dashed limit."""
    right, top = max(x for x, _ in points) or 1, max([limit or 0, *(y for _, y in points)]) or 1
    path = " ".join(f"{100 * x / right:.2f},{100 - 100 * y / top:.2f}" for x, y in points)
    level = f"{100 - 100 * (limit or 0) / top:.2f}"
    drawn = [tag("polyline", points=path), tag("line", x1=0, x2=100, y1=level, y2=level) if limit else None]
    picture = tag("svg", "wb-line", *drawn, viewBox="0 0 100 100", preserveAspectRatio="none")
    return _scaled(f"{top:,.0f} {unit}", picture, axis)


def _scaled(top: str, plot: Markup, axis: Sequence[str]) -> Markup:
    upright = tag("div", "wb-upright", tag("span", "", top), tag("span", "", 0))
    return tag(
        "div", "wb-plot", upright, plot, tag("div", "wb-axis", *(tag("span", "", words) for words in axis))
    )
