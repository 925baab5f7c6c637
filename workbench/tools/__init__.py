"""The tools, for people and for the agent. Each is imported when first used."""

import importlib.util
from typing import Any

_GROUPS = ("docs", "foxden", "literature", "pandawms", "research")
_UNGROUPED = (
    "research",
    "literature",
)  # whose tools are also here by name, as scripts for Ai2's Panda use them


def __getattr__(name: str) -> Any:
    if name in _GROUPS:
        return importlib.import_module(f"{__name__}.{name}")
    if name == "__all__":
        return [*_GROUPS, *(each for group in _UNGROUPED for each in __getattr__(group).__all__)]
    if not name.startswith("_") and not importlib.util.find_spec(f"{__name__}.{name}"):
        for module in map(__getattr__, _UNGROUPED):
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__getattr__("__all__"))
