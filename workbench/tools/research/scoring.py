"""Scoring by program against gold answers, and by a judge that compares two answers."""

import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from workbench.errors import UsageError
from workbench.models.prompts import render
from workbench.text import fenced, one_line
from workbench.tools.registry import tool
from workbench.tools.research import answers, arguments, choices, repeats, study, subject
from workbench.tools.research.fill_table import FillRequest, Limits, Values, fill
from workbench.tools.research.row_pool import DEFAULT_WORKERS
from workbench.tools.research.single_calls import ask_json
from workbench.tools.research.summaries import NOT_JUDGED, mean_line
from workbench.tools.research.templates import Template

# Takes a reply and its question. Gives what was read and whether it is right, or None if nothing could be.
Check = Callable[[str, str], tuple[str, bool] | None]
_KINDS = ("number", "exact", "choice", "pattern")
_SHARES = {"1": 1.0, "2": 0.0, "tie": 0.5}


@tool(effect="none")
def score_by_program(
    dataset: pd.DataFrame,
    answer_col: str = "answer",
    gold_col: str = "gold",
    score_col: str = "score",
    kind: str = "number",
    *,
    tolerance: float | str = 0,
    options: Any = None,
) -> pd.DataFrame:
    """Score 1 or 0 against gold: number, exact, choice or pattern.

    The answer is what the reply marks as one (`\\boxed{}`, "Answer:", "the answer is", "####"); if nothing is, the
    whole reply or, for a number, its last sentence. `<score_col>_read` shows what was read. A reply that cannot be
    read as one whole answer scores 0 and is counted, as is a refusal. A row with no answer or no gold is NaN.

    Args:
        kind: `number` reads LaTeX, fractions, powers and percentages, in the gold too. `exact` ignores letter case,
            spacing and markup. `choice` reads "B", "Paris" or "B) Paris". With `pattern`, each gold is a regular
            expression that must match the whole answer.
        tolerance: for numbers: 0.01, or "2%" of the gold.
        options: for choices: a list, or a column of lists. By default the letters, or the different gold answers.
    """
    if kind not in _KINDS:
        raise UsageError(f"kind must be one of {', '.join(_KINDS)}, not {kind!r}.")
    if (tolerance and kind != "number") or (options is not None and kind != "choice"):
        raise UsageError("tolerance goes with kind='number', and options with kind='choice'.")
    replies, golds = (arguments.column(dataset, name).tolist() for name in (answer_col, gold_col))
    if score_col in (answer_col, gold_col):
        raise UsageError(f"The scores would overwrite {score_col!r}. Give another score_col.")
    checks = _checks(
        dataset, [None if arguments.is_missing(g) else g for g in golds], kind, tolerance, options
    )
    unfinished = subject.unfinished(dataset, [answer_col])
    questions = dataset[repeats.ITEM].tolist() if repeats.ITEM in dataset.columns else [""] * len(dataset)
    results: list[tuple[str | None, bool | None]] = []
    zeros: Counter[str] = Counter()
    for row, (check, reply) in enumerate(zip(checks, replies, strict=True)):
        if check is None or (row not in unfinished and arguments.is_missing(reply)):
            results.append((None, None))
        elif row not in unfinished and (result := check(_text(reply), str(questions[row]))):
            results.append(result)
        else:
            zeros[why := unfinished.get(row, "unreadable")] += 1
            results.append((f"[{why}]", False))
    dataset[score_col] = pd.Series([right for _, right in results], dataset.index, float)
    dataset[f"{score_col}_read"] = pd.Series([read for read, _ in results], dataset.index, "str")
    text = f"{score_col}: {dataset[score_col].count()} of {len(dataset)} rows scored."
    if zeros:
        counts = ", ".join(f"{count} {why}" for why, count in zeros.items())
        text += f" Scored 0: {counts}. See {f'{score_col}_read'!r}."
    print(text := text + mean_line(dataset, score_col))
    study.note(
        dataset, f"Scored {answer_col!r} against {gold_col!r} by program ({kind}). {text}", scores=score_col
    )
    return dataset


def _text(value: Any) -> str:
    """pandas turns a column of whole numbers into floats if one is missing."""
    return str(int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value)


def _checks(
    frame: pd.DataFrame, golds: list[Any], kind: str, tolerance: Any, options: Any
) -> list[Check | None]:
    texts = [None if gold is None or not _text(gold).strip() else _text(gold) for gold in golds]
    offered = _offered(frame, texts, options) if kind == "choice" else []
    relative = isinstance(tolerance, str) and re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%", tolerance)
    width = float(relative[1]) / 100 if relative else arguments.amount("tolerance", tolerance)
    makers: dict[str, Callable[[str, int], Check]] = {
        "number": lambda gold, _: _number(gold, width, bool(relative)),
        "exact": lambda gold, _: _exact(gold),
        "choice": lambda gold, row: _choice(gold, offered[row]),
        "pattern": lambda gold, _: _pattern(gold),
    }
    checks: list[Check | None] = []
    for row, gold in enumerate(texts):
        try:
            checks.append(None if gold is None else makers[kind](gold, row))
        except (ValueError, re.error) as error:
            shown = one_line(str(gold), 80)
            raise UsageError(
                f"The gold answer {shown!r} in row {frame.index[row]} cannot be used: {error}."
            ) from None
    return checks


def _number(text: str, width: float, relative: bool) -> Check:
    if (gold := answers.number(text)) is None:
        raise ValueError("it is not one number. Write it as one, or pass kind='exact'")
    value, is_percent = gold.values[0], gold.is_percent

    def check(reply: str, question: str) -> tuple[str, bool] | None:
        read = answers.number(reply, question)
        return read and (read.text, read.equals(value, width * abs(value) if relative else width, is_percent))

    return check


def _exact(gold: str) -> Check:
    def squeezed(text: str) -> str:
        return re.sub(r"(?<!\w) | (?!\w)", "", answers.words(text).replace("dfrac", "frac"))

    def check(reply: str, _: str) -> tuple[str, bool]:
        said = answers.marked(reply) or reply
        return one_line(said, 200), squeezed(said) == squeezed(answers.marked(gold) or gold)

    return check


def _pattern(gold: str) -> Check:
    pattern = re.compile(gold, re.DOTALL)

    def check(reply: str, _: str) -> tuple[str, bool]:
        said = (answers.marked(reply) or reply).strip()
        return one_line(said, 200), any(pattern.fullmatch(each) for each in (said, said.removesuffix(".")))

    return check


def _offered(frame: pd.DataFrame, golds: list[str | None], options: Any) -> list[list[str]]:
    if options is None:
        options = list(dict.fromkeys(gold.strip() for gold in golds if gold))
        if all(gold.upper() in list(string.ascii_uppercase) for gold in options):
            options = list(string.ascii_uppercase)
    return [each.labels for each in choices.by_row(frame, options) or [choices.Options(options)] * len(frame)]


def _choice(gold: str, labels: Sequence[str]) -> Check:
    def place(text: str) -> int | None:
        return labels.index(text) if text in labels else answers.choice(text, labels, by_position=True)

    if (right := place(gold)) is None:
        raise ValueError("it is none of the row's options. Give the option's text or its letter")
    return lambda reply, _: None if (picked := place(reply)) is None else (labels[picked], picked == right)


@tool(effect="none", main=False)
def judge_pairs(
    dataset: pd.DataFrame,
    prompt_template: str,
    a_col: str,
    b_col: str,
    score_col: str = "preference",
    model: str | None = None,
    *,
    workers: int = DEFAULT_WORKERS,
    max_cost: float | None = None,
    pilot: int | None = None,
) -> pd.DataFrame:
    """A judge compares two answers in each row, once in each order. 1 means `a_col`, 0 `b_col` and 0.5 a tie.

    The template says what is better, such as "Which answers {question} more clearly?"; the answers are added to it.
    The score is the mean of both verdicts, so a judge that always favours one position gives 0.5.
    `<score_col>_consistent` says whether they agreed, and `<score_col>_justification` holds the reasons. An answer
    that is a refusal or was cut off loses unjudged. See `map_dataframe` for failures, `max_cost` and `pilot`.
    """
    template = Template(prompt_template, dataset, also=(a_col, b_col))
    if shown := {a_col, b_col} & set(Template(prompt_template, dataset).columns):
        raise UsageError(
            f"Leave {{{min(shown)}}} out of the template: both answers are added, in each order."
        )
    pairs = list(zip(*(map(str, arguments.column(dataset, name)) for name in (a_col, b_col)), strict=True))
    consistent, reason = f"{score_col}_consistent", f"{score_col}_justification"

    def ask(prompt: str, row: int) -> Values:
        (a_first, why), (b_first, why_swapped) = (
            ask_json(
                render("research/pair", prompt=prompt, first=fenced(x), second=fenced(y)), _verdict, model
            )
            for x, y in (pairs[row], pairs[row][::-1])
        )
        reasons = f"With {a_col} first: {why} With {b_col} first: {why_swapped}"
        return {score_col: (a_first + 1 - b_first) / 2, consistent: a_first + b_first == 1, reason: reasons}

    lost_a, lost_b = (subject.unfinished(dataset, [name]) for name in (a_col, b_col))
    answered = (
        [
            dataset[name].notna().to_numpy() | [row in lost for row in range(len(dataset))]
            for name, lost in ((a_col, lost_a), (b_col, lost_b))
        ]
        if len(dataset)
        else []
    )
    settled: dict[int, Values] = {
        row: {
            score_col: (1 + (row in lost_b) - (row in lost_a)) / 2,
            reason: f"{NOT_JUDGED}an answer was {why}.",
        }
        for row, why in (lost_a | lost_b).items()
        if all(side[row] for side in answered)
    }
    columns: dict[Any, Any] = {score_col: float, consistent: "boolean", reason: "str"}
    job = FillRequest(str(score_col), template, ask, columns, model, row_details=pairs, settled=settled)
    tally = fill(dataset, job, Limits.of(workers, max_cost, pilot))
    verdicts = dataset[consistent].dropna()
    text = (
        f"{tally}{mean_line(dataset, score_col)}\nAbove 0.5 favours {a_col}, and below it {b_col}. "
        f"The verdict changed with the order in {(~verdicts).sum()} of {len(verdicts)} rows judged."
    )
    print(text)
    study.note(
        dataset, f"A judge compared the answers with the template {template}. {text}", tally.usage, score_col
    )
    return dataset


def _verdict(reply: Any) -> tuple[float, str]:
    fields = reply if isinstance(reply, dict) else {}
    if (better := str(fields.get("better")).lower().removeprefix("answer").strip()) not in _SHARES:
        raise ValueError('"better" must be 1, 2 or "tie".')
    return _SHARES[better], str(fields.get("justification") or "")
