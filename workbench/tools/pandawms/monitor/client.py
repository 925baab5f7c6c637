"""The read-only HTTP client for the PanDA monitor (BigPanDA), with an error for each way that it fails."""

import contextlib
import dataclasses
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode, urlsplit

from workbench import settings
from workbench.calls import http
from workbench.errors import AccessDenied, ConfigurationError, NotFound, Throttled, Unavailable
from workbench.tools.cache import Cache
from workbench.tools.pandawms.diagnose.error_fields import FINAL_STATES
from workbench.tools.pandawms.logs.logfiles import is_html
from workbench.tools.pandawms.logs.redaction import redact

DEFAULT_URL = "https://bigpanda.cern.ch"
SLOW = 300  # seconds allowed for a long list, or for the server to unpack a log
_NEED_A_TOKEN = ("/filebrowser/", "/api/auth_test/")
TOKEN_REMEDY = "Set WORKBENCH_PANDA_TOKEN to a valid token from your profile page on the monitor."
_LOGIN_ADDRESS = re.compile(r"login|sso|signin|auth", re.IGNORECASE)
_LOGIN_PAGE = re.compile(rb"""type=["']?password|<title>[^<]{0,100}(sign.?(in|on)|log.?in)""", re.IGNORECASE)


def service_url(name: str, default: str) -> str:
    url = (settings.setting(name) or default).rstrip("/")
    if not re.match(r"https?://[^/\s]+", url):
        raise ConfigurationError(f"{name} is {url!r}. Give a web address such as {default}.")
    return url


def is_set_up() -> bool:
    """Whether the user has named a monitor or a token, and so expects it to be contacted."""
    return bool(settings.setting("WORKBENCH_PANDA_URL") or settings.setting("WORKBENCH_PANDA_TOKEN"))


def is_simulated(response: http.Response) -> bool:
    return "x-workbench-stand-in" in response.headers


def login_wanted() -> AccessDenied:
    return AccessDenied(f"The PanDA monitor sent a login page instead of data. {TOKEN_REMEDY}")


class Monitor:
    """The configured monitor. `simulated` becomes true once a reply has come from a stand-in."""

    def __init__(self) -> None:
        self.url = service_url("WORKBENCH_PANDA_URL", DEFAULT_URL)
        self.cache = Cache(self.url)
        self.simulated = False
        self.requests = 0
        token = settings.setting("WORKBENCH_PANDA_TOKEN")
        self.has_token = bool(token)
        remedy = "Try again later, or check WORKBENCH_PANDA_URL."
        self.public = http.Client(
            "The PanDA monitor", patience=10, max_bytes=2**30, remedy=remedy, login_remedy=TOKEN_REMEDY
        )
        # Records are public, and a bad token would fail them too. So it is sent only where it is asked for.
        self.signed_in = dataclasses.replace(self.public, login_remedy=f"Logs need a token. {TOKEN_REMEDY}")
        if token:
            self.signed_in = dataclasses.replace(
                self.public,
                headers={"Authorization": _authorization(token)},
                remedy=f"{remedy} The monitor also answers a bad or expired token with HTTP 500.",
                login_remedy=f"The token may have expired. {TOKEN_REMEDY}",
            )

    def page(self, path: str) -> str:
        """An address for people, without any password that the configured one holds."""
        return re.sub(r"(?<=://)[^/]*@", "", self.url) + path

    def address(self, path: str, query: Mapping[str, Any]) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{self.url}{path}?{urlencode(given, safe=',')}{'&' if given else ''}json"

    def get(
        self,
        path: str,
        query: Mapping[str, Any],
        *,
        unknown: str = "",
        fresh: bool = True,
        timeout: float = 30,
    ) -> Any:
        """The JSON at `path`. `unknown` is the message for an id that the monitor does not have."""
        # The monitor keeps replies for up to ten minutes, unless there is a time stamp.
        url = self.address(path, {**query, "timestamp": time.time_ns() if fresh else None})
        if path not in _NEED_A_TOKEN:
            try:
                return self._json(self.public, url, unknown, timeout)
            except AccessDenied:
                if not self.has_token:
                    raise
        return self._json(self.signed_in, url, unknown, timeout)

    def _json(self, client: http.Client, url: str, unknown: str, timeout: float) -> Any:
        client = dataclasses.replace(client, timeout=timeout)
        self.requests += 1
        try:
            # A redirect is looked at first, since the login that it leads to may be on a host out of reach.
            response = client.get(url, allow=(302, 303, 307, *([404] if unknown else [])))
            if _LOGIN_ADDRESS.search(response.headers.get("location", "").partition("?")[0]):
                raise login_wanted()
            if 300 <= response.status < 400:
                response = client.get(url)
        except Throttled as error:
            raise Throttled(
                f"The PanDA monitor is throttling this address; it allows about 1,000 requests an hour. {error}"
            ) from None
        self.simulated |= is_simulated(response)
        page = is_html(response.content) or "html" in response.headers.get("content-type", "")
        if response.status == 404 or (page and response.content.lstrip()[:1] not in (b"{", b"[")):
            raise self._instead_of_data(url, response, unknown)
        return response.json()

    def _instead_of_data(self, url: str, response: http.Response, unknown: str) -> Exception:
        moved = urlsplit(response.url)[1:3] != urlsplit(url)[1:3]
        to_a_login = moved and _LOGIN_ADDRESS.search(response.url.partition("?")[0])
        if to_a_login or _LOGIN_PAGE.search(response.content):
            return login_wanted()
        if not unknown:
            return Unavailable(
                "The PanDA monitor sent a web page instead of data, as it does during maintenance. "
                "Try again later, or check WORKBENCH_PANDA_URL."
            )
        if response.status != 404:  # an unknown id gets a web page, but so does everything during maintenance
            with contextlib.suppress(NotFound):
                self.check()
        return NotFound(unknown)

    def check(self, timeout: float = 30) -> None:
        """Raise unless the monitor serves data."""
        self.get("/tasks/", {"jeditaskid": 1, "limit": 1}, timeout=timeout)

    def record(self, path: str, query: Mapping[str, Any], key: str, unknown: str) -> dict[str, Any]:
        reply = self.get(path, query, unknown=unknown)
        if not isinstance(reply, dict) or key not in reply:
            raise unexpected(f"a {key}")
        if not (reply[key] and isinstance(reply[key], dict)):
            raise NotFound(unknown)
        return redact(reply)

    def job(self, pandaid: int) -> dict[str, Any]:
        """The monitor's reply for a job. That of a job which has ended never changes, so it is kept."""
        if kept := self.cache.get("job", pandaid):
            self.simulated |= kept["simulated"]
            return dict(kept["reply"])
        unknown = f"The PanDA monitor knows no job {pandaid}. Check that it is a job's id, and not a task's."
        reply = self.record("/job", {"pandaid": pandaid}, "job", unknown)
        if reply["job"].get("jobstatus") in FINAL_STATES:
            self.cache.put("job", pandaid, {"reply": reply, "simulated": self.simulated})
        return reply

    def task(self, taskid: int) -> dict[str, Any]:
        unknown = (
            f"The PanDA monitor knows no task {taskid}. Check that it is a task's id (jeditaskid), "
            "and not a job's or a request's."
        )
        return self.record(f"/task/{taskid}/", {}, "task", unknown)


def unexpected(wanted: str) -> Unavailable:
    return Unavailable(f"The PanDA monitor's reply does not hold {wanted}. Check WORKBENCH_PANDA_URL.")


def dictionaries(value: Any, wanted: str) -> Iterator[dict[str, Any]]:
    """The rows of a list in a reply."""
    if not isinstance(value, list):
        raise unexpected(wanted)
    return (row for row in value if isinstance(row, dict))


def _authorization(token: str) -> str:
    if token.lower().startswith(("token ", "bearer ")):
        return token
    return f"{'Bearer' if token.count('.') == 2 else 'Token'} {token}"  # only a JWT has three parts
