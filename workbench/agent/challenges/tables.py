"""Finds figures that a missing-value code, a join's repeated rows or a conversion's losses have changed.

The kernel's table checks name the suspects. Each is mended in a replay, and counts only if a figure then moves.
"""

from workbench.agent.challenges.figures import Figure
from workbench.agent.challenges.influence import by_relevance, source_of
from workbench.agent.challenges.trials import Trials, differ
from workbench.kernel.outputs import TableWarning
from workbench.kernel.perturb.change import Change, Suspect
from workbench.text import count

_MOST_TRIED = 6
_ABOUT_GAPS = (
    r"missing|invalid|sentinel|flag|bad|dropped|excluded|removed|lost|unpars|duplicat|raw|naive|"
    r"valid|complete"
)


def check(trials: Trials) -> None:
    codes = by_relevance(trials, trials.survey.codes)
    for suspect in codes[:_MOST_TRIED]:
        _code(trials, suspect)
    for operation in trials.survey.operations[:_MOST_TRIED]:
        (_join if operation.kind == "repeated_rows" else _conversion)(trials, operation)
    if (more := max(len(codes), len(trials.survey.operations)) - _MOST_TRIED) > 0:
        trials.untested.append(f"{more} more suspect columns, joins or conversions were not tried.")


def _candidates(trials: Trials) -> list[Figure]:
    return [figure for figure in trials.standing if not figure.says(_ABOUT_GAPS)]


def _code(trials: Trials, suspect: Suspect) -> None:
    """Code that deals with the value gives the same if it is blank, or else if its rows are gone."""
    blank = Change("blank", column=(suspect.source, suspect.column), code=suspect.value)
    for figure in _candidates(trials):
        blanked = trials.value(figure, blank)
        if figure.is_count or (blanked is not None and not differ(blanked, figure.value)):
            continue
        origin = trials.program.origin(figure)
        dropped = trials.value(figure, Change("rows", without=suspect.rows))
        tolerance = 0.1 if abs(suspect.value) in origin.literals else 0.01
        if blanked is None and abs(suspect.value) in origin.literals:
            continue  # the replay may have failed on another column's account
        if dropped and all(differ(v, figure.value, tolerance) for v in (dropped, blanked) if v is not None):
            rows = count(len(suspect.rows.positions), "row")
            text = (
                f"takes in {suspect.value:g}, which looks like a code for a missing value, in {rows} of "
                f"{source_of(suspect)}. Without them it is {dropped if blanked is None else blanked:.4g}."
            )
            trials.find("missing_code", figure, text)


def _join(trials: Trials, join: TableWarning) -> None:
    first, last = (Change("join", seed, place=(join.cell, join.line)) for seed in (0, 1))
    for figure in _candidates(trials):
        if (once := trials.value(figure, first)) is None or not differ(once, figure.value, 1e-4):
            continue
        # A join of one row to many is meant, unless the figure takes nothing from the many but their number.
        is_only_weighted = not figure.is_count and once not in (0, 1) and once == trials.value(figure, last)
        if join.likely or (is_only_weighted and not figure.says("per\\b|share|fraction|percent|weighted")):
            text = (
                f"counts rows more than once. In cell {join.cell}: {join.text} With one match each, it is "
                f"{once:.6g}."
            )
            trials.find("repeated_rows", figure, text)


def _conversion(trials: Trials, conversion: TableWarning) -> None:
    if any(
        figure.value == conversion.count and figure.says(f"{_ABOUT_GAPS}|fail|below|non|coerc|censor")
        for figure in trials.figures
    ):
        return  # the run reports the loss
    for figure in _candidates(trials):
        if trials.moves(figure, Change("fill", place=(conversion.cell, conversion.line))):
            trials.find(
                "lost_values",
                figure,
                f"leaves out values that were lost. In cell {conversion.cell}: {conversion.text}",
            )
