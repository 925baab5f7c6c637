import pytest

import workbench
from tests.support.scripted import Raw
from workbench.conversations import Exchange
from workbench.tools.docs import Passage, citations, quotations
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
        (
            "Both [1, 2], see `x[10]`.",
            "Both [1, not checked][2, not checked], see `x[10]`.",
            ["a.md", "deep/b.rst"],
        ),
        ("Open [b.rst, line 1].", "Open [1, not checked].", ["deep/b.rst"]),
        ('It says "ports are open" [2].', 'It says "ports are open" [1].', ["deep/b.rst"]),
        ('It says "ports are shut" [2].', 'It says "ports are shut" [citation not confirmed].', []),
        ('It is 12. [1 "limit is 10 jobs"]', "It is 12. [citation not confirmed]", []),
        (
            'Run:\n\n```\ngo 12\n```\n\n[1 "limit is"]',
            "Run:\n\n```\ngo 12\n```\n\n[citation not confirmed]",
            [],
        ),
        (
            '1. Wait 5 s.\n2. Send 10.0 [1 "is 10 jobs"].',
            "1. Wait 5 s. [not checked]\n2. Send 10.0 [1].",
            ["a.md"],
        ),
        ('One [1 "limit is 1"].', "One [citation not confirmed].", []),
        ("So [3] [made-up.md, lines 1-2].", "So [citation not confirmed] [citation not confirmed].", []),
    ],
)
def test_citations_are_checked_and_renumbered(written, shown, files):
    checked = citations.check(written, PASSAGES)
    assert (checked.text, [source.file for source in checked.sources]) == (shown, files)
    assert bool(checked.problems) == (not files)


@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        ("Store at −80 °C.", ["at -80 °C", "–80 C"], ["80 C", "at +80 C", "at -8"]),
        ("Keep p < 0.05 here", ["p<0.05"], ["p > 0.05", "0.05 here", "p ≤ 0.05", "05 here", "p < 0"]),
        (
            "A flux of 10¹² ph/s",
            ["of 10^12 ph/s", "10<sup>12</sup>"],
            ["of 1012", "of 10", "12 ph/s", "10^-12"],
        ),
        ("at 3 × 10⁻⁴ mbar of CO₂", ["3x10^{-4} mbar of CO2"], ["at 3", "3 × 10⁴", "mbar of CO"]),
        ("Use 10-20 runs of 1,500 or 5%", ["10–20 runs"], ["20 runs", "Use 10", "500 or", "or 5"]),
        ("It is 5 mW or 2 ± 1", ["IT IS 5 mW", "2 +/- 1"], ["5 MW", "2 1"]),
        ("Limit: ~~now 80 K~~ 60 K[^1] max", ["Limit: 60 K max", "~~now 80 K~~"], ["now 80 K", "80 K"]),
        (
            "Do not open the valve first",
            ["not open ... first"],
            ["Do ... open", "open the valve", "first ... open"],
        ),
        ("the diffrac-\ntometer is self-\nmade", ["diffractometer is", "is self-made"], ["diffraction is"]),
        ("is 10\\ :sup:`12` or 2**52 or 2*3", ["is 10¹² or 2**52 or 2*3"], ["is 1012", "or 252", "or 23"]),
        ("- 80 jobs\n> run `-n 4`", ["80 jobs run -n 4"], ["-80 jobs"]),
        ("5 million are non-toxic", ["5 million are", "non-toxic"], ["5", "toxic"]),
        ("試料は液体窒素で冷却する", ["液体窒素で冷却"], ["液体酸素で冷却"]),
    ],
)
def test_a_quotation_keeps_its_meaning_whatever_its_markup(text, true, false):
    passage = Passage("a.md", "", text)
    assert [words for words in true + false if quotations.holds(passage, words)] == true


def test_a_quotation_may_hold_quotation_marks_and_brackets():
    passage = Passage("a.md", "", 'Set "lines": ["a", "b"], or "c" alone')
    written = 'So [1 ""lines": ["a", "b"], or"]. And [1 "or "c"]. Or [1 "c" alone"].'
    assert citations.check(written, [passage]).text == "So [1]. And [1]. Or [1]."


def test_a_figure_is_compared_by_value_with_its_sign_and_exponent():
    passage = Passage("a.md", "", "Keep three at -80 C, below 2.5 × 10⁻³ mbar, for 10-20 of 1,500 h; ~~70~~.")
    figures = ["3", "−80", "0.0025", "2.5e-3", "20", "1500", "80", "2.5", "-20", "500", "70", "10³"]
    assert [
        n for n in figures if not citations.check(f'So {n} [1 "Keep three"].', [passage]).problems
    ] == figures[:6]


@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        ("under 5 GB a job", ["5GB", "5 of them"], ["5 TB", "5%", "5 million GB"]),
        ("40 °C at <5 mW", ["40 degrees", "≤ 5 mW", "5 mW"], ["40 °F", "5 MW", ">5 mW"]),
        ("5 million at minus 80", ["5,000,000", "5 million", "-80"], ["5", "5 billion", "80"]),
        ("3/4 by 12:30, on 80/443", ["3/4", "12:30", "443"], ["4/3", "30:12"]),
        ("give ``--nFiles``", ["`go --nFiles N`"], ["`go --maxFiles N`", "--nFile"]),
        ("it is shut", ["'it is shut'", "the users' and admins' door"], ["'it is open'", "«it is open»"]),
    ],
)
def test_a_cited_sentence_keeps_units_options_and_quotations(text, true, false):
    passages = [Passage("a.md", "", f"Rule: {text}.")]
    assert [s for s in true + false if not citations.check(f'So {s} [1 "Rule"].', passages).problems] == true


def test_quoting_a_word_that_every_passage_holds_checks_nothing():
    assert citations.check('It is free [1 "the"].', PASSAGES).text == "It is free [1, not checked]."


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
    false = 'It is 7431 [1 "is 7431"]. Or 80 [1 "port is 80"].'
    model.script(false, 'It is 7431 [1 "is 7431"].', false, false)
    assert reply("beacon port?").text == "It is 7431 [1]."
    assert 'No passage holds the words "port is 80"' in model.prompts[1]
    answer = reply("beacon port?")
    assert answer.text == "It is 7431 [1]. Or 80 [citation not confirmed]."
    assert "Do not rely" in answer.notices[-1]


def test_every_form_of_an_answer_tells_unchecked_citations_from_checked_ones(model):
    model.script('It is 7431 [1 "port is 7431"]. It is busy [1].')
    answer = workbench.ask("beacon port?", route="docs")
    for form in (answer.text, answer.to_markdown(), answer.to_html()):
        assert "It is 7431 [1]. It is busy [1, not checked]." in form and "no quotation" in form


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
