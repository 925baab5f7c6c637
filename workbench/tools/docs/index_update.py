"""Brings the index up to date, in steps that are each saved. The caller holds the index's lock."""

from pathlib import Path

from workbench.tools.docs import text_store
from workbench.tools.docs.embedding import Embedder
from workbench.tools.docs.library import Document
from workbench.tools.docs.progress import Progress
from workbench.tools.docs.text_store import Name
from workbench.tools.docs.vector_store import VectorStore, batches

_SAVE_EVERY = 32  # windows: the most that a kill can lose


def read_changes(place: Path, documents: dict[Name, Document], progress: Progress) -> None:
    """Update the text, after which keyword search is current."""
    with text_store.opened(place, write=True) as known:
        stamps = known.stamps()
        for name in stamps.keys() - documents.keys():
            known.remove(name)
    changed = [name for name, document in documents.items() if stamps.get(name) != document.stamp]
    for done, name in enumerate(changed):
        progress("Reading documents", done, len(changed))
        passages, problem = documents[name].read()
        windows = text_store.windows_of(passages)
        with text_store.opened(place, write=True) as known:
            known.replace(name, documents[name].stamp, passages, windows, problem)


def embed_changes(place: Path, embedder: Embedder, store: VectorStore, progress: Progress) -> None:
    """Embed the windows that have no vector yet, and make them searchable."""
    with text_store.opened(place) as known:
        revision = known.revision()
        if revision == store.revision():
            return
        wanted = known.window_keys()
    missing = sorted(wanted - store.keys())
    for number, keys in enumerate(batches(missing, _SAVE_EVERY)):
        progress("Embedding", number * _SAVE_EVERY, len(missing))
        with text_store.opened(place) as known:
            texts = known.window_texts(keys)
        if texts:
            store.keep(list(texts), embedder.embed(list(texts.values())))
    store.publish(wanted, revision, lambda done, total: progress("Storing vectors", done, total))
