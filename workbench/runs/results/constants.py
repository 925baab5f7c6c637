"""Tells which parts of a named result were typed in the code, and not computed."""

import ast
from collections.abc import Iterator
from decimal import Decimal

from workbench.kernel import source
from workbench.kernel.results import NamedResult, Table
from workbench.runs.history import Cell

_PARTS = ("value", "error", "interval", "p")
_CONVERSIONS = {"float", "int", "str", "round", "abs", "float64", "array", "DataFrame", "Series", "dict"}
_TELLING_DIGITS = 3  # computed fractions are unlikely to equal literals in this many digits


class Constants:
    """Reads the cells in order: call `read` on each, and then `parts` on its results."""

    def __init__(self) -> None:
        self._names: set[str] = set()  # variables that hold a literal
        self._literals: set[float] = set()
        self._passed: dict[str, set[str]] = {}

    def read(self, cell: Cell) -> None:
        tree, self._passed = source.parse(cell.code), {}
        constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        self._literals.update(abs(value) for value in constants if isinstance(value, int | float))
        for statement in tree.body:
            nodes = list(ast.walk(statement))
            is_literal = isinstance(statement, ast.Assign) and self._is_literal(statement.value, False)
            bound = source.assigned(ast.Module([statement], []))
            self._names -= bound | {node.arg for node in nodes if isinstance(node, ast.arg)}
            self._names |= bound if is_literal and cell.ok else set()
            for node in nodes:
                if isinstance(node, ast.Call) and _called(node) == "record_result":
                    self._note(node, is_chosen=not isinstance(statement, ast.Expr))

    def parts(self, result: NamedResult) -> tuple[str, ...]:
        """Such as "value" and "error", or "column mass" of a table that is otherwise computed."""
        passed = self._passed.get(result.name, set())
        typed = [part for part in _PARTS if part in passed or self._is_copied(getattr(result, part))]
        if isinstance(table := result.value, Table) and "value" not in typed:
            columns = zip(table.columns, zip(*table.rows, strict=True), strict=False)
            typed += [f"column {label}" for label, values in columns if self._is_copied(values)]
        return tuple(typed)

    def _note(self, call: ast.Call, is_chosen: bool) -> None:
        """`is_chosen`: the call is in a branch, so that which word it records is itself a finding."""
        given = dict(zip(("name", "value"), call.args, strict=False))
        given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
        name, value = given.get("name"), given.get("value")
        if is_chosen and isinstance(value, ast.Constant) and isinstance(value.value, bool | str):
            del given["value"]
        if isinstance(name, ast.Constant):
            self._passed[str(name.value)] = {
                part for part, node in given.items() if self._is_literal(node, True)
            }

    def _is_literal(self, node: ast.expr, containers: bool) -> bool:
        """A variable that holds a container may be filled later, so only a call's own containers count."""
        match node:
            case ast.Constant(value=value):
                return value is not None
            case ast.Name(id=name):
                return name in self._names
            case ast.UnaryOp(operand=inner):
                inside = [inner]
            case ast.Tuple(elts=inside):
                pass
            case ast.List(elts=inside) | ast.Dict(values=inside) if containers:
                pass
            case ast.Call() if _called(node) in _CONVERSIONS:
                inside = [*node.args, *(keyword.value for keyword in node.keywords)]
            case _:
                return False
        return bool(inside) and all(self._is_literal(item, containers) for item in inside)

    def _is_copied(self, value: object) -> bool:
        """Whether its numbers reached the call unchanged by another way, such as a dictionary or a loop."""
        numbers = set(_numbers(value))
        digits = sum(len(Decimal(str(number)).as_tuple().digits) for number in numbers if number % 1)
        return digits >= _TELLING_DIGITS and all(abs(number) in self._literals for number in numbers)


def _called(call: ast.Call) -> str:
    return getattr(call.func, "id", "") or getattr(call.func, "attr", "")


def _numbers(value: object) -> Iterator[float]:
    if isinstance(value, Table | tuple):
        for item in value.rows if isinstance(value, Table) else value:
            yield from _numbers(item)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield value
