"""A mock HTTP server for the PanDA monitor, with its quirks: HTML for an unknown id, hidden retries, row limits."""

import datetime
import functools
import re
from collections import Counter, defaultdict
from typing import Any
from urllib.parse import quote

from workbench.demo.monitor import logs, story
from workbench.demo.services import Request, Response, StandIn
from workbench.tools.pandawms.diagnose.code_table import SOURCES

_CRIC_PATH = "/api/atlas/pandaqueue/query/"
_FILTERS = ("jeditaskid", "jobstatus", "computingsite", "piloterrorcode", "wn")
_NEED_A_TOKEN = ("/filebrowser", "/media", "/api/auth_test")
_LOGIN = '<title>Sign in</title><form><input type="password"></form>'


def _page(body: str) -> Response:
    return Response(f"<!DOCTYPE html><html>{body}</html>", content_type="text/html")


def _error(status: int, text: str) -> Response:
    return Response.json({"error": text}, status)


class StandInMonitor(StandIn):
    """Serves the simulated tasks. Change `jobs`, `tasks`, `queues` or `logs` to serve something else."""

    def __init__(self, port: int = 0) -> None:
        super().__init__(port)
        self.queues = story.queues()
        self.logs: dict[int, dict[str, str]] = {}  # by job, instead of its simulated files
        self.token: str | None = None  # if set, logs need it, and any other token is refused everywhere
        self.wants_login = False
        self.requests_allowed: int | None = None
        self.most_rows: int | None = None  # a ceiling that `limit` cannot raise

    @functools.cached_property
    def jobs(self) -> dict[int, dict[str, Any]]:
        return {job["pandaid"]: job for job in [*story.jobs(), *story.other_jobs()]}

    @functools.cached_property
    def tasks(self) -> dict[int, dict[str, Any]]:
        return {
            taskid: story.task([job for job in self.jobs.values() if job.get("jeditaskid") == taskid], taskid)
            for taskid in (story.TASK_ID, story.SOUND_TASK_ID, story.BROKEN_TASK_ID)
        }

    @property
    def settings(self) -> dict[str, str]:
        # A token is meant for the real monitor, and has no business here.
        return {
            "WORKBENCH_PANDA_URL": self.url,
            "WORKBENCH_CRIC_URL": f"{self.url}{_CRIC_PATH}?json",
            "WORKBENCH_PANDA_TOKEN": "",
        }

    def respond(self, request: Request) -> Response:
        if request.path == "/login/":
            return _page(_LOGIN)
        if request.path == _CRIC_PATH:
            return Response.json(self.queues)
        if self.token and request.path.startswith(_NEED_A_TOKEN) and "authorization" not in request.headers:
            return Response.json({"detail": "No token provided"}, 401)
        if media := re.fullmatch(r"/media/(\d+)/(.+)", request.path):
            content = self._files(int(media[1])).get(media[2])
            if self.wants_login:
                return _page(_LOGIN)
            return _error(404, "no such file") if content is None else Response(content)
        if refusal := self._refusal(request):
            return refusal
        if task := re.fullmatch(r"/task/(\d+)/", request.path):
            found = self.tasks.get(int(task[1]))
            return (
                Response.json({"task": found, "taskparams": {}, "datasets": []})
                if found
                else _page("No task")
            )
        routes = {
            "/job": self._job,
            "/jobs": self._job_list,
            "/tasks": self._task_list,
            "/errors": self._errors,
            "/filebrowser": self._file_browser,
            "/api/auth_test": lambda _: Response.json({"message": "authenticated"}),
            "/sites": lambda _: Response.json(list(self.queues.values())),
        }
        route = routes.get(request.path.rstrip("/"))
        return route(request.query) if route else _error(404, "the stand-in has no such address")

    def _refusal(self, request: Request) -> Response | None:
        query, given = request.query, request.headers.get("authorization", "").partition(" ")[2]
        if self.requests_allowed is not None and len(self.requests) > self.requests_allowed:
            return _error(429, "too many requests from this address")
        if self.wants_login or not ("json" in query or request.headers.get("accept") == "application/json"):
            return Response(status=302, headers={"Location": "/login/"})
        if given and self.token and given != self.token:
            return Response.json({"detail": "invalid token"}, 401)
        numbers = (query[name] for name in ("pandaid", "jeditaskid", "hours", "limit") if name in query)
        if not all(map(str.isdecimal, numbers)) or any(not v for name, v in query.items() if name != "json"):
            return _error(400, "a parameter is empty or not a whole number")
        return None

    def _job(self, query: dict[str, str]) -> Response:
        job = self.jobs.get(int(query.get("pandaid", 0)))
        return (
            Response.json({"job": job, "files": story.input_files(job), "dsfiles": []})
            if job
            else _page("No job")
        )

    def _matching(self, query: dict[str, str], hours: int, limit: int) -> list[dict[str, Any]]:
        """The newest jobs that pass the filters. Other parameters are ignored, as misspelt ones are."""
        rows = sorted(self.jobs.values(), key=lambda job: -job["pandaid"])
        for name in set(_FILTERS) & set(query):
            allowed = query[name].split("|")
            rows = [job for job in rows if str(job.get(name)) in allowed]
        if "jeditaskid" not in query:
            since = str(story.NOW - datetime.timedelta(hours=int(query.get("hours", hours))))
            rows = [job for job in rows if (job.get("endtime") or since) >= since]
        return rows[: int(query.get("limit", limit))][: self.most_rows]

    def _job_list(self, query: dict[str, str]) -> Response:
        rows = self._matching(query, hours=12, limit=20_000)
        if "jeditaskid" in query and query.get("mode") != "nodrop":
            rows = list({job.get("jobname"): job for job in reversed(rows)}.values())
        fields = set(query["fields"].split(",")) if "fields" in query else None
        listed = []
        for job in rows:
            row = {name: value for name, value in job.items() if fields is None or name in fields}
            row |= {name: row[name].replace(" ", "T") for name in ("starttime", "endtime") if row.get(name)}
            if "jeditaskid" in query and row.get("maxpss"):
                row["maxpss"] = f"{row['maxpss'] / 1024:.2f}"
            listed.append(row)
        return Response.json({"jobs": listed, "selectionsummary": [], "errsByCount": []})

    def _task_list(self, query: dict[str, str]) -> Response:
        taskid = int(query.get("jeditaskid", story.TASK_ID))
        states = Counter(job["jobstatus"] for job in self.jobs.values() if job.get("jeditaskid") == taskid)
        extra = {"job_state_count": states} if query.get("extra") == "jobstatecount" else {}
        return Response.json([{**self.tasks[taskid], **extra}] if taskid in self.tasks else [])

    def _errors(self, query: dict[str, str]) -> Response:
        failed = self._matching({**query, "jobstatus": "failed"}, hours=6, limit=100_000)
        places = defaultdict(list)
        for job in failed:
            places[job.get("wn" if "computingsite" in query else "computingsite")].append(job)
        states = [{"field": "jobstatus", "list": [{"kname": "failed", "kvalue": len(failed)}]}]
        by_site = [{"name": name, "errors": _count_errors(jobs)} for name, jobs in places.items()]
        by_count = list(_count_errors(failed).values())
        return Response.json({"jobSummary": states, "errsByCount": by_count, "errsBySite": by_site})

    def _files(self, pandaid: int) -> dict[str, str]:
        if pandaid in self.logs or pandaid not in self.jobs:
            return self.logs.get(pandaid, {})
        return logs.files(self.jobs[pandaid])

    def _file_browser(self, query: dict[str, str]) -> Response:
        pandaid = int(query.get("pandaid", 0))
        listed = dict(list(self._files(pandaid).items())[:101])
        if not listed:
            return _error(400, "no log file was found for this job")
        if name := query.get("filename"):
            if "/" in name or name not in listed:
                return _error(404, "no such file")
            return Response(status=301, headers={"Location": f"/media/{pandaid}/{quote(name)}"})
        entries = []
        for path, content in listed.items():
            folder, _, name = f"/{path}".rpartition("/")
            link = f"{self.url.partition('://')[2]}/media/{pandaid}{folder or '/'}{name}"
            entries.append(
                {"name": name, "dirname": folder, "size": len(content.encode()), "media_link": link}
            )
        return Response.json({"error": "", "files": entries})


def _count_errors(jobs: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    for job in jobs:
        for name, source in SOURCES.items():
            if code := int(job.get(source.code_field) or 0):
                first = {
                    "error": f"{name}:{code}",
                    "codename": source.code_field,
                    "codeval": code,
                    "count": 0,
                }
                first |= {"diag": job.get(source.diag_field, ""), "example_pandaid": job["pandaid"]}
                entries.setdefault(f"{name}:{code}", first)["count"] += 1
    return entries
