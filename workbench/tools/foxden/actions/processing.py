"""Runs a processor on datasets and saves each result with its provenance."""

import json
import os
from pathlib import Path
from typing import Any

from workbench.calls import delegation, recorder
from workbench.calls.secrets import mask
from workbench.display.tables import plain
from workbench.errors import BudgetExceeded, ReplayError, UsageError
from workbench.files import write_atomically
from workbench.kernel.child.limits import DEFAULT_GIGABYTES, DEFAULT_SECONDS
from workbench.text import one_line
from workbench.tools.foxden import loader, records
from workbench.tools.foxden.actions import derived, downloads, processors
from workbench.tools.foxden.actions.derived import Derived, Processing
from workbench.tools.foxden.actions.publishing import Yes, publish
from workbench.tools.foxden.node import names
from workbench.tools.foxden.node.client import Node, now
from workbench.tools.registry import tool


@tool(group="foxden", effect="none")
def process(
    datasets: records.Datasets,
    processor: processors.Given = None,
    parameters: dict[str, Any] | None = None,
    *,
    folder: str | os.PathLike[str] | None = None,
    include_derived: bool = False,
    yes: Yes = False,
    timeout: float = DEFAULT_SECONDS,
    max_memory: float = DEFAULT_GIGABYTES,
) -> Processing:
    """Run `processor(dataset)` or a notebook on each dataset. Publishes only if the person agrees.

    Args:
        datasets: as for `download`.
        processor: a function of a `Dataset` and the parameters, which returns numbers, text, lists, dicts or
            tables; `"FILE.py:FUNCTION"`; or a notebook. A notebook is given `did`, `dataset_file` and
            `result_file` and the parameters, and writes its result to `result_file` as JSON. By default,
            `metadata_summary`, which summarises metadata and observations.
        folder: for the results; by default `storage.output_dir`, which is `tmp/derived`.
        include_derived: also process datasets that are themselves results.
        yes: as for `publish`.
        timeout, max_memory: the seconds and gigabytes that a notebook may take for one dataset.

    A processor gets a dataset's data files with `foxden.fetch(dataset, pattern)`, or by its `did`.
    A dataset that fails does not stop the rest: see `.ok` and `.table`.
    """
    chosen = processors.processor_of(processor, timeout, max_memory)
    try:
        arguments = plain(dict(parameters or {}))
    except (TypeError, ValueError) as error:
        raise UsageError(f"The parameters cannot be recorded: {error}.") from None
    found, unknown = records.look_up(datasets)
    target = downloads.chosen_folder(folder, "output_dir")
    started, node = recorder.call("foxden.start", None, _start)
    results = [Derived(name, "failed", "the node has no such dataset") for name in unknown]
    for dataset in found:
        recorder.check_stop()
        if dataset.metadata["derived"] and not include_derived:
            results.append(Derived(dataset.did, "skipped", "it is itself a derived dataset"))
        else:
            results.append(_compute(dataset, chosen, arguments, target, started))
    stand_in = any(dataset.stand_in for dataset in found)
    done = Processing(chosen.name, results, node, stand_in=stand_in, read_only=not node)
    return publish(done, yes=yes) if node else done


def _start() -> tuple[str, str]:
    """The time, and the address of the node to publish to, if results can be published."""
    if delegation.is_sandboxed():
        return now(), ""
    source = loader.source()
    return now(), source.address if isinstance(source, Node) else ""


def _compute(
    dataset: records.Dataset,
    processor: processors.Processor,
    parameters: dict[str, Any],
    folder: Path,
    when: str,
) -> Derived:
    if not dataset.complete:
        return Derived(dataset.did, "failed", "the node capped its triples, so a result could be wrong")
    record = derived.identify(dataset, processor.name, processor.code, parameters)
    file = folder / f"derived_{names.file_stem(dataset.did)}_{names.parts(record['did'])['process']}.json"
    try:
        # A copy, since a processor may change the parameters that it is given.
        result = mask(plain(processor.run(dataset, json.loads(json.dumps(parameters)), file)))
        if result is None:
            return Derived(dataset.did, "failed", "the processor returned nothing")
        record |= {"processed_at": when, "result": result, "result_sha256": derived.digest(result)}
        write_atomically(file, downloads.as_json(record))
    except (ReplayError, BudgetExceeded):
        raise
    except Exception as error:
        return Derived(dataset.did, "failed", mask(one_line(f"{type(error).__name__}: {error}", 500)))
    return Derived(dataset.did, "computed", file=str(file), record=record)
