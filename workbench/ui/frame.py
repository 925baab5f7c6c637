"""The frame around the panels: the tabs, the demo switch, and navigation between panels."""

import functools
import importlib
from pathlib import Path
from typing import Any

import ipywidgets as w

from workbench import demo, settings
from workbench.display.html import notice, style, tag
from workbench.errors import UsageError
from workbench.ui import parts

# A panel is the class of this name, in the module of the same name in lower case.
PANELS = ("Research", "Ask", "PanDA", "FOXDEN", "Docs", "Runs", "Evaluations")
_SIMULATED = "Demo services are on: the PanDA monitor and the FOXDEN node are stand-ins, with simulated data."


class Panel(w.VBox):
    is_busy = False  # whether a run is under way in it

    def __init__(self, frame: "Frame", *children: w.Widget) -> None:
        super().__init__(children, _dom_classes=["wb-panel"])
        self.frame = frame

    def on_show(self) -> None:
        """Called whenever the panel's tab is chosen."""


class Frame(w.VBox):
    """A panel is imported and built when it is first shown, so that the app appears quickly."""

    def __init__(self, alone: str | None, model: str | None, output_dir: Path, use_demo: bool) -> None:
        first = PANELS[0] if alone is None else _named(alone)
        super().__init__(_dom_classes=["wb", "wb-app"])
        self.model, self.output_dir = model, output_dir
        self.panels: dict[str, Panel] = {}
        self._tabs: dict[str, w.Button] = {}
        self._tab_bar, self._body = parts.row(classes="wb-tabs"), parts.column()
        self._switch = parts.checkbox("Demo services", "wb-switch")
        self._label = parts.Html(classes="wb-banner")
        for name in [first] if alone else PANELS:
            self._add_tab(name)
        sheet = f"{style()}<style>{Path(__file__).with_name('panels.css').read_text('utf-8')}</style>"
        brand = parts.Html(tag("b", "wb-brand", "Workbench"))
        self.children = [
            w.HTML(sheet, _dom_classes=["wb-hidden"]),
            parts.row(brand, self._tab_bar, self._switch, classes="wb-bar"),
            self._label,
            self._body,
        ]
        self._switch.observe(lambda change: self.use_demo(change.new), "value")
        if use_demo:
            self.use_demo(True)
        self.show(first)

    def _add_tab(self, name: str) -> None:
        self._tabs[name] = parts.button(name, functools.partial(self.show, name), "wb-tab")
        self._tab_bar.children = list(self._tabs.values())

    def show(self, name: str) -> Panel:
        """Bring a panel to the front. Beside one that stood alone, it gets a tab of its own."""
        if name not in self._tabs:
            self._add_tab(name)
        if name not in self.panels:
            self.panels[name] = getattr(importlib.import_module(f"workbench.ui.{name.lower()}"), name)(self)
            self._body.children = list(self.panels.values())
        for other, panel in self.panels.items():
            parts.reveal(panel, other == name)
            parts.mark(self._tabs[other], "wb-chosen", other == name)
        self._show_demo()
        self.panels[name].on_show()
        return self.panels[name]

    def research(self) -> Panel:
        return self.show("Research")

    def use_demo(self, wanted: bool) -> bool:
        """Switch the stand-ins on or off, and say whether they now are as wanted."""
        if wanted != _stand_ins() and any(panel.is_busy for panel in self.panels.values()):
            # The run's record says which services it used, and would no longer be true.
            self._show_demo()
            self._label.show(notice("The services cannot be switched while a run is under way.", "bad"))
            return False
        if wanted and not _stand_ins():
            demo.start()
        elif not wanted and _stand_ins():
            demo.start().stop()
        self._show_demo()
        return wanted == _stand_ins()

    def _show_demo(self) -> None:
        """The switch follows the settings, since a cell may have started or stopped the demo too."""
        self._switch.value = _stand_ins()
        self._label.show(notice(_SIMULATED) if _stand_ins() else "")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        words = "Workbench's panels. Run this cell in JupyterLab to use them."
        return {**super()._repr_mimebundle_(**options), "text/plain": words}


def _stand_ins() -> bool:
    return bool(settings.setting("WORKBENCH_STAND_INS"))


def _named(panel: str) -> str:
    names = {name.lower(): name for name in PANELS}
    if str(panel).strip().lower() not in names:
        raise UsageError(f"There is no panel {panel!r}. Choose from: {', '.join(names)}.")
    return names[panel.strip().lower()]
