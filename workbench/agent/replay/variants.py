"""Replays some of a run's cells with something changed, again and again, and reads the results."""

import contextlib
import dataclasses
import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.agent.replay import replayer
from workbench.errors import Stopped
from workbench.kernel.outputs import Outcome, Output
from workbench.runs import cell_requests
from workbench.runs.history import Cell, History

if TYPE_CHECKING:  # it imports pandas, which only the kernel needs
    from workbench.kernel.replay.forks import Variant


@dataclass(frozen=True)
class Replayed:
    """`cells` are those that ran, by number, with their new outputs and results. No figure is drawn."""

    cells: dict[int, Cell]
    report: dict[str, Any]  # the variant's own
    problem: str = ""  # why it ended early, if it did


class Variants:
    """Each variant runs in a fork of one sandboxed kernel, with the inputs as the run found them."""

    def __init__(self, replay: replayer.Replay, stop: threading.Event) -> None:
        self._replay = replay
        self._stop = stop

    def run(self, variant: "Variant", numbers: Collection[int], timeout: float) -> Replayed:
        """Run the cells `numbers`, up to the first that fails though it did not in the run."""
        if self._stop.is_set():
            raise Stopped
        history = self._replay.history
        # A cell that is left out still sets the conditions for the next, and may bring inputs.
        requests = [
            request
            if request.number in set(numbers) - self._replay.left_out.keys()
            else dataclasses.replace(request, code="")
            for request in cell_requests.for_replay(history)[: max(numbers)]
        ]
        failed = [cell.number for cell in history.cells if not cell.ok]
        reply = self._replay.kernel.run_forked(requests, variant, failed, timeout, self._stop)
        cells, problem = {}, reply.get("problem", "")
        for ran in reply.get("cells", ()):
            outcome = Outcome(**ran["outcome"])
            cell = dataclasses.replace(history.cells[ran["number"] - 1], outputs=[], outcome=outcome)
            for output in ran["outputs"]:
                cell.show(Output(**output))
            # A cell may catch the error and go on, and would then give numbers that mean nothing.
            if cell.number not in failed and any("no recording" in notice for notice in outcome.notices):
                problem = (
                    f"cell {cell.number} made a changed request to a model or service, which is not recorded"
                )
                break
            cells[cell.number] = cell
            if not cell.ok and cell.number not in failed:
                problem = f"cell {cell.number} failed ({(*outcome.withheld, outcome.error)[0]})"
        return Replayed(cells, reply.get("report", {}), problem)


@contextlib.contextmanager
def opened(folder: Path, history: History, stop: threading.Event, **options: Any) -> Iterator[Variants]:
    """`options` are those of `replayer.isolated`."""
    with replayer.isolated(folder, history, **options) as replay:
        yield Variants(replay, stop)
