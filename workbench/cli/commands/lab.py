"""`workbench lab`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from workbench import settings
from workbench.cli import common
from workbench.files import bundled


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(lab)


def lab(
    context: typer.Context,
    folder: Annotated[Path, typer.Option(help="Where the notebooks are, or are to be copied.")] = Path(
        "notebooks"
    ),
) -> None:
    """Open JupyterLab on the notebooks. Other options go to JupyterLab."""
    if copied := copy_notebooks(folder):
        common.tell(f"Copied {len(copied)} notebooks to {folder}.")
    # The kernels start in the notebooks' folder, where they would miss this directory's .env.
    environment = settings.environment()
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment.get("PATH", "")])
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={folder.resolve()}", *context.args]
    if os.name == "posix":  # so that Ctrl-C and other signals reach JupyterLab itself
        os.execve(sys.executable, command, environment)
    raise typer.Exit(subprocess.call(command, env=environment))


def copy_notebooks(folder: Path) -> list[Path]:
    """Copy the bundled notebooks that `folder` lacks. One that is there may have been edited, so it stays."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = [
        path for path in sorted(bundled("notebooks").glob("*.ipynb")) if not (folder / path.name).exists()
    ]
    return [Path(shutil.copyfile(path, folder / path.name)) for path in missing]
