"""One model call for each row of a table."""

import functools
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Unpack

import pandas as pd

from workbench.models import Message
from workbench.models.json_reply import ask_until_parsed
from workbench.models.prompts import render
from workbench.tools.registry import tool
from workbench.tools.research import choices, repeats, single_calls, study
from workbench.tools.research.choices import Options
from workbench.tools.research.fill_table import FillRequest, FillSummary, Limits, fill
from workbench.tools.research.row_pool import DEFAULT_WORKERS
from workbench.tools.research.subject import JSON_STEM, Ask, Sampling, Subject, finish_column
from workbench.tools.research.templates import Template

Values = dict[Hashable, Any]


@tool(effect="none", main=False)
def map_dataframe(
    dataframe: pd.DataFrame,
    prompt_template: str,
    output_col: str,
    model: str | None = None,
    quiet: bool = True,
    *,
    workers: int = DEFAULT_WORKERS,
    **sampling: Unpack[Sampling],
) -> pd.DataFrame:
    """Ask a model about each row, and put the reply in `output_col`. Changes the table and returns it.

    In `prompt_template`, `{name}` is the row's value in that column, and other braces stay as they are.
    A misspelt column is reported before any call. `workers` rows are asked at a time; order and index are kept.

    A refusal, or a reply that is empty or cut off, is the model's answer: its text is kept, `<output_col>_finish`
    says which it was, and the scoring tools give it 0. A row whose call fails, or that lacks a value which the
    template needs, holds NA, and `<output_col>_error` says why. A used-up budget, a refused key or an interruption
    ends the map and keeps the finished rows. The same call again asks only about the rows that have no answer.

    Args:
        temperature: by default 0, or the model's own with several samples. If the model takes none, that is said.
        system: a system message.
        max_tokens: the limit for one reply, thinking included.
        samples: replies for each row. The table gets that many rows for each, with its label and a `sample_number`.
        details: also keep `<output_col>_finish`, `_prompt_tokens`, `_completion_tokens`, `_reasoning` and `_raw`.
        max_cost: US dollars for this call.
        pilot: ask about only this many rows, and estimate the cost of all. The call without it does the rest.
    """
    _warn(Map(dataframe, prompt_template, model, quiet, workers, sampling).texts(output_col))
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
    **sampling: Unpack[Sampling],
) -> pd.DataFrame:
    """As `map_dataframe`, where each reply is one of `options`: a list, or a column with a list for each row.

    If the model picks none in three tries, the row holds its last reply, and `<output_col>_finish` is "unreadable".
    """
    _warn(Map(dataframe, prompt_template, model, quiet, workers, sampling).choices(output_col, options))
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
    **sampling: Unpack[Sampling],
) -> pd.DataFrame:
    """As `map_dataframe`, where each reply is shaped like `json_template` and each of its keys becomes a column.

    A key that a reply lacks is NA, and `reply_error` says why a row failed. A reply that is no such object is kept
    in `reply_text`, and `reply_finish` says why. A key that was not asked for never overwrites a column of
    yours: it goes to `reply_<key>`.
    """
    _warn(Map(dataframe, prompt_template, model, quiet, workers, sampling).records(json_template))
    return dataframe


class Map:
    """A table, a template and a subject. Every argument is checked before the table is changed."""

    def __init__(
        self,
        frame: pd.DataFrame,
        template: str,
        model: str | None,
        quiet: bool,
        workers: int,
        sampling: Sampling,
    ) -> None:
        self._frame, self._template = frame, Template(template, frame)
        self._subject = Subject(model, quiet, sampling)
        self._limits = Limits.of(workers, sampling.get("max_cost"), sampling.get("pilot"))

    def texts(self, column: Hashable) -> FillSummary:
        return self._run(
            column, {column: "str"}, None, lambda prompt, _, ask: {column: ask([Message("user", prompt)])}
        )

    def choices(self, column: Hashable, options: Any) -> FillSummary:
        own = choices.by_row(self._frame, options)
        rows = own if own is not None else [Options(options)]

        def converse(prompt: str, row: int, ask: Ask) -> Values:
            offered = rows[row if own else 0]
            return {column: single_calls.ask_until_readable(offered.question(prompt), ask, offered.read)}

        return self._run(
            column, {column: None}, None if own is not None else rows[0].labels, converse, own=own
        )

    def records(self, json_template: str) -> FillSummary:
        shape = single_calls.shape_of(json_template)
        taken = set(self._frame.columns) - set(shape.keys)

        def read(reply: Any) -> Values:
            if (
                not isinstance(reply, dict)
                or not reply
                or (shape.keys and reply.keys().isdisjoint(shape.keys))
            ):
                raise ValueError(f"The reply must be one JSON object shaped like {shape.text}.")
            return {f"reply_{key}" if key in taken else key: value for key, value in reply.items()}

        def converse(prompt: str, row: int, ask: Ask) -> Values:
            values: Values = ask_until_parsed(
                render("research/json", prompt=prompt, shape=shape.text), ask, read
            )
            return values

        return self._run(JSON_STEM, dict.fromkeys(shape.keys), shape.text, converse, json_mode=True)

    def _run(
        self,
        stem: Hashable,
        columns: Values,
        details: Any,
        converse: Callable[[str, int, Ask], Values],
        json_mode: bool = False,
        own: list[Options] | None = None,
    ) -> FillSummary:
        frame, subject = self._frame, self._subject
        prompts = self._template.prompts(frame)
        copies = repeats.expand(frame, subject.samples)

        def ask(prompt: str, row: int) -> Values:
            return subject.answer(stem, functools.partial(converse, prompt, row // copies), json_mode)

        job = FillRequest(
            str(stem),
            self._template,
            ask,
            {**columns, finish_column(stem): "str"} if subject.keeps_details else columns,
            subject.model,
            (details, subject.chosen) if subject.chosen else details,
            row_details=[each.labels for each in own for _ in range(copies)] if own else None,
        )
        tally = fill(frame, job, self._limits)
        offered = [repr(each.labels) for each in own] if own else [""] * len(prompts)
        asked = [p + more if isinstance(p, str) else p for p, more in zip(prompts, offered, strict=True)]
        tally.notes += [*subject.notes(), *filter(None, [repeats.mark(frame, asked * copies)])]
        settings = f" and the settings {subject.chosen}" if subject.chosen else ""
        study.note(frame, f"Asked with the template {self._template}{settings}. {tally}", tally.usage)
        return tally


def _warn(tally: FillSummary) -> None:
    if tally.problems or tally.notes:
        print(tally, file=sys.stderr)
