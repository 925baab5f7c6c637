"""The frame around the panels: the tabs, the demo switch, docking, and what the saved notebook keeps."""

import contextlib
import functools
import importlib
import io
from pathlib import Path
from typing import Any

import ipywidgets as w
from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle, display
from markupsafe import Markup

from workbench import demo, settings
from workbench.display.html import join, notice, style, tag
from workbench.errors import UsageError
from workbench.ui import parts
from workbench.ui.browser import Browser

# A panel is the class of this name, in the module of the same name in lower case.
PANELS = ("Research", "Ask", "PanDA", "FOXDEN", "Docs", "Runs", "Evaluations")
_SIMULATED = "Demo services are on: the PanDA monitor and the FOXDEN node are stand-ins, with simulated data."
_GONE = "This panel's kernel is gone. Run its cell again: every run is saved, and Runs opens or resumes it."
_SAVED = "Run this cell in JupyterLab to use Workbench's panels. Its Runs tab lists every run."
_SAVED_RUNS = 5


class Panel(w.VBox):
    is_busy = False  # whether a run is under way in it

    def __init__(self, frame: "Frame", *children: w.Widget) -> None:
        super().__init__(children, _dom_classes=["wb-panel"])
        self.frame = frame

    def on_show(self) -> None:
        """Called whenever the panel's tab is chosen, or the services are switched while it is."""


class Frame(w.VBox):
    """A panel is imported and built when it is first shown, so that the app appears quickly."""

    def __init__(
        self, alone: str | None, model: str | None, output_dir: Path, use_demo: bool, dock: bool = False
    ) -> None:
        first = PANELS[0] if alone is None else _named(alone)
        super().__init__(_dom_classes=["wb", "wb-app"])
        self.add_class(root := f"wb-app-{self.model_id}")
        self.model, self.output_dir = model, output_dir
        self.browser = Browser(root=root)
        self.panels: dict[str, Panel] = {}
        self._tabs: dict[str, w.Button] = {}
        self._slots: dict[str, w.VBox] = {}  # each holds a panel, which another frame may be showing too
        self._tab_bar, self._body = parts.row(classes="wb-tabs"), parts.column(classes="wb-body")
        self._switch = parts.checkbox("Demo services", "wb-switch")
        self._label = parts.Html(classes="wb-banner")
        self._found: dict[Path, Markup] = {}
        self._saved: DisplayHandle | None = None
        self._sidecar: w.Output | None = None
        self._wants_dock = dock
        for name in [first] if alone else PANELS:
            self._add_tab(name)
        sheets = sorted(Path(__file__).parent.glob("*.css"))
        sheet = "".join(path.read_text("utf-8") for path in sheets).replace("wb-this-app", root)
        brand = parts.Html(tag("b", "wb-brand", "Workbench"))
        docking = [
            parts.button("Dock", self.dock, "wb-dock"),
            parts.button("Undock", self.undock, "wb-undock"),
        ]
        self.children = [
            w.HTML(f"{style()}<style>{sheet}</style>", _dom_classes=["wb-hidden"]),
            parts.column(self.browser, classes="wb-hidden"),  # a front end without anywidget draws an error
            parts.row(brand, self._tab_bar, self._switch, *docking, classes="wb-bar"),
            parts.Html(notice(_GONE, "bad"), classes="wb-banner wb-gone"),
            self._label,
            self._body,
        ]
        self._switch.observe(lambda change: self.use_demo(change.new), "value")
        if use_demo:
            self.use_demo(True)
        self._take_over()
        self.show(first)

    def _take_over(self) -> None:
        """Go on with the runs of the kernel's last app, whose cell may have been run again or deleted."""
        if (shell := get_ipython()) is None:
            return
        earlier, shell.meta["workbench_app"] = shell.meta.get("workbench_app"), self
        if earlier is None:
            return
        is_same = (earlier.model, earlier.output_dir) == (self.model, self.output_dir)
        self._found = earlier._found if is_same else {}
        for name, panel in earlier.panels.items():
            if panel.is_busy or (is_same and name == "Research"):
                self.panels[name], panel.frame = panel, self
            if panel.is_busy and name not in self._tabs:
                self._add_tab(name)
        if self._wants_dock:
            earlier.undock()

    def _add_tab(self, name: str) -> None:
        self._tabs[name] = parts.button(name, functools.partial(self.show, name), "wb-tab")
        self._tab_bar.children = list(self._tabs.values())

    def show(self, name: str) -> Panel:
        """Bring a panel to the front. Beside one that stood alone, it gets a tab of its own."""
        if name not in self._tabs:
            self._add_tab(name)
        if name not in self.panels:
            self.panels[name] = getattr(importlib.import_module(f"workbench.ui.{name.lower()}"), name)(self)
        if name not in self._slots:
            self._slots[name] = parts.column(self.panels[name])
            self._body.children = list(self._slots.values())
        for other, slot in self._slots.items():
            parts.reveal(slot, other == name)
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
        if wanted != _stand_ins():
            with contextlib.redirect_stderr(io.StringIO()):  # the banner says it, for as long as it is true
                running = demo.start()
            if not wanted:
                running.stop()
            for name, tab in self._tabs.items():
                if "wb-chosen" in tab._dom_classes:
                    self.panels[name].on_show()
        self._show_demo()
        return wanted == _stand_ins()

    def _show_demo(self) -> None:
        """The switch follows the settings, since a cell may have started or stopped the demo too."""
        self._switch.value = _stand_ins()
        self._label.show(notice(_SIMULATED) if _stand_ins() else "")

    def dock(self) -> None:
        """Open beside the notebook. The cell shows only the bar, until that tab is closed."""
        from sidecar import Sidecar

        self.undock()
        self._sidecar = Sidecar(title="Workbench", anchor="split-right")
        self._sidecar.outputs = (
            {"output_type": "display_data", "data": self._repr_mimebundle_(), "metadata": {}},
        )

    def undock(self) -> None:
        if self._sidecar:
            self._sidecar.close()
            self._sidecar = None

    def keep(self, folder: Path, found: Markup) -> None:
        """Put what a run found in the cell's output, which is saved with the notebook as widgets are not."""
        self._found.pop(folder, None)
        self._found = dict([(folder, found), *self._found.items()][:_SAVED_RUNS])
        if self._saved:
            self._saved.update(self._saved_output(), raw=True)

    def _saved_output(self) -> dict[str, str]:
        shown = tag("div", "wb wb-saved", tag("div", "wb-muted", _SAVED), *self._found.values())
        return {"text/html": str(join([style(), shown])), "text/plain": _SAVED}

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**super()._repr_mimebundle_(**options), "text/plain": "Workbench's panels."}

    def _ipython_display_(self) -> None:
        display(self._repr_mimebundle_(), raw=True)
        self._saved = display(self._saved_output(), raw=True, display_id=True)
        if self._wants_dock:
            self.dock()


def _stand_ins() -> bool:
    return bool(settings.setting("WORKBENCH_STAND_INS"))


def _named(panel: str) -> str:
    names = {name.lower(): name for name in PANELS}
    if str(panel).strip().lower() not in names:
        raise UsageError(f"There is no panel {panel!r}. Choose from: {', '.join(names)}.")
    return names[panel.strip().lower()]
