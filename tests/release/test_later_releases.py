"""What a later release adds to a run is reported as that, and damage as damage."""

import json
import shutil
from pathlib import Path

import pytest

from workbench.calls import store
from workbench.errors import FormatError
from workbench.kernel.inputs import manifest
from workbench.runs import journal

SAMPLE = Path(__file__).parents[1] / "formats" / "released-runs" / "0.1.0" / "capped"
READERS = {
    "journal.jsonl": journal.read,
    "recordings.jsonl": lambda folder: list(store.read(folder)),
    "inputs/manifest.jsonl": manifest.read,
}
LATER, DAMAGED = "later release. Upgrade", "is damaged"
CALL = {"type": "call", "cell": 1, "tool": "t", "key": "k", "occurrence": 1, "request": ""}


@pytest.mark.parametrize(
    "file, line, words",
    [
        *((file, {"version": 2}, LATER) for file in READERS),
        *((file, {"version": "x"}, DAMAGED) for file in READERS),
        *((file, {"version": 1}, DAMAGED) for file in READERS),
        ("journal.jsonl", {"type": "forked"}, f"'forked'.*{LATER}"),
        (
            "journal.jsonl",
            {"type": "ended", "result": "handed_over", "summary": ""},
            f"'handed_over'.*{LATER}",
        ),
        ("journal.jsonl", {"type": "ended", "result": "handed_over"}, DAMAGED),
        ("recordings.jsonl", {"type": "stream"}, LATER),
        ("recordings.jsonl", {**CALL, "seconds": 1}, f"'seconds'.*{LATER}"),
        ("recordings.jsonl", {"type": "call", "cel": 1}, DAMAGED),
        ("inputs/manifest.jsonl", {"cell": 1, "kind": "socket", "name": "a"}, LATER),
        ("inputs/manifest.jsonl", {"cell": 1, "kind": "file", "name": "a", "owner": "b"}, LATER),
    ],
)
def test_a_line_that_cannot_be_read_is_explained(file, line, words):
    folder = Path(shutil.copytree(SAMPLE, "run"))
    with (folder / file).open("a") as log:
        print(json.dumps(line), file=log)
    with pytest.raises(FormatError, match=words):
        READERS[file](folder)
