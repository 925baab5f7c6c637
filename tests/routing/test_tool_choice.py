"""Which tool a question reaches, by the rules or by a model."""

import json
import re
from pathlib import Path

import pytest

import workbench
from benchmarks.bench_routing import is_useful
from workbench import ask
from workbench.calls import recorder
from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID, story
from workbench.routing import model_choice
from workbench.routing.answer import UNUSED, Request
from workbench.routing.rules import choose, shift, spelling
from workbench.serve.ask_service import AskService
from workbench.serve.mcp_tools import OFFERED
from workbench.tools import registry


def examples(name):
    path = Path(__file__).parents[2] / "benchmarks" / f"{name}_questions.jsonl"
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_the_examples_reach_their_tools():
    assert [row["question"] for row in examples("shift") if not is_useful(row, ask(row["question"]))] == []
    assert not is_useful({"tool": "errors", "arguments": {"hours": 2}}, ask("errors in the last 3 hours"))


def test_other_kinds_of_question_are_left_alone():
    for row in examples("routing"):
        reading = choose.by_rules(row["question"])
        request = Request(row["question"], reading.named, [], None, None, frozenset(), None, False)
        plan = shift.plan(request, reading.choice, dict)
        assert plan is None or row["route"] in shift.ROUTES, row["question"]


@pytest.mark.parametrize(
    ("question", "opening"),
    [
        ("any black hole nodes?", f"Worker node {story.BAD_NODE}"),
        ("when did 1137 start at boreal", "It began at 2026-03-10 14:00"),
        ("since when is boreal failing", "It began at 2026-03-10 14:00"),
        ("my job at boreal failed", "Which job"),
        ("what changed in the last hour", "pilot:1305 is growing"),
        ("any cvmfs problems?", "pilot:1377"),
        ("fail rate on wn005.atoll.example", " finished"),
        ("1099 vs 1137", "1099"),
        (f"{TASK_ID} fail rate per queue", "SIM-BOREAL: 315 of 581 jobs failed"),
        (f"blacklist esker for {story.BROKEN_TASK_ID}?", "Its failures are its own."),
        (f"{story.SOUND_TASK_ID} worse in the last hour?", "39 of 119 jobs failed"),
        (f"failures of task {TASK_ID} in the last 6 hours", "57 of 337 jobs failed"),
        (f"errors of {TASK_ID} without caldera", "outside SIM-CALDERA: 452 of 3,010 jobs failed"),
        (f"{TASK_ID} when did 1137 start", "Code 1137: it began at 2026-03-10 14:"),
        ("boreal since 2pm", "from 2026-03-10 14:00 UTC"),
        (f"{TASK_ID} vs {story.SOUND_TASK_ID}", "the same leading error, pilot:1137"),
    ],
)
def test_the_direct_answer_comes_before_the_report(question, opening):
    assert opening in ask(question).text.partition("\n")[0]


@pytest.mark.parametrize(
    ("question", "unused"),
    [
        ("errors for user bob", "user, bob"),
        ("errors except at boreal", "except, boreal"),
        (f"failing inputs of task {TASK_ID} in the last 6 hours", "last 6 hours"),
        ("rates at atoll, boreal, caldera and delta", "delta"),
        ("which error codes is esker throwing", "throwing"),
        ("boreal since 14:00 cet", "cet"),
        (f"errors of {TASK_ID} without narnia", "without, narnia"),
        ("checksum timeouts anywhere since noon utc?", "checksum, timeouts, noon, utc"),
        ("can i go to bed or is smth broken", "bed"),
    ],
)
def test_what_was_not_used_is_named(question, unused):
    assert f"{UNUSED}{unused}." in ask(question).text


@pytest.mark.parametrize(
    "question", ["What is exit code 65?", "List the transform codes.", "pilot 1137 again?"]
)
def test_a_lookup_that_used_the_whole_question_has_no_note(question):
    assert ask(question).notices == []


@pytest.mark.parametrize(
    ("question", "call", "note"),
    [
        ("hows atol doing", "site(queue='SIM-ATOLL')", "“atol” was read as “SIM-ATOLL”."),
        (
            "errors at sim-borael",
            "errors(hours=6, queue='SIM-BOREAL')",
            "“sim-borael” was read as “SIM-BOREAL”.",
        ),
        ("draft tikcet for delta", "ticket(queue='SIM-DELTA')", "“tikcet” was read as “ticket”."),
    ],
)
def test_a_slip_is_read_and_the_reading_is_told(question, call, note):
    answer = ask(question)
    assert (str(answer.call), answer.notices) == (f"pandawms.{call}", [note])


def test_a_name_is_not_guessed_at():
    assert spelling.meant("site-t2", ["site-t21"]) is None
    assert spelling.meant("lance", ["lancs"]) is None
    assert spelling.meant("prag", ["praga", "prago"]) is None
    assert "Did you mean SIM-BOREAL?" in ask("ticket for SIM-BORAEL").text


def test_a_listed_name_is_enough_to_ask_the_monitor():
    assert str(ask("whats the damage at boreal").call) == "pandawms.site(queue='SIM-BOREAL')"
    assert str(ask("does delta allow 24 hour jobs").call) == "pandawms.queue(name='SIM-DELTA')"
    assert str(ask(f"ticket for boreal, task {TASK_ID}").call) == "pandawms.ticket(queue='SIM-BOREAL')"
    assert ask("Is GPT-4 better than Claude?").call is None


def test_a_model_is_asked_before_trouble_is_left_to_the_documents(model):
    model.script(json.dumps({"tool": "pandawms.site", "arguments": {"queue": "atol"}}))
    answer = ask("can i go to bed or is my favourite place broken")
    assert answer.result.name == "SIM-ATOLL" and "“atol” was read as “SIM-ATOLL”." in answer.notices
    assert all(
        each.tool.summary in model.prompts[0] for each in model_choice.candidates(frozenset(), None).values()
    )


def test_an_unknown_place_is_not_answered_for_the_grid():
    answer = ask("errors at narnia")
    assert answer.failed and "no queue 'narnia'" in answer.text


def test_a_model_picks_the_tool_where_words_are_left_and_is_corrected(model):
    call = {"tool": "pandawms.jobs", "arguments": {"queue": "delta", "hours": 2}, "unused": "user bob"}
    invented = {"tool": "pandawms.job", "arguments": {"pandaid": EXAMPLE_JOBS["crash"]}}
    model.script(json.dumps(invented), json.dumps(call), "Some failed.")
    answer = ask("errors for user bob at delta")
    assert answer.text.endswith("Call: pandawms.jobs(queue='delta', hours=2)")
    assert f"{UNUSED}user bob" in answer.text and set(answer.table["computingsite"]) == {"SIM-DELTA"}
    assert "pandawms.failing_inputs(taskid, max_requests=50)" in model.prompts[0]


def test_hourly_counts_are_shown_when_asked_for():
    assert re.search(r"2026-03-10 20:00 UTC +8 +75 +9.6%", ask(f"hourly fails {TASK_ID} at atoll").text)


def test_a_job_is_followed_to_its_retry():
    answer = ask(f"was {EXAMPLE_JOBS['looping']} retried?")
    diagnosis, attempts = answer.results
    assert set(attempts.table["jobname"]) == {diagnosis.job["jobname"]} and len(attempts.table) > 1
    assert f"The last attempt is job {attempts.table['pandaid'].max()}" in answer.text


def test_a_model_makes_several_calls_and_answers_from_all_of_them(model):
    job = {"tool": "pandawms.diagnose_job", "arguments": {"pandaid": EXAMPLE_JOBS["cvmfs"]}}
    node = {"tool": "pandawms.jobs", "arguments": {"node": "<node>"}}
    model.script(json.dumps({"calls": [job] * 4}), json.dumps({"calls": [job, node]}), "All fail there.")
    answer = ask(f"does the node of {EXAMPLE_JOBS['cvmfs']} ruin whatever lands on it")
    assert answer.calls[1].arguments == {"node": story.BAD_NODE}
    assert answer.text.count("Call: ") == 2 and answer.parts[0].text == "All fail there."
    assert all(result.title in model.prompts[-1] for result in answer.results)


def test_a_choice_that_was_told_the_time_replays_later(model, monkeypatch, tmp_path):
    calls = [{"tool": "pandawms.site", "arguments": {"queue": name}} for name in ("atoll", "delta")]
    model.script(json.dumps({"calls": calls}), "Both are well.")
    monkeypatch.setattr(model_choice, "_now", lambda: "Monday")
    with recorder.using(recorder.Recorder(tmp_path)):
        live = ask("errors of my two favourites since sunday").text
    monkeypatch.setattr(model_choice, "_now", lambda: "Friday")
    with recorder.using(recorder.Replayer(tmp_path, pytest.fail, str)):
        assert ask("errors of my two favourites since sunday").text == live
    assert "It is Monday." in model.prompts[0] and "Both are well." in live


def test_a_model_gets_only_tools_that_read(model):
    @workbench.tool
    def ring_current(hours: float = 1):
        """The ring's current."""
        return [hours * 50]

    @workbench.tool(effect="writes")
    def dump_beam():
        """Dump the beam."""

    try:
        local = set(model_choice.candidates(frozenset(), None))
        assert {"ring_current", "pandawms.site", "foxden.datasets"} <= local
        assert not local & {
            "dump_beam",
            "call_llm",
            "foxden.download",
            "foxden.publish",
            "pandawms.diagnose_log",
        }
        assert "pandawms.diagnose_log" in model_choice.candidates(frozenset(["files"]), None)
        assert set(model_choice.candidates(frozenset(["files"]), OFFERED)) <= set(OFFERED)
        model.respond = lambda request: json.dumps({"tool": "ring_current", "arguments": {"hours": 2}})
        assert "[100.0]" in ask("Got juice?").text
        assert AskService().ask("Got juice?", None).call is None
        model.respond = lambda request: json.dumps({"tool": "pandawms.queue", "arguments": {"name": "delta"}})
        assert AskService().ask("Got juice?", None).result.name == "SIM-DELTA"
    finally:
        registry.unregister("ring_current")
        registry.unregister("dump_beam")
