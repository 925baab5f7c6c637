"""What a sandboxed run may see and change: its working directory, the data that its task names, and no secret."""

import contextlib
import itertools
import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from workbench import settings
from workbench.calls.secrets import mask
from workbench.errors import ConfigurationError, UsageError
from workbench.files import bundled
from workbench.kernel.inputs import credentials, manifest, named_paths, system_paths
from workbench.kernel.inputs.system_paths import within
from workbench.kernel.sandbox import isolation
from workbench.kernel.sandbox.isolation import Sandbox

# A cell that wrote one of these could point Workbench, which has the keys, at a server of its choosing.
_SETTINGS_FILES = (".env", "config.yaml")
_GRANTS_ACCESS = re.compile(
    r"^(X509_USER|KRB5|SSH_AUTH|BEARER_TOKEN|GOOGLE_APPLICATION_CRED|AWS_|JUPYTERHUB_)"
)
_SEARCHED_ENTRIES = 50_000


def is_wanted(asked: bool) -> bool:
    """Whether a run is sandboxed: if it `asked`, or `WORKBENCH_SANDBOX` says that all are."""
    value = (settings.setting("WORKBENCH_SANDBOX") or "0").lower()
    if value not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ConfigurationError(f"WORKBENCH_SANDBOX={value!r} cannot be used. Set it to 1 or 0.")
    return bool(asked) or value in ("1", "true", "yes", "on")


def check(directory: Path | None = None) -> None:
    """Raise unless a sandbox can hold here, and around `directory`."""
    if isolation.available() != "bubblewrap":
        cause = isolation.bubblewrap_problem() or "WORKBENCH_ISOLATION rules bubblewrap out"
        raise ConfigurationError(f"Cells cannot be sandboxed: {cause}. {isolation.INSTALL}")
    if directory and within(os.path.realpath(Path.home()), directory):
        raise UsageError(
            f"A sandbox around {directory} would let cells change your whole home folder. "
            "Work in a folder of the project's own."
        )


def withheld_variables() -> dict[str, None]:
    """The environment variables that a sandboxed kernel must not have."""
    return {
        name: None
        for name, value in settings.environment().items()
        if mask(value) != value or settings.is_secret(name, value, shortest=1) or _GRANTS_ACCESS.match(name)
    }


@contextlib.contextmanager
def walls(directory: Path, folder: Path, task: str, root: Path) -> Iterator[Sandbox]:
    """For cells that work in `directory`, for the run in `folder`. `root` is an empty folder."""
    inputs = folder / manifest.FOLDER
    inputs.mkdir(exist_ok=True)
    home = os.path.realpath(Path.home())
    named = named_paths.located(named_paths.in_words(task), directory)
    data = [
        path
        for path in (*named, *_listed("WORKBENCH_SANDBOX_READ"))
        if os.path.exists(path)
        and not within(os.path.realpath(path), directory)
        and not within(home, os.path.realpath(path))
        and not system_paths.belongs_to_machine(path, directory)
    ]
    # What Workbench or git would later take for its own word. The folders of other runs lie beside this one.
    others = folder.parent if within(str(folder.parent.parent), directory) else folder
    guarded = [str(folder), str(others), str(directory / ".git"), *_listed("WORKBENCH_PANDA_RULES")]
    guarded.append(str(settings.home() / "panda-rules.toml"))
    readable = [*system_paths.software([str(directory), os.getcwd()]), *data, *guarded]
    hidden = [
        *(path for top in (str(directory), *data) for path in _credentials_in(top)),
        *_listed("WORKBENCH_SANDBOX_HIDE"),
        *settings.secret_files(directory),
        str(settings.home()),
        str(settings.settings_path()),
        str(bundled("evaluate")),  # it has gold answers
    ]
    with contextlib.ExitStack() as stack:
        for path in (directory / name for name in _SETTINGS_FILES):
            stack.enter_context(_placeholder(path))
            readable.append(str(path))
        hidden = [path for path in hidden if os.path.realpath(path) != str(directory)]
        yield Sandbox("bubblewrap", root, readable, [str(directory), str(inputs)], hidden=hidden)


def is_placeholder(path: str) -> bool:
    """Whether `path` is an empty settings file, such as a sandbox keeps in its directory while it runs."""
    return os.path.basename(path) in _SETTINGS_FILES and os.path.isfile(path) and not os.path.getsize(path)


def drop_from_search_path(directory: Path) -> list[str]:
    """Keep this process from importing a module that a sandboxed cell has left there. Returns the entries."""
    dropped = [entry for entry in sys.path if os.path.realpath(entry) == str(directory)]
    sys.path[:] = [entry for entry in sys.path if entry not in dropped]
    return dropped


def _listed(name: str) -> list[str]:
    paths = (settings.setting(name) or "").split(os.pathsep)
    return [os.path.abspath(os.path.expanduser(path)) for path in paths if path]


def _credentials_in(top: str) -> list[str]:
    """Those among the entries nearest to `top`, going by their names."""

    def entries() -> Iterator[str]:
        waiting = deque([top])
        yield f"{top}{os.sep}" if os.path.isdir(top) else top
        while waiting:
            with contextlib.suppress(OSError), os.scandir(waiting.popleft()) as found:
                for entry in found:
                    is_folder = entry.is_dir(follow_symlinks=False)
                    yield entry.path + os.sep * is_folder
                    if is_folder and entry.name != ".git" and not system_paths.is_installed(entry.path):
                        waiting.append(entry.path)

    return list(filter(credentials.is_named_like_one, itertools.islice(entries(), _SEARCHED_ENTRIES)))


@contextlib.contextmanager
def _placeholder(path: Path) -> Iterator[None]:
    """Only a file that exists can be mounted read-only. The last sandbox that needs an empty one removes it."""
    import fcntl

    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    except OSError:  # then no cell can make it either
        yield
        return
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield
    finally:
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if path.stat().st_size == 0 and not path.is_symlink():
                path.unlink()
        os.close(descriptor)
