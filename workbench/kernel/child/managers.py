"""A kernel manager that always starts this interpreter, whatever kernel specs the machine has."""

import sys
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import KernelManager


class ThisPython(KernelSpecManager):
    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        # IPython's history is an SQLite file, which parallel kernels and shared file systems corrupt.
        return KernelSpec(
            argv=[*argv, "--HistoryManager.enabled=False"], language="python", display_name="Python"
        )


class PinnedKernelManager(KernelManager):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "kernel_spec_manager": ThisPython()})
