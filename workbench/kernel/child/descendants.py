"""Kills a kernel and what it started. It is also a script, for when the kernel's parent has died."""

import contextlib
import os
import sys

import psutil


def kill(kernel: int) -> None:
    """A replay's fork leaves the kernel's process group, and an orphan its tree, but both stay in its session."""
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if (os.getsid(pid) if os.name == "posix" else pid) == kernel:
                found.add(process := psutil.Process(pid))
                found.update(process.children(recursive=True))
    for process in found:
        with contextlib.suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    kill(int(sys.argv[1]))
