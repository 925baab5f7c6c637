"""Decides the diagnosis from a job's record and its logs. Status and error code outrank any text."""

import dataclasses
from collections.abc import Callable
from typing import Any

from workbench.text import one_line
from workbench.tools.pandawms.diagnose import code_table, findings, rules
from workbench.tools.pandawms.diagnose.code_table import Code
from workbench.tools.pandawms.diagnose.diagnosis import Diagnosis
from workbench.tools.pandawms.diagnose.error_fields import (
    FINAL_STATES,
    ReportedError,
    errors_of,
    most_telling,
)
from workbench.tools.pandawms.diagnose.findings import DECISIVE, Finding
from workbench.tools.pandawms.diagnose.rules import Rule, RuleBook
from workbench.tools.pandawms.logs import memory
from workbench.tools.pandawms.logs.excerpts import TRACEBACK, ending, reason_in
from workbench.tools.pandawms.logs.logfiles import LogFile, listed

# Given the roles that are wanted: the logs, and notes on any that could not be had.
Fetch = Callable[[set[str]], tuple[list[LogFile], list[str]]]


def of_job(title: str, record: dict[str, Any], fetch: Fetch) -> Diagnosis:
    job = record["job"]
    status, errors = job.get("jobstatus"), errors_of(job)
    if status == "finished":
        return Diagnosis(title, "No failure: the job finished successfully.", failed=False, record=record)
    if status not in FINAL_STATES and not errors:
        cause = f"No failure so far: the job's state is {status}. Its logs appear once it has ended."
        return Diagnosis(title, cause, failed=False, record=record)
    book = rules.load()
    code = code_table.look_up(errors[0].source, errors[0].code) if errors else None
    roles = findings.roles_to_read(code, book)
    logs, notes = fetch(roles | ({"memory"} if _may_be_memory(code, errors) else set()))
    blank = Diagnosis(title, "", failed=status not in ("closed", "cancelled"), notes=notes, record=record)
    return _weigh(blank, logs, book, code, errors)


def of_logs(title: str, logs: list[LogFile], given: int | None, notes: list[str]) -> Diagnosis:
    if given == 0:
        return Diagnosis(title, "No failure: the code is 0, which outranks any error text.", failed=False)
    source = "transform" if given and given < 1000 else "pilot"
    code = code_table.look_up(source, given) if given else None
    empty = [log.name for log in logs if _is_blank(log)]
    if len(empty) == len(logs) and not code:
        cause = f"Nothing can be told, because the log is empty: {', '.join(empty)}."
        advice = "Fetch the log again. A job that was killed before it wrote anything is explained in its batch log."
        return Diagnosis(title, cause, advice=advice, notes=notes)
    blank = Diagnosis(title, "", failed=True if code else None, notes=notes + listed("Empty", empty))
    return _weigh(blank, logs, rules.load(), code, [])


def _is_blank(log: LogFile) -> bool:
    return log.path.stat().st_size < 4096 and not log.path.read_bytes().strip(b"\xef\xbb\xbf\0 \t\r\n")


def reading(errors: list[ReportedError], book: RuleBook) -> Code:
    """What a job's errors mean, going by its record alone."""
    code = code_table.look_up(errors[0].source, errors[0].code)
    return _refined(code, _rule_for_message(most_telling(errors).diag, code, book))


def _weigh(
    blank: Diagnosis, logs: list[LogFile], book: RuleBook, code: Code | None, errors: list[ReportedError]
) -> Diagnosis:
    found = findings.search(logs, book, _rules_from_message(code, errors))
    notes = list(blank.notes)
    if code is None:
        stated = findings.stated_code(found)
        if stated == 0 and not blank.record:
            cause = "No failure: the pilot's summary reports error code 0, which outranks any error text."
            return dataclasses.replace(blank, cause=cause, failed=False, files=[log.name for log in logs])
        if number := stated or findings.implied_code(found):
            code = code_table.look_up("pilot", number)
            notes += (
                [f"The log itself reports code {number}."]
                if stated
                else [f"No code is recorded; {number} is inferred from the evidence."]
            )
    best = findings.best_first(found, code)
    if code is None and not _decisive(best) and (blank.record or any(log.role == "pilot" for log in logs)):
        best = best if blank.record else []
    result = dataclasses.replace(
        blank,
        evidence=[finding.evidence() for finding in best],
        reported=[{**vars(e), "meaning": code_table.look_up(e.source, e.code).meaning} for e in errors],
        notes=notes,
        files=[log.name for log in logs],
    )
    result = _with_cause(result, best, book, code, errors) if code else _without_code(result, best)
    return _with_bindings(result, logs, book, code, errors)


def _decisive(best: list[Finding]) -> bool:
    return bool(best) and best[0].rule.rank >= DECISIVE


def _with_cause(
    result: Diagnosis, best: list[Finding], book: RuleBook, code: Code, errors: list[ReportedError]
) -> Diagnosis:
    telling = most_telling(errors) if errors else None
    from_log = best[0].rule if best and best[0].rule.cause and _may_refine(best[0].rule, code) else None
    from_record = _rule_for_message(telling.diag, code, book) if telling else None
    rule = from_log or from_record or (best[0].rule if best and _may_refine(best[0].rule, code) else None)
    meant = _refined(code, rule)
    sentences = [meant.meaning]
    if best and best[0].rule.name != "payload-exit":
        sentences.append(f"The log says: {_sentence(result.evidence[0].key_text)}")
    if reason := next((item for item in result.evidence[1:] if item.rule == "remote-open-reason"), None):
        sentences.append(f"{reason.file} says: {_sentence(reason.key_text)}")
    if any(finding.rule.name == "set-up-exit" for finding in best) and not from_log:
        meant = code_table.look_up("pilot", 1110)
        sentences[0] = meant.meaning
    restates = telling is not None and telling is errors[0] and code.known and len(sentences) > 1
    if telling and telling.diag and not restates:
        sentences.append(f"The {telling.source} reported: {_sentence(telling.diag)}")
    notes = result.notes
    if result.files and not any(finding.rule.name != "payload-exit" for finding in best):
        notes = [*notes, f"No evidence of the cause was found in {', '.join(result.files)}."]
    elif not best:
        notes = [*notes, "There is no evidence from a log: this rests on the job's record alone."]
    return dataclasses.replace(
        result,
        cause=" ".join(sentences),
        failed=result.failed is not False,
        code=code.code,
        source=code.source,
        kind=code.kind,
        owner=meant.owner,
        retry=meant.retry,
        advice=meant.advice,
        notes=notes,
    )


def _without_code(result: Diagnosis, best: list[Finding]) -> Diagnosis:
    if _decisive(best):
        rule, said = best[0].rule, f"The log says: {_sentence(result.evidence[0].key_text)}"
        # Owner and advice are borrowed from the nearest code: a transfer's, the pilot's or the payload's.
        transfer = "transfer" in rule.kinds
        nearest = 1324 if transfer else 1319 if best[0].role == "pilot" else 1305
        meant = _refined(code_table.look_up("pilot", nearest), rule)
        cause = f"{rule.cause or ('A transfer failed.' if transfer else 'The job met a fatal error.')} {said}"
        return dataclasses.replace(
            result, cause=cause, failed=True, owner=meant.owner, retry=meant.retry, advice=meant.advice
        )
    if result.record:
        status = result.job.get("jobstatus")
        cause = (
            f"The cause is unknown: the job is {status}, but has no error code, and no log shows a failure."
        )
        return dataclasses.replace(
            result, cause=cause, advice="Read the batch log that the job's page links to."
        )
    cause = "No evidence of a failure was found."
    if best:
        cause = (
            "No sure cause was found. The log has error messages, but successful jobs print such lines too."
        )
    return dataclasses.replace(result, cause=cause, advice="If the job did fail, give its pilot error code.")


def _with_bindings(
    result: Diagnosis, logs: list[LogFile], book: RuleBook, code: Code | None, errors: list[ReportedError]
) -> Diagnosis:
    """Adds where a looping payload hung, and the memory series where memory may be the cause."""
    output = next((log for log in logs if log.role == "payload"), None)
    if code and code.code == 1150 and output and (last := ending(output, book.is_harmless)):
        result = dataclasses.replace(result, evidence=[*result.evidence[:1], last, *result.evidence[1:2]])
    series = next((log for log in logs if log.role == "memory"), None)
    if series and (code is None or _may_be_memory(code, errors)):
        limit = memory.printed_limit(logs, [error.diag for error in errors])
        table = memory.read_series(series.path)
        unread = [f"{series.name} has no rows with plain whole numbers under Time and PSS."]
        notes = result.notes + (unread if table is None else [])
        return dataclasses.replace(result, memory=table, memory_limit_mb=limit, notes=notes)
    return result


def _may_be_memory(code: Code | None, errors: list[ReportedError]) -> bool:
    signs = (e.code == 137 or "bad_alloc" in e.diag or "memory" in e.diag.lower() for e in errors)
    return code is not None and (code.kind in ("memory", "kill") or any(signs))


def _may_refine(rule: Rule, code: Code) -> bool:
    """The code decides the class of failure. Text may only sharpen it, unless the code says next to nothing."""
    return rule.is_about(code) or code.kind in ("payload", "unknown") or rule.rank > 90


def _refined(code: Code, rule: Rule | None) -> Code:
    if rule is None:
        return code
    return dataclasses.replace(
        code,
        meaning=rule.cause or code.meaning,
        owner=rule.owner or code.owner,
        retry=rule.retry or code.retry,
        advice=rule.advice or code.advice,
    )


def _rule_for_message(diag: str, code: Code, book: RuleBook) -> Rule | None:
    fitting = (
        rule
        for rule in book.rule
        if "record" in rule.files
        and (rule.is_about(code) or (rule.is_general and _may_refine(rule, code)))
        and any(phrase in diag for phrase in rule.find)
        and rule.accepts(diag)
    )
    return max(fitting, key=lambda rule: rule.rank, default=None)


def _rules_from_message(code: Code | None, errors: list[ReportedError]) -> list[Rule]:
    """Part of the general search: the log may hold the record's message, or name the code."""
    if code is None or code.source != "pilot" or code.kind == "payload":
        return []
    phrases = [f"error code: {code.code}"]
    diag = errors[0].diag.partition("\n")[0] if errors else ""
    phrases += [part.strip()[:60] for part in (diag, diag.partition(": ")[2]) if len(part.strip()) >= 15]
    unless = r"pilot error code:|error \d+/\d+:"
    rule = {"name": "reported-message", "find": phrases, "files": "pilot", "unless": unless, "rank": 49}
    return [Rule.model_validate(rule)]


def _sentence(text: str) -> str:
    lines = text.split("\n")
    line = one_line(lines[reason_in(lines, 0)] if TRACEBACK in text else text, 400)
    return line if line.endswith((".", "…")) else f"{line}."
