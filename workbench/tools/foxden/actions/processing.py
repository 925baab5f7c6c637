"""Runs a processor on datasets and, after confirmation, publishes the results to the node."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.calls import recorder
from workbench.calls.secrets import mask
from workbench.display.tables import plain
from workbench.errors import BudgetExceeded, ReplayError, ServiceError, UsageError
from workbench.files import write_atomically
from workbench.text import count, one_line, printable
from workbench.tools.foxden import records
from workbench.tools.foxden.actions import derived, downloads, processors
from workbench.tools.foxden.actions.derived import Derived, Processing
from workbench.tools.foxden.actions.locks import locked
from workbench.tools.foxden.node import loader, names
from workbench.tools.foxden.node.client import Node, now
from workbench.tools.registry import tool

Yes = bool | Callable[[str], bool]

_PREVIEWED = 50


@tool(group="foxden", effect="none")
def process(
    datasets: records.Datasets,
    processor: processors.Given = None,
    parameters: dict[str, Any] | None = None,
    *,
    folder: str | os.PathLike[str] | None = None,
    include_derived: bool = False,
    yes: Yes = False,
) -> Processing:
    """Run `processor(dataset)` or a notebook on each dataset. Results are published only if the person agrees.

    Args:
        datasets: as for `download`.
        processor: a function of a `Dataset` and the parameters, which returns numbers, text, lists, dicts or
            tables; `"FILE.py:FUNCTION"`; or a notebook. A notebook is given `did`, `dataset_file` and
            `result_file` and the parameters, and writes its result to `result_file` as JSON. By default,
            `metadata_summary`, which summarises metadata and observations.
        folder: for the results; by default `storage.output_dir`, which is `tmp/derived`.
        include_derived: also process datasets that are themselves results.
        yes: as for `publish`.

    A dataset that fails does not stop the rest: see `.ok` and `.table`.
    """
    chosen = processors.processor_of(processor)
    try:
        arguments = plain(dict(parameters or {}))
    except (TypeError, ValueError) as error:
        raise UsageError(f"The parameters cannot be recorded: {error}.") from None
    found, unknown = records.look_up(datasets)
    target = downloads.chosen_folder(folder, "output_dir")
    started, node = recorder.call("foxden.start", None, lambda: (now(), Node().address))
    results = [Derived(name, "failed", "the node has no such dataset") for name in unknown]
    for dataset in found:
        recorder.check_stop()
        if dataset.metadata["derived"] and not include_derived:
            results.append(Derived(dataset.did, "skipped", "it is itself a derived dataset"))
        else:
            results.append(_compute(dataset, chosen, arguments, target, started))
    stand_in = any(dataset.stand_in for dataset in found)
    return publish(Processing(chosen.name, results, node, stand_in=stand_in), yes=yes)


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


@tool(group="foxden", effect="none", main=False)
def publish(processing: Processing, yes: Yes = False) -> Processing:
    """Write the results of `process` to the node and announce them. This cannot be undone.

    Args:
        yes: True, or a function that is shown the preview and answers. In an agent's run it is ignored,
            and the person who started the run is asked.

    What the node already has is not written again, so this is safe to repeat after a failure.
    """
    if not isinstance(processing, Processing):
        raise UsageError("publish takes what process returned.")
    ready = [result.did for result in processing.results if result.record]
    if not ready:
        return processing
    missing, stored, inbox = recorder.call("foxden.unpublished", ready, lambda: _unpublished(processing))
    results = [_as_found(result, missing, stored) for result in processing.results]
    waiting = dataclasses.replace(processing, results=results, inbox=inbox, preview="")
    if not missing:
        return waiting
    preview = _preview(waiting, missing)
    if not _agreed(preview, yes):
        return dataclasses.replace(waiting, preview=preview)
    posted = [
        _publish_one(result, processing.node) if result.did in missing else result for result in results
    ]
    return dataclasses.replace(waiting, results=posted)


def _agreed(preview: str, yes: Yes) -> bool:
    if recorder.in_run():
        return recorder.ask_person(preview)
    return (yes(preview) if callable(yes) else yes) is True


def _node(address: str) -> Node:
    node = Node()
    if node.address != address:
        raise UsageError(
            f"These results are from {address}, and the node is now {node.address}. Process them again."
        )
    return node


def _as_found(result: Derived, missing: dict[str, str], stored: dict[str, str]) -> Derived:
    if not result.record:
        return result
    same = stored.get(result.graph) in (None, result.record["result_sha256"])
    detail = (
        "" if same else "the node keeps an earlier, different result of the same input, code and parameters"
    )
    status: derived.Status = "computed" if result.did in missing else "already published"
    return dataclasses.replace(result, status=status, detail=detail)


def _unpublished(processing: Processing) -> tuple[dict[str, str], dict[str, str], str]:
    """What remains to be done for each DID, the hash of each result that the node has, and the inbox's address."""
    node, results = _node(processing.node), [result for result in processing.results if result.record]
    predicate = f"{names.base_of(results[0].graph)}ns#resultSha256"
    hashes: dict[str, str] = {}
    # A failure here only makes the preview too long: each dataset is looked up again before anything is sent.
    for beamline in sorted({names.beamline_of(result.did) for result in results}):
        with contextlib.suppress(ServiceError):
            hashes |= {
                graph: found[0].o for graph, found in node.beamline_triples(beamline, p=predicate).items()
            }
    written = {result.graph for result in results} & hashes.keys()
    missing = {result.did: "write" for result in results if result.graph not in written}
    if node.urls.notification_url and len(missing) < len(results):
        announced: set[str] = set()
        with contextlib.suppress(ServiceError):
            announced = node.announced()
        missing |= {result.did: "announce" for result in results if result.graph in written - announced}
    return missing, {graph: hashes[graph] for graph in sorted(written)}, mask(node.urls.notification_url)


def _preview(processing: Processing, missing: dict[str, str]) -> str:
    pending = [result.record for result in processing.results if result.record and result.did in missing]
    lines = [f"Publish {count(len(pending), 'derived dataset')} to {processing.node}?"]
    lines += ["That node is a stand-in."] * processing.stand_in
    for record in pending[:_PREVIEWED]:
        if missing[record["did"]] == "announce":
            lines.append(f"- {one_line(record['did'], 500)} (already written; to be announced)")
        else:
            lines.append(f"- {one_line(record['did'], 500)}")
            lines.append(f"  result: {one_line(json.dumps(record['result'], ensure_ascii=False), 160)}")
    lines += [f"… and {len(pending) - _PREVIEWED:,} more."] * (len(pending) > _PREVIEWED)
    announced = f"Each is announced to {processing.inbox}." if processing.inbox else "No inbox is configured."
    return printable("\n".join([*lines, f"{announced} A write to a node cannot be undone."]))


def _publish_one(result: Derived, address: str) -> Derived:
    recorder.check_stop()
    try:
        status, detail = recorder.call("foxden.post", result.did, lambda: _post(result, address), "writes")
    except ServiceError as error:
        status, detail = "failed", str(error)
    return dataclasses.replace(result, status=status, detail=detail)


def _post(result: Derived, address: str) -> tuple[derived.Status, str]:
    node, record = _node(address), result.record or {}
    with locked(address):
        # Looked up again: the person may have thought for long, and the node stores a repeated write twice.
        if not (exists := bool(node.dataset_triples(result.did))):
            try:
                node.write(result.did, derived.triples_of(record))
            finally:
                loader.forget()
        if not node.urls.notification_url:
            return "already published" if exists else "published", "not announced: no inbox is configured"
        try:
            if exists and result.graph in node.announced():
                return "already published", ""
            node.announce(derived.announcement(record))
        except ServiceError as error:
            raise type(error)(f"Written to the node, but not announced. {error}") from None
    return "published", ""
