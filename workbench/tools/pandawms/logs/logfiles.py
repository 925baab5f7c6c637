"""Classifies a job's log files (pilot, payload, memory and so on) by name, or else by content."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

MAX_BYTES = 8 * 2**30  # of logs unpacked from one archive, or downloaded as one file
_MOST_NAMED = 40

# The first of a record's lines, in the formats of pilots 2 and 3 and of pilot 1.
PILOT_PREFIX = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[,.]\d+)?(?: \| [A-Z]+ *\||\| *\d+\|)")

MEMORY_HEADER = re.compile(r'(?im)^(?=.*\btime\b)(?=.*\bpss\b)[a-z_\t ,;"]+\r?$')

# In the order in which they are searched.
_ROLES = [
    (role, re.compile(pattern))
    for role, pattern in [
        ("pilot", r"pilotlog.*\.txt$|pilot\.?log$"),
        ("payload", r"(payload|athena)[._]stdout(\.txt)?$"),
        ("payload", r"(payload|athena)[._]stderr(\.txt)?$|^log\.(?!tgz|tar)\w+$|^tmp\.std(out|err)\.[\w-]+$"),
        ("setup", r"setup\.std(out|err)(\.txt)?$"),
        ("report", r"(jobreport|payload_error_report)\.json$"),
        ("remote", r"remotefileslog.*\.txt$|remote_open\.std(out|err)(\.txt)?$"),
        ("transfer", r"stage(in|out)log\.txt$"),
        ("memory", r"memory_monitor_output.*\.txt$"),
    ]
]

# Code and settings hold error messages that nobody printed, and data hold none.
_NOT_A_LOG = re.compile(
    r"\.(?:pyc?|c?sh|c|cc|cpp|cxx|h|hpp|xml|json|ya?ml|toml|cfg|conf|ini|md|html|csv|pickle|pkl|db|so|a|o|pem|h5"
    r"|root|png|pdf|zip|tgz|tar|gz|bz2|xz)(?:\.\d+)?$|^core(?:\.\d+)?$|^makefile$|^x509|^\."
)
_NAMED_LIKE_A_LOG = re.compile(r"\.(?:log|out|err|stdout|stderr|[oe]\d+)$")


@dataclass(frozen=True)
class LogFile:
    name: str  # as evidence cites it
    path: Path
    role: str  # "any" if neither its name nor its content says


def role_of(name: str) -> str | None:
    return _match(name)[1]


def may_be_a_log(name: str) -> bool:
    return not _NOT_A_LOG.search(PurePosixPath(name).name.lower())


def named_like_a_log(name: str) -> bool:
    return bool(_NAMED_LIKE_A_LOG.search(name.lower()))


def listed(label: str, names: list[str]) -> list[str]:
    """A note that names files, if there are any."""
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return [f"{label}: {', '.join(names[:_MOST_NAMED])}{more}."] if names else []


def search_order(name: str) -> tuple[int, int, str]:
    return _match(name)[0], name.count("/"), name


def _match(name: str) -> tuple[int, str | None]:
    base = PurePosixPath(name).name.lower()
    known = ((position, role) for position, (role, pattern) in enumerate(_ROLES) if pattern.search(base))
    return next(known, (len(_ROLES), None))


def is_html(head: bytes) -> bool:
    start = head[:1000].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    return bool(re.match(rb"(<\?xml[^>]*>\s*|<!--[^>]*>\s*)*+<(!doctype html|html|head|body|title)\b", start))


def log_file(name: str, path: Path) -> LogFile:
    with path.open("rb") as file:
        head = file.read(2**16).decode("utf-8-sig", "replace")
    role = role_of(name)
    if role is None and any(PILOT_PREFIX.match(line) for line in head.splitlines()):
        role = "pilot"
    if role is None and MEMORY_HEADER.search(head[:2000]):
        role = "memory"
    return LogFile(name, path, role or "any")
