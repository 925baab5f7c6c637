"""LaTeX rewritten as the characters that it prints, so that one grammar reads both."""

import re
import unicodedata
from collections.abc import Callable

RAISED = str.maketrans("-−+0123456789", "⁻⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹")
_SYMBOLS = {
    "pm": "±",
    "times": "×",
    "cdot": "·",
    "AA": "Å",
    "angstrom": "Å",
    "degree": "°",
    "lambda": "λ",
    "le": "≤",
    "leq": "≤",
    "ge": "≥",
    "geq": "≥",
    "lt": "<",
    "gt": ">",
    "ll": "<",
    "gg": ">",
    "to": "→",
    **dict.fromkeys(["approx", "sim", "simeq"], "≈"),
    **dict.fromkeys(["left", "right", "big", "bigl", "bigr", "rm", "displaystyle"], ""),
    **dict.fromkeys(["quad", "qquad"], " "),
}
_UP, _DOWN = r"\^\{ ?\+ ?(?P<up>[0-9.]+) ?\}", r"_\{ ?[-−] ?(?P<down>[0-9.]+) ?\}"


def _symbol(command: re.Match[str]) -> str:
    if (name := command[1]) in _SYMBOLS:
        return _SYMBOLS[name] + command[2]
    try:
        return unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name}")
    except KeyError:
        return command[0]


_FONT = re.compile(r"\\(?:text(?:rm|bf|it)?|math(?:rm|bf|it|sf)|operatorname|boxed|num|si|ce)\{([^{}]*)\}")
_RULES: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(r"\\?\$|\\[()\[\]!]|\{\}|\\(?=%)"), ""),
    (re.compile(r"\\[,;: ]|(?<=[0-9}])~"), "\u2009"),
    (re.compile(r"\{([,.])\}"), r"\1"),
    (re.compile(rf" ?{_UP} ?{_DOWN}"), r" +\g<up>/−\g<down>"),
    (re.compile(rf" ?{_DOWN} ?{_UP}"), r" +\g<up>/−\g<down>"),
    (re.compile(r"\^(?:\\circ|\{\\circ\})"), "°"),
    (re.compile(r"\^\{([-−+]?[0-9]+)\}"), lambda power: power[1].translate(RAISED)),
    (re.compile(r"\\(?:bar|overline) ?(?:\{([0-9])\}|([0-9]))"), "\\1\\2\u0304"),
    (re.compile(r"\\mathring\{A\}"), "Å"),
    (re.compile(r"\\SI\{([^{}]*)\}\{([^{}]*)\}"), r"\1 \2"),
    (re.compile(r"\\([A-Za-z]+)( ?)"), _symbol),
    (_FONT, r"\1"),
    (_FONT, r"\1"),  # one font inside another
]


def plain(text: str) -> tuple[str, list[tuple[int, int]]]:
    """`text` without its LaTeX, and for each character of that, the span of `text` that it came from."""
    origins = [(index, index + 1) for index in range(len(text))]
    for pattern, replacement in _RULES if re.search(r"[\\${]", text) else ():
        pieces, kept, position = [], [], 0
        for found in pattern.finditer(text):
            new = found.expand(replacement) if isinstance(replacement, str) else replacement(found)
            pieces += [text[position : found.start()], new]
            kept += origins[position : found.start()]
            kept += [(origins[found.start()][0], origins[found.end() - 1][1])] * len(new)
            position = found.end()
        text, origins = "".join([*pieces, text[position:]]), kept + origins[position:]
    return text, origins
