"""Rewords a tool's advice for a panel, which has buttons where the tools have commands and arguments."""

import re
from collections.abc import Iterable

from markupsafe import Markup

from workbench.calls.secrets import mask
from workbench.ui import parts

_UPDATE = "“Update index” in the Docs panel"
_REWORDED = {
    r"call workbench\.demo\.start\(\) or run `workbench demo`": "switch on Demo services",
    r"`workbench panda queue` lists them all": "“Queues” in the PanDA panel lists them all",
    r" To ask about it, use `workbench panda json`\.": "",
    r"use `workbench panda log`": "use “Upload a log” in the PanDA panel",
    r"Raise max_requests to read more\.": "The others were not read.",
    r": continue with start=\d+": "",
    r"Not searched, unless named as the log file": "Not searched",
    r"`workbench docs inspect` says": "“Your files” in the Docs panel says",
    r"`workbench docs list` names": "“Your files” names",
    r"run `workbench docs index DIR` again": "add your folder again in the Docs panel",
    r"run `workbench docs index --rebuild`": "press “Rebuild” in the Docs panel",
    r"For a folder, use `workbench docs index`": "Check its path",
    r"`workbench docs index`": _UPDATE,
    r"over max_gb=([\d.]+)\. Narrow the pattern, or raise max_gb": r"over the limit of \1 GB. Choose fewer files",
    r"Choose another folder, or allow it with overwrite": "Move that file away, and try again",
    r"Choose another folder\.": "Set storage.download_dir in config.yaml to another folder.",
    r"foxden\.fetch\(\) gets the data files": "Open a dataset for its data files",
    r" Choose another with frame\.": "",
    r"To allow it, use `allow=.{1,80} on the command line": "That is done in the FOXDEN panel",
}


def reworded(text: str) -> str:
    for advice, for_panel in _REWORDED.items():
        text = re.sub(advice, for_panel, text)
    return mask(text)


def notes(texts: Iterable[str]) -> Markup:
    return parts.notes(map(reworded, texts))
