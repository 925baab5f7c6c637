import subprocess
import sys

import psutil

from tests.support.runs import wait_until

PARENT = """
import pathlib, sys
from workbench.kernel.child.process import KernelProcess
kernel = KernelProcess(pathlib.Path.cwd())
cell = "import subprocess; print(subprocess.Popen(['sleep', '100'], process_group=0).pid)"
kernel.client.execute_interactive(cell)
print(flush=True)
sys.stdin.read()
"""


def test_a_worker_that_left_the_kernels_group_ends_when_the_parent_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", PARENT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def has_ended():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)
    assert has_ended()
