"""Prompt templates whose `{fields}` are a table's columns."""

import re
import string
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench.calls import corrections
from workbench.errors import UsageError
from workbench.tools.research import arguments

_BRACES = re.compile(r"\{\{(\w[\w ]*)\}\}|\{([^{}]+)\}")
_IN_A_BOX = re.compile(r"\\(boxed|fbox|framebox)\s*(\{\s*\\[a-z]+\s*)*$")
_IN_LATEX = re.compile(
    r"\\(text(bf|it|rm|tt)?|math[a-z]{2,3}|[dt]?frac(\{[^{}]*\})?|sqrt|begin|end|overline)$"
)
_NAME_AND_FORMAT = re.compile(r"([^!:\[.]+)((?:\[\w+\]|\.[a-zA-Z]\w*)*(?:![rsa])?(?::[^\s'\"]*)?)")


@dataclass(frozen=True)
class MissingValue:
    """Stands for the prompt of a row that has no value in `column`."""

    column: Hashable


@dataclass(frozen=True)
class _Field:
    column: Hashable
    format: str = "{0}"

    def fill(self, value: Any) -> str:
        try:
            return self.format.format(value)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise UsageError(
                f"The template's field for {self.column!r} does not suit one of its values ({error}). "
                f"Write it as {{{self.column}}}."
            ) from None


class Template:
    """Column names in braces are replaced, once. Other braces stay as they are.

    A template that is a valid `str.format` string means what it would there, so `{{` is one brace. The one in
    `\\boxed{answer}` is LaTeX's, even if a column has that name. A row also needs its values in `also`.
    """

    def __init__(self, text: str, frame: pd.DataFrame, also: Sequence[Hashable] = ()) -> None:
        if not isinstance(text, str) or not text.strip():
            raise UsageError("The prompt template must be text, such as 'Answer briefly: {question}'.")
        self._labels = {str(label): label for label in arguments.table(frame).columns}
        self._text = text
        self._parts = self._without_latex(self._as_format_string(text) or self._leniently(text, frame))
        fields = [part.column for part in self._parts if isinstance(part, _Field)]
        self.columns = list(dict.fromkeys([*fields, *also]))

    def __str__(self) -> str:
        return repr(self._text)

    def _without_latex(self, parts: list[str | _Field]) -> list[str | _Field]:
        kept: list[str | _Field] = []
        before = ""
        for part in parts:
            in_a_box = _IN_A_BOX.search(before)
            if (
                isinstance(part, _Field)
                and (in_a_box or _IN_LATEX.search(before))
                and corrections.applies("latex")
            ):
                field = f"{{{part.column}}}"
                advice = (
                    f"Write {{{field}}} to keep it, or {{ {field} }} to put the column's value in the braces."
                )
                if not in_a_box:
                    raise UsageError(f"{field} in the template may be a column, or belong to LaTeX. {advice}")
                print(
                    f"{field} in LaTeX's box is left as it is, and not filled from the table. {advice}",
                    file=sys.stderr,
                )
                part = field
            kept.append(part)
            before = (before + (part if isinstance(part, str) else "_"))[-200:]
        return kept

    def prompts(self, frame: pd.DataFrame) -> list[str | MissingValue]:
        values = {name: arguments.column(frame, name).tolist() for name in self.columns}
        return [self._fill({name: values[name][row] for name in values}) for row in range(len(frame))]

    def _fill(self, row: dict[Hashable, Any]) -> str | MissingValue:
        for name, value in row.items():
            if arguments.is_missing(value):
                return MissingValue(name)
        text = "".join(part if isinstance(part, str) else part.fill(row[part.column]) for part in self._parts)
        return text if text.strip() else MissingValue(self.columns[0])

    def _field(self, inside: str) -> _Field | None:
        if inside in self._labels:
            return _Field(self._labels[inside])
        match = _NAME_AND_FORMAT.fullmatch(inside)
        if match and match[1] in self._labels:
            return _Field(self._labels[match[1]], f"{{0{match[2]}}}")
        return None

    def _as_format_string(self, text: str) -> list[str | _Field] | None:
        try:
            pieces = list(string.Formatter().parse(text))
        except ValueError:
            return None
        parts: list[str | _Field] = []
        for literal, name, spec, conversion in pieces:
            parts.append(literal)
            if name is not None:
                field = self._field(
                    name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "")
                )
                if field is None:
                    return None
                parts.append(field)
        return parts

    def _leniently(self, text: str, frame: pd.DataFrame) -> list[str | _Field]:
        parts: list[str | _Field] = []
        end = 0
        for match in _BRACES.finditer(text):
            escaped, inside = match.groups()
            part = f"{{{escaped}}}" if escaped else self._field(inside)
            if part is None:
                _refuse_misspelling(inside, text[: match.start()], frame)
            parts += [text[end : match.start()], part or match[0]]
            end = match.end()
        return [*parts, text[end:]]


def _refuse_misspelling(inside: str, before: str, frame: pd.DataFrame) -> None:
    match = _NAME_AND_FORMAT.fullmatch(inside)
    name = match[1] if match else ""
    in_latex = re.search(r"(\\[a-zA-Z]+(\{[^{}]*\})*|[_^])$", before[-200:])
    if not re.fullmatch(r"[\w -]+", name) or in_latex:
        return
    if name.isidentifier() or arguments.nearest_column(frame, name):
        raise UsageError(
            f"{arguments.no_such_column(frame, name)} To keep the braces in the prompt, write {{{{{name}}}}}."
        )
