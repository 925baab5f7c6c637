"""One job through the monitor, and the monitor's ways of failing."""

import json
import os
from pathlib import Path

import pytest

from tests.pandawms.samples import pilot_log, serve_job
from workbench import settings
from workbench.calls import codec
from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID, StandInMonitor
from workbench.demo.services import Response
from workbench.errors import AccessDenied, NotFound, Throttled, Unavailable, UsageError
from workbench.tools import cache, pandawms
from workbench.tools.pandawms import health
from workbench.tools.pandawms.monitor import client

LOOPING = pilot_log("pilot has decided to kill looping job 1")


@pytest.mark.parametrize(
    ("fields", "source", "code", "owner", "words"),
    [
        ({"piloterrorcode": 1152, "piloterrordiag": "no stage-in [x"}, "pilot", 1152, "storage", "Stage-out"),
        ({"piloterrorcode": 1395, "piloterrordiag": "new (fault"}, "pilot", 1395, "pilot", "new (fault"),
        (
            {"piloterrorcode": 1305, "exeerrorcode": 65, "exeerrordiag": "bad tag"},
            "pilot",
            1305,
            "user",
            "bad tag",
        ),
        (
            {"piloterrorcode": 1201, "superrorcode": 9, "superrordiag": "over memory limit"},
            "pilot",
            1201,
            "user",
            "memory",
        ),
        (
            {"piloterrorcode": 1236, "superrorcode": 9, "superrordiag": "node lost"},
            "pilot",
            1236,
            "server",
            "node lost",
        ),
        ({"exeerrorcode": 65, "exeerrordiag": "OK"}, "executor", 65, "user", "error 65"),
        ({"transexitcode": "139"}, "transform", 139, "user", "SIGSEGV"),
        ({"transexitcode": "0", "ddmerrorcode": 200}, "dataservice", 200, "server", "may have been fine"),
        (
            {"transexitcode": "", "superrorcode": 9000, "superrordiag": "held"},
            "supervisor",
            9000,
            "site",
            "held",
        ),
        ({"transexitcode": None, "jobdispatchererrorcode": 100}, "jobdispatcher", 100, "site", "heartbeat"),
        ({"taskbuffererrorcode": 300}, "taskbuffer", 300, "site", "worker ended"),
        ({"brokerageerrorcode": 100}, "brokerage", 100, "server", "queue"),
        (
            {
                "jobstatus": "closed",
                "piloterrorcode": 1144,
                "taskbuffererrorcode": 100,
                "taskbuffererrordiag": "reassigned by JEDI",
            },
            "taskbuffer",
            100,
            "server",
            "did not fail",
        ),
        ({}, None, None, None, "unknown"),
    ],
)
def test_with_no_log_the_eight_sources_are_weighed(monitor, fields, source, code, owner, words):
    serve_job(monitor, **fields)
    found = pandawms.diagnose_job(1)
    assert (found.source, found.code, found.owner, found.evidence) == (source, code, owner, [])
    assert words in found.cause
    assert found.notes


def test_a_finished_job_has_not_failed_whatever_its_log_says(monitor):
    serve_job(monitor, {"payload.stdout": "FATAL oops\n"}, jobstatus="finished")
    found = pandawms.diagnose_job(1, "payload.stdout")
    assert (found.failed, found.code, found.evidence) == (False, None, [])


def test_a_saved_record_is_diagnosed_like_a_fetched_one():
    Path("job.json").write_text(json.dumps({"pandaid": 1, "jobstatus": "failed", "piloterrorcode": 1151}))
    assert pandawms.diagnose_log("job.json").kind == "stage-in"


def test_only_the_logs_that_matter_are_fetched_and_only_once(monitor):
    files = {"pilotlog.txt": LOOPING, "payload.stderr": "", "core.1": "x", "setup.stderr": "x"}
    serve_job(monitor, files, piloterrorcode=1150)
    first = pandawms.diagnose_job(1)
    assert [r.path for r in monitor.requests if "media" in r.path] == ["/media/1/pilotlog.txt"]
    monitor.requests.clear()
    assert pandawms.diagnose_job(1).to_dict() == first.to_dict()
    assert first.simulated and not monitor.requests


def test_a_live_job_is_asked_for_again(monitor):
    serve_job(monitor, jobstatus="running")
    assert pandawms.diagnose_job(1).failed is False
    serve_job(monitor, piloterrorcode=1150)
    assert pandawms.diagnose_job(1).code == 1150


def test_two_monitors_do_not_share_a_cache(monitor, monkeypatch):
    serve_job(monitor)
    pandawms.job(1)
    with StandInMonitor() as other, pytest.raises(NotFound):
        monkeypatch.setenv("WORKBENCH_PANDA_URL", other.url)
        pandawms.job(1)


def test_a_named_file_is_found_in_a_folder_and_an_absent_one_is_reported(monitor):
    files = {"pilotlog.txt": LOOPING, "workDir/my run.log": "a\nFATAL bad cut\n"}
    serve_job(monitor, files, piloterrorcode=1305)
    (evidence,) = pandawms.diagnose_job(1, "my run.log").evidence
    assert (evidence.file, evidence.line) == ("workDir/my run.log", 2)
    assert "It holds pilotlog.txt" in pandawms.diagnose_job(1, "../absent").notes[0]
    assert pandawms.read_log(1, "my run.log", start=2).table.values.tolist() == [[2, "FATAL bad cut"]]


def test_a_file_beyond_the_listings_limit_is_still_read(monitor):
    serve_job(monitor, {**{f"f{n}": "x" for n in range(101)}, "pilotlog.txt": LOOPING}, piloterrorcode=1150)
    assert not pandawms.log_files(1).complete
    assert pandawms.diagnose_job(1).evidence[0].line == 13


def test_a_login_page_is_never_kept_as_a_log(monitor):
    serve_job(monitor, {"pilotlog.txt": "<!DOCTYPE html><html>FATAL sign in</html>"}, piloterrorcode=1150)
    found = pandawms.diagnose_job(1)
    assert not found.evidence and "login page" in found.notes[0]
    assert not list(settings.home().rglob("*.log"))
    monitor.logs[1] = {"pilotlog.txt": LOOPING}
    assert pandawms.diagnose_job(1).evidence


@pytest.mark.parametrize("ask", [pandawms.diagnose_job, pandawms.triage])
def test_four_failures_have_four_messages(monitor, no_pauses, ask):
    serve_job(monitor)
    with pytest.raises(NotFound, match="knows no"):
        ask(2)
    monitor.wants_login = True
    with pytest.raises(AccessDenied, match="login page"):
        ask(2)
    monitor.requests_allowed = 0
    with pytest.raises(Throttled, match="throttling"):
        ask(2)
    monitor.requests.clear()
    monitor.respond = lambda request: Response("down", 503)
    with pytest.raises(Unavailable, match="503"):
        ask(2)
    assert len(monitor.requests) == 3
    assert health.checks()[0].status == "failed"


@pytest.mark.parametrize(("token", "scheme"), [("0123456789abcdef", "Token"), ("aaaa.bbbb.cccc", "Bearer")])
def test_the_token_goes_only_to_the_monitors_logs(monitor, monkeypatch, token, scheme):
    monkeypatch.setenv("WORKBENCH_PANDA_TOKEN", token)
    serve_job(monitor, {"pilotlog.txt": LOOPING}, piloterrorcode=1150, piloterrordiag=f"echo {token}")
    monitor.token = token
    assert token not in str(pandawms.diagnose_job(1).to_dict())
    pandawms.queues()
    signed = {r.path.split("/")[1]: r.headers.get("authorization") for r in monitor.requests}
    assert signed == {
        "job": None,
        "api": None,
        **dict.fromkeys(["filebrowser", "media"], f"{scheme} {token}"),
    }


@pytest.mark.parametrize(
    ("token", "status", "said"),
    [("", "missing", "Logs need a token"), ("expired-0123", "failed", "may have expired")],
)
def test_without_a_good_token_only_the_logs_are_lost(monitor, monkeypatch, token, status, said):
    monitor.token = "current-0123"
    monkeypatch.setenv("WORKBENCH_PANDA_TOKEN", token)
    found = pandawms.diagnose_job(EXAMPLE_JOBS["looping"])
    assert found.code == 1150 and said in found.notes[0] and "WORKBENCH_PANDA_TOKEN" in found.notes[0]
    assert [check.status for check in health.checks()] == ["ok", status, "ok"]
    monkeypatch.setenv("WORKBENCH_PANDA_TOKEN", monitor.token)
    assert [check.status for check in health.checks()] == ["ok"] * 3


def test_records_get_the_token_once_the_monitor_asks_for_it(monitor, monkeypatch):
    respond = monitor.respond
    monitor.respond = lambda r: respond(r) if "authorization" in r.headers else Response("no token", 401)
    serve_job(monitor)
    with pytest.raises(AccessDenied, match="WORKBENCH_PANDA_TOKEN"):
        pandawms.job(1)
    monkeypatch.setenv("WORKBENCH_PANDA_TOKEN", "current-0123")
    assert pandawms.job(1).status == "failed"


@pytest.mark.parametrize("ask", [pandawms.job, pandawms.task, pandawms.log_files])
def test_a_maintenance_page_is_not_an_unknown_id(monitor, ask):
    monitor.respond = lambda request: Response("<html><h1>Back at noon</h1>", content_type="text/html")
    with pytest.raises(Unavailable, match="maintenance"):
        ask(12)


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        (" 6799893074 ", "job", 6799893074),
        ("46,249,501", "task", 46249501),
        ("Task #12", "task", 12),
        ("https://elsewhere.example/job?pandaid=12&json", "job", 12),
        ("https://elsewhere.example/task/12/", "task", 12),
        ("https://elsewhere.example/jobs/?jeditaskid=12", "task", 12),
        ("https://elsewhere.example/site/BNL_ARM/", "queue", "BNL_ARM"),
        ("UKI-SCOTGRID-GLASGOW_CEPH", "queue", "UKI-SCOTGRID-GLASGOW_CEPH"),
    ],
)
def test_pasted_text_gives_an_id(text, kind, value):
    found = pandawms.parse_reference(text)
    assert (found.kind, found.value) == (kind, value)


@pytest.mark.parametrize(
    "bad", ["", "1&limit=1", "../killtasks", -1, 0, 1.5, None, True, "task 12", float("nan")]
)
def test_a_bad_id_is_refused_before_any_request(monitor, bad):
    with pytest.raises(UsageError, match="not a job id"):
        pandawms.job(bad)
    assert not monitor.requests


def test_every_result_survives_a_recording_and_converts_to_json(monitor):
    pandaid = EXAMPLE_JOBS["memory"]
    results = [
        *(
            ask(pandaid)
            for ask in (pandawms.job, pandawms.diagnose_job, pandawms.log_files, pandawms.read_log)
        ),
        *(ask(TASK_ID) for ask in (pandawms.task, pandawms.task_jobs, pandawms.triage)),
        *(pandawms.queue("SIM-ATOLL"), pandawms.queues(), pandawms.errors()),
    ]
    for result in results:
        replayed = codec.decode(json.loads(json.dumps(codec.encode(result))))
        assert json.dumps(replayed.to_dict(), allow_nan=False) == json.dumps(result.to_dict())
        assert "Simulated" in str(replayed) and "Simulated" in replayed.to_html()
        assert len(str(replayed)) < 6000
    assert {request.method for request in monitor.requests} == {"GET"}


def test_the_cache_is_private_and_loses_only_its_own_old_entries(monitor):
    serve_job(monitor, {"pilotlog.txt": LOOPING}, piloterrorcode=1150)
    pandawms.diagnose_job(1)
    (folder,) = (settings.home() / "cache" / "panda").iterdir()
    (folder / "notes.txt").write_text("mine")
    for path in folder.iterdir():
        os.utime(path, (1, 1))
    cache.prune()
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
    assert folder.stat().st_mode & 0o077 == 0


def test_the_doctor_contacts_no_monitor_that_was_not_configured(monitor, monkeypatch):
    monkeypatch.setattr(client, "DEFAULT_URL", monitor.settings["WORKBENCH_PANDA_URL"])
    assert health.checks()[0].status == "ok"
    monkeypatch.delenv("WORKBENCH_PANDA_URL")
    monkeypatch.delenv("WORKBENCH_PANDA_TOKEN", raising=False)
    assert (health.checks()[0].status, len(monitor.requests)) == ("missing", 1)
