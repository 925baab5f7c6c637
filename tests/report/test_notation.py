"""Scientific notation: what is one quantity, what is none, and what a cell must show to bear it out."""

import re

import pytest

from tests.report.test_numbers import history_of, verdicts
from workbench.display import sanitize
from workbench.runs import events
from workbench.runs.numbers import check, drafts
from workbench.runs.report.marks import Marked

OLS = """\
                 coef    std err          t      P>|t|
const          2.7820      0.116     23.983      0.000
educ          -0.0741      0.009     -8.233      0.000"""
ROWS = "    depth\n" + "\n".join(f"{n:<4}{n * 0.731 + 100:.1f}" for n in range(60))
TRUE = [
    ("6.1002(12) Å", "a = 6.10021 +/- 0.00118 A"),
    ("6.1002 (12) Å", "a = 6.10021 +/- 0.00118 A"),
    ("6.1002 ± 0.0012 Å", "a = 6.1002(12) angstrom"),
    ("6.1002 Å ± 0.0012 Å", "a 6.10021\nerror 0.00118"),
    ("0.474(22)", "[0.4741 1.25]\n[0.0223 0.31]"),
    ("12.3(1.4)", "12.31 ± 1.42"),
    ("7.0(20)e-4", "(7.0+/-2.0)e-04"),
    ("(7.0 ± 2.0) × 10⁻⁴", "strain = 7.02e-04 ± 1.98e-04"),
    ("7.0 ± 2.0 × 10⁻⁴", "strain = 7.02e-04 ± 1.98e-04"),
    ("0.0123 ± 4 × 10⁻⁴", "0.01231 0.00041"),
    (r"$(7.0 \pm 2.0) \times 10^{-4}$", "0.000702 +- 0.000198"),
    (r"7.0 $\pm$ 2.0", "7.02 +- 1.98"),
    (r"$a = 6.1002(12)\,\text{\AA}$", "6.10021 ± 0.00118 Å"),
    (r"$1.52^{+0.31}_{-0.24}$", "1.521 -0.242 +0.308"),
    (r"$1.52_{-0.24}^{+0.31}$", "1.521 +0.308/-0.242"),
    ("1.52 (+0.31, −0.24)", "best 1.521, minos -0.242, 0.308"),
    ("91.19 ± 0.12 (stat) ± 0.31 (syst) GeV", "m = 91.188 +/- 0.121 (stat) +/- 0.308 (syst) GeV"),
    ("(71.2 ± 3.1)%", "accuracy 0.7121, sd 0.0312"),
    ("71.2% ± 3.1%", "mean    0.7121\nstd     0.0312"),
    ("**2.782** ± 0.116", OLS),
    ("−0.074 ± 0.009", OLS),
    ("lower by 0.074", OLS),
    ("an uncertainty of 0.116", "2.782 ± 0.116"),
    ("0.611 nm", "d_nm = 0.6112"),
    ("24.3 MB per hour", "24.31 MB/h"),
    ("12 s", "n=12 m=3"),
    ("47 samples", "failed: 47\n[40 41 42 43 44 45 46 47 48 49 50 51 52]"),
    ("47 samples", "[[47  3]\n [ 5 45]]"),
    ("row 47", ROWS),
    (r"$1{,}234$ events", "1234"),
    ("702 ppm", "7.02e-04"),
]
FALSE = [
    ("6.1002(31) Å", "a = 6.10021 +/- 0.00118 A", "not with that error"),
    ("0.116 ± 2.782", "2.782 ± 0.116", "only as the error"),
    ("0.116 ± 2.782", "2.782 0.116", "not with that error"),
    ("0.116 ± 2.782", "err 0.116, value 2.782", "not with that error"),
    ("0.116 ± 2.782", OLS, "not with that error"),
    ("2.782 ± 0.009", OLS, "not with that error"),
    ("2.782 ± 0.31", "a = 2.782 ± 0.116, b = 1.25 ± 0.31", "not with that error"),
    (r"$1.52^{+0.24}_{-0.31}$", "1.521 +0.308/-0.242", "not with that error"),
    ("91.19 ± 0.31 (stat) ± 0.12 (syst)", "91.188 ± 0.121 (stat) ± 0.308 (syst)", "not with that error"),
    ("(7.0 ± 2.0) × 10⁻³", "7.02e-04 ± 1.98e-04", ""),
    ("(7.0 ± 2.0) × 10⁻⁴", "-7.02e-04 ± 1.98e-04", "opposite sign"),
    ("a strain of +0.0012", "strain -0.0012\na = 6.1002 ± 0.0012", "only as the error"),
    ("a strain of 0.0012", "strain -0.0012\na = 6.1002(12)", "only as the error"),
    ("r = 0.42", "r = -0.4199", "opposite sign"),
    ("increased by 0.42", "-0.4199", "opposite sign"),
    ("6.1002 nm", "a = 6.1002 Å", "gives it in Å"),
    ("6.1002(12) nm", "a = 6.1002 ± 0.0012 A", "gives it in Å"),
    (r"$6.1002\,\mathrm{nm}$", "a (Å): 6.1002", "gives it in Å"),
    ("8.979 eV", "   edge_keV\n0     8.979", "gives it in keV"),
    ("24.3 MB/s", "24.31 MB/h", "gives it in MB/h"),
    ("71.3%", "0.713%", ""),
    ("47 samples", "[40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59]", ""),
    ("47", "array([ 3, 18, 47,  2,  9, 11, 90,\n       14, 15, 33, 71,  8, 21])", ""),
    ("147", str(list(range(140, 160))), ""),
    ("47 samples", ROWS, ""),
    ("y = 2.31x", "slope 1.9", ""),
    (r"$y = 2.31 x$", "slope 1.9", ""),
]
NOTATION = [
    "The (111), (2 2 0), {311} and [1-10] reflections; the 222 peak; the 111 and 200 reflections; Si(111)",
    "A crystal in Fm-3m (No. 225), Fd3̄m (227), P2₁/c, P 63/m m c, P4_2/mnm, R-3c, space group 194",
    r"The lattice has $Fm\bar{3}m$ symmetry, and a $(1\bar{1}0)$ face",
    "| hkl | Phase |\n|---|---|\n| 111 | A |\n| 220 | B |",
    r"2θ, 2π, 4πr², 1/T, n − 1, (1 + z), 1σ, sin 2θ, x^2, x**2, cm^-1, Å−1, k^3χ(k), √2",
    r"$\lambda = 2d\sin\theta$, $\frac{1}{2} m v^2$, $\sum_{i=1}^{N} x_i$, \(Q = 4 \pi / \lambda\)",
    "$$\n\\chi(k) = \\frac{S_0^2 N}{k R^2} e^{-2 k^2 \\sigma^2} \\sin(2kR + \\delta)\n$$",
    "CeO2, La0.7Sr0.3MnO3, Ca(OH)2, (NH4)2SO4, Ba(Zr0.2Ti0.8)O3, CuSO4·5H2O, Fe3+, CeO<sub>2</sub>, 13C, 57Fe",
    "The 1s→3d pre-edge, 2p3/2, the L3 edge, ψ(2S), Υ(1S), K*(892), SU(3)",
    "AR(1), ARIMA(1,1,1), I(1), 2SLS, 16S rRNA, the 3′ UTR, log2, IL-6, F1, top-5, ResNet-50",
]


@pytest.mark.parametrize(("words", "output"), TRUE)
def test_a_quantity_is_one_number_however_either_side_writes_it(words, output):
    found = verdicts(history_of(f"It is {words} [cell 1].", output))
    assert [status for _, status, _ in found] == ["computed"]


@pytest.mark.parametrize(("words", "output", "why"), FALSE)
def test_the_right_digits_in_the_wrong_role_are_untraced_and_the_mark_says_why(words, output, why):
    history = history_of(f"It is {words} [cell 1].", output)
    assert [number.status for number in check(history)] == ["untraced"]
    assert why in page(history)[1]


@pytest.mark.parametrize("text", NOTATION)
def test_notation_is_left_alone(text):
    assert verdicts(history_of(text)) == []


def test_a_count_in_brackets_is_an_index_only_among_crystals():
    assert verdicts(history_of("Some jobs failed (120).")) == [("120", "untraced", None)]


def test_a_heading_or_the_end_of_a_range_gives_a_power_of_ten_and_a_unit():
    table = "| Strain (10⁻⁴) | a (nm) |\n|---|---|\n| 7.02 | 6.1002 [cell 1] |\n\nFrom 3.1 to 9.4 × 10⁻⁴ [cell 1]."
    found = verdicts(history_of(table, "7.02e-4, 6.1002 Å, 3.1e-4, 9.4e-4"))
    assert [status for _, status, _ in found] == ["computed", "untraced", "computed", "computed"]


def test_a_typed_value_keeps_its_unit_and_error(ended):
    summary = "With 1.5406 Å, not 1.5406 nm. The standard has 5.4116 ± 0.0003, not 5.4116(9)."
    journal = ended("done", task="Use 1.5406 Å, and compare with 5.4116(3).", summary=summary)
    assert [number.status for number in check(journal.history)] == ["stated", "untraced"] * 2


@pytest.mark.parametrize("decision", ["retry_earlier_step", "replan"])
def test_a_cell_that_was_thrown_out_is_no_evidence(decision):
    history = history_of("")
    for cell, (move, text) in enumerate([("plan", "6.2417"), (decision, "6.1002")], 1):
        history.add(
            events.Turn(reply="", move=events.Move(thought="", decision=move, plan=("Fit",), code="f()"))
        )
        for event in history_of("", text).events[1:4]:
            history.add(event.model_copy(update={"cell": cell}))
    history.drafts = ["It was 6.2417 [cell 1], then 6.1002 [cell 2]."]
    assert verdicts(history) == [("6.2417", "untraced", None), ("6.1002", "computed", 2)]
    assert "retried or replanned" in page(history)[1]


def page(history):
    marked = Marked(drafts.final(history.drafts), "report", history, [])
    return marked.text(marked.markdown), str(marked.html(marked.markdown))


def test_a_formula_is_set_whole_and_its_mark_goes_around_it():
    formula = r"$y = 2.31 \times 10^{-3} x + 0.52$"
    text, html = page(history_of(f"So {formula} [cell 1].", "0.002312"))
    assert text == f"So {formula} [untraced: 0.52] [cell 1]."
    assert (
        re.findall("<math.*</math>", html) == re.findall("<math.*</math>", sanitize.markdown(formula)) != []
    )


def test_a_title_reads_on_unbroken():
    text, html = page(history_of("# It is 93.1 Å at 2θ [cell 1]\n\nText.", "12"))
    assert text.startswith("# It is 93.1 Å at 2θ [untraced: 93.1]\n")
    assert re.sub("<[^>]*>", "", html).startswith("It is 93.1 Å at 2θ  untraced: 93.1")


@pytest.mark.parametrize(
    "text", ["From $5 to $10, or US$3 and US$4.", "Set $HOME/$USER and $A:$B.", "`$x$`", r"See \[1\], \$x\$."]
)
def test_prices_variables_and_code_are_no_formulas(text):
    assert "<math" not in sanitize.markdown(text)


@pytest.mark.parametrize(
    "latex",
    [r"\text{<script>x</script>}", r"\href{javascript:x}{<b>}", r"\color{red;x:url(y)} <img>", "{<i>"],
)
def test_text_in_a_formula_stays_text(latex):
    assert not re.search(r'<(script|b|i|img|a)\b|"[^"<>]*url\(', sanitize.markdown(f"${latex}$"))


def test_the_units_and_compounds_of_common_packages_are_set():
    assert "<code>" not in sanitize.markdown(r"$6\,\AA\ \text{\AA}\ \mathrm{\AA}\ \SI{3}{nm}\ \ce{CeO_2}$")
