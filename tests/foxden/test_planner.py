import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.scripted import Raw
from workbench.errors import MaxRetriesExceeded, Unavailable, UsageError
from workbench.tools import foxden

THAUMATIN = {"op": "datasets", "keywords": ["thaumatin"]}
NOTHING = {"op": "datasets", "keywords": ["thaumatin"], "beamline": "3b"}


def configure(**agent):
    Path("config.yaml").write_text(json.dumps({"fabric_node": {}, "agent": agent}))


def test_the_model_sees_the_schema_and_its_plan_is_run(node, model, plans):
    plans(
        {
            "intent": "Download",
            "call": {"op": "find", "keywords": "silicon standard", "beamline": "ID1", "iri": ""},
        }
    )
    answer = foxden.ask("get the Si standard")
    assert len(answer.download.files) == 2
    assert "beam_energy (number, in 27 datasets" in model.prompts[0]
    assert "puck7-pin3" in model.prompts[0]
    (call,) = answer.to_dict()["llm_calls"]
    assert call["request_messages"][-1] == {"role": "user", "content": "get the Si standard"}


def test_invalid_plans_go_back_to_the_model(node, model, plans):
    plans("I think so.", {"op": "datasets", "colour": "red"}, THAUMATIN)
    answer = foxden.ask("thaumatin?")
    assert (len(answer.table), answer.to_dict()["attempts"]) == (4, 3)
    assert "no field called 'colour'" in model.prompts[2]


@pytest.mark.parametrize(("retries", "attempts"), [(-1, 1), (0, 3), (1, 2)])
def test_retries_are_limited(node, model, plans, retries, attempts):
    configure(max_retries=retries)
    plans(*[{"op": "drop"}] * 5)
    with pytest.raises(MaxRetriesExceeded, match="needs an op"):
        foxden.ask("thaumatin?")
    assert len(model.requests) == attempts


def test_a_node_error_goes_back_to_the_model(node, model, plans):
    configure(schema_ttl_seconds=-1)
    node.fault = lambda request: 500 if len(model.requests) == 1 else None
    plans(THAUMATIN, THAUMATIN)
    assert len(foxden.ask("thaumatin?").table) == 4
    assert "HTTP 500" in model.prompts[1]
    node.fault = lambda request: 500
    with pytest.raises(Unavailable):
        foxden.ask("thaumatin?")


def test_a_loosened_query_is_only_a_suggestion(node, model, plans):
    plans({"intent": "process", "calls": [NOTHING]}, {"intent": "process", "calls": [THAUMATIN]})
    answer = foxden.ask("process thaumatin on 3b", yes=True)
    assert (answer.graphs, len(answer.suggestion.table), len(model.requests)) == ([], 4, 2)
    assert answer.state["plan"]["calls"] == [NOTHING]
    assert "Suggestion, not an answer" in answer.text
    assert not node.posts
    assert not Path("tmp").exists()


def test_calls_are_united_and_three_questions_are_remembered(node, model, plans):
    earlier = [foxden.ask(name, model="heuristic") for name in ("LaB6 first", "ferritin", "trypsin", "nylon")]
    plans({"intent": "download", "calls": [THAUMATIN, {"op": "list_graphs", "beamline": "id3a"}]})
    answer = foxden.ask("those too", earlier)
    assert len(answer.download.files) == len(eval(answer.python).files) == 6
    asked = [message["content"] for message in model.requests[0]["messages"] if message["role"] == "user"]
    assert asked == ["ferritin", "trypsin", "nylon", "those too"]


def test_a_clarification_and_a_summary(node, model, plans):
    configure(summarize=True)
    plans({"calls": [], "clarification": "Which <b>sample</b>?"}, THAUMATIN, "Four crystals.", THAUMATIN)
    unclear = foxden.ask("the thing")
    assert unclear.status == "clarification"
    assert "<b>" not in unclear._repr_html_()
    assert foxden.ask("thaumatin?").summary == "Four crystals."
    model.script(Raw(400, {"error": {"message": "no"}}))
    answer = foxden.ask("thaumatin?")
    assert len(answer.table) == 4
    assert "There is no summary" in answer.text


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 3)
    | st.sampled_from(["", "3a", ">5", "..", "2025", "CeO2", "-date"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from([">", "not", "all", "exists", "keywords", "cycle"]), inner, max_size=2
        )
    ),
    max_leaves=4,
)
ARGUMENTS = "keywords beamline cycle date beam_energy in_situ did exclude any_of sort_by limit graph iri o"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    st.sampled_from(["datasets", "datasets", "find", "list_graphs", "triples", "describe"]),
    st.dictionaries(st.sampled_from(ARGUMENTS.split()), VALUES, max_size=2),
)
def test_any_call_is_run_or_refused_in_words(node, op, arguments):
    try:
        plan = foxden.Plan.read({"calls": [{"op": op, **arguments}]})
        answer = foxden.Answer("?", plan, [call.run() for call in plan.calls])
    except UsageError as error:
        assert str(error).endswith(".")
    else:
        assert answer.text
        compile(answer.python, "plan", "eval")
