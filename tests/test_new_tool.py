"""A built-in tool reaches every front by the four edits that docs/extending.md lists."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

import workbench
from tests.support.services import monitor, node, services  # noqa: F401
from workbench.cli.main import build
from workbench.tools import foxden, registry

EDITS = {
    "tools/pandawms/api/shifts.py": '''
from dataclasses import dataclass

import pandas as pd

from workbench.calls.records import storable
from workbench.display.blocks import Heading, Record
from workbench.tools.registry import tool


@storable("pandawms.Shift")
@dataclass(frozen=True, repr=False)
class Shift(Record):
    site: str
    hours: int
    crew: pd.DataFrame | None

    def blocks(self):
        return [Heading(f"{self.hours} h at {self.site}")]


@tool(group="pandawms", command=True)
def on_shift(site: int | str, hours: int = 8) -> Shift:
    """Who is on shift.

    Args:
        hours: how far back to look.
    """
    return Shift(str(site), hours, pd.DataFrame({"name": ["Ada"]}))
''',
    "tools/pandawms/__init__.py": "from workbench.tools.pandawms.api.shifts import on_shift",
    "serve/mcp_tools.py": 'OFFERED["pandawms.on_shift"] = {"site": _Text}',
    "routing/panda.py": '''
@route("on shift")
def shift(request: Request) -> Answer:
    """Who is on shift at a site."""
    return Answer("shift", [pandawms.on_shift(request.named.queue)])
''',
}
EVERY_FRONT = """
import json
from typer.testing import CliRunner
import workbench
from workbench.cli import main, reference
from workbench.serve import mcp_tools
from workbench.tools import toolbox

def command(line):
    return CliRunner().invoke(main.build(), line).output

(mcp,) = [tool for tool in mcp_tools.from_registry() if tool.name == "pandawms_on_shift"]
print(json.dumps({
    "agent": str(toolbox.supplier()().names["pandawms"].on_shift("BNL")),
    "text": command("panda on-shift --site BNL"),
    "json": json.loads(command("panda on-shift --site BNL --hours 3 --json")),
    "help": command("panda on-shift --help") + command("ask --help"),
    "reference": reference.page(),
    "mcp": mcp.call(mcp.arguments(site="BNL"), "").model_dump(),
    "mcp takes": list(mcp.arguments.model_fields),
    "ask": workbench.ask("Who is on shift at BNL?").to_dict(),
}))
"""


def test_four_files_bring_a_tool_to_every_front():
    source, copy = Path(workbench.__file__).parent, Path("copy/workbench").resolve()
    shutil.copytree(source, copy)
    for name, code in EDITS.items():
        with (copy / name).open("a", encoding="utf-8") as file:
            file.write(f"\n{code}\n")
    environment = {**os.environ, "PYTHONPATH": str(copy.parent)}
    done = subprocess.run(
        [sys.executable, "-c", EVERY_FRONT], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert all(said.startswith("8 h at BNL") for said in (seen["agent"], seen["text"], seen["ask"]["text"]))
    assert seen["json"] == {"site": "BNL", "hours": 3, "crew": [{"name": "Ada"}]}
    assert seen["mcp"] == {**seen["json"], "hours": 8, "notes": [], "simulated": False, "shortened": []}
    assert (seen["mcp takes"], seen["ask"]["route"]) == (["site"], "shift")
    assert "how far back to look" in seen["help"] and "who is on shift at a site" in seen["help"]
    assert "### workbench panda on-shift" in seen["reference"]


def test_a_command_prints_a_dataframe_with_its_notes(node, monkeypatch):  # noqa: F811
    table = foxden.find("thaumatin")
    marked = dataclasses.replace(registry._tools["foxden.find"], command=True)
    monkeypatch.setitem(registry._tools, marked.name, marked)
    printed = json.loads(CliRunner().invoke(build(), "foxden find --keywords thaumatin --json").stdout)
    assert len(printed["rows"]) == len(table) > 0
    assert (printed["simulated"], printed["notes"]) == (True, table.attrs["notes"])
