"""The log files of a simulated job, in the pilot's format, with the noise that real ones have."""

import datetime
import json
from typing import Any

_HARMLESS = (
    "TNetXNGFile::WriteTObject ERROR   Directory root://storage.example//sim/input.root is not writable"
)
_TRACEBACK = (
    'Traceback (most recent call last):\n  File "analysis.py", line 3, in <module>\n    import selection\n'
)
_CRASH = """\
TrackFitter          INFO    fitting 412 seeds
CoreDumpSvc          FATAL   Caught signal 11 (Segmentation fault) in algorithm TrackFitter
#0 0x00007f31a2c41d10 in TrackFitter::extrapolate(Surface const*) at TrackFitter.cxx:218
#1 0x00007f31a2c42a77 in TrackFitter::execute() at TrackFitter.cxx:96
EventLoopMgr         FATAL   Failed to execute the event loop"""


def files(job: dict[str, Any]) -> dict[str, str]:
    """The content of each file by its path in the tarball. A job whose pilot vanished has none."""
    code = job.get("piloterrorcode")
    if job["jobstatus"] != "finished" and not code:
        return {}
    if code == 1377:
        return {"pilotlog.txt": _pilot_log(job)}
    output = ["This is the output of a simulated job.", _HARMLESS]
    output += [f"EventLoopMgr         INFO    done processing event {100 * n}" for n in range(1, 30)]
    endings = {1305: _CRASH, 1150: "ConditionsSvc        INFO    waiting for a lock on geometry.db", 1235: ""}
    if job.get("exeerrorcode") == 1:
        output, endings[1305] = output[:1], f"{_TRACEBACK}{job['exeerrordiag']}"
    output.append(endings.get(code or 0, "EventLoopMgr         INFO    finished"))
    report = {"exitCode": job.get("exeerrorcode", 0), "exitMsg": job.get("exeerrordiag", "OK")}
    return {
        "pilotlog.txt": _pilot_log(job),
        "payload.stdout": "\n".join(output) + "\n",
        "payload.stderr": "",
        "jobReport.json": json.dumps(report, indent=2),
        "memory_monitor_output.txt": _memory(job),
        "workDir/runargs.py": "maxEvents = 3000\n",
    }


def _failure(job: dict[str, Any]) -> list[tuple[str, str]]:
    diag = job["piloterrordiag"]
    transfer = (
        "failed to transfer_files() using copytool=rucio .. skipped; error=error code: 1137, message: Failed to "
        f"stage-out file\ndetails: upload to {job['computingsite']}_DATADISK failed\n"
        f"Details: [ERROR] {diag.partition(', ')[2]}"
    )
    said = {
        1137: [("INFO", "finished pid=4242 exit_code=0 state=finished"), ("WARNING", transfer)],
        1150: [
            ("INFO", "files were last touched 7260 s ago"),
            ("CRITICAL", f"pilot has decided to kill looping job {job['pandaid']}"),
        ],
        1235: [("WARNING", diag)],
        1305: [
            ("WARNING", f"main payload execution returned non-zero exit code: {job.get('transexitcode')}")
        ],
        1377: [("CRITICAL", "CVMFS is not alive: /cvmfs/atlas.cern.ch did not answer within 60 s")],
    }
    return said.get(job["piloterrorcode"], [])


def _pilot_log(job: dict[str, Any]) -> str:
    opening = [
        ("INFO", f"simulated pilot starting job {job['pandaid']} on {job['wn']}"),
        ("DEBUG", "environment: PANDA_AUTH_TOKEN=simulated-0123456789 X509_USER_PROXY=/tmp/x509up_u1000"),
        ("INFO", "proxy identity: /DC=example/OU=Users/CN=Simulated User"),
        ("ERROR", "could not read the machine features (ignored)"),
    ]
    if job["piloterrorcode"] != 1377:
        opening += [("INFO", "stage-in finished"), ("INFO", "payload execution command: Reco_tf.py")]
        opening += [("INFO", f"monitor loop #{number}: job is running") for number in range(1, 40)]
    closing = [
        ("INFO", "will create archive job.log.tgz using timeout=90 s"),
        ("INFO", "executing command: tar"),
    ]
    records = [*opening, *_failure(job), *closing]
    start, step = datetime.datetime.fromisoformat(job["starttime"]), job["durationsec"] / len(records)
    return "".join(
        f"{start + datetime.timedelta(seconds=number * step):%Y-%m-%d %H:%M:%S},000 | {level:<8} | {message}\n"
        for number, (level, message) in enumerate(records)
    )


def _memory(job: dict[str, Any]) -> str:
    steps, rows = job["durationsec"] // 60, ["Time\tnprocs\tpss\trss"]
    leaks = job["piloterrorcode"] == 1235
    for step in range(steps + 1):
        pss = int(job["maxpss"] * min(1, (step + 1) / 6) * (0.55 + 0.45 * step / steps if leaks else 1))
        rows.append(f"{1_773_100_000 + 60 * step}\t9\t{pss}\t{int(pss * 1.04)}")
    return "\n".join(rows) + "\n"
