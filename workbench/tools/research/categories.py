"""Finds categories with unusual scores: proposed on one split of the data, and tested on the held-out rest."""

import math
from typing import Any

import numpy as np
import pandas as pd

from workbench.errors import UsageError
from workbench.tools.registry import tool
from workbench.tools.research import arguments, classify, statistics, study
from workbench.tools.research.classify import Category
from workbench.tools.research.comparisons import figure
from workbench.tools.research.fill_table import digest
from workbench.tools.research.row_pool import DEFAULT_WORKERS

_LEVEL = 0.05
_FEWEST_ITEMS = 30
_FEWEST_MEMBERS = 5  # and non-members, among the held-out items
_MOST_TO_PROPOSE_FROM = 150
_ROUGH_BELOW = 100  # held-out items
_PRIOR_ROWS = 10  # how strongly adj_score is drawn towards the overall mean
_EVERYTHING = Category("everything", "Every item.")
_FOUND = "confirmed"


@tool(effect="none")
def ideate_categories(
    dataset: pd.DataFrame,
    item_col: str = "question",
    score_col: str = "score",
    highlow: str = "high",
    n: int | None = None,
    *,
    model: str | None = None,
    workers: int = DEFAULT_WORKERS,
) -> pd.DataFrame:
    """Find kinds of item that score 'high' or 'low', tested on held-out rows (it takes 100 or more).
    Row 0 is `everything`; only confirmed ones follow, perhaps none.

    A model sees the best and worst of a third of the items, and proposes `n` categories (default 5). One call
    a row then sorts it into all of them, without its score; the dataset gains the column `categories`. On the
    other two thirds, members are tested against non-members, and Holm's method corrects p for the number tried.
    Repeats of an item stay on one side and count once. With under 30 items it says so and asks nothing.

    Columns that describe all sorted rows: `title`, `description`, `score` (the members' mean), `n_covered`,
    `f_covered`, `adj_score` (drawn towards the overall mean), `signal` and `data_cat_col`. Columns from the
    held-out items, which are the ones to report: `n_members`, `n_others`, `effect` (members less others),
    `ci_low` and `ci_high` (95%, uncorrected), `p_value`, `p_adjusted` and `verdict`.

    Every category tried is printed with its verdict, and `pd.DataFrame(result.attrs["tried"])` is their table.
    Say how many were tried. One that is not confirmed may still be real: see its interval.
    """
    sign = _sign(highlow)
    wanted = 5 if n is None else arguments.count("n", n, 1, 30)
    rows = pd.DataFrame(
        {
            "item": [
                None if arguments.is_missing(item) else str(item)
                for item in arguments.column(dataset, item_col)
            ],
            "score": arguments.scores(arguments.column(dataset, score_col)).to_numpy(),
        }
    ).dropna()
    items = rows.groupby("item")["score"].mean()
    # Ordered by hash: the split and the ties depend on neither the rows' order nor their scores.
    items = items.loc[sorted(items.index, key=digest)]
    seen = items.iloc[: min(len(items) // 3, _MOST_TO_PROPOSE_FROM)]
    if obstacle := _obstacle(items, seen):
        return _report([_describe(_EVERYTHING, rows["score"], rows["score"], sign, None)], obstacle)

    categories, column = classify.propose_and_sort(dataset, item_col, seen, highlow, wanted, model, workers)
    memberships = dataset[column].tolist()
    rows = rows.loc[[row for row in rows.index if memberships[row]]]
    held_out = rows[~rows["item"].isin(seen.index)]
    tried = []
    for number, category in enumerate([_EVERYTHING, *categories]):
        inside = pd.Series([_is_member(memberships[row], number) for row in rows.index], rows.index, bool)
        tried.append(_describe(category, rows["score"][inside], rows["score"], sign, column))
        if number:
            tried[-1] |= _test(held_out.assign(inside=inside.loc[held_out.index]))
    for entry, adjusted in zip(
        tried[1:], statistics.holm([entry["p_value"] for entry in tried[1:]]), strict=True
    ):
        entry["p_adjusted"] = adjusted
        entry["verdict"] = _verdict(entry, sign)
    return _report(tried, _method(tried, len(seen), held_out["item"].nunique(), len(dataset) - len(rows)))


@tool(effect="none")
def examples_in_category(
    dataset: pd.DataFrame,
    category_row: pd.Series,
    score_col: str = "score",
    highlow: str = "high",
    n: int = 9999,
) -> pd.DataFrame:
    """The member rows of one row of `ideate_categories`.

    Up to `n` of them, highest score first for 'high' and lowest first for 'low'.
    """
    sign = _sign(highlow)
    if not isinstance(category_row, pd.Series) or "data_cat_col" not in category_row:
        raise UsageError(
            "category_row has no data_cat_col. Pass one row of what ideate_categories returned, such as .iloc[1]."
        )
    scores = arguments.scores(arguments.column(dataset, score_col)).to_numpy()
    members = np.arange(len(dataset))
    if category_row.name != 0:
        memberships = arguments.column(dataset, category_row["data_cat_col"])
        members = np.flatnonzero([_is_member(entries, category_row.name) for entries in memberships])
    ranked = members[np.argsort(-sign * scores[members], kind="stable")]
    return dataset.iloc[ranked[: arguments.count("n", n, 0, 10**12)]]


def _sign(highlow: str) -> int:
    if highlow not in ("high", "low"):
        raise UsageError(f"highlow must be 'high' or 'low', not {highlow!r}.")
    return 1 if highlow == "high" else -1


def _is_member(entries: Any, number: Any) -> bool:
    if isinstance(entries, str):
        raise UsageError(
            "The categories column holds text, as after a CSV file. Convert it with ast.literal_eval."
        )
    return not arguments.is_missing(entries) and any(
        e["index"] == number and e["score"] > 0.5 for e in entries
    )


def _obstacle(items: pd.Series, seen: pd.Series) -> str | None:
    if len(items) < _FEWEST_ITEMS:
        return (
            f"The data are too few to look for categories: {len(items)} distinct scored items, where it takes "
            f"{_FEWEST_ITEMS} to try and about 200 to find a moderate effect. Nothing was tested."
        )
    if seen.nunique() == 1:
        return (
            f"The {len(seen)} items set aside for proposing all score {seen.iloc[0]:g}, so differing scores are "
            "too few to suggest a category. Nothing was tested. Use more items, or harder and easier ones."
        )
    return None


def _describe(
    category: Category, members: pd.Series, everyone: pd.Series, sign: int, column: str | None
) -> dict[str, Any]:
    overall = float(everyone.mean())
    adjusted = (float(members.sum()) + _PRIOR_ROWS * overall) / (len(members) + _PRIOR_ROWS)
    return {
        "title": category.title,
        "description": category.description,
        "score": float(members.mean()) if len(members) else 0.0,
        "n_covered": len(members),
        "f_covered": len(members) / max(len(everyone), 1),
        "adj_score": adjusted,
        "signal": round(sign * (adjusted - overall), 12) + 0.0,
        "data_cat_col": column,
        "n_members": 0,
        "n_others": 0,
        **dict.fromkeys(["effect", "ci_low", "ci_high", "p_value", "p_adjusted"], math.nan),
        "verdict": "baseline",
    }


def _test(held_out: pd.DataFrame) -> dict[str, Any]:
    items = held_out.groupby("item")[["score", "inside"]].mean()
    members, others = (items["score"][(items["inside"] > 0.5) == side].to_numpy() for side in (True, False))
    counts = {"n_members": len(members), "n_others": len(others)}
    if min(counts.values()) < _FEWEST_MEMBERS:
        return counts
    effect, low, high, p, _ = statistics.independent(members, others)
    return {**counts, "effect": effect, "ci_low": low, "ci_high": high, "p_value": p}


def _verdict(entry: dict[str, Any], sign: int) -> str:
    if math.isnan(entry["p_adjusted"]):
        return "too few to test"
    if entry["p_adjusted"] >= _LEVEL:
        return "not confirmed"
    if sign * entry["effect"] < 0:
        return "contrary"
    return _FOUND if entry["signal"] > 1e-6 else "not confirmed"


def _method(tried: list[dict[str, Any]], seen: int, held_out: int, left_out: int) -> str:
    found = sum(entry["verdict"] == _FOUND for entry in tried)
    note = (
        f"{found} of {len(tried) - 1} categories confirmed. They were proposed from {seen} items and tested on "
        f"{held_out} others, with p corrected for the number tried."
    )
    if left_out:
        note += (
            f" {left_out} rows were left out, for lack of an item or a score, or because sorting them failed."
        )
    if held_out < _ROUGH_BELOW:
        note += " The data are too few to detect any but a large effect."
    if found < len(tried) - 1:
        note += " Not confirmed does not mean no effect: see the intervals."
    return note


def _report(tried: list[dict[str, Any]], note: str) -> pd.DataFrame:
    lines = []
    for entry in tried[1:]:
        line = (
            f"{entry['title']}: {entry['verdict']}; {entry['n_members']} members, {entry['n_others']} others"
        )
        if not math.isnan(entry["effect"]):
            effect, low, high = (figure(entry[name]) for name in ("effect", "ci_low", "ci_high"))
            line += (
                f"; effect {effect} (95% interval {low} to {high}), adjusted p = {entry['p_adjusted']:.3g}"
            )
        lines.append(line)
    print(text := "\n".join([*lines, note]))
    study.note(None, f"Looked for kinds of item with unusual scores.\n{text}")
    found = [number for number, entry in enumerate(tried) if entry["verdict"] == _FOUND]
    result = pd.DataFrame(tried).loc[[0, *sorted(found, key=lambda number: -tried[number]["signal"])]]
    # None for NaN, since pandas compares attrs when it joins tables.
    plain = [
        {key: None if arguments.is_missing(value) else value for key, value in entry.items()}
        for entry in tried
    ]
    result.attrs = {"note": note, "tried": plain}
    return result
