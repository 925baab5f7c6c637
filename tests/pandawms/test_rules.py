"""Each code's evidence, and the ways in which a log misleads."""

import json
from pathlib import Path

import pytest

from tests.pandawms.samples import diagnose, pilot_log, record, transfer
from workbench.errors import ConfigurationError
from workbench.tools import pandawms

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 3, in {}\n    step()\n{}'
EXITED = "main payload execution returned non-zero exit code: 1"
HARMLESS = "TNetXNGFile::WriteTObject ERROR   Directory root://x.example//f.root is not writable\n"
TELL_TALES = [
    (1098, "site", "too little space left on local disk to run job: 1 B"),
    (1099, "storage", transfer(1099, "Connection refused")),
    (1104, "user", "work directory (/w/job) is too large: 99 B (must be < 9 B)\ntotal 3\n-rw- big.root"),
    (1106, "user", "file /w/payload.stdout is too big: 99 B"),
    (1124, "user", "output file /w/out.root is not within allowed size limit: 99 B"),
    (1137, "storage", transfer(1137, "Connection reset")),
    (1144, "server", "pilot received a panda server signal to kill job 1 at noon"),
    (1150, "user", "pilot has decided to kill looping job 1 at noon"),
    (1151, "storage", transfer(1151, "copy command timed out: after 300 s")),
    (1152, "storage", transfer(1152, "copy command timed out: after 300 s")),
    (1165, "user", "output pfn file/directory does not exist: /w/out.root"),
    (1165, "user", "output file out.root is not in allowNoOutput list - job will fail"),
    (1171, "storage", transfer(1171, "the adler32 does not match the checksum in the catalogue")),
    (1172, "storage", transfer(1172, "the adler32 does not match the checksum in the catalogue")),
    (1200, "site", "caught signal: SIGHUP"),
    (1201, "site", "caught signal: SIGTERM"),
    (1201, "site", "payload was killed but no error code was assigned"),
    (1202, "site", "caught signal: SIGQUIT"),
    (1203, "site", "caught signal: SIGSEGV"),
    (1204, "site", "caught signal: SIGXCPU"),
    (1206, "site", "caught signal: SIGBUS"),
    (1207, "site", "caught signal: SIGUSR1"),
    (1208, "site", "caught signal: SIGINT"),
    (1212, "user", "[12.5] Memory cgroup out of memory: Killed process 9 (python)"),
    (1213, "user", "max running time (9s) minus grace time (1s) has been exceeded - time to abort pilot"),
    (1213, "user", "the max batch system time limit has been reached"),
    (1235, "user", "job has exceeded the memory limit 4100000 kB > 4096000 kB"),
    (1305, "user", EXITED),
    (1310, "pilot", "execute payloads caught an exception: " + TRACEBACK.format("run", "KeyError: 'a'")),
    (1322, "storage", "Failed to get replicas from Rucio: cannot connect"),
    (1324, "storage", transfer(1324, "The requested service is not available at the moment")),
    (1331, "storage", transfer(1331, "No such file or directory")),
    (1333, "storage", transfer(1333, "No space left on device")),
    (1361, "storage", "turl could not be opened: root://x.example//f.root"),
    (1368, "storage", "timeout for 'python3' subscript exceeded - killing script"),
    (1377, "site", "CVMFS is not alive"),
    (1377, "site", "CVMFS is not responding - aborting pilot"),
    (1378, "site", "timeout for 'lsetup' exceeded - killing script"),
]


@pytest.mark.parametrize("given", [True, False], ids=["code given", "code inferred"])
@pytest.mark.parametrize(("code", "owner", "message"), TELL_TALES, ids=[str(row[0]) for row in TELL_TALES])
def test_each_code_is_shown_by_its_whole_record(code, owner, message, given):
    found = diagnose(
        {"pilotlog.txt": pilot_log(message), "payload.stdout": HARMLESS}, code if given else None
    )
    assert (found.code, found.owner, found.failed) == (code, owner, True)
    assert [(e.file, e.line, e.text) for e in found.evidence] == [("pilotlog.txt", 13, record(message)[:-1])]


def test_a_kill_by_the_user_is_shown_by_the_signal():
    found = diagnose({"pilotlog.txt": pilot_log("caught signal: SIGTERM in FRAME=\n  File x")}, 1205)
    assert (found.owner, found.evidence[0].line) == ("user", 13)
    assert "File x" not in found.evidence[0].text


@pytest.mark.parametrize("code", [1354, None])
def test_cpu_accounting_includes_the_traceback_in_the_next_record(code):
    crash = TRACEBACK.format("get_current_cpu_consumption_time", "KeyError: 'getpwuid(): uid not found: 7'")
    found = diagnose({"pilotlog.txt": pilot_log("Exception caught: no owner", crash)}, code)
    assert (found.code, found.owner, found.evidence[0].line) == (1354, "pilot", 13)
    assert found.evidence[0].key_text.startswith("KeyError")


def test_failed_by_server_has_no_evidence_in_the_log():
    found = diagnose({"pilotlog.txt": pilot_log("unrelated")}, 1236)
    assert (found.owner, found.evidence) == ("server", [])
    assert "No evidence" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "line", "code", "owner"),
    [
        ("payload.stdout", "terminate called after throwing an instance of 'std::bad_alloc'", 1212, "user"),
        ("payload.stderr", "FATAL out of memory: taking the application down", 1212, "user"),
        ("payload.stderr", "cp: write error: No space left on device", 1098, "site"),
        ("payload.stdout", "TNetXNGFile::Open ERROR [ERROR] Operation expired", 1099, "storage"),
    ],
)
def test_evidence_in_the_payloads_output(name, line, code, owner):
    files = {"pilotlog.txt": pilot_log(EXITED), name: f"{HARMLESS}{line}\nbye\n"}
    for given in (code, 1305):
        found = diagnose(files, given)
        assert (found.owner, found.evidence[0].file, found.evidence[0].line) == (owner, name, 2)


def test_a_remote_file_has_its_reason_quoted():
    log = pilot_log("turl could not be opened: root://x.example//f")
    found = diagnose(
        {"pilotlog.txt": log, "remote_open.stderr": "ok\nError in <Open>: [FATAL] Auth failed\n"}
    )
    assert [(e.file, e.line) for e in found.evidence] == [("pilotlog.txt", 13), ("remote_open.stderr", 2)]


def test_a_looping_job_shows_where_it_hung():
    output = "".join(f"event {n}\n" for n in range(50)) + "waiting for a lock\n\n"
    log = pilot_log("files were last touched 7300 s ago", "pilot has decided to kill looping job 1")
    kill, hang, touched = diagnose({"pilotlog.txt": log, "payload.stdout": output}).evidence
    assert (kill.line, touched.line, hang.numbered()[-1]) == (14, 13, (51, "waiting for a lock"))


def test_a_looping_kill_during_staging_keeps_its_code():
    found = diagnose({"pilotlog.txt": pilot_log("pilot has decided to kill looping job 1")}, 1152)
    assert (found.kind, found.evidence[0].line) == ("stage-out", 13)


def test_the_first_real_error_comes_before_its_consequences():
    output = "Tool ERROR no calibration, using defaults\n" + "Loop INFO event\n" * 40
    output += "JetTool ERROR container AntiKt4 is missing\nLoop FATAL Failed to execute algorithm\n"
    found = diagnose({"pilotlog.txt": pilot_log(EXITED), "payload.stdout": HARMLESS * 500 + output}, 1305)
    assert found.evidence[0].line == 542


def test_a_chained_traceback_stays_whole():
    chain = TRACEBACK.format("read", "KeyError: 'pt'")
    chain += "\n\nDuring handling of the above exception, another exception occurred:\n\n"
    chain += TRACEBACK.format("main", "RuntimeError: no branch")
    found = diagnose({"payload.stderr": f"start\n{chain}\ncleaning up\n"}, 1305)
    assert [(e.line, e.text, e.before, e.after) for e in found.evidence] == [
        (2, chain, ["start"], ["cleaning up"])
    ]
    assert "RuntimeError: no branch" in found.cause


def test_set_up_is_read_only_if_it_failed():
    files = {"setup.stderr": "Error: release 99.1 not found\n", "payload.stdout": "FATAL bad cut\n"}
    assert {e.file for e in diagnose({**files, "pilotlog.txt": pilot_log(EXITED)}).evidence} == {
        "payload.stdout",
        "pilotlog.txt",
    }
    found = diagnose({**files, "pilotlog.txt": pilot_log("setup returned exit code=1")}, 1305)
    assert found.evidence[0].file == "setup.stderr"
    assert "payload did not start" in found.cause


@pytest.mark.parametrize(
    ("name", "report"),
    [
        ("jobReport.json", {"exitCode": 65, "ERROR": 0, "exitMsg": "no such tag"}),
        ("payload_error_report.json", {"error_code": 7, "x": 1, "error_diag": "no such tag"}),
    ],
)
def test_a_generic_code_is_followed_into_the_reports(name, report):
    found = diagnose({"pilotlog.txt": pilot_log(EXITED), name: json.dumps(report, indent=1)}, 1305)
    assert (found.evidence[0].file, found.evidence[0].line) == (name, 4)


def test_a_failed_download_of_the_transform_is_not_a_transfer_time_out():
    crash = TRACEBACK.format("download_transform", "TimeoutError: timed out")
    found = diagnose({"pilotlog.txt": pilot_log(f"execute payloads caught an exception, {crash}")}, 1310)
    assert "payload never ran" in found.cause
    assert "timeout=90" not in str(found)


def test_a_storage_fault_reported_as_a_time_out_points_at_the_destination():
    details = "unknown\nDetails: [ERROR] Server responded with an error: [3012] pool timeout (destination)"
    found = diagnose({"pilotlog.txt": pilot_log(transfer(1152, details))}, 1152)
    assert "destination storage" in found.cause
    assert found.evidence[0].key_line == 15


def test_a_summary_of_a_transfer_gives_way_to_the_specific_error_or_admits_that_there_is_none():
    summary = transfer(1099, "None of the requested files have been downloaded.")
    assert "cause is not in the log" in diagnose({"pilotlog.txt": pilot_log(summary)}, 1099).cause
    found = diagnose({"pilotlog.txt": pilot_log("Protocol davs failed: handshake error", summary)}, 1099)
    assert "handshake" in found.evidence[0].text


@pytest.mark.parametrize("code", [1137, None])
def test_a_stage_in_that_was_retried_is_not_the_cause(code):
    log = pilot_log(transfer(1099, "busy"), "payload execution command: run", transfer(1137, "refused"))
    found = diagnose({"pilotlog.txt": log}, code)
    assert (found.code, found.evidence[0].line) == (1137, 16)


def test_the_last_list_of_codes_decides():
    log = pilot_log(
        transfer(1137, "refused"),
        "pilotErrorCodes = [1137] (will report primary/first error code)",
        "pilot has decided to kill looping job 1",
        "pilotErrorCodes = [1150, 1137] (will report primary/first error code)",
    )
    assert diagnose({"pilotlog.txt": log}).code == 1150


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"payload.stdout": HARMLESS + "Summary: 0 errors, FATAL: 0\n"}, None),
        ({"setup.stderr": 'Error for command "buildcfg": unknown flag\n'}, None),
        ({"pilotlog.txt": pilot_log(), "payload.stdout": "Tool ERROR using defaults\n"}, None),
        ({"pilotlog.txt": pilot_log("pilot error code: 0"), "payload.stdout": "FATAL oops\n"}, None),
        ({"pilotlog.txt": pilot_log("caught signal: SIGTERM")}, 0),
        ({"pilotlog.txt": ""}, None),
    ],
)
def test_a_good_job_is_not_failed_by_its_error_text(files, code):
    found = diagnose(files, code)
    assert (found.code, found.owner, found.evidence) == (None, None, [])
    assert not found.failed


def test_an_unknown_code_gets_the_general_search():
    found = diagnose({"pilotlog.txt": pilot_log() + record("the node is on fire", "CRITICAL")}, 1399)
    assert (found.code, found.evidence[0].line) == (1399, 23)
    assert "not in Workbench's table" in found.cause


def test_a_shifter_adds_rules_without_python(monkeypatch):
    sample = Path(__file__).parents[1] / "formats" / "panda" / "rules-v1.toml"
    files = {"payload.stdout": "FATAL Known nuisance\nLicence server refused us\n"}
    monkeypatch.setenv("WORKBENCH_PANDA_RULES", str(sample))
    found = diagnose(files, 1305)
    assert (found.owner, [e.line for e in found.evidence]) == ("site", [2])
    assert found.cause.startswith("The licence server")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[rule]\n", "not valid TOML"),
        ("version = 2\n", "Upgrade"),
        ('[[rule]]\nname = "a"\nfind = "abc"\npattern = "("\n', "rule 1 pattern"),
        ('[[rule]]\nname = "a"\nfind = "abc"\nowner = "me"\n', "rule 1 owner"),
        ('[[rule]]\nname = "a"\nfind = "abc"\ncode = 1\n', "rule 1 code"),
    ],
)
def test_a_wrong_rule_is_named(monkeypatch, text, message):
    Path("rules.toml").write_text(text)
    monkeypatch.setenv("WORKBENCH_PANDA_RULES", "rules.toml")
    with pytest.raises(ConfigurationError, match=message):
        diagnose({"payload.stdout": "x"})


def test_the_table_explains_every_code():
    table = pandawms.codes()
    counts = table["source"].value_counts()
    assert (counts["pilot"], counts["transform"], len(table)) == (147, 124, 311)
    assert set(table["owner"]) == {"user", "site", "storage", "pilot", "server"}
    assert table["advice"].str.endswith(".").all()
    assert pandawms.codes("pilot")["meaning"].is_unique


def test_the_same_number_means_different_things_in_different_sources():
    assert "heartbeat" in pandawms.code(100, "jobdispatcher").meaning
    assert "datasets" in pandawms.code("100", "ddmerrorcode").meaning
    assert not pandawms.code(1395).known


def test_a_transfer_error_that_names_no_code_still_blames_the_storage():
    found = diagnose({"pilotlog.txt": pilot_log("failed to transfer_files() using copytool=xrdcp")})
    assert (found.code, found.owner, found.evidence[0].line) == (None, "storage", 13)


def test_a_kernel_message_about_an_earlier_job_does_not_outrank_the_pilots_own():
    log = pilot_log("Memory cgroup out of memory: Killed process 9", "pilot has decided to kill looping job")
    assert diagnose({"pilotlog.txt": log}).code == 1150
