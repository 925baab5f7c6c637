"""FOXDEN datasets on a FabricNode: find every one that matches, download them, and process them."""

from workbench.tools.foxden.actions.derived import Derived, Processing
from workbench.tools.foxden.actions.downloads import Download, download
from workbench.tools.foxden.actions.processing import process, publish
from workbench.tools.foxden.actions.processors import metadata_summary
from workbench.tools.foxden.answers import Answer
from workbench.tools.foxden.plan.plans import Call, Plan
from workbench.tools.foxden.queries import beamlines, datasets, describe, fields, find, list_graphs, triples
from workbench.tools.foxden.questions import ask
from workbench.tools.foxden.records import Dataset, metadata

__all__ = [
    "Answer",
    "Call",
    "Dataset",
    "Derived",
    "Download",
    "Plan",
    "Processing",
    "ask",
    "beamlines",
    "datasets",
    "describe",
    "download",
    "fields",
    "find",
    "list_graphs",
    "metadata",
    "metadata_summary",
    "process",
    "publish",
    "triples",
]
