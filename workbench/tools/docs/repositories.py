"""Syncs git repositories of documentation."""

import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import filelock

from workbench import settings
from workbench.calls.secrets import mask
from workbench.errors import ConfigurationError, Unavailable, UsageError
from workbench.text import one_line
from workbench.tools.docs import api
from workbench.tools.docs.progress import Progress, shown

PUBLIC = ("https://github.com/PanDAWMS/panda-docs", "https://github.com/CHESSComputing/FOXDEN")
_TIME_LIMIT = 900  # seconds for one git command
_GUARDS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_LFS_SKIP_SMUDGE": "1",
    "GIT_HTTP_LOW_SPEED_LIMIT": "100",
    "GIT_HTTP_LOW_SPEED_TIME": "60",
}
_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # set inside a git hook


@dataclass(frozen=True)
class Synced:
    """What became of one repository. After a failure, an earlier copy is still searched."""

    url: str
    folder: str
    commit: str = ""
    problem: str = ""


def sync(urls: str | Iterable[str] = (), *, progress: Progress | None = None) -> list[Synced]:
    """Clone or update git repositories of documents, and index them.

    With no URL: the public PanDA and FOXDEN documentation, and every repository that was synced before.
    """
    if not shutil.which("git"):
        raise ConfigurationError(
            "Syncing needs git, which is not on the PATH. Install it, or use `docs index DIR`."
        )
    wanted = [_checked(url) for url in ([urls] if isinstance(urls, str | os.PathLike) else urls)]
    root = settings.home() / "docs" / "synced"
    root.mkdir(parents=True, exist_ok=True)
    outcomes = []
    with filelock.FileLock(root / ".lock"), shown(progress) as report:
        folders = {_origin(folder): folder for folder in sorted(root.glob("[!.]*/"))}
        wanted = list({_same(url): url for url in wanted or [*PUBLIC, *filter(None, folders)]}.values())
        for done, url in enumerate(wanted):
            report("Fetching repositories", done, len(wanted))
            known = (folder for origin, folder in folders.items() if _same(origin) == _same(url))
            outcomes.append(_fetch(url, next(known, None) or _new_folder(root, url)))
    api.index(progress=progress)
    return outcomes


def _checked(url: str) -> str:
    url = str(url).strip()
    if not url or url.startswith("-") or not url.isprintable():
        raise UsageError(f"{url!r} is not a git URL. Give one such as {PUBLIC[0]}.")
    if re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/@]*@", url):
        raise UsageError("The URL holds a login, which git would store. Use ssh or a git credential helper.")
    local = Path(os.path.expanduser(url))
    return str(local.resolve()) if os.path.isdir(local) else url


def _same(url: str) -> str:
    return url.rstrip("/").removesuffix(".git").rstrip("/").removeprefix("file://")


def _new_folder(root: Path, url: str) -> Path:
    name = re.sub(r"[^\w.-]", "-", re.split(r"[/:]", _same(url))[-1]).strip(".-")[:80] or "repository"
    return root / (f"{name}-{zlib.crc32(url.encode()):08x}" if (root / name).exists() else name)


def _origin(folder: Path) -> str:
    try:
        return _git("config", "--file", str(folder / ".git" / "config"), "remote.origin.url")
    except Unavailable:
        return ""


def _fetch(url: str, folder: Path) -> Synced:
    inside = ("--git-dir", str(folder / ".git"), "--work-tree", str(folder))
    partial = folder.with_name(".partial")  # hidden from the index until it is whole
    try:
        if folder.exists():
            _git(*inside, "fetch", "--quiet", "--depth=1", "origin", "HEAD")
            _git(*inside, "reset", "--quiet", "--hard", "FETCH_HEAD")
        else:
            shutil.rmtree(partial, ignore_errors=True)
            _git("clone", "--quiet", "--depth=1", "--origin=origin", "--", url, str(partial))
            partial.rename(folder)
        return Synced(url, str(folder), _git(*inside, "rev-parse", "--short", "HEAD"))
    except Unavailable as error:
        return Synced(url, str(folder), problem=str(error))


def _git(*arguments: str) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in _ANOTHER_REPOSITORY}
    try:
        done = subprocess.run(
            ["git", *arguments],
            env=environment | _GUARDS,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(
            f"git did not finish within {_TIME_LIMIT // 60} minutes. Check the network."
        ) from None
    if done.returncode:
        raise Unavailable(f"git says: {one_line(mask(done.stderr), 300)} Check the URL and the network.")
    return done.stdout.strip()
