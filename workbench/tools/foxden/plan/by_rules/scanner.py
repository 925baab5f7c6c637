"""The tokenizer for questions. At each position, the longest match wins."""

import bisect
import itertools
import re
from collections.abc import Iterator

from workbench.tools.foxden.node.catalogue import ALIASES, BEAMLINE_NAMES, Catalogue
from workbench.tools.foxden.node.columns import Column
from workbench.tools.foxden.plan.by_rules import english, periods, quantities
from workbench.tools.foxden.plan.by_rules.english import pattern
from workbench.tools.foxden.plan.by_rules.tokens import Role, Token
from workbench.tools.foxden.search.words import key, words

_ATOM = re.compile(r"[^\W_]+(?:\.\d+)?")
_BREAK = re.compile(r"[,;]|[.?!:]\s| - ")
_LONGEST_PHRASE = 9
_QUOTED = re.compile(r'"([^"]+)"|`([^`]+)`|(?<!\w)\'([^\']+)\'(?!\w)')
_IDENTIFIER = re.compile(r"/beamline=\S+|https?://\S+")
_DESTINATION = re.compile(r"(?:in)?to\s+(?:\.{1,2}|~)?/(?!beamline=)\S*", re.IGNORECASE)
_BEAMLINE = re.compile(r"(?:bl|id)?[\s_-]?\d{1,2}(?:-?[a-z]\d?)?(?![^\W_])", re.IGNORECASE)
_ANNOUNCES = re.compile(r"(?i)\b(?:beam\s?lines?|bl|station|hutch)\W*$")
_OF_PLACE = re.compile(r"(?i)\b(?:at|on|from|or|and)\s$")
_LONGEST_DID = 500
_TRUTH = re.compile(r"\s*+(?:=+|:|is|set to|flag)?\s*(?:(true|yes)|false)\b", re.IGNORECASE)
_VAGUE = pattern(r"(high|low)(?:er)? (?:beam )?(energy|energies|temperatures?|pressures?)")
_COUNT = rf"\d+|{'|'.join(english.NUMBERS)}"
_EXTREME = pattern(
    rf"(?:top )?(?:(?P<before>{_COUNT}) )?(?P<word>highest|largest|greatest|lowest|smallest|hottest|warmest|coldest"
    rf"|most recent(?:ly)?|latest|(?<=the\s)last|newest|oldest|earliest)(?: (?P<after>{_COUNT}))?"
)
_FIRST = pattern(rf"(?:first|top) ({_COUNT})|(?<=the\s)first")
_SORTED = pattern(r"(?:sort|sorted|order|ordered|rank|ranked)(?: them| these| those)? by")
_FIELD_OF_EXTREME = dict.fromkeys(["hottest", "warmest", "coldest"], "temperature")
_FIELD_OF_EXTREME |= dict.fromkeys(["most", "last", "latest", "newest", "oldest", "earliest"], "date")
_FIELD_NAMES = {
    **ALIASES,
    "principal investigator": "pi",
    "investigator": "pi",
    "creator": "pi",
    "who": "pi",
    "beam time request": "btr",
    "btrs": "btr",
    "pis": "pi",
    "temp": "temperature",
    "photon energy": "beam_energy",
    "x-ray energy": "beam_energy",
    "bl": "beamline",
    "operando": "in_situ",
    "processed": "derived",
    "observed": "observed_property",
}
_IDIOMS = [
    (pattern("(?:room|ambient) temp(?:erature)?"), "temperature", {">=": 18, "<=": 27}, "18 to 27 °C"),
    (pattern("ex ?situ|exsitu"), "in_situ", False, ""),
    (pattern("white beam"), "beam_energy", {"exists": False}, "having no beam energy"),
]
_GRAMMAR: list[tuple[re.Pattern[str], Role, str | None]] = [
    (english.IDLE, "filler", None),
    (english.DOWNLOAD, "intent", "download"),
    (english.PROCESS, "intent", "process"),
    (english.NEGATION, "not", None),
    (english.OR, "or", None),
    (english.AND, "and", None),
    (re.compile("[,&+]"), "and", None),
    (re.compile("[/|]"), "or", None),
    (re.compile("!="), "not", None),
    (re.compile(r"[.?!;]|-(?=\s)"), "stop", None),
]


def tidy(question: str) -> str:
    """The question with plain punctuation and without contractions."""
    text = question.translate(str.maketrans("’‘“”–—−‑º", "''\"\"----°")).replace("℃", "°C")
    text = re.sub(r"(?i)n't\b|(?<=\b(?:is|do))nt\b|(?<=\b(?:are|was|did))nt\b|(?<=\bwere)nt\b", " not", text)
    return " ".join(re.sub(r"(?i)(?<=\w)'(?:s|re|ve|d|ll|m)\b", "", text).split())


class Scanner:
    def __init__(self, text: str, catalogue: Catalogue) -> None:
        self._text, self._catalogue = text, catalogue
        self._named: Column | None = (
            None  # the field that was mentioned last, until a term on another follows
        )
        known = {**{name: name for name in catalogue.columns}, **_FIELD_NAMES}
        self._fields = {key(name): field for name, field in known.items() if field in catalogue.columns}
        # What depends on the whole question is found once, and not at each word.
        self._wishes = [found.end() for found in english.WISH.finditer(text)]
        self._beings = [-1, *(found.start() for found in english.BEING.finditer(text))]
        self._breaks = [*(found.start() for found in _BREAK.finditer(text)), len(text)]
        self._every = found.end() if (found := english.EVERY.search(text)) else len(text)
        self._descending = re.search("(?i)descending|decreasing|reverse", text) is not None

    def tokens(self) -> list[Token]:
        found, position = [], 0
        while position < len(self._text):
            readings = [] if self._text[position] == " " else self._readings(position)
            if token := max(filter(None, readings), key=lambda reading: reading.end, default=None):
                found.append(token)
                if token.role == "field" or (token.role == "term" and self._is_number(token.field)):
                    self._named = self._catalogue.columns[token.field]
                elif token.role in ("term", "stop") and not self._awaits_number(found):
                    self._named = None
            position = token.end if token else position + 1
        return found

    def _awaits_number(self, found: list[Token]) -> bool:
        """As in "the temperature of lysozyme is below 10"."""
        mentions = (token for token in reversed(found) if self._named and token.field == self._named.name)
        last = next(mentions, None) if self._named else None
        return last is not None and last.role == "field" and self._is_number(last.field)

    def _is_number(self, field: str) -> bool:
        return field in self._catalogue.columns and self._catalogue.columns[field].kind == "number"

    def _readings(self, start: int) -> Iterator[Token | None]:
        """Every way to read the text at `start`. Of two that are equally long, the earlier is taken."""
        yield self._literal(start)
        yield periods.period(self._text, start, self._catalogue)
        yield from self._fixed(start)
        yield self._order(start)
        yield self._beamline(start)
        yield self._field(start)
        measured = self._named if self._named and self._named.kind == "number" else None
        quantity = quantities.quantity(self._text, start, self._catalogue, measured, self._field)
        phrase, vague = self._phrase(start), self._vague(start)
        yield from (quantity, phrase) if measured else (phrase, quantity)
        yield vague
        yield self._word(start)

    def _ends(self, start: int) -> list[int]:
        """Where a phrase that starts here could end, longest first."""
        if not _ATOM.match(self._text, start):
            return []
        limit = self._breaks[bisect.bisect_left(self._breaks, start)]
        atoms = itertools.islice(_ATOM.finditer(self._text, start, limit), _LONGEST_PHRASE)
        return [atom.end() for atom in atoms][::-1]

    def _is_wished(self, start: int) -> bool:
        """Whether a wish comes before `start`, with no form of "to be" after it."""
        wishes = bisect.bisect_right(self._wishes, start)
        being = self._beings[bisect.bisect_left(self._beings, start) - 1]
        return wishes > 0 and self._wishes[wishes - 1] > being

    def _literal(self, start: int) -> Token | None:
        if quoted := _QUOTED.match(self._text, start):
            return Token("term", start, quoted.end(), "keywords", quoted[quoted.lastindex or 0], "sample")
        if destination := _DESTINATION.match(self._text, start):
            note = f"“{destination[0]}” was not followed: files go to the configured folder."
            return Token("filler", start, destination.end(), note=note)
        if not (identifier := _IDENTIFIER.match(self._text, start)):
            return None
        known = (
            end
            for end in range(min(len(self._text), start + _LONGEST_DID), start, -1)
            if self._text[start:end] in self._catalogue.row_of
        )
        end = next(known, identifier.end())
        end = identifier.end() if self._text[end : identifier.end()].strip(".,;?!") else end
        return Token("term", start, end, "did", self._text[start:end], "did")

    def _fixed(self, start: int) -> Iterator[Token]:
        for wording, role, value in _GRAMMAR:
            if match := wording.match(self._text, start):
                yield Token(role, start, match.end(), value=value)
        if (match := english.DONE.match(self._text, start)) and self._is_wished(start):
            yield Token("intent", start, match.end(), value="download" if match["download"] else "process")
        if (match := english.BUT.match(self._text, start)) and self._every <= start:
            yield Token("not", start, match.end())
        for wording, field, condition, meaning in _IDIOMS:
            if field in self._catalogue.columns and (match := wording.match(self._text, start)):
                note = meaning and f"“{match[0]}” was taken as {meaning}."
                yield Token("term", start, match.end(), field, condition, field, note)

    def _order(self, start: int) -> Token | None:
        if match := _FIRST.match(self._text, start):
            return Token("order", start, match.end(), value=(None, _count(match[1] or "1")))
        if match := _SORTED.match(self._text, start):
            return Token("order", start, match.end(), value=("-" if self._descending else "", None))
        if not (match := _EXTREME.match(self._text, start)):
            return None
        word = match["word"].lower().split()[0]
        sign = "" if word in ("lowest", "smallest", "coldest", "oldest", "earliest") else "-"
        limit = _count(match["before"] or match["after"] or "1")
        return Token("order", start, match.end(), _FIELD_OF_EXTREME.get(word, ""), (sign, limit))

    def _beamline(self, start: int) -> Token | None:
        announced = english.preceding(_ANNOUNCES, self._text, start)
        for match in filter(None, (wording.match(self._text, start) for wording in (_BEAMLINE, _ATOM))):
            given = re.sub(r"^bl|[\s_-]", "", match[0].lower())
            if given.isdigit() and not announced:
                continue
            if given == "fast" and not (announced or match[0].isupper() or self._is_place(match)):
                continue
            if name := self._catalogue.beamline(given) or BEAMLINE_NAMES.get(given):
                return Token("term", start, match.end(), "beamline", name, "beamline")
            if match.re is _BEAMLINE and (announced or given.startswith("id")):
                return Token("term", start, match.end(), "beamline", given, "beamline")
        return None

    def _is_place(self, word: re.Match[str]) -> bool:
        """As in "ceria at fast" and "the fast beamline", but not "from fast scans"."""
        after = self._text[word.end() : word.end() + 20]
        following = re.match(r"\s*([^\W_]*)", after.lower())
        if following and following[1] in ("beamline", "station", "hutch"):
            return True
        ends = not following or following[1] in ("", "in", "or", "and", "from", "with", "above", "below")
        return ends and english.preceding(_OF_PLACE, self._text, word.start()) is not None

    def _field(self, start: int) -> Token | None:
        for end in self._ends(start)[-4:]:
            text = self._text[start:end]
            if (field := self._fields.get(key(text))) and text.lower() not in english.NOUNS | {"did"}:
                if self._catalogue.columns[field].kind != "flag":
                    return Token("field", start, end, field)
                truth = _TRUTH.match(self._text, end)
                return Token(
                    "term", start, truth.end() if truth else end, field, not truth or bool(truth[1]), field
                )
        return None

    def _vague(self, start: int) -> Token | None:
        match = _VAGUE.match(self._text, start)
        field = match and self._fields.get(key(match[2]))
        return Token("field", start, match.end(), field, match[1].lower()) if match and field else None

    def _phrase(self, start: int) -> Token | None:
        """The longest run of words that some dataset's metadata hold."""
        for end in self._ends(start):
            text = self._text[start:end]
            if (
                all(atom.lower() in english.FILLER for atom in _ATOM.findall(text))
                or key(text) == "highenergy"
            ):
                continue
            # In "CeO2 calibration" the second word is a field, though some samples are called ceo2-calib.
            if " " in text and any(self._is_flag(word) for word in text.split()):
                continue
            if found := self._catalogue.phrase(text, self._catalogue.prose):
                return self._term(start, end, text, set(found))
        return None

    def _is_flag(self, word: str) -> bool:
        field = self._fields.get(key(word))
        return field is not None and self._catalogue.columns[field].kind == "flag"

    def _term(self, start: int, end: int, text: str, fields: set[str]) -> Token:
        if self._named and self._named.name in fields and not self._named.name.startswith("sample"):
            fields = {self._named.name}
        topic = "sample" if any(name.startswith("sample") for name in fields) else min(fields)
        field = topic if len(fields) == 1 and topic != "sample" else "keywords"
        return Token("term", start, end, field, text, "btr" if topic == "pi" else topic)

    def _word(self, start: int) -> Token | None:
        if not (atom := _ATOM.match(self._text, start)):
            return None
        word, end, prose = atom[0], atom.end(), self._catalogue.prose
        if english.is_plain(word):
            return Token("filler", start, end)
        if word.endswith("s") and len(word) > 3 and (found := self._catalogue.phrase(word[:-1], prose)):
            return self._term(start, end, word[:-1], set(found))
        # A word that only one field's name has stands for that field: nozzle, for nozzle_temperature.
        if len(fields := [name for name in self._catalogue.columns if key(word) in words(name)]) == 1:
            return Token("field", start, end, fields[0])
        if found := self._catalogue.phrase(word, prose, prefix=True):
            return self._term(start, end, word, set(found))
        return Token("unknown", start, end)


def _count(text: str) -> int:
    return english.NUMBERS.get(text.lower()) or max(int(text), 1)
