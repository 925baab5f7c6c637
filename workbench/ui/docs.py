"""The Docs panel: search the documentation, and look after its index."""

from collections.abc import Callable

from markupsafe import Markup

from workbench.display.html import count, join, notice, pill, tag
from workbench.tools import docs
from workbench.tools.docs import Results, Status, readers
from workbench.ui import actions, parts, sources
from workbench.ui.frame import Frame, Panel
from workbench.ui.work import Work

_EXAMPLES = ["What is PanDA?", "What is a DID in FOXDEN?", "How do I verify a run?"]
_PASSAGES = 8
_MOST_SKIPPED = 10


class Docs(Panel):
    def __init__(self, frame: Frame) -> None:
        self.question = parts.Line(
            "Search the documentation of PanDA, FOXDEN and Workbench, and your own", self.search
        )
        self._repository = parts.Line(
            "A git repository. Empty: the public PanDA and FOXDEN documentation", self.sync
        )
        self._searching, self._indexing, self._looking = Work(), Work(), Work()
        self._found, self._status, self._actions = parts.Html(), parts.Html(), actions.Actions(frame)
        self._empty = parts.examples(
            "Search the documentation",
            "You get the passages themselves, each with its file and lines. No model is needed.",
            parts.each(self._run_example, _EXAMPLES),
        )
        upkeep = parts.row(
            parts.button("Update index", self.update),
            parts.upload("Add files", self.add, ",".join(readers.READERS)),
            self._repository.add_class("wb-apart"),
            parts.button("Sync", self.sync),
        )
        super().__init__(
            frame,
            parts.row(self.question, parts.button("Search", self.search, "wb-primary")),
            *(self._searching, self._empty, self._found, self._actions),
            parts.column(self._status, self._looking, self._indexing, upkeep, classes="wb-card"),
        )

    def on_show(self) -> None:
        self._looking.start(
            "Looking at the index…", docs.status, lambda status: self._status.show(_status(status))
        )

    def _run_example(self, question: str) -> None:
        self.question.value = question
        self.search()

    def search(self) -> None:
        question = self.question.value

        def show(results: Results) -> None:
            nothing = (
                None if results else notice("No passage matches. Try other words, or add documents.", "info")
            )
            self._found.show(
                tag(
                    "div",
                    "wb-section",
                    nothing,
                    sources.listed(results, 2, question),
                    parts.notes(results.notices),
                )
            )
            parts.reveal(self._empty, False)
            python = actions.call("docs.search", question, _PASSAGES)
            self._actions.offer(
                results, "passages", python, f"Investigate “{question}”, starting from this search."
            )
            self.on_show()

        self._searching.start("Searching…", lambda: docs.search(question, _PASSAGES), show)

    def update(self) -> None:
        def update() -> Markup:
            docs.index(progress=self._indexing.progress)
            return notice("The index is up to date.", "good")

        self._change("Indexing…", update)

    def add(self, files: dict[str, bytes]) -> None:
        def add() -> Markup:
            skipped = docs.add(files, progress=self._indexing.progress).skipped
            unread = [name for name in files if name in skipped]
            if unread:
                return notice(f"Added, but could not be read in full: {', '.join(unread)}.", "bad")
            return notice(f"Added {', '.join(files)}.", "good")

        self._change("Adding…", add)

    def sync(self) -> None:
        urls = self._repository.value.strip() or ()

        def sync() -> Markup:
            return join(
                notice(f"{one.url}: {one.problem}", "bad")
                if one.problem
                else notice(f"Synced {one.url}.", "good")
                for one in docs.sync(urls, progress=self._indexing.progress)
            )

        self._change("Fetching…", sync)

    def _change(self, words: str, change: Callable[[], Markup]) -> None:
        def show(outcome: Markup) -> None:
            self._indexing.say(outcome)
            self.on_show()

        self._indexing.start(words, change, show)


def _status(status: Status) -> Markup:
    read = status.files[(status.files["problem"] == "") | (status.files["passages"] > 0)]
    if status.updating:
        state = pill("being updated", "info")
    else:
        state = pill("up to date", "good") if status.current else pill("not up to date", "warn")
    origins = ", ".join(f"{number:,} {origin}" for origin, number in read["origin"].value_counts().items())
    size = f"{count(len(read), 'file')}{origins and f' ({origins})'} · {count(int(read['passages'].sum()), 'passage')}"
    skipped = [f"Skipped {file}: {problem}." for file, problem in status.skipped.items()]
    more = [f"{count(len(skipped) - _MOST_SKIPPED, 'more file')} skipped."] * (len(skipped) > _MOST_SKIPPED)
    told = [
        f"Your documents: {status.folder}" if status.folder else "",
        f"Search uses keywords and {status.embedding_model}." if status.embedding_model else status.notice,
    ]
    return parts.title("Index", state, size) + parts.notes([*told, *skipped[:_MOST_SKIPPED], *more])
