"""Finds results that rest on one or two rows."""

import statistics

from workbench.agent.challenges.figures import Figure
from workbench.agent.challenges.shuffling import ALPHA, z_score
from workbench.agent.challenges.trials import Trials, differ
from workbench.kernel.perturb.change import Change, Rows, Suspect
from workbench.text import count

_MOST_TRIED = 6
_GROSS = 5  # robust standard deviations
_SENSITIVE = (
    r"max|min(imum)?\b|largest|smallest|highest|lowest|longest|strongest|brightest|worst|top\b|"
    r"extreme|outlier|kurt|skew|p99|percentile|with all|all rows|including|"
    r"total|sum\b|s[ed]\b|std|err|var(iance)?\b|rms|chi(2|sq|\b)"
)
_SENSITIVE_TEST = "normality|shapiro|levene|grubbs|outlier|including"
_FINDS_EXTREME = r"(nan)?(arg|idx)(max|min)|find_peaks|nlargest|nsmallest"
_TAKES_EXTREME = {"max", "min", "nanmax", "nanmin", "ptp"}


def source_of(suspect: Suspect) -> str:
    return f"{suspect.column or 'a column'} of {suspect.source.rpartition('/')[2]}"


def by_relevance(trials: Trials, suspects: list[Suspect]) -> list[Suspect]:
    """Those in columns that the code names come first."""
    return sorted(suspects, key=lambda suspect: (suspect.column not in trials.code, -suspect.score))


def check(trials: Trials) -> None:
    distinct: dict[Rows, Suspect] = {}
    for place, suspect in enumerate(by_relevance(trials, trials.survey.outliers)):
        if place < 2 or suspect.score > _GROSS:  # among many columns, some always have a mild one
            distinct.setdefault(suspect.rows, suspect)
    for suspect in list(distinct.values())[:_MOST_TRIED]:
        without = Change("rows", without=suspect.rows)
        for figure in sorted(trials.standing, key=lambda figure: not figure.is_p):
            if figure not in trials.tested or figure.is_count:
                continue
            if (value := trials.value(figure, without)) is None:
                trials.skip(
                    [figure], f"could not be followed without the extreme rows: {trials.problem([without])}"
                )
            elif _overturns(trials, figure, value, suspect.rows) and not _is_an_extreme(trials, figure):
                rows = suspect.rows
                where = " and ".join(str(position + 1) for position in rows.positions)
                text = (
                    f"rests on {count(len(rows.positions), 'row')} of {rows.length:,}: without data row {where}, "
                    f"where {source_of(suspect)} reaches {suspect.value:.6g}, it is {value:.3g}"
                )
                if _may_be_sensitive(trials, figure):
                    trials.skip(
                        [figure], f"{text}. That is no finding, as it may be a total, a spread or a peak"
                    )
                else:
                    trials.find("few_rows", figure, f"{text}.")
    if len(distinct) > _MOST_TRIED:
        trials.untested.append(
            f"Of {len(distinct)} columns with extreme rows, only {_MOST_TRIED} were tried without them."
        )


def _is_an_extreme(trials: Trials, figure: Figure) -> bool:
    """A maximum is the same in whichever half of the rows holds it, whatever it is called."""
    halves = trials.values(figure, [Change("halve", seed) for seed in (0, 1)])
    return not figure.is_p and not all(differ(half, figure.value) for half in halves)


def _may_be_sensitive(trials: Trials, figure: Figure) -> bool:
    """Whether its name or code suggests that it is meant to follow the extreme rows."""
    if figure.is_p:
        return figure.says(_SENSITIVE_TEST)
    origin = trials.program.origin(figure)
    return bool(
        figure.says(_SENSITIVE) or origin.own_calls & _TAKES_EXTREME or origin.has_call(_FINDS_EXTREME)
    )


def _overturns(trials: Trials, figure: Figure, value: float, rows: Rows) -> bool:
    if any(other.is_shown_for(value) and not other.is_count for other in trials.figures):
        return False  # the run gives the figure without those rows as well
    if figure.is_p:
        before, after = z_score(figure.value), z_score(value)
        return (figure.value < ALPHA and value > 2 * ALPHA and after < 0.65 * before) or (
            figure.value > ALPHA and after > 4
        )
    shift = abs(value - figure.value)
    if shift < 0.1 * abs(figure.value):
        return False
    # Halves of the other rows scatter by about the standard error, which tells a real shift from a null result's.
    halves = trials.values(figure, [Change("halve", seed, rows) for seed in range(0, 12, 2)])
    scatter = statistics.fmean((half - value) ** 2 for half in halves) ** 0.5 if len(halves) > 2 else None
    errors = 2.2 if shift > 0.25 * abs(figure.value) else 5
    return scatter is not None and shift > errors * scatter and abs(figure.value) > 2 * scatter
