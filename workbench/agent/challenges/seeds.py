"""Finds digits that are only the seed's."""

import math
import statistics

from workbench.agent.challenges.dependence import RESEED
from workbench.agent.challenges.figures import Figure
from workbench.agent.challenges.shuffling import ALPHA
from workbench.agent.challenges.trials import Trials
from workbench.kernel.perturb.change import Change

_SEEDS = [Change("reseed", seed) for seed in range(1, 8)]
_LEADING = 0.025  # a scatter of this share of the value reaches its second digit
_OF_AN_ERROR = 0.1  # an uncertainty needs fewer digits


def check(trials: Trials) -> None:
    for figure in trials.standing:
        if figure.error and not trials.moves(figure, RESEED):
            _check_error(trials, figure, figure.error)
        # A coarse figure may come out the same by chance.
        if not any(trials.moves(other, RESEED) for other in trials.figures if other.cell == figure.cell):
            continue
        values = [figure.value, *trials.values(figure, _SEEDS[:3])]
        if len(set(values)) == 1:
            continue
        trials.tested.add(figure)
        if statistics.stdev(values) < _allowed(trials, figure) / 3:
            continue
        values = [figure.value, *trials.values(figure, _SEEDS)]
        scatter = statistics.stdev(values)
        if scatter > _allowed(trials, figure) and _matters(trials, figure, values, scatter):
            text = (
                f"has digits that are only the seed's: {len(values) - 1} other seeds gave "
                f"{min(values[1:]):.3g} to {max(values[1:]):.3g}. Use more draws, or state that uncertainty."
            )
            trials.find("seed", figure, text, values[1:])


def _check_error(trials: Trials, figure: Figure, error: float) -> None:
    """A bootstrap with few draws leaves the value as it is, and makes its error a matter of chance."""
    errors = [error]
    for change in _SEEDS:
        errors += filter(None, [figure.read_error(trials.replay(change).cells)])
        if len(set(errors)) == 1:
            return
    if all(map(math.isfinite, errors)) and statistics.stdev(errors) > _OF_AN_ERROR * statistics.fmean(errors):
        text = (
            f"has an uncertainty, ±{error:.3g}, that is the seed's: other seeds gave ±{min(errors[1:]):.3g}"
        )
        trials.find("seed", figure, f"{text} to ±{max(errors[1:]):.3g}. Use more draws.")


def _allowed(trials: Trials, figure: Figure) -> float:
    """The scatter that the figure's digits, or the error given with it, leave room for."""
    if figure.is_p:
        return 0.015
    is_error = r"s[ed]\b|sem\b|std|err|uncertain|spread"
    if figure.says(is_error):
        return _OF_AN_ERROR * abs(figure.value)
    errors = [other.value for other in trials.figures if other.cell == figure.cell and other.says(is_error)]
    stated = figure.error or max((error for error in errors if error < abs(figure.value)), default=0)
    return max(_LEADING * abs(figure.value), 2 * stated, 1.5 * figure.step)


def _matters(trials: Trials, figure: Figure, values: list[float], scatter: float) -> bool:
    if figure.is_p:
        return min(values) < ALPHA < max(values) or scatter > ALPHA
    if figure.has_p or figure.rows > 1 or figure.says(r"max|min(imum)?\b|null|shuffled|example|first"):
        return False
    if not trials.survey.sources:  # a simulation of something that is nil, or rare
        is_rare = 0 < figure.value < 0.2 and scatter < min(0.006, 0.15 * figure.value)
        return not is_rare and abs(statistics.fmean(values)) > scatter
    halves = trials.values(figure, [Change("halve", seed) for seed in range(4)]) if trials.changed else []
    # Beside the uncertainty of the sample itself, that of the draws may not count.
    return len(halves) < 3 or scatter > 0.25 * statistics.stdev(halves)
