"""Under a run: the user's variables that it changed, each with Restore, and those that the agent made."""

from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython
from markupsafe import Markup

from workbench.display.html import count, join, notice, tag
from workbench.runs import folders
from workbench.text import one_line
from workbench.ui import parts
from workbench.ui.actions import namespace

_KEPT = "Those that your own cells use become yours. A new question removes the others."


class Variables(parts.Html):
    def __init__(self) -> None:
        super().__init__()
        parts.on_link(self, self._swap)
        self._originals: dict[str, Any] = {}
        self._displaced: dict[str, Any] = {}  # what Restore took the place of, for Undo
        self._made: dict[str, str] = {}
        self._folder: Path | None = None
        if shell := get_ipython():
            shell.events.register("post_run_cell", self._after_users_cell)

    def _after_users_cell(self, _: object) -> None:
        """It may have made a run of its own, which took this one's variables."""
        if self._made and self._folder and folders.last() != self._folder:
            from workbench.agent import kernel_pool

            self._made = kernel_pool.variables_of(self._folder)
            self._draw()

    def list_for(self, folder: Path) -> None:
        from workbench.agent import kernel_pool

        self._originals, self._displaced = kernel_pool.originals(folder), {}
        self._folder, self._made = folder, kernel_pool.variables_of(folder)
        self._draw()

    def _swap(self, name: str) -> None:
        """Restore a variable or, if it is restored, undo that."""
        variables = namespace()
        if not self._is_restored(name):
            self._displaced.update({name: variables[name]} if name in variables else {})
            variables[name] = self._originals[name]
        elif name in self._displaced:
            variables[name] = self._displaced.pop(name)
        self._draw()

    def _is_restored(self, name: str) -> bool:
        return namespace().get(name, self) is self._originals[name]

    def _change(self, name: str) -> Markup:
        variable = tag("code", "", name)
        if not self._is_restored(name):
            restore = parts.link("Restore", name, aria_label=f"Restore {name}")
            return notice(join(["The agent changed your variable ", variable, ". ", restore]))
        undo = (
            parts.link("Undo", name, aria_label=f"Undo restoring {name}") if name in self._displaced else None
        )
        return notice(join([variable, " is as it was before the run. ", undo]), "good")

    def _draw(self) -> None:
        rows = (
            tag("dt", "", tag("code", "", name)) + tag("dd", "", one_line(about, 160))
            for name, about in self._made.items()
        )
        summary = tag(
            "summary",
            "",
            f"The agent's {count(len(self._made), 'variable')} ",
            tag("span", "wb-gist", ", ".join(self._made)),
        )
        listed = tag("details", "wb-fold", summary, tag("dl", "wb-facts", *rows), parts.notes([_KEPT]))
        shown = [*map(self._change, self._originals), *[listed] * bool(self._made)]
        self.show(tag("div", "wb-section", *shown) if shown else "")
