"""A run's history drawn as HTML, for a notebook's output and for the Research panel. Nothing here has state."""

from workbench.runs.view.overview import answer, card, heading, links, page, report
from workbench.runs.view.timeline import entries

__all__ = ["answer", "card", "entries", "heading", "links", "page", "report"]
