"""Language models of every provider behind one call, which is recorded, budgeted and retried."""

from workbench.models.completion import complete
from workbench.models.json_reply import complete_json, extract_json
from workbench.models.messages import Message
from workbench.models.selection import available, resolve
from workbench.models.spec import ModelSpec, Price

__all__ = [
    "Message",
    "ModelSpec",
    "Price",
    "available",
    "complete",
    "complete_json",
    "extract_json",
    "resolve",
]
