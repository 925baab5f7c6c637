"""Workbench: a research agent for Jupyter whose every result can be checked.

Names are imported when first used, so that `import workbench` is quick and needs no key.
"""

import importlib
from typing import Any

from workbench._version import __version__

_HOMES = {
    "Run": "agent.result",
    "Refusal": "agent.controls",
    "run_panda": "agent.api",
    "restart": "agent.api",
    "py": "agent.api",
    "run_superpanda": "campaigns",
    "restart_superpanda": "campaigns",
    "run_iterpanda": "campaigns",
    "verify": "agent.replay.verification",
    "challenge": "agent.challenges.api",
    "branch": "agent.branching",
    "compare": "runs.results.comparison",
    "apply": "applying",
    "replay": "agent.replay.run_all",
    "call_llm": "tools.research",
    "call_llm_json": "tools.research",
    "write_report": "tools.research",
    "ideate_tasks_for_topic": "tools.literature",
    "ideate_task_from_paper": "tools.literature",
    "ideate_tasks_from_papers": "tools.literature",
    "get_token_counts": "models.spending",
    "export": "runs.exporting",
    "tool": "tools.registry",
    "ask": "routing",
    "DocumentQueryAgent": "routing",
    "run_evaluation": "evaluation",
    "run_astabench_tasks": "evaluation",
    "run_astabench_task": "evaluation",
    "score_answer": "evaluation",
    "app": "ui",
}
_MODULES = ("demo", "errors", "tools")

__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext workbench` adds the magics `%%panda` and `%ask`."""
    importlib.import_module(f"{__name__}.ui.magics").register(shell)


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
