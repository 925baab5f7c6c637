"""Digits that belong to a notation and measure nothing: indices, space groups, symbols and formulas."""

import re

from workbench.runs.numbers.notation import Measurement

CRYSTALS = re.compile(
    r"\b(?:hkl|miller|bragg|diffract|reflections?\b|lattice|crystal|facet|xrd|epitax)", re.I
)

_INDEX = r"(?:[-−]?[0-9][\u0304\u0305]?)"
_HKL = rf"{_INDEX}{{3,4}}"
_SPACED = rf"(?:{_INDEX}|1[0-9])(?:(?:,? |[,\u2009]){_INDEX}){{2,3}}"
_AND = r"(?:, |,? and |,? or |/)"
_PLANE = r"(?:reflection|peak|line|ring|plane|direction|facet|surface|texture)"
_AXIS = r"(?:[-−]?[1-6][\u0304\u0305]?(?:_?\{?[1-5]\}?|[₁-₅])?|[mabcnde])"
_GROUP = rf"\b[PABCIFR](?=\S{{0,3}} ?[-−1-6mabcnd])(?: ?/?{_AXIS}){{1,5}}(?![\w.%])"
_ELEMENTS = r"(?:[A-Z][a-z]?(?:[0-9]+(?:\.[0-9]+)?|[₀-₉]+)?)"
_ANYWHERE = [
    rf"[(\[{{⟨<](?:0[0-9]{{2,3}}|(?=[^)\]]{{0,6}}[\u0304\u0305]){_HKL})[)\]}}⟩>]",
    r"(?i:\bspace[- ]group)(?: (?:number|no\.|is|was))*:? #?[0-9]{1,3}\b(?![.,][0-9])",
    r"\b(?:No|no|Nr)\.\s?[0-9]+\b(?![.,][0-9])",
    # Compounds and ions: Ca(OH)2, Ba(Zr0.2Ti0.8)O3, CuSO4·5H2O
    rf"\b{_ELEMENTS}{{1,8}}(?:[(\[]{_ELEMENTS}{{1,8}}[)\]](?:[0-9]+(?:\.[0-9]+)?)?{_ELEMENTS}{{0,8}}){{1,4}}",
    rf"(?<![^\s(])\({_ELEMENTS}{{1,8}}\)[0-9]+|(?<=[A-Za-z0-9₀-₉)])·[0-9.]+(?=[A-Z])",
    # Particles, groups and models with an order: ψ(2S), K*(892), SU(3), ARIMA(1,1,1)
    r"(?:[ψΥφϕρωηΔΛΣΞ]|\b(?:psi|Upsilon|phi|rho|[KDBXYZfa][*0-2₀-₂]?))\([0-9]{3,4}\)",
    r"\b(?:[A-Z]{2,8}|[IUO])\([0-9]{1,2}(?:, ?[0-9]{1,2}){0,3}\)",
    r"\b[1-7][spdf](?:_?\{?[1357]/2\}?|(?= ?(?:→|->|to [1-7][spdf]\b)| (?:core|orbital|electron|level|state|shell)))",
    r"(?<![0-9.])\b[123](?: ?σ|[- ]sigma\b)|\b[35]['′](?=[- ]?(?:UTR|end))|\b2[- ]?theta\b",
    # Subscripts and powers, but not those of ten
    r"(?<=[^\s_*])_(?:\{[^{}]{0,40}\}|[0-9]+\b(?![.%]))",
    r"(?<!10)(?<!\s)(?:\^(?:\{[^{}]{0,40}\}|\(?[-−]?[0-9]+(?:[./][0-9]+)?)|(?<=[\w)])\*\*[-−]?[0-9]\b(?![.,]?[0-9]))",
    r"(?<=[^\W\d_])−[1-3]\b(?![.,][0-9])",
]
_AMONG_CRYSTALS = [
    rf"[(\[{{⟨<](?:{_HKL}|{_SPACED})[)\]}}⟩>]",
    rf"{_GROUP}(?:\*?,? \(#?[0-9]{{1,3}}\))?|#[0-9]{{1,3}}\b",
    rf"(?<![0-9.,])\b{_HKL}(?= {_PLANE}\b)|\b[Tt]he {_HKL}(?:{_AND}{_HKL})+(?= {_PLANE}s\b)",
    rf"\b(?:(?:hkl|[Rr]eflections?|[Ii]ndexed as)(?: ?[=:])? |(?:Si|Ge) ){_HKL}(?:{_AND}{_HKL})*\b(?![.,]?[0-9])",
]
_NOTATION = re.compile("|".join(_ANYWHERE))
_CRYSTAL_NOTATION = re.compile("|".join(_AMONG_CRYSTALS + _ANYWHERE))
_INDEX_HEADING = re.compile(
    r"\W*(?:h ?k ?l|[hkl]|miller.*|reflection|plane|space group.*)(?:\W+hkl)?\W*", re.I
)

_LETTER = r"[^\W\d_⁰¹²³⁴⁵⁶⁷⁸⁹]"
_VARIABLE = rf"(?<![^\W\d])(?:[b-zA-Z]|[α-ωΑ-Ω])(?!{_LETTER})"
_OPERATOR = r"(?: ?[+−/*·] ?| - )"
_COEFFICIENT = re.compile(rf"(?![xkKMσ]\b|pp\b){_LETTER}|√| ?(?:sin|cos|tan|ln|log|exp|sqrt)\b ?[(α-ω²]")
_ISOTOPE = re.compile(r"[A-Z][a-z]?\b(?<![KM])")  # or 16S
_TERM_BEFORE = re.compile(rf"(?:(?:{_VARIABLE}[²³]?|[α-ω]|[^\W\d]\)){_OPERATOR}|√\(?|sqrt\()\Z")
_TERM_AFTER = re.compile(rf"{_OPERATOR}\(?(?:{_VARIABLE}|[α-ω√]|(?:sin|cos|exp|sqrt)\b)")
_IN_EXPRESSION_BEFORE = re.compile(r"(?:[+−\-/*·×{]|\w\()\s?\Z")
_IN_EXPRESSION_AFTER = re.compile(rf"\s?(?:[+−\-/*·×}}(\\]|(?!σ){_VARIABLE})")


def hide(text: str, crystals: bool) -> str:
    """`text`, at the same length, with the digits of indices, groups, compounds and scripts blanked."""
    pattern = _CRYSTAL_NOTATION if crystals else _NOTATION

    def blank(found: re.Match[str]) -> str:
        is_an_error = (
            found[0][0] == "(" and text[: found.start()][-1:].isdigit() and "." in text[: found.start()][-8:]
        )
        return found[0] if is_an_error else re.sub("[0-9]", "_", found[0])

    return pattern.sub(blank, text)


def is_one(found: Measurement, text: str, heading: str, in_formula: bool) -> bool:
    """Whether `found` is part of a symbol or an algebraic expression, as in 2θ or 1 − x, or labels a row.

    Only small whole numbers are. The 2.31 of a fitted y = 2.31x is a result.
    """
    before, written = text[max(0, found.start - 12) : found.start], text[found.start : found.end]
    if re.match(r"10[\^⁻⁰¹²³⁴-⁹]", written) and re.search(r"(?:[×/]\s?|[^\W\d]\W{0,2} [(\[])\Z", before):
        return not before.rstrip("×/ ")[-1:].isdigit()  # a scale in a heading, as in "strain (10⁻⁴)"
    digits = written.lstrip("-−–+")
    if not digits.replace("\u2009", "").isdigit():
        return False
    if _INDEX_HEADING.fullmatch(heading):
        return True
    is_constant = len(digits) == 1 or digits in ("10", "100", "180")
    if found.unit and not (
        in_formula and is_constant and len(found.unit[0]) == 1 and text[found.end :][:1].isalpha()
    ):
        return False
    if not is_constant:
        return len(digits) <= 3 and bool(_ISOTOPE.match(text, found.end))
    if _COEFFICIENT.match(text, found.end) or _TERM_AFTER.match(text, found.end):
        return True
    if _TERM_BEFORE.search(before + found.sign):
        return True
    is_a_term = _IN_EXPRESSION_BEFORE.search(before) or _IN_EXPRESSION_AFTER.match(text, found.end)
    return in_formula and bool(is_a_term or (found.sign and before.rstrip()[-1:].isalnum()))
