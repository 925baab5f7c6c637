"""The `preview` tool."""

import os
import re
from pathlib import Path

from workbench.errors import FormatError, UsageError, WorkbenchError
from workbench.text import decoded, one_line
from workbench.tools.foxden.previews import formats
from workbench.tools.foxden.previews.result import Preview
from workbench.tools.registry import tool

_HEAD = 2**17  # bytes; a SPEC file's first scan comes after the names of all its motors
_IMAGE_HEADERS = (b"{", b"###CBF")  # EDF and CBF, whose pixels may have no zero byte


@tool(group="foxden")
def preview(path: str | os.PathLike[str], item: str | int | None = None, frame: int | None = None) -> Preview:
    """Look into a local HDF5, NeXus, image, SPEC or text file: print it for its tree; `.plot()` draws it.

    Only what is drawn is read, and that is reduced to fit a figure. So analyse the file itself, not its preview.

    Args:
        path: a file, such as one of `fetch(…).paths`.
        item: in HDF5, the path of a group or dataset; by default the file's own default plot. In a SPEC file, a
            scan's number, a column, or both, as in "12/ic1"; by default the last scan's last column.
        frame: which frame of a stack, from 0.
    """
    import h5py

    from workbench.tools.foxden.previews import hdf5

    if not isinstance(path, str | os.PathLike) or not (file := Path(path).expanduser()).is_file():
        raise UsageError(
            f"{one_line(str(path), 200)} is no file here. Give one path, such as fetch(did).paths[0]."
        )
    if frame is not None and not hasattr(frame, "__index__"):
        raise UsageError(f"frame must be a whole number, not {frame!r}.")
    name, notes = "data", list[str]()
    try:
        with file.open("rb") as opened:
            head = opened.read(_HEAD)
        if not head:
            raise FormatError(f"{file} is empty. If it is still being written, try again later.")
        if h5py.is_hdf5(file):
            name, read = "HDF5", hdf5.read
        elif (
            _is_binary(head)
            or head.lstrip().startswith(_IMAGE_HEADERS)
            or file.suffix.lower() in (".gz", ".bz2")
        ):
            name, read = "detector image", formats.image
        elif re.search(rb"(?m)^#S +\d", head):
            name, read = "SPEC", formats.spec
        else:
            name, read = "text", formats.columns
        tree, shown = read(file, None if item is None else str(item), frame, notes)
    except WorkbenchError:
        raise
    except Exception as error:  # the libraries raise all kinds for a damaged file
        raise FormatError(
            f"{file} cannot be read ({name}: {one_line(str(error), 200) or type(error).__name__}). "
            "It is damaged, still being written, or of a kind that has no preview."
        ) from None
    return Preview(str(path), name, file.stat().st_size, tree, shown, notes)


def _is_binary(head: bytes) -> bool:
    try:
        decoded(head)
    except ValueError:
        return True
    return False
