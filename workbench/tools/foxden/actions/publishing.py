"""Writes derived datasets to the node, after confirmation."""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Callable

from workbench.calls import recorder
from workbench.calls.secrets import mask
from workbench.errors import ServiceError, Unavailable, UsageError
from workbench.text import count, one_line, printable
from workbench.tools.foxden import loader
from workbench.tools.foxden.actions import derived
from workbench.tools.foxden.actions.derived import Derived, Processing
from workbench.tools.foxden.actions.locks import locked
from workbench.tools.foxden.node import names
from workbench.tools.foxden.node.client import Node
from workbench.tools.registry import tool

Yes = bool | Callable[[str], bool]

_PREVIEWED = 50
# How a failure's message begins if the write was made, or may have been. It is all that a recording keeps of it.
_WRITTEN, _PERHAPS_WRITTEN = "Written to the node, but not announced.", "It may have been written."


@tool(group="foxden", effect="none", main=False)
def publish(processing: Processing, yes: Yes = False) -> Processing:
    """Write the results of `process` to the node and announce them. This cannot be undone.

    Args:
        yes: True, or a function that is shown the preview and answers. In an agent's run it is ignored,
            and the person who started the run is asked.

    What the node already has is not written again, so this is safe to repeat after a failure. `.writes` counts
    the permanent writes. If it is stopped, that count is printed, and the exception has it as `.processing`.
    """
    if not isinstance(processing, Processing):
        raise UsageError("publish takes what process returned.")
    if processing.read_only:
        raise UsageError(f"These results stay in their files. {derived.READ_ONLY}")
    ready = [result.did for result in processing.results if result.record]
    if not ready:
        return processing
    missing, stored, inbox = recorder.call("foxden.unpublished", ready, lambda: _unpublished(processing))
    results = [_as_found(result, missing, stored) for result in processing.results]
    waiting = dataclasses.replace(processing, results=results, inbox=inbox, preview="", writes="")
    if not missing:
        return waiting
    preview = _preview(waiting, missing)
    if not _agreed(preview, yes):
        return dataclasses.replace(waiting, preview=preview)
    return _publish_all(waiting, missing)


def _publish_all(waiting: Processing, missing: dict[str, str]) -> Processing:
    results = list(waiting.results)

    def so_far() -> Processing:
        return dataclasses.replace(waiting, results=results, writes=_count_writes(results, missing))

    try:
        for place, result in enumerate(waiting.results):
            if result.did in missing:
                recorder.check_stop()
                results[place] = dataclasses.replace(result, status="failed", detail=_PERHAPS_WRITTEN)
                results[place] = _publish_one(result, waiting.node)
    except BaseException as error:
        done = so_far()
        error.add_note(told := f"Publishing stopped part-way. {done.writes}")
        vars(error)["processing"] = done
        print(told, file=sys.stderr)
        raise
    return so_far()


def _count_writes(results: list[Derived], missing: dict[str, str]) -> str:
    new = [result for result in results if missing.get(result.did) == "write"]
    made = sum(result.status == "published" or result.detail.startswith(_WRITTEN) for result in new)
    unsure = sum(result.detail.startswith(_PERHAPS_WRITTEN) for result in new)
    perhaps = f"; {unsure:,} more got no answer, and may have been" * bool(unsure)
    return f"{made:,} of {count(len(new), 'dataset')} permanently written to the node{perhaps}."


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
    try:
        status, detail = recorder.call("foxden.post", result.did, lambda: _post(result, address), "writes")
    except ServiceError as error:
        status, detail = "failed", str(error)
    return dataclasses.replace(result, status=status, detail=detail)


def _settle(node: Node, result: Derived, error: Unavailable) -> None:
    """After a write that got no good answer, raise unless the node turns out to have made it."""
    try:
        written = node.dataset_triples(result.did)
    except ServiceError:
        raise Unavailable(f"{_PERHAPS_WRITTEN} {error}") from None
    if not written:
        raise error


def _post(result: Derived, address: str) -> tuple[derived.Status, str]:
    node, record = _node(address), result.record or {}
    with recorder.using(None), locked(address):  # out of Stop's reach: a write that has begun is seen through
        # Looked up again: the person may have thought for long, and the node stores a repeated write twice.
        if not (exists := bool(node.dataset_triples(result.did))):
            try:
                node.write(result.did, derived.triples_of(record))
            except Unavailable as error:
                _settle(node, result, error)
            finally:
                loader.forget()
        if not node.urls.notification_url:
            return "already published" if exists else "published", "not announced: no inbox is configured"
        try:
            if exists and result.graph in node.announced():
                return "already published", ""
            node.announce(derived.announcement(record))
        except ServiceError as error:
            raise type(error)(f"{_WRITTEN} {error}") from None
    return "published", ""
