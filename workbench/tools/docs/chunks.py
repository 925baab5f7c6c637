"""Chunking: splits a document into passages by heading, and each passage into windows for embedding.

A small model reads only a few sentences well, so it is windows that are matched and passages that are shown.
"""

import itertools
import math
import re
import textwrap
from collections.abc import Iterable, Iterator

from workbench.text import one_line
from workbench.tools.docs.passages import Passage
from workbench.tools.docs.readers import Line

VERSION = 2  # raise it whenever reading or cutting changes: every index is then rebuilt
LONGEST = 1500
WINDOW = 400
_LONGEST_HEADER = 600

_ITEM = re.compile(r"\s{0,4}([-*+]|\d+[.)])\s|\|")
_MARKUP = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        # Markup between digits is never simply dropped, which would make one number of two.
        (r"(?:\\ )?:sup(?:erscript)?:(?=`)|(?<=\d)\*\*(?=-?\d)", "^"),
        (r"(?<=\d)\*(?=\d)", "×"),
        (r"(?<=\d)---(?=\d)", "-"),
        (
            r"^[ \t]*\.\. (_.*|(code-block|code|prompt|figure|image|list-table|toctree|contents|tabs)::.*)$",
            "",
        ),
        (r"^[ \t]*:[\w-]+:( .{0,20})?$", ""),  # options of a directive
        (r"^[ \t]*(```|~~~)\w*$|\|br\|", ""),
        (r":\w{1,20}:(?=`)|^[ \t]*\.\. ", ""),
        (r"\s<[^<>\s]{1,300}>`_*", ""),
        (r"\]\([^()\s]{1,300}\)", "]"),
        (r"[-=~^\"'#*+_]{3,}|[`*]|^#+ ", ""),
    ]
]


def cut(lines: Iterable[Line]) -> list[Passage]:
    """Passages of at most `LONGEST` characters, none of which crosses a heading, page or cell."""
    passages = []
    for (heading, section), (following, _) in itertools.pairwise([*_sections(lines), ("", [])]):
        bare = section[0].level and not any(plain(line.text) for line in section[1:])
        if bare and f"{following} > ".startswith(f"{heading} > "):
            continue  # it is found through the sections under it
        # Every piece of a table repeats its header, and so needs room for it.
        header = min(_LONGEST_HEADER, max(len(line.header) for line in section))
        room = LONGEST - header if _size(section) > LONGEST or section[0].header else LONGEST
        for group in _pack(_blocks(section, room), room):
            if kept := _trimmed(group):
                repeated = [kept[0].header[:_LONGEST_HEADER]] if kept[0].header else []
                text = "\n".join([*repeated, *(line.text for line in kept)])
                passages.append(Passage("", heading, text, kept[0].number, kept[-1].number, kept[0].part))
    return passages


def windows(passage: Passage) -> list[str]:
    """The texts that stand for a passage. They leave out the file's name, so renaming embeds nothing."""
    lines = [Line(text, 0) for text in passage.text.split("\n")]
    groups = _pack(_blocks(lines, WINDOW), WINDOW)
    texts = filter(None, (plain("\n".join(line.text for line in group)) for group in groups))
    return [f"{passage.heading[-150:]}: {text}" if passage.heading else text for text in texts]


def plain(text: str) -> str:
    """`text` on one line, without the commonest Markdown and reStructuredText markup."""
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def _sections(lines: Iterable[Line]) -> Iterator[tuple[str, list[Line]]]:
    path: list[tuple[int, str]] = []
    section: list[Line] = []
    for line in lines:
        if section and (line.level or line.part != section[0].part):
            yield " > ".join(title for _, title in path), section
            section = []
        if line.level:
            path = [*(entry for entry in path if entry[0] < line.level), (line.level, _title(line))]
        section.append(line)
    if section:
        yield " > ".join(title for _, title in path), section


def _title(line: Line) -> str:
    return one_line(plain(line.title[:500]), 120)


def _blocks(lines: list[Line], limit: int = LONGEST) -> list[list[Line]]:
    """Paragraphs and list items; those longer than `limit` as single lines, themselves cut if need be."""
    paragraphs: list[list[Line]] = [[]]
    for previous, line in itertools.pairwise([Line("x", 0), *lines]):
        if line.text and (not previous.text or _ITEM.match(line.text)):
            paragraphs.append([])
        paragraphs[-1].append(line)
    blocks = []
    for paragraph in paragraphs:
        if _size(paragraph) <= limit:
            blocks.append(paragraph)
        else:
            blocks += [
                [line._replace(text=piece)] for line in paragraph for piece in _pieces(line.text, limit)
            ]
    return blocks


def _pieces(text: str, limit: int) -> list[str]:
    if len(text) < limit:
        return [text]
    # Wrapping one enormous word takes quadratic time, so it is broken first.
    broken = re.sub(rf"(\S{{{limit - 1}}})|\S+", lambda word: word[0] + " " * bool(word[1]), text)
    return textwrap.wrap(broken, limit - 1, break_on_hyphens=False)


def _pack(blocks: list[list[Line]], limit: int) -> Iterator[list[Line]]:
    """Join neighbouring blocks into groups of about equal size, so that no scrap is left at the end."""
    left = sum(map(_size, blocks))
    group: list[Line] = []
    size = 0
    for block in blocks:
        added = _size(block)
        if group and (size + added > limit or size >= left / math.ceil(left / limit)):
            yield group
            group, left, size = [], left - size, 0
        group += block
        size += added
    if group:
        yield group


def _size(lines: list[Line]) -> int:
    return sum(len(line.text) + 1 for line in lines)


def _trimmed(lines: list[Line]) -> list[Line]:
    """Without the blank lines and rules at either end."""
    last = next(
        (at for at in reversed(range(len(lines))) if re.search(r"[^\W_]", plain(lines[at].text))), None
    )
    if last is None:
        return []
    closing = itertools.takewhile(lambda line: re.search(r"[]})`]", line.text), lines[last + 1 :])
    return [*itertools.dropwhile(lambda line: not line.text, lines[: last + 1]), *closing]
