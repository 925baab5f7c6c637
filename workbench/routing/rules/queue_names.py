"""Finds the name of a PanDA queue in a question by its look, or among the known names."""

import enum
import re
from collections import defaultdict
from collections.abc import Iterable

from workbench.routing.rules import spelling
from workbench.text import closest

_WORD = re.compile(r"(?<![\w$%./-])[A-Za-z][A-Za-z0-9]*(?:[_-][A-Za-z0-9]+)*(?![\w/=(]|\.\w)")
# Large sites, and the endings that sites give their queues.
_SITE = re.compile(
    r"(?:AGLT2|ARNES|BEIJING|BNL|BOINC|CERN|CSCS|CYFRONET|DESY|FZK|GOEGRID|GRIF|HPC2N|IFAE|IFIC|IN2P3|INFN"
    r"|JINR|LRZ|MPPMU|MWT2|NERSC|NET2|NIKHEF|OU_OSCER|PRAGUELCG2|RAL|SARA|SIGNET|SLAC|SWT2|TACC|TOKYO"
    r"|TRIUMF|UKI|UNIBE|UNIGE|VEGA|WUPPERTAL)(?:[_-].*)?|ANALY_.*|.*[_-](?:[MSU]CORE|LCG2|T[123]|VP|V?HIMEM"
    r"|PTEST)(?:[_-].*)?"
)
# A configuration key looks much like a queue's name.
_SETTING = re.compile(
    r"(?:^|_)(?:MAX|MIN|URL|USE|CAP|LIMIT|TIMEOUT|PANDA|JEDI|CONF\w*|JOBS?|KEY|TOKEN|DIR|PATH|HOME"
    r"|WORKBENCH|THRESHOLD|LENGTH|RATIO|PER|AUTH|PROXY|MARGIN|QUEUE|SITE)(?:_|$)"
)
_NOT_A_NAME = re.compile(
    r"(?:PANDA|BIGPANDA|JEDI|CRIC|ATLAS|FOXDEN|CHESS|WMS|PQS?|UPS|[MSU]CORE|GPUS?|CPUS?|HPCS?|FIFO|JSON|API"
    r"|ID|OK|RSS|RAM|VO|MAXRSS|MAXTIME|MAXWDIR|ONLINE|OFFLINE|BROKEROFF|TEST|US|UK|DDM|DB|URL|IAM|IDDS|MCP"
    r"|FAST|QM2|SMB|FMB|PIPOXS|T[0-3]|TIER-?\d|[KMGT]B)"
)
_QUEUE_WORD = r"(?:queue|site|pq|computing ?site)"


class Certainty(enum.IntEnum):
    CAPITALS = 0  # any word in capitals
    SHAPED = 1  # like a queue's name
    SITE = 2  # a site, which may be meant as a place
    SURE = 3  # called a queue, or shaped like those of a known site


def likeliest(text: str) -> tuple[str, Certainty]:
    """The name, which is empty if there is none, and how certain it is."""
    rated = [(match[0], rating) for match in _WORD.finditer(text) if (rating := _rate(match)) is not None]
    return max(rated, key=lambda candidate: candidate[1], default=("", Certainty.CAPITALS))


def _rate(match: re.Match[str]) -> Certainty | None:
    word, upper, text = match[0], match[0].upper(), match.string
    if _NOT_A_NAME.fullmatch(upper) or _SETTING.search(upper):
        return None
    before = text[max(0, match.start() - 30) : match.start()].lower()
    after = text[match.end() : match.end() + 12].lower()
    introduced = re.search(rf"\b{_QUEUE_WORD}(?: called| named)?[ :=]+['\"`]?$", before)
    called = introduced or re.match(rf"['\"`]? {_QUEUE_WORD}\b", after)
    if _SITE.fullmatch(upper):
        return Certainty.SURE if called or not word.isalpha() else Certainty.SITE
    in_capitals = not text.isupper() and len(word) > 2 and re.match(r"[A-Z][A-Z0-9]", word)
    if called and (in_capitals or re.search(r"_|\d", word)):
        return Certainty.SURE
    if in_capitals:
        return Certainty.SHAPED if re.search(r"[_-]", word) else Certainty.CAPITALS
    # An ordinary word counts only where nothing else fits, as in "is queue pic online?".
    opens = re.search(rf"(?:^|\b(?:is|of|about|for) ){_QUEUE_WORD} $", before)
    closes = re.fullmatch(r"\W*(?:(?:on|off)line\W*)?", after)
    return Certainty.SHAPED if opens and closes and word.lower() not in ("status", "limits") else None


def index(queues: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From pairs of a queue and its site: each name in lower case, and each part that only one site's name has."""
    sites, parts = defaultdict(list), defaultdict(set)
    for queue, site in queues:
        sites[site or queue].append(queue)
    names = {}
    for site, members in sites.items():
        place = site if len(members) > 1 else members[0]
        names[site.lower()] = place
        for part in re.split(r"[_-]", site.lower()):
            parts[part].add(place)
    unique = {part: places.pop() for part, places in parts.items() if len(places) == 1 and len(part) > 2}
    unique = {part: place for part, place in unique.items() if not _NOT_A_NAME.fullmatch(part.upper())}
    return unique | names | {queue.lower(): queue for members in sites.values() for queue in members}


def among(words: list[str], text: str, known: dict[str, str]) -> tuple[str, str]:
    """Which of `words` names a place, and that place. One that only seems to is passed on, to be told so."""
    if word := next((word for word in words if word in known), None):
        return word, known[word]
    for word in words:
        if meant := spelling.meant(word, known):
            return word, known[meant]
        name = re.escape(word)
        placed = rf"(?:errors|failures|jobs|rate|failing|problems) at {name}\b|^is {name} (?:down|up|ok|o(?:n|ff)line)$"
        if re.search(placed, text) or (len(word) > 4 and closest(word, known, 82)):
            return word, word
    return "", ""
