"""A dataset's parents and children, from FOXDEN's provenance service and from the records themselves."""

import pandas as pd

from workbench.errors import ServiceError
from workbench.tools.foxden import loader, records
from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.queries import table_tool
from workbench.tools.foxden.services import access
from workbench.tools.foxden.services.client import DataBookkeeping
from workbench.tools.foxden.storage.listing import one_dataset


@table_tool(main=False, command=True)
def parents(did: records.Datasets) -> pd.DataFrame:
    """The datasets that this one was derived from.

    Args:
        did: a DID, or one row of a table of datasets.

    `known_from` is the provenance service, a record's `parent_did`, or both. `has_record` is false for a DID
    that the source of datasets lacks.
    """
    return _relatives(did, "parents")


@table_tool(main=False, command=True)
def children(did: records.Datasets) -> pd.DataFrame:
    """The datasets that were derived from this one. The columns are those of `parents`.

    Args:
        did: a DID, or one row of a table of datasets.
    """
    return _relatives(did, "children")


def _relatives(given: records.Datasets, relation: str) -> pd.DataFrame:
    catalogue, names = loader.catalogue(), records.names_in(given)
    named = names[0] if len(names) == 1 else one_dataset(given).did
    did = catalogue.dids[catalogue.row_of[named]] if named in catalogue.row_of else named
    found = {"provenance": [], "metadata": _in_metadata(catalogue, did, relation)}
    problem, stand_in = f"To ask it too, set {access.PROVENANCE.how_to_set}.", False
    if access.address(access.PROVENANCE):
        try:
            found["provenance"], problem = (service := DataBookkeeping()).relatives(did, relation), ""
            stand_in = service.stand_in
        except ServiceError as error:
            problem = str(error)
    rows = [
        (other, ", ".join(source for source in found if other in found[source]), other in catalogue.row_of)
        for other in sorted({*found["provenance"], *found["metadata"]})
    ]
    if not rows:
        one_dataset(did)  # to tell an unknown DID from one without relatives
    notes = [f"These are from the records alone, not from the provenance service. {problem}"] * bool(problem)
    notes += ["The provenance is from a stand-in service."] * (stand_in and not catalogue.stand_in)
    table = pd.DataFrame(rows, columns=["did", "known_from", "has_record"])
    table.attrs = catalogue.status(notes, stand_in=stand_in or catalogue.stand_in)
    table.attrs["complete"] &= not problem
    return table


def _in_metadata(catalogue: Catalogue, did: str, relation: str) -> list[str]:
    by_parent = catalogue.columns["parent_did"].served if "parent_did" in catalogue.columns else {}
    if relation == "children":
        return [catalogue.dids[row] for row in by_parent.get(did, ())]
    return [parent for parent, rows in by_parent.items() if catalogue.row_of.get(did) in rows]
