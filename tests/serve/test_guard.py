import socket

import pytest
from starlette.datastructures import Headers

from workbench.errors import ConfigurationError, UsageError
from workbench.serve import limits
from workbench.serve.auth import Access
from workbench.serve.http_errors import Failure

TOKEN = "a-token-for-tests"
ROUTES = [
    ("GET", "/health"),
    ("GET", "/v1/models"),
    ("POST", "/v1/chat/completions"),
    ("POST", "/rag_ask"),
    ("POST", "/agent_ask"),
    ("POST", "/mcp"),
    ("GET", "/mcp"),
    ("GET", "/nothing"),
]


def status(access, **headers):
    try:
        access.check("/health", Headers(headers))
    except Failure as failure:
        return failure.status
    return 200


def test_every_route_checks_host_and_origin(serve):
    client = serve()
    for method, path in ROUTES:
        assert client.request(method, path, headers={"Host": "other.example"}).status_code == 421
        assert client.request(method, path, headers={"Origin": "https://other.example"}).status_code == 403
    assert client.get("/health").json() == {"status": "ok"}


def test_a_token_is_demanded_on_all_but_health(serve, monkeypatch):
    monkeypatch.setenv("WORKBENCH_SERVE_TOKEN", TOKEN)
    client = serve()
    for headers in (
        {},
        {"Authorization": f"Bearer {TOKEN}x"},
        {"Authorization": TOKEN},
        {"Authorization": b"Bearer \xe9"},
    ):
        statuses = [client.request(method, path, headers=headers).status_code for method, path in ROUTES]
        assert statuses == [200] + [401] * (len(ROUTES) - 1)
    assert client.get("/v1/models").headers["WWW-Authenticate"] == "Bearer"
    assert client.get("/v1/models", headers={"Authorization": f"bearer {TOKEN}"}).status_code == 200


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:8000", "[::1]:8000"])
def test_loopback_is_known_by_its_names_on_any_port(host):
    assert status(Access.of("127.0.0.1"), host=host) == 200


@pytest.mark.parametrize(
    "host", ["", "localhost.other.example", "127.0.0.1.example", "a@localhost", "localhost:80@a", "192.0.2.1"]
)
def test_other_hosts_are_refused(host):
    assert status(Access.of("127.0.0.1"), host=host) == 421


@pytest.mark.parametrize(
    ("origin", "expected"),
    [("http://localhost:8000", 200), ("http://localhost:3000", 403), ("null", 403), ("", 403)],
)
def test_only_the_server_itself_is_an_origin(origin, expected):
    assert status(Access.of("localhost"), host="127.0.0.1:8000", origin=origin) == expected


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "node.example"])
def test_another_address_needs_a_token_and_keeps_the_checks(host, monkeypatch):
    with pytest.raises(ConfigurationError, match="WORKBENCH_SERVE_TOKEN"):
        Access.of(host)
    monkeypatch.setenv("WORKBENCH_SERVE_TOKEN", TOKEN)
    access = Access.of(host, ["Chat.Example:443"])
    assert [status(access, host=name) for name in ("192.0.2.1:8000", "chat.example")] == [200, 200]
    assert [status(access, host=name) for name in ("other.example", "")] == [421, 421]
    assert status(access, host="chat.example", origin="https://other.example") == 403


def test_another_name_needs_a_token_and_must_be_a_name():
    with pytest.raises(ConfigurationError, match="needs a token"):
        Access.of("127.0.0.1", ["proxy.example"])
    with pytest.raises(UsageError, match="takes a host's name"):
        Access.of("127.0.0.1", ["*"])


def test_a_large_body_is_refused_whether_or_not_it_is_announced(serve):
    client, half = serve(), b" " * (limits.BODY_BYTES // 2 + 1)
    for path in ("/rag_ask", "/mcp"):
        assert client.post(path, content=half * 2).status_code == 413
        reply = client.post(path, content=iter([half, half]))
        assert (reply.status_code, "2,000,000 bytes" in reply.text) == (413, True)


def test_a_body_that_never_arrives_is_given_up(serve, monkeypatch):
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.05)
    with socket.create_connection(("127.0.0.1", serve().base_url.port), 30) as connection:
        connection.sendall(b"POST /rag_ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_an_unknown_route_lists_the_known_ones(serve):
    reply = serve().get("/docs")
    assert (reply.status_code, "/v1/chat/completions" in reply.json()["error"]["message"]) == (404, True)
