"""Compares a quotation or a figure with a passage: markup and spacing may differ, and meaning may not."""

import functools
import html
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from workbench.runs.numbers import units
from workbench.tools.docs import keywords
from workbench.tools.docs.chunks import plain
from workbench.tools.docs.passages import Passage

_Tokens = tuple[str, ...]

_DENIALS = frozenset(["not", "never", "cannot", "non"])  # of the very next word
_NEGATIONS = _DENIALS | {"no", "without", "nor", "neither", "unless"}
_MULTIPLES = {"thousand": "e3", "million": "e6", "billion": "e9", "trillion": "e12"}
_BOUNDS = {"<": "<", "≤": "<", ">": ">", "≥": ">"}
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_STRUCK = re.compile(r"(?<!~)~~(?!~)(?:[^~]|~(?!~)){1,1500}~~")
_NOTE_MARK = re.compile(r"\[\^\w{1,20}\]")
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[⁺⁻]?[⁰¹²³⁴-⁹]+|[⁺⁻]", r"^\g<0>"),
        (r"[₊₋]?[₀-₉]+", r"_\g<0>"),
        (r"<sup>|(?:\\ )?:sup(?:erscript)?:`|(?<=\d)\*\*(?=-?\d)", "^"),
        (r"<sub>|(?:\\ )?:sub(?:script)?:`", "_"),
        (r"</?(?:del|s|strike)>", "~~"),
        (r"</?(?:su[bp]|b|i|em|strong|code)>|\u00ad", ""),
        (r"<br ?/?>|(?<=\d) ~ (?=\d)|<?[-=]{1,2}>|~{3,}|\\ ", " "),
        (r"<=|⩽|\\leq?\b", "≤"),
        (r">=|⩾|\\geq?\b", "≥"),
        (r"!=|\\neq?\b", "≠"),
        (r"\+/?-(?!-)|\\pm\b", "±"),
        (r"\\times\b|(?<=\d) ?[x·] ?(?=10\^)", "×"),
        (r"(?<!\d )\bminus (?=\d)", "-"),
        (r"(?i)\bcan['’]t\b", "cannot"),
        (r"(?i)n['’]t\b", " not"),
    ]
]
# A hyphen is a minus only where it joins nothing: not in "10-20", "COVID-19" or "--5".
# A character that could not be read may have been one.
_SIGN = r"(?:(?<![\w)\]%+-])[-+]|\ufffd)?"
_DIGITS = r"(?:\d{1,3}(?:[, ]\d{3}(?!\d))+|\d+|(?<![\w.])(?=\.\d))(?:[.,]\d+)*"
_POWER = r"(?:[eE][-+]?\d+|(?: ?× ?10)?\^[-+]?\d+(?:\.\d+)?)?"
_NUMBER = rf"{_DIGITS}{_POWER}(?: (?:{'|'.join(_MULTIPLES)})\b)?"
_FIGURE = re.compile(rf"(?:([<>≤≥]) ?)?({_SIGN}(?<![\w^])(?<!\^[-+]){_NUMBER}(?:[:/]{_NUMBER})*)")
_TOKEN = re.compile(
    rf"""(?P<number>(?:(?:[<>≤≥≠±≈]|(?<!~)~)\ ?)?{_SIGN}(?:{_NUMBER.replace(" ", "[ ]")})
        (?:[-:/](?:{_NUMBER.replace(" ", "[ ]")}))*(?:\ ?%)?)
    | [{keywords.UNSPACED}] | [^\W_{keywords.UNSPACED}]+(?:\^[-+]?\d*)? | ~~ | [<>≤≥≠±≈+×]""",
    re.VERBOSE,
)


class Figure(NamedTuple):
    written: str
    value: str  # the same however it is written
    bound: str = ""  # "<" or ">"
    unit: units.Unit = ()

    def agrees_with(self, other: "Figure") -> bool:
        """A unit or comparison may be left out, as a table has it in the header, but may not be another."""
        opposed = {self.bound, other.bound} == {"<", ">"}
        return self.value == other.value and not opposed and not units.differ(self.unit, other.unit)


def holds(passage: Passage, quotation: str, claim: str = "") -> bool:
    """Whether the passage has these words and whole numbers in this order, with their signs and comparisons.

    A quotation may not leave out a "not" at an ellipsis, nor one just before it unless `claim` is negative too.
    """
    # A comparison at the very end belongs to a number that was not quoted.
    quotation = re.sub(r"(?<=\s)[<>≤≥]=?\Z", "", quotation)
    pieces = [found for piece in re.split(r"\.\.\.|…", quotation) if (found := _tokens(piece))]
    readings = _readings(passage, "~~" in _normalized(quotation))
    return bool(pieces) and any(_in_order(pieces, tokens, _is_negative(claim)) for tokens in readings)


def figures(text: str) -> Iterator[Figure]:
    """The numbers in `text`, each whole: with its comparison, sign, exponent and unit."""
    text = _normalized(_NOTE_MARK.sub("", text))
    for found in _FIGURE.finditer(text):
        unit, end = units.after(text, found.end())
        yield Figure(text[found.start() : end], _value(found[2]), _BOUNDS.get(found[1], ""), unit)


@functools.lru_cache(maxsize=32)
def figures_in(passage: Passage) -> set[Figure]:
    place = f"{passage.file} ; {passage.heading.replace(' > ', ' ; ')}"
    text = _STRUCK.sub(" ", _normalized(f"{place} ; {passage.text}"))
    words = set(re.findall(r"[a-z]+", text.lower()))
    spelled = {Figure(word, str(value)) for value, word in enumerate(_NUMBER_WORDS.split()) if word in words}
    # "100 200", "80,443" and "80/443" may each be two numbers.
    apart = re.sub(r"(?<=\d)(?:[ :/](?=\d)(?!000)|,(?=\d{4}))", " ; ", text)
    return {*figures(text), *figures(apart), *spelled}


def _value(figure: str) -> str:
    written = re.sub(r"[, ](?=\d{3}(?!\d))| |^\+", "", figure)
    written = re.sub(r"[a-z]{7,8}$", lambda word: _MULTIPLES[word[0]], written)
    written = re.sub(r"^(-?)10\^", r"\g<1>1e", written).replace("×10^", "e")
    if re.fullmatch(r"-?\d{0,25}\.?\d{1,25}([eE][-+]?\d{1,3})?", written):
        return f"{Decimal(written).normalize():f}"
    return written


@functools.lru_cache(maxsize=32)
def _readings(passage: Passage, struck: bool) -> set[_Tokens]:
    return {_tokens(form) for form in _forms(passage, struck)}


@functools.lru_cache(maxsize=32)
def _is_negative(claim: str) -> bool:
    return not _NEGATIONS.isdisjoint(_tokens(claim))


def _forms(passage: Passage, struck: bool) -> Iterator[str]:
    """The passage as it may be quoted: with or without its markup, footnote marks and line-end hyphens."""
    text = passage.text
    if not passage.file.lower().endswith((".pdf", ".html", ".htm", ".docx")):
        text = re.sub(r"(?m)^(?:> ?)+(?!\d)", "", text)  # a block quotation
    heading = passage.heading.replace(" > ", " ; ")
    for lines in dict.fromkeys([text, keywords.dehyphenated(text), heading]):
        for written in dict.fromkeys([lines, plain(lines), plain(_NOTE_MARK.sub("", lines))]):
            yield written if struck else _STRUCK.sub(" ", _normalized(written))


def _normalized(text: str) -> str:
    text = html.unescape(text)
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)
    text = unicodedata.normalize("NFKC", text).replace("⁄", "/")
    text = re.sub(r"[‐‑‒–−]", "-", re.sub(r"(?<![\w)] )− (?=\d)", "-", text))
    text = re.sub(r"\^[({]([-+]?[\d.]{1,20})[)}]", r"^\1", text)
    text = re.sub(r"(?<=[^\W\d_])_\{?(\d+)\}?", r"\1", text)  # CO₂ is CO2
    return re.sub(r"[^\S\n]+", " ", re.sub(r"(?<=[-+<>])[`*$]+(?=\d)|`", "", text))


def _tokens(text: str) -> _Tokens:
    tokens = []
    after_number = False
    for found in _TOKEN.finditer(" ".join(_normalized(text).split())):
        # Letter case tells mW from MW.
        is_unit = after_number and re.fullmatch(r"[mMpP](?:[A-ZΩgms]|eV|Hz|Pa)|[kKMGT][bB]", found[0])
        tokens.append(found[0] if is_unit else found[0].replace(" ", "").casefold())
        after_number = bool(found["number"])
    return tuple(tokens)


def _in_order(pieces: list[_Tokens], tokens: _Tokens, negative: bool) -> bool:
    ends: list[int] | None = None  # where the pieces so far can end
    for piece in pieces:
        starts = [
            at
            for at, token in enumerate(tokens)
            if token == piece[0] and tokens[at : at + len(piece)] == piece
        ]
        if ends is None:
            starts = [at for at in starts if negative or not at or tokens[at - 1] not in _DENIALS]
        else:
            latest = {at: max((end for end in ends if end <= at), default=None) for at in starts}
            starts = [at for at, end in latest.items() if end and _NEGATIONS.isdisjoint(tokens[end:at])]
        ends = [at + len(piece) for at in starts]
    return bool(ends)
