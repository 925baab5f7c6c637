"""The Docs panel: search the documentation, and look after the user's files and the index."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from workbench.display.html import count, join, notice, pill, tag
from workbench.errors import UsageError
from workbench.tools import docs
from workbench.tools.docs import Results, Status, readers
from workbench.ui import actions, lookup, parts, remedies, sources
from workbench.ui.frame import Frame, Panel
from workbench.ui.table import Table

_EXAMPLES = ["What is PanDA?", "What is a DID in FOXDEN?", "How do I verify a run?"]
_PASSAGES = 8
_STATES = {"copy": "a copy: later edits are not seen", "folder": "in your folder", "synced": "synced"}


class Docs(Panel):
    def __init__(self, frame: Frame) -> None:
        self.question = parts.Line("Search the documentation, and your own files", self.search)
        self._path = parts.Line("Path of a file or folder; edits to it are followed", self.add_path)
        self._repository = parts.Line("Git repository; empty for PanDA's and FOXDEN's own", self.sync)
        self._replace = parts.checkbox("Replace a file of the same name")
        self._found, self._status, self._actions = parts.Html(), parts.Html(), actions.Actions(frame)
        self._searching = lookup.Lookup(self._found, self._actions)
        self._indexing, self._looking = lookup.Lookup(), lookup.Lookup()
        self._files, self._searched = Table(), ""
        self._empty = parts.examples(
            "Search the documentation",
            "You get the passages themselves, each with its file and lines. No model is needed.",
            parts.each(self._run_example, _EXAMPLES),
        )
        upkeep = parts.column(
            self._status,
            self._looking,
            parts.on_link(parts.column(self._files), self.remove),
            self._indexing,
            parts.row(
                self._path,
                parts.button("Add", self.add_path),
                parts.upload("Upload files", self.add, ",".join(readers.READERS)),
                self._replace,
            ),
            parts.row(
                self._repository,
                parts.button("Sync", self.sync),
                parts.button("Update index", self.update),
                parts.button("Rebuild", lambda: self.update(rebuild=True)),
            ),
            classes="wb-card",
        )
        super().__init__(
            frame,
            parts.row(self.question, parts.button("Search", self.search, "wb-primary")),
            *(self._searching, self._empty, self._found, self._actions, upkeep),
        )
        self.add_class("wb-tools")

    def on_show(self) -> None:
        def show(found: tuple[Status, pd.DataFrame]) -> None:
            self._status.show(_status(found[0]))
            self._files.show(_own_files(*found), {"": _remove})

        self._looking.start("Looking at the index…", lambda: (docs.status(), docs.added()), show)

    def _run_example(self, question: str) -> None:
        self.question.value = question
        self.search()

    def search(self) -> None:
        self._search(self.question.value)

    def _search(self, question: str) -> None:
        def show(results: Results) -> None:
            nothing = (
                None if results else notice("No passage matches. Try other words, or add files.", "info")
            )
            passages = sources.listed(results, 2, question)
            self._found.show(tag("div", "wb-section", nothing, passages, remedies.notes(results.notices)))
            self._searched = question
            parts.reveal(self._empty, False)
            python = actions.call("docs.search", question, _PASSAGES)
            self._actions.offer(
                results, "passages", python, f"Investigate “{question}”, starting from this search."
            )
            self.on_show()

        self._searching.start("Searching…", lambda: docs.search(question, _PASSAGES), show)

    def update(self, rebuild: bool = False) -> None:
        def update() -> Markup:
            docs.index(rebuild=rebuild, progress=self._indexing.progress)
            return notice("The index is up to date.", "good")

        self._change("Indexing…", update)

    def add_path(self) -> None:
        typed = self._path.value.strip()

        def add() -> Markup:
            if not typed:
                raise UsageError(
                    "Give the path of a file or folder on the kernel's machine, or upload files."
                )
            if not (path := Path(typed).expanduser()).is_dir():
                return self._add(path, [path.name])
            before = docs.status().folder
            folder = docs.index(path, progress=self._indexing.progress).folder
            if docs.status().folder != folder:
                return notice(
                    f"{folder} was indexed, but WORKBENCH_DOCS_DIR names the folder that is searched."
                )
            former = f", in place of {before}" if before not in (None, folder) else ""
            return notice(f"Your folder is now {folder}{former}.", "good")

        self._change("Adding…", add)

    def add(self, files: dict[str, bytes]) -> None:
        self._change("Adding…", lambda: self._add(files, list(files)))

    def _add(self, files: Path | dict[str, bytes], names: list[str]) -> Markup:
        before = set(docs.added()["file"])
        skipped = docs.add(files, replace=self._replace.value, progress=self._indexing.progress).skipped
        new = [name for name in docs.added()["file"] if name not in before]
        if unread := [name for name in new or names if name in skipped]:
            return notice(f"Added, but could not be read in full: {', '.join(unread)}.", "bad")
        renamed = " A file of the same name was there, and both are kept." * bool(set(new) - set(names))
        return notice(f"Added {', '.join(new)}.{renamed}" if new else f"Updated {', '.join(names)}.", "good")

    def remove(self, name: str) -> None:
        def remove() -> Markup:
            docs.remove(name, progress=self._indexing.progress)
            return notice(f"Removed {name} from the index. Its original was not touched.", "good")

        self._change("Removing…", remove)

    def sync(self) -> None:
        urls = self._repository.value.strip() or ()

        def sync() -> Markup:
            return join(
                lookup.message(f"{one.url}: {one.problem}", "bad", None)
                if one.problem
                else notice(f"Synced {one.url}.", "good")
                for one in docs.sync(urls, progress=self._indexing.progress)
            )

        self._change("Fetching…", sync)

    def _change(self, words: str, change: Callable[[], Markup]) -> None:
        def show(outcome: Markup) -> None:
            self._indexing.say(outcome)
            self.on_show()
            if self._searched:  # its passages may be of a file that has gone
                self._search(self._searched)

        self._indexing.start(words, change, show)


def _own_files(status: Status, added: pd.DataFrame) -> pd.DataFrame:
    """Added files first, each with its name again in a last column for Remove. Of synced ones, only the unread."""
    files = status.files
    kept = added.merge(files[files["origin"] == "added"], "left", "file")
    kept["state"] = kept["state"].where(kept["original"] == "", kept["state"] + ": " + kept["original"])
    others = files[(files["origin"] == "folder") | ((files["origin"] == "synced") & (files["problem"] != ""))]
    table = pd.concat([kept.assign(**{"": kept["file"]}), others.assign(state=others["origin"])])
    table = table.assign(state=table["state"].replace(_STATES), problem=table["problem"].fillna(""))
    columns = ["file", "passages", "state", *["problem"] * bool(table["problem"].any()), ""]
    return table[columns].astype({"passages": "Int64"})


def _remove(name: object) -> str:
    return parts.link("Remove", name, aria_label=f"Remove {name}") if isinstance(name, str) else ""


def _status(status: Status) -> Markup:
    read = status.files[(status.files["problem"] == "") | (status.files["passages"] > 0)]
    if status.updating:
        state = pill("being updated", "info")
    else:
        state = pill("up to date", "good") if status.current else pill("not up to date", "warn")
    origins = ", ".join(f"{number:,} {origin}" for origin, number in read["origin"].value_counts().items())
    size = f"{count(len(read), 'file')}{origins and f' ({origins})'} · {count(int(read['passages'].sum()), 'passage')}"
    told = [
        f"Your folder: {status.folder}" if status.folder else "",
        f"Search uses keywords and {status.embedding_model}." if status.embedding_model else status.notice,
    ]
    return parts.title("Your files", state, f"The index has {size}") + remedies.notes(told)
