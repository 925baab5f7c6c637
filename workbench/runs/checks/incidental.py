"""What may differ between two honest executions of a cell: addresses, the time of day, timings, last digits."""

import ast
import math
import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from workbench.kernel import source
from workbench.runs.history import Cell

# Each is replaced by its name before two lines are compared.
PATTERNS = {
    "a temporary path": re.compile(r"(?:[/\\][^\s/\\'\"]{1,100}){0,12}[/\\]tmp[a-z0-9_]{8}"),
    "a memory address": re.compile(r"\bat 0x[0-9a-fA-F]+|\b0x[0-9a-fA-F]{12}\b"),
    "a timing": re.compile(r"^(CPU times|Wall time): .*|^.{1,80} per loop \(mean .*"),
}
# Where a warning or a traceback points: each kernel names a cell's file in its own way.
CODE_PLACES = {
    "<cell>": re.compile(
        r"<workbench cell \d+ \w+>|(?:[A-Z]:)?(?:[/\\][^\s/\\'\"]{1,100}){0,12}[/\\]ipykernel_\d+[/\\]\d+\.py"
    ),
    "<packages>": re.compile(r"(?:[A-Z]:)?(?:[/\\][^\s/\\'\"]{1,100}){1,20}[/\\](?:site|dist)-packages\b"),
}
NAMED_TEMPORARY = re.compile(r"(?:/tmp|/T|/Temp)/[\w.-]{0,100}[a-z0-9_]{8}")
SCRATCH_ROOT = re.compile(r"(?:/[^\s/'\"]{1,100}){0,12}/workbench-replay-\w{8}")
PROGRESS_BAR = re.compile(r"\[(?:\d{1,4}:)?\d\d:\d\d(?:<[\d:?]{1,12})?, +[\d.?]{1,12} ?\w{0,20}/\w{1,20}")
_SET_OF_TEXT = re.compile(r"\{('[^'\n]{0,200}'(?:, (?:'[^'\n]{0,200}'|nan|None)){1,1000})\}")
_LONG_DECIMAL = re.compile(r"(?<![\d.])(\d{1,20}\.\d{10,20}(?:e[-+]?\d+)?)")

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?"
_TIME = r"\d?\d:\d\d:\d\d(?:[.,]\d{1,9})?"
STAMP = re.compile(
    rf"(?<![\d:])(\d{{4}}[-/]\d\d[-/]\d\d|\d\d/\d\d/\d{{4}}|{_WEEKDAY}\d?\d {_MONTH} \d{{4}}"
    rf"|{_WEEKDAY}{_MONTH} \d?\d(?:,| {_TIME})? \d{{4}}|{_TIME}|(?<=-\d\d-\d\d[ T])\d\d:\d\d)(?!\d)"
)
_NUMBER = r"(?<![\d.])\d{1,20}(?:\.\d{1,20})?(?:e[-+]?\d+)?"
_TIMING = re.compile(
    rf"({_NUMBER} ?(?:[nµμum]?s|secs?|(?:milli|micro)?seconds?|min|minutes?|\w{{1,12}}/s)\b"
    rf"|\b(?:elapsed|took|duration|runtime|time|seconds|(?:done|finished|completed|ran) in)\b[^\d\n]{{0,20}}"
    rf"(?:{_TIME}|{_NUMBER})"
    r"|(?<!\d)20\d{6}[-_T]?\d{4,6}(?!\d)"
    rf"|\d{{4}}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?|\b{_TIME}|\b[12]\d{{9}}\.\d+"
    r"|^\d{1,20}\.\d{6,20}(?:e-\d+)?$)",
    re.IGNORECASE,
)
_READS_CLOCK = re.compile(
    r"\b(?:perf_counter|monotonic|process_time|default_timer|time|ctime)(?:_ns)?\(\)"
    r"|\b(?:now|utcnow|today|timeit|time\.strftime|timeit\.repeat)\("
)
_ZONE_SECONDS = 900  # time zones differ by multiples of this
_SLACK_SECONDS = 20


def timed_cells(cells: Iterable[Cell]) -> set[int]:
    """The cells that read the clock, or use a variable or function that does."""
    numbers: set[int] = set()
    from_clock: set[str] = set()
    for cell in cells:
        for statement in source.parse(cell.code).body:
            alone = ast.Module([statement], [])
            if _READS_CLOCK.search(ast.unparse(statement)) or from_clock & source.needed(alone):
                numbers.add(cell.number)
                from_clock.update(source.assigned(alone))
            else:
                from_clock.difference_update(source.bound(alone))
    return numbers


def with_sets_sorted(line: str) -> str:
    """The order of a set of strings is drawn anew in each process."""
    return _SET_OF_TEXT.sub(lambda found: "{" + ", ".join(sorted(found[1].split(", "))) + "}", line)


def nearly_equal(old: str, new: str) -> bool:
    """Equal, but for the last digits of a float, which vary between processors."""
    old_parts, new_parts = _LONG_DECIMAL.split(old), _LONG_DECIMAL.split(new)
    return old_parts[::2] == new_parts[::2] and all(
        math.isclose(float(a), float(b), rel_tol=1e-9)
        for a, b in zip(old_parts[1::2], new_parts[1::2], strict=True)
    )


def is_time_of(stamp: str, cell: Cell) -> bool:
    """Whether a date or a time of day, in whatever zone, is that at which `cell` ran."""
    from dateutil import parser

    if cell.began is None or cell.outcome is None:
        return False
    if re.fullmatch(r"\d\d:\d\d", stamp):
        late = (60 * int(stamp[3:]) + 60 - cell.began.timestamp()) % _ZONE_SECONDS
        return late <= cell.outcome.seconds + _SLACK_SECONDS + 60
    if re.fullmatch(_TIME, stamp):
        _, minutes, seconds = re.split("[:.,]", stamp)[:3]
        late = (60 * int(minutes) + int(seconds) - cell.began.timestamp() + 2) % _ZONE_SECONDS
        return late <= cell.outcome.seconds + _SLACK_SECONDS
    try:
        days = [parser.parse(stamp, dayfirst=first) for first in (False, True)]
    except (ValueError, OverflowError):
        return False
    began = datetime.combine(cell.began.date(), datetime.min.time())
    return any(abs(day - began) < timedelta(days=2, seconds=cell.outcome.seconds) for day in days)


def split_at_timings(line: str) -> tuple[list[str], list[str]]:
    """The text around whatever has the look of a timing, and those parts."""
    parts = _TIMING.split(line)
    return parts[::2], parts[1::2]
