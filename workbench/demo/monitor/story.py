"""Sample data: three simulated tasks, always the same, with failures to diagnose.

SIM-BOREAL's storage goes down at 14:00, and most jobs there fail in stage-out from then on. One node at SIM-CALDERA
has lost CVMFS. SIM-ATOLL is healthy, but so busy that it has many failures too. A few inputs of the main task crash
the payload wherever they run. A second task is sound, and meets only the sites' faults. A third, a user's, began
within the last hour, and fails everywhere for lack of a module.
"""

import datetime
import random
from typing import Any

TASK_ID, SOUND_TASK_ID, BROKEN_TASK_ID = 47000123, 47000456, 47000789
START = datetime.datetime(2026, 3, 10)
OUTAGE = START + datetime.timedelta(hours=14)
NOW = START + datetime.timedelta(hours=32)  # from when "the last hours" are counted
BAD_QUEUE, BAD_NODE = "SIM-BOREAL", "wn017.caldera.example"
MEMORY_LIMIT_KB = 16_384_000
_FIRST_ID = 7_100_000_001
_NAMES = {
    TASK_ID: "mc26.simulated.recon",
    SOUND_TASK_ID: "mc26.simulated.simul",
    BROKEN_TASK_ID: "user.simulated.ntuples",
}
_SHARES = {"SIM-ATOLL": 50, BAD_QUEUE: 17, "SIM-CALDERA": 15, "SIM-DELTA": 10, "SIM-ESKER": 8}

# What the record of each kind of failure holds.
_FAILURES: dict[str, dict[str, Any]] = {
    "stage-out": {
        "piloterrorcode": 1137,
        "piloterrordiag": "Failed to stage-out file: mc26:AOD.{task}._{number:06}.pool.root.1 to {queue}_DATADISK, "
        "Server responded with an error: [3005] no write pool is online (destination)",
    },
    "cvmfs": {"piloterrorcode": 1377, "piloterrordiag": "CVMFS is not responding"},
    "crash": {
        "piloterrorcode": 1305,
        "piloterrordiag": "Failed to execute payload",
        "transexitcode": "65",
        "exeerrorcode": 65,
        "exeerrordiag": "RAWtoALL got a SIGSEGV signal (exit code 139) in event {number}07",
    },
    "memory": {
        "piloterrorcode": 1235,
        "piloterrordiag": f"job has exceeded the memory limit 17{{number:06}} kB > {MEMORY_LIMIT_KB} kB",
    },
    "looping": {"piloterrorcode": 1150, "piloterrordiag": "Looping job killed by pilot"},
    "heartbeat": {"jobdispatchererrorcode": 100, "jobdispatchererrordiag": "lost heartbeat : {end}"},
}
_NO_MODULE = {
    "piloterrorcode": 1305,
    "piloterrordiag": "Failed to execute payload",
    "transexitcode": "1",
    "exeerrorcode": 1,
    "exeerrordiag": "ModuleNotFoundError: No module named 'selection'",
}
_BACKGROUND = {"memory": 0.015, "looping": 0.007, "heartbeat": 0.013}

# The task's first jobs are one of each kind, so that examples can name them.
EXAMPLE_JOBS = {kind: _FIRST_ID + number for number, kind in enumerate([*_FAILURES, "finished"])}


def jobs(inputs: int = 3000) -> list[dict[str, Any]]:
    """Every attempt at each of the task's inputs."""
    chance = random.Random(26)
    made: list[dict[str, Any]] = []
    waiting = [
        (number, 1, START + datetime.timedelta(hours=chance.uniform(0, 24))) for number in range(inputs)
    ]
    for number, attempt, start in waiting:
        example = list(EXAMPLE_JOBS)[number] if attempt == 1 and number < len(EXAMPLE_JOBS) else None
        job = _job(chance, _FIRST_ID + len(made), number, attempt, start, example)
        made.append(job)
        if job["jobstatus"] == "failed" and attempt < job["maxattempt"]:
            waiting.append((number, attempt + 1, datetime.datetime.fromisoformat(job["endtime"])))
    return made


def other_jobs() -> list[dict[str, Any]]:
    """The jobs of the two other tasks, which are still running and have not been retried."""
    chance, made = random.Random(27), []
    for taskid, total, minutes in [(SOUND_TASK_ID, 3800, 32 * 60), (BROKEN_TASK_ID, 70, 50)]:
        for number in range(total):
            end = NOW - datetime.timedelta(minutes=minutes * (1 - (number + 0.5) / total))
            # Input 0 is not one of those that crash.
            job = _job(chance, _FIRST_ID + taskid % 1000 * 10_000 + number, 0, 1, end, None, ends=True)
            job["piloterrordiag"] = job["piloterrordiag"].replace(
                f"{TASK_ID}._000000", f"{taskid}._{number:06}"
            )
            job |= {"jeditaskid": taskid, "reqid": taskid % 100_000, "jobname": f"{_NAMES[taskid]}.{number}"}
            if taskid == BROKEN_TASK_ID and job["wn"] != BAD_NODE:
                start = datetime.datetime.fromisoformat(job["endtime"]) - datetime.timedelta(seconds=240)
                job |= {
                    **_NO_MODULE,
                    "jobstatus": "failed",
                    "starttime": str(start),
                    "durationsec": 240,
                    "jobdispatchererrorcode": 0,
                }
            made.append(job)
    return made


def input_files(job: dict[str, Any]) -> list[dict[str, Any]]:
    number = str(job.get("jobname")).rpartition(".")[2]
    name = f"RDO.{job.get('jeditaskid')}._{number:0>6}.pool.root.1"
    return [{"lfn": name, "scope": "mc26", "type": "input", "status": "ready"}] if number.isdecimal() else []


def _job(
    chance: random.Random,
    pandaid: int,
    number: int,
    attempt: int,
    start: datetime.datetime,
    example: str | None,
    ends: bool = False,
) -> dict[str, Any]:
    """A job that begins at `start`, or that `ends` then."""
    queue = chance.choices(list(_SHARES), list(_SHARES.values()))[0]
    node = f"wn{chance.randrange(1, 41):03}.{queue[4:].lower()}.example"
    if example == "stage-out":
        queue, node, start = BAD_QUEUE, "wn004.boreal.example", OUTAGE
    elif example == "cvmfs" or (not example and queue == "SIM-CALDERA" and chance.random() < 0.15):
        queue, node = "SIM-CALDERA", BAD_NODE  # it fails quickly, so it takes more than its share
    seconds = chance.randrange(60, 180) if node == BAD_NODE else chance.randrange(5400, 9000)
    start -= datetime.timedelta(seconds=seconds if ends else 0)
    end = (start + datetime.timedelta(seconds=seconds)).replace(microsecond=0)
    kind = example or _fate(chance, number, queue, node, end)
    values = {"task": TASK_ID, "number": number, "queue": queue, "end": end}
    failure = {k: v.format(**values) if isinstance(v, str) else v for k, v in _FAILURES.get(kind, {}).items()}
    return {
        "pandaid": pandaid,
        "jeditaskid": TASK_ID,
        "reqid": 61207,
        "jobname": f"mc26.simulated.recon.{number}",
        "jobstatus": "failed" if failure else "finished",
        "computingsite": queue,
        "wn": node,
        "atlasrelease": chance.choice(["Atlas-25.0.40", "Atlas-25.0.41"]),
        "transformation": "Reco_tf.py",
        "produsername": "Simulated User",
        "attemptnr": attempt,
        "maxattempt": 3,
        "actualcorecount": 8,
        "starttime": f"{start:%Y-%m-%d %H:%M:%S}",
        "endtime": str(end),
        "durationsec": seconds,
        "maxpss": 17_000_000 + number if kind == "memory" else chance.randrange(9_000_000, 12_000_000),
        "piloterrorcode": 0,
        "piloterrordiag": "",
        "transexitcode": "0",
        **failure,
    }


def _fate(chance: random.Random, number: int, queue: str, node: str, end: datetime.datetime) -> str:
    if node == BAD_NODE:
        return "cvmfs"
    if number % 150 == 2:
        return "crash"
    if queue == BAD_QUEUE and end >= OUTAGE and chance.random() < 0.92:
        return "stage-out"
    return chance.choices([*_BACKGROUND, "finished"], [*_BACKGROUND.values(), 1 - sum(_BACKGROUND.values())])[
        0
    ]


def task(attempts: list[dict[str, Any]], taskid: int = TASK_ID) -> dict[str, Any]:
    total = len({job.get("jobname") for job in attempts})
    finished = sum(job["jobstatus"] == "finished" for job in attempts)
    status = "finished" if taskid == TASK_ID else "running"
    files = {
        "nfiles": total,
        "nfilesfinished": finished,
        "nfilesfailed": total - finished,
        "nfilesmissing": 0,
    }
    return {
        "jeditaskid": taskid,
        "reqid": 61207 if taskid == TASK_ID else taskid % 100_000,
        "taskname": _NAMES[taskid],
        "username": "Simulated User",
        "status": status,
        "superstatus": status,
        "errordialog": "",
        "corecount": 8,
        "ramcount": 2000,
        "ramunit": "MBPerCore",
        "dsinfo": {**files, "pctfinished": 100 * finished // max(total, 1)},
    }


def queues() -> dict[str, dict[str, Any]]:
    usual = {
        "status": "online",
        "comment": "no exclusion rule applies",
        "state": "ACTIVE",
        "type": "unified",
        "cloud": "SIM",
        "tier": "T2",
        "resource_type": "GRID",
        "corecount": 8,
        "maxtime": 172_800,
        "maxrss": 16_000,
        "maxwdir": 160_000,
        "maxinputsize": 0,
    }
    records = {name: {"name": name, "atlas_site": name[4:], **usual} for name in _SHARES}
    records[BAD_QUEUE] |= {"status": "test", "comment": "excluded automatically: test jobs fail in stage-out"}
    return records
