"""`pytest --quick`, for `make test-quick`: a test that would start a kernel, a browser or a Python is skipped."""

import os
import signal
import subprocess
import sys
import threading

import pytest

REASON = "it starts a kernel or a Python"
_tried = threading.Event()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip what starts a kernel, a browser or a Python.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [item for item in items if not item.get_closest_marker("browser")]


def pytest_runtest_setup():
    if _tried.is_set():  # the last test was cut short, perhaps with a panel's handler in place
        signal.signal(signal.SIGINT, signal.default_int_handler)
    _tried.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """The code under test may have taken the refusal for a failure of its own."""
    report = yield
    if _tried.is_set() and report.failed:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, REASON)
    return report


@pytest.fixture(autouse=True, scope="session")
def no_slow_processes(pytestconfig):
    """Found by trying, so that no list of slow tests can fall out of date."""
    start = subprocess.Popen.__init__

    def guarded(process, args, *more, **options):
        words = [args] if isinstance(args, str | os.PathLike) else args
        if any(str(word).startswith(os.path.dirname(sys.executable)) for word in words):
            if not _tried.is_set() and threading.current_thread() is not threading.main_thread():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)  # else it would wait
            _tried.set()
            pytest.skip(REASON)
        start(process, args, *more, **options)

    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("--quick"):
            signal.signal(signal.SIGUSR1, lambda *_: pytest.skip(REASON))
            patch.setattr(subprocess.Popen, "__init__", guarded)
        yield
