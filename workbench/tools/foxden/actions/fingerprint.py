"""Fingerprints a processor's code, so that a change to it can be detected.

A changed threshold must give a new derived dataset, and an unchanged function must find the old one.
"""

import ast
import dis
import functools
import hashlib
import inspect
import json
import types
from typing import Any

from workbench.errors import UsageError

_DEEPEST_HELPER = 3


def code_of(function: Any, depth: int = 0) -> str:
    """A function's source, with the constants that it reads and the functions of its module that it calls."""
    if isinstance(function, functools.partial):
        return f"{code_of(function.func)}\n# partial: {_hashed([function.args, function.keywords])}"
    function = inspect.unwrap(function)
    if inspect.ismethod(function):
        return code_of(function.__func__)
    if not inspect.isfunction(function):
        if inspect.isfunction(method := type(function).__call__):
            return code_of(method)
        raise UsageError(
            "A processor's code is recorded, so it must be written in Python. Wrap it in a `def`."
        )
    parts = [_source(function)]
    if function.__defaults__ or function.__kwdefaults__:
        parts.append(f"# defaults: {_hashed([function.__defaults__, function.__kwdefaults__])}")
    for name, value in sorted(_read_from_outside(function).items()):
        if inspect.isfunction(value) and value.__module__ == function.__module__:
            parts += [code_of(value, depth + 1)] if depth < _DEEPEST_HELPER and value is not function else []
        elif isinstance(value, int | float):
            parts.append(f"# {name} = {value}")
        elif isinstance(value, str | tuple):  # it may be a key
            parts.append(f"# {name} = {_hashed(value)}")
    return "\n".join(parts)


def _source(function: types.FunctionType) -> str:
    try:
        if function.__name__ != "<lambda>":
            return inspect.getsource(function).strip()
        # For a lambda, `getsource` gives its whole line, with whatever else stands there.
        nodes = ast.walk(ast.parse("".join(inspect.findsource(function)[0])))
        line = function.__code__.co_firstlineno
        (only,) = (node for node in nodes if isinstance(node, ast.Lambda) and node.lineno == line)
        return ast.unparse(only)
    except (OSError, SyntaxError, ValueError):
        return (
            f"# The source of {function.__name__} is unknown. It compiles to {_compiled(function.__code__)}"
        )


def _read_from_outside(function: types.FunctionType) -> dict[str, Any]:
    """The outer variables that a function reads and does not assign: a counter is no part of its identity."""
    steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"} & function.__globals__.keys()
    values = {name: function.__globals__[name] for name in read} | dict(
        inspect.getclosurevars(function).nonlocals
    )
    return {name: value for name, value in values.items() if name not in assigned}


def _nested(code: types.CodeType) -> list[types.CodeType]:
    return [code, *(inner for value in code.co_consts if inspect.iscode(value) for inner in _nested(value))]


def _compiled(function_code: types.CodeType) -> str:
    parts = []
    for code in _nested(function_code):
        plain = (value for value in code.co_consts if not inspect.iscode(value))
        constants = [
            sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value) for value in plain
        ]
        parts.append([code.co_code.hex(), code.co_names, constants])
    return _hashed(parts)


def _hashed(value: Any) -> str:
    text = json.dumps(value, default=lambda other: type(other).__name__, skipkeys=True)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()[:16]}"
