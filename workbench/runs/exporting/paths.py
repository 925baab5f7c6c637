"""The absolute paths in an exported script: those in the run's directory move with it, and the rest are told."""

import ast
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.kernel import source
from workbench.kernel.inputs import named_paths


class Paths:
    def __init__(self, directory: Path, movable: bool) -> None:
        self._directory, self.movable = directory, movable
        self._strings: set[str] = set()  # which stay as they are

    def moved(self, code: str) -> str:
        """`code`, with a call of the script's `_moved` around each string that begins with the run's directory."""
        try:
            literals = list(self._literals(ast.parse(code))) if self.movable else []
        except SyntaxError:
            literals = []
        lines = code.encode().splitlines(keepends=True)  # columns count bytes
        moved = rest = b"".join(lines)
        for node in sorted(literals, key=lambda node: (node.lineno, node.col_offset), reverse=True):
            start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
            end = sum(map(len, lines[: (node.end_lineno or 1) - 1])) + (node.end_col_offset or 0)
            moved = b"%s_moved(%s)%s" % (moved[:start], moved[start:end], moved[end:])
            rest = b"%s''%s" % (rest[:start], rest[end:])
        self.stay(named_paths.in_code(source.parse(rest.decode())))
        return moved.decode()

    def stay(self, strings: Iterable[str]) -> None:
        self._strings.update(strings)

    def fixed(self, used: list[Path]) -> list[str]:
        """The absolute paths that do not move, and that lead to a file which the run `used`."""
        spelt = named_paths.located(self._strings, self._directory)
        absolute = (path for path, is_absolute in spelt.items() if is_absolute)
        return sorted(path for path in absolute if any(file.is_relative_to(path) for file in used))

    def _literals(self, node: ast.AST) -> Iterator[ast.expr]:
        match node:
            case ast.Constant(value=str(text)) | ast.JoinedStr(values=[ast.Constant(value=str(text)), *_]):
                if (text + os.sep).startswith(f"{self._directory}{os.sep}"):
                    yield node
            case ast.JoinedStr() | ast.pattern():  # a call cannot stand in these
                pass
            case _:
                for child in ast.iter_child_nodes(node):
                    yield from self._literals(child)
