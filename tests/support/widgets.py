"""Reading and clicking the panels' widgets without a browser."""

import ipywidgets as w
from bs4 import BeautifulSoup

from tests.support.runs import wait_until


def visible(widget):
    if "wb-hidden" not in widget._dom_classes:
        yield widget
        for child in getattr(widget, "children", ()):
            yield from visible(child)


def text(widget):
    html = " ".join(part.value for part in visible(widget) if isinstance(part, w.HTML))
    return BeautifulSoup(html, "html.parser").get_text()


def buttons(widget):
    return {part.description: part for part in visible(widget) if isinstance(part, w.Button)}


def click(widget, name):
    wait_until(lambda: buttons(widget).get(name)).click()


def shows(widget, words):
    wait_until(lambda: words in text(widget))


def follow(widget, words, position=0):
    """Click a link inside HTML."""
    owner, value = wait_until(lambda: list(_links(widget, words, None)))[position]
    owner._handle_custom_msg({"event": "link", "value": value}, [])


def _links(widget, words, owner):
    if "wb-hidden" in widget._dom_classes:
        return
    owner = widget if any(name.startswith("wb-on-link-") for name in widget._dom_classes) else owner
    if isinstance(widget, w.HTML):
        found = BeautifulSoup(widget.value, "html.parser").select("[data-wb-link]")
        yield from ((owner, link["data-wb-link"]) for link in found if link.text == words)
    for child in getattr(widget, "children", ()):
        yield from _links(child, words, owner)
