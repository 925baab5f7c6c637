"""Tells a replayed cell from the recorded one, and says what it excused or could not compare."""

import base64
import fnmatch
import functools
import glob
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from workbench.calls.secrets import MASK, mask, mask_as_released
from workbench.runs.checks import incidental, rich_outputs
from workbench.runs.history import Cell
from workbench.runs.results import notation
from workbench.text import as_shown, one_line, printable

_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_NAMED = ("named results",)
_STREAMS = (("stdout",), ("result", "display"), _NAMED)
_THUMBNAIL = (48, 36)
_MOST_SHADES_APART = 24


@dataclass(frozen=True)
class Difference:
    """One way in which a replayed cell is not the recorded one."""

    cell: int  # 0 if the difference lies in no one cell
    problem: str
    recorded: str | None = None
    replayed: str | None = None

    def __str__(self) -> str:
        both = "" if self.recorded is None else f"\n  recorded: {self.recorded}\n  replayed: {self.replayed}"
        place = f"Cell {self.cell}: " if self.cell else ""
        return printable(f"{place}{self.problem}{both}")


class Excused(Difference):
    """A difference that an honest run may have, such as a timing."""


class Unchecked(Difference):
    """A part of a cell that no replay can compare, and on which no result rests."""


def differences(
    recorded: Cell,
    replayed: Cell,
    *,
    same_pixels: bool,
    timed: bool,
    control: Callable[[], Cell] | None = None,
) -> Iterator[Difference]:
    """Those that are neither `Excused` nor `Unchecked` fail the cell.

    Args:
        same_pixels: whether the same matplotlib drew the figures, so that they can be compared exactly.
        timed: whether the cell is one of the `timed_cells`. Elsewhere, "3.2 s" is a result like any other.
        control: gives the cell as replayed with a skewed clock. What stays the same there is no timing.
    """
    assert recorded.outcome and replayed.outcome
    number = recorded.number
    yield from (Difference(number, text) for text in (*replayed.outcome.withheld, *replayed.outcome.notices))
    endings = [_settled(cell.outcome.error or "no error") for cell in (recorded, replayed) if cell.outcome]
    if endings[0] != endings[1] and not _excuse(endings[0], endings[1], recorded, timed, None):
        yield Difference(number, "It ended differently.", *endings)
        return
    rich = rich_outputs.compare(recorded, replayed)
    recorded, replayed = rich.recorded, rich.replayed
    yield from (
        (Unchecked if rich.is_first_release else Difference)(number, problem) for problem in rich.unchecked
    )
    for mime, old, new in rich.pairs:
        if incidental.nearly_equal(old := _settled(old), new := _settled(new)):
            continue
        if reason := _excuse(old, new, recorded, False, None):
            yield Excused(number, f"{reason}, in its output as {mime}")
        else:
            yield Difference(number, f"Its output as {mime} differs.", *_excerpts(old, new))
    for kinds in _STREAMS:
        yield from _in_text(recorded, replayed, kinds, timed, control)
    logs = itertools.zip_longest(_stderr(recorded), _stderr(replayed), fillvalue="(nothing)")
    if unlike := next((pair for pair in logs if pair[0] != pair[1]), None):
        yield Excused(number, "its warnings and log on stderr", *_excerpts(*unlike))
    yield from _in_figures(recorded, replayed, same_pixels)


def _stderr(cell: Cell) -> list[str]:
    """What it says, without the progress bars, times of day, addresses and temporary paths."""
    lines = list(itertools.filterfalse(_is_bar, _lines(cell, ("stderr",))))
    for pattern in (incidental.STAMP, *incidental.PATTERNS.values()):
        lines = [pattern.sub("…", line) for line in lines]
    return lines


def _in_text(
    recorded: Cell, replayed: Cell, kinds: tuple[str, ...], timed: bool, control: Callable[[], Cell] | None
) -> Iterator[Difference]:
    old, new = _lines(recorded, kinds), _lines(replayed, kinds)
    if [line for line in old if _is_bar(line)] != [line for line in new if _is_bar(line)]:
        yield Excused(recorded.number, "a progress bar")
    old, new = (list(itertools.filterfalse(_is_bar, lines)) for lines in (old, new))
    excused: dict[str, Excused] = {}
    skewed: list[str] = []

    def control_line(place: int) -> str:
        assert control
        skewed[:] = skewed or itertools.filterfalse(_is_bar, _lines(control(), kinds))
        return skewed[place] if place < len(skewed) else ""

    for place, (was, now) in enumerate(itertools.zip_longest(old, new, fillvalue="(nothing)")):
        if was == now:
            continue
        again = functools.partial(control_line, place) if control else None
        if reason := _excuse(was, now, recorded, timed, again):
            excused.setdefault(reason, Excused(recorded.number, reason, *_excerpts(was, now)))
        else:
            problem = "A named result differs." if kinds == _NAMED else "Its output differs."
            differs = Difference(recorded.number, problem, *_excerpts(was, now))
            yield _only_reworded(recorded, replayed, old, new) or differs
            break
    yield from excused.values()


def _excuse(old: str, new: str, cell: Cell, timed: bool, control: Callable[[], str] | None) -> str:
    """Why an honest run may give both lines; "" if it may not."""
    reasons = []

    def explained(reason: str, before: tuple[str, str], after: tuple[str, str]) -> tuple[str, str]:
        if after != before and _apart(*after) < _apart(*before):
            reasons.append(reason)
        return after

    pair = old, new
    if MASK in old:
        pair = explained("text that release 0.1.0 masked", pair, (old, mask_as_released(new)))
    named = {"a temporary path ": incidental.NAMED_TEMPORARY} if "tempfile" in cell.code else {}
    for name, pattern in (incidental.PATTERNS | named).items():
        pair = explained(name.strip(), pair, (pattern.sub("…", pair[0]), pattern.sub("…", pair[1])))
    pair = explained(
        "the order of a set",
        pair,
        (incidental.with_sets_sorted(pair[0]), incidental.with_sets_sorted(pair[1])),
    )
    if pair[0] != pair[1]:
        pair = explained("the time at which it ran", pair, _without_own_time(*pair, cell))
    if pair[0] != pair[1] and incidental.nearly_equal(*pair):
        reasons.append("a float beyond its ninth digit")
    elif pair[0] != pair[1]:
        if not (timed and _only_timings(*pair, control)):
            return ""
        reasons.append("a timing")
    return " and ".join(dict.fromkeys(reasons)) or "incidental text"


def _apart(old: str, new: str) -> int:
    return sum(a != b for a, b in itertools.zip_longest(old.split(), new.split()))


def _without_own_time(old: str, new: str, cell: Cell) -> tuple[str, str]:
    old_parts, new_parts = incidental.STAMP.split(old), incidental.STAMP.split(new)
    for place in range(1, min(len(old_parts), len(new_parts)), 2):
        if old_parts[place] != new_parts[place] and incidental.is_time_of(old_parts[place], cell):
            old_parts[place] = new_parts[place] = "…"
    return "".join(old_parts), "".join(new_parts)


def _only_timings(old: str, new: str, control: Callable[[], str] | None) -> bool:
    (old_text, old_times), (new_text, new_times) = map(incidental.split_at_timings, (old, new))
    if len(old_text) != len(new_text) or not all(map(incidental.nearly_equal, old_text, new_text)):
        return False
    changed = {
        now for was, now in zip(old_times, new_times, strict=True) if not incidental.nearly_equal(was, now)
    }
    if control is None:
        return True
    skewed = incidental.split_at_timings(control())[1]
    return bool(skewed) and changed.isdisjoint(skewed)


def _in_figures(recorded: Cell, replayed: Cell, same_pixels: bool) -> Iterator[Difference]:
    old, new = recorded.figures, replayed.figures
    if len(old) != len(new):
        yield Difference(recorded.number, "Its figures differ in number.", str(len(old)), str(len(new)))
    elif old != new and (same_pixels or not all(map(_look_alike, old, new))):
        why = (
            "" if same_pixels else " Another version of matplotlib drew it, so it cannot be compared exactly."
        )
        yield Difference(recorded.number, f"A figure differs.{why}")
    elif old != new:
        yield Excused(
            recorded.number, "the fine detail of a figure, which another version of matplotlib drew"
        )


def _look_alike(old: str, new: str) -> bool:
    from PIL import Image, ImageChops

    images = [
        Image.open(io.BytesIO(base64.b64decode(png))).convert("L").resize(_THUMBNAIL) for png in (old, new)
    ]
    return max(ImageChops.difference(*images).tobytes()) <= _MOST_SHADES_APART


def _only_reworded(recorded: Cell, replayed: Cell, old: list[str], new: list[str]) -> Unchecked | None:
    """Release 0.1.0 did not keep a record's text, so where that has been reworded only the rest can be compared."""
    assert recorded.outcome and replayed.outcome
    texts = {_words([_settled(text)]) for text in replayed.outcome.reworded or ()} - {""}
    if recorded.outcome.reworded is not None or not texts:
        return None
    around = re.split("|".join(map(re.escape, sorted(texts, key=len, reverse=True))), _words(new))
    if not fnmatch.fnmatchcase(_words(old), "?*".join(map(glob.escape, around))):
        return None
    problem = "It shows a record that has been reworded since the run, so that record's text is not checked."
    if lost := set(_FIGURE.findall(_words(old))) - set(_FIGURE.findall(_words(new))):
        problem += (
            f" The run's text has figures that today's lacks: {one_line(', '.join(sorted(lost)), 200)}."
        )
    return Unchecked(recorded.number, problem)


def _words(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())


def _is_bar(line: str) -> bool:
    return incidental.PROGRESS_BAR.search(line) is not None


def _lines(cell: Cell, kinds: tuple[str, ...]) -> list[str]:
    separator = "\n" if "display" in kinds else ""
    text = separator.join(output.text for output in cell.outputs if output.kind in kinds)
    if kinds == _NAMED and cell.outcome:
        text = "\n".join(map(notation.unrounded, cell.outcome.results))
    return [_words([line]) for line in _settled(text).splitlines() if line.strip()]


def _settled(text: str) -> str:
    text = as_shown(mask(text))
    if "<workbench cell" in text or "ipykernel_" in text or "-packages" in text:
        for name, pattern in incidental.CODE_PLACES.items():
            text = pattern.sub(name, text)
    return incidental.SCRATCH_ROOT.sub("", text) if "workbench-replay-" in text else text


def _excerpts(old: str, new: str) -> tuple[str, str]:
    first = next(
        (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = max(0, first - 100)
    lead = "…" if start else ""
    return lead + one_line(old[start:], 240), lead + one_line(new[start:], 240)
