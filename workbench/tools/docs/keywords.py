"""The words of a question that are worth searching for."""

import re

_COMMON = frozenset(
    """a about after all also am an and any are as at be because been before being but by can cannot could d
    did didn do does doesn doing don for from get gets getting got had has have he her here his how i if in
    instead into is isn it its just ll m may me mean meaning means might much must my need no not of on one
    or our please re s she should so some still t tell than that the their them then there these they this
    those to too us ve very want was way we were what when where whether which while who whom whose why will
    with would you your""".split()  # noqa: SIM905 (a list of one word a line would hide the module)
)
_WORD = re.compile(r"[^\W_]+(?:[_.\-/]+[^\W_]+)*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_MOST = 64


def terms(question: str) -> list[str]:
    """The telling words, in lower case. A name such as `panda_server.cfg` stays whole."""
    words = _WORD.findall(question)
    acronyms = [] if question.isupper() else [word for word in words if len(word) > 2 and word.isupper()]
    telling = (word.lower() for word in words if word in acronyms or word.lower() not in _COMMON)
    return list(dict.fromkeys(telling))[:_MOST]


def without(question: str, unwanted: set[str]) -> str:
    return " ".join(_WORD.sub(lambda word: "" if word[0].lower() in unwanted else word[0], question).split())


def keyword_query(question: str) -> str:
    """An FTS5 query for any of the telling words. A compound counts as a phrase and as its parts."""
    whole = terms(question) or [word.lower() for word in _WORD.findall(question)[:_MOST]]
    parts = [part for word in whole for part in terms(re.sub(r"[\W_]+", " ", word))]
    return " OR ".join(f'"{word}"' for word in list(dict.fromkeys(whole + parts))[: 2 * _MOST])


def identifiers(question: str) -> list[str]:
    """Words that can only be names from a program, and so must be matched to the letter."""
    pattern = r"[^\W_]_+[^\W_]|[a-z]{2}[A-Z][a-z]|^[a-z][A-Z][a-z]|^\d{4,}$"
    return [word.lower() for word in _WORD.findall(question) if re.search(pattern, word)]


def inner_words(text: str) -> str:
    """The words inside camelCase names, so that "max workers" finds `maxWorkers`."""
    pieces = (_HUMP.split(word) for word in re.findall(r"[A-Za-z]{4,60}", text))
    return " ".join(" ".join(words) for words in pieces if len(words) > 1 and words[-1] != "DA")
