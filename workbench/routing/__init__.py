"""One `ask()` for every kind of question."""

from workbench.routing.answers import Answer
from workbench.routing.extras import route
from workbench.routing.router import DocumentQueryAgent, ask

__all__ = ["Answer", "DocumentQueryAgent", "ask", "route"]
