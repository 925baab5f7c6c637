"""Which paths are the user's work, and which are installed software, which a run does not save."""

import json
import os
import site
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from workbench.files import bundled

_PACKAGE = Path(__file__).parents[2]
_WORKBENCH = (str(_PACKAGE), str(bundled("prompts")))
_DEVICES = ("/proc", "/sys", "/dev")
_SYSTEM = ("/etc", "/usr", "/lib", "/lib32", "/lib64", "/bin", "/sbin", "/System", "/Library")
_PREFIX_PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "share", "etc", "include", "pyvenv.cfg")
_SOFTWARE_TREES = ("/opt", "/cvmfs", "/nix", "/snap", "/var/lib/texmf", "/var/cache/fontconfig")
_CACHES = (".cache/matplotlib", ".cache/fontconfig", ".config/matplotlib", ".matplotlib", ".ipython")
_FONTS = (".fonts", ".local/share/fonts", "Library/Fonts")


def within(path: str, *roots: str | Path) -> bool:
    return any(path == str(root) or path.startswith(f"{root}{os.sep}") for root in roots)


def links_on(path: str, depth: int = 8) -> Iterator[tuple[str, str]]:
    """Each symbolic link that is followed on the way to `path`, with the absolute path that it holds."""
    for step in (*reversed(Path(path).parents), Path(path)):
        if depth and step.is_symlink():
            folder = os.path.realpath(step.parent)
            target = os.path.normpath(os.path.join(folder, os.readlink(step)))
            yield os.path.join(folder, step.name), target
            yield from links_on(target, depth - 1)


def _package_roots() -> tuple[str, ...]:
    prefixes = {sys.prefix, sys.base_prefix} - {"/", "/usr", "/usr/local"}
    libraries = {os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages()}
    parts = {os.path.join(prefix, part) for prefix in prefixes for part in _PREFIX_PARTS}
    roots = {*parts, *libraries, *_WORKBENCH}
    return tuple(roots | set(map(os.path.realpath, roots)))


_PACKAGE_ROOTS = _package_roots()


def is_installed(path: str) -> bool:
    return path.startswith(_PACKAGE_ROOTS) and within(path, *_PACKAGE_ROOTS)


def leads_to_packages(path: str) -> bool:
    return any(root.startswith(f"{path.rstrip(os.sep)}{os.sep}") for root in _PACKAGE_ROOTS)


def belongs_to_machine(path: str, directory: Path, writing: bool = False) -> bool:
    """Whether `path` is part of a package, a library's cache or, unless it is being written, the system.

    `directory` is where the run works, which may itself be in such a place.
    """
    if is_installed(path):
        return True
    home = os.path.expanduser("~")
    roots = [*_DEVICES, *(os.path.join(home, name) for name in _CACHES)]
    if not writing:
        roots += [*_SYSTEM, *(os.path.join(home, name) for name in _FONTS)]
    return any(within(path, root) and not within(str(directory), root) for root in roots)


def software(data: Collection[str]) -> list[str]:
    """What a sandbox must be able to read to run this Python, its packages and the programs on the PATH.

    A folder that may hold software is left out if it also holds one of the paths `data`, which are to be hidden.
    """
    home = os.path.expanduser("~")
    parts = [os.path.join(prefix, part) for prefix in ("/usr", "/usr/local") for part in _PREFIX_PARTS]
    needed = [
        *_PACKAGE_ROOTS,
        sys.executable,
        "/sys",
        *parts,
        *(os.path.join(home, name) for name in _FONTS),
    ]
    programs = os.environ.get("PATH", "").split(os.pathsep)
    possible = {
        *_SYSTEM,
        *_SOFTWARE_TREES,
        sys.prefix,
        sys.base_prefix,
        str(bundled("docs")),
        *sys.path,
        *_editable_projects(),
        *programs,
        *(os.path.join(os.path.dirname(folder), part) for folder in programs for part in ("lib", "libexec")),
        *os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep),
    }
    hidden = {
        str(above) for path in (*data, home, str(_PACKAGE.parent)) for above in (path, *Path(path).parents)
    }
    return needed + sorted(
        path for path in possible if os.path.isabs(path) and _real(path).isdisjoint(hidden)
    )


def _real(path: str) -> set[str]:
    return {os.path.normpath(path), os.path.realpath(path)}


def _editable_projects() -> Iterator[str]:
    for folder in (*site.getsitepackages(), site.getusersitepackages()):
        for record in Path(folder).glob("*.dist-info/direct_url.json"):
            origin = json.loads(record.read_bytes())
            if origin.get("dir_info", {}).get("editable"):
                yield unquote(urlsplit(origin["url"]).path)
