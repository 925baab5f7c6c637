"""LaTeX formulas in Markdown: where they are, and their MathML, which a browser draws with no script."""

import functools
import re
from collections.abc import Iterator
from html import escape
from typing import Any

# As in pandoc, a single $ hugs its formula, so prices and shell variables stay text.
# No formula holds another's opening, so an unclosed one is given up at the next.
FORMULA = re.compile(
    r"\$\$(?P<block>(?:[^$\n]|\n(?!\s*\n)){1,4000}?)\$\$"
    r"|(?<!\\)\\\[(?P<bracketed>(?=[^\]]{0,200}[=\\^_](?!\]))(?:[^$\n\\]|\\[^\[$\n]|\\?\n(?!\s*\n)){1,4000}?)\\\]"
    r"|(?<!\\)\\\((?P<parenthesised>(?:[^$\n\\]|\\[^($\n]){1,1000}?)\\\)"
    r"|(?<![\\$])\$(?P<inline>(?![\s$])[^$\n`]{1,1000}?)(?<![\s\\/:(\"])\$(?![0-9{]|[A-Z_]{2})"
)
_CODE_OR_FORMULA = re.compile(rf"(?s:^ *```.*?^ *```)|`[^`\n]+`|{FORMULA.pattern}", re.MULTILINE)
_ANGSTROM = re.compile(
    r"\\(?:AA|angstrom)\b"
)  # a macro would serve in mathematics or in text, but not in both
# What scientists write with packages that MathML converters lack.
_MACROS = {
    "degree": "°",
    "ce": r"\mathrm{#1}",
    "num": "#1",
    "si": r"\mathrm{#1}",
    "SI": r"#1\,\mathrm{#2}",
}


def find(markdown: str) -> Iterator[re.Match[str]]:
    """The formulas that are not in code."""
    return (found for found in _CODE_OR_FORMULA.finditer(markdown) if found.lastgroup)


def is_block(formula: re.Match[str]) -> bool:
    return formula.lastgroup in ("block", "bracketed")


def html(formula: re.Match[str]) -> str:
    """MathML for a match of `FORMULA`, or its source as code if that is not LaTeX."""
    from math_core import LatexError

    latex = _ANGSTROM.sub("Å", formula[formula.lastgroup or 0])
    try:
        return str(_converter().convert_with_local_state(latex, displaystyle=is_block(formula)))
    except LatexError:
        return f"<code>{escape(formula[0])}</code>"


@functools.cache
def _converter() -> Any:
    from math_core import LatexToMathML

    return LatexToMathML(macros=_MACROS, allow_unreliable_rendering=True, id_prefix="formula-")
