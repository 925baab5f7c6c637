"""One FOXDEN dataset: its files with a preview, its parents and children, and its metadata."""

import functools
from collections.abc import Callable
from pathlib import Path

import ipywidgets as w
import pandas as pd
from markupsafe import Markup

from workbench.display.figures import image, png_base64
from workbench.display.html import count, join, notice, pill, tag
from workbench.display.tables import json_cell
from workbench.errors import UsageError
from workbench.text import byte_size
from workbench.tools import foxden
from workbench.tools.foxden import Dataset, Fetched, Preview
from workbench.tools.foxden.node.catalogue import STAND_IN
from workbench.tools.foxden.storage.locations import FIELDS
from workbench.ui import actions, lookup, parts, remedies
from workbench.ui.table import Table

LABELS = {
    "did": "DID",
    "btr": "BTR",
    "pi": "PI",
    "sample_name": "sample",
    "sample_common_name": "material",
    "beam_energy": "energy, keV",
}
_SMALL = 20_000_000  # bytes: a file up to this size is fetched and previewed without a click
_FIRST = (".nxs", ".h5", ".hdf5")


class DatasetCard(w.VBox):
    def __init__(self, offers: actions.Actions, on_close: Callable[[], object]) -> None:
        self._offers = offers
        self._did, self._listed, self._listed_by, self._position = "", pd.DataFrame(), "*", 0
        self._title, self._relatives = parts.Html(classes="wb-grow"), parts.Html()
        self._metadata, self._observations = parts.Html(), Table()
        self._kind = w.Dropdown(options=[(f"{kind} data", kind) for kind in FIELDS])
        self._kind.observe(lambda _: self._list(), "value")
        self._pattern = parts.Line("Only files like *.h5", self._list)
        self._fetch = parts.button("Fetch", self.fetch)
        self._files, self._file_notes = Table(self._choose, page_size=6), parts.Html()
        self._item = parts.Line("HDF5 path or SPEC scan", self._preview)
        self._frame = parts.Line("Frame, from 0", self._preview)
        self._picture, self._tree = parts.Html(), Table(page_size=6)
        self._shown = parts.column(self._picture, self._tree)
        self._choices = parts.row(self._item, self._frame, parts.button("Show", self._preview))
        self._listing, self._previewing = lookup.Lookup(self._files), lookup.Lookup(self._shown)
        self._fetching, self._tracing = lookup.Lookup(), lookup.Lookup()
        files = parts.column(
            parts.row(self._kind, self._pattern, self._fetch),
            *(self._fetching, self._listing, self._files, self._file_notes),
        )
        relatives = parts.on_link(self._relatives, self.open_dataset)
        about = parts.column(self._tracing, relatives, self._metadata, self._observations)
        preview = parts.column(self._previewing, self._shown, self._choices)
        self._content = parts.row(files, preview, about, classes="wb-halves")
        self._reading = lookup.Lookup(self._title, self._content)
        close = parts.button("Close", self.close_card, "wb-link")
        close.on_click(lambda _: on_close())
        super().__init__(
            [parts.row(self._title, close), self._reading, self._content],
            _dom_classes=["wb-column", "wb-card", "wb-dataset", "wb-hidden"],
        )

    def close_card(self) -> None:
        for work in (self._reading, self._listing, self._previewing, self._fetching, self._tracing):
            work.cancel()
        self._did = ""
        self._title.show()
        for widget in (self, self._content):
            parts.reveal(widget, False)

    def open_dataset(self, name: str) -> None:
        parts.reveal(self)
        self._reading.start("Reading the metadata…", lambda: foxden.metadata(name), self._show)

    def _show(self, dataset: Dataset) -> None:
        self._did = ""
        self._kind.value, self._pattern.value = "raw", ""
        self._did = did = dataset.did
        values = {LABELS.get(n, n.replace("_", " ")): json_cell(v) for n, v in dataset.metadata.items()}
        marks = [pill("simulated", "warn")] * dataset.stand_in
        title = parts.title(values.get("sample") or "Dataset", *marks, tag("span", "wb-did", did))
        self._title.show(parts.in_view(title))
        capped = None if dataset.complete else notice("The node capped its triples: some may be missing.")
        self._metadata.show(parts.section("Metadata", capped, parts.facts(values)))
        self._observations.show(dataset.observations)
        self._relatives.show()
        parts.reveal(self._content)
        self._offers.offer(
            dataset, "dataset", actions.call("foxden.metadata", did), "Investigate this dataset."
        )
        self._fetching.cancel()
        self._list()
        self._tracing.start(
            "Looking for parents and children…",
            lambda: _relatives(foxden.parents(did), foxden.children(did)),
            self._relatives.show,
        )

    def _list(self) -> None:
        self._previewing.cancel()
        self._files.show(pd.DataFrame())
        for widget in (self._file_notes, self._shown, self._choices, self._fetch):
            parts.reveal(widget, False)
        if self._did:
            listing = functools.partial(foxden.files, self._did, self._glob(), self._kind.value)
            self._listing.start(
                "Listing its files…", listing, functools.partial(self._show_files, self._glob())
            )

    def _glob(self) -> str:
        return str(self._pattern.value.strip() or "*")

    def _show_files(self, pattern: str, files: pd.DataFrame) -> None:
        self._listed, self._listed_by = files, pattern
        self._files.show(files[["path", "size"]], {"size": lambda n: "" if pd.isna(n) else byte_size(n)})
        cut = None if files.attrs["complete"] else notice("This list is incomplete.")
        self._file_notes.show(cut, remedies.notes(files.attrs["notes"]))
        size = f", {byte_size(files['size'].sum())}" if files["size"].notna().all() else ""
        self._fetch.description = f"Fetch {count(len(files), 'file')}{size}"
        parts.reveal(self._fetch, not files.empty)
        at_hand = files if "local_path" in files else files[files["size"].fillna(_SMALL + 1) <= _SMALL]
        if len(at_hand):
            self._choose(at_hand["path"].str.lower().str.endswith(_FIRST).idxmax())

    def fetch(self) -> None:
        def show(fetched: Fetched) -> None:
            self._fetching.say(notice(f"Fetched {count(len(fetched), 'file')} to {fetched.folder}.", "good"))
            python = actions.call("foxden.fetch", did, pattern, kind=kind)
            self._offers.offer(fetched, "fetched", python, "Analyse these fetched FOXDEN files.")

        did, pattern, kind = self._did, self._listed_by, self._kind.value
        self._fetching.start("Fetching…", lambda: foxden.fetch(did, pattern, kind=kind), show)

    def _choose(self, position: int) -> None:
        self._position, self._item.value, self._frame.value = position, "", ""
        self._preview()

    def _preview(self) -> None:
        row, did, kind = self._listed.iloc[self._position], self._did, self._kind.value
        item, typed = self._item.value.strip() or None, self._frame.value.strip()

        def look() -> tuple[Preview, Markup, str]:
            if typed and not typed.removeprefix("-").isdecimal():
                raise UsageError(f"The frame is {typed!r}. Give a whole number, from 0.")
            frame, path, first = int(typed) if typed else None, row.get("local_path"), ""
            if not path:
                path = str(Path(foxden.fetch(did, row["path"], kind=kind).folder, row["path"]))
                first = f"foxden.fetch({did!r}, {row['path']!r}, kind={kind!r})\n"
            found = foxden.preview(path, item, frame)
            opening, call = actions.call("foxden.preview", path, item=item, frame=frame).split("\n")
            return found, _picture(found, row["path"]), f"{opening}\n{first}{call}"

        def show(looked: tuple[Preview, Markup, str]) -> None:
            found, picture, python = looked
            self._picture.show(parts.in_view(picture))
            self._tree.show(found.tree)
            parts.reveal(self._shown)
            parts.reveal(self._choices)
            self._offers.offer(found, "preview", python, f"Analyse the file {found.path}, previewed here.")

        self._previewing.start(f"Opening {row['path']}…", look, show)


def _picture(found: Preview, name: str) -> Markup:
    return tag(
        "div",
        "wb-section",
        tag("div", "wb-meta", tag("b", "", name), f"{found.format}, {byte_size(found.size)}"),
        image(png_base64(found.figure(), dpi=110), found.plotted) if found.shown else None,
        tag("div", "", remedies.notes([*found.notes, f"The file is at {found.path}."])),
    )


def _relatives(parents: pd.DataFrame, children: pd.DataFrame) -> Markup:
    def listed(table: pd.DataFrame) -> Markup | str:
        named = (parts.link(row.did, row.did) if row.has_record else row.did for row in table.itertuples())
        return join(tag("div", "", name) for name in named) or "none found"

    notes = dict.fromkeys(note for table in (parents, children) for note in table.attrs["notes"])
    return parts.section(
        "Provenance",
        parts.facts({"Parents": listed(parents), "Children": listed(children)}),
        remedies.notes(note for note in notes if note != STAND_IN),
    )
