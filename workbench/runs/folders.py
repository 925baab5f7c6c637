"""Making run folders, and finding them again."""

import contextlib
import os
import shutil
import time
import uuid
from pathlib import Path

from workbench.calls import store
from workbench.errors import UsageError
from workbench.kernel.inputs import manifest
from workbench.runs import figure_files, journal

DEFAULT_OUTPUT = "output"
REPORT_HTML, REPORT_TEXT = "report.html", "report.txt"
_last: Path | None = None


def create(output_dir: str | Path, follows: Path | None = None) -> Path:
    """A new folder in `output_dir`. A follow-up starts as a copy of the record that it builds on."""
    name = f"run-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    folder = Path(output_dir).expanduser().resolve() / name
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise UsageError(
            f"No run folder can be made in {output_dir}: {error.strerror}. Choose another."
        ) from None
    if follows:
        for file in (journal.FILE_NAME, store.FILE_NAME):
            if (follows / file).exists():
                shutil.copyfile(follows / file, folder / file)
        if (follows / figure_files.FOLDER).exists():
            shutil.copytree(follows / figure_files.FOLDER, folder / figure_files.FOLDER, symlinks=True)
        copy_inputs(follows, folder)
    return folder


def copy_inputs(source: Path, folder: Path) -> None:
    if (source / manifest.FOLDER).exists():
        shutil.copytree(
            source / manifest.FOLDER, folder / manifest.FOLDER, symlinks=True, copy_function=_share
        )


def _share(source: str, target: str) -> None:
    """A saved input is never changed, so two runs can hold one file. The manifest grows, and is copied."""
    if not source.endswith(".jsonl"):
        with contextlib.suppress(OSError):  # another file system, or one without hard links
            return os.link(source, target)
    shutil.copyfile(source, target)
    return None


def locate(given: str | Path) -> Path:
    """The run folder meant by a path to it, to a file in it or to its report's stem, or by the run itself."""
    path = Path(getattr(given, "folder", given)).expanduser().resolve()
    return (
        path.parent
        if not path.is_dir()
        and (path.parent / journal.FILE_NAME).is_file()
        and (path.exists() or path.name == "report")
        else path
    )


def all_in(output_dir: str | Path = DEFAULT_OUTPUT) -> list[Path]:
    """The run folders in `output_dir`, the most recently active first."""
    journals = Path(output_dir).expanduser().resolve().glob(f"*/{journal.FILE_NAME}")
    return [path.parent for path in sorted(journals, key=lambda path: path.stat().st_mtime_ns, reverse=True)]


def remember(folder: Path | None) -> None:
    global _last
    _last = folder


def last() -> Path | None:
    """The folder of this process's latest run, if it is still there."""
    return _last if _last and (_last / journal.FILE_NAME).is_file() else None


def latest(output_dir: str | Path = DEFAULT_OUTPUT) -> Path:
    """This process's latest run or, if it has made none, the newest in `output_dir`."""
    folder = last() or next((path for path in all_in(output_dir) if path.name != "example"), None)
    if folder is None:
        raise UsageError(f"There is no run in {output_dir}/. Name a run's folder, or start a run.")
    return folder
