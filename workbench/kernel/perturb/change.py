"""What a challenge asks a replay to change, and what the replay tells of the data in return."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from workbench.kernel.outputs import TableWarning

Kind = Literal[
    "survey",  # nothing: only describe the data
    "rows",  # nothing but `without`
    "halve",  # keep half of the rows; seeds 2k and 2k + 1 keep complementary halves
    "resample",  # draw as many rows again, with replacement
    "nudge",  # move every fractional number by about a thousandth
    "distort",  # scale the measurements and add noise; shift an ordered axis
    "shuffle",  # permute each column by itself
    "noise",  # the same, with normal noise for measurements; seed 2k + 1 moves the means of seed 2k's
    "reseed",  # other random numbers, even where a cell fixes its seed
    "blank",  # make `code` a missing value in `column`
    "join",  # let a join match the first (seed 0) or last (seed 1) row with each key
    "fill",  # put a value where a conversion lost one
]


@dataclass(frozen=True)
class Rows:
    """Some rows of every table or array that has `length` of them, so that parallel arrays stay aligned."""

    length: int
    positions: tuple[int, ...]


@dataclass(frozen=True)
class Change:
    kind: Kind
    seed: int = 0
    without: Rows | None = None
    column: tuple[str, str] = ("", "")  # the source, and the column's name
    code: float = 0.0
    place: tuple[int, int] = (0, 0)  # the cell and line of the join or conversion


class Suspect(BaseModel):
    """Values that stand apart from the rest of their column."""

    source: str
    column: str
    rows: Rows
    value: float
    score: float = 0.0  # robust standard deviations from the median


class Survey(BaseModel):
    """What a changed replay met. A source is a file's path, a variable's name or a tool's."""

    sources: set[str] = set()
    changed: set[str] = set()
    bypassed: set[str] = set()  # files whose changed copy was not read
    outliers: list[Suspect] = []
    codes: list[Suspect] = []
    p_values: set[float] = set()  # of every test that SciPy made
    unmoved: set[float] = set()  # fitted parameters that equal their starting values
    operations: list[TableWarning] = []  # joins and conversions, also those too doubtful to warn of
