import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scripted import turn
from workbench.agent import controller, replies
from workbench.kernel.outputs import Outcome
from workbench.runs import events

PLAN = turn("plan", "a", plan=["1. Load", "Fit", "Plot"])
DONE = turn("done", answer="It is 2.")


def play(*script, **task):
    """The turns and ending that these replies lead to. A cell fails if its code is `fail`."""
    state = controller.advance(controller.State(), events.Started(task="t", model="m", **task))
    script, turns = iter(script), []
    while True:
        match controller.next_action(state):
            case controller.AskModel():
                if (reply := next(script, None)) is None:
                    return turns, None
                turns.append(controller.judge(state, reply))
                happened = turns[-1:]
            case controller.ReviewPlan(plan):
                happened = [events.PlanReviewed(plan=plan)]
            case controller.RunCell(code):
                outcome = Outcome(status="error", error="Boom") if code == "fail" else Outcome(status="ok")
                happened = [
                    events.CellStarted(cell=1, code=code),
                    events.CellFinished(cell=1, outcome=outcome),
                ]
            case ending:
                return turns, ending
        for event in happened:
            state = controller.advance(state, event)


def steps(turns):
    return [(t.move.decision, t.move.step) if t.move else t.fault for t in turns]


def test_the_controller_counts_the_steps():
    turns, ending = play(
        PLAN,
        turn("continue", "b", step=3),
        turn("next_step", "fail"),
        turn("debug", "c"),
        turn("retry_earlier_step", "d", step=1),
        turn("replan", "e", plan=["Other"]),
        turn("next_step", "f"),
        DONE,
    )
    assert steps(turns) == [
        ("plan", 1),
        ("continue", 1),
        ("next_step", 2),
        ("debug", 2),
        ("retry_earlier_step", 1),
        ("replan", 1),
        "misplaced",
        ("done", 1),
    ]
    assert turns[0].move.plan == ("Load", "Fit", "Plot")
    assert (ending.result, ending.summary) == ("done", "It is 2.")


def test_a_failed_cell_does_not_complete_a_step():
    turns, _ = play(PLAN, turn("next_step", "fail"), turn("next_step", "b"))
    assert steps(turns)[-1] == ("debug", 2)


def test_a_given_plan_is_kept():
    turns, _ = play(PLAN, plan=("Mine", "Also mine"))
    assert (turns[0].move.decision, turns[0].move.plan) == ("continue", ("Mine", "Also mine"))


def test_done_after_a_failed_cell_is_challenged():
    turns, ending = play(turn("act", "fail"), DONE, turn("debug", "a"), DONE)
    assert "the last cell failed (Boom)" in turns[1].objection
    assert (ending.result, ending.summary) == ("done", "It is 2.")


def test_insisting_on_done_is_marked_and_needs_a_cell_that_worked():
    assert play(turn("act", "fail"), DONE, DONE)[1].result == "abort_shortcuts"
    ending = play(turn("act", "a"), turn("continue", "fail"), DONE, DONE)[1]
    assert ending.result == "done" and "The last cell failed" in ending.summary


@pytest.mark.parametrize(
    "repeated, result, cap",
    [
        (turn("debug", "fail"), "abort_iterations", "debugging"),
        (turn("replan", "a", plan=["Again"]), "abort_iterations", "replans"),
        (turn("retry_earlier_step", "a", step=1), "abort_iterations", "jumps back"),
        (turn("continue", "a"), "abort_iterations", "max_cells"),
        ("I would rather chat.", "abort_model_error", "malformed"),
    ],
)
def test_each_cap_ends_the_run_and_is_named(repeated, result, cap):
    _, ending = play(PLAN, *[repeated] * 100)
    assert ending.result == result and cap in ending.summary


def test_the_last_allowed_cell_can_still_be_concluded():
    assert play(turn("act", "a"), DONE, limits=events.Limits(max_cells=1))[1].result == "done"


@pytest.mark.parametrize("decision", ["abort_impossible", "abort_shortcuts"])
def test_aborts_stand_unless_shortcuts_are_allowed(decision):
    abort = turn(decision, answer="No data.")
    assert play(abort)[1].result == decision
    assert play(abort, turn("act", "a"), DONE, allow_shortcuts=True)[1].result == "done"


def test_a_reply_is_read_leniently():
    move = replies.read(
        'Sure!\n```json\n{"Decision": "Next Step", "step": "2", "code": "```python\\nprint({1: 2})\\n```"}\n```'
    )
    assert (move.decision, move.step, move.code) == ("next_step", 2, "print({1: 2})")


any_reply = st.text(max_size=20) | st.builds(
    turn,
    st.sampled_from(replies.DECISIONS),
    st.sampled_from([None, "a", "fail"]),
    plan=st.sampled_from([None, [], ["x"], ["x", "y"], "x", 3]),
    step=st.sampled_from([None, -1, 0, 1, 2, 9, "one"]),
    answer=st.sampled_from([None, "Yes.", 2]),
)


@given(st.lists(any_reply, min_size=1, max_size=8))
def test_any_model_is_brought_to_an_end_within_its_plan(script):
    turns, ending = play(*script * 100, limits=events.Limits(max_cells=10))
    assert ending is not None
    assert all(1 <= t.move.step <= max(1, len(t.move.plan)) for t in turns if t.move)
