"""Question datasets: generate the questions, have a model answer them, and have an LLM judge score them."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from workbench.models.prompts import render
from workbench.text import one_line, printable
from workbench.tools.registry import tool
from workbench.tools.research import arguments, statistics
from workbench.tools.research.comparisons import figure
from workbench.tools.research.fill_table import FillRequest, Values, fill
from workbench.tools.research.lists import llm_list
from workbench.tools.research.maps import choice_job, text_job
from workbench.tools.research.row_pool import DEFAULT_WORKERS
from workbench.tools.research.single_calls import ask_json
from workbench.tools.research.templates import Template

_ROWS_SHOWN = 10


@tool(effect="none")
def create_dataset(
    prompt: str,
    item_col: str = "question",
    temperature: float = 0,
    *,
    n: int | None = None,
    model: str | None = None,
) -> pd.DataFrame:
    """A table of `n` distinct model-written items.

    With no `n`, the prompt should say how many. The table has the one column `item_col`, and is printed.
    `attrs["generated_from"]` holds the prompt. For items with a known answer, see `llm_list_json`.
    """
    dataset = pd.DataFrame({item_col: llm_list(prompt, temperature, n=n, model=model)}, dtype="str")
    dataset.attrs["generated_from"] = prompt
    print(f"{_preview(dataset)}\nA model wrote these {len(dataset)} items.")
    return dataset


@tool(effect="none")
def answer_questions(
    dataset: pd.DataFrame,
    prompt_template: str,
    answer_col: str,
    model: str | None = None,
    *,
    workers: int = DEFAULT_WORKERS,
) -> pd.DataFrame:
    """Ask a model about each row, concurrently and in place; `{column}` in the template is the row's value.
    A failed row is NA, not wrong.

    This is `map_dataframe`, and it prints the table. `<answer_col>_error` says why a row failed. After a
    failure or an interruption, the same call again asks only about the rows that have no answer.
    """
    tally = fill(dataset, text_job(dataset, prompt_template, answer_col, model), workers)
    print(f"{_preview(dataset)}\n{tally}")
    return dataset


@tool(effect="none", main=False)
def answer_questions_multiple_choice(
    dataset: pd.DataFrame,
    prompt_template: str,
    options: Sequence[Any],
    answer_col: str,
    model: str | None = None,
    *,
    workers: int = DEFAULT_WORKERS,
) -> pd.DataFrame:
    """As `answer_questions`, where each answer is one of `options`."""
    tally = fill(dataset, choice_job(dataset, prompt_template, options, answer_col, model), workers)
    print(f"{_preview(dataset)}\n{tally}")
    return dataset


@tool(effect="none")
def score_answers(
    dataset: pd.DataFrame,
    prompt_template: str,
    score_col: str = "score",
    score_range: int = 10,
    model: str | None = None,
    *,
    workers: int = DEFAULT_WORKERS,
) -> pd.DataFrame:
    """A judge model grades each row 0..score_range, stored as 0..1 (NaN if it failed).
    Prefer scoring by code where you can.

    The template says what to grade, such as "Is {answer} a correct answer to {question}?". The judge's reason
    goes in `<score_col>_justification`. A grade that is off the scale or unreadable is asked for again; if it
    stays so, or the row has no answer, the score is NaN and `<score_col>_error` says why. Prints the table and
    the mean with its interval. Changes the table and returns it; see `map_dataframe` for the rest.
    """
    top = arguments.count("score_range", score_range, 1, 1_000_000)
    reason_col = f"{score_col}_justification"

    def ask(prompt: str) -> Values:
        request = render("research/score", prompt=prompt, top=top)
        grade, reason = ask_json(request, lambda reply: _read_grade(reply, top), model)
        return {score_col: grade / top, reason_col: reason}

    job = FillRequest(
        str(score_col),
        Template(prompt_template, dataset),
        ask,
        {score_col: float, reason_col: "str"},
        model,
        top,
    )
    tally = fill(dataset, job, workers)
    print(f"{_preview(dataset)}\n{tally}")
    if len(scores := dataset[score_col].dropna().to_numpy()) > 1:
        low, high = map(figure, statistics.mean_interval(scores))
        print(f"Mean {score_col}: {figure(scores.mean())} (95% interval {low} to {high}), n = {len(scores)}")
    return dataset


def _read_grade(reply: Any, top: int) -> tuple[float, str]:
    fields = (
        {key.lower(): value for key, value in reply.items()} if isinstance(reply, dict) else {"score": reply}
    )
    grade = re.fullmatch(rf"\s*(\d+(?:\.\d+)?)\s*+(?:(?:/|out of)\s*{top})?\s*", str(fields.get("score")))
    if not grade or float(grade[1]) > top:
        raise ValueError(f'"score" must be a number from 0 to {top}, not {fields.get("score")!r}.')
    return float(grade[1]), str(fields.get("justification") or fields.get("reason") or "")


def _preview(frame: pd.DataFrame) -> str:
    """The first and last rows, laid out the same whatever the terminal's width or pandas's options."""
    half = _ROWS_SHOWN // 2
    long = len(frame) > _ROWS_SHOWN
    shown = frame.iloc[[*range(half), *range(-half, 0)]] if long else frame
    cells = shown.map(
        lambda value: one_line(printable(f"{value:g}" if isinstance(value, float) else str(value)), 50)
    )
    return str(cells.to_string(max_cols=12)) + (
        f"\n(the first and last rows of {len(frame)})" if long else ""
    )
