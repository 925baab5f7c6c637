"""Logs as they really come: packed, huge, oddly encoded and full of secrets."""

import gzip
import io
import tarfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.pandawms.samples import diagnose, folder, pilot_log, record
from workbench.errors import FormatError, UsageError
from workbench.tools import pandawms
from workbench.tools.pandawms.logs import scan, unpack
from workbench.tools.pandawms.logs.redaction import redact

LOOPING = "pilot has decided to kill looping job 1"
LOG = pilot_log(LOOPING)


def tarball(members):
    with tarfile.open("job.log.tgz", "w:gz") as archive:
        for name, text in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(text)
            archive.addfile(info, io.BytesIO(text.encode()))
    return Path("job.log.tgz")


@pytest.mark.parametrize(
    "content",
    [
        LOG.replace("\n", "\r\n").encode("utf-8-sig"),
        LOG.replace("\n", "\r").encode(),
        LOG.encode("utf-16"),
        LOG.encode().replace(b"monitor", b"\xff\xc3\x00"),
        gzip.compress(LOG.encode(), mtime=0),
        LOG.replace("WARNING  |", "WARNING  | pilot.util.loopingjob    | kill    |").encode(),
        LOG.replace("WARNING  |", "WARNING  | job_monitor | pilot.util.loopingjob | kill |").encode(),
        LOG.replace(",123 | WARNING  |", "|25261|Monitor.py  |").encode(),
    ],
    ids=["windows", "old mac", "utf-16", "invalid", "gzip", "debug", "thread column", "pilot 1"],
)
def test_a_log_reads_the_same_however_it_was_saved_or_named(content):
    Path("saved").write_bytes(content)
    found = pandawms.diagnose_log("saved")
    assert (found.code, found.evidence[0].line) == (1150, 13)
    assert found.evidence[0].text.endswith(LOOPING)


def test_a_tarball_is_read_without_trusting_its_names():
    found = pandawms.diagnose_log(tarball({"top/pilotlog.txt": LOG, "top/../../payload.stdout": "hung\n"}))
    assert (found.evidence[0].file, found.evidence[1].text) == ("pilotlog.txt", "hung")
    assert [path.name for path in Path().iterdir()] == ["job.log.tgz"]


def test_what_cannot_be_diagnosed_says_why(monkeypatch):
    with pytest.raises(UsageError, match="not a file or folder"):
        pandawms.diagnose_log("absent")
    with pytest.raises(UsageError, match="holds no log"):
        pandawms.diagnose_log(folder({"output.root": "x"}))
    with pytest.raises(UsageError, match="2 jobs"):
        pandawms.diagnose_log(folder({"a/pilotlog.txt": LOG, "b/pilotlog.txt": LOG}))
    packed = tarball({"pilotlog.txt": "".join(map(str, range(50_000)))})
    Path("cut.tgz").write_bytes(packed.read_bytes()[:20_000])
    with pytest.raises(FormatError, match="damaged"):
        pandawms.diagnose_log("cut.tgz")
    monkeypatch.setattr(unpack, "MAX_BYTES", 100)
    with pytest.raises(UsageError, match="Unpack it"):
        pandawms.diagnose_log(packed)


@pytest.mark.parametrize("ending", ["\n", " "], ids=["lines", "no newline"])
def test_a_large_log_takes_little_memory(ending):
    filler = record("all is well", "INFO").replace("\n", ending) * 200_000
    place = folder({"pilotlog.txt": filler + record(LOOPING).replace("\n", ending) + filler})
    tracemalloc.start()
    (evidence,) = pandawms.diagnose_log(place).evidence
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6
    assert evidence.line == (200_001 if ending == "\n" else 1)
    assert LOOPING in evidence.text and len(evidence.text) <= 2000


@given(st.lists(st.sampled_from(["abc", "bcd", "abcde", "\n", "x" * 700]), max_size=18), st.integers(5, 3000))
def test_scanning_agrees_with_a_plain_search_wherever_chunks_end(tmp_path_factory, parts, chunk):
    text, path = "".join(parts), tmp_path_factory.mktemp("scan") / "log"
    path.write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scan, "CHUNK", chunk)
        hits = scan.scan(path, ["abc", "bcd", "cdea"], lambda line: False)
    for phrase in ("abc", "bcd", "cdea"):
        places = [at for at in range(len(text)) if text.startswith(phrase, at)]
        expected = [scan.Hit(at, text.count("\n", 0, at) + 1) for at in places]
        assert hits.get(phrase, []) == expected


@pytest.mark.parametrize(
    "text",
    [
        "export PANDA_AUTH_TOKEN=SECRET1",
        "S3_SECRET_KEY='SECRET1 more'",
        "{'password': 'SECRET1'}",
        "password: SECRET1",
        "using token SECRET1abcdefghijklmnop",
        "curl -H 'Authorization: Token SECRET1'",
        "X-Rucio-Auth-Token: pilot-SECRET1",
        "run --auth-token SECRET1 --verbose",
        "davs://x.example/f?authz=SECRET1&a=1",
        "https://x.example/f?X-Amz-Signature=SECRET1",
        "https://me:SECRET1@x.example/f",
        "eyJhbGciOiJSUzI1.eyJSECRET1abcd.c2ln",
        "X509_USER_PROXY=/tmp/SECRET1",
        "identity : /DC=ch/DC=cern/OU=Organic Units/OU=Users/CN=jdoe/CN=123/CN=Jane SECRET1/CN=proxy",
        "subject=CN=Jane SECRET1,OU=Users,DC=cern",
        "-----BEGIN RSA PRIVATE KEY-----\nSECRET1aa\nSECRET1bb\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN CERTIFICATE-----\\nSECRET1aaaaaaaaaaaaaaaaaa\\n-----END CERTIFICATE-----",
        "cut off before this\nSECRET1" + "aB3" * 19,
    ],
)
def test_secrets_are_masked_and_line_numbers_stay_true(text):
    found = diagnose({"pilotlog.txt": pilot_log(text, LOOPING)})
    (evidence,) = found.evidence
    assert "SECRET1" not in str(found.to_dict())
    assert "[masked]" in "".join(evidence.before)
    assert (evidence.line, evidence.text) == (14 + text.count("\n"), record(LOOPING)[:-1])


def test_ordinary_text_is_not_masked():
    text = (
        'syntax error (error token is ":") in /cvmfs/a/b.py; KeyError: 7; caught signal: SIGTERM\nkey=value'
    )
    assert redact(text) == text


def test_log_text_stays_text_in_every_form():
    found = diagnose({"payload.stdout": "FATAL <script>x</script> [a](http://b) ``` \x1b[31m\n"}, 1305)
    assert "<script>" not in found._repr_html_()
    assert "\x1b" not in str(found)
    assert r"\<script\>x\</script\> \[a\](http\://b)" in found.to_markdown()
    assert "````\n" in found.to_markdown()


@pytest.mark.parametrize(
    "series",
    [
        "Time\t\t\t\tVMEM\tPSS\tRSS\n0\t9\t1024\t2048\n60\t9\t4100000\t4200000\n120\t9",
        'Memory\n"pss";"Time";"rss"\r\n1024;0;\r\n1,500;30;1\r\n4100000;60;4200000\r\n',
        "Time\tnprocs\tpss\trss\n0\t9\t1024\t2048\n\n60\t9\t4100000\t4200000\n",
    ],
)
def test_memory_is_plotted_against_the_limit_in_the_log(series):
    log = pilot_log("job has exceeded the memory limit 4100000 kB > 4096000 kB")
    found = diagnose({"pilotlog.txt": log, "memory_monitor_output.txt": series})
    pss, _, limit = found.plot().axes[0].lines
    assert (list(pss.get_ydata()), limit.get_ydata()[0]) == ([1, 4003.9], 4000)
    assert "<img" in found._repr_html_()


def test_the_limit_is_also_taken_from_the_pilots_routine_check():
    log = pilot_log("max memory is within the allowed limit: 900 B (2 * queuedata.maxrss = 8192000 B)")
    files = {"pilotlog.txt": log, "memory_monitor_output.txt": "Time\tpss\n0\t900\n"}
    assert diagnose(files, 1212).memory_limit_mb == 8000


def test_a_series_that_cannot_be_read_is_reported():
    found = diagnose({"memory_monitor_output.txt": "Time\tpss\n0\t1.024\n"}, 1235)
    assert found.memory is None and "plain whole numbers" in found.notes[-1]


def test_a_folder_that_holds_only_the_tarball_is_read():
    Path("download").mkdir()
    with tarfile.open("download/user.x.log.tgz", "w:gz") as archive:
        archive.add(folder({"pilotlog.txt": pilot_log("CVMFS is not alive")}))
    assert pandawms.diagnose_log("download").code == 1377


def test_a_login_page_saved_as_a_log_is_refused():
    with pytest.raises(FormatError, match="web page"):
        pandawms.diagnose_log(
            folder({"pilotlog.txt": "<!DOCTYPE html><title>Sign in</title>"}) / "pilotlog.txt"
        )


@pytest.mark.parametrize(
    "line",
    [
        "prodUserID=%2FDC%3Dch%2FCN%3DJane+HIDDEN&jobsetID=1",
        "Cookie: session=HIDDEN1234",
        "macaroon=MDAxHIDDEN",
        "S3_SECRET_ACCESS_KEY 1234HIDDEN1234",
        "git clone with ghp_" + "HIDDEN" * 6,
    ],
)
def test_encoded_names_and_other_services_credentials_are_masked(line):
    found = diagnose({"payload.stdout": f"Alg FATAL {line}\n"})
    assert "[masked]" in found.evidence[0].text and "HIDDEN" not in str(found.to_dict())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_evidence_keeps_its_accents(encoding):
    Path("payload.stdout").write_text("start\nAlg FATAL fichier déjà ouvert\n", encoding)
    assert pandawms.diagnose_log("payload.stdout").evidence[0].text == "Alg FATAL fichier déjà ouvert"


def test_a_log_of_unknown_name_is_read_and_every_other_file_is_named():
    files = {
        "payload.stderr": "a warning\n",
        "myjob.out": "Segmentation fault\n",
        "run.py": "print('FATAL x')\n",
    }
    found = diagnose(
        {**files, "wrapper": "#!/bin/sh\necho FATAL\n", "blob": bytes(range(9)) * 50, "a.err": ""}
    )
    assert [item.file for item in found.evidence] == ["myjob.out"]
    assert found.notes == [
        "Not read, unless you name the file itself: blob, run.py, wrapper.",
        "Empty: a.err.",
    ]


def test_an_empty_log_is_not_called_healthy():
    found = diagnose({"pilotlog.txt": "\n"})
    assert "the log is empty" in found.cause and found.failed is None


def test_a_pilots_working_folder_is_one_job():
    packed = tarball({"top/pilotlog.txt": LOG, "top/payload.stdout": "hung\n"})
    copies = {f"{name}7100000001/pilotlog.txt": LOG[:200] for name in ("PanDA_Pilot-", "tarball_PandaJob_")}
    found = diagnose({"pilotlog.txt": LOG, packed.name: packed.read_bytes(), **copies})
    assert (found.code, found.files) == (1150, ["pilotlog.txt", "payload.stdout"])
    assert "PanDA_Pilot-7100000001/pilotlog.txt (a shorter copy)" in found.notes[0]


@pytest.mark.parametrize(
    "ending", ["pilot has finished (exit code=1104, shell exit code=66)", "exit code: 1104"]
)
def test_the_code_at_the_end_of_a_log_gives_the_cause(ending):
    assert diagnose({"tail.txt": record("exit code=1") + record(ending)}).code == 1104


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_no_break_spaces_hide_nothing(encoding):
    found = diagnose({"pasted.txt": (LOG + "à\n").replace(" ", "\xa0").encode(encoding)})
    assert (found.code, found.evidence[0].line) == (1150, 13)
