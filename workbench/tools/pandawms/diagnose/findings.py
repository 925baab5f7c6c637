"""Matches the rules against log files, to find the error code and the lines that are its evidence."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from workbench.tools.pandawms.diagnose import code_table
from workbench.tools.pandawms.diagnose.code_table import Code
from workbench.tools.pandawms.diagnose.error_fields import GENERIC_CODES
from workbench.tools.pandawms.diagnose.rules import Rule, RuleBook
from workbench.tools.pandawms.logs.excerpts import Evidence, Excerpt
from workbench.tools.pandawms.logs.logfiles import LogFile
from workbench.tools.pandawms.logs.scan import scan

DECISIVE = 50  # from this rank up, a finding shows by itself that the job failed
_FATAL = 60
_SURE = 70
_MOST_EVIDENCE = 6
_STRAY = ("error", "exception", "complaint", "pilot-error", "set-up-complaint", "last-touched")
_NEAR = 20  # lines within which an error is taken to have led to the fatal message after it

# What the pilot says about the outcome. These lines name no cause, so they are not evidence.
_STATEMENT = Rule(name="statement", find=("pilotErrorCodes = [", "pilot error code:", "error 1/"), lines=1)
# No process exits with a status above 255, so this is the pilot's code. It is all that the end of a log may hold.
_EXIT = Rule(
    name="exit",
    find=("exit code=1", "exit code: 1", "exit code 1", "exit_code=1"),
    lines=1,
    pattern=re.compile(r"exit.code[=: ]{1,2}(1\d{3})\b"),
)
_PAYLOAD_RAN = Rule(
    name="payload ran",
    find=(
        "payload execution command",
        "main payload execution",
        "finished pid=",
        "exceeded the memory limit",
    ),
)
_STATED_CODE = re.compile(r"pilotErrorCodes = \[(\d{4})|pilot error code: (\d{1,4})\b|error 1/\d+: (\d{4})")
_TRANSFER_CODE = re.compile(r"error code: (\d{4}), message:")
_SIGNAL = re.compile(r"caught signal: (SIG\w+)")
_PAYLOAD_KINDS = ("payload", "setup", "container", "output", "unknown")
_OPEN_KINDS = ("payload", "unknown")


@dataclass(frozen=True)
class Finding:
    rule: Rule
    excerpt: Excerpt

    @property
    def role(self) -> str:
        return self.excerpt.log.role

    @property
    def named_code(self) -> int | None:
        """The code that the record itself gives or stands for."""
        if named := _TRANSFER_CODE.search(self.excerpt.text):
            return int(named[1])
        if self.rule.implies and (signal := _SIGNAL.search(self.excerpt.text)):
            codes = (code for code in code_table.table().values() if code.acronym == signal[1])
            return next((code.code for code in codes), self.rule.implies)
        return self.rule.implies

    def evidence(self) -> Evidence:
        return self.excerpt.evidence(self.rule.name, self.rule.lines)


def search(logs: Iterable[LogFile], book: RuleBook, extra: Iterable[Rule] = ()) -> list[Finding]:
    """Every match of every rule, by file and then by line."""
    findings = []
    for log in logs:
        rules = [rule for rule in (*book.rule, *extra) if log.role in rule.files or _fits_any_log(log, rule)]
        rules += [_STATEMENT, _EXIT, _PAYLOAD_RAN] if log.role in ("pilot", "any") else []
        # A report may be one long line, which a harmless part must not hide.
        harmless = (lambda line: False) if log.role == "report" else book.is_harmless
        hits = scan(log.path, (phrase for rule in rules for phrase in rule.find), harmless)
        found = []
        for rule in rules:
            for hit in (hit for phrase in rule.find for hit in hits.get(phrase, ())):
                excerpt = Excerpt(log, hit, with_next=rule.with_next)
                if rule.accepts(excerpt.text):
                    found.append((hit.offset, Finding(rule, excerpt)))
        findings += [finding for _, finding in sorted(found, key=lambda pair: pair[0])]
    return findings


def _fits_any_log(log: LogFile, rule: Rule) -> bool:
    return log.role == "any" and not {"pilot", "payload", "report"}.isdisjoint(rule.files)


def roles_to_read(code: Code | None, book: RuleBook) -> set[str]:
    """Which of a job's files can hold evidence for `code`."""
    if code is None or code.kind == "unknown":
        return {"pilot", "payload", "setup", "report", "remote", "transfer"}
    if code.kind == "server":
        return set()
    roles: set[str] = {role for rule in book.rule if rule.is_about(code) for role in rule.files}
    roles |= {"payload", "setup", "report"} if code.kind in _PAYLOAD_KINDS else set()
    return roles | {"pilot"} | ({"payload"} if code.code == 1150 else set())


def stated_code(findings: list[Finding]) -> int | None:
    """The pilot's last word on its primary code; 0 if it says that there was no error."""
    statements = (f.excerpt.text for f in reversed(findings) if f.rule is _STATEMENT)
    stated = next(filter(None, map(_STATED_CODE.search, statements)), None)
    exits = (
        f.rule.pattern.search(f.excerpt.text)
        for f in reversed(findings)
        if f.rule is _EXIT and f.rule.pattern
    )
    stated = stated or next(exits, None)
    return int(stated[stated.lastindex or 0]) if stated else None


def implied_code(findings: list[Finding]) -> int | None:
    """The code that the first real failure stands for."""
    standing = _without_statements(_without_recovered(findings))
    # A message of middling rank, such as the kernel's, may be about something else, so it comes last.
    standing.sort(key=lambda finding: DECISIVE <= finding.rule.rank < _SURE)
    codes = [code for finding in standing if (code := finding.named_code)]
    # A payload that exits with an error only shows the effect of whatever else went wrong with it.
    if codes and codes[0] in GENERIC_CODES:
        return next(filter(_stops_payload, codes), codes[0])
    return codes[0] if codes else None


def _without_recovered(findings: list[Finding]) -> list[Finding]:
    """If the payload ran, then whatever went wrong in fetching its inputs was overcome."""
    ran = max((f.excerpt.line for f in findings if f.rule is _PAYLOAD_RAN), default=0)

    def recovered(finding: Finding) -> bool:
        kind = code_table.look_up("pilot", finding.named_code or 0).kind
        fetching = kind in ("stage-in", "catalogue", "transfer") or "stage-in" in finding.rule.kinds
        return fetching and finding.role == "pilot" and finding.excerpt.line < ran

    return [finding for finding in findings if not recovered(finding)]


def _stops_payload(code: int) -> bool:
    return code_table.look_up("pilot", code).kind in ("memory", "disk", "time")


def best_first(findings: list[Finding], code: Code | None) -> list[Finding]:
    """The findings that bear on `code`, one for each record."""
    findings = _without_statements(findings if code else _without_recovered(findings))
    findings = _undecided(findings) if code is None else _bearing_on(findings, code)
    open_question = code is None or code.kind in _OPEN_KINDS
    fatal = [f.excerpt for f in findings if f.rule.rank >= DECISIVE or f.rule.name == "consequence"]

    def score(finding: Finding) -> int:
        rule, points = finding.rule, finding.rule.rank
        if points < DECISIVE and rule.name != "consequence" and _leads_to(finding.excerpt, fatal):
            points = _FATAL if rule.cause else min(points + 10, DECISIVE - 1)
        if code and (named := _TRANSFER_CODE.search(finding.excerpt.text)) and int(named[1]) != code.code:
            points -= 40  # an earlier transfer that was retried, or that of the log itself
        return points + (200 if code and not open_question and rule.is_about(code) else 0)

    if any(finding.rule.rank >= DECISIVE for finding in findings):
        # Beside a sure cause, an error line that did not lead up to it is noise. But the payload's first one
        # may be what a bare "fatal" much later is about, so it is kept, below that.
        bare = not any(finding.rule.cause for finding in findings if finding.rule.rank >= DECISIVE)
        errors = (f for f in findings if f.rule.name == "error" and _leads_to(f.excerpt, fatal, math.inf))
        first = next(errors, None) if bare and open_question else None
        findings = [
            f for f in findings if f.rule.name not in _STRAY or f is first or _leads_to(f.excerpt, fatal)
        ]
    chosen: list[Finding] = []
    for finding in sorted(findings, key=score, reverse=True):
        if not any(_repeats(finding.excerpt, other.excerpt) for other in chosen):
            chosen.append(finding)
        if len(chosen) == _MOST_EVIDENCE:
            break
    return chosen


def _without_statements(findings: list[Finding]) -> list[Finding]:
    summaries = ("pilotErrorDiags = [", "pilot error diag:")
    return [
        finding
        for finding in findings
        if all(finding.rule is not own for own in (_STATEMENT, _EXIT, _PAYLOAD_RAN))
        and not any(summary in finding.excerpt.text[:300] for summary in summaries)
    ]


def _undecided(findings: list[Finding]) -> list[Finding]:
    """With no code, a pilot's or set-up's log counts only where it shows a failure outright."""
    findings = [f for f in _in_the_failed_step(findings) if f.rule.is_general or f.rule.rank >= DECISIVE]
    if any(finding.rule.rank >= DECISIVE for finding in findings):
        return findings
    return [finding for finding in findings if finding.role not in ("pilot", "setup")]


def _bearing_on(findings: list[Finding], code: Code) -> list[Finding]:
    def only(keep: Callable[[Finding], bool]) -> list[Finding]:
        return [finding for finding in findings if keep(finding)]

    if code.kind == "unknown":
        return only(lambda f: f.rule.is_general or f.rule.rank >= DECISIVE)
    if code.kind in _PAYLOAD_KINDS:
        # The pilot's own complaints say nothing about why a payload failed.
        relevant = only(lambda f: f.rule.is_about(code) or (f.rule.is_general and not _pilots_own(f)))
        relevant = relevant or only(lambda f: f.rule.is_general)
        return relevant if code.kind in ("setup", "container") else _in_the_failed_step(relevant)
    specific = only(lambda f: f.rule.is_about(code))
    if specific or code.kind in ("server", "kill"):
        return specific
    return only(lambda f: f.rule.is_general and f.role in ("pilot", "any"))


def _pilots_own(finding: Finding) -> bool:
    return finding.role == "pilot" and finding.rule.rank <= DECISIVE


def _in_the_failed_step(findings: list[Finding]) -> list[Finding]:
    """Set-up prints alarming lines even when it succeeds, and if it failed the payload never ran."""
    if any(finding.rule.name == "set-up-exit" for finding in findings):
        return [finding for finding in findings if finding.role != "payload"]
    if all(finding.role == "setup" for finding in findings):
        return findings
    return [finding for finding in findings if finding.role != "setup"]


def _leads_to(excerpt: Excerpt, fatal: list[Excerpt], within: float = _NEAR) -> bool:
    return any(other.log is excerpt.log and 0 < other.line - excerpt.line <= within for other in fatal)


def _repeats(one: Excerpt, other: Excerpt) -> bool:
    if one.log is not other.log:
        return False
    overlap = one.line <= other.last_line and other.line <= one.last_line
    return overlap or re.sub(r"\d+", "", one.text[:2000]) == re.sub(r"\d+", "", other.text[:2000])
