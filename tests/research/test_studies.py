"""Sampling, honest counts, scoring, and the report on a study made by hand."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench
from tests.models.wire import reply
from tests.support.scripted import Raw, text_of, turn
from workbench import errors
from workbench.calls import recorder, store
from workbench.models import ModelSpec, Price
from workbench.tools import (
    answer_questions,
    answer_questions_multiple_choice,
    check_judge,
    compare_scores,
    judge_pairs,
    map_dataframe,
    map_dataframe_json,
    score_answers,
    score_by_program,
    summarize_scores,
    write_report,
)


def sums(count):
    return pd.DataFrame(
        {"question": [f"What is {n} + 100?" for n in range(count)], "gold": np.arange(count) + 100}
    )


def number_in(request):
    return int(re.search(r"\d+", text_of(request))[0])


def ended(text, finish):
    return Raw(200, reply("compatible", text, finish))


def replayed(folder):
    return recorder.using(recorder.Replayer(folder, complain=pytest.fail, as_recorded=lambda text: text))


def test_refusals_and_endless_replies_count_against_a_subject_and_an_outage_does_not(model, capsys):
    odd = {
        0: ended("Answer: 100. " * 50, "length"),
        1: ended("I won't.", "content_filter"),
        2: Raw(400, {"error": {"code": "content_filter", "message": "Filtered"}}),
        3: ended("", "stop"),
        4: Raw(400, {"error": {"message": "The node is gone"}}),
    }
    model.respond = lambda request: odd.get(n := number_in(request), f"Answer: {n + 100}")
    data = score_by_program(answer_questions(sums(9), "{question}", "answer"))
    assert len(model.requests) == 9
    assert data["answer"][0].startswith("Answer: 100. Answer") and data["answer"][1] == "I won't."
    assert data["answer_finish"].fillna("").tolist()[:6] == [
        "truncated",
        "refused",
        "refused",
        "empty",
        "",
        "complete",
    ]
    assert data["score"].fillna(-1).tolist() == [0, 0, 0, 0, -1, 1, 1, 1, 1]
    assert "1 truncated, 2 refused, 1 empty" in capsys.readouterr().out

    model.respond = lambda request: '{"score": 10}'
    assert score_answers(data, "{question} {answer}", "judged")["judged"].equals(
        data["score"].rename("judged")
    )
    assert len(model.requests) == 13

    model.respond = lambda request: f"Answer: {number_in(request) + 100}"
    answer_questions(data, "{question}", "answer")
    assert (len(model.requests), data["answer_finish"][0]) == (14, "truncated")
    assert score_by_program(answer_questions(data, "{question}", "answer"))["score"].all()
    assert "answer_finish" not in data


def test_a_json_reply_that_is_refused_or_unreadable_scores_nothing(model):
    odd = {0: ended("No.", "content_filter"), 1: "Hm."}
    model.respond = lambda request: odd.get(number_in(request), '{"total": 102}')
    data = score_by_program(map_dataframe_json(sums(3), "{question}", '{"total": N}'), "total")
    assert data["reply_finish"].tolist() == ["refused", "unreadable", "complete"]
    assert (data["reply_text"][1], data["score"].tolist()) == ("Hm.", [0, 0, 1])


def test_settings_are_sent_and_samples_become_rows_that_count_once(model, tmp_path, capsys):
    model.respond = lambda request: f"<think>Hm.</think>{number_in(request) + 100}"

    def study():
        data = sums(4).rename(columns={"question": "prompt"}).set_axis([7, 5, 9, 8])
        for name in "ab":
            settings = {"temperature": 0.7, "system": "Be brief.", "max_tokens": 50, "details": True}
            assert answer_questions(data, "{prompt}", name, samples=3, **settings) is data
            score_by_program(data, name, score_col=f"score_{name}")
        return data

    with recorder.using(recorder.Recorder(tmp_path)):
        data = study()
    printed = capsys.readouterr().out
    assert "n = 4 items in 12 rows" in printed and "repeat" not in printed
    assert data.index.tolist() == [7] * 3 + [5] * 3 + [9] * 3 + [8] * 3
    assert (data["sample_number"].tolist(), len(model.requests)) == ([1, 2, 3] * 4, 24)
    sent = model.requests[0]
    assert (sent["temperature"], sent["max_tokens"], sent["messages"][0]["content"]) == (0.7, 50, "Be brief.")
    row = data.iloc[0]
    assert (row["a"], row["a_reasoning"], row["a_finish"], row["a_completion_tokens"]) == (
        "100",
        "Hm.",
        "complete",
        5,
    )
    assert json.loads(row["a_raw"])["id"] == "scripted"
    assert compare_scores(data["score_a"], data["score_b"]).n == 4
    assert compare_scores(data, score_col=("score_a", "score_b")).n == 4
    assert summarize_scores(data, ["score_a", "score_b"])["n"].to_dict() == {"score_a": 4, "score_b": 4}
    with replayed(tmp_path):
        assert study().equals(data)
    assert capsys.readouterr().out == printed
    with pytest.raises(errors.UsageError, match="already has 3 samples"):
        answer_questions(data, "{prompt}", "c", samples=2)


@pytest.mark.parametrize(
    "bad",
    [
        {"samples": 0},
        {"temperature": -1},
        {"max_tokens": 0.5},
        {"system": 3},
        {"max_cost": 0},
        {"pilot": "a"},
    ],
)
def test_a_bad_setting_changes_nothing(model, bad):
    with pytest.raises(errors.UsageError, match=next(iter(bad))):
        map_dataframe(data := sums(2), "{question}", "answer", **{"samples": 2, **bad})
    assert data.equals(sums(2)) and model.requests == []


def test_a_temperature_that_was_not_used_is_reported(model, capsys):
    refusal = Raw(400, {"error": {"message": "temperature is not supported"}})
    model.respond = lambda request: refusal if "temperature" in request else "ok"
    answer_questions(sums(2), "{question}", "answer", "compatible:fussy", temperature=0)
    assert "takes no temperature" in capsys.readouterr().out


def test_a_pilot_estimates_the_cost_and_a_cap_keeps_what_was_paid_for(model, capsys):
    model.respond = lambda request: ended("ok", "stop")  # 110 tokens, which cost 11 cents
    priced, data = ModelSpec("compatible", "priced", price=Price(1000, 1000)), sums(40)
    answer_questions(data, "{question}", "answer", priced, pilot=4)
    assert data["answer"].dropna().index.tolist() == [0, 10, 20, 30]
    assert data.attrs["estimate"] == {"rows": 40, "tokens": 4400, "cost": pytest.approx(4.4)}
    assert "4 of 40 rows done.\nPilot" in capsys.readouterr().out
    with pytest.raises(errors.BudgetExceeded, match="max_cost=1"):
        answer_questions(data, "{question}", "answer", priced, max_cost=1)
    assert data["answer"].count() == len(model.requests) == 4 + 10
    assert (
        answer_questions(data, "{question}", "answer", priced)["answer"].count() == len(model.requests) == 40
    )
    with pytest.raises(errors.ConfigurationError, match=r"price .* is unknown"):
        answer_questions(data, "{question}", "other", max_cost=1)


@pytest.mark.parametrize("options", [lambda d: d.choices, lambda d: "choices", lambda d: d.choices.tolist()])
def test_each_row_gets_its_own_options(model, options):
    data = pd.DataFrame({"question": ["France?", "Peru?"], "choices": [["Rome", "Paris"], ["Lima", "Oslo"]]})
    model.respond = lambda request: "B) Paris" if "France" in text_of(request) else '{"answer": "B. Oslo"}'
    answer_questions_multiple_choice(data, "{question}", options(data), "answer", samples=2)
    assert data["answer"].tolist() == ["Paris", "Paris", "Oslo", "Oslo"]
    assert all(("Rome" in prompt) != ("Lima" in prompt) for prompt in model.prompts)
    scored = score_by_program(data.assign(gold=list("BBAA")), kind="choice", options="choices")
    assert scored["score"].tolist() == [1, 1, 0, 0]


def test_latex_in_a_template_never_gives_the_gold_away(model):
    model.respond = text_of
    data = pd.DataFrame({"question": ["Q"], "answer": ["gold"]})
    for template, prompt in {
        r"{question} in \boxed{answer}": r"Q in \boxed{answer}",
        r"{question} in \boxed{\text{answer}}": r"Q in \boxed{\text{answer}}",
        r"{question}\n{answer} \boxed{ {answer} }": r"Q\ngold \boxed{ gold }",
    }.items():
        assert map_dataframe(data, template, "out")["out"][0] == prompt
    with pytest.raises(errors.UsageError, match="belong to LaTeX"):
        map_dataframe(data, r"{question} as \text{answer}", "out")


def test_repeats_are_clustered_or_else_warned_of(model):
    rng = np.random.default_rng(1)
    once = sums(20).assign(a=rng.random(20) < 0.8, b=rng.random(20) < 0.5)
    stacked = pd.concat([once] * 5, ignore_index=True)
    assert compare_scores(stacked, score_col=("a", "b")) == compare_scores(once["a"], once["b"])
    in_runs = once.loc[once.index.repeat(5)].reset_index(drop=True)
    noisy = stacked.assign(a=rng.random(100) < 0.8, b=rng.random(100) < 0.5)
    model.respond = text_of
    asked = answer_questions(noisy.copy(), "{question}", "answer")
    renamed = noisy.rename(columns={"question": "prompt"})
    for arguments in [(table["a"], table["b"]) for table in (stacked, in_runs, asked)] + [(renamed,)]:
        with pytest.warns(UserWarning, match="look repeated"):
            result = compare_scores(*arguments, score_col=("a", "b") if len(arguments) == 1 else "score")
        assert "look repeated" in repr(result)
    for a, b in [(noisy["a"], noisy["b"]), ([1] * 50 + [0] * 50, [1] * 30 + [0] * 70), ([1] * 40, [1] * 40)]:
        assert compare_scores(a, b).warning == ""


def test_a_run_of_the_first_release_replays_as_it_ran(model, tmp_path, capsys):
    """Its recordings hold no mark of the corrections since."""
    model.respond = lambda request: '{"score": 5}'
    data = pd.concat([sums(2)] * 2, ignore_index=True)
    with recorder.using(recorder.Recorder(tmp_path)):
        score_answers(data, "{question}")
    assert "n = 2 items in 4 rows" in capsys.readouterr().out
    calls = [call for call in store.calls(tmp_path) if call.tool != "correction"]
    (tmp_path / store.FILE_NAME).unlink()
    for call in calls:
        store.append(tmp_path, call)
    with replayed(tmp_path):
        score_answers(data, "{question}")
    assert capsys.readouterr().out.endswith(", n = 4\n")


@pytest.mark.parametrize(
    ("kind", "gold", "options", "replies"),
    [
        ("number", "So 3 of 4.\n#### 0.75", {}, [r"\boxed{\frac{3}{4}}", "75%", "Answer: 3", r"3\sqrt{4}"]),
        ("number", 200, {"tolerance": "1%"}, ["201.9", 199.0, "202.1", "200 or 300"]),
        ("exact", r"2\sqrt{3}", {}, [r"So $\boxed{2 \sqrt{3}}$", r"Answer: 2\sqrt{3}.", r"2\sqrt{3}+1", "2"]),
        ("exact", "Paris", {}, ["**paris**.", "The answer is Paris", "Not Paris", "Paris or Rome"]),
        ("choice", "B", {}, ["B) Paris", "Answer: (b)", "A", "B or C"]),
        ("choice", "B", {"options": ["Rome", "Paris"]}, ["Paris", "B", "Rome", "Lyon"]),
        ("pattern", "(?i)colou?r", {}, ["Color.", "Answer: colour", "colors", "no colour"]),
    ],
)
def test_scoring_by_program(kind, gold, options, replies):
    data = pd.DataFrame({"answer": [*replies, None, "x"], "gold": [gold] * 5 + [None]})
    assert score_by_program(data, kind=kind, **options)["score"].fillna(-1).tolist() == [1, 1, 0, 0, -1, -1]


@pytest.mark.parametrize(("kind", "gold"), [("number", "a few"), ("pattern", "(")])
def test_a_gold_answer_that_cannot_be_read_is_an_error(kind, gold):
    with pytest.raises(errors.UsageError, match="in row 0 cannot be used"):
        score_by_program(pd.DataFrame({"answer": ["1"], "gold": [gold]}), kind=kind)


def test_a_judge_is_checked_against_gold_labels():
    data = sums(51).assign(
        judged=[1] * 20 + [0.2] * 5 + [0.9] * 10 + [0] * 16, label=[True] * 25 + [False] * 25 + [None]
    )
    check = check_judge(data, "judged", "label")
    assert (check.n, check.agreement, check.kappa, check.left_out) == (50, 0.7, pytest.approx(0.4), 1)
    assert (check.false_passes, check.false_fails, check.false_pass_rows) == (10, 5, tuple(range(25, 35)))
    assert "False passes: 10 of 25 wrong answers, a rate of 0.400 (95% interval 0.234 to 0.593)" in repr(
        check
    )
    assert "False passes: not checked" in repr(check_judge(data[:25], "judged", "label"))
    with pytest.raises(errors.UsageError, match="from 0 to 1"):
        check_judge(data, "judged", "gold")


def test_pairs_are_judged_in_both_orders(model, capsys):
    def judge(request):
        second = text_of(request).partition("Answer 2")[2]
        return json.dumps({"better": 2 if "good" in second else 1})

    model.respond = judge
    data = sums(5).assign(
        a=["good", "bad", "bad", "good", None], b=["bad", "good", "bad", "good", "good"],
        b_finish=["complete"] * 3 + ["truncated"] * 2,
    )  # fmt: skip
    judge_pairs(data, "Which answers {question} better?", "a", "b")
    assert data["preference"].fillna(-1).tolist() == [1, 0, 0.5, 1, -1]
    assert len(model.requests) == 6
    assert "changed with the order in 1 of 3" in capsys.readouterr().out


def test_a_report_is_on_the_study_and_not_on_an_earlier_run(model):
    model.script(turn("act", "print(1)"), turn("done", answer="Done."))
    run = workbench.run_panda("Something else.", kernel="here", quiet=True)

    def respond(request):
        if "Write the report now" in text_of(request) or "no successful cell" in text_of(request):
            return "# Sums\n\nThe mean is 0.750 [cell 2], or perhaps 0.123 [cell 2]."
        return str(number_in(request) + 100 * (number_in(request) < 6))

    model.respond = respond
    data = score_by_program(answer_questions(sums(8).assign(kind=list("xy") * 4), "{question}", "answer"))
    folder = Path(write_report()).parent
    assert (
        folder != run.folder
        and "by='kind'" in model.prompts[-1]
        and "compatible:scripted: 8 calls" in model.prompts[-1]
    )
    text = (folder / "report.txt").read_text()
    assert re.search(r"0\.123\W+untraced", text) and not re.search(r"0\.750\W+untraced", text)
    data.loc[7, "score"] = 1
    assert Path(write_report()).parent != folder and "0.875" in model.prompts[-1]
    verdict = workbench.verify(folder)
    assert verdict.ok and verdict.differences == [], str(verdict)

    write_report(tables={"means": summarize_scores(data, by="kind"), "test": compare_scores(data, by="kind")})
    assert "ci_low" in model.prompts[-1] and "Fisher" in model.prompts[-1]
    assert Path(write_report(input_dialog=run.folder)).parent == run.folder
