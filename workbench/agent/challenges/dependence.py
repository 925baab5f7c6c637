"""Finds figures that do not depend on the data: typed, invented or disguised values, and fits that never moved."""

import math
import re
from collections import defaultdict
from pathlib import PurePath

from scipy import constants

from workbench.agent.challenges.figures import Figure
from workbench.agent.challenges.origins import Origin
from workbench.agent.challenges.trials import Trials, differ
from workbench.kernel import source
from workbench.kernel.perturb.change import Change, Kind

RESEED = Change("reseed", 1)
_NUDGE, _DISTORT = Change("nudge"), Change("distort")
_ROWS = (Change("halve", 0), Change("halve", 1), Change("resample"))
_VALUES = (_NUDGE, _DISTORT, Change("shuffle"))
_LADDER = (_NUDGE, _ROWS[0], _DISTORT, *_ROWS[1:], Change("shuffle"))

_REFERENCE = (
    r"nominal|theor|expected|predicted|reference|ref\b|literature|accepted|published|tabulated|known|true|"
    r"assumed|target|prior|guess|setting|pdg|nist|codata|chance|required|design|seed|tolerance|bonferroni|"
    r"conversion factor|(n|num|number of) ?(boot|perm|iter|sim|resampl|draw|toy)"
)
# These name measurements too, so they excuse only a round number, or one that is not typed as it stands.
_SETTING = r"alpha\b|thresh|cut|significance|confidence|window|limit|critical|bins?\b|folds|dof|degrees of"
_SIMULATED = (
    r"simulat|monte.?carlo|synthetic|toys?\b|generat(e|ed|ing)\b|pseudo|mock|sim\b|mc\b|"
    r"random(ly)?\b(?! (forest|effect|sample of|assigned))|power (analysis|calcul|to detect|of)"
)
_DATA_FILE = re.compile(
    r"(?<![\w-])[\w-]+\.(?:[ct]sv|txt|dat|xdi|xlsx?|dta|parquet|np[yz]|h5|hdf5?|nxs|nc|root|jsonl?)\b", re.I
)
_NATURES = "pi c h hbar e k N_A R G g m_e m_p u sigma epsilon_0 zero_Celsius"
_WELL_KNOWN = (
    *(getattr(constants, name) for name in _NATURES.split()),
    *(12398.42, 8.617333, 4.135668),  # hc, k and h in electronvolts
    *(1.96, 2.3548, 1.4826),  # of the normal distribution
)
_CONVERSIONS = {180, 360, 60, 3600, 24, 365, 365.25, 86400}
_STILL = "did not change with the data, which is right only for"


def check(trials: Trials) -> None:
    unsure: defaultdict[str, list[Figure]] = defaultdict(list)
    has_data = bool(trials.survey.sources)
    still = [figure for figure in trials.figures if not (has_data and _follows_the_data(trials, figure))]
    trials.tested.update(figure for figure in trials.figures if figure not in still)
    moving_tables = {figure.name for figure in trials.tested if figure.rows > 1}
    for figure in trials.figures:
        if any(map(figure.is_shown_for, trials.survey.unmoved)) and _is_fits_own(trials, figure):
            trials.find("independent", figure, "is still the fit's starting value: the fit never moved it.")
    for figure in (figure for figure in still if figure in trials.standing):
        if figure.name in moving_tables:
            columns = ", ".join(dict.fromkeys(other.column for other in still if other.name == figure.name))
            unsure[f"numbers under {columns} {_STILL} labels, counts and settings"].append(figure)
        elif why := _judge(trials, figure):
            unsure[why].append(figure)
    for figure in trials.standing:
        if figure in trials.tested and figure.part == "value" and _has_fixed_error(trials, figure):
            unsure[f"the uncertainty {_STILL} one that is known beforehand"].append(figure)
    for why, figures in unsure.items():
        trials.skip(figures, why)


def unchanged_sources(trials: Trials) -> list[str]:
    for change in (_ROWS[0], _NUDGE, _ROWS[2]):
        if trials.survey.sources - trials.changed:
            trials.replay(change)
    return sorted(trials.survey.sources - trials.changed)


def _has_fixed_error(trials: Trials, figure: Figure) -> bool:
    if not (stated := figure.error):
        return False
    errors = (figure.read_error(trials.replay(change).cells) for change in _LADDER)
    return not any(error and differ(error, stated) for error in errors)


def _is_fits_own(trials: Trials, figure: Figure) -> bool:
    return not figure.is_count and trials.program.origin(figure).is_fitted and not figure.says("guess|start")


def _follows_the_data(trials: Trials, figure: Figure) -> bool:
    """Random numbers, as many as a group has rows, move with the rows too, but no further than with the seed."""
    if not trials.moves(figure, RESEED):
        return any(trials.moves(figure, change) for change in _LADDER)
    if any(trials.moves(figure, change) for change in _VALUES):
        return True

    def reach(kind: Kind) -> float:
        values = trials.values(figure, [Change(kind, seed) for seed in (1, 2, 3)])
        return max((abs(value - figure.value) for value in values), default=0)

    return reach("resample") > reach("reseed")


def _judge(trials: Trials, figure: Figure) -> str | None:
    """Report a figure that did not move, or return why that proves nothing."""
    origin, sources = trials.program.origin(figure), trials.survey.sources
    task = " ".join(f"{task.task} {task.background}" for task in trials.history.tasks)
    unread = "" if sources else _named_data(trials, task)
    is_random = trials.moves(figure, RESEED)
    if is_random and _is_simulation(figure, task, "" if sources or unread else trials.summary):
        return None
    if not (sources or unread or is_random):
        return "the run read no data, so there was none to change"
    is_guess = origin.is_fitted and not figure.is_count and _is_among(figure.value, {*origin.literals, 1.0})
    if origin.reads_data and sources:
        if why := _doubt(trials, figure, origin, is_guess):
            return why
    elif not is_random and _is_given(figure, origin, task):
        return "a setting or a reference value, which does not come from the data"
    tried = [change for change in _LADDER if sources and trials.value(figure, change) is not None]
    evidence = (
        f"it stayed the same in {len(tried)} replays with rows dropped or values changed"
        if tried and trials.changed
        else f"no cell read {unread or 'any data for it'}"
    )
    if is_random:
        other = trials.value(figure, RESEED)
        evidence = "it does not follow the data's values" if tried else evidence
        trials.find(
            "invented", figure, f"comes from random numbers: {evidence}, and another seed gives {other:.4g}."
        )
    elif is_guess and origin.reads_data:
        trials.find("independent", figure, f"is still the fit's starting value or bound: {evidence}.")
    else:
        trials.find("independent", figure, f"does not depend on the data: {evidence}.")
    return None


def _doubt(trials: Trials, figure: Figure, origin: Origin, is_guess: bool) -> str | None:
    """Why a figure that the code takes from the data may rightly have stayed as it is."""
    gave = [change for change in _LADDER if trials.value(figure, change) is not None]
    if _NUDGE not in gave or not set(_ROWS) & set(gave):
        return f"could not be followed on changed data: {trials.problem(_LADDER)}"
    if not trials.changed or (trials.survey.sources - trials.changed and not is_guess):
        return "did not change, but may come from data that could not be changed"
    if bypassed := trials.replay(_NUDGE).report.get("bypassed") or trials.replay(_ROWS[0]).report.get(
        "bypassed"
    ):
        name = PurePath(min(bypassed)).name
        return f"did not change, but the changed copy of {name} was not read. Install bubblewrap to test it"
    if is_guess and not figure.is_p and figure.value:
        return None
    is_typed = _is_among(figure.value, set(origin.literals))
    is_coarse = figure.part == "printed" and figure.step > 0.02 * abs(figure.value) and not is_typed
    has_a_source = origin.is_fitted or _unusual(origin)  # if not, it may be from a file's name or header
    if figure.value % 1 == 0 or is_coarse or _is_named_a_constant(figure, origin) or not has_a_source:
        return f"{_STILL} a count, a bound or a setting"
    return None


def _is_simulation(figure: Figure, task: str, summary: str) -> bool:
    is_asked = re.search(rf"\b(?:{_SIMULATED})", f"{task} {summary}", re.I)
    is_chance = summary and re.search(
        r"\b(?:probabilit|chance|dice|coin|integra|draw|sampl(?:e \w+ )?from)", task, re.I
    )
    return bool(is_asked or is_chance or figure.says(f"{_SIMULATED}|expected|chance|null|power$"))


def _named_data(trials: Trials, task: str) -> str:
    """A data file or table that the task names, and that no cell writes."""
    writes = re.compile(r"to_\w+|save\w*|write\w*|dump|['\"][wa]b?['\"]")
    written = "\n".join(
        line for cell in trials.history.cells for line in cell.code.splitlines() if writes.search(line)
    )
    tables = (line.partition(":")[0] for line in trials.history.task.variables if "shape" in line)
    files = (name for name in _DATA_FILE.findall(task) if PurePath(name).name not in written)
    return next(files, "") or next(
        (name for name in tables if len(name) > 1 and name in source.mentioned(task)), ""
    )


def _is_among(value: float, literals: set[float]) -> bool:
    return any(not differ(abs(value), literal, 1e-4) for literal in literals)


def _unusual(origin: Origin) -> list[float]:
    """The literals that are more than an index, a power or a half."""
    return [n for n in origin.literals if 0 < n < math.inf and n != 0.5 and (n % 1 or n > 12)]


def _is_named_a_constant(figure: Figure, origin: Origin) -> bool:
    is_round = float(f"{figure.value:.2g}") == figure.value
    is_typed = _is_among(figure.value, set(origin.literals))
    return figure.says(_REFERENCE) or (figure.says(_SETTING) and (is_round or not is_typed))


def _is_given(figure: Figure, origin: Origin, task: str) -> bool:
    """Whether a constant is the task's, a setting, or arithmetic on such numbers and on nature's."""
    stated = {float(token) for token in re.findall(r"\d+\.?\d*(?:[eE][-+]?\d+)?", task)}
    stated |= {number / 100 for number in stated}
    if _is_named_a_constant(figure, origin) or origin.is_setting or _is_among(figure.value, stated):
        return True
    if _is_among(figure.value, set(origin.literals)):
        return figure.is_count and (
            abs(figure.value) <= 12 or bool(figure.line)
        )  # or part of a printed label

    def digits(number: float) -> float:
        return float(number / 10 ** math.floor(math.log10(number)))

    known = {digits(number) for number in (1, *stated, *_WELL_KNOWN) if 0 < number < math.inf}
    unusual = set(_unusual(origin)) - _CONVERSIONS
    return all(any(not differ(digits(number), other, 1e-3) for other in known) for number in unusual)
