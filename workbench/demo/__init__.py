"""Labelled stand-ins for trying Workbench with no key or network: services, data and a recorded run."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.demo.session import Demo

__all__ = ["start"]


def start() -> "Demo":
    """Start a stand-in PanDA monitor and FOXDEN node, and use them instead of the real services.

    Use the result in a `with` statement, or call its `stop()`. While they run, another call returns the same.
    """
    from workbench.demo import session

    return session.running()
