"""The tools for error codes."""

import pandas as pd

from workbench.calls import recorder
from workbench.tools.pandawms.diagnose import code_table
from workbench.tools.pandawms.diagnose.code_table import Code
from workbench.tools.pandawms.references import count
from workbench.tools.registry import tool


@tool(group="pandawms", effect="none")
def codes(source: str = "all") -> pd.DataFrame:
    """Every PanDA error code with its meaning, owner and advice; source="pilot" for the pilot's.

    The other sources with a table are `transform`, `dataservice`, `jobdispatcher` and `taskbuffer`.
    The same number means different things in different sources.
    """
    wanted = None if source == "all" else code_table.source_named(source)
    return recorder.call("pandawms.codes", wanted, lambda: _listed(wanted), "local")


def _listed(wanted: str | None) -> pd.DataFrame:
    table = pd.DataFrame([entry.to_dict() for entry in code_table.table().values()]).drop(columns="known")
    return table[table["source"] == wanted].reset_index(drop=True) if wanted else table


@tool(group="pandawms", effect="none", main=False)
def code(number: int | str, source: str = "pilot") -> Code:
    """What one PanDA error code means. For a code that is not in the table, `.known` is False."""
    value = int(number) if isinstance(number, str) and number.strip().isdecimal() else number
    wanted = code_table.source_named(source), count(value, "The code", 1, 9_999_999)
    return recorder.call("pandawms.code", wanted, lambda: code_table.look_up(*wanted), "local")
