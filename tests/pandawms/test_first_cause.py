"""The line that says why is quoted, and not what was printed because of it."""

import pytest

from tests.pandawms.samples import diagnose, pilot_log, serve_job, transfer
from workbench.tools import pandawms

EXITED = pilot_log("main payload execution returned non-zero exit code: 1")
EARLY = "JetAlg ERROR no container Jets\n" + "event\n" * 100
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    g()\n'


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (
            {"payload.stdout": EARLY, "jobReport.json": '{"exitMsg": "Non-zero return code from Reco (65)"}'},
            "Jets",
        ),
        ({"payload.stdout": f"{EARLY}{TRACEBACK}subprocess.CalledProcessError: status 1\n"}, "Jets"),
        ({"payload.stdout": "Db WARNING retrying after ERROR 3\n" + EARLY}, "Jets"),
        (
            {"log.Reco": "".join(f"12:00:01 {line}\n" for line in f"{TRACEBACK}KeyError: 1".split("\n"))},
            "KeyError",
        ),
        ({"payload.stdout": "ana: a.cxx:3: int main(): Assertion `n > 0' failed.\n"}, "n > 0"),
        ({"payload.stdout": "*** Fatal Exception *** core dump ***\n"}, "Fatal Exception"),
        ({"payload.stderr": "fatal: no configuration\n"}, "no configuration"),
        ({"workDir/tmp.stderr.1a-2b": "Segmentation fault\n"}, "Segmentation"),
        ({"payload.stdout": b"\x80\xff\xfe is not UTF-8\nAlg FATAL bad tag\n"}, "bad tag"),
    ],
)
def test_a_payloads_cause_comes_first(files, said):
    assert said in diagnose({"pilotlog.txt": EXITED, **files}).evidence[0].key_text


@pytest.mark.parametrize(
    "error",
    [
        f"{TRACEBACK}Exception: the reason",
        f"{TRACEBACK}cppyy.gbl.std.out_of_range: the reason",
        f"{TRACEBACK}TypeError: void Driver::submit(const Job& job) =>\n    the reason",
        f"{TRACEBACK}RuntimeError:\nthe reason",
        f"{TRACEBACK}KeyError: 1\n\nDuring handling of the above exception, another:\n\n{TRACEBACK}Stop: the reason",
        "".join(f"[rank0]: {line}\n" for line in f"{TRACEBACK}ValueError: the reason".split("\n")),
        f"{TRACEBACK}ValueError: the reason".replace("\n    ", "\n").replace("\n  ", "\n"),
        "terminate called after throwing an instance of 'std::runtime_error'\n  what():  the reason",
        "----- Begin Fatal Exception\nAn exception occurred\nException Message:\nthe reason\n----- End Fatal Exception",
    ],
)
def test_an_error_of_several_lines_is_quoted_by_its_reason(error):
    assert "the reason" in diagnose({"payload.stdout": f"start\n{error}\nthe end\n"}).cause


def test_a_traceback_in_the_record_is_quoted_by_its_reason(monitor):
    serve_job(monitor, piloterrorcode=1310, piloterrordiag=f"{TRACEBACK}OSError: the reason")
    assert pandawms.diagnose_job(1).cause.endswith("reported: OSError: the reason.")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.", "too much memory"),
        (
            "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO TIME LIMIT ***",
            "time limit",
        ),
        (
            "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO PREEMPTION ***",
            "node away",
        ),
        ("TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.", "too much memory"),
        ("=>> PBS: job killed: walltime 3610 exceeded limit 3600", "time limit"),
        ("ana: /lib64/libc.so.6: version `GLIBC_2.28' not found (required by ana)", "newer system"),
        ("./run: ./ana: cannot execute binary file", "could not start"),
    ],
)
@pytest.mark.parametrize("name", ["slurm-7.out", "payload.stderr"])
def test_the_last_words_of_a_batch_system_or_the_loader_are_the_cause(name, line, cause):
    found = diagnose({name: f"oom_kill 0\nworking\n{line}\n"})
    assert found.failed and cause in found.cause and found.evidence[0].line == 3


def test_the_first_error_is_kept_below_a_much_later_traceback():
    found = diagnose({"payload.stdout": f"{EARLY}{TRACEBACK}RuntimeError: it failed\n"}, 1305)
    assert [item.line for item in found.evidence] == [102, 1]


@pytest.mark.parametrize(
    "messages",
    [
        [transfer(1137, "None of the given files have been uploaded.\nError: TLS handshake failed")],
        ["gfal2: TLS handshake failed", transfer(1137, "None of the given files have been uploaded.")],
        [transfer(1137, "\nTLS handshake failed")],
    ],
)
def test_a_transfers_cause_is_not_called_absent_when_it_is_there(messages):
    cause = diagnose({"pilotlog.txt": pilot_log(*messages)}, 1137).cause
    assert "TLS handshake" in cause and "not in the log" not in cause


def test_the_exception_with_a_traceback_outranks_an_earlier_one_without():
    log = pilot_log("Exception caught: no cache", "on", "Exception caught: 7", f"{TRACEBACK}KeyError: 7")
    assert diagnose({"pilotlog.txt": log}, 1354).evidence[0].key_text == "KeyError: 7"


def test_the_reason_for_an_unreadable_input_is_in_the_cause():
    log = pilot_log("turl could not be opened: root://se//f")
    files = {"pilotlog.txt": log, "remotefileslog.txt": "failed to open root://se//f: access denied\n"}
    assert "access denied" in diagnose(files).cause


def test_logs_that_were_not_searched_are_named(monitor):
    serve_job(monitor, {f"log.step{letter}": "fine\n" for letter in "abcdefghijklm"}, piloterrorcode=1305)
    assert any("Not searched" in note and "log.stepm" in note for note in pandawms.diagnose_job(1).notes)
