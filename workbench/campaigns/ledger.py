"""`campaign.jsonl`: a campaign's settings, its model's answers, and what those cost."""

from pathlib import Path
from typing import Any

from workbench.calls.secrets import mask
from workbench.calls.usage import Spend, Usage
from workbench.errors import FormatError, check_version
from workbench.files import append_line, read_lines

FILE_NAME = "campaign.jsonl"
VERSION = 1


class Ledger:
    """Values by key, appended as they become known. A later value replaces an earlier one."""

    def __init__(self, folder: Path) -> None:
        self.values: dict[str, Any] = {}
        self.usage = Usage()
        self._path = folder / FILE_NAME
        for line, _ in read_lines(self._path):
            try:
                check_version(self._path, line["version"], VERSION)
                self._apply(line)
            except (KeyError, TypeError) as error:
                raise FormatError(f"{self._path} is damaged ({error}). Restore it from a copy.") from None

    def keep(self, key: str, value: Any) -> None:
        self._append({"type": "value", "key": key, "value": mask(value)})

    def charge(self, spend: Spend) -> None:
        self._append({"type": "spend", "spend": vars(spend)})

    def _append(self, line: dict[str, Any]) -> None:
        append_line(self._path, {"version": VERSION, **line}, durable=True)
        self._apply(line)

    def _apply(self, line: dict[str, Any]) -> None:
        if line["type"] == "spend":
            self.usage = self.usage.plus([Spend(**line["spend"])])
        else:
            self.values[line["key"]] = line["value"]
