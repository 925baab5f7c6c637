"""One `ask()` for every kind of question."""

from workbench.routing.answer import Answer
from workbench.routing.router import DocumentQueryAgent, ask
from workbench.routing.routes import route

__all__ = ["Answer", "DocumentQueryAgent", "ask", "route"]
