"""Temporary changes to the process, for the length of a cell."""

import builtins
import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

STANDS_FOR = "_workbench_stands_for"  # on a replacement, which a cell may keep by `from os import listdir`
_ABSENT = object()


@contextlib.contextmanager
def patched(target: Any, **replacements: Any) -> Iterator[None]:
    """Replace attributes of a module, class or object while a cell runs."""
    originals = {name: vars(target).get(name, _ABSENT) for name in replacements}
    try:
        for name, value in replacements.items():
            setattr(target, name, value)
            if isinstance(value, Unbound) or (inspect.isfunction(value) and "<locals>" in value.__qualname__):
                vars(value).setdefault(STANDS_FOR, (target, name))
        yield
    finally:
        for name, original in originals.items():
            if original is not _ABSENT:
                setattr(target, name, original)
            elif name in vars(target):
                delattr(target, name)


class Unbound:
    """A callable that, like the builtin it replaces, does not become a method if a class stores it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)


@contextlib.contextmanager
def interpreter_restored() -> Iterator[None]:
    """A builtin or a standard stream that a cell replaces is put back. `sys.__stdout__` is the cell's output too."""
    before = {name: value for name, value in vars(builtins).items() if name != "_"}
    out, err = sys.stdout, sys.stderr
    try:
        with patched(sys, stdout=out, stderr=err, __stdout__=out, __stderr__=err):
            yield
    finally:
        builtins.__dict__.update(before)
