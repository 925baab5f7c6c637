"""The model calls that propose categories, and that classify each row into them."""

import itertools
from typing import Any, NamedTuple

import pandas as pd

from workbench.calls import recorder
from workbench.errors import MaxRetriesExceeded
from workbench.models.prompts import render
from workbench.text import one_line, printable
from workbench.tools.research.fill_table import FillRequest, Limits, Values, digest, fill
from workbench.tools.research.single_calls import ask_json
from workbench.tools.research.templates import Template

_EXAMPLES = 20  # from each end of the scores
_UNFINISHED = "unfinished_categories"


class Category(NamedTuple):
    title: str
    description: str


def propose_and_sort(
    dataset: pd.DataFrame,
    item_col: str,
    seen: pd.Series,
    highlow: str,
    n: int,
    model: str | None,
    workers: int,
) -> tuple[list[Category], str]:
    """Propose categories from `seen`, scores by item, and sort all rows. Gives them and the column of memberships.

    Until every row is sorted the proposal is kept in `dataset.attrs`, so that the same call carries on with it.
    """
    request = _proposal_request(seen, highlow, n)
    key = digest(request, model)
    earlier = recorder.call(
        "unfinished_categories", [request, model], lambda: dataset.attrs.get(_UNFINISHED, {}).get(key)
    )
    if earlier:
        column, categories = earlier["column"], [Category(*pair) for pair in earlier["categories"]]
    else:
        names = (f"categories{number or ''}" for number in itertools.count())
        column = next(name for name in names if name not in dataset.columns)
        categories = ask_json(request, _read_proposal, model)[:n]
    dataset.attrs[_UNFINISHED] = {key: {"column": column, "categories": [list(pair) for pair in categories]}}

    def ask(item: str, _: int) -> Values:
        prompt = render("research/sort", item=item, categories=categories)
        return {column: ask_json(prompt, lambda reply: _read_memberships(reply, len(categories)), model)}

    job = FillRequest(column, Template(f"{{{item_col}}}", dataset), ask, {column: object}, model, categories)
    tally = fill(dataset, job, Limits.of(workers))
    dataset[column] = pd.Series([entries or [] for entries in dataset[column]], dataset.index, object)
    if len(tally.problems) == len(dataset):
        raise MaxRetriesExceeded(f"No row could be sorted into the categories. The first {tally.problems[0]}")
    if tally.problems:
        print(tally)
    else:
        del dataset.attrs[_UNFINISHED]
    return categories, column


def _proposal_request(seen: pd.Series, highlow: str, n: int) -> str:
    def extremes(scores: pd.Series, ascending: bool) -> list[str]:
        ranked = scores.sort_values(ascending=ascending, kind="stable").head(_EXAMPLES)
        return [f"[{score:.2f}] {one_line(str(item), 400)}" for item, score in ranked.items()]

    best, worst = extremes(seen[seen > seen.mean()], False), extremes(seen[seen <= seen.mean()], True)
    wanted, others = (best, worst) if highlow == "high" else (worst, best)
    return render("research/propose", wanted=wanted, others=others, highlow=highlow, n=n)


def _read_proposal(reply: Any) -> list[Category]:
    entries = reply.get("categories") if isinstance(reply, dict) else reply
    found: dict[str, Category] = {}
    for entry in entries if isinstance(entries, list) else []:
        if isinstance(entry, dict) and entry.get("title") and entry.get("description"):
            title = one_line(printable(str(entry["title"])), 100)
            found.setdefault(
                title.casefold(), Category(title, one_line(printable(str(entry["description"])), 600))
            )
    found.pop("everything", None)
    if not found:
        raise ValueError('"categories" must be a list of objects, each with a "title" and a "description".')
    return list(found.values())


def _read_memberships(reply: Any, count: int) -> list[dict[str, Any]]:
    memberships = [{"index": 0, "score": 1.0}]
    for number in range(1, count + 1):
        try:
            rating = reply[str(number)]
            share = (
                float(rating) if isinstance(rating, bool) else float(5 if rating == "unsure" else rating) / 10
            )
        except (KeyError, TypeError, ValueError):
            share = -1
        if not 0 <= share <= 1:
            raise ValueError(
                f'The reply must be an object with a number from 0 to 10 under the key "{number}".'
            )
        memberships.append({"index": number, "score": share})
    return memberships
