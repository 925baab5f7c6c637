"""Finds the logs in a local file, folder or tarball, and extracts them."""

import codecs
import gzip
import re
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from workbench.errors import FormatError, UsageError
from workbench.text import decoded, text_and_encoding
from workbench.tools.pandawms.logs.logfiles import (
    MAX_BYTES,
    LogFile,
    is_html,
    listed,
    log_file,
    may_be_a_log,
    role_of,
    search_order,
)

MAX_FILES = 500
_LARGEST_PASTED = 2**26
# In UTF-8 and in Windows-1252. Mail and web pages put them into pasted logs.
_NO_BREAK_SPACE = re.compile(rb"\xc2\xa0|\xe2\x80[\x87\xaf]|(?<![\x80-\xff])\xa0")
_TARBALL = re.compile(r"\.(tgz|tar\.gz|tar)(\.\d+)?$")


_DAMAGED = (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error)


@dataclass
class _Found:
    logs: dict[str, Path]
    unread: list[str] = field(default_factory=list)


@contextmanager
def local_logs(path: Path) -> Iterator[tuple[list[LogFile], list[str]]]:
    """The logs in a file, folder or tarball, and a note that names the other files.

    Whatever had to be unpacked is removed afterwards.
    """
    if not (path.is_file() or path.is_dir()):
        raise UsageError(f"{path} is not a file or folder. Give a log, a job's folder or a log tarball.")
    with tempfile.TemporaryDirectory(prefix="workbench-logs-") as scratch:
        try:
            found = _in_folder(path, Path(scratch)) if path.is_dir() else _in_file(path, Path(scratch))
        except _DAMAGED as error:
            raise FormatError(f"{path} is a damaged archive ({error}). Download it again.") from None
        if not found.logs:
            raise UsageError(
                f"{path} holds no log, such as pilotlog.txt or payload.stdout. Name the file itself."
            )
        _keep_one_pilot_log(path, found)
        logs = [
            log_file(name, _as_plain_text(found.logs[name], Path(scratch, f"text-{number}")))
            for number, name in enumerate(sorted(found.logs, key=search_order))
        ]
        yield (
            logs,
            listed("Not read, unless you name the file itself", sorted(found.unread, key=search_order)),
        )


def _keep_one_pilot_log(path: Path, found: _Found) -> None:
    """A pilot copies its log into the job's folder, and packs that. Copies side by side are of several jobs."""
    pilots = [name for name in found.logs if PurePosixPath(name).name == "pilotlog.txt"]
    folders = {name.removesuffix("pilotlog.txt") for name in pilots}
    deepest = [one for one in folders if not any(other != one and other.startswith(one) for other in folders)]
    jobs = {next(reversed(re.findall(r"\d{7,}", folder)), folder) for folder in deepest}
    if len(jobs) > 1:
        raise UsageError(f"{path} holds the logs of {len(jobs)} jobs. Give the folder of one of them.")
    for name in sorted(pilots, key=lambda name: found.logs[name].stat().st_size)[:-1]:
        found.unread.append(f"{name} (a shorter copy)")
        del found.logs[name]


def _choose(names: list[str]) -> list[str]:
    """The files that the pilot is known to write, and the others that may be logs."""
    known = [name for name in names if role_of(name)]
    others = [name for name in names if not role_of(name) and may_be_a_log(name)]
    if len(known or others) > MAX_FILES:
        raise UsageError(
            f"There are {len(known or others):,} logs; the limit is {MAX_FILES}. Give one job's folder."
        )
    return [*known, *sorted(others, key=search_order)][:MAX_FILES]


def _sorted_out(chosen: dict[str, Path], names: list[str]) -> _Found:
    logs = {name: path for name, path in chosen.items() if role_of(name) or _is_output(path)}
    return _Found(logs, [name for name in names if name not in logs])


def _is_output(path: Path) -> bool:
    """Whether a file of unknown name is text, and not a script."""
    try:
        with path.open("rb") as file:
            head = file.read(8000)
        return not (decoded(head).startswith("#!") or is_html(head))
    except (ValueError, OSError):
        return False


def _in_folder(folder: Path, scratch: Path) -> _Found:
    files = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("._")]
    names = [path.relative_to(folder).as_posix() for path in files]
    found = _sorted_out({name: folder / name for name in _choose(names)}, names)
    tarballs = [name for name in names if _TARBALL.search(name) and ("log" in name or not found.logs)]
    if len(tarballs) != 1:
        return found
    try:
        packed = _in_file(folder / tarballs[0], scratch)
    except (*_DAMAGED, FormatError):
        if found.logs:
            return found
        raise
    # What lies beside the tarball is as new as its copy inside, or newer.
    beside = {PurePosixPath(name).name for name in found.logs}
    more = {name: path for name, path in packed.logs.items() if PurePosixPath(name).name not in beside}
    copies = [f"{name} in {tarballs[0]} (a copy)" for name in packed.logs if name not in more]
    unread = [name for name in found.unread if name != tarballs[0]]
    return _Found(found.logs | more, [*unread, *packed.unread, *copies])


def _in_file(path: Path, scratch: Path) -> _Found:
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
        return _Found({path.name.removesuffix(".gz"): scratch / "0"})
    return _Found({path.name: path})


def _in_tarball(path: Path, scratch: Path) -> _Found:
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
        return _sorted_out(found, [name.removeprefix(top) for name in members])


def _copy(source: IO[bytes], target: Path) -> Path:
    with target.open("wb") as file:
        while chunk := source.read(2**20):
            if file.tell() + len(chunk) > MAX_BYTES:
                raise _too_large()
            file.write(chunk)
    return target


def _too_large() -> UsageError:
    return UsageError(f"The archive holds over {MAX_BYTES >> 30} GB of logs. Unpack it, and give the folder.")


def _as_plain_text(path: Path, copy: Path) -> Path:
    """`path`, or a plain copy of it if it has UTF-16, bare carriage returns or no-break spaces."""
    with path.open("rb") as file:
        head = file.read(2**16)
    utf16 = text_and_encoding(head[:4])[1].startswith("utf-16")
    bare_returns = b"\r" in head and b"\n" not in head and path.stat().st_size <= len(head)
    if not (utf16 or bare_returns or _has_no_break_spaces(path)):
        return path
    chunks = _chunks(path)
    if utf16:
        chunks = (text.encode() for text in codecs.iterdecode(chunks, "utf-16", errors="replace"))
    with copy.open("wb") as target:
        for chunk in chunks:
            target.write(_NO_BREAK_SPACE.sub(b" ", chunk.replace(b"\r", b"\n") if bare_returns else chunk))
    return copy


def _has_no_break_spaces(path: Path) -> bool:
    """Only a log small enough to have been pasted is searched for them."""
    small = path.stat().st_size <= _LARGEST_PASTED
    return small and any(not chunk.isascii() and _NO_BREAK_SPACE.search(chunk) for chunk in _chunks(path))


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(2**19) + file.readline(2**16):  # so that no character is cut in two
            yield chunk
