"""Groups a task's failed jobs by source, code and message."""

import re
from collections import Counter
from typing import Any

import pandas as pd

from workbench.tools.pandawms.diagnose import rules, verdict
from workbench.tools.pandawms.diagnose.error_fields import ReportedError, errors_of, most_telling
from workbench.tools.pandawms.monitor.joblist import CODE_FIELDS, DIAG_FIELDS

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


def template(message: str, queue: str = "") -> str:
    """`message` with what differs from job to job masked: its queue, addresses, paths, files and ids."""
    masked = _WORD.sub(lambda found: _mask_word(found[0], queue), " ".join(message[:1000].split()))
    return _REPEATS.sub(r"\1", masked)[:_LONGEST_MESSAGE]


def _mask_word(word: str, queue: str) -> str:
    if queue and word.rstrip(".:") == queue:
        return word.replace(queue, "<queue>")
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


def cluster(jobs: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """One row for each cluster, the largest first, and each job's cluster number: 0 if it did not fail."""
    failed = jobs[jobs["jobstatus"] == "failed"]
    names = [*CODE_FIELDS, *DIAG_FIELDS]
    columns = (failed[name].tolist() for name in names)
    errors = [errors_of(dict(zip(names, values, strict=True))) for values in zip(*columns, strict=True)]
    ids, hours, queues = (failed[name].tolist() for name in ("pandaid", "core_hours", "computingsite"))
    groups: dict[tuple[str, int, str], list[int]] = {}
    for position, key in enumerate(map(_key, errors, queues)):
        groups.setdefault(key, []).append(position)
    shares = jobs["computingsite"].value_counts(normalize=True)
    book, rows, numbers = rules.load(), [], [0] * len(failed)
    for number, (key, positions) in enumerate(sorted(groups.items(), key=lambda item: -len(item[1])), 1):
        for position in positions:
            numbers[position] = number
        places = Counter(queues[position] for position in positions)
        main = places.most_common(1)[0][0]
        # The example's log is the one that gets read, and recent jobs still have theirs.
        example = next(position for position in reversed(positions) if queues[position] == main)
        rows.append(
            {
                "cluster": number,
                "count": len(positions),
                "source": key[0],
                "code": key[1],
                **_reading(key[2], errors[example], book),
                "core_hours": round(sum(hours[position] for position in positions), 2),
                "where": _where(places, shares),
                "example_pandaid": ids[example],
            }
        )
    numbered = pd.Series(numbers, index=failed.index, dtype="int64")
    return pd.DataFrame(rows, columns=COLUMNS), numbered.reindex(jobs.index, fill_value=0)


def describe(job: dict[str, Any], book: rules.RuleBook) -> dict[str, Any]:
    """What a cluster of this one failed job would say of it."""
    return {**_reading("", errors_of(job), book), "example_pandaid": job["pandaid"]}


def _key(errors: list[ReportedError], queue: str) -> tuple[str, int, str]:
    if not errors:
        return "none", 0, ""
    return errors[0].source, errors[0].code, template(most_telling(errors).diag, queue)


def _where(places: Counter[str], shares: pd.Series) -> str:
    """A queue is named only if it has nearly all of the cluster, and then beside its share of all jobs."""
    known = Counter({queue: number for queue, number in places.items() if queue})
    if not known:
        return ""
    queue, most = known.most_common(1)[0]
    if most < 0.9 * known.total():
        return f"{len(known)} queues"
    return f"{queue} ({most / known.total():.0%} of these; it ran {shares[queue]:.0%} of all jobs)"


def _reading(message: str, errors: list[ReportedError], book: rules.RuleBook) -> dict[str, Any]:
    if not errors:
        meaning, advice = "The job failed without any error code.", "Diagnose one of these jobs from its log."
        return {"message": "unexplained", "meaning": meaning, "advice": advice, "example": ""}
    code = verdict.reading(errors, book)
    about = {name: getattr(code, name) for name in ("owner", "retry", "meaning", "advice")}
    return {"message": message or code.meaning, **about, "example": most_telling(errors).diag}
