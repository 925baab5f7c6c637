"""Rate limits for the public services, kept across threads and processes."""

import contextlib
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import filelock

from workbench import settings
from workbench.calls import recorder

# Seconds between requests. arXiv also asks for one connection at a time. Other hosts, such as a mirror, are not paced.
INTERVALS = {"arxiv.org": 3.0, "api.semanticscholar.org": 1.0}
ARXIV_THROTTLES = {406: 3.0, 429: 3.0}  # the statuses with which it throttles, and the seconds to wait


@contextlib.contextmanager
def turn_at(url: str) -> Iterator[None]:
    """Wait until a request to `url` is allowed, and keep others waiting while it lasts."""
    host = f".{urlsplit(url).hostname}"
    service = next((name for name in INTERVALS if host.endswith(f".{name}")), None)
    if service is None:
        yield
        return
    last_request = settings.home() / "literature" / f"{service}.last"
    last_request.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(last_request.with_suffix(".lock"))
    while not lock.is_locked:
        recorder.check_stop()
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=0.25)
    try:
        if last_request.exists():
            since = max(time.time() - last_request.stat().st_mtime, 0)
            recorder.wait(max(INTERVALS[service] - since, 0))
        yield
    finally:
        last_request.touch()
        lock.release()
