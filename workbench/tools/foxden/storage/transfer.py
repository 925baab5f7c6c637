"""Copies a dataset's data files to this machine, resuming what was cut short."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.calls import recorder
from workbench.calls.records import storable
from workbench.display.blocks import Block, Paragraph, Record, Table
from workbench.errors import AccessDenied, NotFound, ServiceError, Unavailable, UsageError, check_version
from workbench.files import append_line, read_lines
from workbench.text import byte_size, count, printable
from workbench.tools.foxden import loader, records
from workbench.tools.foxden.actions import downloads
from workbench.tools.foxden.actions.locks import locked
from workbench.tools.foxden.node import names
from workbench.tools.foxden.services.client import Stamp
from workbench.tools.foxden.storage import listing
from workbench.tools.foxden.storage.locations import Location, locate, mapped
from workbench.tools.registry import tool

VERSION = 1
STATE = ".foxden-fetch"  # a folder beside the files: the log of what was fetched, and partial files
_CHESS_RAW = "/nfs/chess/raw"
_SHOWN = 20


@storable("foxden.Fetched")
@dataclass(frozen=True, repr=False, eq=False)
class Fetched(Record):
    """`paths` are the local files. `table` has each one's `path` in `folder`, its `size` and its `status`."""

    did: str
    folder: str
    table: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    stand_in: bool = False

    @property
    def paths(self) -> list[Path]:
        return [Path(self.folder, path) for path in self.table["path"]]

    def __iter__(self) -> Iterator[Path]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, place: int) -> Path:
        return self.paths[place]

    def blocks(self) -> list[Block]:
        held = f"{count(len(self), 'file')}, {byte_size(self.table['size'].sum())}"
        more = [f"The first {_SHOWN} are shown."] * (len(self) > _SHOWN)
        return [
            Paragraph(f"{held}, in {self.folder}. Open them by .paths."),
            Table(self.table.head(_SHOWN)),
            *map(Paragraph, [*more, *self.notes]),
        ]


@tool(group="foxden", command=True)
def fetch(
    did: records.Datasets,
    pattern: listing.Pattern = "*",
    to: str | os.PathLike[str] | None = None,
    *,
    kind: str = "raw",
    via: str = "auto",
    max_gb: float = 10.0,
    overwrite: bool = False,
) -> Fetched:
    """Copy a dataset's files here; `.paths` lists them. Search, fetch and look in one cell:
    `for p in foxden.fetch(table.iloc[0]).paths[:5]: print(foxden.preview(p))`.

    Args:
        did: a DID, or one row of a table of datasets. `foxden.files` lists its files without copying them.
        pattern: a glob such as "*.h5", tried on each file's name and on its path, whatever the case.
        to: the folder; by default one for the dataset, in `tmp/downloads`.
        kind: raw, reduced or meta.
        via: auto, mount or service, as for `files`.
        max_gb: refuse to copy more than this many gigabytes.
        overwrite: also replace files that this did not put there, or that were changed since.

    The size is told first. A second call copies only what is missing or has changed, and resumes a file that was
    cut short. If a file cannot be copied, the rest still are, and then it raises.
    """
    if not isinstance(max_gb, int | float) or not max_gb > 0:
        raise UsageError(f"max_gb must be a number above 0, not {max_gb!r}.")
    with loader.holding():
        dataset = listing.one_dataset(did)
        raw = {_CHESS_RAW, *loader.catalogue().columns["data_location_raw"].served}
    location = locate(dataset, kind, via)
    listed = listing.walk(location, pattern)
    if not listed.paths:
        raise NotFound(" ".join([listed.no_match(pattern, kind), *listed.gaps]))
    folder = _default_folder(dataset.did, kind) if to is None else Path(to).expanduser()
    protected = {mapped(place) for place in raw}
    protected |= {Path(os.path.realpath(p)) for p in (location.path(""), mapped(dataset.raw_data)) if p}
    target = _Target(folder, [dataset.did, kind], {path for path in protected if path.is_absolute()})
    with locked(str(target.root)):
        table = _copy_all(location, listed, target, max_gb, overwrite)
    return Fetched(dataset.did, str(folder), table, listing.remarks(location), location.stand_in)


def _default_folder(did: str, kind: str) -> Path:
    """Nobody named it, so no link may take it elsewhere: a sandboxed cell could have made that link."""
    base = downloads.chosen_folder(None, "download_dir")
    folder = base / names.file_stem(did) / kind
    inside = base if base.is_absolute() or ".." in base.parts else Path.cwd()
    if not folder.resolve().is_relative_to(inside.resolve()):
        raise UsageError(
            f"A link takes {folder} out of {inside}. Name the folder, or set storage.download_dir to its real path."
        )
    return folder


class _Target:
    """The folder that files are copied into, and its log of them. `origin` names the dataset and kind of data."""

    def __init__(self, folder: Path, origin: list[str], protected: set[Path]) -> None:
        self.root, self._origin, self._protected = Path(os.path.realpath(folder)), origin, protected
        self._check_not_raw(Path(os.path.abspath(folder)))
        self._log = self.place(f"{STATE}/log.jsonl")

    def place(self, relative: str) -> Path:
        """Where a file goes, with links followed."""
        path = Path(os.path.realpath(self.root / relative))
        if not path.is_relative_to(self.root):
            raise UsageError(
                f"{self.root / relative} is a link that leads out of the folder. Choose another folder."
            )
        self._check_not_raw(path)
        return path

    def _check_not_raw(self, path: Path) -> None:
        if inside := self._protected.intersection([path, *path.parents]):
            raise UsageError(
                f"{min(inside)} holds a dataset's own data, and is never written to. Choose another folder."
            )

    def logged(self) -> dict[str, dict[str, Any]]:
        lines = [line for line, _ in read_lines(self._log)]
        for line in lines:
            check_version(self._log, line.get("version"), VERSION, "choose another folder")
        return {line["path"]: line for line in lines}

    def entry(self, relative: str, stamp: Stamp | None) -> dict[str, Any]:
        """The log's line for the file as it is now."""
        found = self.place(relative).stat()
        here = {"origin": self._origin, "copy": [found.st_size, found.st_mtime_ns]}
        return here if stamp is None else {**here, "original": list(stamp)}

    def partial(self, relative: str, stamp: Stamp) -> Path:
        """Named for the version of the original, so that parts of two versions are never joined."""
        file, version = (
            hashlib.sha256(ascii(part).encode()).hexdigest()[:16]
            for part in (relative, [*self._origin, *stamp])
        )
        path = self.place(f"{STATE}/{file}-{version}.partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        for other in path.parent.glob(f"{file}-*"):
            if other != path or not stamp.modified:
                other.unlink()
        return path

    def finish(self, relative: str, stamp: Stamp, partial: Path) -> None:
        (path := self.place(relative)).parent.mkdir(parents=True, exist_ok=True)
        # Logged first, as it will be: a kill between the two steps then leaves no file that seems the user's own.
        found = partial.stat()
        line = {"origin": self._origin, "copy": [found.st_size, found.st_mtime_ns], "original": list(stamp)}
        append_line(self._log, {"version": VERSION, "path": relative, **line})
        partial.replace(path)


def _copy_all(
    location: Location, listed: listing.Listed, target: _Target, max_gb: float, overwrite: bool
) -> pd.DataFrame:
    from tqdm import tqdm

    problems = list(listed.gaps)
    done, wanted = _compare(location, listed.paths, target, overwrite, problems)
    total = _announce(wanted, target, max_gb)
    with tqdm(total=total or None, unit="B", unit_scale=True, delay=1, leave=False) as bar:
        for path, stamp in wanted.items():
            try:
                done[path] = _copy(location, path, stamp, target, bar)
            except (AccessDenied, Unavailable) as error:  # the next file would fare no better
                raise type(error)(f"{error} {_progress(done, listed, target)}") from None
            except (ServiceError, OSError) as error:
                problems.append(f"{path}: {error}")
    if problems:
        more = [f"… and {len(problems) - 5:,} more."] * (len(problems) > 5)
        raise ServiceError("\n".join([_progress(done, listed, target), *problems[:5], *more]))
    rows = [(path, target.place(path).stat().st_size, done[path]) for path in listed.paths]
    return pd.DataFrame(rows, columns=["path", "size", "status"])


def _compare(
    location: Location, paths: list[str], target: _Target, overwrite: bool, problems: list[str]
) -> tuple[dict[str, str], dict[str, Stamp]]:
    """The status of the files that are here already, and the stamp of each that is to be copied."""
    logged, done, wanted = target.logged(), {}, {}
    for path in paths:
        recorder.check_stop()
        if path.partition("/")[0] == STATE:
            raise UsageError(
                f"The dataset has a folder {STATE} of its own. Give a pattern that leaves it out."
            )
        exists, line = target.place(path).exists(), logged.get(path, {}).items()
        if exists and not overwrite and not target.entry(path, None).items() <= line:
            raise UsageError(
                f"{target.root / path} is there already, and is not an unchanged copy from this dataset. "
                "Nothing was copied. Choose another folder, or allow it with overwrite."
            )
        try:
            stamp = location.stamp(path)
        except (NotFound, OSError) as error:
            problems.append(f"{path}: {error}")
            continue
        if exists and stamp.modified and target.entry(path, stamp).items() <= line:
            done[path] = "already here"
        else:
            wanted[path] = stamp
    return done, wanted


def _announce(wanted: dict[str, Stamp], target: _Target, max_gb: float) -> int:
    """Tell the size, and refuse what is too large."""
    total = sum(stamp.size or 0 for stamp in wanted.values())
    unknown = sum(stamp.size is None for stamp in wanted.values())
    size = f"{count(len(wanted), 'file')}, {byte_size(total)}{f' and {unknown:,} of unknown size' * bool(unknown)}"
    if total > max_gb * 1e9:
        raise UsageError(f"That is {size}: over max_gb={max_gb:g}. Narrow the pattern, or raise max_gb.")
    begun = sum(path.stat().st_size for path in target.place(STATE).glob("*.partial"))
    free = shutil.disk_usage(next(p for p in (target.root, *target.root.parents) if p.exists())).free
    if total - begun > free:
        raise UsageError(
            f"That is {size}, and {target.root} has {byte_size(free)} free. Choose another folder."
        )
    if wanted:
        print(printable(f"FOXDEN: fetching {size}."), file=sys.stderr)
    return total


def _copy(location: Location, path: str, stamp: Stamp, target: _Target, bar: Any) -> str:
    partial, before = target.partial(path, stamp), bar.n
    partial.touch()
    offsets: list[int] = []

    def save(offset: int, chunks: Iterator[bytes]) -> None:
        offsets.append(offset)
        bar.update(before + offset - bar.n)
        with partial.open("r+b") as file:
            file.truncate(file.seek(offset))
            for chunk in chunks:
                recorder.check_stop()
                bar.update(file.write(chunk))

    while (start := partial.stat().st_size) != stamp.size:
        try:
            location.read(path, start if start < (stamp.size or 0) else 0, stamp, save)
            break
        except Unavailable:
            if (
                partial.stat().st_size <= start or not stamp.modified
            ):  # else a poor line is still getting somewhere
                raise
    if stamp.size is not None and (size := partial.stat().st_size) != stamp.size:
        partial.unlink()
        raise ServiceError(f"it had {stamp.size:,} bytes, and {size:,} came. It may still be being written.")
    target.finish(path, stamp, partial)
    return "resumed" if offsets and offsets[-1] else "fetched"


def _progress(done: dict[str, str], listed: listing.Listed, target: _Target) -> str:
    return (
        f"{len(done):,} of {count(len(listed.paths), 'file')} are in {target.root}. Fetch again for the rest."
    )
