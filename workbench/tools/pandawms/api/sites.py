"""The tools for queues, whose records come from CRIC or from the monitor's copy of it."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from workbench import settings
from workbench.calls import http
from workbench.display.tables import minute
from workbench.errors import NotFound, ServiceError, Unavailable, UsageError
from workbench.text import closest, one_line
from workbench.tools.cache import Cache
from workbench.tools.pandawms.diagnose.error_fields import whole_number
from workbench.tools.pandawms.logs.redaction import redact
from workbench.tools.pandawms.monitor.client import Monitor, is_simulated, service_url
from workbench.tools.pandawms.monitor.records import Listing, Queue
from workbench.tools.pandawms.references import parse_reference
from workbench.tools.registry import tool

_CRIC = "https://atlas-cric.cern.ch"
_CRIC_PATH = "/api/atlas/pandaqueue/query/"
_FRESH_SECONDS = 300
_TEXTS = {"status": "status", "site": "atlas_site", "cloud": "cloud", "tier": "tier", "type": "type"}
_NUMBERS = {"cores": "corecount", "maxtime_s": "maxtime", "maxrss_mb": "maxrss", "maxwdir_mb": "maxwdir"}


@dataclass(frozen=True)
class Place:
    """A queue or a site, with the records of its queues by name. The whole grid has no `name`."""

    name: str
    queues: dict[str, dict[str, Any]]
    notes: list[str]


@tool(group="pandawms")
def queue(name: str) -> Queue:
    """A PanDA queue's status, reason and limits.

    `.record` is its whole entry in CRIC. Letter case does not matter, the name of a site with one queue will do,
    and a misspelt name gets suggestions.
    """
    wanted, found = _wanted(name), _all_queues()
    known, *others = _look_up(wanted, found["records"], prefer_site=False).queues
    if others:
        raise NotFound(f"{wanted} is a site with several queues. Did you mean {', '.join([known, *others])}?")
    return Queue(known, found["records"][known], found["fetched"], found["notes"], found["simulated"])


def place(name: str, prefer_site: bool = False) -> Place:
    """The queues that `name` stands for. `prefer_site` decides if it names both a queue and a site."""
    wanted = _wanted(name)
    if not re.fullmatch(r"[\w.-]{1,100}", wanted):
        raise UsageError(
            f"{one_line(wanted, 80)!r} is not the name of a queue or site. Give one such as BNL."
        )
    try:
        records = _all_queues()["records"]
    except ServiceError as error:
        unchecked = f"A misspelt queue has no jobs or errors either, and the name was not checked. {error}"
        return Place(wanted, {wanted: {}}, [unchecked])
    return _look_up(wanted, records, prefer_site)


def everywhere() -> Place:
    try:
        return Place("", _all_queues()["records"], [])
    except ServiceError as error:
        return Place("", {}, [f"The queues' states could not be read. {error}"])


def _wanted(name: str) -> str:
    wanted = str(name).strip()
    wanted = str(parse_reference(wanted).value) if "://" in wanted else wanted
    if not wanted:
        raise UsageError("The queue's name is empty. Give one such as BNL.")
    return wanted


def _look_up(wanted: str, records: dict[str, Any], prefer_site: bool) -> Place:
    lower = wanted.lower()
    named = wanted if wanted in records else next((name for name in records if name.lower() == lower), None)
    at_site = {name: r for name, r in records.items() if str(r.get("atlas_site") or "").lower() == lower}
    if at_site and (named is None or (prefer_site and named in at_site)):
        site = str(next(iter(at_site.values()))["atlas_site"])
        return Place(site if len(at_site) > 1 else next(iter(at_site)), at_site, [])
    if named is None:
        raise NotFound(f"There is no queue {one_line(wanted, 80)!r}. {_suggestions(wanted[:100], records)}")
    site = records[named].get("atlas_site")
    others = sum(record.get("atlas_site") == site for record in records.values()) - 1 if site else 0
    notes = [f"This is the queue {named} alone. Its site, {site}, has {others} more."] if others else []
    return Place(named, {named: records[named]}, notes)


@tool(group="pandawms", main=False)
def queues() -> Listing:
    """All PanDA queues in `.table`: status, reason, site and limits. A limit that is not set is missing."""
    found = _all_queues()
    rows = [
        {
            "queue": name,
            **{column: record.get(field) for column, field in _TEXTS.items()},
            **{column: whole_number(record.get(field)) or None for column, field in _NUMBERS.items()},
            "reason": record.get("comment"),
        }
        for name, record in sorted(found["records"].items())
    ]
    table = pd.DataFrame(rows).astype(dict.fromkeys(_NUMBERS, "Int64"))
    window = f"the state as of {found['fetched']}"
    return Listing("PanDA queues", table, True, window, found["notes"], simulated=found["simulated"])


def _suggestions(wanted: str, records: dict[str, Any]) -> str:
    from rapidfuzz import fuzz, process, utils

    near = [
        name
        for scorer, cutoff in ((fuzz.ratio, 65), (fuzz.WRatio, 85))
        for name, _, _ in process.extract(
            wanted,
            list(records),
            scorer=scorer,
            processor=utils.default_process,
            score_cutoff=cutoff,
            limit=4,
        )
    ]
    sites = {str(record.get("atlas_site") or "").lower(): name for name, record in records.items()}
    site = closest(wanted.lower(), sites, cutoff=80)
    names = list(dict.fromkeys([*near, *([sites[site]] if site else [])]))[:6]
    return f"Did you mean {', '.join(names)}?" if names else "`workbench panda queue` lists them all."


def _all_queues() -> dict[str, Any]:
    """ATLAS's CRIC goes with ATLAS's monitor: a service that was not configured never stands in for one that was."""
    own_cric, own_monitor = (bool(settings.setting(f"WORKBENCH_{name}_URL")) for name in ("CRIC", "PANDA"))
    if own_monitor and not own_cric:
        return _from_monitor()
    try:
        return _from_cric()
    except ServiceError as error:
        if own_cric and not own_monitor:
            raise
        return {**_from_monitor(), "notes": [f"This is the monitor's copy of the queue data. {error}"]}


def _from_cric() -> dict[str, Any]:
    url = service_url("WORKBENCH_CRIC_URL", _CRIC)
    parts = urlsplit(url)
    if not (parts.query or parts.path.endswith(".json")):
        url += "/?json" if "pandaqueue" in parts.path else f"{_CRIC_PATH}?json"
    cache = Cache(url)
    if kept := cache.get("queues", "all", _FRESH_SECONDS):
        return dict(kept)
    remedy = "Check WORKBENCH_CRIC_URL."
    client = http.Client(
        "CRIC", attempts=2, patience=10, remedy=remedy, login_remedy="It may want a certificate."
    )
    response = client.get(url)
    return _keep(cache, response.json(), is_simulated(response), "CRIC")


def _from_monitor() -> dict[str, Any]:
    monitor = Monitor()
    if kept := monitor.cache.get("queues", "all", _FRESH_SECONDS):
        return dict(kept)
    return _keep(
        monitor.cache, monitor.get("/sites/", {}, fresh=False), monitor.simulated, "The PanDA monitor"
    )


def _keep(cache: Cache, reply: Any, simulated: bool, service: str) -> dict[str, Any]:
    if isinstance(reply, list):
        rows = (row for row in reply if isinstance(row, dict))
        reply = {row.get("name") or row.get("siteid") or row.get("nickname"): row for row in rows}
    named = reply.items() if isinstance(reply, dict) else ()
    records = {str(name): record for name, record in named if name and isinstance(record, dict)}
    if not records:
        raise Unavailable(f"{service} answered with no queues. Check its address.")
    fetched = minute(pd.Timestamp.now("UTC"))
    found = {"records": redact(records), "fetched": fetched, "notes": [], "simulated": simulated}
    cache.put("queues", "all", found)
    return found
