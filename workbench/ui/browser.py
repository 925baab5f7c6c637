"""The app's script, `browser.js`, which does what widgets cannot: links, the clipboard, new notebook cells."""

from collections.abc import Iterable
from pathlib import Path

import anywidget
import traitlets


class Browser(anywidget.AnyWidget):
    """It serves every view of the widget that has the class `root`."""

    _esm = traitlets.Unicode(Path(__file__).with_name("browser.js").read_text("utf-8")).tag(sync=True)
    root = traitlets.Unicode().tag(sync=True)

    def add_cells(self, sources: Iterable[str]) -> None:
        """Add code cells at the end of the user's notebook, without running them."""
        self.send({"cells": list(sources)})
