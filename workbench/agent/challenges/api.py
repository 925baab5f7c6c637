"""`challenge`, and the `Challenge` that it returns."""

import math
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench import models
from workbench.agent.challenges import checks, review
from workbench.calls import recorder
from workbench.calls.recorder import Recorder
from workbench.calls.usage import Spend
from workbench.display.html import fragment
from workbench.errors import ConfigurationError, ModelError, RunBusy, UsageError
from workbench.runs import events, folders, journal, report
from workbench.runs.events import Challenged, Finding
from workbench.runs.history import History
from workbench.runs.journal import Journal
from workbench.runs.report import challenges


@dataclass(frozen=True, repr=False)
class Challenge:
    """`ok` is False if there are findings, None if nothing could be tested, and else True, which is no proof.

    Each of `findings` has a `kind`, the `number` that it concerns, its `cell`, and the evidence as `text`.
    """

    folder: Path
    _outcome: Challenged

    @property
    def ok(self) -> bool | None:
        return self._outcome.ok

    @property
    def findings(self) -> list[Finding]:
        return list(self._outcome.findings)

    @property
    def untested(self) -> list[str]:
        return list(self._outcome.untested)

    @property
    def replays(self) -> int:
        return self._outcome.replays

    def __bool__(self) -> bool:
        return bool(self.ok)

    def to_dict(self) -> dict[str, Any]:
        return {**self._outcome.to_dict(), "folder": str(self.folder)}

    def __repr__(self) -> str:
        return challenges.text(self._outcome)

    def _repr_html_(self) -> str:
        return fragment(challenges.html(self._outcome))


def challenge(
    folder: str | Path,
    model: str | None = None,
    *,
    data: str | Path | None = None,
    time_limit: float = checks.TIME_LIMIT,
    stop: threading.Event | None = None,
) -> Challenge:
    """Replay a run on changed data, and report the figures that do not behave as results should.

    The outcome is stored with the run, and added to its report.

    Args:
        folder: the run's folder.
        model: a second model, which checks that each claim says what its cell computed. With none, none is called.
        data: a folder in which to look for inputs that were too large to keep with the run.
        time_limit: seconds for the replays. What is left by then is listed as untested.
    """
    path, stop = folders.locate(folder), stop or threading.Event()
    if not (isinstance(time_limit, int | float) and 0 < time_limit < math.inf):
        raise UsageError(f"time_limit={time_limit!r} cannot be used. Give a positive number of seconds.")
    reviewer = models.resolve(model) if model else None
    history = journal.read(path)
    if history.ending is None:
        raise UsageError(
            f"The run in {path} has not ended. Wait for it, or resume it, and then challenge it."
        )
    summary = history.ending.template or history.ending.summary if history.concluded else ""
    outcome = checks.run(path, history, summary, stop, time_limit, Path(data).expanduser() if data else None)
    spends: list[Spend] = []
    if reviewer:
        with recorder.using(Recorder(stop=stop, on_spend=spends.append)):
            outcome = _reviewed(outcome, history, reviewer)
    try:
        _store(path, len(history.events), outcome, spends)
    except (OSError, RunBusy) as error:  # somebody else's run can be challenged too
        note = f"The outcome could not be stored with the run: {error}"
        outcome = outcome.model_copy(update={"untested": (*outcome.untested, note)})
    return Challenge(path, outcome)


def _reviewed(outcome: Challenged, history: History, model: models.ModelSpec) -> Challenged:
    assert history.ending
    try:
        findings, notes = review.check(history, history.ending.summary, model)
    except (ModelError, ConfigurationError) as error:  # the replays' findings must not be lost with it
        return outcome.model_copy(
            update={"untested": (*outcome.untested, f"The claims were not read: {error}")}
        )
    more = {"findings": (*outcome.findings, *findings), "untested": (*outcome.untested, *notes)}
    return outcome.model_copy(update={**more, "model": model.label})


def _store(folder: Path, events_seen: int, outcome: Challenged, spends: list[Spend]) -> None:
    with Journal(folder) as log:
        if any(isinstance(event, events.Resumed) for event in log.history.events[events_seen:]):
            raise UsageError(f"The run in {folder} was resumed during its challenge. Challenge it again.")
        log.append(outcome)
        if spends:
            log.append(events.Spent(spends=tuple(spends)))
        if (folder / folders.REPORT_HTML).exists():
            report.render(folder, log.history)
