"""Question datasets: generate the questions, have a model answer them, and have an LLM judge score them."""

import re
from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd

from workbench.models.prompts import render
from workbench.text import one_line, printable
from workbench.tools.registry import tool
from workbench.tools.research import arguments, study, subject
from workbench.tools.research.fill_table import FillRequest, Limits, Values, fill
from workbench.tools.research.lists import llm_list
from workbench.tools.research.maps import Map
from workbench.tools.research.row_pool import DEFAULT_WORKERS
from workbench.tools.research.single_calls import ask_json
from workbench.tools.research.subject import Sampling
from workbench.tools.research.summaries import NOT_JUDGED, mean_line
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
    study.note(dataset, f"A model wrote {len(dataset)} items, for the prompt {prompt!r}.")
    return dataset


@tool(effect="none")
def answer_questions(
    dataset: pd.DataFrame,
    prompt_template: str,
    answer_col: str,
    model: str | None = None,
    *,
    workers: int = DEFAULT_WORKERS,
    **sampling: Unpack[Sampling],
) -> pd.DataFrame:
    """Ask a model about each row, in place; `{column}` is the row's value. A failed call is NA, not wrong.

    This is `map_dataframe`, and it prints the table. `<answer_col>_error` says why a row failed. After a
    failure or an interruption, the same call again asks only about the rows that have no answer. A refusal or an
    endless reply is an answer, and scores 0. `sampling` is `temperature`, `system`, `max_tokens`, `samples`,
    `details`, `max_cost` and `pilot`: see `map_dataframe`.
    """
    tally = Map(dataset, prompt_template, model, True, workers, sampling).texts(answer_col)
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
    **sampling: Unpack[Sampling],
) -> pd.DataFrame:
    """As `answer_questions`, where each answer is one of `options`: a list, or a column with a list for each row."""
    tally = Map(dataset, prompt_template, model, True, workers, sampling).choices(answer_col, options)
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
    max_cost: float | None = None,
    pilot: int | None = None,
) -> pd.DataFrame:
    """A judge model grades each row 0..score_range, stored as 0..1 (NaN if it failed).

    The template says what to grade, such as "Is {answer} a correct answer to {question}?". The judge's reason
    goes in `<score_col>_justification`. A grade that is off the scale or unreadable is asked for again; if it
    stays so, or the row has no answer, the score is NaN and `<score_col>_error` says why. Prints the table and
    the mean with its interval. Changes the table and returns it; see `map_dataframe` for the rest.

    An answer that its `_finish` column marks as refused or cut off scores 0 unjudged; drop that column to have it
    judged. Prefer `score_by_program` where you can, and test a judge with `check_judge`.
    """
    top = arguments.count("score_range", score_range, 1, 1_000_000)
    reason_col = f"{score_col}_justification"

    def ask(prompt: str, _: int) -> Values:
        request = render("research/score", prompt=prompt, top=top)
        grade, reason = ask_json(request, lambda reply: _read_grade(reply, top), model)
        return {score_col: grade / top, reason_col: reason}

    template = Template(prompt_template, dataset)
    settled: dict[int, Values] = {
        row: {score_col: 0.0, reason_col: f"{NOT_JUDGED}the answer was {why}."}
        for row, why in subject.unfinished(dataset, template.columns).items()
    }
    job = FillRequest(
        str(score_col), template, ask, {score_col: float, reason_col: "str"}, model, top, settled=settled
    )
    tally = fill(dataset, job, Limits.of(workers, max_cost, pilot))
    if settled:
        tally.notes.append(
            f"{len(settled)} scored 0 unjudged, as the answer was refused, cut off or unusable."
        )
    text = f"{tally}{mean_line(dataset, score_col)}"
    print(f"{_preview(dataset)}\n{text}")
    study.note(
        dataset,
        f"A judge graded each row 0 to {top} with the template {template}. {text}",
        tally.usage,
        score_col,
    )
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
