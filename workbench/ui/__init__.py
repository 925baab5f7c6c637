"""Workbench in Jupyter: the panels and the magics. They call the tools and draw what comes back."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import ipywidgets

__all__ = ["app"]


def app(
    panel: str | None = None,
    *,
    model: str | None = None,
    output_dir: str | Path = "output",
    demo: bool = False,
    dock: bool = False,
) -> "ipywidgets.Widget":
    """The panels, as tabs. Make this the last line of a cell in JupyterLab, or pass it to `display`.

    Args:
        panel: show this one alone: research, ask, panda, foxden, docs, runs or evaluations.
        model: `provider:name` or an alias. By default, the first provider that has a key.
        output_dir: where runs are kept, and where earlier ones are looked for.
        demo: switch on the stand-in PanDA monitor and FOXDEN node, whose data are simulated.
        dock: open beside the notebook, in place of under the cell.
    """
    from workbench.ui.frame import Frame

    return Frame(panel, model, Path(output_dir).expanduser().resolve(), demo, dock)
