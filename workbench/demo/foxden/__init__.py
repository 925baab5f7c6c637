"""Stand-ins for FOXDEN's own services, with small simulated scans whose answers are known."""

from workbench.demo.foxden.server import StandInFoxden

__all__ = ["StandInFoxden"]
