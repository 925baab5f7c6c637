"""Files added one by one: a copy of each in `added/`, and in `added.json` the path of its original."""

import contextlib
import filecmp
import itertools
import json
import os
from pathlib import Path

import filelock

from workbench.errors import FormatError, UsageError, check_version
from workbench.files import write_atomically
from workbench.tools.docs import readers

_VERSION = 1


def originals(store: Path) -> dict[str, str]:
    """The path that each added file came from. An upload has none, nor has a file added with release 0.1.0."""
    path = store / "added.json"
    try:
        stored = json.loads(path.read_bytes())
        check_version(path, stored["version"], _VERSION, "delete that file")
        return {name: os.fspath(original) for name, original in stored["originals"].items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise FormatError(f"{path} is damaged. Delete it: the copies of the added files remain.") from None


def listed(store: Path) -> list[tuple[str, str, str]]:
    """The name, original and state of each."""
    known = originals(store)
    return [(name, known.get(name, ""), _state(known.get(name))) for name in _names(store)]


def add(store: Path, files: list[Path] | dict[str, bytes], replace: bool) -> None:
    if isinstance(files, dict):
        given = [(name, bytes(content), "") for name, content in files.items()]
    elif missing := [str(path) for path in files if not path.is_file()]:
        raise UsageError(f"Not a file: {', '.join(missing)}. For a folder, use `workbench docs index`.")
    else:
        given = [(path.name, path.read_bytes(), os.path.abspath(path)) for path in files]
    for name, _, _ in given:
        if Path(name).name != name or "\\" in name or name.startswith(".") or not name.isprintable():
            raise UsageError(f"{name!r} is not a plain file name. Rename it; nothing was added.")
        if readers.format_of(name) not in readers.READERS:
            raise UsageError(f"{name} cannot be indexed. Save it as one of {', '.join(readers.READERS)}.")
    if replace and len({name for name, _, _ in given}) < len({(name, path) for name, _, path in given}):
        raise UsageError(
            "Two of the files have the same name, so one would replace the other. Nothing was added."
        )
    with _lock(store):
        known = originals(store)
        for name, content, original in given:
            same = [other for other, path in known.items() if path == original]
            name = same[0] if same else name if replace else _free_name(store, name, content, original, known)
            write_atomically(store / "added" / name, content)
            if original:
                known[name] = original
            elif replace:
                known.pop(name, None)
            _save(store, known)


def remove(store: Path, files: list[Path]) -> None:
    with _lock(store):
        known, names = originals(store), _names(store)
        by_original = {original: name for name, original in known.items()}
        chosen = [
            str(file) if str(file) in names else by_original.get(os.path.abspath(file), "") for file in files
        ]
        if unknown := [str(file) for file, name in zip(files, chosen, strict=True) if not name]:
            raise UsageError(
                f"Not an added file: {', '.join(unknown)}. `workbench docs list` names them; nothing was removed."
            )
        for name in chosen:
            (store / "added" / name).unlink(missing_ok=True)
        _save(store, {name: original for name, original in known.items() if name not in chosen})


def refresh_copies(store: Path) -> None:
    """Keep each copy as new as its original, against the day that the original is gone."""
    with _lock(store):
        for name, original in originals(store).items():
            with contextlib.suppress(OSError):  # either may be gone
                if os.path.isfile(original) and not filecmp.cmp(original, store / "added" / name):
                    write_atomically(store / "added" / name, Path(original).read_bytes())


def _free_name(store: Path, name: str, content: bytes, original: str, known: dict[str, str]) -> str:
    """`name`, or else `name (2)` and so on. A copy of the same content with no other original is reused."""
    stem, suffix = os.path.splitext(name)
    for number in itertools.count(2):
        copy = store / "added" / name
        if not copy.exists() or (not (original and name in known) and copy.read_bytes() == content):
            break
        name = f"{stem} ({number}){suffix}"
    return name


def _state(original: str | None) -> str:
    if not original:
        return "copy"
    return "follows the original" if os.path.isfile(original) else "copy; the original is gone"


def _names(store: Path) -> list[str]:
    folder = store / "added"
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file())


def _save(store: Path, known: dict[str, str]) -> None:
    write_atomically(store / "added.json", json.dumps({"version": _VERSION, "originals": known}, indent=1))


def _lock(store: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(store / "added.lock")
