"""`record_result`, by which a cell names what it has found."""

from collections.abc import Iterable
from typing import Any

from workbench.calls import recorder
from workbench.errors import UsageError
from workbench.kernel import results
from workbench.tools.registry import tool


@tool(effect="none", main=False)
def record_result(
    name: str,
    value: Any,
    *,
    error: float | None = None,
    interval: Iterable[float] | None = None,
    unit: str | None = None,
    p: float | None = None,
) -> None:
    """Name a result, so that the summary and the report can place it as `{{name}}`.

    Recording a name again replaces its value. Outside a run, nothing is recorded.

    Args:
        value: a number, a word, or a table of up to 100 rows and 20 columns, unrounded. In a table, a column
            `x_error` is shown as the error of the column `x`.
        error: its standard uncertainty, in the same unit.
        interval: `(low, high)`, such as a confidence interval.
        unit: as it should be printed, such as `Å` or `km/s`. With `%`, give 12.5 for 12.5%.
        p: the p-value of its test.
    """
    result = results.checked(name, value, error, interval, unit, p)
    if (active := recorder.current()) is None:
        return
    if name not in active.results and len(active.results) >= results.MAX_RESULTS:
        raise UsageError(f"A cell may record {results.MAX_RESULTS} results. Gather them in a table.")
    active.results[name] = result
