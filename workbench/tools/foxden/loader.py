"""Chooses the source of datasets, a FabricNode or FOXDEN's own search, and caches its catalogue for a short time."""

import contextlib
import contextvars
import copy
import threading
import time
from collections.abc import Iterator

from workbench import settings
from workbench.errors import AccessDenied, ConfigurationError, ServiceError
from workbench.tools.foxden import configuration
from workbench.tools.foxden.node import reader
from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.node.client import Node
from workbench.tools.foxden.services import access
from workbench.tools.foxden.services import catalogue as foxden_catalogue
from workbench.tools.foxden.services.client import MetaData

_JUST_READ = 30  # seconds

# By address and token: when it was read, how many records FOXDEN counted, and what was read.
_cache: dict[tuple[str, str], tuple[float, int, Catalogue]] = {}
_lock = threading.Lock()
_held: contextvars.ContextVar[list[Catalogue] | None] = contextvars.ContextVar("foxden_held", default=None)


def source() -> Node | MetaData:
    """What `WORKBENCH_FOXDEN_SOURCE` names; else the node, if one is configured; else FOXDEN's own search."""
    chosen = (settings.setting("WORKBENCH_FOXDEN_SOURCE") or "").lower()
    if chosen not in ("", "node", "foxden"):
        raise ConfigurationError(
            f"WORKBENCH_FOXDEN_SOURCE is {chosen!r}. Set it to node or foxden, or unset it."
        )
    if not chosen and not configuration.current().fabric_node.data_url and access.address(access.METADATA):
        chosen = "foxden"
    return MetaData() if chosen == "foxden" else Node()


def catalogue(refresh: bool = False) -> Catalogue:
    """The source's catalogue, read at most `schema_ttl_seconds` ago. It says if the source has since gone down."""
    held = _held.get()
    if held and not refresh:
        return held[0]
    found = _load(source(), refresh)
    if held is not None and configuration.current().agent.schema_ttl_seconds > 0:
        held[:] = [found]
    return found


@contextlib.contextmanager
def holding() -> Iterator[None]:
    """Answer all the calls of one question from one catalogue."""
    token = _held.set(_held.get() or [])
    try:
        yield
    finally:
        _held.reset(token)


def forget() -> None:
    """Drop what is kept, after a write."""
    with _lock:
        _cache.clear()


def _load(service: Node | MetaData, refresh: bool) -> Catalogue:
    lifetime = configuration.current().agent.schema_ttl_seconds
    if isinstance(service, Node):
        key = service.urls.data_url, service.urls.auth_token
    else:
        key = service.url, access.token().value
    with _lock:
        for stale in [other for other, (when, *_) in _cache.items() if time.monotonic() - when > lifetime]:
            del _cache[stale]
        kept = None if refresh else _cache.get(key)
    if kept and (checked := _checked(service, *kept)):
        return checked
    with _lock:
        if refresh or _cache.get(key) in (None, kept):  # else another thread has just read it
            if isinstance(service, Node):
                count, found = 0, reader.read(service)
            else:
                found = foxden_catalogue.read(service, count := service.count())
            _cache[key] = time.monotonic(), count, found
        return _cache[key][2]


def _checked(service: Node | MetaData, when: float, count: int, kept: Catalogue) -> Catalogue | None:
    """A cached catalogue, with what there is to say of its age. None if FOXDEN has gained or lost a record."""
    recent, aged = time.monotonic() - when < _JUST_READ, f"fetched at {kept.fetched_at}"
    try:
        if isinstance(service, MetaData):
            if MetaData(impatient=True).count() != count:
                return None
        elif not (recent and service.is_listening()):
            Node(impatient=True).ping()
    except ServiceError as error:
        state = "refuses access" if isinstance(error, AccessDenied) else "is down"
        down = f"{kept.name} {state}, so these are cached rows, {aged}. {error}"
        return _remarked(kept, outage=down)
    return kept if recent else _remarked(kept, cached=f"These are cached rows, {aged}.")


def _remarked(kept: Catalogue, **changes: str) -> Catalogue:
    _ = kept.frame, kept.row_of  # made once, rather than by each copy
    changed = copy.copy(kept)
    vars(changed).update(changes)
    return changed
