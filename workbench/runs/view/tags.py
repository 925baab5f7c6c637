"""`tag`, at the path by which users' panels import it."""

from workbench.display.html import tag

__all__ = ["tag"]
