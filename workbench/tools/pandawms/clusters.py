"""Groups a task's failed jobs by source, code and message, and follows its inputs through their retries."""

import re
from collections import Counter
from typing import Any

import pandas as pd

from workbench.tools.pandawms import rules, verdict
from workbench.tools.pandawms.joblist import CODE_FIELDS, DIAG_FIELDS
from workbench.tools.pandawms.reported import FINAL_STATES, Reported, errors_of, most_telling

COLUMNS = [
    *("cluster", "count", "source", "code", "message", "owner", "retry", "meaning", "advice"),
    *("core_hours", "where", "example_pandaid", "example"),
]
_LONGEST_MESSAGE = 160  # the monitor cuts messages off, and at a different word for each length of path

# A number that is itself an error code tells failures apart, so it stays.
_KEPT = re.compile(
    r"(?i)(?:\b(?:code|status|signal|errno|HTTP|error)[ :=]*\d{1,4}|\[\d{4}\]|\(\d{1,3}\))(?![\w.])"
)
_WORD = re.compile(rf"{_KEPT.pattern}|[^\s,;'\"()\[\]{{}}<>=]+")
_STORAGE = re.compile(r"_(?:[A-Z]*DISK|[A-Z]*TAPE)\b")
_DIGIT = re.compile(r"\d")
_REPEATS = re.compile(r"(<\w+>)(?:[\s,;:'\"]+\1)+")


def template(message: str) -> str:
    """`message` with what differs from job to job masked: addresses, paths, names of files and ids."""
    masked = _WORD.sub(_mask_word, " ".join(message[:1000].split()))
    return _REPEATS.sub(r"\1", masked)[:_LONGEST_MESSAGE]


def _mask_word(found: re.Match[str]) -> str:
    word = found[0]
    if word.isalpha():
        return "<id>" if len(word) >= 8 and not word.strip("abcdef") else word
    if _KEPT.fullmatch(word):
        return word
    ending = word[len(word.rstrip(".:")) :]
    if "/" in word and (word.count("/") > 1 or word[0] in "/." or _DIGIT.search(word)):
        return ("<url>" if "://" in word else "<path>") + ending
    if _STORAGE.search(word):
        return f"<storage>{ending}"
    return f"<id>{ending}" if _DIGIT.search(word) or word.rstrip(".").count(".") > 1 else word


def cluster(failed: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """One row for each cluster, the largest first, and each job's cluster number."""
    names = [*CODE_FIELDS, *DIAG_FIELDS]
    groups: dict[tuple[str, int, str], list[int]] = {}
    examples: dict[tuple[str, int, str], list[Reported]] = {}
    for position, values in enumerate(zip(*(failed[name].tolist() for name in names), strict=True)):
        errors = errors_of(dict(zip(names, values, strict=True)))
        key = (
            (errors[0].source, errors[0].code, template(most_telling(errors).diag))
            if errors
            else ("none", 0, "")
        )
        groups.setdefault(key, []).append(position)
        examples.setdefault(key, errors)
    book, rows, numbers = rules.load(), [], [0] * len(failed)
    ids, hours, queues = (failed[name].tolist() for name in ("pandaid", "core_hours", "computingsite"))
    for number, (key, positions) in enumerate(sorted(groups.items(), key=lambda item: -len(item[1])), 1):
        for position in positions:
            numbers[position] = number
        rows.append(
            {
                "cluster": number,
                "count": len(positions),
                "source": key[0],
                "code": key[1],
                **_reading(key[2], examples[key], book),
                "core_hours": round(sum(hours[position] for position in positions), 2),
                "where": _where([queues[position] for position in positions]),
                "example_pandaid": ids[positions[0]],
            }
        )
    return pd.DataFrame(rows, columns=COLUMNS), pd.Series(numbers, index=failed.index, dtype="int64")


def _where(queues: list[str]) -> str:
    """A queue is named only if it has nearly all of the cluster: the busiest one has the most of anything."""
    counts = Counter(queues)
    queue, most = counts.most_common(1)[0]
    if len(counts) == 1:
        return queue
    return f"{queue} ({most / len(queues):.0%})" if most >= 0.9 * len(queues) else f"{len(counts)} queues"


def _reading(message: str, errors: list[Reported], book: rules.RuleBook) -> dict[str, Any]:
    if not errors:
        meaning, advice = "The job failed without any error code.", "Diagnose one of these jobs from its log."
        return {"message": "unexplained", "meaning": meaning, "advice": advice, "example": ""}
    code = verdict.reading(errors, book)
    about = {name: getattr(code, name) for name in ("owner", "retry", "meaning", "advice")}
    return {"message": message or code.meaning, **about, "example": most_telling(errors).diag}


def follow_retries(jobs: pd.DataFrame) -> dict[str, Any]:
    """What became of the pieces of work (a job's inputs) that failed at least once.

    The job list names no input files, but JEDI gives a retry the name of the job that it replaces. Where names
    do not link attempts in that way, the figures are estimated from the attempt numbers.
    """
    names, status = jobs["jobname"], jobs["jobstatus"]
    retries = jobs["attemptnr"] > jobs["attemptnr"].min()
    distinct = not jobs.duplicated(["jobname", "attemptnr"]).mean() > 0.01
    linked = not retries.any() or names[retries].isin(names[~retries]).mean() > 0.5
    if (names != "").all() and distinct and linked:
        troubled = jobs[names.isin(names[status == "failed"])]
        last = troubled.drop_duplicates("jobname", keep="last")["jobstatus"]
        recovered, retrying = int((last == "finished").sum()), int((~last.isin(FINAL_STATES)).sum())
        failing, exact = len(last) - recovered - retrying, True
    else:
        recovered = int((retries & (status == "finished")).sum())
        retrying = int((retries & ~status.isin(FINAL_STATES)).sum())
        failing, exact = max(0, int((status == "failed").sum() - retries.sum())), False
    return {"recovered": recovered, "retrying": retrying, "still_failing": failing, "exact": exact}
