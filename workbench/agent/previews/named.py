"""Finds the files, folders and patterns that a task names, and previews them within limits of time and length."""

import contextlib
import glob
import itertools
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from workbench.agent.previews import binary, plain_text
from workbench.calls.secrets import mask
from workbench.kernel.inputs import credentials
from workbench.text import count, one_line, printable

SECONDS = 20
CHARACTERS = 12_000
_PER_FILE = 6_000
_FILES = 8
_KINDS_IN_FOLDER = 4
_LISTED = 40
_LOOKED_AT = 2_000
_WORDS, _WORDS_IN_A_NAME = 2_000, 8
_OPENING, _CLOSING = "\"'`“‘«([{<", "\"'`”’»)]}>.,;:!?"


def previews(directory: Path, task: str, output: Path) -> tuple[str, ...]:
    """A text about each thing that `task` names. `output`, where runs are kept, is left out."""
    texts: list[str] = []
    files: list[Path] = []
    groups: list[list[Path]] = []
    for name, paths in itertools.islice(_named(directory, task), _LISTED):
        paths = [path for path in paths if path != output and not _is_credential(path)]
        if paths == [directory / os.path.expanduser(name)] and os.path.isfile(paths[0]):
            files += paths
        elif paths and directory / name != output:
            texts.append(_listing(name, paths))
            groups.append(paths)
    examples = (path for paths in groups if set(paths).isdisjoint(files) for path in _one_of_each_kind(paths))
    chosen = list(dict.fromkeys([*files, *examples]))[:_FILES]
    by_library = _in_another_process([path for path in chosen if binary.reader_for(path)])
    for path in chosen:
        with contextlib.suppress(Exception):  # no file's content may keep a run from starting
            body = by_library[str(path)] if str(path) in by_library else plain_text.preview(path)
            label = path.relative_to(directory) if path.is_relative_to(directory) else path
            texts.append(f"{one_line(str(label), 300)} ({path.stat().st_size:,} bytes): {body}")
    return _fitted([printable(mask(text)).replace("</preview", "<\\/preview") for text in texts])


def _named(directory: Path, task: str) -> Iterator[tuple[str, list[Path]]]:
    """Each name with its file, or with the entries of its folder or pattern. A bare name may be in a named folder."""
    words = list(itertools.islice(re.finditer(r"[^\s\"`“”]+", task), _WORDS))
    found: dict[str, list[Path]] = {}
    unplaced: list[str] = []
    at = 0
    while at < len(words):
        for last in reversed(range(at, min(at + _WORDS_IN_A_NAME, len(words)))):
            spellings = _spellings(task[words[at].start() : words[last].end()])
            if hit := next(((n, paths) for n in spellings if (paths := _at(directory, n))), None):
                found[hit[0]], at = hit[1], last
                break
        else:
            unplaced += spellings
        at += 1
    yield from found.items()
    inside = {path.name: path for paths in found.values() for path in paths}
    yield from ((str(inside[name]), [inside[name]]) for name in dict.fromkeys(unplaced) if name in inside)


def _spellings(phrase: str) -> list[str]:
    """The phrase as it stands, and without the punctuation of the sentence around it."""
    bare = phrase.lstrip(_OPENING).rstrip(_CLOSING)
    forms = [phrase, bare, phrase.rstrip(_CLOSING), bare.removesuffix("'s"), bare.strip("*")]
    forms += [bare.replace("\\ ", " "), re.sub(r"^\w+[=(]'?", "", bare)]
    return [form for form in dict.fromkeys(forms) if re.search(r"\w", form) and len(form) < 1000]


def _at(directory: Path, name: str) -> list[Path]:
    with contextlib.suppress(OSError, ValueError):
        path = directory / os.path.expanduser(name)
        if os.path.isfile(path):
            return [path]
        if os.path.isdir(path):
            with os.scandir(path) as entries:
                names = [entry.name for entry in itertools.islice(entries, _LOOKED_AT)]
            return [path / entry for entry in sorted(names) if not entry.startswith((".", "__"))]
        if re.search(r"[*?]", name) and re.search(r"[./][\w*]", name) and name.count("*") <= 4:
            matches = glob.iglob(os.path.expanduser(name), root_dir=directory)
            return sorted(directory / match for match in itertools.islice(matches, _LOOKED_AT))
    return []


def _is_credential(path: Path) -> bool:
    """Or the kernel's view of a process, which holds its environment."""
    names = (path.as_posix(), os.path.realpath(path))
    return any(credentials.is_named_like_one(name) or name.startswith(("/proc/", "/sys/")) for name in names)


def _listing(name: str, paths: list[Path]) -> str:
    names = [one_line(path.name, 100) + "/" * os.path.isdir(path) for path in paths]
    if len(names) > _LISTED:
        names[_LISTED - 3 : -3] = ["…"]
    about = "at least " * (len(paths) > _LOOKED_AT * 0.9)
    return f"{one_line(name, 300)} has {about}{count(len(paths), 'name')}: {', '.join(names)}"


def _one_of_each_kind(paths: list[Path]) -> list[Path]:
    """The first and last of the commonest suffix, since a series may change on the way, and the first of others."""
    kinds: dict[str, list[Path]] = {}
    for path in filter(os.path.isfile, paths):
        kinds.setdefault(path.suffix.lower(), []).append(path)
    common = sorted(kinds.values(), key=len, reverse=True)[:_KINDS_IN_FOLDER]
    return [*(kind[0] for kind in common), *(kind[-1] for kind in common[:1])]


def _in_another_process(paths: list[Path]) -> dict[str, str]:
    """A damaged file can hang or crash the library that reads it, and this process may be the user's kernel."""
    found = dict.fromkeys(map(str, paths), "no preview could be made in time")
    if not paths:
        return found
    command = [sys.executable, "-P", "-m", binary.__name__, *found]
    try:
        lines = subprocess.run(command, capture_output=True, timeout=SECONDS, stdin=subprocess.DEVNULL).stdout
    except subprocess.TimeoutExpired as late:
        lines = late.stdout or b""
    for line in lines.splitlines():
        with contextlib.suppress(ValueError, TypeError):
            found.update(json.loads(line))
    return found


def _fitted(texts: list[str]) -> tuple[str, ...]:
    """Short texts stay whole, and the long ones share the room that is left."""
    room, limit = CHARACTERS, _PER_FILE
    for done, length in enumerate(sorted(map(len, texts))):
        limit = min(_PER_FILE, room // (len(texts) - done))
        if length > limit:
            break
        room -= length
    return tuple(text if len(text) <= limit else f"{text[: limit - 8]}\n[… cut]" for text in texts)
