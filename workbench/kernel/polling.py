"""A watcher thread, which calls a check at intervals while other code runs."""

import contextlib
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def polling(check: Callable[[], object], seconds: float, name: str) -> Iterator[None]:
    """Call `check` every `seconds`, on a thread called `name`, until the block ends."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(seconds):
            check()

    watcher = threading.Thread(target=watch, name=name, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
