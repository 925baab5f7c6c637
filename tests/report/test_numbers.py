import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.kernel.outputs import Outcome, Output
from workbench.runs import events
from workbench.runs.history import History
from workbench.runs.numbers import Number, check


def history_of(report, *outputs):
    history = History(events.Started(task="Look.", model="compatible:test"))
    for cell, text in enumerate(outputs, 1):
        history.add(events.CellStarted(cell=cell, code="work()"))
        history.add(events.CellShowed(cell=cell, output=Output(kind="stdout", text=text)))
        history.add(events.CellFinished(cell=cell, outcome=Outcome(status="ok")))
    history.add(events.Drafted(reply=report))
    return history


def verdicts(history):
    return [(number.text, number.status, number.cell) for number in check(history)]


@pytest.mark.parametrize(
    ("words", "output"),
    [
        ("0.71", "0.7125"),
        ("71.3%", "accuracy 0.7125"),
        ("71.2 %", "0.7125"),
        ("71 percent", "0.7125"),
        ("0.713", "71.3%"),
        ("7.5 percentage points", "0.0751"),
        ("1,234,567", "1234567"),
        ("1\u202f234", "1234"),
        ("1234", "rows: 1,234"),
        ("345", "a,120,345"),
        ("24.3MB", "np.float64(24.2871)"),
        ("24.3 MB/h", "slope=24.2871MB/h"),
        ("3.2× or 3.2x", "3.19"),
        ("−0.42", "r=-0.4199"),
        ("–0.42", "r=-0.4199"),
        ("a fall of 0.42", "-0.4199"),
        ("+0.42", "0.4199"),
        ("r = .42", "0.4199"),
        ("1.2e-5", "1.2345e-05"),
        ("1.2 × 10⁻⁵", "0.000012"),
        ("1.2x10^-5", "1.2345e-05"),
        ("1.2 × 10<sup>−5</sup>", "1.2345e-05"),
        (r"$1.2 \times 10^{-5}$", "1.2345e-05"),
        ("2,500,000", "2.500000e+06"),
        ("1.2 million", "1234567"),
        ("45k", "45120"),
        ("1,200", "1234"),
        ("about 470", "468"),
        ("over 90%", "0.968"),
        ("under 2%", "0.012"),
        ("61–80%", "(0.612, 0.801)"),
        ("3-5", "3 5"),
        ("F(2,117) = 4.5", "2 117 4.51"),
        ("100.0%", "0  1.0\n1  0.5"),
        ("93.1", repr("mean\n93.1")),
        ("71.250000000000011%", "0.7125000000000001"),
        ("12345678901234567891", "12345678901234567891"),
        ("3−5", "3 5"),
        ("3.1 +/-0.2", "3.1 0.2"),
        ("61%-80%", "(0.612, 0.801)"),
        ("71.2 ± 3.1%", "0.712 0.031"),
        ("95% CI [−0.12, 0.34]", "ConfidenceInterval(low=np.float64(-0.1201), high=np.float64(0.3399))"),
        ("t(48) = 2.31", "TtestResult(statistic=2.3101, df=48)"),
        ("142/200", "142 of 200"),
        ("R² = 0.98", "0.9812"),
        ("p < 0.001", "pvalue=np.float64(3.1e-09)"),
        ("*p* < .001", "p = 0.0000"),
        ("p < 10⁻⁶", "   effect    p\n0   1.5   3.1e-09"),
        ("p > 0.05", "p-value: 0.41"),
        ("**71.3%** or _71.3%_", "\x1b[1m0.7131\x1b[0m"),
        ("a median of 2000 MB", "2000.0"),
        ("in 2000 jobs", "2000"),
        ("job 6543210987", "6543210987"),
    ],
)
def test_a_figure_is_computed_however_it_is_written(words, output):
    found = verdicts(history_of(f"It is {words} [cell 1].", output))
    assert found
    assert {(status, cell) for _, status, cell in found} == {("computed", 1)}


@pytest.mark.parametrize(
    ("words", "output"),
    [
        ("0.72", "0.7125"),
        ("71.25%", "0.712"),
        ("71.2", "0.712"),
        ("−0.42", "0.42"),
        ("+0.42", "-0.42"),
        ("470", "468"),
        ("from 1950 to 2000 MB", "2000"),
        ("accuracy-93.1%", ""),
        ("26.0", "26 rows"),
        ("64", "dtype: float64"),
        ("64", "np.int64(3)"),
        ("1", "Tier-1"),
        ("12", "2019-03-12 10:11:12"),
        ("234", "1,234"),
        ("1.2 × 10⁻⁵", "1.2e-06"),
        ("over 90%", "0.86"),
        ("p < 0.001", "slope = 0.0002, p = 0.03"),
        ("p < 0.05", "0  1  2"),
        ("p > 0.05", "r = 0.6, p = 0.003"),
        ("`93.1%`", ""),
        ("1.5e999", "1.5"),
        ("p &lt; 0.001", "p = 0.2"),
        ("&#57;3.1%", "57 3.1"),
        ("a total of 1987 jobs", ""),
        ("for Claude 71.3%", ""),
        ("准确率为93.1%", ""),
    ],
)
def test_a_figure_that_the_cell_does_not_show_is_untraced(words, output):
    statuses = [number.status for number in check(history_of(f"It is {words} [cell 1].", output))]
    assert statuses.count("untraced") == 1


@pytest.mark.parametrize(
    "text",
    [
        "Tier-1 and Tier-2, Tier 1, Tiers 1 and 2, Tier-1/2, T1, Tier‑1 vs 2",
        "GPT-4, gpt-4.1-mini, GPT 4o, Claude 3.5 Sonnet, Llama 3.1 70B, llama3:8b, Mixtral 8x7B, Python 3.11",
        "On 2019-03-12 at 10:31:07, 12 March 2019, March 12, 2019, May 2020, 3/4/2019, in 2019, the 1990s",
        "Michelson's 1879 speed of light, measured in 1879",
        "The 2019 log, from 2019 to 2021, 2019–2021, Smith et al. (2020), (Smith, 2020)",
        "See Section 3.1, §2, Figure 2, Fig. 3, Table 1, step 4, steps 2–3, cell 12, Model 2",
        "## 3. Results\n\n### 3.1 Growth\n\n1. First\n2. Second\n   1) Inner\n\n**4. Bold**",
        "We (1) load, (2) fit and (3) plot [1].",
        "memory_monitor_output_2019_prmon.txt, 2019_log.txt, x86_64, v1.2, 2.3.1, 3f9a1c2b7, 10.0.0.1",
        "The 95th percentile, a 2D map, χ² and R², a 95% bootstrap CI, α = 0.05, at the 5% level",
        "With 95% limits, at 68% CL, a 90% C.L., 68.3% contours, a 95% block bootstrap band, 1σ errors",
        "A confidence level of 95%, the interval (95% HDI), the 99.7% upper bound",
        "<https://example.org/12.5?n=300>, arXiv:2201.11903, [paper 2201.11903], doi:10.1000/182",
        "| # | Site |\n|---|---|\n| 1 | A |\n| 2 | B |",
        "Text.\n\n## References\n\n1. Nature 512, 33–41.",
    ],
)
def test_names_dates_and_section_numbers_are_not_numbers(text):
    assert verdicts(history_of(text)) == []


def test_a_match_outside_the_cited_cell_does_not_count():
    history = history_of("It is 93.1 [cell 1]. Or 41.7 [cell 9].", "12.0", "93.1 41.7")
    assert verdicts(history) == [("93.1", "untraced", None), ("41.7", "untraced", None)]


def test_an_uncited_number_needs_three_significant_digits():
    history = history_of("We see 71%, 0.071, 71.3% and 200.", "0.7131 0.0712 200")
    assert [status for _, status, _ in verdicts(history)] == ["untraced", "untraced", "computed", "computed"]


@pytest.mark.parametrize(
    "report",
    [
        "It is 12 (cell 2).",
        "It is 12. [Cell 2] Next [cell 1].",
        "Cell 2 gives 12.",
        "It is 12 [cells 2, 1].",
        "It is 12 [cells 2–3].",
        "It is [12](#cell-2).",
        "It is 12. That is high [cell 2].",
        "From [cell 2]:\n\n- It is 12.",
        "From [cell 2]:\n\n| a |\n|---|\n| 12 |",
        "| a | b |\n|---|---|\n| 12 | [cell 2] |\n| x | [cell 1] |",
        "![All 12 of them](figure:2)",
    ],
)
def test_citations_are_read_leniently(report):
    assert verdicts(history_of(report, "7", "12", "8")) == [("12", "computed", 2)]


def test_each_number_goes_to_the_citation_that_follows_it():
    history = history_of("A has 12 [cell 1] and B has 12 [cell 2].", "12", "12")
    assert [number.cell for number in check(history)] == [1, 2]


def test_a_header_can_say_that_a_column_is_in_percent():
    report = "| Model | Accuracy (%) |\n|---|---|\n| A | 71.3 [cell 1] |"
    assert verdicts(history_of(report, "0.7131")) == [("71.3", "computed", 1)]


def test_the_title_may_repeat_a_cited_figure():
    history = history_of("# A scores 71%\n\nIt scores 71% [cell 1].", "0.71")
    assert verdicts(history) == [("71%", "computed", 1)] * 2


@pytest.mark.parametrize(
    ("code", "output", "words"),
    [
        ('print("93.1%")', "93.1%", "93.1%"),
        ('print("93.1%")', "93.1%", "0.93"),
        ('a = 0.9312\nprint(f"{a:.1%}")', "93.1%", "93.1%"),
        ("a = 0.9312\nprint(a)", "0.9312", "0.9"),
        ("print(round(93.14, 1))", "93.1", "93.1"),
        ("print(9.31e1)", "93.1", "93.1"),
        ("n = 1_000\nprint(n)", "1000", "1,000"),
        ("%time print([93.1,200])", "[93.1, 200]", "200"),
        ("df.head(5)", "", "5"),
    ],
)
def test_a_typed_number_is_stated_even_if_a_cell_prints_it(ended, code, output, words):
    journal = ended((code, output), drafts=[f"It is {words} [cell 1]."])
    assert verdicts(journal.history) == [(words, "stated", 1)]


def test_typing_in_one_cell_and_printing_in_another_is_no_better(ended):
    journal = ended(("a = 93.1", KeyError("b")), ("a", "93.1"), drafts=["It is 93.1 [cell 2]."])
    assert verdicts(journal.history) == [("93.1", "stated", 1)]


def test_a_cited_cell_did_not_get_its_number_from_a_later_one(ended):
    draft = "There are 400 points [cell 1].\n\nThe cut is at 400 counts."
    journal = ended(("len(x)", "400"), ("peaks(x, above=400)", "3"), drafts=[draft])
    assert verdicts(journal.history) == [("400", "computed", 1), ("400", "stated", 2)]


def test_a_number_of_the_task_is_stated(ended):
    journal = ended("200", task="Ask 200 questions.", drafts=["We asked 200 [cell 1]."])
    assert verdicts(journal.history) == [("200", "stated", None)]


@pytest.mark.parametrize(
    "code", ["round(x, 2)", "x.round(2)", 'f"{x:.2f}"', '"%.2f" % x', "x[2]", "x.nlargest(2)", "x  # 2"]
)
def test_formatting_and_indexing_do_not_spell_out_a_result(ended, code):
    assert verdicts(ended((code, "2"), summary="It is 2.").history) == [("2", "computed", 1)]


def test_a_rounded_result_is_not_mistaken_for_a_typed_integer(ended):
    journal = ended(("quarters(4)", "3.96"), ("print(float(7))", "7.0"), summary="It is 4.0, not 7.0.")
    assert verdicts(journal.history) == [("4.0", "computed", 1), ("7.0", "stated", 2)]


def test_a_year_is_known_from_the_runs_dates_and_file_names(ended):
    journal = ended(("read('log_2019.txt')", "2021-03-12"), summary="Start: 2019. End: 2021. Count: 2020.")
    assert verdicts(journal.history) == [("2020", "untraced", None)]


def test_a_confidence_level_in_a_label_is_neither_typed_nor_shown(ended):
    label = ('print("95% interval", bounds)', "95% interval (1.5, 2.5)")
    assert verdicts(ended(label, "95", summary="95 runs.").history) == [("95", "computed", 2)]
    for claim in ("95% of runs.", "95% accuracy.", "95% are within limits.", "A 95% wider range."):
        assert verdicts(ended(label, summary=claim).history) == [("95%", "untraced", None)]


def test_a_failed_cell_is_no_evidence(ended):
    journal = ended(("f()", "0.931", ZeroDivisionError()), drafts=["Accuracy is 93.1% [cell 1]."])
    assert verdicts(journal.history) == [("93.1%", "untraced", None)]


def test_one_plus_one(ended):
    journal = ended(("1 + 1", "2"), task="What is 1 + 1?", summary="1 + 1 = 2")
    assert verdicts(journal.history) == [("1", "stated", None)] * 2 + [("2", "computed", 1)]


def test_the_summary_is_checked_against_all_outputs(ended):
    journal = ended("0.71", "other", summary="It scores 71%. B scores 93%.")
    assert check(journal.history) == [
        Number("71%", "computed", 1, "summary", "It scores 71%."),
        Number("93%", "untraced", None, "summary", "B scores 93%."),
    ]


@pytest.mark.parametrize(("result", "count"), [("abort_budget", 0), ("stopped", 0), ("abort_impossible", 1)])
def test_only_the_models_own_summary_is_checked(ended, result, count):
    assert len(check(ended(result=result, summary="It used 3,120 tokens.").history)) == count


def test_checking_does_not_load_nbconvert():
    code = "import sys, workbench.runs.numbers, workbench.runs.report; sys.exit('nbconvert' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@given(st.floats(1e-12, 1e12), st.sampled_from([".3g", ".2e", ",.1f", ".1%", ".0f"]), st.booleans())
def test_any_rounding_of_a_shown_value_is_computed(value, style, negative):
    value = -value if negative else value
    found = check(history_of(f"It is {value:{style}} [cell 1].", f"x = {value!r}"))
    assert [number.status for number in found] == ["computed"]


PIECES = [
    "1",
    "0",
    "999",
    ".",
    ",",
    "e",
    "-",
    "%",
    " ",
    "\n",
    "|",
    "[cell ",
    "]",
    "p < ",
    "×10^",
    "```",
    "# ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_can_be_checked(text):
    assert all(number.text in text for number in check(history_of(text, text)))
