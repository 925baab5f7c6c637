import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.errors import MaxRetriesExceeded
from workbench.models import complete_json, extract_json

AWKWARD = st.lists(
    st.sampled_from(["{", "}", "[", "]", '"', "\\", "```json\n", "\n", "<think>", "</think>", "a"])
)
VALUES = st.recursive(
    st.none() | st.integers() | AWKWARD.map("".join),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.sampled_from(["code", "plan", "thought"]), VALUES, min_size=1)
WRAPPINGS = [
    "@",
    "```json\n@\n```",
    "Here's {one} way, see [1]: @ Hope that helps [2].",
    '<think>Perhaps {"draft": "a very long draft, longer than the answer"} or {"</think>\n@',
    'so {"draft": 1} it is</think>@',
    "Scores lie in [0, 1).\n```\n@\n```\nDone.",
    'I would write\n```python\nx = {"a": f(1), "b": [i for i in range(100)]}\n```\nso:\n```json\n@\n```',
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@given(value=OBJECTS, indent=st.sampled_from([None, 2]))
def test_an_object_is_found_in_any_wrapping(wrapping, value, indent):
    assert extract_json(wrapping.replace("@", json.dumps(value, indent=indent))) == value


@given(value=OBJECTS, before=st.sampled_from(["", "```json\n", 'Like {"example": "a long one"}:\n']))
def test_no_part_of_a_cut_off_value_passes_for_the_whole(value, before):
    text = json.dumps(value)
    for end in range(2, len(text)):
        with pytest.raises(ValueError, match="JSON"):
            extract_json(before + text[:end])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"code": "a\nb"}', {"code": "a\nb"}),
        ("```\n7\n```", 7),
        ('<think>x</think> "yes"', "yes"),
        ('The list is ["a", "b"], as in [1].', ["a", "b"]),
    ],
)
def test_lenient_reading(text, value):
    assert extract_json(text) == value


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I cannot say.", "no JSON"),
        ('<think>{"a": 1}', "no JSON"),
        ('{"plan": ["a"], "code": "print(', "cut off"),
        ("{'plan': [1]}", "double quotes"),
        ('{"plan": ["a"],}', "trailing commas"),
        pytest.param("[" * 100_000, "nested", id="deep"),
    ],
)
def test_errors_say_what_to_mend(text, words):
    with pytest.raises(ValueError, match=words):
        extract_json(text)


def test_the_reason_for_a_bad_reply_goes_back_to_the_model(model):
    model.script("Seven.", '"seven"', '"7"')
    assert complete_json("How many?", parse=int) == 7
    assert "holds no JSON" in model.prompts[1]
    assert "invalid literal for int()" in model.prompts[2]


def test_attempts_are_bounded(model):
    model.respond = lambda request: "No."
    with pytest.raises(MaxRetriesExceeded, match="2 attempts"):
        complete_json("How many?", attempts=2)
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "latex",
    [
        r"\frac{1}{2} \times \beta",
        r"$\theta \neq \rho$ and \(\nu \to 0\)",
        r"\boxed{\sqrt{2}} \text{ m}, \underline{x} \left( \right)",
        r"a \ne b, 50\%",
    ],
)
def test_latex_survives_with_one_backslash_or_two(latex):
    assert extract_json(f'So: {{"answer": "{latex}"}}') == extract_json(json.dumps({"answer": latex}))
    assert extract_json(json.dumps({"answer": latex})) == {"answer": latex}


def test_real_line_breaks_and_tabs_are_not_taken_for_latex():
    code = "x = 1\nu = 2\ne = 3\neq = 4\nif x:\n\text = 'é'\n\top = 5\r\nprint('$5\\n')"
    assert extract_json(json.dumps({"code": code})) == {"code": code}


@pytest.mark.parametrize(
    "text",
    [
        'It says {"score": 10, "justification": "a flawless answer"}, but no. {"score": 2}',
        'It says\n```json\n{"score": 10}\n```\nMine: {"score": 2, "justification": "wrong"}',
        'It says {"score": 10}. Mine: {"score": 2,}',
        '{"grade": 10, "why": "long enough to win"}\n{"score": 2}',
        '{"score": 10, "score": 2}',
    ],
)
def test_objects_that_disagree_are_asked_about_again(model, text):
    model.script(text, '{"score": 2} I repeat: { "score":2 }')
    assert complete_json("Grade it.") == {"score": 2}
    assert "disagree" in model.prompts[1]
