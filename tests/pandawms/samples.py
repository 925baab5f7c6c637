"""Constructed logs and job records."""

import datetime
from pathlib import Path

from workbench.tools import pandawms

NOISE = ["monitor loop: job is running", "will create archive log.tgz using timeout=90 s"]


def record(message, level="WARNING"):
    return f"2026-01-05 10:00:00,123 | {level:<8} | {message}\n"


def pilot_log(*messages):
    """Twelve ordinary lines, one of them a harmless error, then `messages` from line 13, then more."""
    noise = "".join(record(line, "INFO") for line in NOISE * 5)
    opening = record("could not read machine features", "ERROR") + record("stage-in timeout=300 s", "INFO")
    return opening + noise + "".join(map(record, messages)) + noise


def transfer(code, details):
    head = "failed to transfer_files() using copytool=rucio .. skipped"
    return f"{head}; error=error code: {code}, message: It failed\ndetails: {details}"


def folder(files):
    for name, content in files.items():
        path = Path("job", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path("job")


def diagnose(files, code=None):
    return pandawms.diagnose_log(folder(files), code)


def serve_job(monitor, files=None, **fields):
    monitor.jobs = {1: {"pandaid": 1, "jobstatus": "failed", **fields}}
    monitor.logs = {1: files or {}}


def serve_task(monitor, rows):
    """Serve `rows` as task 5. A row fails if it has a pilot code."""
    start, jobs = datetime.datetime(2026, 1, 5), {}
    for number, row in enumerate(rows, 1):
        end = start + datetime.timedelta(minutes=row.get("minute", number * 7919 % 1440))
        jobs[number] = {
            "pandaid": number,
            "jeditaskid": 5,
            "jobstatus": "failed" if row.get("piloterrorcode") else "finished",
            "computingsite": "A",
            "attemptnr": 1,
            "endtime": str(end),
            **row,
        }
    monitor.jobs, monitor.tasks = jobs, {5: {"jeditaskid": 5, "reqid": 14645, "status": "running"}}
