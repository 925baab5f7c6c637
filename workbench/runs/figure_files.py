"""matplotlib figures as vector files, in the run folder's `figures/`. The journal has only their PNGs."""

import base64
import hashlib
from pathlib import Path

from workbench.files import write_atomically
from workbench.kernel.outputs import PDF, Output

FOLDER = "figures"


def set_aside(folder: Path, cell: int, output: Output) -> Output:
    """Write the PDF that comes with a figure, and return the figure without it."""
    forms = dict(output.rich or ())
    if not output.png or PDF not in forms:
        return output
    path = folder / _name(cell, output.png)
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, base64.b64decode(forms.pop(PDF)))
    return output.model_copy(update={"rich": tuple(forms.items())})


def vector(folder: Path, cell: int, output: Output) -> str | None:
    """The path of the figure's PDF from `folder`, if it has one."""
    return name if output.png and (folder / (name := _name(cell, output.png))).is_file() else None


def _name(cell: int, png: str) -> str:
    return f"{FOLDER}/cell-{cell}-{hashlib.sha256(png.encode()).hexdigest()[:8]}.pdf"
