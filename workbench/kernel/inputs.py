"""Saves the variables and files that cells read, as they were before, so that a run folder stands alone."""

import functools
import hashlib
import importlib.util
import inspect
import json
import os
import re
import site
import sys
import textwrap
import types
from pathlib import Path
from typing import Any

from workbench import settings
from workbench.calls import codec
from workbench.calls.masking import mask
from workbench.files import write_atomically
from workbench.kernel import manifest
from workbench.kernel.manifest import Input

MAX_INPUT_BYTES = 100_000_000
MAX_TOTAL_BYTES = 500_000_000
_MAX_LISTING = 5000

_PICKLES = (".pkl", ".pickle", ".joblib", ".dill", ".pt", ".pth")
_CREDENTIALS = re.compile(
    r"(^|/)(\.env(\.[^/]*)?|\.netrc|\.pgpass|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|x509up_[^/]*|krb5cc_[^/]*"
    r"|bt_u\d+|[^/]*\.(pem|key|p12|pfx|keytab|token)|\.?(credentials?|secrets?|token)(\.(json|ya?ml|toml|txt))?)$"
    r"|/\.(ssh|aws|globus|gnupg|kube)/",
    re.IGNORECASE,
)
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr", "/lib", "/lib64", "/bin", "/sbin", "/System", "/Library")
_IN_HOME = (
    ".cache",
    ".config",
    ".ipython",
    ".jupyter",
    ".matplotlib",
    ".fonts",
    ".local/share/fonts",
    "Library",
)
_IS_A_CREDENTIAL = "it looks like a credential"


@functools.cache
def _package_roots() -> tuple[str, ...]:
    prefixes = {sys.prefix, sys.base_prefix} - {"/", "/usr", "/usr/local"}
    libraries = {os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages()}
    parts = {os.path.join(prefix, part) for prefix in prefixes for part in ("bin", "lib", "share", "etc")}
    return (*parts, *libraries, str(Path(__file__).parents[1]))


def within(path: str, *roots: str | Path) -> bool:
    return any(path == str(root) or path.startswith(f"{root}{os.sep}") for root in roots)


def belongs_to_machine(path: str, directory: Path) -> bool:
    """Whether `path` is part of an installed package, the system or a cache, rather than of the user's work."""
    if within(path, *_package_roots()):
        return True
    others = (*_SYSTEM, *(str(Path.home() / name) for name in _IN_HOME))
    return any(within(path, root) and not within(str(directory), root) for root in others)


class InputKeeper:
    def __init__(self, folder: Path, directory: Path) -> None:
        self.cell = 0
        self._folder = folder
        self._directory = directory
        self._own = (folder, settings.home())
        self._read: dict[str, tuple[int, int]] = {}
        self._written: set[str] = set()
        self._directories: set[tuple[str, bool]] = set()
        self._variables: dict[str, Any] = {}
        self._size = sum(path.stat().st_size for path in (folder / manifest.FOLDER).rglob("*"))

    def variable(self, name: str, value: Any, namespace: dict[str, Any]) -> None:
        if name in self._variables and self._variables[name] is value:
            return
        self._variables[name] = value
        try:
            if settings.SECRET_NAME.search(name) and isinstance(value, str | bytes) and len(value) >= 8:
                raise codec.NotStorable(_IS_A_CREDENTIAL)
            if (size := _least_size(value)) > MAX_INPUT_BYTES:
                raise codec.NotStorable(self._too_large(size))
            content = json.dumps(mask(_recipe(name, value, namespace))).encode()
        except (codec.NotStorable, RecursionError) as error:
            self._note(Input(self.cell, "variable", name, withheld=str(error)))
        else:
            self._store("variable", name, Path("variables", f"{name}.json"), content, None)

    def track(self, namespace: dict[str, Any]) -> None:
        """After a cell: what it did to the saved variables is its own work, which a replay repeats."""
        self._variables = {name: namespace[name] for name in self._variables if name in namespace}

    def distrust(self) -> None:
        """After a cell that a replay will not repeat: whatever it wrote is an input from now on."""
        self._written.clear()

    def reading(self, path: str) -> None:
        if path.endswith(".pyc") and "__pycache__" in path:
            path = importlib.util.source_from_cache(path)
        if path in self._written or not self._is_data(path):
            return
        if os.path.isdir(path):
            self._present(path, listed=False)
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            status = os.stat(path)
            if self._read.get(path) != (stamp := (status.st_mtime_ns, status.st_size)):
                self._read[path] = stamp
                self._save_file(Path(path), status.st_size)

    def writing(self, path: str) -> None:
        if path not in self._written and "__pycache__" not in path and self._is_data(path):
            self._written.add(path)
            self.reading(os.path.dirname(path))
            self._note(Input(self.cell, "written", path))

    def listing(self, path: str) -> None:
        if path not in self._written and self._is_data(path) and os.path.isdir(path):
            self._present(path, listed=True)

    def local_modules(self, names: set[str]) -> None:
        """If one of these modules is the user's own and already loaded, save their loaded modules."""
        if any(self._own_source(sys.modules.get(name)) for name in names):
            for module in list(sys.modules.values()):
                if (path := self._own_source(module)) and module.__name__ != "__main__":
                    self.reading(path)

    def _own_source(self, module: Any) -> str | None:
        path = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
        return (
            path if isinstance(path, str) and within(path, self._directory) and self._is_data(path) else None
        )

    def _is_data(self, path: str) -> bool:
        ours = within(path, *self._own) and not within(str(self._directory), *self._own)
        return not (ours or within(path, self._folder) or belongs_to_machine(path, self._directory))

    def _present(self, path: str, listed: bool) -> None:
        if (path, listed) not in self._directories:
            self._directories.add((path, listed))
            self._note(Input(self.cell, "directory", path, entries=self._entries(path) if listed else None))

    def _entries(self, path: str) -> dict[str, int | None]:
        with os.scandir(path) as found:
            entries = [entry for entry in found if entry.path not in self._written][:_MAX_LISTING]
        return {entry.name: entry.stat().st_size if entry.is_file() else None for entry in entries}

    def _save_file(self, path: Path, size: int) -> None:
        name = str(path)
        if _CREDENTIALS.search(path.as_posix()):
            return self._note(Input(self.cell, "file", name, withheld=_IS_A_CREDENTIAL))
        reason = "pickles are never saved" if set(path.suffixes) & set(_PICKLES) else self._too_large(size)
        if not reason:
            original = path.read_bytes()
            content = mask(original.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")
            if content == original or b"\0" not in original:  # masking would corrupt a binary file
                inside = within(name, self._directory)
                place = (
                    Path("files", path.relative_to(self._directory))
                    if inside
                    else Path("elsewhere", path.name)
                )
                return self._store("file", name, place, content, hashlib.sha256(original).hexdigest())
            reason = "it holds something that looks like a credential"
        return self._note(Input(self.cell, "file", name, sha256=manifest.sha256(path), withheld=reason))

    def _too_large(self, size: int) -> str | None:
        if size > MAX_INPUT_BYTES:
            return f"it is larger than {MAX_INPUT_BYTES // 10**6} MB"
        if self._size + size > MAX_TOTAL_BYTES:
            return f"the run's inputs would exceed {MAX_TOTAL_BYTES // 10**6} MB"
        return None

    def _store(self, kind: Any, name: str, place: Path, content: bytes, original: str | None) -> None:
        digest = hashlib.sha256(content).hexdigest()
        if reason := self._too_large(len(content)):
            return self._note(Input(self.cell, kind, name, sha256=original or digest, withheld=reason))
        stored = Path(manifest.FOLDER, place)
        if (self._folder / stored).exists() and manifest.sha256(self._folder / stored) != digest:
            stored = Path(manifest.FOLDER, "versions", digest[:12], place.name)
        if not (self._folder / stored).exists():
            write_atomically(self._folder / stored, content)
            self._size += len(content)
        return self._note(Input(self.cell, kind, name, stored.as_posix(), digest, original))

    def _note(self, entry: Input) -> None:
        manifest.append(self._folder, entry)


def _least_size(value: Any) -> int:
    """A quick lower bound, so that a huge table is not encoded only to be found too large."""
    if type(value).__module__.partition(".")[0] not in ("numpy", "pandas"):
        return 0
    return int(value.memory_usage().sum()) if hasattr(value, "columns") else int(getattr(value, "nbytes", 0))


def _recipe(name: str, value: Any, namespace: dict[str, Any]) -> dict[str, Any]:
    """How to make the variable again: import it, define it, or decode it."""
    if inspect.ismodule(value):
        return {"module": value.__name__}
    if isinstance(value, types.FunctionType) and value.__globals__ is namespace:
        try:
            text = textwrap.dedent(inspect.getsource(value))
        except OSError:
            raise codec.NotStorable("the function's source is not available") from None
        if value.__closure__ or not re.search(rf"^(def {name}\b|{name}\s*=\s*lambda\b)", text, re.MULTILINE):
            raise codec.NotStorable("the function was not defined at the top level under this name")
        return {"source": text}
    if callable(value):
        home, attribute = getattr(value, "__module__", None), getattr(value, "__name__", "")
        if home and home != "__main__" and getattr(sys.modules.get(home), attribute, None) is value:
            return {"module": home, "attribute": attribute}
    return {"value": codec.encode(value)}


def restore_variable(name: str, content: bytes, namespace: dict[str, Any]) -> None:
    recipe = json.loads(content)
    if "source" in recipe:
        exec(recipe["source"], namespace)
    elif "module" in recipe:
        module = importlib.import_module(recipe["module"])
        namespace[name] = getattr(module, recipe["attribute"]) if "attribute" in recipe else module
    else:
        namespace[name] = codec.decode(recipe["value"])
