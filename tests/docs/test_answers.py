import pytest

from tests.support.scripted import Raw
from workbench.conversations import Exchange
from workbench.tools.docs import Passage, citations
from workbench.tools.docs.cited_answer import NOT_FOUND, reply

PASSAGES = [
    Passage("a.md", "A", "The ``limit`` is\n10 jobs."),
    Passage("deep/b.rst", "B", "Ports are [open] all day."),
]


@pytest.fixture(autouse=True)
def documents(folder, no_built_in):
    (folder / "a.md").write_text("# Ports\n\nThe beacon port is 7431.\n\n# Other\n\nThe ferry port is shut.")


@pytest.mark.parametrize(
    ("written", "shown", "files"),
    [
        (
            'Open [2 "ports are [open] all day"]. Ten [1: “The limit is 10”].',
            "Open [1]. Ten [2].",
            ["deep/b.rst", "a.md"],
        ),
        ('Ten [2 "limit is ... jobs"][1].', "Ten [1].", ["a.md"]),
        ("Both [1, 2], see `x[7]`.", "Both [1][2], see `x[7]`.", ["a.md", "deep/b.rst"]),
        ("Open [b.rst, line 1].", "Open [1].", ["deep/b.rst"]),
        ('One [1 "limit is 1"].', "One [citation not confirmed].", []),
        ("So [3] [made-up.md, lines 1-2].", "So [citation not confirmed] [citation not confirmed].", []),
    ],
)
def test_citations_are_checked_and_renumbered(written, shown, files):
    checked = citations.check(written, PASSAGES)
    assert (checked.text, [source.file for source in checked.sources]) == (shown, files)
    assert bool(checked.problems) == (not files)


def test_with_no_model_the_best_passages_answer():
    answer = reply("beacon port?")
    assert "> The beacon port is 7431." in answer.text
    assert "No model is configured" in answer.notices[-1]
    assert reply("zebra").text == NOT_FOUND


def test_a_cited_answer_takes_one_call(model):
    model.script('It is 7431 [1 "beacon port is 7431"].')
    answer = reply("beacon port?")
    assert (answer.text, [source.citation for source in answer.sources]) == (
        "It is 7431 [1].",
        ["a.md, Ports, lines 1-3"],
    )
    assert len(model.requests) == 1


def test_a_false_quote_goes_back_to_the_model_and_is_marked_if_it_stays(model):
    false = 'It is 7431 [1]. Or 80 [1 "port is 80"].'
    model.script(false, "It is 7431 [1].", false, false)
    assert reply("beacon port?").text == "It is 7431 [1]."
    assert 'No passage holds the words "port is 80"' in model.prompts[1]
    answer = reply("beacon port?")
    assert answer.text == "It is 7431 [1]. Or 80 [citation not confirmed]."
    assert "Do not rely" in answer.notices[-1]


def test_an_answer_that_cites_nothing_is_labelled(model):
    model.script("It is 80.", "It is 80.")
    text = reply("beacon port?").text
    assert text.startswith("**Unchecked:**") and "7431" in text


def test_declining_is_plain(model):
    model.script("NOT_FOUND")
    answer = reply("Who built the port?")
    assert (answer.text, answer.sources) == (NOT_FOUND, [])


def test_a_failing_model_is_told_and_the_passages_still_answer(model):
    model.script(Raw(401, {"error": {"message": "bad key"}}))
    answer = reply("beacon port?")
    assert "7431" in answer.text and "The model wrote no answer" in answer.notices[-1]


def test_a_follow_up_searches_for_its_subject(model):
    model.script("Simply put, 7431 [1].")
    earlier = [Exchange("Which beacon port?", "That one.")]
    assert (
        reply("Explain it better", ["beacon port"], subject="beacon port", earlier=earlier).sources[0].heading
        == "Ports"
    )
    assert "Asked: Which beacon port?" in model.prompts[0]


def test_far_weaker_passages_are_neither_quoted_nor_named(folder):
    (folder / "b.md").write_text("".join(f"# Filler {n}\nNothing here.\n" for n in range(9)))
    answer = reply("beacon port?")
    assert [source.heading for source in answer.sources] == ["Ports"] and "ferry" not in answer.text


def test_a_poor_match_is_said_to_be_one_unless_a_model_cites_it(request):
    question = "which cheese goes with port wine?"
    assert reply(question).text.startswith("Nothing matches well")
    request.getfixturevalue("model").script("None [1].")
    assert not any("matches well" in notice for notice in reply(question).notices)
