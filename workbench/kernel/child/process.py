"""Starts and ends a kernel process, so that nothing outlives it or its parent."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import zmq

from workbench import settings
from workbench.errors import WorkbenchError
from workbench.kernel.child import descendants
from workbench.kernel.child.managers import PinnedKernelManager
from workbench.kernel.sandbox.isolation import Sandbox

_START_SECONDS = 120
_LONGEST_SOCKET_FOLDER = 65
# When the parent ends, however that happens, `read` returns. A kernel stuck in C code could not notice by itself.
_WATCHDOG = 'read _; kill -s STOP -- "-$1"; "$3" -P "$4" "$1"; kill -s KILL -- "-$1"; rm -rf -- "$2"'


def short_temporary_folder() -> str | None:
    """A socket's path is limited to about a hundred bytes."""
    return "/tmp" if os.name == "posix" and len(tempfile.gettempdir()) > _LONGEST_SOCKET_FOLDER else None


class KernelProcess:
    def __init__(
        self,
        directory: Path,
        overrides: Mapping[str, str | None] | None = None,
        sandbox: Sandbox | None = None,
    ) -> None:
        """`overrides` are set in the kernel's environment, over this process's. None removes one."""
        self.folder = Path(tempfile.mkdtemp(prefix="workbench-kernel-", dir=short_temporary_folder()))
        self._sandboxed = sandbox is not None
        self._cleanup = contextlib.ExitStack()
        self._cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
        try:
            self._start(directory, overrides or {}, sandbox)
        except BaseException:
            self.close()
            raise

    def _start(self, directory: Path, overrides: Mapping[str, str | None], sandbox: Sandbox | None) -> None:
        context: Any = zmq.Context()
        self._cleanup.callback(context.destroy, linger=0)
        # Sockets in a private folder cannot collide as ports do, and other users cannot reach them.
        transport = {"transport": "ipc", "ip": str(self.folder / "k")} if os.name == "posix" else {}
        manager = PinnedKernelManager(
            context=context, connection_file=str(self.folder / "k.json"), **transport
        )
        spec: Any = manager.kernel_spec
        spec.argv[1:3] = [str(Path(__file__).with_name("launcher.py"))]  # for `-m ipykernel_launcher`
        if sandbox:
            spec.argv = sandbox.command(spec.argv, str(self.folder))
            spec.interrupt_mode = "message"  # a signal would end the sandbox itself
        environment = {
            **settings.environment(),
            "PYTHONHASHSEED": "0",  # the order of a set of strings is then the same on replay
            "IPYTHONDIR": str(self.folder),  # no start-up files of the user's
            "MPLBACKEND": "agg",
            "TMPDIR": tempfile.gettempdir(),
            **overrides,
        }
        environment = {name: value for name, value in environment.items() if value is not None}
        with (self.folder / "stderr").open("wb") as log:
            manager.start_kernel(cwd=str(directory), env=environment, stdout=subprocess.DEVNULL, stderr=log)
        self.manager = manager
        self._process: subprocess.Popen[bytes] = manager.provisioner.process  # type: ignore[union-attr]
        self._cleanup.callback(self._kill)
        if os.name == "posix":
            command = ["/bin/sh", "-c", _WATCHDOG, "sh", str(self._process.pid), str(self.folder)]
            watchdog = subprocess.Popen(
                [*command, sys.executable, descendants.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self._cleanup.enter_context(watchdog)
            self._cleanup.callback(watchdog.kill)
        self.client: Any = manager.client(context=context)
        self.client.start_channels(hb=False)
        try:
            self.client.wait_for_ready(_START_SECONDS)
        except RuntimeError as error:
            last_words = (self.folder / "stderr").read_text(errors="replace")[-1000:].strip()
            raise WorkbenchError(
                f"The kernel did not start ({error}). Run `workbench doctor`.\n{last_words}"
            ) from None

    def death(self) -> str | None:
        """How the process ended, or None while it lives."""
        status = self._process.poll()
        if status is not None and status - 128 in signal.valid_signals() and self._sandboxed:
            status = 128 - status  # as bubblewrap reports a signal
        if status is None or status >= 0:
            return None if status is None else f"it exited with status {status}"
        hint = ", which often means that memory ran out" if -status == signal.SIGKILL else ""
        return f"it was ended by {signal.Signals(-status).name}{hint}"

    def interrupt(self) -> None:
        self.manager.interrupt_kernel()

    def _kill(self) -> None:
        descendants.kill(self._process.pid)
        if os.name == "posix":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()

    def close(self) -> None:
        self._cleanup.close()
