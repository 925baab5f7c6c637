"""Where a dataset's files are: a mounted folder, or one that FOXDEN's DataManagement service serves."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from workbench import settings
from workbench.errors import ConfigurationError, NotFound, UsageError
from workbench.tools.foxden.records import Dataset
from workbench.tools.foxden.services import access
from workbench.tools.foxden.services.client import DataManagement, Stamp

Save = Callable[[int, Iterator[bytes]], None]

PATH_MAP = "WORKBENCH_FOXDEN_PATH_MAP"
# The fields that may hold each kind of location. Beamline 3B records only the folder of the whole beam time.
FIELDS = {
    "raw": ("data_location_raw", "btr_location_raw"),
    "reduced": ("data_location_reduced",),
    "meta": ("data_location_meta",),
}
_CHUNK = 2**20


class Mounted:
    """A location that this machine has as `root`."""

    stand_in = False

    def __init__(self, field: str, root: Path) -> None:
        self.field, self.root, self.name = field, root, str(root)
        self._only = root.name if root.is_file() else ""  # a record can name a single file

    def path(self, relative: str) -> Path:
        return self.root if self._only else self.root / relative

    def folder(self, relative: str) -> list[tuple[str, bool]]:
        if self._only:
            return [(self._only, False)]
        real = os.path.realpath(self.root / relative)
        above = {os.path.realpath(self.root / parent) for parent in PurePosixPath(relative).parents}
        if real in above:  # a link that leads in a circle
            return []
        with os.scandir(real) as entries:
            return [(e.name, e.is_dir()) for e in entries if e.is_dir() or e.is_file() or e.is_symlink()]

    def stamp(self, relative: str) -> Stamp:
        found = self.path(relative).stat()
        return Stamp(found.st_size, str(found.st_mtime_ns))

    def read(self, relative: str, start: int, stamp: Stamp, save: Save) -> None:
        if not self.path(relative).is_file():
            raise OSError("it is no ordinary file")
        with self.path(relative).open("rb") as file:
            file.seek(start)
            save(start, iter(lambda: file.read(_CHUNK), b""))


class Served:
    """A location that DataManagement serves. It finds the folder itself, from the DID and the field."""

    def __init__(self, did: str, field: str) -> None:
        self.field, self._did, self._service = field, did, DataManagement()
        self.name = f"DataManagement at {self._service.address}"

    @property
    def stand_in(self) -> bool:
        return self._service.stand_in

    def path(self, relative: str) -> None:
        return None

    def folder(self, relative: str) -> list[tuple[str, bool]]:
        return self._service.folder(self._did, self.field, relative)

    def stamp(self, relative: str) -> Stamp:
        return self._service.stamp(self._did, self.field, relative)

    def read(self, relative: str, start: int, stamp: Stamp, save: Save) -> None:
        self._service.read(self._did, self.field, relative, start, stamp, save)


Location = Mounted | Served


def locate(dataset: Dataset, kind: str, via: str) -> Location:
    """The mounted folder if this machine has it, and otherwise the service."""
    if kind not in FIELDS or via not in ("auto", "mount", "service"):
        raise UsageError(
            f"kind is raw, reduced or meta, and via auto, mount or service; not {kind!r} and {via!r}."
        )
    # The catalogue repeats 3B's location under the usual name, which the service would not find.
    recorded = {str(dataset.metadata[name]): name for name in FIELDS[kind] if dataset.metadata.get(name)}
    place, field = next(iter(recorded.items()), ("", ""))
    if via != "service" and place and (root := mapped(place)).is_absolute() and os.path.exists(root):
        return Mounted(field, root)
    if via != "mount" and access.address(access.FILES):
        if dataset.triples:  # a node may have left the field out, or renamed it
            return _first_served(dataset.did, sorted(FIELDS[kind], key=lambda name: name != field))
        if place:
            return Served(dataset.did, field)
    if not place:
        raise NotFound(f"The record of {dataset.did} names no location of {kind} data. Try another kind.")
    mount = f"If it is mounted elsewhere, set {PATH_MAP} to RECORDED=MOUNTED. " * (via != "service")
    raise ConfigurationError(
        f"The {kind} data are at {place}, which cannot be reached from here. {mount}"
        f"To use FOXDEN's DataManagement service, set {access.FILES.how_to_set}."
    )


def _first_served(did: str, fields: list[str]) -> Served:
    refusals = []
    for field in fields:
        try:
            (served := Served(did, field)).folder("")
        except NotFound as error:
            refusals.append(error)
        else:
            return served
    raise refusals[0]


def mapped(place: Any) -> Path:
    """A recorded path as this machine has it: the longest prefix in the path map is replaced."""
    path, pairs = PurePosixPath(str(place)), path_map()
    for prefix in sorted(pairs, key=lambda prefix: -len(prefix.parts)):
        if path.is_relative_to(prefix):
            return pairs[prefix] / path.relative_to(prefix)
    return Path(path)


def path_map() -> dict[PurePosixPath, Path]:
    pairs = {}
    for item in filter(str.strip, re.split(r";|,(?=\s*/[^,;]*=)", settings.setting(PATH_MAP) or "")):
        recorded, _, mounted = (part.strip() for part in item.partition("="))
        if not recorded.startswith("/") or not mounted:
            raise ConfigurationError(
                f"{PATH_MAP} holds {item.strip()!r}. Write it as /nfs/chess=/mnt/chess, with semicolons between pairs."
            )
        pairs[PurePosixPath(recorded)] = Path(mounted).expanduser().absolute()
    return pairs
