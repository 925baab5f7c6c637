"""Runs the checks of a challenge, in order."""

import os
import threading
from pathlib import Path

from workbench.agent.challenges import dependence, figures, influence, seeds, shuffling, tables
from workbench.agent.challenges.trials import OutOfTime, Trials
from workbench.agent.replay import variants
from workbench.runs import results
from workbench.runs.events import Challenged
from workbench.runs.history import History

TIME_LIMIT = 600.0
# A figure gets only its first finding, so causes come before their symptoms.
_CHECKS = {
    "dependence on the data": dependence.check,
    "missing-value codes, joins and conversions": tables.check,
    "shuffled data": shuffling.check,
    "extreme rows": influence.check,
    "other seeds": seeds.check,
}


def run(
    folder: Path,
    history: History,
    summary: str,
    stop: threading.Event,
    time_limit: float = TIME_LIMIT,
    data: Path | None = None,
) -> Challenged:
    """Challenge the figures that the cells of `history` record, and those that `summary` takes from their output."""
    if not (reported := figures.reported(history, summary)):
        return Challenged(untested=("The run reports no number that a cell recorded or printed.",))
    if not hasattr(os, "fork"):
        return Challenged(untested=("A challenge needs Linux or macOS.",), figures=len(reported))
    with variants.opened(folder, history, stop, data=data) as replays:
        trials = Trials(replays, history, summary, time_limit)
        waiting = list(_CHECKS)
        try:
            trials.begin(folder, reported)
            while waiting:
                _CHECKS[waiting[0]](trials)
                waiting.pop(0)
            if trials.figures and (unchanged := dependence.unchanged_sources(trials)):
                names = ", ".join(Path(name).name for name in unchanged[:10])
                more = f" and {len(unchanged) - 10} more" if unchanged[10:] else ""
                trials.untested.append(
                    f"Not changed, for its format or size, or as it holds no table: {names}{more}."
                )
        except OutOfTime:
            trials.untested.append(
                f"The time limit of {time_limit:g} s came before these checks: {'; '.join(waiting)}."
            )
    if words := [name for name in results.current(history) if all(f.name != name for f in reported)]:
        trials.untested.append(f"{', '.join(words)}: not a number, so not followed.")
    return Challenged(
        findings=tuple(trials.findings),
        untested=tuple(trials.untested),
        replays=trials.replays,
        figures=len(reported),
        tested=len(trials.tested),
    )
