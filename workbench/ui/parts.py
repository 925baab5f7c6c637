"""The small widgets that the panels are made of."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import ipywidgets as w
from IPython.core.getipython import get_ipython
from markupsafe import Markup

from workbench.display.html import Tone, action_link, join, tag
from workbench.errors import UsageError

Widget = TypeVar("Widget", bound=w.DOMWidget)
_CHANGE_SECONDS = 0.4
link = action_link


class Html(w.HTML):
    """Shows `Markup` as it is and anything else as text. While it is empty it takes no room."""

    def __init__(self, *content: object, classes: str = "") -> None:
        drawn = str(join(content))
        super().__init__(drawn, _dom_classes=[*classes.split(), *["wb-hidden"] * (not drawn)])

    def show(self, *content: object) -> None:
        with self.hold_sync():
            self.value = str(join(content))
            reveal(self, bool(self.value))


class Line(w.Text):
    """A line of text, which does `action` on Enter.

    Its value comes whole, when editing ends. If it came key by key, a busy kernel would see a click on
    the button beside it before the last keys.
    """

    def __init__(
        self, placeholder: str, action: Callable[[], object], label: str = "", value: str = ""
    ) -> None:
        super().__init__(value, placeholder=placeholder, description=label, continuous_update=False)
        self._action, self._entered = action, False
        self.on_msg(self._on_message)
        self.observe(lambda _: self._act(), "value")

    def _on_message(self, _: object, content: Mapping[str, Any], __: object) -> None:
        # The browser tells of Enter first, and then of the new text if there is any.
        if content.get("event") == "submit":
            self._entered = True
            on_main_thread(self._act, _CHANGE_SECONDS)

    def _act(self) -> None:
        if self._entered:
            self._entered = False
            self._action()


def on_main_thread(action: Callable[[], object], after: float = 0) -> None:
    """Do `action` on the kernel's main thread, between messages. Without a kernel, do it now."""
    loop = getattr(getattr(get_ipython(), "kernel", None), "io_loop", None)
    if loop is None:
        action()
    else:
        loop.add_callback(*((loop.call_later, after, action) if after else (action,)))


def row(*children: w.Widget, classes: str = "") -> w.HBox:
    return w.HBox(children, _dom_classes=["wb-row", *classes.split()])


def column(*children: w.Widget, classes: str = "") -> w.VBox:
    return w.VBox(children, _dom_classes=["wb-column", *classes.split()])


def button(words: str, action: Callable[[], object], classes: str = "") -> w.Button:
    made = w.Button(description=words, _dom_classes=classes.split())
    made.on_click(lambda _: action())
    return made


def on_link(widget: Widget, action: Callable[[str], object]) -> Widget:
    """Do `action` with the value of any `link` that is clicked in `widget`, or in a widget inside it."""

    def receive(_: object, content: Mapping[str, Any], __: object) -> None:
        if content.get("event") == "link":
            action(str(content["value"]))

    widget.add_class(f"wb-on-link-{widget.model_id}").on_msg(receive)
    return widget


def copy_button(words: str, text: str) -> Markup:
    """A button inside HTML that puts `text` on the clipboard."""
    return tag("button", "wb-button", words, data_wb_copy=text)


def field(label: str, placeholder: str, value: str = "") -> w.Text:
    return w.Text(value, description=label, placeholder=placeholder, continuous_update=False)


def number(name: str, text: str, whole: bool = False) -> float | None:
    """A positive number as typed, or None for an empty field. A comma is read only between thousands."""
    digits = text.strip().removeprefix("$")
    if not digits:
        return None
    if re.fullmatch(r"[1-9]\d{0,2}([, ]\d{3})+", digits):
        digits = re.sub("[, ]", "", digits)
    try:
        value = float(digits)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf or (whole and not value.is_integer()):
        wanted = "whole number" if whole else "number, such as 1.50"
        raise UsageError(f"{name} is {text!r}. Give a positive {wanted}.")
    return int(value) if whole else value


def checkbox(words: str, classes: str = "", value: bool = False) -> w.Checkbox:
    return w.Checkbox(value, description=words, indent=False, _dom_classes=classes.split())


def upload(words: str, action: Callable[[dict[str, bytes]], object], accept: str = "") -> w.FileUpload:
    """A button that gives `action` the chosen files' names and contents, and keeps no copy."""
    made = w.FileUpload(description=words, tooltip=words, accept=accept, multiple=True, icon="")

    def take(change: Any) -> None:
        if change.new:
            made.value = ()
            action({file.name: bytes(file.content) for file in change.new})

    made.observe(take, "value")
    return made


def examples(title: str, lead: str, choices: Mapping[str, Callable[[], object]]) -> w.VBox:
    """What an empty panel shows."""
    words = Html(tag("div", "wb-title", title), tag("div", "wb-muted", lead))
    chips = row(*(button(text, action, "wb-chip") for text, action in choices.items()))
    return column(words, chips, classes="wb-empty")


def each(action: Callable[[str], object], texts: Iterable[str]) -> dict[str, Callable[[], object]]:
    """Choices for `examples` that all do `action`, each with its own words."""
    return {text: functools.partial(action, text) for text in texts}


def mark(widget: w.DOMWidget, name: str, marked: bool) -> None:
    (widget.add_class if marked else widget.remove_class)(name)


def reveal(widget: w.DOMWidget, shown: bool = True) -> w.DOMWidget:
    mark(widget, "wb-hidden", not shown)
    return widget


def replace(box: w.Box, *children: w.Widget) -> None:
    """Fill `box`, and close what it held. An open widget stays in memory, and in a saved notebook."""
    former, box.children = box.children, children
    for widget in former:
        if widget not in children:
            _close(widget)


def _close(widget: w.Widget) -> None:
    for part in [*getattr(widget, "children", ()), *getattr(widget, "spares", ())]:
        _close(part)
    for name in ("layout", "style"):
        if owned := getattr(widget, name, None):
            owned.close()
    widget.close()


def in_view(*content: object) -> Markup:
    """When this appears, the page scrolls to the card that holds it."""
    return tag("div", "wb-reveal", *content, tabindex=-1)


def title(words: str, *beside: object) -> Markup:
    return tag("div", "wb-meta", tag("span", "wb-title", words), *beside)


def section(words: str, *content: object) -> Markup:
    return tag("section", "wb-section", tag("div", "wb-label", words), *content)


def facts(values: Mapping[str, object]) -> Markup:
    """Labelled values. Those that are empty are left out."""
    known = {name: value for name, value in values.items() if value not in (None, "")}
    return tag(
        "dl", "wb-facts", *(tag("dt", "", name) + tag("dd", "", value) for name, value in known.items())
    )


def tiles(figures: Iterable[tuple[object, str, Tone]]) -> Markup:
    """Large figures, each above its label."""
    drawn = (
        tag("div", f"wb-tile wb-{tone}", tag("b", "", value), " ", label) for value, label, tone in figures
    )
    return tag("div", "wb-tiles", *drawn)


def notes(texts: Iterable[str]) -> Markup:
    return join(tag("div", "wb-muted wb-small", text) for text in texts if text)
