"""Kernel managers that always start this interpreter, whatever kernel specs the machine has."""

import sys
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager, KernelManager


class _ThisPython(KernelSpecManager):
    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        # IPython's history is an SQLite file, which parallel kernels and shared file systems corrupt.
        return KernelSpec(
            argv=[*argv, "--HistoryManager.enabled=False"], language="python", display_name="Python"
        )


class PinnedKernelManager(KernelManager):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "kernel_spec_manager": _ThisPython()})


class PinnedAsyncKernelManager(AsyncKernelManager):
    """For papermill and nbclient, as `kernel_manager_class`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "kernel_spec_manager": _ThisPython()})
