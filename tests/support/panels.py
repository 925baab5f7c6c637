"""Uses a tool's panel without a browser: each click waits until the panel has its answer."""

import ipywidgets as w
from bs4 import BeautifulSoup

from tests.support.runs import wait_until
from tests.support.widgets import visible
from workbench.ui.work import Work


def shown(widget, owner=None):
    """Each visible widget, with the nearest one around it that takes clicks on links."""
    if "wb-hidden" not in widget._dom_classes:
        owner = widget if f"wb-on-link-{widget.model_id}" in widget._dom_classes else owner
        yield widget, owner
        for child in getattr(widget, "children", ()):
            yield from shown(child, owner)


def select(app, selector):
    return [
        (element, owner)
        for part, owner in shown(app)
        if isinstance(part, w.HTML)
        for element in BeautifulSoup(part.value, "html.parser").select(selector)
    ]


def words_of(app):
    html = " ".join(part.value for part, _ in shown(app) if isinstance(part, w.HTML))
    return BeautifulSoup(html.replace("</div>", " </div>"), "html.parser").get_text()


def settle(app):
    wait_until(lambda: not any(isinstance(part, Work) and part.is_busy for part in visible(app)))
    return words_of(app)


def follow(element, owner):
    owner._handle_custom_msg({"event": "link", "value": element["data-wb-link"]}, [])


def press(app, words, wait=True):
    """Click the first button or link that has these words, and give what the app then says."""
    buttons = [part for part, _ in shown(app) if isinstance(part, w.Button) and part.description == words]
    links = [
        found
        for found in select(app, "[data-wb-link]")
        if words in (found[0].get_text(), found[0].get("aria-label"))
    ]
    assert buttons or links, f"Nothing says {words!r} in: {words_of(app)}"
    buttons[0].click() if buttons else follow(*links[0])
    return settle(app) if wait else ""


def control(app, words):
    """The field, check box or button whose label or placeholder begins with `words`."""
    named = (
        part
        for part, _ in shown(app)
        if any(getattr(part, name, "").startswith(words) for name in ("description", "placeholder"))
    )
    return next(named, None)
