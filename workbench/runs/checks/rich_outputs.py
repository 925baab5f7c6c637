"""Compares what outputs hold besides their text and PNG: SVG, HTML, LaTeX, plotly's data and the like."""

import base64
import dataclasses
import json
import re
from typing import Any

from workbench.kernel import bundles
from workbench.kernel.outputs import PDF, PLOTLY, Output
from workbench.runs.checks.incidental import PROGRESS_BAR
from workbench.runs.history import Cell
from workbench.text import shorten

_GENERATED = re.compile(
    r"[0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12}|(?<=[\"#])(?:[pmh]|image|C[0-9a-f]+_[0-9a-f]+_)[0-9a-f]{10}\b"
    r"|(?s:<metadata>(?:(?!<metadata>).){0,2000}?</metadata>)"
)
_LOSSY = ("image/jpeg", "image/gif", PDF)  # in base64, with dates or an encoder's own choices


@dataclasses.dataclass
class Comparison:
    """`recorded` and `replayed` are the cells, without the outputs whose text cannot be compared either."""

    recorded: Cell
    replayed: Cell
    pairs: list[tuple[str, str, str]]  # a MIME type, and its two forms, which must be the same
    unchecked: list[str]
    is_first_release: bool = False  # it kept less than a run does now, which is no fault of the run's


def compare(recorded: Cell, replayed: Cell) -> Comparison:
    old, new = _displays(recorded), _displays(replayed)
    if any(output.rich is None for output in old):
        return _with_first_release(recorded, replayed)
    found = Comparison(recorded, replayed, [], [])
    # Where their numbers differ, so do their texts.
    for before, after in zip(old, new, strict=False):
        if before.omitted:
            found.unchecked.append(
                f"It shows {', '.join(before.omitted)}, which was not kept and is not checked."
            )
        ours, theirs = _forms(before), _forms(after)
        for mime in sorted({*ours, *theirs} - set(before.omitted)):
            one, other = ours.get(mime, "(nothing)"), theirs.get(mime, "(nothing)")
            varies = mime in _LOSSY or "javascript" in mime or "<script" in one or "bokeh" in mime
            if one != other and varies and mime in ours and mime in theirs:
                found.unchecked.append(
                    f"Its {mime} differs, as that form may by itself, so it is not checked."
                )
            else:
                found.pairs.append((mime, one, other))
    return found


def _with_first_release(recorded: Cell, replayed: Cell) -> Comparison:
    """Release 0.1.0 kept text, HTML and PNG only. What it did not keep is left out on both sides."""

    def as_today(output: Output) -> Output | None:
        if output.kind in ("stdout", "stderr") or output.png:
            return output
        if output.text.startswith("Figure({") or PLOTLY in dict(output.rich or ()):
            return None
        if output.rich is None and not bundles.is_placeholder(output.text):
            return output
        if output.rich is not None and output.text != shorten(bundles.describe(output), bundles.LONGEST_TEXT):
            return None if bundles.is_placeholder(output.text) else output
        text = shorten(bundles.html_as_text(output.html or ""), bundles.LONGEST_TEXT)
        return output.model_copy(update={"text": text}) if text else None

    old, new = (
        dataclasses.replace(cell, outputs=[kept for output in cell.outputs if (kept := as_today(output))])
        for cell in (recorded, replayed)
    )
    is_lost = any(
        (output.rich or output.html or output.omitted) and not as_today(output) for output in replayed.outputs
    )
    problem = "It shows an output of a kind that was not kept when the run was made, so that is not checked."
    return Comparison(old, new, [], [problem] * is_lost, is_first_release=True)


def _displays(cell: Cell) -> list[Output]:
    shown = (output for output in cell.outputs if output.kind in ("result", "display"))
    return [output for output in shown if not PROGRESS_BAR.search(output.text[:1000])]


def _forms(output: Output) -> dict[str, str]:
    """The forms that its text and PNG do not stand for, without the ids and dates that are new each time."""
    if output.png:
        return {}
    forms = dict(output.rich or ())
    forms.pop("text/markdown", None)
    if output.html and output.needs_jupyter and not forms:
        forms["text/html"] = output.html
    if PLOTLY in forms:
        forms[PLOTLY] = json.dumps(json.loads(forms[PLOTLY], object_hook=_plotly_part), sort_keys=True)
    return {mime: _GENERATED.sub("", form) for mime, form in forms.items()}


def _plotly_part(part: dict[str, Any]) -> Any:
    """Packed arrays become numbers, whose last digits may vary. The template belongs to plotly's release."""
    if "bdata" in part and "dtype" in part:
        import numpy as np

        try:
            return np.frombuffer(base64.b64decode(part["bdata"]), part["dtype"]).tolist()
        except (TypeError, ValueError):
            return part
    return {name: value for name, value in part.items() if name != "template"}
