import json
import signal
import threading
import time

import pandas as pd
import pytest

from tests.support.scripted import Raw, text_of
from workbench import errors
from workbench.calls import recorder, store
from workbench.calls.http import retry
from workbench.calls.usage import Budget
from workbench.tools import (
    answer_questions,
    answer_questions_multiple_choice,
    map_dataframe,
    map_dataframe_json,
    score_answers,
)

REFUSED = Raw(400, {"error": {"message": "this row is unwelcome"}})


def questions(count):
    return pd.DataFrame({"question": [f"q{number}" for number in range(count)]})


def shout(request):
    return text_of(request).upper()


def test_rows_run_together_and_keep_their_order_and_index(model):
    all_arrived = threading.Barrier(8, timeout=20)

    def reply(request):
        all_arrived.wait()
        return shout(request)

    model.respond = reply
    frame = questions(8).set_axis([7, 5, 5, 1, 0, 9, 3, 2])
    assert map_dataframe(frame, "{question}", "answer") is frame
    assert frame.index.tolist() == [7, 5, 5, 1, 0, 9, 3, 2]
    assert frame.to_dict("list") == {
        "question": [f"q{n}" for n in range(8)],
        "answer": [f"Q{n}" for n in range(8)],
    }
    assert frame.attrs == {}


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ('{question} Reply as {"x": 1}', '{a} Reply as {"x": 1}'),
        ('{question} {"x": {"y": 1}}', '{a} {"x": {"y": 1}}'),
        ('{question} {{"x": {a}}}', '{a} {"x": 7}'),
        ('{"n": {a}} {{word}}', '{"n": 7} {word}'),
        ("{share:.1f} {question!r} {my col}", "0.2 '{a}' é"),
        (r"{a} in \boxed{answer}, \frac{x}{y}, {} {", r"7 in \boxed{answer}, \frac{x}{y}, {} {"),
        ("{k: v for k in s} {a}", "{k: v for k in s} 7"),
    ],
)
def test_only_columns_are_substituted_and_only_once(model, template, prompt):
    model.script("ok")
    map_dataframe(
        pd.DataFrame({"question": ["{a}"], "a": [7], "share": [0.21], "my col": ["é"]}), template, "out"
    )
    assert model.prompts == [prompt]


@pytest.mark.parametrize("field", ["qestion", "Question", " question "])
def test_a_misspelt_column_is_reported_before_any_call(model, field):
    with pytest.raises(errors.UsageError, match="Did you mean 'question'"):
        map_dataframe(questions(3), f"Answer {{{field}}}", "answer")
    assert model.requests == []


def test_a_failed_row_is_marked_not_judged_and_alone_retried(model, capsys):
    model.respond = lambda request: REFUSED if text_of(request) == "q1" else shout(request)
    frame = answer_questions(questions(3), "{question}", "answer")
    assert frame["answer"].isna().tolist() == frame["answer_error"].notna().tolist() == [False, True, False]
    assert "unwelcome" in frame["answer_error"][1]
    assert "2 of 3 rows done. 1 failed" in capsys.readouterr().out

    model.respond = lambda request: '{"score": 0, "justification": "wrong"}'
    score_answers(frame, "Grade {answer}")
    assert frame["score"].fillna(-1).tolist() == [0, -1, 0]
    assert len(model.requests) == 5

    model.respond = shout
    answer_questions(frame, "{question}", "answer")
    assert model.prompts[5:] == ["q1"]
    assert frame["answer"].tolist() == ["Q0", "Q1", "Q2"]
    assert "answer_error" not in frame


def test_a_finished_map_called_again_asks_again(model):
    model.respond = shout
    map_dataframe(map_dataframe(questions(2), "{question}", "answer"), "{question}", "answer")
    assert len(model.requests) == 4


@pytest.mark.parametrize("change", ["template", "default model", "question"])
def test_finished_rows_are_not_reused_for_another_request(model, monkeypatch, change):
    model.respond = lambda request: REFUSED if text_of(request) == "q1" else "old"
    frame = map_dataframe(questions(2), "{question}", "answer")
    model.respond = lambda request: "new"
    if change == "default model":
        monkeypatch.setenv("WORKBENCH_MODEL", "compatible:other")
    if change == "question":
        frame.loc[0, "question"] = "edited"
    map_dataframe(frame, "{question}!" if change == "template" else "{question}", "answer")
    assert frame["answer"].tolist() == ["new", "new"]


def test_an_interruption_keeps_finished_rows_and_they_are_not_paid_for_again(model):
    release = threading.Event()

    def reply(request):
        if text_of(request) == "q3":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            release.wait(20)
        return shout(request)

    model.respond, frame = reply, questions(6)
    with pytest.raises(KeyboardInterrupt):
        map_dataframe(frame, "{question}", "answer", workers=1)
    release.set()
    assert frame["answer"].dropna().tolist() == ["Q0", "Q1", "Q2"]

    model.respond = shout
    frame = map_dataframe(frame.iloc[::-1].copy(), "{question}", "answer")
    assert sorted(model.prompts[4:]) == ["q3", "q4", "q5"]
    assert frame["answer"].tolist() == frame["question"].str.upper().tolist()


def test_a_stop_ends_the_map_without_waiting_for_replies(model):
    meter, release = recorder.Recorder(), threading.Event()

    def reply(request):
        meter.stop.set()
        release.wait(20)
        return "late"

    model.respond, frame = reply, questions(50)
    with recorder.using(meter), pytest.raises(errors.Stopped):
        map_dataframe(frame, "{question}", "answer", workers=2)
    release.set()
    assert len(model.requests) <= 2
    assert frame.columns.tolist() == ["question"]


def test_a_bad_key_ends_the_map_and_leaves_earlier_results(model):
    model.respond = lambda request: Raw(401, {"error": {"message": "bad key"}})
    frame = questions(200).assign(answer="earlier")
    with pytest.raises(errors.BadKey):
        map_dataframe(frame, "{question}", "answer", workers=4)
    assert len(model.requests) <= 4
    assert set(frame["answer"]) == {"earlier"}


def test_no_model_is_an_error_not_a_column_of_failures():
    with pytest.raises(errors.NoModelConfigured):
        map_dataframe(questions(3), "{question}", "answer")


def test_an_outage_ends_a_long_map(model, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr("workbench.tools.research.row_pool.OUTAGE_ROWS", 5)
    model.respond = lambda request: Raw(500)
    with pytest.raises(errors.ModelUnavailable, match="5 rows in a row"):
        map_dataframe(questions(1000), "{question}", "answer", workers=2)
    assert len(set(model.prompts)) < 20


def test_all_rows_wait_when_one_is_throttled(model):
    arrivals = []

    def reply(request):
        arrivals.append(time.monotonic())
        early = arrivals[-1] < arrivals[0] + 1
        return (
            Raw(429, {"error": {"message": "slow down"}}, {"Retry-After": "1"}) if early else shout(request)
        )

    model.respond = reply
    frame = map_dataframe(questions(20), "{question}", "answer", workers=4)
    assert frame["answer"].tolist() == [f"Q{n}" for n in range(20)]
    assert len(arrivals) <= 24


def replayer(folder):
    return recorder.Replayer(folder, complain=pytest.fail, as_recorded=lambda text: text)


def test_identical_rows_replay_to_their_own_answers(model, tmp_path, monkeypatch, capsys):
    model.script(*map(str, range(12)))
    with recorder.using(recorder.Recorder(tmp_path)):
        live = answer_questions(pd.DataFrame({"question": ["same"] * 12}), "{question}", "answer")
    printed = capsys.readouterr()
    monkeypatch.delenv("WORKBENCH_MODEL")
    with recorder.using(replayer(tmp_path)):
        again = answer_questions(pd.DataFrame({"question": ["same"] * 12}), "{question}", "answer")
    assert again.equals(live)
    assert capsys.readouterr().out == printed.out
    assert len(model.requests) == live["answer"].nunique() == 12


def test_a_map_cut_short_by_the_budget_replays_to_the_same_rows(model, tmp_path):
    model.respond = lambda request: "x" * 40

    def cut_short(meter):
        frame = questions(100)
        with recorder.using(meter), pytest.raises(errors.BudgetExceeded):
            map_dataframe(frame, "{question}", "answer", workers=8)
        return frame

    live = cut_short(recorder.Recorder(tmp_path, budget=Budget(tokens=100)))
    assert 10 <= live["answer"].count() == len(model.requests) < 20
    assert cut_short(replayer(tmp_path)).equals(live)


def test_a_continued_map_replays_without_the_cell_that_began_it(model, tmp_path):
    model.respond = lambda request: REFUSED if text_of(request) == "q1" else shout(request)
    frame = map_dataframe(questions(3), "{question}", "answer")
    model.respond = shout
    with recorder.using(recorder.Recorder(tmp_path)):
        map_dataframe(frame, "{question}", "answer")
    with recorder.using(replayer(tmp_path)):
        assert map_dataframe(questions(3), "{question}", "answer").equals(frame)


def test_a_resumed_run_does_not_give_one_tables_rows_to_another(model, tmp_path):
    model.respond = lambda request: REFUSED if text_of(request) == "q1" else shout(request)
    frame, meter = map_dataframe(questions(2), "{question}", "answer"), recorder.Recorder(tmp_path)
    with recorder.using(meter):
        map_dataframe(frame, "{question}", "answer")
        meter.offer(store.calls(tmp_path))
        other = map_dataframe(pd.DataFrame({"question": ["x", "y"]}), "{question}", "answer")
    assert other["answer"].tolist() == ["X", "Y"]


def test_slow_work_shows_a_bar_on_stderr_and_quick_work_none(model, monkeypatch, capsys):
    model.respond = shout
    for quiet_seconds, shown in [(600, False), (0, True)]:
        monkeypatch.setattr("workbench.tools.research.row_pool._QUIET_SECONDS", quiet_seconds)
        map_dataframe(questions(3), "{question}", "answer")
        out, err = capsys.readouterr()
        assert (out, "3/3" in err) == ("", shown)


def test_json_keys_become_columns_by_position_and_spare_the_users(model):
    replies = {"q0": {"city": "Åre", "size": 3, "id": "x"}, "q1": {"city": "東京", "tags": [1, 2]}}
    model.respond = lambda request: json.dumps(replies[text_of(request)[:2]])
    frame = questions(2).assign(id=[10, 11]).set_axis([5, 7])
    map_dataframe_json(frame, "{question}", '{"city": NAME, "size": INTEGER}')
    assert frame.index.tolist() == [5, 7]
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == {
        "question": ["q0", "q1"],
        "id": [10, 11],
        "city": ["Åre", "東京"],
        "size": [3, None],
        "reply_id": ["x", None],
        "tags": [None, [1, 2]],
    }


def test_the_users_own_error_column_and_unanswered_inputs_survive(model):
    model.respond = lambda request: REFUSED if text_of(request) == "q1" else shout(request)
    frame = map_dataframe(questions(2).assign(question_error=0.5), "{question}", "question")
    assert frame["question"].tolist() == ["Q0", "q1"]
    assert frame["question_error"].tolist() == [0.5, 0.5]
    assert frame["question_error_"].notna().tolist() == [False, True]


def test_a_row_that_picks_no_option_has_answered_wrongly(model):
    model.respond = lambda request: "Yes." if "q0" in text_of(request) else "It depends."
    frame = answer_questions_multiple_choice(questions(2), "{question}", ["yes", "no"], "answer")
    assert frame["answer"].tolist() == ["yes", "It depends."]
    assert frame["answer_finish"].tolist() == ["complete", "unreadable"]


@pytest.mark.parametrize(
    ("grade", "stored"),
    [(8, 0.8), ("8", 0.8), ("8/10", 0.8), (0, 0), (15, -1), (-1, -1), (True, -1), ("4/5", -1), (None, -1)],
)
def test_grades_are_scaled_and_those_off_the_scale_fail(model, grade, stored):
    model.respond = lambda request: json.dumps({"score": grade, "justification": "because"})
    frame = score_answers(questions(1), "Grade {question}")
    assert frame["score"].fillna(-1).tolist() == [stored]
    assert frame["score_justification"].fillna("").tolist() == ["because" if stored >= 0 else ""]


def test_an_empty_table_gains_the_column(model):
    assert score_answers(questions(0), "{question}").columns.tolist() == [
        "question",
        "score",
        "score_justification",
    ]
