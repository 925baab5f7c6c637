"""LaTeX in a model's JSON. With one backslash, JSON reads `\\frac` as a form feed and "rac"."""

import re

_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[a-zA-Z]+|.)", re.DOTALL)
# Commands that begin like an escape, and whose rest is no word that would follow a tab or a line break.
_COMMAND = re.compile(
    r"\\(?:[bf][a-zA-Z]+"
    r"|t(?:imes|heta|au|anh?|frac|binom|ilde|riangle\w*|herefore|ext(?:bf|it|rm|tt|sf|style|color|degree))"
    r"|r(?:ho|ight\w*|angle|ceil|floor|[vV]ert|brace|m)"
    r"|n(?:abla|otin|ewline|leq|geq|mid|exists|subseteq|onumber))"
)
_DOUBTFUL = {r"\nu", r"\ne", r"\neq", r"\neg", r"\ni", r"\not", r"\to", r"\top", r"\text", r"\tag"}
_MATH = re.compile(r"\$\$?[^$\"]{1,200}\$|\\\([^\"]{1,200}?\\\)|\\\[[^\"]{1,200}?\\\]")


def escaped(text: str) -> str:
    """The JSON `text`, with each backslash doubled that begins LaTeX or is no escape of JSON."""
    in_math = {place for found in _MATH.finditer(text) for place in range(*found.span())}

    def mended(found: re.Match[str]) -> str:
        word, start = found[0], found.start()
        if word in _DOUBTFUL:  # "\nu = 1" may be a new line of code
            is_latex = start in in_math or text[start - 1] == " " or text.startswith(("{", "_{"), found.end())
        else:
            is_latex = bool(
                _COMMAND.fullmatch(word) or not re.match(r"""\\(["'\\/bfnrt]|u[\da-fA-F]{4})""", word)
            )
        return f"\\{word}" if is_latex else word

    return _ESCAPE.sub(mended, text)
