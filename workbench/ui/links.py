"""Links in HTML, each of which calls a function of its own."""

import functools
from collections.abc import Callable

import ipywidgets as w
from markupsafe import Markup

from workbench.ui import parts

# Given its words, and optionally classes and attributes, it draws one link.
Link = Callable[..., Markup]


class Links:
    """The links of one drawing. They work inside the widget that `around` makes, and go with it."""

    def __init__(self) -> None:
        self._actions: dict[str, Callable[[], object]] = {}

    def to(self, action: Callable[..., object], *arguments: object) -> Link:
        name = str(len(self._actions))
        self._actions[name] = functools.partial(action, *arguments)
        return lambda words, classes="", **attributes: parts.link(words, name, classes, **attributes)

    def around(self, *children: w.Widget, classes: str = "") -> w.VBox:
        return parts.on_link(parts.column(*children, classes=classes), lambda name: self._actions[name]())
