"""Repeats of an item: made on purpose as samples, recognised in a table, and counted once."""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.calls import corrections, recorder
from workbench.errors import UsageError
from workbench.text import count
from workbench.tools.research import arguments

SAMPLE = "sample_number"
ITEM = "question"
_MARK = "repeated_items"  # in attrs, which a column takes with it
_ADVICE = (
    "Repeats are not more items: pass the table, with item_col= naming the column that tells items apart."
)


def expand(frame: pd.DataFrame, samples: int) -> int:
    """Give each row `samples` rows under its label, in place, unless it has them. Returns the factor applied."""
    if samples == 1:
        return 1
    if SAMPLE in frame.columns:
        if set(frame[SAMPLE]) != set(range(1, samples + 1)):
            raise UsageError(
                f"The table already has {frame[SAMPLE].nunique()} samples of each item, not {samples}. "
                "Ask for that many, or start from the table as it was."
            )
        return 1
    longer = frame.iloc[np.repeat(np.arange(len(frame)), samples)].copy()
    longer[SAMPLE] = np.tile(np.arange(1, samples + 1), len(frame))
    for name in frame.columns.unique():
        del frame[name]
    frame.index = longer.index  # a table with no columns takes an index of any length
    for place, name in enumerate(longer.columns):
        frame.insert(place, name, longer.iloc[:, place], allow_duplicates=True)
    return samples


def items(frame: pd.DataFrame, item_col: str = ITEM) -> pd.Index | None:
    """Each row's item, if the table says."""
    if item_col in frame.columns or item_col != ITEM:
        return pd.Index(arguments.column(frame, item_col).astype(str).fillna("").to_numpy())
    return frame.index.to_flat_index() if SAMPLE in frame.columns else None


def mark(frame: pd.DataFrame, prompts: Sequence[Hashable]) -> str:
    """A warning if rows with different labels ask the same, as after `pd.concat(…, ignore_index=True)`."""
    rows = frame.index.nunique() if SAMPLE in frame.columns else len(frame)
    asked = [prompt for prompt in prompts if isinstance(prompt, str)]
    distinct = frame[ITEM].astype(str).nunique() if ITEM in frame.columns else len(set(asked))
    frame.attrs.pop(_MARK, None)
    if len(asked) < len(frame) or distinct >= 0.9 * rows or not corrections.applies("repeats"):
        return ""
    frame.attrs[_MARK] = distinct
    if ITEM in frame.columns:
        return f"The {len(frame)} rows repeat {count(distinct, 'question')}, so n is {distinct}."
    return f"The {len(frame)} rows repeat {count(distinct, 'prompt')}. {_ADVICE}"


def warning(sources: Sequence[Any], scores: Sequence[pd.Series]) -> str:
    """Words for scores that were counted as one item each, and look repeated. `sources` are what they came from."""
    signs = itertools.chain(map(_repeated_in, sources), [_pattern_in(scores)])
    sign = next(filter(None, signs), "")
    if not sign or not corrections.applies("repeats"):
        return ""
    text = f"These rows look repeated ({sign}), so the intervals may be too narrow and p too small. {_ADVICE}"
    if not recorder.in_run():  # there the text is printed, and a warning would add a path of this machine
        warnings.warn(text, stacklevel=3)
    return text


def _repeated_in(source: Any) -> str:
    if isinstance(source, pd.DataFrame):
        for name, column in source.items():
            if pd.api.types.is_string_dtype(column) and column.str.len().mean() > 10:
                counts = column.value_counts()
                if len(counts) >= 8 and counts.min() > 1:  # fewer are more likely groups
                    return f"{name!r} has {len(counts)} values in {len(source)} rows"
    distinct = getattr(source, "attrs", {}).get(_MARK)
    return (
        f"their table had {count(distinct, 'different item')}" if distinct and distinct < len(source) else ""
    )


def _pattern_in(scores: Sequence[pd.Series]) -> str:
    """Scores that recur in a cycle, or in runs of one length, more exactly than chance allows."""
    if len({len(side) for side in scores}) > 1:
        return next(filter(None, (_pattern_in([side]) for side in scores)), "")
    rows = list(zip(*(side.fillna(math.inf) for side in scores), strict=True))
    counts, n = Counter(rows), len(rows)
    alike = sum((times / n) ** 2 for times in counts.values())
    runs = [len(list(run)) for _, run in itertools.groupby(rows)]
    for times in (times for times in range(n // 2, 1, -1) if n % times == 0):
        size = n // times
        cyclic = size > 2 and rows[size:] == rows[:-size]
        in_runs = len(runs) > 2 * len(counts) and math.gcd(*runs) == times  # which a sorted table is not
        if (cyclic or in_runs) and alike ** (n - size) < 1e-4:
            return f"the same {size} scores {times} times over"
    return ""
