"""Notes the p-values of SciPy's tests, and the parameters that its fits left at their starting values."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.kernel.perturb.change import Survey

TESTS = (
    *("ttest_ind", "ttest_rel", "ttest_1samp", "mannwhitneyu", "wilcoxon", "f_oneway", "kruskal", "ks_2samp"),
    *(
        "pearsonr",
        "spearmanr",
        "kendalltau",
        "pointbiserialr",
        "linregress",
        "chi2_contingency",
        "fisher_exact",
    ),
)
_FITS = {"curve_fit": "p0", "minimize": "x0", "least_squares": "x0", "leastsq": "x0"}
_MOST = 20_000


def watch(survey: Survey) -> None:
    """For the rest of this process."""
    reached: set[float] = set()

    def test(function: Any, arguments: Any, result: Any) -> None:
        if len(survey.p_values) < _MOST:
            survey.p_values.update(p for p in np.ravel(result.pvalue).tolist() if 0 <= p <= 1)

    def fit(function: Any, arguments: Any, result: Any) -> None:
        given = inspect.signature(function).bind(*arguments[0], **arguments[1]).arguments
        found = np.ravel(result[0] if isinstance(result, tuple) else result.x).tolist()
        for start, end in zip(np.ravel(given[_FITS[function.__name__]]).tolist(), found, strict=True):
            if abs(end - start) > 1e-9 * abs(start):
                reached.add(end)
            elif end and start not in reached:  # a fit that goes on from another may have nothing left to do
                survey.unmoved.add(end)

    for name, functions, note in (("scipy.stats", TESTS, test), ("scipy.optimize", _FITS, fit)):
        for function in functions if (module := sys.modules.get(name)) else ():
            setattr(module, function, _noting(getattr(module, function), note))


def _noting(function: Callable[..., Any], note: Callable[..., None]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        result = function(*args, **options)
        with contextlib.suppress(
            AttributeError, KeyError, TypeError, ValueError
        ):  # a form with nothing to note
            note(function, (args, options), result)
        return result

    return call
