import json

import pydantic
import pytest

from tests.support.scripted import Raw
from workbench import errors
from workbench.tools import (
    call_llm,
    call_llm_json,
    call_llm_multiple_choice,
    create_dataset,
    llm_list,
    llm_list_json,
)
from workbench.tools.research.single_calls import shape_of

NO_TEMPERATURE = Raw(400, {"error": {"code": "unsupported_parameter", "param": "temperature"}})


def batch(items, **more):
    return json.dumps({"items": list(items), **more})


def test_turns_alternate_and_text_is_kept_as_it_is(model):
    model.script("Straße 東京")
    assert call_llm(["Hi", "Hello", "Übersetze {x}"]) == "Straße 東京"
    (request,) = model.requests
    assert [(m["role"], m["content"]) for m in request["messages"]] == [
        ("user", "Hi"),
        ("assistant", "Hello"),
        ("user", "Übersetze {x}"),
    ]
    assert request["temperature"] == 0


def test_the_model_may_come_second_or_third(model):
    model.script("a", "b")
    call_llm("Hi", "compatible:second")
    call_llm("Hi", {"type": "text"}, "compatible:third")
    assert [request["model"] for request in model.requests] == ["second", "third"]


def test_a_refused_temperature_is_dropped_only_if_it_was_the_default(model):
    model.respond = lambda request: NO_TEMPERATURE if "temperature" in request else "fine"
    assert call_llm("Hi", model="compatible:reasoner") == "fine"
    with pytest.raises(errors.RejectedParameter):
        call_llm("Hi", model="compatible:reasoner", temperature=0.7)


def test_json_is_asked_for_again_until_it_fits_the_class(model):
    class City(pydantic.BaseModel):
        size: int

    model.script("no", '{"size": "large"}', '```json\n{"size": 3}\n```')
    assert call_llm_json("Which?", City) == ({"size": 3}, '```json\n{"size": 3}\n```')
    model.script("no", "no")
    with pytest.raises(errors.MaxRetriesExceeded):
        call_llm_json("Which?", max_retries=2)
    assert len(model.requests) == 5


@pytest.mark.parametrize(
    ("options", "reply", "chosen"),
    [
        (["A", "B"], '{"answer": "B"}', "B"),
        (["A", "B"], "The answer is (b).", "B"),
        (["yes", "no"], "**No.**", "no"),
        (["a", "A"], "A", "A"),
        ([1, 2], '{"answer": 2}', 2),
        ([True, False], '{"answer": false}', False),
        (["5", ".5", "-5"], ".5", ".5"),
    ],
)
def test_a_choice_is_one_of_the_options(model, options, reply, chosen):
    model.script(reply)
    assert call_llm_multiple_choice("Pick.", options) == chosen


def test_an_option_that_is_only_mentioned_is_not_chosen(model):
    model.respond = lambda request: "Certainly not A"
    with pytest.raises(errors.MaxRetriesExceeded):
        call_llm_multiple_choice("Pick.", ["A", "B"])


def test_a_list_is_topped_up_to_its_count_without_duplicates(model):
    model.script(batch(["Oak", "oak ", "Elm", ""], total=4), batch(["ELM", "Ash", "Yew", "Fir"]))
    assert llm_list("Name four trees", model="compatible:chosen") == ["Oak", "Elm", "Ash", "Yew"]
    assert "exactly 2 now" in model.prompts[1] and '"Elm"' in model.prompts[1]
    assert {request["model"] for request in model.requests} == {"chosen"}


@pytest.mark.parametrize(
    ("prompt", "count"), [("List 2 trees", 2), ("List 2-syllable trees", 3), ("Trees", 3)]
)
def test_the_count_is_read_from_the_prompt_if_the_model_gives_none(model, prompt, count):
    model.script('["a", "b", "c"]')
    assert len(llm_list(prompt)) == count


def test_a_model_that_runs_out_ends_with_an_error(model):
    model.respond = lambda request: batch(["Mon", "Tue"])
    with pytest.raises(errors.MaxRetriesExceeded, match="only 2 distinct items of the 9"):
        llm_list("Days", n=9)
    assert len(model.requests) == 4


@pytest.mark.parametrize("n", [-1, 2.5, 10**6, "3"])
def test_an_impossible_count_is_refused_before_any_call(model, n):
    with pytest.raises(errors.UsageError, match="n must be"):
        llm_list("Trees", n=n)
    assert model.requests == []


def test_records_must_have_the_templates_keys(model):
    model.script(
        batch([{"q": "1+1", "a": 2}, {"a": 2, "q": "1+1"}, {"q": "?"}, "x"]), batch([{"q": "2+2", "a": 4}])
    )
    assert llm_list_json("Sums", '{"q": TEXT, "a": NUMBER}', n=2) == [
        {"q": "1+1", "a": 2},
        {"q": "2+2", "a": 4},
    ]


@pytest.mark.parametrize(
    "template",
    ['{"a": "x: {y}", "b": {"c": 1}}', "{'a': A, 'b': B}", "{a: TEXT, b: [{c: 1}]}", {"a": str, "b": 1}],
)
def test_a_templates_outermost_keys_are_found(template):
    assert shape_of(template).keys == ("a", "b")


def test_a_dataset_is_printed_briefly_and_labelled_as_generated(model, capsys):
    model.script(batch((f"item {n} " + "x" * 500 for n in range(25)), total=30), batch(range(5)))
    dataset = create_dataset("Write thirty items", item_col="item")
    printed = capsys.readouterr().out
    assert dataset.shape == (30, 1) and dataset.columns[0] == "item"
    assert "A model wrote these 30 items" in printed and len(printed) < 1000
