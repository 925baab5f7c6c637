"""Health checks of documentation search, for `workbench doctor`."""

from workbench.calls.health import Check
from workbench.errors import WorkbenchError
from workbench.tools.docs import api


def checks() -> list[Check]:
    try:
        status = api.status()
    except (WorkbenchError, OSError) as error:
        return [Check("Documents", "failed", str(error))]
    own = int((status.files.origin != "built-in").sum())
    if status.skipped:
        documents = Check(
            "Documents", "ok", f"{own} files, {len(status.skipped)} unreadable: see `workbench docs inspect`."
        )
    elif own:
        documents = Check("Documents", "ok", f"{own} files are indexed.")
    elif status.folder:
        documents = Check(
            "Documents", "missing", f"Nothing in {status.folder} is indexed. Run `workbench docs index`."
        )
    else:
        documents = Check(
            "Documents", "missing", "Only the built-in pages. `workbench docs sync` fetches more."
        )
    model = status.embedding_model
    return [documents, Check("Embedding model", "ok" if model else "missing", model or status.notice)]
