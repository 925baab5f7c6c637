"""Runs the stand-in services, and points this process's settings at them until they stop."""

import os
import sys
import threading
from contextlib import ExitStack
from typing import Self

from workbench.demo.foxden import StandInFoxden
from workbench.demo.monitor import TASK_ID, StandInMonitor
from workbench.demo.node import StandInNode

_lock = threading.RLock()
_running: list["Demo"] = []  # at most one, since the settings belong to the whole process


class Demo:
    """The running stand-ins. `settings` holds the values that point Workbench at them."""

    taskid = TASK_ID

    def __init__(self) -> None:
        with ExitStack() as started:
            self.monitor = started.enter_context(StandInMonitor())
            self.node = started.enter_context(StandInNode())
            self.foxden = started.enter_context(StandInFoxden())
            self._services = started.pop_all()
        self.settings = {**self.monitor.settings, **self.node.settings, **self.foxden.settings}
        self.settings["WORKBENCH_STAND_INS"] = "PanDA monitor,FOXDEN node"  # so that runs are labelled
        self._replaced = {name: os.environ.get(name) for name in self.settings}
        os.environ.update(self.settings)

    def stop(self) -> None:
        """Stop the services and restore the settings. A second call does nothing."""
        with _lock:
            if self not in _running:
                return
            _running.remove(self)
            for name, value in self._replaced.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value
            self._services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Demo with simulated data: PanDA task {self.taskid} and a FOXDEN node>"


def running() -> Demo:
    """The demo that is running, started now if there is none."""
    with _lock:
        if not _running:
            _running.append(Demo())
            print(
                "Workbench now uses a stand-in PanDA monitor and FOXDEN node. All their data are simulated.",
                file=sys.stderr,
            )
        return _running[0]
