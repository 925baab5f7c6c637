"""The tree that the search grows: studies, their weaknesses, possible causes, and tests of those."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from workbench.campaigns.experiments import Experiment


@dataclass
class Test:
    key: str
    task: str
    if_true: str
    if_false: str
    experiment: Experiment | None = None
    grade: float | None = None  # from -10 (refutes the cause) to 10 (confirms it)
    reason: str = ""


@dataclass
class Cause:
    key: str
    text: str
    rating: float
    tests: list[Test] | None = None  # here and below, None until that step has been taken


@dataclass
class Weakness:
    key: str
    text: str
    rating: float
    causes: list[Cause] | None = None


@dataclass
class Study:
    key: str
    task: str
    plan: list[str] = field(default_factory=list)
    report: str = ""  # of an experiment made earlier, which is then not run
    experiment: Experiment | None = None
    weaknesses: list[Weakness] | None = None


@dataclass(frozen=True)
class Branch:
    """A path from a study to as far down as the search has gone."""

    study: Study
    weakness: Weakness | None = None
    cause: Cause | None = None

    @property
    def key(self) -> str:
        return (self.cause or self.weakness or self.study).key

    @property
    def tests(self) -> list[Test]:
        return (self.cause and self.cause.tests) or []

    @property
    def grade(self) -> float | None:
        grades = [test.grade for test in self.tests if test.grade is not None]
        return statistics.fmean(grades) if grades else None

    @property
    def priority(self) -> float:
        """The product of what is known, each from 0 to 1. What is not yet known counts as 1."""
        weakness = self.weakness.rating / 10 if self.weakness else 1
        cause = self.cause.rating / 10 if self.cause else 1
        support = 1 if self.grade is None else (self.grade + 10) / 20
        return weakness * cause * support

    @property
    def finished(self) -> bool:
        return bool(self.tests) and all(test.grade is not None for test in self.tests)

    @property
    def verdict(self) -> str:
        if self.grade is None:
            return "not tested"
        word = "supported" if self.grade > 0 else "contradicted" if self.grade < 0 else "undecided"
        return word if self.finished else f"{word} so far"


def ranked(studies: list[Study]) -> list[Branch]:
    """Every branch, best first. Equals stay in the order in which they were found."""
    return sorted(_branches(studies), key=lambda branch: -branch.priority)


def _branches(studies: list[Study]) -> Iterator[Branch]:
    for study in studies:
        if study.weaknesses is None:
            yield Branch(study)
        for weakness in study.weaknesses or []:
            if weakness.causes is None:
                yield Branch(study, weakness)
            for cause in weakness.causes or []:
                yield Branch(study, weakness, cause)
