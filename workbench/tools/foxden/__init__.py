"""FOXDEN datasets: find every one that matches, fetch and preview its files, and process it."""

from workbench.tools.foxden.actions.derived import Derived, Processing
from workbench.tools.foxden.actions.downloads import Download, download
from workbench.tools.foxden.actions.processing import process
from workbench.tools.foxden.actions.processors import metadata_summary
from workbench.tools.foxden.actions.publishing import publish
from workbench.tools.foxden.answers import Answer
from workbench.tools.foxden.plan.plans import Call, Plan
from workbench.tools.foxden.previews.api import preview
from workbench.tools.foxden.previews.result import Preview
from workbench.tools.foxden.provenance import children, parents
from workbench.tools.foxden.queries import (
    beamlines,
    datasets,
    describe,
    fields,
    find,
    list_graphs,
    triples,
    values,
)
from workbench.tools.foxden.questions import ask, narrow
from workbench.tools.foxden.records import Dataset, metadata
from workbench.tools.foxden.storage.listing import files
from workbench.tools.foxden.storage.transfer import Fetched, fetch

__all__ = [
    "Answer",
    "Call",
    "Dataset",
    "Derived",
    "Download",
    "Fetched",
    "Plan",
    "Preview",
    "Processing",
    "ask",
    "beamlines",
    "children",
    "datasets",
    "describe",
    "download",
    "fetch",
    "fields",
    "files",
    "find",
    "list_graphs",
    "metadata",
    "metadata_summary",
    "narrow",
    "parents",
    "preview",
    "process",
    "publish",
    "triples",
    "values",
]
