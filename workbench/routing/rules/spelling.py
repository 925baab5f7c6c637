"""Reads a word that was typed in a hurry."""

import re
from collections.abc import Collection


def meant(word: str, known: Collection[str]) -> str | None:
    """The one known word that is a single slip from `word`: a letter missed or added, or two swapped.

    A changed letter or number too often makes another real word or name, so it is not taken for a slip.
    """
    from rapidfuzz.distance import OSA

    if len(word) < 4 or word in known:
        return None
    near = [
        each
        for each in known
        if len(each) > 4
        and each[0] == word[0]
        and OSA.distance(word, each, score_cutoff=1) == 1
        and (len(each) != len(word) or sorted(each) == sorted(word))
        and re.findall(r"\d+", each) == re.findall(r"\d+", word)
    ]
    return near[0] if len(near) == 1 else None
