"""The tools, for people and for the agent. Each is imported when first used."""

import importlib.util
from typing import Any

_GROUPS = ("docs", "foxden", "literature", "pandawms", "research")


def __getattr__(name: str) -> Any:
    if name in _GROUPS:
        return importlib.import_module(f"{__name__}.{name}")
    if name == "__all__":
        return [*_GROUPS, *__getattr__("research").__all__]
    if not name.startswith("_") and not importlib.util.find_spec(f"{__name__}.{name}"):
        research = __getattr__("research")
        if name in research.__all__:
            return getattr(research, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__getattr__("__all__"))
