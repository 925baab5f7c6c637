"""What the code says of a figure: a backward slice, by statement and name, from where it is recorded or printed.

Replays show that a figure does not move. This tells a typed value from a setting or a count, which need not.
"""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from workbench.agent.challenges.figures import Figure
from workbench.kernel import source
from workbench.runs import cell_requests
from workbench.runs.history import History

_READS = re.compile(
    r"(read|load|scan|open|from_?(file|csv|parquet))\w*|genfromtxt|\w*File|Dataset|connect|sql|i?glob|listdir|iterdir|system|getoutput|check_output|run"
)
_FITS = re.compile(r"\w*fit|minimi[sz]e\w*|least_?sq\w*|fmin\w*|ODR|migrad|fsolve|root|newton")
_ROUNDS = re.compile(r"\.0f\b|\bround\(")
_PERCENT_FIELD = re.compile(r"%([-+ #\d.]*[a-zA-Z])")
_OUTPUT = {"print", "display", "record_result"}


@dataclass(frozen=True)
class Origin:
    calls: frozenset[str]
    own_calls: frozenset[str]  # in the expression itself, and in the assignments that it names directly
    literals: frozenset[float]
    reads_data: bool
    is_setting: bool  # a constant that the analysis of the data takes as an argument
    is_rounded: bool  # where it is reported, so that it may be a whole number and yet no count

    @property
    def is_fitted(self) -> bool:
        return any(map(_FITS.fullmatch, self.calls))

    def has_call(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, call) for call in self.calls)


class Program:
    """`inputs` are the names through which data arrive with no reading: the user's variables, and tools."""

    def __init__(self, history: History, inputs: Collection[str]) -> None:
        self._inputs = {part for name in inputs for part in name.split(".")}
        self._statements = [
            (cell.number, statement)
            for cell in history.cells
            for statement in source.parse(cell_requests.repeatable_code(cell)).body
        ]
        imports = [
            n for _, s in self._statements for n in ast.walk(s) if isinstance(n, ast.Import | ast.ImportFrom)
        ]
        self._modules = {(a.asname or a.name).partition(".")[0] for node in imports for a in node.names}

    def origin(self, figure: Figure) -> Origin:
        place, expression = self._site(figure)
        nodes = [expression, *self._slice(place, _names(expression))]
        own = [
            expression,
            *(s for s in nodes[1:] if isinstance(s, ast.Assign) and _written(s) & _names(expression)),
        ]
        constants = (n.value for node in nodes for n in ast.walk(node) if isinstance(n, ast.Constant))
        return Origin(
            frozenset(call for node in nodes for call in _calls(node)),
            frozenset(call for node in own for call in _calls(node)),
            frozenset(abs(value) for value in constants if type(value) in (int, float)),  # type: ignore[arg-type]
            self._reads(nodes),
            self._is_setting(expression, figure.value),
            isinstance(expression, ast.expr) and bool(_ROUNDS.search(ast.unparse(expression))),
        )

    def _reads(self, nodes: list[ast.AST]) -> bool:
        return any(_names(node) & self._inputs or any(map(_READS.fullmatch, _calls(node))) for node in nodes)

    def _site(self, figure: Figure) -> tuple[int, ast.AST]:
        """The statement that reports the figure, and the narrowest expression that surely holds it."""
        own = [(place, s) for place, (cell, s) in enumerate(self._statements) if cell == figure.cell]
        for place, statement in reversed(own):
            for call in (n for n in ast.walk(statement) if isinstance(n, ast.Call)):
                if _name_of(call) in _OUTPUT and (found := _argument(call, figure)):
                    return place, found if isinstance(statement, ast.Expr) else statement
        return (own[-1][0] if own else 0), ast.Module([statement for _, statement in own], [])

    def _slice(self, place: int, names: set[str]) -> Iterator[ast.stmt]:
        wanted = names - self._modules
        for _, statement in reversed(self._statements[:place]):
            if wanted & (_written(statement) - self._modules):
                yield statement
                if isinstance(statement, ast.Assign):
                    wanted -= {target.id for target in statement.targets if isinstance(target, ast.Name)}
                wanted |= _names(statement) - self._modules
        for _, statement in self._statements[:place]:  # a function may use what was assigned after it
            if isinstance(statement, ast.FunctionDef) and statement.name in wanted:
                used = _names(statement) - source.assigned(ast.Module([statement], [])) - self._modules
                used -= {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
                yield from (s for _, s in self._statements[:place] if _written(s) & used)

    def _is_setting(self, expression: ast.AST, value: float) -> bool:
        def is_value(node: ast.AST) -> bool:
            return isinstance(node, ast.Constant) and node.value == abs(value)

        names = {
            name
            for _, statement in self._statements
            if isinstance(statement, ast.Assign) and any(map(is_value, ast.walk(statement.value)))
            for name in _written(statement) & _names(expression)
        }
        for place, (_, statement) in enumerate(self._statements):
            if _written(statement) & _names(expression) or any(map(_FITS.fullmatch, _calls(statement))):
                continue
            is_output = isinstance(statement, ast.Expr) and not _written(statement)
            uses = (
                [n for n in ast.walk(statement) if isinstance(n, ast.Compare)] if is_output else [statement]
            )
            for use in uses:
                takes_it = names & _names(use) or any(map(is_value, ast.walk(use)))
                if takes_it and self._reads([use, *self._slice(place, _names(use))]):
                    return True
        return False


def _argument(call: ast.Call, figure: Figure) -> ast.AST | None:
    if figure.part != "printed":
        given = dict(zip(("name", "value"), call.args, strict=False)) | {
            k.arg or "": k.value for k in call.keywords
        }
        is_it = _name_of(call) == "record_result" and getattr(given.get("name"), "value", None) == figure.name
        return given.get(figure.part, call) if is_it else None
    pieces = [piece for arg in call.args for piece in _pieces(arg)]
    texts = [
        piece.value if isinstance(piece, ast.Constant) and isinstance(piece.value, str) else None
        for piece in pieces
    ]
    for line in _lines(pieces, texts):
        pattern = r"\s*".join("(.*?)" if text is None else re.escape(text.strip()) for _, text in line)
        if any(text and text.strip() for _, text in line) and (
            match := re.fullmatch(pattern, figure.line.strip())
        ):
            fields = zip((piece for piece, text in line if text is None), match.groups(), strict=True)
            holding = (piece for piece, shown in fields if figure.value in _numbers(shown))
            return next(holding, ast.Constant(figure.value))
    return None


def _pieces(argument: ast.expr) -> list[ast.expr]:
    """The texts and fields of an f-string, or of a string that `%` fills in."""
    match argument:
        case ast.JoinedStr(values):
            return values
        case ast.BinOp(ast.Constant(str(text)), ast.Mod(), filling):
            first, *rest = _PERCENT_FIELD.split(text.replace("%%", "\0"))
            fields = filling.elts if isinstance(filling, ast.Tuple) else [filling]
            if len(rest) == 2 * len(fields):
                pieces: list[ast.expr] = [ast.Constant(first.replace("\0", "%"))]
                for field, form, after in zip(fields, rest[::2], rest[1::2], strict=True):
                    shown = ast.FormattedValue(field, -1, ast.JoinedStr([ast.Constant(form)]))
                    pieces += [shown, ast.Constant(after.replace("\0", "%"))]
                return pieces
    return [argument]


def _lines(pieces: list[ast.expr], texts: list[str | None]) -> list[list[tuple[ast.expr, str | None]]]:
    lines: list[list[tuple[ast.expr, str | None]]] = [[]]
    for piece, text in zip(pieces, texts, strict=True):
        first, *more = [None] if text is None else text.split("\n")
        lines[-1].append((piece, first))
        lines += [[(piece, part)] for part in more]
    return lines


def _numbers(text: str) -> list[float]:
    return [
        float(token) for token in re.findall(r"-?\d+\.?\d*(?:[eE][-+]?\d+)?", re.sub(r",(?=\d{3})", "", text))
    ]


def _name_of(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _calls(node: ast.AST) -> Iterator[str]:
    return (_name_of(inner) for inner in ast.walk(node) if isinstance(inner, ast.Call))


def _names(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def _written(statement: ast.stmt) -> set[str]:
    """The names that it binds, or whose objects it may change."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    names = source.assigned(ast.Module([statement], []))
    for node in ast.walk(statement):
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            names |= _names(node.value)
        elif (
            isinstance(node, ast.Expr)
            and isinstance(call := node.value, ast.Call)
            and isinstance(call.func, ast.Attribute)
        ):
            names |= _names(call.func)
    return names
