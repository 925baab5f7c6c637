"""The tools for queues, whose records come from CRIC or from the monitor's copy of it."""

from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from workbench import settings
from workbench.calls import http
from workbench.display.tables import minute
from workbench.errors import NotFound, ServiceError, Unavailable, UsageError
from workbench.text import one_line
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


@tool(group="pandawms")
def queue(name: str) -> Queue:
    """A PanDA queue's status, reason and limits.

    `.record` is its whole entry in CRIC. Letter case does not matter, and a misspelt name gets suggestions.
    """
    wanted = str(name).strip()
    wanted = str(parse_reference(wanted).value) if "://" in wanted else wanted
    if not wanted:
        raise UsageError("The queue's name is empty. Give one such as BNL.")
    found = _all_queues()
    records = found["records"]
    known = wanted if wanted in records else next((n for n in records if n.lower() == wanted.lower()), None)
    if known is None:
        raise NotFound(f"There is no queue {one_line(wanted, 80)!r}. {_suggestions(wanted[:100], records)}")
    return Queue(known, records[known], found["fetched"], found["notes"], found["simulated"])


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

    at_site = [
        name for name, record in records.items() if str(record.get("atlas_site")).lower() == wanted.lower()
    ]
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
    names = list(dict.fromkeys(at_site + near))[:6]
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
