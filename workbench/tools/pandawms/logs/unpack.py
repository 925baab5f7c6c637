"""Finds the logs in a local file, folder or tarball, and extracts them."""

import gzip
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from workbench.errors import FormatError, UsageError
from workbench.text import text_and_encoding
from workbench.tools.pandawms.logs.logfiles import (
    MAX_BYTES,
    LogFile,
    is_html,
    log_file,
    role_of,
    search_order,
)

MAX_FILES = 500
_OTHER_LOG = re.compile(r"\.(log|txt|out|err|stdout|stderr)$")
_TARBALL = re.compile(r"\.(tgz|tar\.gz|tar)(\.\d+)?$")


@contextmanager
def local_logs(path: Path) -> Iterator[list[LogFile]]:
    """The logs in a file, folder or tarball. Whatever had to be unpacked is removed afterwards."""
    if not (path.is_file() or path.is_dir()):
        raise UsageError(f"{path} is not a file or folder. Give a log, a job's folder or a log tarball.")
    with tempfile.TemporaryDirectory(prefix="workbench-logs-") as scratch:
        try:
            found = _in_folder(path, Path(scratch)) if path.is_dir() else _in_file(path, Path(scratch))
        except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise FormatError(f"{path} is a damaged archive ({error}). Download it again.") from None
        if not found:
            raise UsageError(
                f"{path} holds no log, such as pilotlog.txt or payload.stdout. Name the file itself."
            )
        if len(pilots := [name for name in found if PurePosixPath(name).name == "pilotlog.txt"]) > 1:
            raise UsageError(f"{path} holds the logs of {len(pilots)} jobs. Give the folder of one of them.")
        yield [
            log_file(name, _as_utf8(found[name], Path(scratch, f"text-{number}")))
            for number, name in enumerate(sorted(found, key=search_order))
        ]


def _choose(names: list[str]) -> list[str]:
    """The files that the pilot is known to write or, if there are none, whatever is named like a log."""
    chosen = [name for name in names if role_of(name)] or [n for n in names if _OTHER_LOG.search(n.lower())]
    if len(chosen) > MAX_FILES:
        raise UsageError(f"There are {len(chosen):,} logs; the limit is {MAX_FILES}. Give one job's folder.")
    return chosen


def _in_folder(folder: Path, scratch: Path) -> dict[str, Path]:
    files = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("._")]
    names = _choose([path.relative_to(folder).as_posix() for path in files])
    tarballs = [path for path in files if _TARBALL.search(path.name)]
    if not names and len(tarballs) == 1:  # as `rucio download` leaves it
        return _in_file(tarballs[0], scratch)
    return {name: folder / name for name in names}


def _in_file(path: Path, scratch: Path) -> dict[str, Path]:
    with path.open("rb") as file:
        head = file.read(512)
    if head.startswith(b"PK\x03\x04"):
        raise UsageError(f"{path} is a zip archive. Unpack it, and give the folder.")
    if is_html(head):
        raise FormatError(
            f"{path} is a web page, perhaps a login, and not a log. Sign in and download it again."
        )
    if head.strip(b"\0") and tarfile.is_tarfile(path):
        return _in_tarball(path, scratch)
    if head.startswith(b"\x1f\x8b"):
        with gzip.open(path) as packed:
            _copy(packed, scratch / "0")  # type: ignore[arg-type]
        return {path.name.removesuffix(".gz"): scratch / "0"}
    return {path.name: path}


def _in_tarball(path: Path, scratch: Path) -> dict[str, Path]:
    with tarfile.open(path) as archive:
        members = {
            member.name.removeprefix("./"): member
            for member in archive
            if member.isfile() and not PurePosixPath(member.name).name.startswith("._")
        }
        names = _choose(list(members))
        if sum(members[name].size for name in names) > MAX_BYTES:
            raise _too_large()
        # A job's tarball has one top folder, which says nothing.
        top = next(iter(members), "").partition("/")[0] + "/"
        top = top if all(name.startswith(top) for name in members) else ""
        found = {}
        for number, name in enumerate(names):
            if content := archive.extractfile(members[name]):
                # Members are written under numbers, so that their names cannot lead out of the folder.
                found[name.removeprefix(top)] = _copy(content, scratch / str(number))
        return found


def _copy(source: IO[bytes], target: Path) -> Path:
    with target.open("wb") as file:
        while chunk := source.read(2**20):
            if file.tell() + len(chunk) > MAX_BYTES:
                raise _too_large()
            file.write(chunk)
    return target


def _too_large() -> UsageError:
    return UsageError(f"The archive holds over {MAX_BYTES >> 30} GB of logs. Unpack it, and give the folder.")


def _as_utf8(path: Path, copy: Path) -> Path:
    """`path`, or a plain copy of it if it was saved as UTF-16 or with bare carriage returns."""
    with path.open("rb") as file:
        head = file.read(2**16)
    utf16 = text_and_encoding(head[:4])[1].startswith("utf-16")
    if not utf16 and (b"\n" in head or b"\r" not in head or path.stat().st_size > len(head)):
        return path
    with (
        path.open(encoding="utf-16" if utf16 else "utf-8", errors="replace") as source,
        copy.open("w", encoding="utf-8") as target,
    ):
        shutil.copyfileobj(source, target)
    return copy
