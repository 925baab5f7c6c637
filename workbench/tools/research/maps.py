"""One model call for each row of a table."""

import sys
from collections.abc import Sequence
from typing import Any

import pandas as pd

from workbench.models.prompts import render
from workbench.tools.registry import tool
from workbench.tools.research.fill_table import FillRequest, FillSummary, Values, fill
from workbench.tools.research.row_pool import DEFAULT_WORKERS
from workbench.tools.research.single_calls import Options, ask_json, ask_text, shape_of
from workbench.tools.research.templates import Template


@tool(effect="none", main=False)
def map_dataframe(
    dataframe: pd.DataFrame,
    prompt_template: str,
    output_col: str,
    model: str | None = None,
    quiet: bool = True,
    *,
    workers: int = DEFAULT_WORKERS,
) -> pd.DataFrame:
    """Ask a model about each row, and put the reply in `output_col`. Changes the table and returns it.

    In `prompt_template`, `{name}` is the row's value in that column, and other braces stay as they are.
    A misspelt column is reported before any call. `workers` rows are asked at a time; order and index are kept.

    A row that fails, or lacks a value that the template needs, holds NA, and `<output_col>_error` says why.
    A used-up budget, a refused key or an interruption ends the map and keeps the finished rows. In each case
    the same call again asks only about the rows that have no answer.
    """
    _warn_of_failures(
        fill(dataframe, text_job(dataframe, prompt_template, output_col, model, quiet), workers)
    )
    return dataframe


@tool(effect="none", main=False)
def map_dataframe_multiple_choice(
    dataframe: pd.DataFrame,
    prompt_template: str,
    options: Sequence[Any],
    output_col: str,
    model: str | None = None,
    quiet: bool = True,
    *,
    workers: int = DEFAULT_WORKERS,
) -> pd.DataFrame:
    """As `map_dataframe`, where each reply is one of `options`. A row whose model picks none has failed."""
    job = choice_job(dataframe, prompt_template, options, output_col, model, quiet)
    _warn_of_failures(fill(dataframe, job, workers))
    return dataframe


@tool(effect="none", main=False)
def map_dataframe_json(
    dataframe: pd.DataFrame,
    prompt_template: str,
    json_template: str,
    quiet: bool = True,
    model: str | None = None,
    *,
    workers: int = DEFAULT_WORKERS,
) -> pd.DataFrame:
    """As `map_dataframe`, where each reply is shaped like `json_template` and each of its keys becomes a column.

    A key that a reply lacks is NA, and `reply_error` says why a row failed. A key that was not asked for never
    overwrites a column of yours: it goes to `reply_<key>`.
    """
    template, shape = Template(prompt_template, dataframe), shape_of(json_template)
    taken = set(dataframe.columns) - set(shape.keys)

    def read(reply: Any) -> Values:
        if not isinstance(reply, dict) or not reply or (shape.keys and reply.keys().isdisjoint(shape.keys)):
            raise ValueError(f"The reply must be one JSON object shaped like {shape.text}.")
        return {f"reply_{key}" if key in taken else key: value for key, value in reply.items()}

    def ask(prompt: str) -> Values:
        return ask_json(render("research/json", prompt=prompt, shape=shape.text), read, model, quiet=quiet)

    job = FillRequest("reply", template, ask, dict.fromkeys(shape.keys), model, shape.text)
    _warn_of_failures(fill(dataframe, job, workers))
    return dataframe


def text_job(
    frame: pd.DataFrame, template: str, column: str, model: str | None, quiet: bool = True
) -> FillRequest:
    def ask(prompt: str) -> Values:
        return {column: ask_text(prompt, model, quiet=quiet)}

    return FillRequest(str(column), Template(template, frame), ask, {column: "str"}, model)


def choice_job(
    frame: pd.DataFrame,
    template: str,
    options: Sequence[Any],
    column: str,
    model: str | None,
    quiet: bool = True,
) -> FillRequest:
    choices = Options(options)

    def ask(prompt: str) -> Values:
        return {column: choices.ask(prompt, model, quiet=quiet)}

    return FillRequest(str(column), Template(template, frame), ask, {column: None}, model, choices.labels)


def _warn_of_failures(tally: FillSummary) -> None:
    if tally.problems:
        print(tally, file=sys.stderr)
