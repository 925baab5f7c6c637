"""`workbench demo`: serves the stand-in PanDA monitor and FOXDEN node until interrupted."""

import contextlib
import shlex
import signal
import sys
import threading

import typer

from workbench.cli import common


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo() -> None:
    """Start a stand-in PanDA monitor and FOXDEN node with simulated data, to try Workbench on."""
    from workbench.demo import start
    from workbench.demo.monitor import EXAMPLE_JOBS

    for stop in (signal.SIGINT, signal.SIGTERM):  # a shell's background job starts with SIGINT ignored
        signal.signal(stop, signal.default_int_handler)
    with start() as running, contextlib.suppress(KeyboardInterrupt):
        exports = [f"export {name}={shlex.quote(value)}" for name, value in running.settings.items()]
        examples = [
            f"workbench panda task --taskid {running.taskid} --logs 1",
            f"workbench panda job --pandaid {EXAMPLE_JOBS['memory']}",
            "workbench panda queue --queue SIM-BOREAL",
            "workbench panda errors --hours 24",
            'workbench foxden --query "list all datasets"',
            "workbench foxden fetch --did /beamline=3a/btr=varga-2210-a/cycle=2024-3/sample_name=CeO2 --to ceria",
            "workbench foxden preview ceria/scan_001/pattern.nxs --plot ceria.png",
        ]
        common.say("\n".join(["# Paste this into another terminal:", *exports, "", "# Then try:", *examples]))
        sys.stdout.flush()
        common.tell("\nPress Ctrl-C to stop.")
        threading.Event().wait()
