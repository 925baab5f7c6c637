from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measurement. `met` is None for a figure that has no target."""

    name: str
    measured: str
    target: str = ""
    met: bool | None = None
