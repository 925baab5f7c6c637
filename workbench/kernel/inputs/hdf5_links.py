"""The other files that an HDF5 file draws on: through external links, virtual datasets and external storage."""

import contextlib
import itertools
import os
from typing import Any

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MOST_OBJECTS = 20_000


def targets(path: str) -> list[str]:
    """Those that exist; none if `path` is another kind of file, or cannot be opened."""
    with open(path, "rb") as stream:
        if stream.read(len(_SIGNATURE)) != _SIGNATURE:
            return []
        import h5py

        names: set[str] = set()
        count = itertools.count()

        def visit(name: str, link: Any) -> bool | None:
            if isinstance(link, h5py.ExternalLink):
                names.add(link.filename)
            elif isinstance(link, h5py.HardLink) and isinstance(item := file[name], h5py.Dataset):
                names.update(
                    source.file_name for source in (item.virtual_sources() if item.is_virtual else ())
                )
                names.update(name for name, *_ in item.external or ())
            return next(count) > _MOST_OBJECTS or None

        # Through the stream, so that the cell's own handle and its locks are not disturbed.
        with contextlib.suppress(OSError, KeyError, RuntimeError, SystemError), h5py.File(stream) as file:
            file.visititems_links(visit)
    paths = (os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in sorted(names))
    return [target for target in paths if os.path.isfile(target)]
