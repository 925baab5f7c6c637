"""`workbench export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from workbench.cli import common


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    folder: Annotated[Path, typer.Argument(help="The run's folder.")],
    to: Annotated[str, typer.Option(help="script, markdown, latex or docx. The last two need pandoc.")],
    output: Annotated[
        str | None, typer.Option(help="The file to write. By default, named after the run.")
    ] = None,
    as_json: common.Json = False,
) -> None:
    """Export the cells that a run's results need as a script, or its report as a document."""
    from workbench.runs import exporting

    form: Any = to
    written, notes = exporting.write(folder, form, output)
    files = [str(path) for path in written]
    for note in notes:
        common.tell(note)
    if as_json:
        common.say_json({"files": files, "notes": notes})
    else:
        common.say("\n".join(files))
