"""The replays of one challenge, each made once, and what the checks conclude from them."""

import dataclasses
import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from workbench.agent.challenges.figures import Figure
from workbench.agent.challenges.origins import Program
from workbench.agent.replay.variants import Replayed, Variants
from workbench.kernel import source
from workbench.kernel.perturb.change import Change, Survey
from workbench.kernel.perturb.scipy_calls import TESTS
from workbench.kernel.perturb.variant import Perturbation
from workbench.runs import slicing
from workbench.runs.events import Finding, FindingKind
from workbench.runs.history import History

SURVEY = Change("survey")
_SAME = 1e-6


class OutOfTime(Exception):
    pass


def differ(one: float, other: float, tolerance: float = _SAME) -> bool:
    return not math.isclose(one, other, rel_tol=tolerance)


class Trials:
    def __init__(self, variants: Variants, history: History, summary: str, time_limit: float) -> None:
        self.history, self.summary = history, summary
        self.figures: list[Figure] = []  # those that an unchanged replay gives again
        self.tested: set[Figure] = set()
        self.findings: list[Finding] = []
        self.untested: list[str] = []
        self.replays = 0
        self.changed: set[str] = set()  # the sources that some replay has changed
        self._variants = variants
        self._deadline = time.monotonic() + time_limit
        self._timeout = time_limit
        self._made: dict[Change, Replayed] = {}
        self._faulted: set[str] = set()

    def begin(self, folder: Path, figures: Sequence[Figure]) -> None:
        """Replay with no change: first the cells that the figures seem to need, and if that is not enough, all."""
        targets = {figure.cell for figure in figures}
        if any(figure.is_p for figure in figures):  # a search may have chosen what a later cell tests
            searches = (cell for cell in self.history.cells if source.mentioned(cell.code) & set(TESTS))
            targets |= {cell.number for cell in searches if cell.ok and cell.number < max(targets)}
        needed = {cell.number for cell in slicing.needed_cells(folder, self.history, targets)}
        for self._cells in dict.fromkeys([frozenset(needed), frozenset(range(1, max(targets) + 1))]):
            self._made.clear()
            began = time.monotonic()
            self.figures = [
                f for f in figures if self.value(f, SURVEY) is not None and not self.moves(f, SURVEY)
            ]
            if len(self.figures) == len(figures):
                break
        self._timeout = 20 + 5 * (time.monotonic() - began)
        why = self.replay(SURVEY).problem or "`workbench verify` says why"
        self.skip(
            (f for f in figures if f not in self.figures), f"not reproduced by an unchanged replay: {why}"
        )
        self.survey = Survey(**self.replay(SURVEY).report)
        self.program = Program(self.history, [name for name in self.survey.sources if "/" not in name])
        self.figures = [
            dataclasses.replace(f, is_count=False) if f.is_count and self.program.origin(f).is_rounded else f
            for f in self.figures
        ]

    @property
    def code(self) -> str:
        return "\n".join(cell.code for cell in self.history.cells)

    def replay(self, change: Change) -> Replayed:
        if change not in self._made:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise OutOfTime
            self._made[change] = self._variants.run(
                Perturbation(change), self._cells, min(left, self._timeout)
            )
            self.replays += 1
            self.changed.update(self._made[change].report.get("changed", ()))
        return self._made[change]

    def value(self, figure: Figure, change: Change) -> float | None:
        """None if the replay did not get as far, or gave no finite number."""
        return figure.read(self.replay(change).cells)

    def values(self, figure: Figure, changes: Iterable[Change]) -> list[float]:
        return [value for change in changes if (value := self.value(figure, change)) is not None]

    def moves(self, figure: Figure, change: Change) -> bool:
        return (value := self.value(figure, change)) is not None and differ(value, figure.value)

    def problem(self, changes: Iterable[Change]) -> str:
        problems = (self._made[change].problem for change in changes if change in self._made)
        return next(filter(None, problems), "the cells no longer gave it")

    @property
    def standing(self) -> list[Figure]:
        """The figures with no finding yet. One cause should not be reported in several guises."""
        return [figure for figure in self.figures if figure.name not in self._faulted]

    def find(self, kind: FindingKind, figure: Figure, text: str, replayed: Iterable[float] = ()) -> None:
        self.tested.add(figure)
        if figure.name not in self._faulted:
            self._faulted.add(figure.name)
            self.findings.append(
                Finding(
                    kind=kind,
                    number=figure.name,
                    cell=figure.cell,
                    text=f"{figure.title}, from cell {figure.cell}, {text}",
                    value=figure.value,
                    replayed=tuple(replayed),
                    is_p=figure.is_p,
                )
            )

    def skip(self, figures: Iterable[Figure], why: str) -> None:
        names = ", ".join(dict.fromkeys(figure.name for figure in figures))
        if names and (text := f"{names}: {why}.") not in self.untested:
            self.untested.append(text)
