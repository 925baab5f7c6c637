"""`workbench doctor`: what is configured, what is reachable and what is missing."""

import dataclasses
import importlib
import os
import platform
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from workbench import settings
from workbench._version import __version__
from workbench.calls.health import Check
from workbench.calls.secrets import mask
from workbench.cli import common
from workbench.errors import UsageError, WorkbenchError

Examination = Callable[[], list[Check]]


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    model: common.Model = None,
    offline: Annotated[bool, typer.Option("--offline", help="Contact no server.")] = False,
    as_json: common.Json = False,
    log_level: common.LogLevel = None,
    try_models: Annotated[
        bool,
        typer.Option("--try", help="Make one small paid call to each configured model, and show its cost."),
    ] = False,
) -> None:
    """Show what is configured, reachable and missing. Without --try, it makes no paid call.

    Exits with 1 if something that is set up does not work.
    """
    if try_models and offline:
        raise UsageError("--try calls the models, so it cannot go with --offline. Leave one out.")
    examinations: dict[str, Examination] = {
        "Python": _python,
        "Kernel": _kernel,
        "Isolation": _isolation,
        "Home folder": _home,
        **_model_examinations(model, offline, try_models),
        **_tool_examinations(offline),
    }
    with ThreadPoolExecutor(
        len(examinations)
    ) as pool:  # so that servers that are down are waited for together
        checks = [
            check for found in pool.map(_examine, examinations, examinations.values()) for check in found
        ]
    failed = sum(check.status == "failed" for check in checks)
    if as_json:
        common.say_json({"ok": not failed, "checks": [dataclasses.asdict(check) for check in checks]})
    else:
        _show(checks, failed)
    raise typer.Exit(1 if failed else 0)


def _examine(name: str, examination: Examination) -> list[Check]:
    try:
        return examination()
    except Exception as error:  # one broken part must not hide the state of the others
        return [_failure(name, error)]


def _failure(name: str, error: Exception) -> Check:
    return Check(name, "failed", str(error) if isinstance(error, WorkbenchError) else repr(error))


def _show(checks: list[Check], failed: int) -> None:
    width = min(max(len(check.name) for check in checks), 24)
    for check in checks:
        status = "FAILED" if check.status == "failed" else check.status
        lines = textwrap.wrap(
            mask(check.detail),
            max(shutil.get_terminal_size((120, 24)).columns - width - 11, 40),
            break_long_words=False,
            break_on_hyphens=False,
        )
        common.say(f"{status:<8} {check.name:<{width}}  " + f"\n{'':{width + 11}}".join(lines))
    verdict = f"{failed} check{'s' * (failed > 1)} failed." if failed else "Nothing failed."
    common.say(f"\n{verdict} What is missing is needed only by those who use it.")


def _python() -> list[Check]:
    return [
        Check("Python", "ok", f"{platform.python_version()} at {sys.executable}; Workbench {__version__}")
    ]


def _kernel() -> list[Check]:
    from workbench.kernel.child.process import KernelProcess

    KernelProcess(Path.cwd()).close()
    return [Check("Kernel", "ok", "a Jupyter kernel starts on this Python")]


def _isolation() -> list[Check]:
    from workbench.kernel.sandbox import isolation

    level = isolation.available()
    found = f"replays run {isolation.PROTECTION[level]}"
    if level == "bubblewrap":
        return [Check("Isolation", "ok", f"{found}; sandbox=True works")]
    cause = isolation.bubblewrap_problem() or "WORKBENCH_ISOLATION asks for that"
    return [
        Check("Isolation", "missing", f"{found}. {cause}, so sandbox=True is refused. {isolation.INSTALL}")
    ]


def _home() -> list[Check]:
    home = settings.home()
    try:
        # The folder itself is made by whatever first needs it.
        with tempfile.TemporaryFile(
            dir=next(path for path in (home, *home.parents) if os.path.lexists(path))
        ):
            return [
                Check("Home folder", "ok", f"{home}{'' if home.exists() else ' (made when first needed)'}")
            ]
    except OSError as error:
        detail = f"{home} cannot be written: {error.strerror}. Set WORKBENCH_HOME to a folder that can."
        return [Check("Home folder", "failed", detail)]


def _model_examinations(model: str | None, offline: bool, try_models: bool) -> dict[str, Examination]:
    from workbench.models import aliases, health
    from workbench.models.spec import PROVIDERS

    path = settings.settings_path()
    try:
        own = aliases.from_file()
    except WorkbenchError as error:
        broken = [Check("Settings file", "failed", f"{error} No model can be used until it is mended.")]
        return {"Settings file": lambda: broken}
    file = Check("Settings file", "ok", f"{path}; models: {', '.join(own) or 'none'}")
    if not path.is_file():
        file = Check(
            "Settings file", "missing", f"{path} does not exist; it would hold your own model aliases"
        )
    default, chosen = health.default_check(model)
    examinations: dict[str, Examination] = {
        "Model": lambda: [file, default, health.meaning_of_open_aliases()]
    }
    unaliased = chosen if chosen and not chosen.alias else None
    for name, provider in PROVIDERS.items():
        if provider.enabling_variable:
            examinations[name] = partial(health.provider_checks, name, unaliased, offline)
    examinations |= {f"alias {alias}": partial(health.alias_checks, alias, offline) for alias in own}
    tried = health.configured(chosen) if try_models else []
    return examinations | {f"Try {spec.reference}": partial(health.trial, spec) for spec in tried}


def _tool_examinations(offline: bool) -> dict[str, Examination]:
    from workbench import tools

    files = [file for folder in tools.__path__ for file in sorted(Path(folder).glob("*/health.py"))]
    return {file.parent.name: _tool(file.parent.name, offline) for file in files}


def _tool(package: str, offline: bool) -> Examination:
    if offline:
        return lambda: [Check(package, "missing", "not checked, since its checks may contact a server")]
    try:
        # Here and not in the pool: packages that import each other can deadlock when threads import them.
        examination: Examination = importlib.import_module(f"workbench.tools.{package}.health").checks
    except Exception as error:
        broken = [_failure(package, error)]
        return lambda: broken
    return examination
