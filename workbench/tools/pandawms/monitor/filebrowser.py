"""Lists and downloads a job's log files."""

import dataclasses
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from workbench.errors import NotFound, ServiceError
from workbench.files import write_atomically
from workbench.tools import cache
from workbench.tools.pandawms.diagnose.error_fields import whole_number
from workbench.tools.pandawms.logs.logfiles import MAX_BYTES, LogFile, is_html, log_file
from workbench.tools.pandawms.monitor.client import SLOW, Monitor, dictionaries, login_wanted, unexpected

LISTING_LIMIT = 101
USUAL_FILES = ("pilotlog.txt", "payload.stdout", "payload.stderr", "jobReport.json")


class JobLogs:
    """The files of one job's log tarball. `files` is keyed by the path inside it."""

    def __init__(self, monitor: Monitor, pandaid: int) -> None:
        self._monitor, self._pandaid = monitor, pandaid
        kept = monitor.cache.get("listing", pandaid)
        # Asking for the listing is also what makes the server unpack the tarball.
        self._unpacked = kept is None
        reply = kept["reply"] if kept else self._list()
        monitor.simulated |= bool(kept and kept["simulated"])
        entries = list(dictionaries(reply.get("files"), "a list of files"))
        self.files = {_path_of(entry): entry for entry in entries}
        self.complete = len(entries) < LISTING_LIMIT
        self.warning = str(reply.get("error") or "")

    def size(self, name: str) -> int | None:
        size = self.files.get(name, {}).get("size")
        return None if size is None else whole_number(size)

    def names(self) -> list[str]:
        """The files worth asking for: those listed and, if the listing was cut short, the usual ones."""
        return list(dict.fromkeys([*self.files, *([] if self.complete else USUAL_FILES)]))

    def resolve(self, name: str) -> str:
        """The path that `name` stands for: itself, or the shallowest file of that name."""
        name = name.strip().lstrip("/")
        matching = [path for path in self.files if f"/{path}".endswith(f"/{name}")]
        if matching or (not self.complete and ".." not in name.split("/")):
            return min(matching, key=lambda path: path.count("/"), default=name)
        shown = ", ".join(sorted(self.files, key=lambda path: path.count("/"))[:20]) or "nothing"
        raise NotFound(f"The log of job {self._pandaid} has no file {name!r}. It holds {shown}.")

    def fetch(self, name: str) -> LogFile:
        path = self._monitor.cache.path("log", [self._pandaid, name])
        if not path.exists():
            if not self._unpacked:
                self._list()
            self._monitor.cache.prepare()
            cache.prune()
            self._download(name, path)
        return log_file(name, path)

    def _list(self) -> dict[str, Any]:
        unknown = f"The PanDA monitor has no log for job {self._pandaid}."
        try:
            reply = self._monitor.get(
                "/filebrowser/", {"pandaid": self._pandaid}, unknown=unknown, timeout=SLOW
            )
        except ServiceError as error:
            if type(error) is ServiceError:  # HTTP 400: an unknown job, or a tarball that cannot be fetched
                raise NotFound(f"{unknown} {error}") from None
            raise
        if not isinstance(reply, dict):
            raise unexpected("a list of files")
        self._unpacked = True
        if reply.get("files"):
            self._monitor.cache.put(
                "listing", self._pandaid, {"reply": reply, "simulated": self._monitor.simulated}
            )
        return reply

    def _download(self, name: str, path: Path) -> None:
        addresses = [self._media_address(name)]
        if "/" not in name:  # the monitor finds only top-level files by name
            addresses.insert(
                0, self._monitor.address("/filebrowser/", {"pandaid": self._pandaid, "filename": name})
            )
        client = dataclasses.replace(self._monitor.signed_in, timeout=SLOW)
        for address in filter(None, addresses):
            try:
                return client.stream(address, lambda _, chunks: write_atomically(path, _checked(chunks)))
            except NotFound:
                continue
        raise NotFound(f"The PanDA monitor has no file {name!r} in the log of job {self._pandaid}.")

    def _media_address(self, name: str) -> str | None:
        """Where the unpacked file is served. Only the path of a link is trusted, never its host."""
        known = name if name in self.files else next((path for path in self.files if "/" not in path), "")
        link = str(self.files.get(known, {}).get("media_link") or "")
        if "/media/" not in link:
            return None
        # The link lacks the slash before the file's name.
        folder = link[link.index("/media/") :].removesuffix(known.rpartition("/")[2]).rstrip("/")
        path = f"{folder}/{name.rpartition('/')[2] if known == name else name}"
        if ".." in path.split("/"):
            return None
        origin = urlsplit(self._monitor.url)
        return f"{origin.scheme}://{origin.netloc}{quote(path)}"


def _path_of(entry: dict[str, Any]) -> str:
    folder = str(entry.get("dirname") or "").strip("/")
    return f"{folder}/{entry.get('name')}".lstrip("/")


def _checked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    head = b""
    while len(head) < 1000 and (chunk := next(chunks, None)) is not None:
        head += chunk
    if is_html(head):
        raise login_wanted()
    size = 0
    for chunk in chain([head], chunks):
        if size > MAX_BYTES:
            raise ServiceError(f"The file is larger than {MAX_BYTES >> 30} GB. Fetch it with Rucio.")
        size += len(chunk)
        yield chunk
