"""`pytest --quick`, for `make test-quick`: a test that would start a kernel, a browser or a Python is skipped."""

import os
import subprocess
import sys

import pytest


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip what starts a kernel, a browser or a Python.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [item for item in items if not item.get_closest_marker("browser")]


@pytest.fixture(autouse=True, scope="session")
def no_slow_processes(pytestconfig):
    """Found by trying, so that no list of slow tests can fall out of date."""
    start = subprocess.Popen.__init__

    def guarded(process, args, *more, **options):
        words = [args] if isinstance(args, str | os.PathLike) else args
        if any(str(word).startswith(os.path.dirname(sys.executable)) for word in words):
            pytest.skip("it starts a kernel or a Python")
        start(process, args, *more, **options)

    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("--quick"):
            patch.setattr(subprocess.Popen, "__init__", guarded)
        yield
