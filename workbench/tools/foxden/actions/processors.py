"""Dataset processors: the built-in summary, a Python function, or a notebook."""

import functools
import json
import os
import runpy
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.calls import recorder
from workbench.display.tables import plain
from workbench.errors import UsageError, WorkbenchError
from workbench.files import write_atomically
from workbench.kernel.child.limits import DEFAULT_GIGABYTES, DEFAULT_SECONDS
from workbench.tools.foxden.actions import downloads
from workbench.tools.foxden.actions.fingerprint import code_of
from workbench.tools.foxden.records import Dataset

Given = Callable[..., Any] | str | os.PathLike[str] | None
_NOTEBOOK_ENVIRONMENT = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}  # it keeps its figures


def metadata_summary(dataset: Dataset) -> dict[str, Any]:
    """The built-in processor: the metadata, and statistics of each observed property. It reads no detector files."""
    properties = {}
    for name, group in dataset.observations.groupby("property"):
        values = group["value"].dropna().tolist()
        properties[name] = {
            "count": len(group),
            "numeric": len(values),
            "units": sorted(group["unit"].dropna().unique()),
            "mean": statistics.fmean(values) if values else None,
            "standard_deviation": statistics.stdev(values) if len(values) > 1 else None,
            "minimum": min(values, default=None),
            "maximum": max(values, default=None),
            "first_time": group["time"].min(),
            "last_time": group["time"].max(),
        }
    return {"triples": len(dataset.triples), "metadata": dataset.metadata, "observations": properties}


@dataclass(frozen=True)
class Processor:
    """`run` takes a dataset, the parameters, and the path of the result's file."""

    name: str
    code: str
    run: Callable[[Dataset, dict[str, Any], Path], Any]


def processor_of(
    given: Given, seconds: float = DEFAULT_SECONDS, gigabytes: float = DEFAULT_GIGABYTES
) -> Processor:
    """`seconds` and `gigabytes` limit a notebook."""
    if not all(isinstance(limit, int | float) and limit > 0 for limit in (seconds, gigabytes)):
        raise UsageError(
            f"timeout and max_memory must be numbers above 0, not {seconds!r} and {gigabytes!r}."
        )
    if given is None or given == "metadata_summary":
        given = metadata_summary
    if callable(given):
        function, inner = given, given.func if isinstance(given, functools.partial) else given
        name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        return Processor(
            name, code_of(function), lambda dataset, parameters, _: function(dataset, **parameters)
        )
    path, _, name = str(given).rpartition(":")
    if str(given).lower().endswith(".ipynb"):
        return _notebook(Path(given).expanduser(), seconds, gigabytes)
    if not path.endswith(".py") or not Path(path).is_file():
        raise UsageError(
            f"{given} is no processor. Give a function, a notebook (.ipynb), or FILE.py:FUNCTION."
        )
    if not callable(found := runpy.run_path(path).get(name)):
        raise UsageError(f"{path} defines no function called {name}. Correct the name after the colon.")
    source = Path(path).read_text("utf-8", "replace")
    return Processor(name, source, lambda dataset, parameters, _: found(dataset, **parameters))


def _notebook(path: Path, seconds: float, gigabytes: float) -> Processor:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        code = "\n\n# %%\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"Cannot read {path} as a notebook ({error}). Name a Jupyter notebook.") from None

    def run(dataset: Dataset, parameters: dict[str, Any], file: Path) -> Any:
        executed = file.with_suffix(".ipynb")
        return recorder.call(
            "foxden.notebook",
            file.name,
            lambda: _execute(path, dataset, parameters, executed, seconds, gigabytes),
        )

    return Processor(path.stem, code, run)


def _execute(
    path: Path, dataset: Dataset, parameters: dict[str, Any], executed: Path, seconds: float, gigabytes: float
) -> Any:
    from workbench.kernel.child import notebook_runner  # it loads Jupyter's client

    active = recorder.current()
    limits = notebook_runner.Limits(seconds, gigabytes, lambda: bool(active and active.stop.is_set()))
    executed.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        source, result, copy = (Path(scratch, name) for name in ("dataset.json", "result.json", "in.ipynb"))
        write_atomically(source, downloads.as_json(dataset.to_dict()))
        # papermill cannot read a byte-order mark.
        write_atomically(copy, json.dumps(json.loads(path.read_bytes())))
        given = {**parameters, "did": dataset.did, "dataset_file": str(source), "result_file": str(result)}
        execution = notebook_runner.execute(copy, copy, given, Path.cwd(), _NOTEBOOK_ENVIRONMENT, limits)
        write_atomically(executed, copy.read_bytes())
        recorder.check_stop()
        if why := f"The notebook passed its {execution.cut} limit." if execution.cut else execution.error:
            raise WorkbenchError(f"{why} (see {executed})")
        if result.exists():
            return plain(json.loads(result.read_bytes()))
    return {"output": "\n".join(text.rstrip() for cell in execution.outputs for text in cell if text)}
