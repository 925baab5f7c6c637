"""Grading an answer against the gold answer, without a model."""

import math
import re
import unicodedata
from dataclasses import dataclass

from workbench.runs.numbers import identifiers
from workbench.text import one_line
from workbench.tools.research import answers

DECLINE = "decline"
_DECLINED = re.compile(r"\W*(?:decline|unknown|undetermined|not? (?:known|determinable)|can ?not be)", re.I)
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[, ][0-9]{3})+(?:\.[0-9]+)?")


@dataclass(frozen=True)
class Gold:
    text: str
    value: float | None = None  # if it is a number
    tolerance: float = 0.0


def read_gold(answer: str, tolerance: str, decimal_comma: bool = False) -> Gold | None:
    """The gold answer in a task file's cells. A `ValueError` says what is wrong with them."""
    if not answer:
        return None
    if re.fullmatch(r"#(?:N/A|[A-Z/0]+[!?])", answer):
        raise ValueError(f"the answer is the spreadsheet error {answer}. Mend its formula.")
    value = _number(answer.removesuffix("%"), decimal_comma)
    if value is None and re.search(r"[/^×\\]", answer) and (written := answers.only_number(answer)):
        value = written.values[0]
    if not tolerance:
        return Gold(answer, value)
    width = _number(tolerance.lstrip("±").removesuffix("%"), decimal_comma)
    if width is None or width < 0:
        raise ValueError(f"the tolerance {tolerance!r} cannot be used. Give a number such as 0.05, or 2%.")
    if value is None and width:
        raise ValueError(f"there is a tolerance, but {answer!r} is no number. Write it without a unit.")
    relative = tolerance.endswith("%") and not answer.endswith("%")
    return Gold(answer, value, width * abs(value or 0) / 100 if relative else width)


def check(gold: Gold, task: str, result: str, summary: str) -> tuple[str, bool]:
    """The answer that was given, and whether it is right."""
    stated = answers.marked(summary)
    unanswerable = gold.text.lower() == DECLINE
    if result == "abort_impossible" or (unanswerable and result == "done" and _DECLINED.match(stated)):
        return DECLINE, unanswerable
    if result != "done":
        return "", False
    if gold.value is None:
        said = stated or summary
        right = any(_says(said, option) for option in gold.text.split("|"))
        return one_line(said, 200), right and not unanswerable
    found = answers.number(summary if stated else identifiers.hide(summary), task, leading=True)
    if found is None:
        return one_line(f"[unreadable] {stated or summary}", 200), False
    return found.text, found.equals(gold.value, gold.tolerance, gold.text.endswith("%"))


def _number(text: str, decimal_comma: bool) -> float | None:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    if _GROUPED.fullmatch(text):
        if decimal_comma and text.count(",") == 1 and "." not in text:
            raise ValueError(
                f"{text} could be {text.replace(',', '.')} or {text.replace(',', '')}. Write one of these."
            )
        text = re.sub("[, ]", "", text)
    elif re.fullmatch(r"[-+]?[1-9][0-9]{0,2}(?:[. ][0-9]{3})+,[0-9]+", text):
        text = re.sub("[. ]", "", text)
    text = text.replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def _says(said: str, option: str) -> bool:
    """Whether `said` has the words of `option`, neither denied nor as one of several."""
    said, option = answers.words(said), answers.words(option)
    for pair in (("yes", "no"), ("true", "false")):
        if option in pair:
            first = re.search(rf"\b({'|'.join(pair)})\b(?! or )", said)
            return first is not None and first[0] == option and f"or {option}" not in said[: first.end()]
    phrase = rf"(?<![\w-])(?<!\bnot )(?<!\bor ){re.escape(option)}(?![\w-]|\.[0-9]|,? or )"
    return bool(option and re.search(phrase, said))
