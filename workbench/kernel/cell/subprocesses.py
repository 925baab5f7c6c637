"""The programs that cells start: their output is part of the cell's, and they end with the run."""

import codecs
import contextlib
import contextvars
import functools
import os
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import psutil

from workbench.kernel.cell.patch import patched

_PIPE_BYTES = 2**20  # more than a pipe holds, so that a read never splits the mark


class Programs:
    def __init__(self) -> None:
        self.makes_groups = os.name == "posix"  # not in a child kernel, whose own group ends with it
        self._started: list[tuple[subprocess.Popen[Any], bool]] = []  # each with whether it leads a group
        self._earlier = 0  # how many of them earlier cells started

    @contextlib.contextmanager
    def captured(self, shell: Any, is_cell: Callable[[], bool]) -> Iterator[None]:
        real_start = subprocess.Popen.__init__

        @functools.wraps(real_start)
        def start(process: subprocess.Popen[Any], *args: Any, **options: Any) -> None:
            if not is_cell():
                return real_start(process, *args, **options)
            if (
                options.get("shell")
                and self.makes_groups
                and not {"preexec_fn", "process_group"} & set(options)
            ):
                options["start_new_session"] = True  # what `command &` leaves behind is found by its group
            real_start(process, *args, **options)
            return self._started.append((process, bool(options.get("start_new_session"))))

        self._earlier = len(self._started)
        with patched(subprocess.Popen, __init__=start), _output_captured(shell, is_cell):
            yield

    def after_cell(self, cut_short: bool) -> None:
        if cut_short:
            self._end(self._earlier)
        self._started = [entry for entry in self._started if _send(*entry, 0)]

    def end(self) -> None:
        """End what the run's cells left running."""
        self._end(0)

    def _end(self, first: int) -> None:
        for process, leads in self._started[first:]:
            if process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    for descendant in psutil.Process(process.pid).children(recursive=True):
                        descendant.kill()
            _send(process, leads, getattr(signal, "SIGKILL", 0))
            with contextlib.suppress(OSError):
                process.kill()
                process.wait()
        del self._started[first:]


def _send(process: subprocess.Popen[Any], leads: bool, number: int) -> bool:
    """Signal the group that `process` leads or led. Returns whether it or the group is still there."""
    is_running = process.poll() is None
    if (
        leads and os.name == "posix" and (is_running or not psutil.pid_exists(process.pid))
    ):  # not a reused number
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
            return True
    return is_running


@contextlib.contextmanager
def _output_captured(shell: Any, is_cell: Callable[[], bool]) -> Iterator[None]:
    """Programs write to the process's own descriptors, past `sys.stdout`, unless they are given others."""
    real_run, real_call, real_system = subprocess.run, subprocess.call, os.system

    def run(*args: Any, check: bool = False, **options: Any) -> Any:
        if not is_cell() or options.get("capture_output"):
            return real_run(*args, check=check, **options)
        with contextlib.ExitStack() as stack:
            for stream in ("stdout", "stderr"):
                if options.get(stream) is None:
                    options[stream] = stack.enter_context(_piped_to(stream))
            return real_run(*args, check=check, **options)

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


@contextlib.contextmanager
def _piped_to(stream: str) -> Iterator[int]:
    """A descriptor whose content is passed on. What a program in the background writes later is dropped."""
    source, sink = os.pipe()
    mark, passed_on = uuid.uuid4().bytes, threading.Event()
    decoder, target = codecs.getincrementaldecoder("utf-8")("replace"), getattr(sys, stream)

    def pump() -> None:
        try:
            while chunk := os.read(source, _PIPE_BYTES):
                if not passed_on.is_set():
                    output, marked, _ = chunk.partition(mark)
                    target.write(decoder.decode(output, bool(marked)))
                    if marked:
                        passed_on.set()
        finally:
            passed_on.set()
            os.close(source)

    threading.Thread(target=contextvars.copy_context().run, args=[pump], daemon=True).start()
    try:
        yield sink
    finally:
        os.write(sink, mark)
        os.close(sink)
        passed_on.wait()


def _in_shell(command: str) -> int:
    with _piped_to("stdout") as pipe:
        return subprocess.Popen(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe
        ).wait()
