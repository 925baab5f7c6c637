"""The bundled example: a recorded model's turns, with cells that run for real."""

import shutil
from pathlib import Path
from typing import Any

from workbench.agent.api import run_panda
from workbench.agent.result import Run
from workbench.files import bundled
from workbench.kernel.inputs import manifest
from workbench.runs import folders, journal


def play_example(output_dir: str | Path = folders.DEFAULT_OUTPUT, **options: Any) -> Run:
    """Play the example, with a report. Its data are put in `example-data` in `output_dir`.

    `options` go to `run_panda`.
    """
    recorded = bundled("output/example")
    output = Path(output_dir).expanduser().resolve()
    shutil.copytree(
        recorded / manifest.FOLDER / "files",
        output / "example-data",
        dirs_exist_ok=True,
        copy_function=shutil.copyfile,
    )
    task = journal.read(recorded).task.task
    return run_panda(
        task,
        force_report=True,
        model=f"recorded:{recorded}",
        output_dir=output,
        directory=output / "example-data",
        **options,
    )
