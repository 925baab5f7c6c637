import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

DECLINE = "decline"


class TaskSet:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._rows: list[Sequence[object]] = []

    def text(self, name: str, content: str) -> str:
        """Store a file, and return its path from the task file."""
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8", newline="\n")
        return name

    def table(self, name: str, header: str, rows: Iterable[Sequence[object]]) -> str:
        return self.text(f"data/{name}", _as_csv(header, rows))

    def add(
        self,
        tid: str,
        task: str,
        answer: object,
        tolerance: object = "",
        files: str = "",
        stand_ins: bool = False,
    ) -> None:
        gold = f"{answer:.6g}" if isinstance(answer, float) else answer
        self._rows.append((tid, task, gold, tolerance, files, "yes" if stand_ins else ""))

    def save(self) -> None:
        self.text("tasks.csv", _as_csv("tid,task,answer,tolerance,files,stand_ins", self._rows))


def _as_csv(header: str, rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header.split(","), *rows])
    return text.getvalue()
