"""Recorded runs that let the notebooks work with no key. `python -m tests.notebooks.record` makes them.

Their turns were written for the notebooks, and the answers of the model that `probe` studies are simulated.
"""

from pathlib import Path
from typing import Literal

__all__ = ["model"]


def model(name: Literal["dataframe", "probe", "drift", "drift-mended"]) -> str:
    """A `model=` that plays the recorded turns, whatever the task. The cells run for real."""
    return f"recorded:{Path(__file__).resolve().parent / name}"
