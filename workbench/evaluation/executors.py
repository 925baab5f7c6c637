"""Executors for batch jobs: a thread pool, or the workers of a Dask scheduler."""

import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from workbench import settings
from workbench.calls.secrets import mask
from workbench.errors import ConfigurationError, Unavailable
from workbench.models.spec import PROVIDERS
from workbench.tools.docs import library

_CONNECT_SECONDS = 15
_START_SECONDS = 1.5  # about what an attempt computes before it first asks the model
# What a worker's own home folder takes from the user's. None of it is an SQLite file.
_SHARED = ("settings.toml", "panda-rules.toml", "docs/synced", "docs/added")


class Job(Protocol):
    """An attempt at a task, or some of the files that an analysis is applied to. It leaves its result on disk."""

    @property
    def manifest(self) -> Path:
        """A file of its batch, by which a worker tells that it shares the folder."""

    @property
    def environment(self) -> dict[str, str]: ...

    def perform(self, environment: dict[str, str]) -> None:
        """`environment` is its own, as it must be on this worker."""


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Job], Future[None]]
    connected: Callable[[], bool] = lambda: True


@contextlib.contextmanager
def local(count: int) -> Iterator[Workers]:
    """Threads suffice, since the work is done in each attempt's kernels."""
    started, over = itertools.count(), threading.Event()

    def take_turn() -> None:
        """Kernels that all start at once fight for the processors, and then all wait for the model together."""
        over.wait(next(started) // (os.cpu_count() or 1) * _START_SECONDS)

    with ThreadPoolExecutor(count, "workbench-attempt", take_turn) as pool:
        try:
            yield Workers(lambda job: pool.submit(job.perform, job.environment))
        finally:
            over.set()


@contextlib.contextmanager
def on_dask(scheduler: Any) -> Iterator[Workers]:
    """`scheduler` is an address, a cluster or a client. A client is left open."""
    from distributed import Client

    with contextlib.ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            try:
                client = stack.enter_context(
                    Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
                )
            except (OSError, ValueError, TypeError) as error:
                raise Unavailable(
                    f"No Dask scheduler answers at {scheduler} ({error}). Give an address such as tcp://host:8786."
                ) from None
        executor, directory = client.get_executor(pure=False), Path.cwd()
        stack.callback(executor.shutdown, wait=False)  # withdraws what no worker has taken
        yield Workers(
            lambda job: executor.submit(_on_worker, job, directory), lambda: client.status == "running"
        )


def environment() -> dict[str, str]:
    """The settings that a task's kernel needs, wherever it starts. Keys are not among them: Dask's wire is open."""
    addresses = {provider.url_variable for provider in PROVIDERS.values()}
    found = {
        name: value
        for name, value in settings.environment().items()
        if (name.startswith("WORKBENCH_") or name in addresses)
        and not settings.SECRET_NAME.search(name)
        and mask(value) == value
    }
    for name in ("WORKBENCH_SETTINGS", "WORKBENCH_PANDA_RULES", "WORKBENCH_EMBEDDING_MODEL"):
        if found.get(name) and os.path.exists(found[name]):  # the kernel works in another directory
            found[name] = os.path.abspath(found[name])
    if documents := library.documents_folder():
        found["WORKBENCH_DOCS_DIR"] = str(documents)
    return {**found, "WORKBENCH_HOME": str(settings.home())}


def _on_worker(job: Job, directory: Path) -> None:
    from distributed import get_worker

    if not job.manifest.is_file():
        raise ConfigurationError(
            f"A Dask worker cannot see {job.manifest.parent}. Use a folder that all hosts share."
        )
    home, usual = Path(get_worker().local_directory) / "workbench", Path(job.environment["WORKBENCH_HOME"])
    (home / "docs").mkdir(parents=True, exist_ok=True)
    for name in _SHARED:
        with contextlib.suppress(FileExistsError):
            if (usual / name).exists():
                (home / name).symlink_to(usual / name)
    saved = settings.dotenv_values(directory / ".env")
    keys = {name: value for name, value in saved.items() if value and name not in os.environ}
    job.perform({**keys, **job.environment, "WORKBENCH_HOME": str(home)})
