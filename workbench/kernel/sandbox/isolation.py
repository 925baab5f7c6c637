"""Which isolation this machine offers, and the command line that starts a program under it."""

import functools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from workbench import settings
from workbench.errors import ConfigurationError
from workbench.kernel.inputs.system_paths import links_on, within

Isolation = Literal["bubblewrap", "landlock", "none"]
PROTECTION: dict[Isolation, str] = {
    "bubblewrap": "under bubblewrap, which hides your files and the network",
    "landlock": "under Landlock, which refuses changes outside the copy of the inputs",
    "none": "with no isolation: neither bubblewrap nor Landlock is in use here",
}
_HIDE = "hide"
INSTALL = "Install bubblewrap from your system's packages or conda-forge, and allow user namespaces."
# jupyter_client names its own process to the kernel, which would take the sandbox's first process for its end.
_NAMESPACES = ("--unshare-all", "--cap-drop", "ALL", "--unsetenv", "JPY_PARENT_PID")


def available() -> Isolation:
    """The strongest isolation that works here, but none stronger than `WORKBENCH_ISOLATION` names."""
    ceiling = (settings.setting("WORKBENCH_ISOLATION") or "bubblewrap").lower()
    if ceiling not in get_args(Isolation):
        raise ConfigurationError(
            f"WORKBENCH_ISOLATION={ceiling!r} cannot be used. Choose bubblewrap, landlock or none, or unset it."
        )
    if ceiling == "bubblewrap" and not bubblewrap_problem():
        return "bubblewrap"
    return "landlock" if ceiling != "none" and _has_landlock() else "none"


def bubblewrap_problem() -> str:
    """Why bubblewrap cannot be used; "" if it can."""
    return _probe(program) if (program := _bwrap()) else "bubblewrap (bwrap) is not installed"


def _bwrap() -> str | None:
    return shutil.which("bwrap") or shutil.which("bwrap", path=os.path.dirname(sys.executable))


@functools.cache
def _probe(program: str) -> str:
    trial = [program, *_NAMESPACES, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true"]
    done = subprocess.run(trial, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return f"bubblewrap is barred here ({done.stderr.strip()})" if done.returncode else ""


def _has_landlock() -> bool:
    if sys.platform != "linux":
        return False
    from py_landlock import LandlockError, get_abi_version

    try:
        return bool(get_abi_version() >= 1)
    except (LandlockError, OSError):
        return False


@dataclass(frozen=True)
class Sandbox:
    """What a process may reach. It has no network, and every other file is hidden or closed to it."""

    isolation: Isolation
    root: Path  # a folder of its own, which under bubblewrap it sees as /
    readable: Sequence[str] = ()
    writable: Sequence[str] = ()
    hidden: Sequence[str] = ()  # under bubblewrap: exceptions to those
    aliases: Mapping[str, str] = field(default_factory=dict)  # under bubblewrap: where it reads which folder

    def command(self, argv: Sequence[str], *writable: str) -> list[str]:
        """`argv` inside the sandbox, which may also change the folders `writable`."""
        writable = (*self.writable, *writable)
        if self.isolation == "landlock":
            rules = [[*self.readable, *self.aliases.values()], [str(self.root), *writable]]
            launcher = str(Path(__file__).with_name("landlock.py"))
            return [sys.executable, "-P", launcher, json.dumps(rules), *argv]
        if self.isolation == "none":
            return list(argv)
        system = ["--bind", str(self.root), "/", "--dev", "/dev", "--proc", "/proc"]
        aliases = [word for alias, path in self.aliases.items() for word in ("--ro-bind", path, alias)]
        return [
            str(_bwrap()),
            *_NAMESPACES,
            *system,
            *_mounts(self.readable, writable, self.hidden),
            *aliases,
            "--",
            *argv,
        ]


def _mounts(readable: Sequence[str], writable: Sequence[str], hidden: Sequence[str]) -> list[str]:
    """Each path is mounted where it really is, the outer ones first, and reached by the same links as outside."""
    modes = {os.path.realpath(path): "--ro-bind" for path in readable if os.path.exists(path)}
    modes |= {os.path.realpath(path): "--bind" for path in writable}
    modes |= {os.path.realpath(path): _HIDE for path in hidden if os.path.exists(path)}
    mounted: dict[str, str] = {}
    for path, mode in sorted(modes.items()):
        if mode != next((mounted[outer] for outer in reversed(mounted) if within(path, outer)), _HIDE):
            mounted[path] = mode
    links = dict(link for path in (*readable, *writable) for link in links_on(path))
    return [
        *(word for at, to in links.items() if not within(at, *mounted) for word in ("--symlink", to, at)),
        *(word for path, mode in mounted.items() for word in _mount(path, mode)),
    ]


def _mount(path: str, mode: str) -> list[str]:
    if mode != _HIDE:
        return [mode, path, path]
    return ["--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]
