"""A stand-in FabricNode with invented datasets, and with the real one's cap and quirks."""

from workbench.demo.node.server import StandInNode

__all__ = ["StandInNode"]
