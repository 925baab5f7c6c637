import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.kernel.outputs import Outcome
from workbench.kernel.results import NamedResult, Table, checked
from workbench.runs import events, results
from workbench.runs.history import History
from workbench.runs.results import notation, tables
from workbench.runs.results.comparison import Pair


def result(value, error=None, unit=None, interval=None, p=None, name="x"):
    return checked(name, value, error, interval, unit, p)


def history_of(*recorded, code="fit()"):
    history = History(events.Started(task="t", model="m"))
    history.add(events.CellStarted(cell=1, code=code))
    history.add(events.CellFinished(cell=1, outcome=Outcome(status="ok", results=recorded)))
    return history


@pytest.mark.parametrize(
    "arguments, text",
    [
        ((6.100234, 0.001187, "Å"), "6.1002 ± 0.0012 Å"),
        ((7.03e-4, 1.98e-4), "(7.0 ± 2.0) × 10⁻⁴"),
        ((-2.78211, 0.11634), "-2.78 ± 0.12"),
        ((1.23456, 0.0996), "1.23 ± 0.10"),
        ((299852.4, 7.901, "km/s"), "299852.4 ± 7.9 km/s"),
        ((1234.5, 561.0), "1230 ± 560"),
        ((6.02214e23, 3.1e20), "(6.0221 ± 0.0031) × 10²³"),
        ((-0.00001, 0.5), "0.00 ± 0.50"),
        ((1234567,), "1234567"),
        ((1234, 35.13), "1234 ± 35"),
        ((2 / 3,), "0.6667"),
        ((8979.31234567, None, "eV"), "8979.3 eV"),
        ((0.1 + 0.2,), "0.3"),
        ((7111.100000000077 - 7112,), "-0.9"),
        ((7111.000000000076 - 7112,), "-1"),
        ((0.9999612345,), "0.99996"),
        ((12.5, None, "%"), "12.5%"),
        ((1.5, 0.0), "1.5 ± 0.0"),
        ((1.5, float("inf")), "1.5 ± ∞"),
        ((0.51234, None, None, (0.4012, 0.6234)), "0.51"),
        ((True,), "yes"),
    ],
)
def test_a_value_is_rounded_to_its_error(arguments, text):
    assert notation.written(result(*arguments)) == text


@given(st.floats(-1e200, 1e200), st.floats(1e-200, 1e200))
def test_what_is_written_reads_back_within_its_error(value, error):
    numbers, _, power = notation.written(result(value, error)).partition(" × 10")
    scale = power.translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")) or "0"
    shown, shown_error = (float(f"{part}e{scale}") for part in numbers.strip("()").split(" ± "))
    assert shown == pytest.approx(value, abs=error / 19, rel=1e-13)
    assert shown_error == pytest.approx(error, rel=0.051, abs=0)


def test_a_p_value_is_not_rounded_onto_a_level():
    written = [notation.written(result(1, p=p), "p") for p in (0.04991, 0.0312, 0.9971, 0.0)]
    assert written == ["0.0499", "0.031", "0.997", "0"]


@pytest.mark.parametrize(
    "template, text",
    [
        ("{{x}} Å, {{ x.value }} and {{x.error}}", "6.10 ± 0.12 Å, 6.10 Å and 0.12 Å"),
        ("{{x}} ± {{x.error}} Å.", "6.10 ± 0.12 Å."),
        ("{{x.interval}}, p = {{x.p}}", "5.90 to 6.30 Å, p = 1.5 × 10⁻⁵"),
        ("{{x.value:.1f}}", "6.1 Å"),
        (r"`{{question}}` and $\frac{{a}}{b}$", r"`{{question}}` and $\frac{{a}}{b}$"),
        ("{{y}} {{x * 2}}", "[no result: y] [no result: x * 2]"),
        ("See {{t}}. Then", "See\n\n| k | d |\n|---|--:|\n| a¦b | 1.23 ± 0.11 |\n\nThen"),
    ],
)
def test_placing(template, text):
    table = result(pd.DataFrame({"k": ["a|b"], "d": [1.2345], "d_error": [0.111]}), name="t")
    placed = results.place(template, history_of(result(6.1002, 0.123, "Å", (5.9, 6.3), 1.52e-5), table))
    assert placed.text == text
    assert all(text[span.start : span.end] == span.text for span in placed.placed)


@pytest.mark.parametrize(
    "code, constants",
    [
        ("record_result('x', fit(), error=spread())", ()),
        ("record_result('x', 6.125, error=spread())", ("value",)),
        ("a = -6.1\nb = float(a)\nrecord_result('x', value=b, error=0.5)", ("value", "error")),
        ("a = 0\nfor row in rows:\n    a += row\nrecord_result('x', a)", ()),
        ("for name, value in {'x': 6.125}.items():\n    record_result(name, value)", ("value",)),
        ("if p < level:\n    record_result('x', 'yes')", ()),
    ],
)
def test_a_typed_constant_is_told_from_a_finding(code, constants):
    assert results.current(history_of(result(6.125, 0.5), code=code))["x"].constants == constants


def test_a_typed_column_is_marked_beside_a_computed_one():
    table = pd.DataFrame({"arm": ["a", "b"], "mean": [136.72, 126.31], "effect": [0.12, 0.83]})
    history = history_of(result(table, name="t"), code="t['effect'] = [0.12, 0.83]")
    assert results.current(history)["t"].constants == ("column effect",)
    assert [span.text for span in results.place("{{t}}", history).placed if span.typed] == ["0.12", "0.83"]


@pytest.mark.parametrize("error", ["x_err", "x error", "x_uncertainty (nm)", "x (nm)_error"])
def test_a_column_of_errors_joins_its_values(error):
    assert tables.grid(Table(columns=("x (nm)", error), rows=((1.2345, 0.111),))) == [
        ["x (nm)"],
        ["1.23 ± 0.11"],
    ]


def test_a_comparison_gives_a_change_as_its_results_and_names_the_entries_that_differ():
    def pair(*results_):
        return Pair("x", *(results.current(history_of(each))["x"] for each in results_))

    assert pair(result(42.73778, 0.0024, "deg"), result(42.73342, 0.0024, "deg")).words()[-1] == "-0.0044°"
    assert pair(result(1.5, 0.4), result(1.50021, 0.4)).words()[-1] == "+2 × 10⁻⁴"
    rows = [("a", 1), ("b", 2)], [("b", 3), ("a", 1)]
    tables_ = (result(pd.DataFrame(each, columns=["arm", "n"])) for each in rows)
    assert pair(*tables_).entries() == [["x[b, n]", "2", "3", ""]]


def test_a_bound_keeps_its_side_of_zero_and_degrees_get_their_sign():
    def interval(low, spec=""):
        return notation.written(NamedResult(name="x", value=0.2, interval=(low, 0.4413)), "interval", spec)

    assert [interval(low) for low in (-0.0031, 0.0031, 0, -2e-9)] == [
        f"{low} to 0.44" for low in ("-0.003", "0.003", "0.00", "-2 × 10⁻⁹")
    ]
    assert (interval(0.0031, ".1f"), interval(-0.0031, ".0%")) == ("0.003 to 0.4", "-0.3% to 44%")
    angles = [NamedResult(name="x", value=42.5, unit=unit) for unit in ("deg", "Degrees", "degC", "deg2")]
    assert list(map(notation.written, angles)) == ["42.5°", "42.5°", "42.5 °C", "42.5 deg2"]


def test_a_table_has_units_in_its_headings_and_even_columns():
    given = {
        "edge_eV": [7111.11261, 7119.83412],
        "score_A": [0.25635123, 0.00947312],
        "x (deg)": [42.739793, 42.741234],
        "x_error": [0.00953, 0.0185],
        "low": [-0.00094731, 0.19795123],
        "high": [0.43706127, 0.76601234],
        "r": [0.99996123, 0.51234567891],
        "p": [0.04991234, 3.1234e-9],
    }
    table = Table(columns=tuple(given), rows=tuple(zip(*given.values(), strict=True)))
    assert tables.grid(table) == [
        ["edge (eV)", "score A", "x (°)", "low", "high", "r", "p"],
        ["7111.1", "0.2564", "42.7398 ± 0.0095", "-0.0009", "0.44", "0.99996", "0.0499"],
        ["7119.8", "0.0095", "42.7412 ± 0.0185", "0.20", "0.77", "0.51235", "3.1 × 10⁻⁹"],
    ]
