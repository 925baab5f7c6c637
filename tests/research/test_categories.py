import json
import re

import numpy as np
import pandas as pd
import pytest

from tests.support.scripted import Raw, text_of
from workbench import errors
from workbench.calls import recorder
from workbench.calls.usage import Budget
from workbench.tools import examples_in_category, ideate_categories

TAGS = ["hard", "easy", "plain", "rare"]


def sorter(request):
    """Proposes a category for each tag, and sorts by whether the item has that tag."""
    if item := re.search(r"<item>\n(.*)\n</item>", text_of(request)):
        return json.dumps({str(number): 10 * (tag in item[1]) for number, tag in enumerate(TAGS, 1)})
    return json.dumps({"categories": [{"title": tag, "description": f"Says {{{tag}}}."} for tag in TAGS]})


def study(rows=120):
    tags = [["hard", "easy", "other"][n % 3] + " plain" * (n % 2) + " rare" * (n < 3) for n in range(rows)]
    noise = np.random.default_rng(1).normal(0, 0.1, rows)
    scores = [0.2 if "hard" in tag else 0.8 if "easy" in tag else 0.5 for tag in tags] + noise
    items = [f"#{n}# {tag}" for n, tag in enumerate(tags)]
    return pd.DataFrame({"question": items, "score": scores}, index=range(500, 500 + rows))


def test_a_real_category_is_confirmed_on_rows_that_the_proposer_never_saw(model, capsys):
    model.respond, data = sorter, study()
    found = ideate_categories(data, highlow="low")
    assert found["title"].to_dict() == {0: "everything", 1: "hard"}
    contract = [
        "title",
        "description",
        "score",
        "n_covered",
        "f_covered",
        "adj_score",
        "signal",
        "data_cat_col",
    ]
    assert found.columns.tolist()[:8] == contract
    assert len(model.requests) == 1 + len(data)

    best, hard = found.iloc[1], data["question"].str.contains("hard")
    adjusted = (data["score"][hard].sum() + 10 * data["score"].mean()) / 50
    assert (best.n_covered, best.adj_score) == (40, pytest.approx(adjusted))
    assert best.signal == pytest.approx(data["score"].mean() - adjusted)

    unseen = ~data["question"].map(lambda item: item in model.prompts[0])
    assert best.n_members + best.n_others == 80 <= unseen.sum()
    assert best.ci_low < -0.45 < best.ci_high < 0
    assert best.p_adjusted == pytest.approx(3 * best.p_value, rel=1e-9, abs=0)  # the second smallest of four

    verdicts = [entry["verdict"] for entry in found.attrs["tried"]]
    assert verdicts == ["baseline", "confirmed", "contrary", "not confirmed", "too few to test"]
    assert "1 of 4 categories confirmed" in capsys.readouterr().out

    examples = examples_in_category(data, best, highlow="low")
    assert examples.index.tolist() == data[hard].sort_values("score").index.tolist()
    assert examples_in_category(data, found.iloc[0], n=1).index[0] == data["score"].idxmax()


def test_a_pattern_only_in_the_rows_that_suggested_it_is_not_confirmed(model):
    model.respond, data = sorter, study(90)
    ideate_categories(data, highlow="low")
    unseen = ~data["question"].map(lambda item: item in model.prompts[0])
    data.loc[unseen, "score"] = 0.5
    found = ideate_categories(data, highlow="low")
    assert len(found) == 1
    assert found.attrs["tried"][1]["effect"] == 0
    assert found.iloc[0].data_cat_col == "categories1"


@pytest.mark.parametrize("data", [study(12), pd.concat([study(12)] * 20), study(0), study().assign(score=1)])
def test_too_few_data_are_said_to_be_so_and_cost_nothing(model, capsys, data):
    found = ideate_categories(data)
    assert found["title"].tolist() == ["everything"]
    assert "too few" in capsys.readouterr().out
    assert model.requests == []
    assert len(examples_in_category(data, found.iloc[0])) == len(data)


def test_rows_with_no_score_or_no_sorting_are_left_out_and_counted(model):
    refused = Raw(400, {"error": {"message": "no"}})
    model.respond = lambda request: refused if "<item>\n#3#" in text_of(request) else sorter(request)
    data = study(45)
    data.loc[500, "score"] = None
    found = ideate_categories(data, highlow="low")
    assert found.iloc[0].n_covered == 43
    assert "2 rows were left out" in found.attrs["note"]
    assert data.loc[503, "categories"] == []


def test_sorting_that_was_cut_short_carries_on_with_the_same_categories(model):
    model.respond, data = sorter, study(45)
    with recorder.using(recorder.Recorder(budget=Budget(tokens=3000))), pytest.raises(errors.BudgetExceeded):
        ideate_categories(data, highlow="low", workers=2)
    assert 1 < len(model.requests) < 40
    ideate_categories(data, highlow="low")
    assert len(model.requests) == 46
    assert (data.columns.tolist(), data.attrs) == (["question", "score", "categories"], {})


def test_the_search_replays_with_the_same_output(model, tmp_path, capsys):
    model.respond = sorter
    with recorder.using(recorder.Recorder(tmp_path)):
        live = ideate_categories(study(45), highlow="low")
    printed = capsys.readouterr().out
    with recorder.using(recorder.Replayer(tmp_path, pytest.fail, lambda text: text)):
        assert ideate_categories(study(45), highlow="low").equals(live)
    assert capsys.readouterr().out == printed
    assert len(model.requests) == 46


def test_bad_arguments_are_explained():
    with pytest.raises(errors.UsageError, match="'high' or 'low'"):
        ideate_categories(study(), highlow="worst")
    with pytest.raises(errors.UsageError, match="Did you mean 'score'"):
        ideate_categories(study(), score_col="Score")
    with pytest.raises(ValueError, match="data_cat_col"):
        examples_in_category(study(), pd.Series({"title": "hard"}, name=1))
