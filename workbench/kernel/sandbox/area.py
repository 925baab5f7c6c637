"""The private folder of an isolated kernel, and how paths here are spelt in there."""

import os
import shutil
import site
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from workbench.kernel.replay.scratch import Scratch

_OWN = "/.workbench"  # what the kernel needs that is no part of a run


@dataclass
class Area:
    """`mounted`: whether the kernel sees the folder as `/`, as under bubblewrap."""

    scratch: Scratch
    mounted: bool
    aliases: dict[str, str] = field(default_factory=dict)

    @classmethod
    def at(cls, root: Path, mounted: bool) -> Self:
        root.mkdir(exist_ok=True)
        return cls(Scratch(root), mounted)

    def inside(self, path: str) -> Path:
        """Make the copy's folder `path`, and return it as the kernel sees it."""
        self.scratch.mirror(path).mkdir(parents=True, exist_ok=True)
        return Path(path) if self.mounted else self.scratch.mirror(path)

    def expose(self, folder: Path) -> Path:
        """Let the kernel read `folder`, though not at the path that the run's cells may spell."""
        alias = next((alias for alias, path in self.aliases.items() if path == str(folder)), None)
        self.aliases[alias := alias or f"{_OWN}/{len(self.aliases)}"] = str(folder)
        return Path(alias) if self.mounted else folder

    def environment(self, temp: str, home: str) -> dict[str, str]:
        """What keeps the kernel's own files, and its libraries', inside."""
        settings = self.inside(f"{_OWN}/matplotlib")
        caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        for fonts in Path(os.environ.get("MPLCONFIGDIR") or Path(caches, "matplotlib")).glob(
            "fontlist-*.json"
        ):
            shutil.copy(fonts, self.scratch.mirror(f"{_OWN}/matplotlib"))  # making it anew takes seconds
        self.inside("/tmp")
        return {
            "HOME": str(self.inside(home)),
            "TMPDIR": str(self.inside(temp)),
            "MPLCONFIGDIR": str(settings),
            "WORKBENCH_HOME": str(self.inside(f"{_OWN}/home")),
            "WORKBENCH_SETTINGS": "",
            "PYTHONUSERBASE": site.getuserbase(),
        }
