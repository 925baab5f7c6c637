"""Reads the answer in a reply, for studies and evaluations alike: all of it, or else nothing.

One answer is taken, never the best of several, so that listing many earns nothing.
"""

import math
import re
import string
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

_LINE = re.compile(
    r"(?:^|(?<=[.!?)] ))[ \t*_#>-]*(?:final |correct )?answer[*_ ]*:[*_ ]*\s*(.+)", re.I | re.M
)
_HASHES = re.compile(r"#### *([-−$]*\.?\d[^\n]{0,40})\s*\Z")  # as GSM8K ends a solution
_TAG = re.compile(r"<answer>\s*([^<]+?)\s*</answer>", re.I)
_PHRASE = re.compile(r"\banswer is\b[*:]*\s*(.+)", re.I)
_GROUP = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
_BOXED = re.compile(rf"\\(?:boxed|fbox)\s*{_GROUP}")
_ALTERNATIVE = re.compile(rf"{_BOXED.pattern}[\s$\\(),]*(?:or|text\{{ ?or ?\}})[\s$\\(]*\Z")
_TAIL = 20_000  # characters of a reply that are read

# In order. They turn LaTeX, Markdown and typography into one plain notation.
_NOTATION = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"\[(?:cells?|papers?) [^\]]*\]", ""),
        (r"\^\{?\\circ\}?|\\degree", "°"),
        (r"(?<=\d)\{([,.])\}", r"\1"),
        (r"\\(?:left|right|displaystyle)\b|\\[!()\[\]]|\\?\$|[`\"“”]", ""),
        (r"\\[,;: ]|\\q?quad\b|(?<=\d)~", " "),
        (r"\\%", "%"),
        (r"\\times|\\cdot|[·⋅]", "×"),
        (r"\\pm|\+/-", "±"),
        (r"\\approx", "≈"),
        (r"[−‐-–]|(?<!\d )\b(?i:minus|negative) (?=\.?\d)", "-"),
        (r"n['’]t\b", " not"),
        (r"⁄", "/"),
        (r"\^\{([^{}]*)\}", r"^(\1)"),
        *[(r"\\(?:text\w*|math\w\w|mbox|boxed|fbox)\s*" + _GROUP, r"\1")] * 2,
        (r"\\[dt]?frac\s*(\d)\s*(\d)", r"\\frac{\1}{\2}"),
        (r"(?<=\d)(?=\\[dt]?frac)", " "),
        (r"\\[dt]?frac\s*\{\s*(-?[\d.,]+)\s*\}\s*\{\s*([\d.,]+)\s*\}", r"\1/\2"),
        (r"(?<=\d)\*\*(?=[-(]*\d)", "^"),
        (r"\*\*|__|(?<![\d ])\*|\*(?! ?\d)", ""),
        (r"\((-?[\d.]+) ?± ?[\d.]+\)", r"\1"),  # an uncertainty is no part of the value
        (r" ?± ?[\d.]+|(?<=\.\d)(\d*)\(\d+\)", r"\1"),
    ]
]
_DECIMAL = (
    r"(?:(?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+(?!/))(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
)
_POWER = r"\^(?:\([-+]?\d{1,3}\)|[-+]?\d{1,3}(?![\d.]\d))"
_MULTIPLES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_SUFFIXES = {"k": 1e3, "K": 1e3, "M": 1e6}
_NUMBER = re.compile(
    r"(?<![\w.^])(?<![^\W\d]-)(?<!\^[-(])(?<!\^\(-)(?P<sign>[-+])?[€£]?(?:(?P<whole>\d+) (?=\d+/\d))?"
    rf"(?P<base>{_DECIMAL})(?P<power>{_POWER})?(?: ?/ ?(?P<under>{_DECIMAL}))?(?: ?[×x*] ?10(?P<ten>{_POWER}))?"
    rf"(?P<percent> ?%| per ?cent\b)?(?P<multiple> (?:{'|'.join(_MULTIPLES)})\b|[kKM]\b)?"
)
_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_FUNCTION = r"(?:√|π|\\?\b(?:sqrt|pi|ln|log|exp|sin|cos|tan|frac)\b)"
# What shows a number to be only a part of an expression, a range, a list or a denial.
_BEFORE = re.compile(
    rf"(?:[-+×*/^÷<>≤≥{{]|\\[lg]eq?|{_FUNCTION}|\b(?:not|than|at least|at most)|\d[:,]|\d,? or) ?[(\[]?\Z"
)
_AFTER = re.compile(
    rf"\)? ?(?:[-×*/÷] ?[\d(\\√π]|[+^]|{_FUNCTION})|(?:[xyzin]|/[a-cnx-z])\b|[:.]\d|, ?-?\d(?!\d%)|,? (?:or|to) -?\d"
    r"|\\(?!mu\b|Omega\b|AA\b)[a-zA-Z]| (?:squared|cubed|factorial|and an? (?:half|third|quarter))\b"
)
_ASIDE = re.compile(r"(?<=\S) \((?!or )[^()]*[^\W\d][^()]*\)")
_CLAUSE_END = re.compile(
    r";|[.!?] |, (?!or )(?=[^\W\d]|\d\d%)| - (?=[^\W\d]{2})|—"
    r"| (?:because|since|with|for|at|in|per|out of|of|from|after|over|which|when)\b"
)
_ASSERTED = re.compile(r"(?:\b(?:is|are|was|were|equals)|[=:≈])[\s~]*(?:about |approximately )?\Z")
_LETTERED = re.compile(r"(?:(?i:option|choice) )?\(?([A-Za-z])(?:[).:]| -|\Z|(?= \())\s*(.*)", re.DOTALL)


class Number(NamedTuple):
    text: str
    values: tuple[float, ...]  # "3 million" is 3e6 and, to a question about millions, 3
    is_percent: bool = False

    def equals(self, gold: float, tolerance: float = 0, gold_is_percent: bool = False) -> bool:
        """Whether it is within `tolerance` of `gold`. 25% is both 25 and 0.25."""
        scale = {(True, False): 0.01, (False, True): 100}.get((self.is_percent, gold_is_percent), 1)
        values = (*self.values, self.values[0] * scale)
        return any(abs(value - gold) <= tolerance + 1e-12 * abs(gold) for value in values)


def marked(reply: str) -> str:
    """The last thing that the reply marks as its answer, if anything."""
    reply = reply[-_TAIL:]
    found = [match for mark in (_BOXED, _LINE, _HASHES, _TAG) for match in mark.finditer(reply)]
    last = max(found or _PHRASE.finditer(reply), key=lambda match: match.start(1), default=None)
    if last and last.re is _BOXED and (either := _ALTERNATIVE.search(reply[: last.start()][-200:])):
        return f"{either[1]} or {last[1]}"
    if last and not plain(last[1]):  # a display formula that begins on this line and goes on in the next
        return plain(reply[last.start(1) :]).partition("\n")[0]
    return last[1].strip(" *_`") if last else ""


def plain(text: str) -> str:
    text = re.sub(r"[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^(\g<0>)", re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text[-_TAIL:]))
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _NOTATION:
        text = pattern.sub(replacement, text)
    return re.sub(r"[ \t]+", " ", text).strip()


def words(text: str) -> str:
    """`text` as it is compared with another: without its letter case, notation, spacing and final full stop."""
    return " ".join(plain(text).casefold().split()).strip("'. ")


def only_number(text: str) -> Number | None:
    """The number that is the whole of `text`."""
    match = _NUMBER.fullmatch(plain(text))
    return _value(match) if match else None


def number(reply: str, question: str = "", *, leading: bool = False) -> Number | None:
    """The number that a reply gives as its answer, or None if it gives none, several, or an expression.

    If none is marked, it is the one in the last sentence that has any, as in a worked solution; or with `leading`
    the first that is asserted, as in a summary. Numbers repeated from the `question` are passed over.
    """
    given = {match["base"] for match in _NUMBER.finditer(plain(question))}
    if stated := marked(reply):
        return _in_statement(plain(stated), given)
    text = plain(reply)
    if not leading:
        sentences = [part for part in re.split(r"(?<=[.!?]) |\n", text) if _NUMBER.search(part)]
        return _in_statement(sentences[-1] if sentences else text, given)
    found = list(_NUMBER.finditer(text))
    asserted = [match for match in found if _ASSERTED.search(text, max(0, match.start() - 30), match.start())]
    new = [match for match in found if match["base"] not in given]
    likely = [match for match in asserted if match["base"] not in given] or new or asserted or found
    return _whole(likely[0]) if likely else None


def _in_statement(text: str, given: set[str]) -> Number | None:
    if (word := text.casefold().rstrip(".")) in _WORDS:
        return Number(word, (_WORDS.index(word),))
    text = _ASIDE.sub("", text)
    if begins := _NUMBER.match(text.lstrip("≈~ ")):
        text = _CLAUSE_END.split(text)[0]  # the rest explains it
    if " or " not in text and (result := re.split("[=≈]", text)[-1]) != text:
        return _in_statement(result.strip(), set())
    found = list(_NUMBER.finditer(text))
    if not begins and " or " not in text:
        found = [match for match in found if match["base"] not in given] or found
    elif " or " in text and len({read.values[0] for read in map(_value, found) if read}) == 1:
        return _whole(_NUMBER.search(re.split(r",? \(?or ", text)[0]) or found[0])  # as in "3/4 or 0.75"
    numbers = [_whole(match) for match in found]
    return numbers[0] if len({read and read.values[0] for read in numbers}) == 1 else None


def _whole(match: re.Match[str]) -> Number | None:
    text = match.string
    is_part = _BEFORE.search(text, max(0, match.start() - 12), match.start()) or _AFTER.match(
        text, match.end()
    )
    return None if is_part else _value(match)


def _value(match: re.Match[str]) -> Number | None:
    def part(name: str, otherwise: float) -> float:
        return float(re.sub(r"[, ^()]", "", match[name])) if match[name] else otherwise

    try:
        size = (part("whole", 0) + part("base", 0) ** part("power", 1) / part("under", 1)) * 10 ** part(
            "ten", 0
        )
    except (ZeroDivisionError, OverflowError):
        return None
    value = -size if match["sign"] == "-" else size
    scaled = (value * (_MULTIPLES | _SUFFIXES)[match["multiple"].strip()],) if match["multiple"] else ()
    return Number(match[0], (*scaled, value), bool(match["percent"])) if math.isfinite(value) else None


def choice(reply: str, options: Sequence[str], *, by_position: bool = False) -> int | None:
    """The place of the one option that a reply picks, as "Paris", "B" or "B) Paris".

    With `by_position`, a letter alone names an option that has none of its own. An option that merely
    occurs in the reply is no choice: "not A" holds "A".
    """
    parts = [_letter_and_text(option) for option in options]
    letters, texts = [letter for letter, _ in parts], [text for _, text in parts]
    lines = reply.strip().splitlines() or [""]
    stated = marked(reply)
    is_list = any(_letter_and_text(line)[0] for line in lines[:-1])
    for said in [stated] if stated else [reply] if is_list else [reply, lines[-1]]:
        if (exact := _place(words(said), [words(option) for option in options])) is not None:
            return exact
        letter, text = _letter_and_text(said)
        if letter and re.search(
            r"^(or|and)\b|(^|\s)\(?[A-Z]\)|\n\W*[A-Z][.:] ", _LETTERED.sub(r"\2", plain(said), 1)
        ):
            continue  # it names several
        positions = list(string.ascii_lowercase[: len(options)]) if by_position else []
        named = {_place(letter, letters if any(letters) else positions), _place(text, texts)} - {None}
        if len(named) == 1:
            return named.pop()
    return None


def _letter_and_text(text: str) -> tuple[str, str]:
    match = _LETTERED.fullmatch(plain(text))
    return (match[1].lower(), words(match[2]).strip("()")) if match else ("", words(text))


def _place(wanted: str, among: Sequence[str]) -> int | None:
    return among.index(wanted) if wanted and among.count(wanted) == 1 else None
