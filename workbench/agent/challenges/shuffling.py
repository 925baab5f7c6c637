"""Finds methods that find their effect in shuffled data too: a permutation test of the whole analysis."""

import re
import statistics

from workbench.agent.challenges.figures import Figure
from workbench.agent.challenges.trials import Trials, differ
from workbench.kernel.perturb.change import Change

ALPHA = 0.05
_SHUFFLES = [Change("shuffle", seed) for seed in range(10)]
_NOISE = [Change("noise", seed) for seed in range(6)]
_ENOUGH = 4  # of ten: a valid test gets there once in a thousand times
_CORRECTION = (
    r"bonferroni|holm|fdr|benjamini|sidak|correct(ed|ion)|adj|family|fwer|global|elsewhere|perm|multipletests"
)
_NO_CLAIM = r"naive|null|shuffled|normality|shapiro|levene"
_NO_SCORE = rf"{_NO_CLAIM}|train|in sample|chance|baseline (acc|auc|r ?2)|majority|expected|thresh"
_ACCURACIES = {"accuracy_score", "balanced_accuracy_score", "roc_auc_score", "cross_val_score"}
# Tests of one column's level or shape, or of paired columns, which a shuffle does not make null.
_OF_LEVELS = (
    r"ttest_(1samp|rel)|wilcoxon|binom_?test|shapiro|normaltest|ks(test|_1samp)|anderson|jarque_bera|"
    r"chisquare|friedman\w*|mcnemar|AnovaRM|adfuller"
)
_SEARCH = r"(nan)?(arg|idx)?(min|max)|sorted|sort_values|argsort|nsmallest|nlargest"
_OF_ASSOCIATION = (
    r"ttest_ind|mannwhitneyu|ranksums|f_oneway|kruskal|spearmanr|pearsonr|kendalltau|linregress|\w*fit"
)
# A curve through a histogram fits as well after a shuffle, and perhaps in noise.
_BINS, _GRID = r"hist\w*|value_counts|bincount|probplot|ecdf", r"arange|(lin|log|geom)space"
_MANY_TESTS = 8


def z_score(p: float) -> float:
    return -statistics.NormalDist().inv_cdf(min(max(p, 1e-300), 1) / 2)


def _strength(trials: Trials, figure: Figure, value: float) -> float | None:
    """How strong an effect `value` would be, with 0 for none. None if the figure is no measure of one."""
    if figure.is_p:
        return z_score(value)
    if figure.has_p or figure.says("error|se\\b|sd\\b|std"):
        return None
    if figure.is_count:
        return value if figure.says("signif|sig\\b|hits|discover") else None
    calls = frozenset() if figure.rows else trials.program.origin(figure).own_calls
    if figure.says(r"r2\b|r 2\b|r²|r ?squared|rsq|explained") or "r2_score" in calls:
        return value if figure.value <= 1 else None
    if figure.says(r"accuracy|acc\b|auc|auroc|correctly") or (calls & _ACCURACIES and figure.value <= 1):
        return 2 * (value / 100 if figure.value > 1 else value) - 1
    is_correlation = figure.says(r"r\b|rho\b|correl|corr\b|pearson|spearman") or calls & {"corr", "corrcoef"}
    return abs(value) if is_correlation and abs(figure.value) <= 1 else None


def check(trials: Trials) -> None:
    for figure in trials.standing:
        claimed = _strength(trials, figure, figure.value) or 0
        is_claim = claimed > (z_score(ALPHA) if figure.is_p else 0.3)
        if not (is_claim and trials.changed) or _is_corrected(trials, figure):
            continue
        if figure.says(_NO_CLAIM if figure.is_p else _NO_SCORE):
            trials.skip([figure], "not shuffled, as its name suggests that it claims no effect")
        else:
            _test(trials, figure, claimed)
            if figure.is_p:
                _best_of_many(trials, figure)


def _is_corrected(trials: Trials, figure: Figure) -> bool:
    """Whether the run itself sets the figure against the number of tests that it made."""
    if figure.says(rf"{_CORRECTION}|q\b|qval"):
        return False
    in_summary = re.search(
        r"bonferroni|holm\b|fdr|benjamini|multiple (test|compar)|(after|surviv\w*) correct|family-?wise",
        trials.summary,
        re.I,
    )
    in_results = any(
        (other.says(_CORRECTION) and not other.says("r2|r 2|r ?sq"))
        or (other.is_p and other.says(r"q\b|qval"))
        for other in trials.figures
    )
    return in_results or bool(
        in_summary and re.search(rf"{_CORRECTION}|false_discovery|0\.05 ?/|\* ?len\(", trials.code, re.I)
    )


def _best_of_many(trials: Trials, figure: Figure) -> None:
    """A winner whose name is typed into a later cell is not chosen anew in a shuffle, so the tests are counted."""
    made, reported = trials.survey.p_values, sum(other.is_p for other in trials.figures)
    if len(made) < max(_MANY_TESTS, 2 * reported) or figure.says(_CORRECTION):
        return
    chance = 1 - (1 - min(made)) ** len(made)
    if (
        figure.is_shown_for(min(made))
        and chance > ALPHA
        and not re.search("permut|shuffle|boot|sample\\(|choice", trials.code)
    ):
        text = f"is the smallest of {len(made)} p-values that the cells computed. In noise, as many independent tests "
        trials.find("shuffled", figure, f"{text}give one as small {chance:.0%} of the time.")


def _is_found_in_noise(trials: Trials, figure: Figure, usual: float) -> bool:
    """A test of a column's shape does not survive normal noise, and one of its level changes with the noise's mean."""
    values = [trials.value(figure, change) for change in _NOISE]
    found = [None if value is None else _strength(trials, figure, value) for value in values]
    pairs = [(a, b) for a, b in zip(found[::2], found[1::2], strict=True) if a is not None and b is not None]
    if not pairs:
        return False
    moved = statistics.fmean(abs(a - b) for a, b in pairs)
    plain = statistics.median(a for a, _ in pairs)
    if not figure.is_p:
        return plain > 0.4 * usual and (figure.is_count or moved < 0.3 * usual)
    return plain > 0.5 * usual and moved < (0.9 if usual < 8 else 0.1)  # so far out, p hardly answers a shift


def _test(trials: Trials, figure: Figure, claimed: float) -> None:
    origin = trials.program.origin(figure)
    is_of_levels = origin.has_call(_OF_LEVELS) or (figure.is_p and not origin.has_call(_OF_ASSOCIATION))
    if is_of_levels and not origin.has_call(_SEARCH):
        trials.skip(
            [figure], "not shuffled, as its test may be one-sample or paired, which a shuffle leaves true"
        )
        return

    def strength(value: float) -> float:
        return _strength(trials, figure, value) or 0.0

    bar = z_score(ALPHA) if figure.is_p else (0.6 if figure.is_count else 0.7) * claimed
    needed = _ENOUGH if figure.is_p else 6
    values: list[float] = []
    for count, change in enumerate(_SHUFFLES, 1):
        values += trials.values(figure, [change])
        hits = [value for value in values if strength(value) >= bar]
        if count >= 3 and len(values) < count / 2:
            trials.skip([figure], f"could not be followed on shuffled data: {trials.problem(_SHUFFLES)}")
            return
        if count == 2 and values and not any(differ(value, figure.value) for value in values):
            trials.skip(
                [figure],
                "not changed by a shuffle of each column, so not tested on noise",
            )
            return
        if (count >= 3 and not hits) or len(hits) + len(_SHUFFLES) - count < needed:
            return
        if len(hits) == count == 6:
            break
    usual = statistics.median(map(strength, hits))
    if figure.is_p and claimed > max(1.5 * usual, usual + 1.5):
        return  # the search flatters it, but the real data hold far more than noise does
    is_binned = origin.has_call(_BINS) or (origin.has_call(_GRID) and not origin.has_call("cumsum|rolling"))
    is_distribution = is_binned and not figure.is_count and usual > (4.5 if figure.is_p else 0.85)
    if is_distribution or not _is_found_in_noise(trials, figure, usual):
        trials.skip([figure], "survives a shuffle, as a test of a column's level or shape may")
        return
    outcome = f"p < {ALPHA}" if figure.is_p else "about as much"
    text = (
        f"is found in noise too: with each column shuffled by itself, the same cells gave {outcome} "
        f"in {len(hits)} of {len(values)} replays (median {statistics.median(values):.2g})."
    )
    trials.find("shuffled", figure, text, values)
