"""`Run`, the result that `run_panda` and `restart` return."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from IPython.core.getipython import get_ipython

from workbench.agent import kernel_pool
from workbench.calls.usage import Usage
from workbench.display.html import file_link, fragment, prose, tag
from workbench.runs import notebook, numbers, results, written_files
from workbench.runs.events import Result
from workbench.runs.folders import REPORT_HTML
from workbench.runs.history import History
from workbench.runs.report import challenges
from workbench.runs.report.endings import stand_ins_used
from workbench.text import one_line, printable

SHOWN = "workbench_shown"  # in IPython's `meta`: the last run that was drawn, and in which cell


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """A run that has ended. It unpacks as `result, report_filestem, summary`.

    `result` is `done`, or why not. `replaced` holds your variables that cells rebound or changed, as they were.
    """

    result: Result
    summary: str
    folder: Path
    usage: Usage
    replaced: dict[str, Any]
    _history: History = field(repr=False)

    @classmethod
    def of(cls, folder: Path, history: History, replaced: dict[str, Any] | None = None) -> Self:
        assert history.ending
        replaced = kernel_pool.originals(folder) if replaced is None else replaced
        return cls(history.ending.result, history.ending.summary, folder, history.usage, replaced, history)

    @property
    def report_filestem(self) -> str:
        return str(self.folder / "report")

    @property
    def report(self) -> Path | None:
        """The HTML report, if one was written."""
        path = self.folder / REPORT_HTML
        return path if path.exists() else None

    @property
    def notebook(self) -> Path:
        return self.folder / notebook.FILE_NAME

    @functools.cached_property
    def results(self) -> "dict[str, results.RunResult]":
        """What cells recorded, by name: each has `value`, `error`, `interval`, `unit`, `p` and `cell`."""
        return results.current(self._history)

    @property
    def files(self) -> list[Path]:
        """The run folder's copies of the files that cells wrote."""
        return [self.folder / file.stored for file in written_files.read(self.folder) if file.stored]

    @functools.cached_property
    def numbers(self) -> "list[numbers.Number]":
        """Each number of the report and the summary: placed, computed, stated or untraced, and by which cell."""
        return numbers.check(self._history)

    @property
    def untraced(self) -> list[str]:
        """The numbers that no cell's output shows."""
        return list(dict.fromkeys(number.text for number in self.numbers if number.status == "untraced"))

    @property
    def gaps(self) -> list[str]:
        """What the run folder lacks, such as an input that was too large to save."""
        return self._history.gaps

    def accept(self, number: str | float, reason: str) -> None:
        """Vouch for one of the `untraced` numbers. The journal records your `reason`, and the report shows it."""
        from workbench.runs.report import acceptance

        self._history.accepted = acceptance.accept(self.folder, str(number), reason).accepted
        vars(self).pop("numbers", None)

    def __iter__(self) -> Iterator[str]:
        return iter((self.result, self.report_filestem, self.summary))

    def __len__(self) -> int:
        return 3

    def __getitem__(self, key: Any) -> Any:
        """By position, or by the keys of the dictionary that later releases of Ai2's Panda return."""
        if not isinstance(key, str):
            return tuple(self)[key]
        counts = [{**vars(spend), "total_tokens": spend.total_tokens} for spend in self.usage.models]
        return dict(
            zip(("result_flag", "report_pathstem", "summary", "token_counts"), (*self, counts), strict=True)
        )[key]

    def to_dict(self) -> dict[str, Any]:
        return {
            "result": self.result,
            "summary": self.summary,
            "folder": str(self.folder),
            "untraced": self.untraced,
            "results": [result.to_dict() for result in self.results.values()],
            "gaps": self.gaps,
            "files": [str(path) for path in self.files],
            "challenge": self._history.challenge and self._history.challenge.to_dict(),
            "notebook": str(self.notebook),
            "report": self.report and str(self.report),
            "model": self._history.model,
            "usage": self["token_counts"],
        }

    def facts(self) -> dict[str, str]:
        """What to tell the user after the summary."""
        written = written_files.read(self.folder)
        used = tuple(stand_ins_used(self.folder, self._history))
        task = self._history.task.model_copy(update={"stand_ins": used})
        facts = {
            "Note": task.provenance if self._history.recorded_model or task.stand_ins else "",
            "Not shown by any cell": ", ".join(self.untraced),
            "Gaps in the record": " ".join(self.gaps),
            "Changed; the originals are in run.replaced": ", ".join(self.replaced),
            "Files kept": one_line(", ".join(file.stored for file in written if file.stored), 400),
            "Files not kept": one_line(
                ", ".join(f"{file.name} ({file.withheld})" for file in written if file.withheld), 600
            ),
            "Challenge": challenges.text(self._history.challenge) if self._history.challenge else "",
            "Usage": str(self.usage),
            "Notebook": _nearby(self.notebook),
            "Report": _nearby(self.report) if self.report else "",
        }
        return {name: value for name, value in facts.items() if value}

    def __repr__(self) -> str:
        lines = [
            f"{self.result}: {self.summary}",
            *(f"{name}: {value}" for name, value in self.facts().items()),
        ]
        return printable("\n".join(lines))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """Under the view of its own progress, which has the answer, only what that lacks."""
        shell = get_ipython()
        if not shell or shell.meta.get(SHOWN) != (self.folder, shell.execution_count):
            return {}
        changed = f" It changed {', '.join(self.replaced)}; its .replaced has the originals." * bool(
            self.replaced
        )
        words = printable(f"<Run: {self.result}, in {_nearby(self.folder)}>{changed}")
        notebook_link = file_link(notebook.FILE_NAME, self.notebook)
        return {"text/plain": words, "text/html": fragment(tag("small", "", words, " ", notebook_link))}

    def _repr_html_(self) -> str:
        rows = [
            tag("div", "", tag("b", "", f"{name}: "), _linked(name, value))
            for name, value in self.facts().items()
        ]
        return fragment(tag("b", "", self.result), prose(self.summary), tag("small", "", *rows))


def _nearby(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _linked(name: str, value: str) -> str:
    if name in ("Notebook", "Report") and not Path(value).is_absolute():
        return tag("a", "", value, href=f"./{quote(Path(value).as_posix())}", target="_blank")
    return value
