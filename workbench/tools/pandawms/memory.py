"""The memory monitor's series, whose columns differ between its versions."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import pandas as pd

_MOST_ROWS = 100_000
_MOST_POINTS = 1000
_LIMIT = re.compile(r"exceeded the memory limit \d+ kB > (\d+) kB")


def read_series(path: Path) -> pd.DataFrame | None:
    """Columns `minutes`, `pss_mb` and `rss_mb`; None if the file holds no such series."""
    names: list[str] = []
    rows = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in islice(iter(lambda: file.readline(4000), ""), _MOST_ROWS):
            cells = re.findall(r'[^\s,;"]+', line.lower())
            if "time" in cells and "pss" in cells:
                names = cells
            elif names and len(cells) >= len(names):  # a kill can cut the last row short
                row = dict(zip(names, cells, strict=False))
                rows.append([row["time"], row["pss"], row.get("rss")])
    table = pd.DataFrame(rows, columns=["time", "pss", "rss"]).apply(pd.to_numeric, errors="coerce")
    table = table.dropna(subset=["time", "pss"]).reset_index(drop=True)
    if table.empty:
        return None
    # Thinning keeps the highest of each stretch, so that the peak survives.
    table = table.loc[table.groupby(table.index * _MOST_POINTS // len(table))["pss"].idxmax()]
    minutes = (table["time"] - table["time"].iloc[0]) / 60
    series = {"minutes": minutes, "pss_mb": table["pss"] / 1024, "rss_mb": table["rss"] / 1024}
    return pd.DataFrame(series).round(1).reset_index(drop=True)


def printed_limit(texts: Iterable[str]) -> float | None:
    """The limit in MB that the pilot says it enforced."""
    found = next(filter(None, map(_LIMIT.search, texts)), None)
    return round(int(found[1]) / 1024, 1) if found else None
