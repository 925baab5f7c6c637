"""Finds many phrases in a log of any size, in one pass and in constant memory."""

import functools
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from workbench.calls.recorder import check_stop

CHUNK = 2**20
KEPT = 20  # of each phrase, the first and the last so many places are kept
_MOST_VECTORISED = 60
_REACH = 400  # bytes either side of a phrase that decide whether its line is harmless


@dataclass(frozen=True)
class Hit:
    offset: int
    line: int


def scan(path: Path, phrases: Iterable[str], harmless: Callable[[str], bool]) -> dict[str, list[Hit]]:
    """Where each phrase occurs, in order, leaving out the lines that are `harmless`."""
    wanted = tuple(sorted(set(phrases)))
    if not wanted:
        return {}
    matcher = _matcher(wanted)
    harmless = functools.lru_cache(maxsize=1024)(harmless)  # noisy logs repeat themselves
    first: defaultdict[str, list[Hit]] = defaultdict(list)
    last: defaultdict[str, deque[Hit]] = defaultdict(lambda: deque(maxlen=KEPT))
    for chunk in _chunks(path):
        for index, places in matcher.places(chunk.data).items():
            phrase = wanted[index]
            first[phrase] += islice(chunk.hits(places, harmless), KEPT - len(first[phrase]))
            if len(first[phrase]) == KEPT:
                last[phrase].extend(reversed(list(islice(chunk.hits(reversed(places), harmless), KEPT))))
    return {
        phrase: sorted({*hits, *last[phrase]}, key=lambda hit: hit.offset) for phrase, hits in first.items()
    }


def count_lines(path: Path) -> int:
    """The number of the file's last line."""
    total, ends_line = 0, True
    with path.open("rb") as file:
        while data := file.read(CHUNK):
            total, ends_line = total + _newlines(data), data.endswith(b"\n")
    return total + (not ends_line)


class _Matcher:
    """Finds every occurrence of every phrase, also where two overlap.

    The library uses vector instructions, three to ten times as fast, only for a few dozen phrases and only if it
    may skip overlaps. So such automata find the places, and an exact one looks again at just those.
    """

    def __init__(self, phrases: tuple[str, ...]) -> None:
        from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

        encoded = [phrase.encode() for phrase in phrases]
        size = math.ceil(len(encoded) / math.ceil(len(encoded) / _MOST_VECTORISED))
        groups = [encoded[start : start + size] for start in range(0, len(encoded), size)]
        self._quick = [BytesAhoCorasick(group, MatchKind.LeftmostFirst) for group in groups]
        self._exact = BytesAhoCorasick(encoded, implementation=Implementation.DFA)
        self._longest = max(map(len, encoded))

    def places(self, data: bytes) -> dict[int, list[int]]:
        """For each phrase that occurs, by its index, where it starts."""
        spans = [
            (start, end) for quick in self._quick for _, start, end in quick.find_matches_as_indexes(data)
        ]
        found: defaultdict[int, set[int]] = defaultdict(set)
        for start, end in spans if len(spans) < len(data) // 1000 else [(0, len(data))]:
            for index, place, _ in self._exact.find_matches_as_indexes(
                data[start : end + self._longest], True
            ):
                found[index].add(start + place)
        return {index: sorted(places) for index, places in found.items()}


_matcher = functools.lru_cache(maxsize=16)(_Matcher)


def _newlines(data: bytes, start: int = 0, end: int | None = None) -> int:
    return int(
        np.count_nonzero(np.frombuffer(data, np.uint8)[start:end] == 10)
    )  # far quicker than bytes.count


@dataclass
class _Chunk:
    """Part of a file. It owns `data[start:end]`; the margins let phrases and lines cross its edges."""

    data: bytes
    offset: int  # of data[0] in the file
    start: int
    end: int
    line: int  # the number of the line that holds data[start]

    def hits(self, places: Iterable[int], harmless: Callable[[str], bool]) -> Iterator[Hit]:
        data, known, line = self.data, self.start, self.line
        for place in places:
            if not self.start <= place < self.end:
                continue
            before = data[max(0, place - _REACH) : place].rpartition(b"\n")[2]
            after = data[place : place + _REACH].partition(b"\n")[0]
            if not harmless((before + after).decode("utf-8", "replace").strip("\ufeff\r")):
                line += _newlines(data, known, place) if place >= known else -_newlines(data, place, known)
                known = place
                yield Hit(self.offset + place, line)


def _chunks(path: Path) -> Iterator[_Chunk]:
    margin, position, line = 1024, 0, 1
    with path.open("rb", buffering=0) as file:
        while True:
            check_stop()
            offset = file.seek(max(0, position - margin))
            start = position - offset
            data = file.read(start + CHUNK + margin)
            end = min(len(data), start + CHUNK)
            if end <= start:
                return
            yield _Chunk(data, offset, start, end, line)
            line += _newlines(data, start, end)
            position = offset + end
