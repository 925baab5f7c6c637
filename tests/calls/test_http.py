import gzip
import shutil
import signal
import ssl
import subprocess
import threading
import time

import psutil
import pytest

from tests.support.scripted import Raw
from tests.support.server import Server, closed_url
from workbench import errors
from workbench.calls import log, recorder
from workbench.calls.http import Client, retry

CLIENT = Client(
    "The node", {"Authorization": "Bearer token-1234", "X-Api-Key": "key-12345"}, remedy="Start it."
)
HALF = Raw(200, b"half", {"Content-Length": 100})


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)
    with Server() as server:
        yield server


def test_parameters_are_encoded_and_json_is_read(server):
    server.script(b'\xef\xbb\xbf{"a": 1}')
    assert CLIENT.get(f"{server.url}/x?json", {"q": "α&b=1", "none": None, "n": [1, 2]}).json() == {"a": 1}
    assert server.seen[0].path == "/x?json&q=%CE%B1%26b%3D1&n=1&n=2"


@pytest.mark.parametrize(
    ("status", "kind", "requests"),
    [
        (404, errors.NotFound, 1),
        (401, errors.AccessDenied, 1),
        (403, errors.AccessDenied, 1),
        (400, errors.ServiceError, 1),
        (429, errors.Throttled, 8),
        (503, errors.Unavailable, 3),
    ],
)
def test_each_status_has_its_error_and_shows_no_secret(server, capsys, monkeypatch, status, kind, requests):
    monkeypatch.setenv("WORKBENCH_LOG_LEVEL", "trace")
    log.set_level(None)
    server.otherwise = Raw(status, b"<style>p {}</style><p>Bad token-1234</p>")
    with pytest.raises(
        errors.ServiceError, match=rf"The node answered HTTP {status} .*: Bad \[masked\]"
    ) as raised:
        CLIENT.get(server.url, {"api_key": "other-1234"})
    assert (raised.type, len(server.seen)) == (kind, requests)
    assert "1234" not in (str(raised.value) + capsys.readouterr().err + repr(CLIENT)).replace(server.url, "")
    assert CLIENT.get(server.url, allow=[status]).status == status


def test_a_login_page_is_not_json(server):
    server.script(b"<html>Sign in</html>")
    with pytest.raises(errors.Unavailable, match="Sign in"):
        CLIENT.get(server.url).json()


def test_a_server_that_is_down_silent_or_dripping_fails(server):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        while handler.wfile.write(b"x"):
            time.sleep(0.01)

    with pytest.raises(errors.Unavailable, match=r"Could not reach .* Start it"):
        CLIENT.get(closed_url())
    for answer in (server.hang, drip):
        server.otherwise = answer
        with pytest.raises(errors.Unavailable, match="timed out"):
            Client("The node", timeout=0.1).get(server.url)


@pytest.mark.parametrize("failure", [Raw(500), HALF, lambda handler: None])
def test_a_post_that_may_have_had_an_effect_is_not_repeated(server, failure):
    server.script(Raw(429), failure, failure, {"done": True})
    with pytest.raises(errors.Unavailable):
        CLIENT.post(server.url, {"a": 1})
    assert [seen.json for seen in server.seen] == [{"a": 1}] * 2
    assert CLIENT.post(server.url, b"raw", repeatable=True).json() == {"done": True}


def test_credentials_and_bodies_stay_with_their_host(server):
    with Server() as other:
        away = Raw(307, headers={"Location": other.url})
        server.script(Raw(302, headers={"Location": "/moved"}), away, away)
        other.script({})
        assert CLIENT.get(server.url).url == other.url
        with pytest.raises(errors.ServiceError, match="not sent on"):
            CLIENT.post(server.url, {})
    assert server.seen[1].headers["x-api-key"] == "key-12345"
    (seen,) = other.seen
    assert not {"authorization", "x-api-key"} & set(seen.headers)


@pytest.mark.parametrize("location", ["/again", "file:///notes.txt"])
def test_a_redirect_that_leads_nowhere_fails(server, location):
    server.otherwise = Raw(302, headers={"Location": location})
    with pytest.raises(errors.Unavailable, match="redirect"):
        CLIENT.get(server.url)


def test_a_download_is_whole_or_absent(server, tmp_path):
    (path := tmp_path / "log.txt").write_text("old")
    server.script(HALF, HALF, HALF, HALF, b"new")
    with pytest.raises(errors.Unavailable, match="broke off"):
        CLIENT.download(server.url, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    CLIENT.download(server.url, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]


def test_size_limits_count_what_is_unpacked(server, tmp_path):
    server.otherwise = Raw(200, gzip.compress(b"x" * 100_000), {"Content-Encoding": "gzip"})
    with pytest.raises(errors.ServiceError, match="limit of 1,000 bytes"):
        Client("The node", max_bytes=1000).get(server.url)
    with pytest.raises(errors.ServiceError, match="limit of 1,000 bytes"):
        CLIENT.download(server.url, tmp_path / "big", max_bytes=1000)
    assert list(tmp_path.iterdir()) == []


def test_a_bad_address_or_token_is_refused_before_any_request(server):
    for url in ("127.0.0.1:1", "file:///notes.txt", "http://127.0.0.1:port", f"{server.url}/\n"):
        with pytest.raises(errors.ConfigurationError, match="not a web address"):
            CLIENT.get(url)
    with pytest.raises(errors.ConfigurationError, match="line break"):
        CLIENT.get(server.url, headers={"Authorization": "a\nb"})
    assert server.seen == []


def test_a_proxy_is_not_used_for_this_machine(server, monkeypatch):
    monkeypatch.setenv("http_proxy", closed_url())
    server.script({})
    assert CLIENT.get(server.url).status == 200


def test_nothing_stays_open_after_an_answer_a_stop_or_an_interrupt():
    def interrupt():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threads, descriptors = set(threading.enumerate()), psutil.Process().num_fds()
    with Server() as server, recorder.using(stoppable := recorder.Recorder()):
        server.script({})
        CLIENT.get(server.url)
        for action, kind in ((interrupt, KeyboardInterrupt), (stoppable.stop.set, errors.Stopped)):
            server.script(lambda handler, action=action: action() or server.hang(handler))
            with pytest.raises(kind):
                CLIENT.get(server.url)
    assert set(threading.enumerate()) <= threads
    assert psutil.Process().num_fds() <= descriptors


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_https_checks_certificates_and_can_be_stopped(tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert", "key")
    with Server(tls) as server, recorder.using(stoppable := recorder.Recorder()):
        with pytest.raises(errors.Unavailable, match="SSL_CERT_FILE"):
            CLIENT.get(server.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        hung_up = threading.Event()
        server.script([1], lambda handler: stoppable.stop.set() or server.hang(handler) or hung_up.set())
        assert CLIENT.get(server.url).json() == [1]
        with pytest.raises(errors.Stopped):
            CLIENT.get(server.url)
        assert hung_up.wait(10)


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [("text/plain; charset=ISO-8859-1", "latin-1"), ("text/plain; charset=none", "utf-8"), ("", "utf-8-sig")],
)
def test_text_is_read_in_the_declared_charset(server, kind, encoding):
    server.script(Raw(200, "Å ± é".encode(encoding), {"Content-Type": kind}))
    assert CLIENT.get(server.url).text == "Å ± é"


def test_a_post_keeps_its_body_on_its_own_host_unless_told_to_see_other(server):
    server.script(Raw(302, headers={"Location": "moved"}), Raw(303, headers={"Location": "../result"}), {})
    assert CLIENT.post(f"{server.url}/a/b", {"a": 1}).url == f"{server.url}/result"
    assert [(seen.method, seen.path) for seen in server.seen[1:]] == [
        ("POST", "/a/moved"),
        ("GET", "/result"),
    ]
    assert server.seen[1].json == {"a": 1}
