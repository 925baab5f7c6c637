"""Exports each task's files in the form that Ai2's Panda writes and AstaBench reads."""

import contextlib
import json
import pprint
import re
import threading
from pathlib import Path
from typing import Any, TypedDict

from workbench.agent.replay import replayer
from workbench.calls.secrets import mask
from workbench.evaluation.records import Attempt, Result
from workbench.files import write_atomically
from workbench.kernel.interface import CellCallbacks, CellRequest
from workbench.runs import text_log
from workbench.runs.folders import REPORT_HTML, REPORT_TEXT
from workbench.runs.history import History
from workbench.text import shorten

SUFFIXES = (
    *(".txt", ".html", "-trace.txt", "-trace-long.txt", "-trace.py"),
    *(".py", "-done.txt", "-artifacts.py", "-results.json", "-results_readable.txt"),
)
RESULTS = "astabench.json"  # in the attempt's folder, for the judge
_MOST_ROWS, _LONGEST_ARTIFACT, _MOST_TABLES, _LONGEST_TRACE = 50, 10_000, 20, 20_000


class Artifact(TypedDict):
    filename: str
    artifact: str


def files_of(root: Path, stem: str) -> list[Path]:
    return [root / f"{stem}{suffix}" for suffix in SUFFIXES]


def write(
    attempt: Attempt, result: Result, history: History | None, astabench: bool, tables: list[Artifact]
) -> None:
    """The names have no place for a repeat's number, so the files are those of a task's first attempt."""
    sources = {"-trace.txt": text_log.SHORT_NAME, "-trace-long.txt": text_log.LONG_NAME}
    if result.result == "done":
        sources |= {".txt": REPORT_TEXT, ".html": REPORT_HTML}
    found = {suffix: attempt.folder / result.run / name for suffix, name in sources.items()}
    texts = {suffix: path.read_text("utf-8", "replace") for suffix, path in found.items() if path.is_file()}
    texts[".py" if astabench else "-trace.py"] = _code(history) if history else ""
    if astabench:
        texts |= _for_astabench(attempt.stem, result, texts, tables)
        write_atomically(attempt.folder / RESULTS, texts["-results.json"])
    if attempt.repeat == 1:
        for suffix, text in texts.items():
            write_atomically(attempt.root / f"{attempt.stem}{suffix}", text)


def tables(folder: Path, history: History, stop: threading.Event) -> list[Artifact]:
    """The first rows of each DataFrame that the run's cells leave, under its variable's name."""
    with replayer.isolated(folder, history) as replay:
        callbacks, shown = CellCallbacks(stop=stop), replay.scratch.mirror("/tables.json")
        replay.run(callbacks)
        code = f"__import__('importlib').import_module({__name__!r}).dump(globals(), '/tables.json')"
        replay.kernel.run(CellRequest(len(history.cells), code, 60), callbacks)
        return mask(json.loads(shown.read_bytes())) if shown.is_file() and not shown.is_symlink() else []


def dump(namespace: dict[str, Any], path: str) -> None:
    """The half of `tables` that runs in the kernel."""
    import pandas as pd

    found = []
    for name, value in list(namespace.items()):
        if isinstance(value, pd.DataFrame) and len(value) and not name.startswith("_"):
            with contextlib.suppress(ValueError, OverflowError):  # such as two columns of one name
                rows = value.head(_MOST_ROWS)
                rows = rows.reset_index() if any(rows.index.names) else rows
                first, *others = rows.to_json(
                    orient="records", lines=True, date_format="iso", default_handler=str
                ).splitlines(True)
                for line in others:
                    if len(first) + len(line) > _LONGEST_ARTIFACT:
                        break
                    first += line
                found.append(Artifact(filename=name, artifact=first))
    write_atomically(Path(path), json.dumps(found[-_MOST_TABLES:]))


def _code(history: History) -> str:
    if not history.cells:  # the faker's is in its report
        blocks = re.findall(r"^```python\n(.*?)^```", "\n".join(history.drafts[:1]), re.DOTALL | re.MULTILINE)
        return "".join(f"# %% Never run\n{block}\n" for block in blocks)
    return "".join(
        f"# %% Cell {c.number}{'' if c.ok else ', which failed'}\n{c.code}\n\n" for c in history.cells
    )


def _astabench_name(label: str) -> str:
    """`provider/name`, by which AstaBench finds a model's price."""
    provider, colon, name = label.partition(":")
    return f"{'google' if provider == 'gemini' else provider}/{name}" if colon else label


def _for_astabench(
    stem: str, result: Result, texts: dict[str, str], tables: list[Artifact]
) -> dict[str, str]:
    artifacts = {f"{stem}-df-{table['filename']}.json": table["artifact"] for table in tables}
    report, trace = texts.get(".txt") or result.summary, shorten(texts.get("-trace.txt", ""), _LONGEST_TRACE)
    results = {
        "report": report,
        "code": [{"filename": f"{stem}.py", "code": texts[".py"]}],
        "trace": trace,
        "artifacts": [{"filename": name, "artifact": text} for name, text in artifacts.items()],
        "token_counts": [
            {**vars(spend), "model": _astabench_name(spend.model), "total_tokens": spend.total_tokens}
            for spend in result.spends
        ],
    }
    parts = {"Report": report, f"{stem}.py": texts[".py"], "Trace": trace, **artifacts}
    return {
        "-results.json": json.dumps({"results": results}, indent=1),
        "-results_readable.txt": "\n".join(f"===== {title} =====\n{text}\n" for title, text in parts.items()),
        "-artifacts.py": f"# The first rows of each table, as JSON lines.\nartifacts = {pprint.pformat(artifacts)}\n",
        "-done.txt": result.result,
    }
