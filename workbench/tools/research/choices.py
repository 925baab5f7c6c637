"""The options of multiple-choice questions: one list for all rows, or a list for each."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench import models
from workbench.calls import corrections
from workbench.errors import UsageError
from workbench.models.prompts import render
from workbench.text import one_line
from workbench.tools.research import answers, arguments


class Options:
    """The answers allowed to one question."""

    def __init__(self, options: Sequence[Any]) -> None:
        self._values = list(options) if pd.api.types.is_list_like(options) else []
        self.labels = [str(value) for value in self._values]
        if not self.labels or len(set(self.labels)) < len(self.labels):
            raise UsageError(
                f"options must be a list of different answers, not {one_line(repr(options), 100)}."
            )

    def question(self, prompt: str) -> str:
        return render("research/choice", prompt=prompt, options=json.dumps(self.labels, ensure_ascii=False))

    def read(self, reply: str) -> Any:
        said = [re.sub(r"(?i)^\W*(the )?(final )?answer( is|:)[:*\s]*", "", reply.strip()), reply.strip()]
        try:
            parsed = models.extract_json(reply)
        except ValueError:
            parsed = None
        if isinstance(parsed, dict):
            said = [str(value) for key, value in parsed.items() if key == "answer" or len(parsed) == 1] + said
        for plain in (str.strip, lambda text: text.strip(" \n\"'`*()[]").rstrip(".!*\"')").casefold()):
            for answer in said:
                matches = [place for place, label in enumerate(self.labels) if plain(label) == plain(answer)]
                if len(matches) == 1 and plain(answer):
                    return self._values[matches[0]]
        place = answers.choice(said[0] if isinstance(parsed, dict) else reply, self.labels)
        if place is not None and corrections.applies("lettered choices"):
            return self._values[place]
        raise ValueError(f"The answer must be exactly one of {json.dumps(self.labels, ensure_ascii=False)}.")


def by_row(frame: pd.DataFrame, options: Any) -> list[Options] | None:
    """Each row's options, if `options` is a column of lists or names one. None if it is one list for all."""
    if isinstance(options, str) and options in frame.columns:
        options = arguments.column(frame, options)
    elif not _holds_lists(options) or not corrections.applies("options by row"):
        return None
    if isinstance(options, pd.Series) and options.index.is_unique and frame.index.isin(options.index).all():
        options = options.loc[frame.index]
    if len(options) != len(frame):
        raise UsageError(f"options has {len(options)} lists for {len(frame)} rows. Give one for each row.")
    rows = []
    for label, own in zip(frame.index, options, strict=True):
        try:
            rows.append(Options(own))
        except UsageError as error:
            advice = " Convert text from a CSV file with ast.literal_eval." if isinstance(own, str) else ""
            raise UsageError(f"In row {label!r}, {error}{advice}") from None
    return rows


def _holds_lists(options: Any) -> bool:
    if isinstance(options, pd.Series):
        return any(
            pd.api.types.is_list_like(each) or (isinstance(each, str) and re.fullmatch(r"\[.*,.*\]", each))
            for each in options
        )
    return isinstance(options, list | np.ndarray) and any(
        isinstance(each, list | np.ndarray) for each in options
    )
