"""What can be read off a cell's source and traceback."""

import ast
import contextlib
import linecache
import re
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from workbench.calls.secrets import mask
from workbench.text import one_line, shorten

_SHOWN_FRAMES = 6
_RUN_STRINGS = ("get_ipython", "eval", "exec", "globals", "locals", "vars")
_SHELL_COMMAND = re.compile(r"get_ipython\(\)\.(?:system|getoutput)\(.*")


def as_python(code: str) -> str:
    """The cell with magics and `!commands` turned into calls, line for line."""
    return str(TransformerManager().transform_cell(code))


def parse(code: str) -> ast.Module:
    """The cell's syntax tree; an empty one if it does not parse."""
    with (
        warnings.catch_warnings(action="ignore"),
        contextlib.suppress(SyntaxError, ValueError, RecursionError),
    ):
        with contextlib.suppress(SyntaxError):
            return ast.parse(code)
        return ast.parse(as_python(code))
    return ast.Module([], [])


def is_quiet(code: str) -> bool:
    """Whether the cell ends in a semicolon, which hides its value."""
    return re.search(r";[ \t]*(#[^\n'\"]*)?\Z", code.rstrip()) is not None


def mentioned(text: str) -> set[str]:
    """Every word that could be a variable's name, in strings and comments too."""
    return set(re.findall(r"[^\W\d]\w*", text))


def needed(tree: ast.Module) -> set[str]:
    """The names that the cell uses before it has bound them itself."""
    own: set[str] = set()
    names: set[str] = set()
    for statement in tree.body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
                names |= {node.id} - own
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                names |= {node.target.id} - own
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                names |= set(re.findall(r"[@$](\w+)", node.value)) - own  # df.query("x > @cut"), !wc $path
        if any(isinstance(node, ast.Name) and node.id in _RUN_STRINGS for node in ast.walk(statement)):
            names |= _needed_by_strings(statement) - own
        own.update(_bound_by(statement))
    return names


def _needed_by_strings(statement: ast.stmt) -> set[str]:
    """What a magic, a `!command` or an `eval` may use. Where that cannot be told, it is every word."""
    match statement:
        case ast.Expr(ast.Call(args=[ast.Constant("time" | "capture"), *_, ast.Constant(str(timed))])):
            return needed(parse(timed))
    text = ast.unparse(statement).replace("\\n", " ")
    return mentioned(_SHELL_COMMAND.sub(lambda command: " ".join(re.findall("{[^{}]*}", command[0])), text))


def bound(tree: ast.Module) -> list[str]:
    """The variables and functions that the cell's top level defines."""
    statements = (s for s in tree.body if not isinstance(s, ast.Import | ast.ImportFrom))
    return list(dict.fromkeys(name for statement in statements for name in _bound_by(statement)))


def assigned(tree: ast.Module) -> set[str]:
    """Every name that the cell binds, in any way and at any depth."""
    nodes = list(ast.walk(tree))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {name for node in nodes if isinstance(node, ast.stmt) for name in _bound_by(node)}


def _bound_by(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.Assign):
        nodes = (node for target in statement.targets for node in ast.walk(target))
        yield from (
            node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        )
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        yield from ((alias.asname or alias.name).partition(".")[0] for alias in statement.names)
    elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name


def imported(tree: ast.Module) -> set[str]:
    """The modules that the cell imports."""
    nodes = list(ast.walk(tree))
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return plain | {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module}


def headline(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"SystemExit: the cell tried to exit the interpreter (status {one_line(str(error.code), 200)})"
    message = error.msg if isinstance(error, SyntaxError) else mask(str(error))
    return one_line(f"{type(error).__name__}: {message}".removesuffix(": "), 300)


def explain(error: BaseException, namespace: dict[str, Any]) -> str:
    """A short traceback: the cells' own lines and where the error arose, with no path of this machine."""
    frames = list(traceback.walk_tb(error.__traceback__))
    lines = []
    for frame, number in [entry for entry in frames if entry[0].f_globals is namespace][-_SHOWN_FRAMES:]:
        name = frame.f_code.co_name
        place = f"line {number}" if name == "<module>" else f"line {number}, in {name}"
        lines.append(f"{place}: {one_line(linecache.getline(frame.f_code.co_filename, number), 200)}")
    if lines and (last := frames[-1][0]).f_globals is not namespace:
        module = last.f_globals.get("__name__", "a library")
        if not module.startswith("workbench."):
            lines.append(f"raised in {module}.{last.f_code.co_name.rpartition('.')[2]}")
    if isinstance(error, SyntaxError):
        lines.append(f"line {error.lineno}: {one_line(error.text or '', 200)}")
    plain = isinstance(error, SyntaxError | SystemExit)
    message = headline(error) if plain else "".join(traceback.format_exception_only(error)).strip()
    return "\n".join([*lines, shorten(mask(message), 2000)])


def completed(code: str, error: BaseException, namespace: dict[str, Any]) -> str:
    """The top-level statements that had finished when `error` cut the cell short."""
    frames = traceback.walk_tb(error.__traceback__)
    line = next((number for frame, number in frames if frame.f_globals is namespace), 0)
    statements = parse(code).body
    running = next((s for s in statements if (s.end_lineno or 0) >= line), None)
    end = max(
        (s.end_lineno or 0 for s in statements if running and (s.end_lineno or 0) < running.lineno), default=0
    )
    return "\n".join(code.split("\n")[:end])
