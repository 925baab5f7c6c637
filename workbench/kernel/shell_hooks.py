"""Takes the cells that an IPython shell itself runs through a workspace: in a child kernel, and on Run All."""

import contextlib
from collections.abc import Callable
from typing import Any

from workbench.kernel.workspace import Workspace


class ShellHooks:
    """`claim(info)` prepares a cell and says whether it is the workspace's. `done(error)` follows it."""

    def __init__(
        self, workspace: Workspace, claim: Callable[[Any], bool], done: Callable[[BaseException | None], None]
    ) -> None:
        self.workspace = workspace
        self._claim = claim
        self._done = done
        self._conditions: contextlib.ExitStack | None = None
        events = workspace.shell.events
        for callback in list(events.callbacks["pre_run_cell"]):
            if isinstance(earlier := getattr(callback, "__self__", None), ShellHooks):
                earlier._remove()
        events.register("pre_run_cell", self._before)
        events.register("post_run_cell", self._after)

    def _remove(self) -> None:
        self._after(None)
        self.workspace.shell.events.unregister("pre_run_cell", self._before)
        self.workspace.shell.events.unregister("post_run_cell", self._after)
        self.workspace.detach()

    def _before(self, info: Any) -> None:
        if self._conditions is None and self._claim(info):  # a magic may run a cell within the cell
            self._source = info.raw_cell
            self._conditions = contextlib.ExitStack()
            self._conditions.enter_context(self.workspace.running(self.workspace.shell.display_pub.publish))

    def _after(self, result: Any) -> None:
        if self._conditions is None or (result and result.info.raw_cell != self._source):
            return
        conditions, self._conditions = self._conditions, None
        error = result and (result.error_before_exec or result.error_in_exec)
        try:
            conditions.close()
        except Exception as failure:  # a figure that cannot be drawn
            error = error or failure
        finally:
            self._done(error)
