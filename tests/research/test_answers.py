"""The one reader of answers, which studies and evaluations share."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.evaluation import grading
from workbench.tools.research import answers


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r"1.2 \times 10^{-5}", 1.2e-5),
        (r"$1.2\cdot10^{-5}\,\text{m}^2$", 1.2e-5),
        ("1.2 × 10⁻⁵ cm⁻¹", 1.2e-5),
        ("1.2*10**-5", 1.2e-5),
        ("(7.0 ± 2.0) × 10^-4", 7e-4),
        ("6.1002(12) Å", 6.1002),
        ("3/4", 0.75),
        ("3/4 or 0.75", 0.75),
        (r"-\dfrac{3}{4}", -0.75),
        (r"\frac{-3}{4}", -0.75),
        (r"\frac34", 0.75),
        (r"2\frac{1}{2}", 2.5),
        ("2 1/2 cups", 2.5),
        ("2½", 2.5),
        ("2^{10}", 1024),
        (r"\$1{,}250.50", 1250.5),
        ("-$5", -5),
        (r"1\,000", 1000),
        ("**70,000** dollars.", 70000),
        ("$18/day", 18),
        ("3.5 million", 3.5e6),
        (r"45^\circ", 45),
        ("x = 12", 12),
        ("6 × 7 = 42", 42),
        ("4.2 eV, 95% CI 3.9 to 4.5 [cell 2]", 4.2),
        ("42 (p = 0.4)", 42),
        ("18 dollars for 9 eggs", 18),
        ("three", 3),
        ("minus 5", -5),
        ("2 dozen", 24),
        (r"5\mu m", 5),
        *((unreadable, None) for unreadable in [
            r"2\sqrt{3}", "2√3", r"\sqrt{2}", r"\frac{\pi}{2}", r"\frac{x+1}{2}", "3π", "2x", "3 + 4", "6 × 7", "2^x",
            "3 or 4", "x = 3 or x = 4", "3, 4", "3,5", "10-12", "3 to 4", "3:30", "2024-03-11", "(1, 2)", "1/0",
            "< 5", "not 5", "3 hours 20 minutes", "1/2/3", "1.2.3", "9^999", "many", "between 3 and 4",
            "at least 5", "5 squared", "2 and a half", r"2\theta", "it isn't 5",
        ]),
    ],
)  # fmt: skip
def test_a_number_is_read_whole_or_not_at_all(text, value):
    for reply in (
        f"Of 99, so.\nAnswer: {text}",
        f"Of 99, so\n\\[ \\boxed{{{text}}} \\]\nDone in 2 steps.",
        text,
    ):
        read = answers.number(reply)
        assert (read and read.values[0]) == (value and pytest.approx(value)), reply
    answer, right = grading.check(grading.read_gold(str(value or 3), ""), "", "done", f"Answer: {text}")
    assert (right, answer.startswith("[unreadable]")) == (value is not None, value is None)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("She has 16 - 7 = 9 left.\nSo she makes 9 * 2 = $18 a day.", 18),
        ("So after 16 days she has $18. I hope that helps!", 18),
        ("It is 9 * 2 = <<9*2=18>>18.\n#### 18", 18),
        ("#### 1. Count\nShe has 18.", 18),
        ("The answer is 17. No, wait.\nFinal answer: 18", 18),
        ("**Final Answer:**\n\\[\n18\n\\]", 18),
        ("The answer is 18. It took 3 steps.", 18),
        ("<answer>18</answer> of 20", 18),
        ("It could be 17, 18 or 19.", None),
        (r"It is $\boxed{17}$ or $\boxed{18}$.", None),
        (r"It is \boxed{1/2}, or \boxed{0.5}.", 0.5),
        ("She has 18 eggs and 4 hens.", None),
    ],
)
def test_a_worked_solution_ends_with_its_answer(reply, value):
    read = answers.number(reply, "What has she after 16 days?")
    assert (read and read.values[0]) == value


@given(st.text(alphabet="0123456789 .,/^-+×e(){}\\frac$%=or\n", max_size=30))
def test_no_reply_breaks_the_reader(text):
    for read in (answers.number(text), answers.number(f"Answer: {text}"), answers.number(text, leading=True)):
        assert read is None or read.equals(read.values[0])


def test_a_gold_answer_may_be_a_fraction():
    assert grading.check(grading.read_gold(r"\frac{3}{4}", ""), "", "done", "Answer: 0.75") == ("0.75", True)


@pytest.mark.parametrize(
    ("reply", "options", "place"),
    [
        ("B) Paris", ["A", "B"], 1),
        ("B) Paris", ["Rome", "Paris"], 1),
        ("**(b)** Paris.", ["A. Rome", "B. Paris"], 1),
        ("Paris", ["A) Rome", "B) Paris"], 1),
        ("Rome is in Italy.\nThe answer is (B).", ["A", "B"], 1),
        ("Option B: Paris", ["A", "B"], 1),
        (r"\boxed{\text{B}}", ["A", "B"], 1),
        ("A) Paris", ["A) Rome", "B) Paris"], None),
        ("A) Rome or B) Paris", ["A", "B"], None),
        ("A) Rome\nB) Paris", ["A", "B"], None),
        ("A city, I think.", ["A", "B"], None),
        ("Not Paris", ["Rome", "Paris"], None),
    ],
)
def test_a_choice_is_one_option(reply, options, place):
    assert answers.choice(reply, options) == place
