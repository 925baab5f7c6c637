"""Makes the output of a program that a cell starts part of the cell's, in every kernel."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from workbench.kernel.cell.patch import patched


@contextlib.contextmanager
def captured(shell: Any, is_cell: Callable[[], bool]) -> Iterator[None]:
    """Programs write to the process's own descriptors, past `sys.stdout`, unless they are given pipes."""
    real_run, real_call, real_system = subprocess.run, subprocess.call, os.system

    def run(*args: Any, check: bool = False, **options: Any) -> Any:
        if not is_cell() or options.get("capture_output"):
            return real_run(*args, check=check, **options)
        streams = [name for name in ("stdout", "stderr") if options.get(name) is None]
        options.update(dict.fromkeys(streams, subprocess.PIPE))
        done = real_run(*args, **options)
        for name in streams:
            _pass_on(name, getattr(done, name))
            setattr(done, name, None)
        if check:
            done.check_returncode()
        return done

    def call(*args: Any, **options: Any) -> Any:
        return run(*args, **options).returncode if is_cell() else real_call(*args, **options)

    def system(command: str) -> int:
        if not is_cell():
            return real_system(command)
        code = _in_shell(command)
        return max(code << 8, -code) if os.name == "posix" else code  # a wait status

    def bang(command: str) -> None:
        shell.user_ns["_exit_code"] = _in_shell(shell.var_expand(command, depth=1))

    with contextlib.ExitStack() as stack:
        stack.enter_context(patched(subprocess, run=run, call=call))
        stack.enter_context(patched(os, system=system))
        if shell is not None:
            stack.enter_context(patched(shell, system=bang))
        yield


def _in_shell(command: str) -> int:
    pipes: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    with subprocess.Popen(command, shell=True, start_new_session=True, **pipes) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                _pass_on("stdout", line)
            return process.wait()
        except BaseException:  # the cell was interrupted: end all that the shell started
            if os.name == "posix":
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            raise


def _pass_on(stream: str, output: str | bytes) -> None:
    getattr(sys, stream).write(output if isinstance(output, str) else output.decode(errors="replace"))
