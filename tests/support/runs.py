"""Shorthands for tests that make runs."""

import subprocess
import sys
import time

import nbformat
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

import workbench
from tests.support.scripted import turn
from workbench.kernel.child.managers import ThisPython
from workbench.runs import journal

WORKBENCH = [sys.executable, "-m", "workbench"]
DONE = turn("done", answer="Finished.")


class PinnedAsyncKernelManager(AsyncKernelManager):
    """For papermill and nbclient, as `kernel_manager_class`."""

    def __init__(self, **options):
        super().__init__(**{**options, "kernel_spec_manager": ThisPython()})


def cells(*codes):
    return [turn("continue" if number else "act", code) for number, code in enumerate(codes)]


def run_cells(scripted, /, *codes, **options):
    """A run whose model proposes these cells, and then says that it is done."""
    scripted.script(*cells(*codes), DONE)
    return workbench.run_panda("Do the test's task.", **{"kernel": "here", "quiet": True, **options})


def shown(run):
    """The text that each cell showed."""
    return [cell.text for cell in journal.read(getattr(run, "folder", run)).cells]


def command(*arguments, **options):
    return subprocess.run([*WORKBENCH, *map(str, arguments)], capture_output=True, text=True, **options)


def execute(notebook, directory):
    """Run All, in a real kernel."""
    resources = {"metadata": {"path": str(directory)}}
    return NotebookClient(
        notebook, resources=resources, kernel_manager_class=PinnedAsyncKernelManager
    ).execute()


def in_jupyter(*sources):
    """What each of these cells shows in a real kernel."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    return [cell.outputs for cell in execute(notebook, ".").cells]


def text_of(outputs):
    return "".join(
        output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs
    ).strip()


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
