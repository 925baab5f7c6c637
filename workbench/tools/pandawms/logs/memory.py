"""Parses the memory monitor's time series, whose columns differ between its versions."""

import re
from itertools import islice
from pathlib import Path

import pandas as pd

from workbench.tools.pandawms.logs.excerpts import Excerpt
from workbench.tools.pandawms.logs.logfiles import MEMORY_HEADER, LogFile
from workbench.tools.pandawms.logs.scan import scan

_MOST_ROWS = 100_000
_MOST_POINTS = 1000
_LIMITS = [
    re.compile(r"exceeded the memory limit \d+ kB > (\d+) kB"),
    re.compile(r"(?i)within the allowed limit.{0,60}maxrss ?= ?(\d+) k?B"),  # kB, even where it says B
]


def read_series(path: Path) -> pd.DataFrame | None:
    """Columns `minutes`, `pss_mb` and `rss_mb`; None if the file holds no such series."""
    names: list[str] = []
    separator, rows = None, []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in islice(iter(lambda: file.readline(4000), ""), _MOST_ROWS):
            if MEMORY_HEADER.search(line):
                separator = next((mark for mark in "\t;," if mark in line), None)
                names = [name for name in _cells(line, separator) if name]  # old headers are padded with tabs
            elif names and len(cells := _cells(line, separator)) >= len(names):  # a kill can cut the last row
                row = dict(zip(names, cells, strict=False))
                # Only plain digits count: 1.024 or 1,024 could be read in two ways.
                rows.append(
                    [v if (v := row.get(name, "")).isdecimal() else None for name in ("time", "pss", "rss")]
                )
    table = pd.DataFrame(rows, columns=["time", "pss", "rss"]).apply(pd.to_numeric, errors="coerce")
    table = table.dropna(subset=["time", "pss"]).reset_index(drop=True)
    if table.empty:
        return None
    # Thinning keeps the highest of each stretch, so that the peak survives.
    table = table.loc[table.groupby(table.index * _MOST_POINTS // len(table))["pss"].idxmax()]
    minutes = (table["time"] - table["time"].iloc[0]) / 60
    series = {"minutes": minutes, "pss_mb": table["pss"] / 1024, "rss_mb": table["rss"] / 1024}
    return pd.DataFrame(series).round(1).reset_index(drop=True)


def _cells(line: str, separator: str | None) -> list[str]:
    return [cell.strip().strip('"').lower() for cell in line.split(separator)]


def printed_limit(logs: list[LogFile], messages: list[str]) -> float | None:
    """The limit in MB that the pilot says it enforced. It scales the queue's limit, so that one would mislead."""
    texts = list(messages)
    for log in (log for log in logs if log.role == "pilot"):
        hits = scan(log.path, ["exceeded the memory limit", "within the allowed limit"], lambda line: False)
        texts += [Excerpt(log, hit).text for places in hits.values() for hit in places[-3:]]
    found = next((found for shape in _LIMITS for text in texts if (found := shape.search(text))), None)
    return round(int(found[1]) / 1024, 1) if found else None
