"""Lists a dataset's data files."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from workbench.calls import recorder
from workbench.errors import NotFound, Unavailable, UsageError
from workbench.text import count, one_line
from workbench.tools.foxden import loader, records
from workbench.tools.foxden.queries import table_tool
from workbench.tools.foxden.storage.locations import Location, Served, locate

Pattern = str | Sequence[str]

SIMULATED = "These files are simulated: they come from a stand-in service."
MOST_ENTRIES, MOST_FOLDERS = 200_000, 2_000
_MOST_SIZED = 100  # the service tells one file's size for each request


@dataclass
class Listed:
    """The relative `paths` that match, the `others`, and `gaps`: why there may be more."""

    paths: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    def no_match(self, pattern: Pattern, kind: str) -> str:
        if not self.others:
            return f"No {kind} file matches {pattern!r}." if pattern != "*" else f"There are no {kind} files."
        some = one_line(", ".join(self.others[:50]), 300)
        return f"No {kind} file matches {pattern!r}. Others are: {some}"


@table_tool(main=False, command=True)
def files(
    did: records.Datasets, pattern: Pattern = "*", kind: str = "raw", via: str = "auto"
) -> pd.DataFrame:
    """A dataset's data files: each one's `path` and `size` in bytes. Nothing is copied.

    Args:
        did: a DID, or one row of a table of datasets.
        pattern: a glob such as "*.h5", tried on each file's name and on its path, whatever the case.
        kind: raw, reduced or meta.
        via: mount, for the recorded path on this machine; service, for DataManagement; or auto, for the first
            of them that is there.

    Where the storage is mounted, `local_path` can be opened as it is. Otherwise use `fetch`.
    """
    location = locate(one_dataset(did), kind, via)
    listed = walk(location, pattern)
    notes, sizes = list(listed.gaps), dict.fromkeys(listed.paths)
    if isinstance(location, Served) and len(sizes) > _MOST_SIZED:
        notes.append(
            f"Sizes cost a request each, and are given for up to {_MOST_SIZED} files. Narrow the pattern."
        )
    else:
        for path in listed.paths:
            try:
                sizes[path] = location.stamp(path).size
            except (NotFound, OSError):
                notes.append(f"{path} is listed, but cannot be read.")
    table = pd.DataFrame(
        {"path": pd.array(list(sizes), "str"), "size": pd.array(list(sizes.values()), "Int64")}
    )
    if not isinstance(location, Served):
        table["local_path"] = [str(location.path(path)) for path in sizes]
    notes += [listed.no_match(pattern, kind)] * table.empty + remarks(location)
    table.attrs = {"complete": not listed.gaps, "stand_in": location.stand_in, "notes": notes}
    return table


def one_dataset(did: records.Datasets) -> records.Dataset:
    if len(names := records.names_in(did)) != 1:
        raise UsageError(f"Give one dataset, not {len(names):,}: a DID, or one row such as table.iloc[0].")
    with loader.holding():
        return records.metadata(names[0])


def remarks(location: Location) -> list[str]:
    shared = (
        "This beamline records the folder of the whole beam time, so these may be other samples' files too."
    )
    return [shared] * (location.field == "btr_location_raw") + [SIMULATED] * location.stand_in


def walk(location: Location, pattern: Pattern) -> Listed:
    patterns = [pattern] if isinstance(pattern, str) else pattern
    if not isinstance(patterns, Sequence) or not all(isinstance(each, str) and each for each in patterns):
        raise UsageError(f'pattern is a glob such as "*.h5", or a list of them, not {pattern!r}.')
    folded = [each.casefold() for each in patterns]
    listed, waiting, read = Listed(), [""], 0
    while waiting:
        recorder.check_stop()
        too_many = isinstance(location, Served) and (read := read + 1) > MOST_FOLDERS
        if too_many or len(listed.paths) + len(listed.others) > MOST_ENTRIES:
            left = count(len(waiting), "folder")
            listed.gaps.append(
                f'There is too much to list: {left} were not read. Name one, as in "scan_1/*".'
            )
            break
        folder = waiting.pop()
        for name, is_folder in _entries(location, folder, listed):
            path = f"{folder}/{name}" if folder else name
            if not is_folder:
                (listed.paths if _matches(path, folded) else listed.others).append(path)
            elif any(_may_hold(path.casefold(), each) for each in folded):
                waiting.append(path)
    listed.paths.sort(key=_in_natural_order)
    listed.others.sort(key=_in_natural_order)
    return listed


def _entries(location: Location, folder: str, listed: Listed) -> list[tuple[str, bool]]:
    try:
        entries = location.folder(folder)
    except (NotFound, OSError, Unavailable) as error:
        # The service answers 500 for a folder that it may not read, but also when it is failing.
        if isinstance(error, Unavailable) and (not folder or len(listed.gaps) >= 3):
            raise
        if not folder:
            raise NotFound(f"The dataset's files cannot be listed. {error}") from None
        listed.gaps.append(f"The folder {folder} cannot be read. {error}")
        return []
    # A name becomes part of a path on this machine.
    unsafe = {
        name for name, _ in entries if name in ("", ".", "..") or re.search(r"[/\\\0]|^[A-Za-z]:", name)
    }
    listed.gaps += [f"{name!r} was left out: it is no plain file name." for name in sorted(unsafe)]
    return [entry for entry in entries if entry[0] not in unsafe]


def _matches(path: str, patterns: list[str]) -> bool:
    spellings = path.casefold(), path.casefold().rpartition("/")[2]
    return any(text == each or fnmatch.fnmatchcase(text, each) for each in patterns for text in spellings)


def _may_hold(folder: str, pattern: str) -> bool:
    start = re.split(r"[*?\[]", pattern)[0]
    return "/" not in pattern or f"{folder}/".startswith(start) or start.startswith(f"{folder}/")


def _in_natural_order(path: str) -> str:
    """So that frame_2 comes before frame_10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)
