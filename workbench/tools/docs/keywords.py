"""Keyword extraction: a question's search terms, without stop words, and its FTS5 query."""

import re

from workbench.tools.stop_words import STOP_WORDS, word_set

_STOP_WORDS = STOP_WORDS | word_set(
    """
    after and because before cannot didn doesn don instead isn mean meaning means no not or t tell way
    """
)
_WORD = re.compile(r"[^\W_]+(?:[_.\-/]+[^\W_]+)*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_MOST = 64


def terms(question: str) -> list[str]:
    """The telling words, in lower case. A name such as `panda_server.cfg` stays whole."""
    words = _WORD.findall(question)
    acronyms = [] if question.isupper() else [word for word in words if len(word) > 2 and word.isupper()]
    telling = (word.lower() for word in words if word in acronyms or word.lower() not in _STOP_WORDS)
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
