"""Which paths are the user's work, and which belong to the machine and are neither saved nor redirected."""

import functools
import os
import site
import sys
from pathlib import Path

from workbench.files import bundled

_WORKBENCH = (str(Path(__file__).parents[2]), str(bundled("prompts")))
_DEVICES = ("/proc", "/sys", "/dev")
_SYSTEM = ("/etc", "/usr", "/lib", "/lib64", "/bin", "/sbin", "/System", "/Library")
_CACHES = (".cache", ".config/matplotlib", ".matplotlib", ".ipython", "Library/Caches")
_FONTS = (".fonts", ".local/share/fonts", "Library/Fonts")


@functools.cache
def _package_roots() -> tuple[str, ...]:
    prefixes = {sys.prefix, sys.base_prefix} - {"/", "/usr", "/usr/local"}
    libraries = {os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages()}
    parts = {os.path.join(prefix, part) for prefix in prefixes for part in ("bin", "lib", "share", "etc")}
    return (*parts, *libraries, *_WORKBENCH)


def within(path: str, *roots: str | Path) -> bool:
    return any(path == str(root) or path.startswith(f"{root}{os.sep}") for root in roots)


def belongs_to_machine(path: str, directory: Path, writing: bool = False) -> bool:
    """Whether `path` is part of a package, a cache or, unless it is being written, the system.

    `directory` is where the run works, which may itself be in such a place.
    """
    if within(path, *_package_roots()):
        return True
    home = os.path.expanduser("~")
    roots = [*_DEVICES, *(os.path.join(home, name) for name in _CACHES)]
    if not writing:
        roots += [*_SYSTEM, *(os.path.join(home, name) for name in _FONTS)]
    return any(within(path, root) and not within(str(directory), root) for root in roots)
