"""Branch from a cell: the form that says what is to differ, and the results of both runs side by side."""

from collections.abc import Callable
from pathlib import Path

import ipywidgets as w
from markupsafe import Markup

from workbench.display.html import notice, table, tag
from workbench.errors import WorkbenchError
from workbench.runs.history import Cell
from workbench.runs.results import comparison
from workbench.text import printable
from workbench.ui import parts


class BranchForm(w.VBox):
    """`start` gets the remark, and the code if it was edited."""

    def __init__(
        self, cell: Cell, start: Callable[[str | None, str | None], object], cancel: Callable[[], object]
    ) -> None:
        code = printable(cell.code)
        editor = w.Textarea(
            code, rows=code.count("\n") + 2, continuous_update=False, _dom_classes=["wb-editor"]
        )
        problem = parts.Html()

        def branch() -> None:
            changes = (
                remark.value.strip() or None,
                editor.value if editor.value.strip() != code.strip() else None,
            )
            if any(changes):
                start(*changes)
            else:
                problem.show(notice("Say what is to be different: edit the code, or add a remark.", "bad"))

        remark = parts.Line("Tell the agent what to do differently from here", branch)
        hint = "Edit the code, add a remark, or both. This run and your variables stay as they are."
        buttons = parts.row(
            remark, parts.button("Branch", branch, "wb-primary"), parts.button("Cancel", cancel)
        )
        super().__init__(
            [parts.Html(parts.title(f"Branch from cell {cell.number}", hint)), editor, buttons, problem],
            _dom_classes=["wb-column", "wb-card", "wb-reveal"],
        )


def compared(origin: Path, branch: Path) -> Markup | None:
    try:
        pairs = comparison.compare(origin, branch).results
    except (WorkbenchError, OSError):  # the first run is gone, or neither has a named result
        return None
    lines = (line for pair in pairs for line in (pair.words(), *pair.entries()))
    rows = table(["Result", "The first run", "This branch", "Change"], lines)
    return parts.section(
        "Beside the run that it branches from",
        tag("div", "wb-frame", rows),
        parts.link("Open the first run", "origin:"),
    )
