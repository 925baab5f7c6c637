"""Language models of every provider behind one call, which is recorded, budgeted and retried."""

from workbench.models.catalogue import available, resolve
from workbench.models.completion import complete
from workbench.models.messages import Message
from workbench.models.spec import ModelSpec, Price
from workbench.models.structured import complete_json, extract_json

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
