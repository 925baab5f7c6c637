"""One number in a cell's output, with what its surroundings say of it: unit, role and company."""

import re
from dataclasses import dataclass

from workbench.runs.numbers import units

# The first character comes before the look-behinds, which lets the search skip quickly to it.
VALUE = re.compile(
    r"[-−0-9.](?<![A-Za-z0-9_.].)(?<![A-Za-z]-.)"
    r"(?:(?<=[1-9])(?<!,.)[0-9]{0,2}(?:,[0-9]{3})+(?![0-9]|,[0-9])(?:\.[0-9]+)?"
    r"|(?<=[0-9])[0-9]*(?:\.[0-9]+)?|(?<=\.)(?<![%:].)[0-9]+"
    r"|(?<=[-−])(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9]|,[0-9])|[0-9]+)(?:\.[0-9]+)?)"
    r"(?:[eE][-+]?[0-9]+)?(?: ?%)?"
)
_N = r"[-−+]?[0-9.]++(?:[eE][-+]?[0-9]+)?"
_PLUS_MINUS = r"(?: ?[^\s0-9±+]{1,8})?(?: ?\([a-z.]+\))? {0,12}(?:±|\+/-|\+-) {0,12}"
_NEXT_ERROR = re.compile(rf"{_PLUS_MINUS}({_N}(?: ?%)?)")
_ITS_VALUE = re.compile(rf"(?<![0-9.])({_N})(?:{_PLUS_MINUS}{_N}){{0,5}}{_PLUS_MINUS}\Z")
_ERROR_WORD = re.compile(
    r"err|unc|std|sigma|σ|±|\+/-|deviation|(?<![a-z])(?:b?se|sd|sem|esd|stat|syst?|hesse|minos)(?![a-z])",
    re.I,
)
_GAP = r"[\s,]+(?:\.\.\.[\s,]+)?"
_LABEL = re.compile(r"[^0-9,;\n]*(?:(?<=[^\W0-9])[0-9]+[^0-9,;\n]*)*\Z")
_ITEM = re.compile(rf"(?:np\.\w+\()?({_N})\)?")
_LONG = 12  # items in an array, or rows that are numbered
_REACH = 400  # characters each way, in which an array is looked for


@dataclass(frozen=True)
class Reading:
    value: float
    token: str
    start: int
    line: int  # where its line starts
    unit: units.Unit
    errors: tuple[int, ...]  # where those stand that follow it with ±
    error_of: int | None  # where the value stands that it follows with ±
    is_named_error: bool  # by its label, or its row's
    in_error_column: bool
    in_array: bool  # a long one
    counts_up: bool  # as the items of a range do, or the numbers of many rows

    @property
    def is_free_error(self) -> bool:
        """Whether it is called an error, with nothing to say whose."""
        return self.is_named_error and self.error_of is None and not self.errors


def value_of(token: str) -> float:
    return float(token.replace(",", "").replace("−", "-").rstrip(" %"))


def read(found: re.Match[str]) -> Reading:
    """`found` is a match of `VALUE`."""
    text, start, value = found.string, found.start(), value_of(found[0])
    line = text.rfind("\n", 0, start) + 1
    before = text[max(line, start - 80) : start]
    errors, end = [], found.end()
    while error := _NEXT_ERROR.match(text, end):
        errors.append(error.start(1))
        end = error.end()
    owner = _ITS_VALUE.search(before) if "±" in before or "+" in before else None
    label = _LABEL.search(before)
    words = label[0] if label else ""
    heading = _heading(text, line, start, found.end())
    if found[0].endswith("%"):
        unit: units.Unit = ("%",)
    else:
        unit = units.after(text, found.end())[0] or units.after(text, end)[0]
    row = re.match(r"\D*", text[line:start][:40])
    in_array, counts_up = _company(text, start, found.end(), value)
    return Reading(
        value=value,
        token=found[0],
        start=start,
        line=line,
        unit=unit or units.of_label(words) or units.of_label(heading),
        errors=tuple(errors),
        error_of=start - len(before) + owner.start(1) + owner[1].startswith("+") if owner else None,
        is_named_error=bool(_ERROR_WORD.search(words if re.search(r"[^\W\d]", words) or not row else row[0])),
        in_error_column=bool(_ERROR_WORD.search(heading)) and not re.fullmatch("(?i)sigma|σ", heading),
        in_array=in_array,
        counts_up=counts_up or (not before.strip() and _numbers_a_row(text, line, value)),
    )


def is_error_of(value: Reading, error: Reading, place: int | None) -> bool:
    """Whether `error` could be that of `value`. `place` says which of its errors, if it has as many as are quoted."""
    if error.error_of is not None:
        return error.start in (value.errors if place is None else value.errors[place : place + 1])
    if error.errors or error.start == value.start:
        return False
    if error.in_error_column:
        return error.line == value.line
    if value.errors:
        return error.is_named_error and error.line == value.line
    return error.is_named_error or (error.start > value.start and not value.is_named_error)


def _heading(text: str, line: int, start: int, end: int) -> str:
    """In a table whose columns are aligned on the right, as pandas and statsmodels print, that of this column."""
    if text[max(line, start - 2) : start].strip() or start == line or end - line > 300:
        return ""
    for above in reversed(text[max(0, line - 8_000) : line].split("\n")[:-1][-70:]):
        if not above.strip():
            break
        over = above[: end - line]
        if len(over) == end - line and not above[end - line :][:1].strip() and over[-1:].strip():
            words = over.rpartition("  ")[2].strip()
            if re.search(r"[^\W\d]{2}|^[^\W\d]", words) and not re.fullmatch("(?i)nan|inf|none", words):
                return words
    return ""


def _company(text: str, start: int, end: int, value: float) -> tuple[bool, bool]:
    """Whether it is in a long array or line of bare numbers, and whether that counts up through it."""
    if value % 1 and abs(value) >= 1000:
        return False, False
    left, right = text[max(0, start - _REACH) : start], text[end : end + _REACH]
    if left.rfind("[") <= left.rfind("]") and "]" not in right.partition("[")[0]:
        left, right = left.rpartition("\n")[2], right.partition("\n")[0]
    earlier = _items(re.split(_GAP, left.rpartition("[")[2])[-2::-1])
    later = _items(re.split(_GAP, right.partition("]")[0])[1:])
    is_long = len(earlier) + len(later) + 1 >= _LONG or (
        bool(earlier or later) and "..." in left[-40:] + right[:40] and "[" in left[-80:]
    )
    return is_long, is_long and (earlier[:1] == [value - 1] or later[:1] == [value + 1])


def _items(words: list[str]) -> list[float]:
    items = []
    for word in words:
        try:
            items.append(float(item[1] if (item := _ITEM.fullmatch(word)) else ""))
        except ValueError:
            break
    return items


def _numbers_a_row(text: str, line: int, value: float) -> bool:
    above, below = text[max(0, line - 4_000) : line].split("\n")[:-1], text[line : line + 4_000].split("\n")
    rows = {*enumerate(below[:_LONG]), *((-n, row) for n, row in enumerate(reversed(above[-_LONG:]), 1))}
    return sum(row.split()[:1] == [f"{value + offset:.0f}"] for offset, row in rows) >= _LONG
