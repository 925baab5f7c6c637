"""Word matching that ignores case, accents, separators and plurals: `ti6al4v` finds `Ti-6Al-4V`."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping

Words = tuple[str, ...]

_LETTERS = str.maketrans(
    {"α": " alpha ", "β": " beta ", "γ": " gamma ", "δ": " delta ", "μ": "u", "ø": "o", "ł": "l", "æ": "ae"}
)
_HUMP = re.compile("(?<=[a-z]{2})(?=[A-Z][a-z])")  # PowderDiffraction, but not SrTiO3
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_SPELLINGS = {
    "aluminum": "aluminium",
    "cesium": "caesium",
    "fiber": "fibre",
    "haematite": "hematite",
    "sulphur": "sulfur",
    "std": "standard",
    "stds": "standard",
    "xtal": "crystal",
    "mechanically": "mechanical",
    "tensile": "tension",
    "welded": "weld",
    **dict.fromkeys(["printed", "printing"], "print"),
    **dict.fromkeys(["calib", "calibrant"], "calibration"),
    **dict.fromkeys(["tested", "testing"], "test"),
    **dict.fromkeys(["compressive", "compressed"], "compression"),
    **dict.fromkeys(["tomo", "tomogram", "tomographic"], "tomography"),
    **dict.fromkeys(["radiograph", "radiographic"], "radiography"),
}


def fold(text: str) -> str:
    """`text` in lower case and without accents."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_LETTERS)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@functools.lru_cache(maxsize=4096)
def words(text: str) -> Words:
    """The words and numbers of `text`, each in one standard spelling."""
    singular = map(_singular, _WORD.findall(fold(_HUMP.sub(" ", text))))
    return tuple(_SPELLINGS.get(word, word) for word in singular)


def key(text: str) -> str:
    """What all spellings of `text` have in common."""
    return "".join(words(text))


def _singular(word: str) -> str:
    if len(word) < 5 or word[-1] != "s" or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    return word[:-2] if word.endswith(("sses", "shes", "ches", "xes")) else word[:-1]


def holds(text: Words, wanted: str, *, prefix: bool = False) -> bool:
    """Whether some run of whole words spells the key `wanted`. With `prefix`, the last word may go on."""
    for start in range(len(text)):
        spelt = ""
        for word in text[start:]:
            spelt += word
            if spelt == wanted or (prefix and spelt.startswith(wanted)):
                return True
            if not wanted.startswith(spelt):
                break
    return False


def variants(phrase: Words, synonyms: Mapping[str, Iterable[str]]) -> set[str]:
    """The key of `phrase`, and the keys that it has with one run of its words replaced by a synonym."""
    found = {"".join(phrase)}
    for start in range(len(phrase)):
        for end in range(start + 1, min(start + 8, len(phrase)) + 1):
            for other in synonyms.get("".join(phrase[start:end]), ()):
                found.add("".join((*phrase[:start], other, *phrase[end:])))
    return found
