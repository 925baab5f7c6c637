"""The report's Markdown: which of the model's drafts stands, tidied into the form that is checked and shown."""

import html
import re
from collections.abc import Sequence

from workbench.display import formulas
from workbench.runs.numbers.latex import RAISED
from workbench.text import printable

SECTIONS = "abstract|introduction|approach|results|analysis|conclusions?"
TITLE = re.compile(
    rf"(?:[#* ]*title(?::[* ]*|[* ]*\n)\s*(?:#+ +)?|#+ +(?!(?:[0-9. ]*)(?:{SECTIONS})\W*$))(.+)",
    re.IGNORECASE | re.MULTILINE,
)
_PRIVATE = re.compile("[\ue000-\ue001]")  # reserved for the marks that rendering puts into a draft
_ENTITY = re.compile(r"&#?[0-9A-Za-z]{1,30};")
_REASONING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)
_WRAPPED = re.compile(r"\A[^#`]{0,300}?^(`{3,})(?:markdown|md)?\n(#.*)\n\1[^`#]{0,300}\Z", re.S | re.M)
_PREAMBLE = re.compile(r"\A[^\n#]{0,200}:\n+(?:---\n+)?(?=# )")
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
_REFERENCES = re.compile(
    r"^(?:#{1,6} +|\*\*)?(?:\d+\.? +)?(?:references|bibliography|works cited|literature cited)[:* ]*$"
    r".*?(?=^#{1,6} |\Z)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_LINK = re.compile(r"(!?)\[((?:[^\[\]\n]|\[[^\[\]\n]*\]){0,600})\]\(((?:[^()\n]|\([^()\n]*\)){1,600})\)")
_PLACE = re.compile(r"#?(fig(?:ure)?|table|cell)[-:_ ]*(?:cell[-:_ ]*)?([0-9]{1,6}(?:\.[0-9]{1,3})?)", re.I)
_SCRIPT = re.compile(
    rf"{formulas.FORMULA.pattern}|<sub>(?P<low>[0-9]+)</sub>"
    r"|(?:<sup>|(?<=10)\^\{)(?P<high>[-−+]?[0-9]+|[0-9][-−+])(?:</sup>|\})"
)
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def final(drafts: Sequence[str]) -> str:
    """The repair if there is one and it is a report, else the first draft. Empty if there is none."""
    first, *repairs = [tidy(draft) for draft in drafts] or [""]
    return next((repair for repair in reversed(repairs) if _replaces(repair, first)), first)


def tidy(reply: str) -> str:
    """`reply` without its wrapping or its own list of references, and with links in one form."""
    text = _PRIVATE.sub("", printable(_ENTITY.sub(lambda entity: html.unescape(entity[0]), reply)))
    text = _REASONING.sub("", text).strip()
    if wrapped := _WRAPPED.match(text):
        text = wrapped[2]
    text = _REFERENCES.sub("", _PREAMBLE.sub("", text))
    text = _SCRIPT.sub(_as_characters, text)
    return re.sub(r"\n{3,}", "\n\n", _LINK.sub(_relink, text)).strip()


def _as_characters(script: re.Match[str]) -> str:
    """A superscript or subscript outside a formula."""
    return (script["high"] or "").translate(RAISED) or (script["low"] or "").translate(_LOWERED) or script[0]


def _replaces(repair: str, first: str) -> bool:
    """Whether `repair` is the whole report again, and not an apology, a list of changes or an agent's turn."""
    headings, before = len(_HEADING.findall(repair)), len(_HEADING.findall(first))
    if before:
        return 2 * headings >= before and 4 * len(repair) >= len(first)
    return bool(headings) or (2 * len(repair) >= len(first) and not repair.startswith(("{", "```")))


def _relink(link: re.Match[str]) -> str:
    """A link's words come out of it, because each number among them becomes a link of its own."""
    image, words, target = link[1], link[2], link[3].strip()
    place = _PLACE.fullmatch(target)
    if place and image:
        kind = {"t": "table", "f": "figure", "c": "cell"}[place[1][0].lower()]
        return f"\n\n![{words}]({kind}:{place[2]})\n\n"
    if place:
        cell = f"cell {place[2].partition('.')[0]}"
        return f"[{cell}]" if words.lower() == cell else f"{words} [{cell}]"
    if image:
        return words
    if re.fullmatch(r"https?://[^\s<>]+", target):
        return f"<{target}>" if words == target else f"{words} (<{target}>)"
    return link[0]
