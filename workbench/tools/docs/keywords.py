"""Keyword extraction: a question's search terms, without stop words, and its FTS5 query."""

import re
import string
import unicodedata

from workbench.tools.stop_words import STOP_WORDS, word_set

_STOP_WORDS = STOP_WORDS | word_set(
    """
    after and because before cannot didn doesn don instead isn mean meaning means no not or t tell way
    """
)
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul, where spaces do not mark off the words
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f"
_RUN = re.compile(f"[{UNSPACED}]+")
_LINE_END_HYPHEN = re.compile(r"(?<=[^\W\d_])[-‐\u00ad]\n[ \t]*(?=[^\W\d_])|\u00ad")
_WORD = re.compile(r"[^\W_]+(?:[_.\-/]+[^\W_]+)*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_MOST = 64


def terms(question: str) -> list[str]:
    """The telling words, in lower case. A name such as `panda_server.cfg` stays whole."""
    words = _WORD.findall(_in_pairs(question))
    acronyms = set() if question.isupper() else {word for word in words if len(word) > 2 and word.isupper()}
    telling = (word.lower() for word in words if word in acronyms or word.lower() not in _STOP_WORDS)
    return list(dict.fromkeys(telling))[:_MOST]


def replaced(question: str, new_words: dict[str, str]) -> str:
    return " ".join(_WORD.sub(lambda word: new_words.get(word[0].lower(), word[0]), question).split())


def keyword_query(question: str) -> str:
    """An FTS5 query for any of the telling words. A compound counts as a phrase and as its parts."""
    whole = terms(question) or [word.lower() for word in _WORD.findall(question)[:_MOST]]
    parts = [part for word in whole for part in terms(re.sub(r"[\W_]+", " ", word))]
    joined = [word.replace("-", "") for word in whole if word.replace("-", "").isalpha()]
    return " OR ".join(f'"{word}"' for word in list(dict.fromkeys(whole + parts + joined))[: 2 * _MOST])


def identifiers(question: str) -> list[str]:
    """Words that can only be names from a program, and so must be matched to the letter."""
    pattern = r"[^\W_]_+[^\W_]|[a-z]{2}[A-Z][a-z]|^[a-z][A-Z][a-z]|^\d{4,}$"
    return [word.lower() for word in _WORD.findall(_RUN.sub(" ", question)) if re.search(pattern, word)]


def look_alikes(question: str) -> list[str]:
    """Acronyms that spell a common word, as DID does. Only their capitals tell them from it."""
    words = [] if question.isupper() else _WORD.findall(question)
    return [word for word in words if len(word) > 2 and word.isupper() and word.lower() in _STOP_WORDS]


def near_spellings(word: str) -> set[str]:
    """The words that differ from `word` by a letter dropped, added or changed, or by two that are swapped."""
    splits = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    letters = ["", *string.ascii_lowercase]
    edited = {head + new + tail[old:] for head, tail in splits for new in letters for old in (0, 1)}
    return edited | {head + tail[1::-1] + tail[2:] for head, tail in splits}


def inner_words(text: str) -> str:
    """Words that a split at spaces misses: in `maxWorkers`, CO₂, unspaced scripts, and across a line's hyphen."""
    pieces = (_HUMP.split(word) for word in re.findall(r"[A-Za-z]{4,60}", text))
    found = [" ".join(words) for words in pieces if len(words) > 1 and words[-1] != "DA"]
    whole = re.sub(f"(?<=[{UNSPACED}])\n(?=[{UNSPACED}])", "", dehyphenated(text))
    respelled = _in_pairs(re.sub(r"[⁰¹²³⁴-⁹]+", r" \g<0>", whole))
    written = set(re.findall(r"\w+", text))
    found += [word for word in re.findall(r"\w+", respelled) if word not in written]
    return " ".join([*found, *re.findall("[\u3400-\u9fff]", text)])  # one Han character can be a word


def dehyphenated(text: str) -> str:
    return _LINE_END_HYPHEN.sub("", text)


def _in_pairs(text: str) -> str:
    """`text` in its plainest characters, and each run of an unspaced script as overlapping pairs (bigrams)."""

    def pairs(run: re.Match[str]) -> str:
        letters = "".join(filter(str.isalnum, run[0]))
        return f" {' '.join(letters[at : at + 2] for at in range(max(1, len(letters) - 1)))} "

    return _RUN.sub(pairs, unicodedata.normalize("NFKC", text))
