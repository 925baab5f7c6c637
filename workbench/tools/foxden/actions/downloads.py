"""Downloads datasets, and writes a manifest."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.calls import delegation, recorder
from workbench.calls.records import storable
from workbench.display.html import fragment, paragraphs
from workbench.display.tables import html_table, text_table
from workbench.errors import FormatError, check_version
from workbench.files import write_atomically
from workbench.text import count
from workbench.tools.foxden import configuration, records
from workbench.tools.foxden.actions.locks import locked
from workbench.tools.foxden.node import names
from workbench.tools.foxden.node.catalogue import STAND_IN
from workbench.tools.registry import tool

MANIFEST = "manifest.json"
VERSION = 1
METADATA_ONLY = (
    "The node serves metadata only. The detector files stay on CHESS storage, at the raw data location."
)
_RECORDS_ONLY = "These are the metadata. foxden.fetch() gets the data files."


@storable("foxden.Download")
@dataclass(frozen=True, repr=False)
class Download:
    """`entries` has a dict for each dataset that was saved, and `failures` the reason for each that was not."""

    folder: str
    entries: list[dict[str, Any]]
    failures: dict[str, str]

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def files(self) -> list[Path]:
        return [Path(self.folder, entry["file"]) for entry in self.entries]

    @property
    def manifest(self) -> Path:
        return Path(self.folder, MANIFEST)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.entries, columns=["did", "file", "triples", "raw_data", "complete"])

    def to_dict(self) -> dict[str, Any]:
        return {
            "folder": self.folder,
            "note": METADATA_ONLY,
            "datasets": self.entries,
            "failures": self.failures,
        }

    def lines(self) -> list[str]:
        """What happened, in sentences."""
        saved = f"Saved {count(len(self.entries), 'dataset')} in {self.folder}, listed in {MANIFEST}."
        from_foxden = any(entry["graph"] == entry["did"] for entry in self.entries)
        return [
            *(
                [saved, _RECORDS_ONLY if from_foxden else METADATA_ONLY]
                if self.entries
                else ["Nothing was saved."]
            ),
            *(f"Not saved: {did}: {reason}" for did, reason in self.failures.items()),
            *(
                f"May be incomplete, since the node capped it: {e['did']}"
                for e in self.entries
                if not e["complete"]
            ),
        ]

    def text(self, max_rows: int = 20) -> str:
        return "\n".join([*self.lines(), *[text_table(self._shown(), max_rows)] * bool(self.entries)])

    def html(self) -> str:
        return str(paragraphs(*self.lines()) + html_table(self._shown()) * bool(self.entries))

    def _shown(self) -> pd.DataFrame:
        return self.table[["file", "triples", "raw_data"]].fillna({"raw_data": "not recorded"})

    def _label(self) -> list[str]:
        return [STAND_IN] * any(entry["stand_in"] for entry in self.entries)

    def __repr__(self) -> str:
        return "\n".join([self.text(), *self._label()])

    def _repr_html_(self) -> str:
        return fragment(self.html(), paragraphs(*self._label()))


@tool(group="foxden", effect="none", main=False)
def download(datasets: records.Datasets, folder: str | os.PathLike[str] | None = None) -> Download:
    """Save each dataset's metadata as JSON, with a manifest. For its data files, use `fetch`.

    Args:
        datasets: a table from `datasets` or `find`, some of its rows, a DID, or a list of those.
        folder: by default `storage.download_dir`, which is `tmp/downloads`.

    `manifest.json` lists every dataset ever saved in the folder, with its hash and raw data location.
    A dataset that cannot be saved does not stop the rest: see `.ok` and `.failures`.
    """
    found, unknown = records.look_up(datasets)
    failures = dict.fromkeys(unknown, "the node has no such dataset")
    target = chosen_folder(folder, "download_dir")
    if not found:
        return Download(str(target), [], failures)
    read_manifest(target / MANIFEST)  # refuse before anything is written
    entries = []
    for dataset in found:
        recorder.check_stop()
        try:
            entries.append(save(dataset, target))
        except OSError as error:
            failures[dataset.did] = str(error)
    if entries:
        _add_to_manifest(target / MANIFEST, entries)
    return Download(str(target), entries, failures)


def chosen_folder(folder: str | os.PathLike[str] | None, setting: str) -> Path:
    """`folder`, or the configured one. A run records which that is, so that a replay needs no configuration."""
    if folder is None:
        folder = recorder.call("foxden.folder", setting, lambda: _configured_folder(setting))
    return Path(str(folder)).expanduser()


@delegation.delegated
def _configured_folder(setting: str) -> str:
    return str(configuration.current().storage.model_dump()[setting])


def save(dataset: records.Dataset, folder: Path) -> dict[str, Any]:
    """Write a dataset's file, and give its entry for the manifest."""
    name, content = f"{names.file_stem(dataset.did)}.json", as_json(dataset.to_dict())
    write_atomically(folder / name, content)
    return {
        "did": dataset.did,
        "graph": dataset.graph,
        "file": name,
        "sha256": hashlib.sha256(content).hexdigest(),
        "triples": len(dataset.triples),
        "raw_data": dataset.raw_data,
        "complete": dataset.complete,
        "stand_in": dataset.stand_in,
        "fetched_at": dataset.fetched_at,
    }


def as_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=1, allow_nan=False).encode(
        "utf-8", "backslashreplace"
    )


def read_manifest(path: Path) -> dict[str, dict[str, Any]]:
    """The entries of a manifest, by DID; none if there is no such file."""
    if not path.is_file():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        check_version(path, manifest["version"], VERSION, "choose another folder")
        return {entry["did"]: entry for entry in manifest["datasets"]}
    except (ValueError, KeyError, TypeError):
        raise FormatError(
            f"{path} is no manifest of FOXDEN downloads. Move it, or choose another folder."
        ) from None


def _add_to_manifest(path: Path, entries: list[dict[str, Any]]) -> None:
    with locked(str(path.resolve())):
        listed = read_manifest(path) | {entry["did"]: entry for entry in entries}
        manifest = {"version": VERSION, "note": METADATA_ONLY, "datasets": list(listed.values())}
        write_atomically(path, as_json(manifest))
