"""Search of the PanDA and FOXDEN documentation and of your own, with answers that cite their sources."""

from workbench.tools.docs.api import Status, Watcher, add, added, dump, index, remove, search, status, watch
from workbench.tools.docs.passages import Passage, Results
from workbench.tools.docs.repositories import Synced, sync

__all__ = [
    "Passage",
    "Results",
    "Status",
    "Synced",
    "Watcher",
    "add",
    "added",
    "dump",
    "index",
    "remove",
    "search",
    "status",
    "sync",
    "watch",
]
