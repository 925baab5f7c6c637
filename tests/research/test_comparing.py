import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from workbench.calls import codec
from workbench.errors import UsageError
from workbench.tools import compare_scores, pearson_strength, spearman_strength
from workbench.tools.research import statistics


def test_right_or_wrong_pairs_get_the_exact_mcnemar_test():
    found = compare_scores([1] * 9 + [0] + [1] * 10, [0] * 9 + [1] + [1] * 10)
    assert (found.paired, found.n, found.difference) == (True, 20, pytest.approx(0.4))
    assert found.p_value == pytest.approx(2 * 11 / 1024)
    assert 0 < found.ci_low < 0.4 < found.ci_high


def test_graded_pairs_agree_with_scipy():
    a, b = np.random.default_rng(0).random((2, 30))
    found, expected = compare_scores(a, b), stats.ttest_rel(a, b)
    assert (found.p_value, *found.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


def test_two_proportions_get_newcombes_interval():
    found = compare_scores([1] * 56 + [0] * 14, [1] * 48 + [0] * 32)
    assert not found.paired
    assert found.interval == pytest.approx((0.0524, 0.3339), abs=1e-4)  # Newcombe's own example, of 1998


def test_tables_are_paired_by_item_and_what_is_left_out_is_counted():
    first = pd.DataFrame({"question": list("abcde"), "score": [0.9, 0.5, 0.3, None, 0.1]})
    second = pd.DataFrame({"question": list("dcba"), "score": [0.5, 0.2, 0.3, 0.6]})
    found = compare_scores(first, second)
    assert (found.n, found.difference, found.missing, found.unmatched) == (3, pytest.approx(0.2), 1, 2)
    assert "Left out: 1 missing scores, and 2 whose item has none" in repr(found)


def test_repeats_are_no_more_evidence():
    once = pd.DataFrame({"question": list("abcabc"), "model": list("xxxyyy"), "score": [1, 1, 0, 0, 1, 0]})
    assert compare_scores(pd.concat([once] * 50), by="model") == compare_scores(once, by="model")


def test_two_parts_of_one_table_are_not_paired():
    frame = pd.DataFrame({"mark": [False] * 4 + [True] * 4, "score": [1, 1, 1, 0, 0, 0, 0, 1]})
    by_column = compare_scores(frame, by="mark")
    by_hand = compare_scores(frame["score"][frame["mark"]], frame["score"][~frame["mark"]])
    for found in (by_column, by_hand):
        assert (found.paired, found.n, found.difference) == (False, 8, -0.5)
    assert by_column.name_a == "mark=True"
    assert "not the same as no difference" in repr(by_column)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("score", [1, 0.8])
def test_a_few_equal_scores_do_not_prove_equality(score, paired):
    found = compare_scores([score] * 5, [score] * 5, paired=paired)
    assert found.p_value == 1 and found.ci_low < -0.2 and found.ci_high > 0.2


def test_a_small_group_at_the_ceiling_is_not_a_finding():
    assert compare_scores([1.0] * 5, [1.0] * 80 + [0.5] * 20).p_value > 0.2


scores = st.lists(st.sampled_from([0, 0.1, 0.5, 0.7, 1]), min_size=2, max_size=12)


@given(scores, scores)
def test_swapping_the_sides_mirrors_the_result(a, b):
    there, back = compare_scores(a, b), compare_scores(b, a)
    assert 0 <= there.p_value <= 1 and there.ci_low <= there.difference <= there.ci_high
    assert (there.p_value, there.ci_low) == pytest.approx((back.p_value, -back.ci_high))
    assert codec.decode(codec.encode(there)) == there


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([1], [0]), "too few"), ((["good", "bad"], [1, 0]), "must be numbers"), (([1, 0],), "two sets")],
)
def test_unusable_scores_are_explained(arguments, message):
    with pytest.raises(UsageError, match=message):
        compare_scores(*arguments)


def test_names_are_text_in_html():
    found = compare_scores(pd.Series([1, 0], name="<b>"), pd.Series([0, 0], name="y"))
    assert "&lt;b&gt;: mean" in found._repr_html_()


def test_holm_counts_every_test_tried():
    assert statistics.holm([0.04, 0.01, math.nan, 0.011]) == pytest.approx(
        [0.08, 0.04, math.nan, 0.04], nan_ok=True
    )


def test_strength_bands_include_their_lower_bounds():
    words = ["very weak", "weak", "moderate", "strong", "very strong", "very strong"]
    assert [spearman_strength(r) for r in (0.199, 0.2, -0.4, 0.6, 0.8, 1 + 2e-16)] == words
    assert [pearson_strength(r) for r in (0.299, 0.3, 0.5, -0.7, 0.9, -1)] == words


@pytest.mark.parametrize("value", [math.nan, 1.01, -math.inf, None, (0.5, 0.01)])
def test_what_is_no_correlation_raises(value):
    with pytest.raises(UsageError):
        spearman_strength(value)
