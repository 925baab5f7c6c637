import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks import bench_foxden
from workbench.demo.node import store
from workbench.errors import FormatError, UsageError
from workbench.tools import foxden

FORMATS = Path(__file__).parents[1] / "formats"


def ask(question, earlier=()):
    return foxden.ask(question, earlier, allow_actions=False)


def test_the_bundled_questions(node):
    assert bench_foxden.misses(bench_foxden.QUESTIONS, None) == ([], 30)


WORDINGS = {
    "energy>=61.3": {"beam_energy": {">=": 61.3}},
    "no higher than 12 keV": {"beam_energy": {"<=": 12}},
    "above 20 keV but below 40": {"beam_energy": {">": 20, "<": 40}},
    "below 10 or above 80 keV": {"beam_energy": [{"<": 10}, {">": 80}]},
    "in the 10-14 keV range": {"beam_energy": {">=": 10, "<=": 14}},
    "at 24 or 45 keV": {"beam_energy": [24, 45]},
    "at 88 keV": {"beam_energy": {">=": 87.5, "<=": 88.5}},
    "not above 12 keV": {"beam_energy": {"not": {">": 12}}},
    "hotter than 300 K": {"temperature": {">": "300 K"}},
    "with no beam energy": {"beam_energy": {"exists": False}},
    "more than 5 observations": {"observations": {">": 5}},
    "between March and June 2025": {"date": {">=": "2025-03", "<=": "2025-06"}},
    "2025-2 onwards": {"cycle": {">=": "2025-2"}},
    "the first cycle of 2025": {"cycle": "2025-1"},
    "the latest cycle": {"cycle": "2025-3"},
    "anything that may contain trypsin": {"keywords": ["trypsin"]},
    "3a and 3b": {"beamline": ["3a", "3b"]},
    "beamline 9z": {"beamline": "9z"},
    "both SAXS and WAXS": {"technique": {"all": ["SAXS", "WAXS"]}},
    "sub-10 keV": {"beam_energy": {"<": 10}},
    "what sits on 3b?": {"beamline": "3b"},
    "all 4 thaumatin runs": {"keywords": ["thaumatin"]},
    "the first thaumatin dataset": {"keywords": ["thaumatin"], "limit": 1},
    "ex situ": {"in_situ": False},
    "Inconel alloy": {"keywords": ["Inconel"]},
    "all lysozyme but 7b2": {"keywords": ["lysozyme"], "exclude": [{"beamline": "7b2"}]},
    "neither CeO2 nor LaB6": {"exclude": [{"keywords": [["CeO2", "LaB6"]]}]},
    "nylon 6 80% RH": {"keywords": ["nylon 6 80% RH"]},
    "the 2 most recent datasets": {"sort_by": "-date", "limit": 2},
    "CeO2 from 4b and lysozyme from 7b2": {
        "any_of": [{"keywords": ["CeO2"], "beamline": "4b"}, {"keywords": ["lysozyme"], "beamline": "7b2"}]
    },
}


def test_wordings(node):
    assert {question: ask(question).plan.calls[0].arguments for question in WORDINGS} == WORDINGS


INTENTS = {
    "Can you get me a local copy of CeO2?": "download",
    "I want the CeO2 data downloaded": "download",
    "find CeO2 and save it": "download",
    "download and analyse CeO2": "process",
    "which CeO2 datasets were processed?": "query",
    "how do I download CeO2?": "query",
    "don't download or process anything, just list CeO2": "query",
    "pull up CeO2": "query",
}


def test_intents(node):
    assert {question: ask(question).plan.intent for question in INTENTS} == INTENTS


def test_the_vocabulary_is_the_nodes_own(serve):
    records = [
        {
            "sample_name": "GdB44",
            "sample_common_name": "borofoam",
            "furnace_temperature": 900,
            "laser_on": True,
        },
        {"sample_name": "gdb44-chip", "furnace_temperature": 300, "laser_on": False},
        {"sample_name": "other", "furnace_temperature": 950},
    ]
    dids = [f"/beamline=zeta/btr=x/cycle=2031-1/sample_name={record['sample_name']}" for record in records]
    serve(
        {store.graph_of(did): store.ingest({"did": did, **r}) for did, r in zip(dids, records, strict=True)}
    )
    assert len(ask("borofoams on Zeta").table) == 2
    assert ask("furnace above 500 C with laser on").table["sample_name"].tolist() == ["GdB44"]


def test_a_misspelling_is_named_and_only_suggested(node):
    answer = foxden.ask("download thaumatn")
    assert answer.table.empty
    assert "did not understand “thaumatn”" in answer.text
    assert "Did you mean thaumatin?" in answer.text
    assert len(answer.suggestion.table) == 4
    assert foxden.ask("download them", answer).download is None
    assert foxden.ask("download all of id3a except thaumatn").status == "clarification"
    assert not Path("tmp").exists()


def test_an_ignored_word_is_reported(node):
    assert ask("freshly annealed Inconel").notes[:2] == [
        f"I did not understand “{word}”, and ignored it." for word in ("freshly", "annealed")
    ]
    assert len(ask("what is the scoop regarding Inconel?").table) == 1
    for question in ("download annealed Inconel", "Inconel with boron", "boron on 3a", "any lead samples?"):
        assert ask(question).table.empty


@pytest.mark.parametrize("question", ["hello", "download", "process them", "high temperature runs"])
def test_an_unclear_question_gets_a_clarification(node, question):
    answer = foxden.ask(question)
    assert (answer.status, answer.graphs) == ("clarification", [])
    assert "?" in answer.text


def test_follow_ups_work_from_stored_state(node):
    states = []

    def say(question):
        answer = foxden.ask(question, json.loads(json.dumps(states)))
        states.append(answer.state)
        return answer

    assert len(say("thaumatin").table) == 4
    assert len(say("only those from 2025-3").table) == 2
    assert len(say("what about lysozyme?").table) == 2
    assert say("not the ones on 7b2").table["sample_name"].tolist() == ["lysozyme-tetragonal"]
    assert len(say("download them").download.files) == 1
    assert len(say("CeO2 datasets, except the ones from 4b").table) == 2
    assert say("how many?").plan.intent == "query"
    assert len(say("list all datasets").table) == 31
    assert foxden.ask("download them", [states[0], *[ask("hello")] * 3]).status == "clarification"


@pytest.mark.parametrize("questions", [["cycle 4"], ["the latest graphene", "only those from 3a"]])
def test_a_follow_up_never_widens_an_empty_answer(node, questions):
    answer = ()
    for question in [*questions, "download them"]:
        answer = ask(question, answer)
        assert (answer.status, answer.graphs) == ("ok", [])


def test_a_stored_state_opens_and_a_later_one_is_refused(node):
    state = json.loads((FORMATS / "foxden-state/v1.json").read_text())
    assert len(ask("only those from 2025-3", state).table) == 2
    with pytest.raises(FormatError, match="later"):
        ask("only those", {**state, "version": 2})


def test_counts_by_a_field(node):
    assert ask("which beamlines have CeO2?").headline.endswith("By beamline: 3a: 2; 4b: 1.")
    assert ask("what beamlines are there?").python == "foxden.beamlines()"


def test_the_line_of_python_gives_the_same(node):
    answer = ask("""in situ runs on 3a or 3b above 12 keV, without "it's" """)
    assert len(answer.table) == 6
    assert eval(answer.python).equals(answer.table)
    forbidden = ask("download CeO2")
    assert "not allowed here" in forbidden.text
    assert not Path("tmp").exists()
    assert len(eval(forbidden.python).files) == 3


def test_an_empty_or_endless_question_is_refused(node):
    for question in (" ", "CeO2 " * 1000):
        with pytest.raises(UsageError, match="2,000 characters"):
            ask(question)


PIECES = """not or and but , . ? / - " ' ( 3a id 2025-1 2025 May 31 CeO2 SAXS in situ energy above between
    20 -5 1e999 keV K than with no per cycle date latest sorted by top 0 first those only all download
    /beamline=3a α ² ٣ sample did"""


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.lists(st.sampled_from(PIECES.split()) | st.text(min_size=1, max_size=4), min_size=1, max_size=9))
def test_any_question_gets_an_answer_that_can_be_shown(node, pieces):
    answer = ask(f"{' '.join(pieces)}?", foxden.Answer("", foxden.Plan("query", [foxden.Call("datasets")])))
    assert answer.status in ("ok", "clarification")
    assert answer.text
    json.dumps(answer.to_dict(), allow_nan=False)


@pytest.fixture
def cells(serve):
    rows = [
        ("5c", "LiFePO4", "battery cathode"),
        ("2f", "ferritin-1", "ferritin"),
        ("2f", "Zr tube", "zircaloy"),
    ]
    graphs = {}
    for beamline, name, common in rows:
        did = f"/beamline={beamline}/btr=x/cycle=2031-1/sample_name={name}"
        record = {"did": did, "sample_name": name, "sample_common_name": common, "temperature": 5}
        graphs[store.graph_of(did)] = store.ingest(record)
    serve(graphs)


@pytest.mark.parametrize(
    ("question", "samples", "ignored"),
    [
        ("lithium-ion battery cathodes", ["LiFePO4"], []),
        ("solid-state battery data", ["LiFePO4"], ["solid-state"]),
        ("frozen horse ferritin", ["ferritin-1"], ["frozen", "horse"]),
        ("zircaloy-rich ferritin", ["ferritin-1"], ["zircaloy-rich"]),
        ("tungsten tube", [], []),
        ("ferritin receptor", [], []),
        ("download horse ferritin", [], []),
    ],
)
def test_an_unknown_word_that_only_describes_a_material_does_not_empty_a_query(
    cells, question, samples, ignored
):
    answer = ask(question)
    assert answer.table["sample_name"].tolist() == samples
    assert [note.split("“")[1].split("”")[0] for note in answer.notes if "ignored" in note] == ignored


def test_a_beamline_that_looks_like_a_temperature_is_a_beamline(cells):
    assert ask("data from 5c").plan.calls[0].arguments == {"beamline": "5c"}
    assert ask("everything not at 5C").plan.calls[0].arguments == {"exclude": [{"beamline": "5c"}]}
    for question in ("at 5 C", "a temperature of 5c"):
        assert ask(question).plan.calls[0].arguments == {"temperature": 5}


def test_a_beamline_with_a_namesake_says_so(node):
    assert "beamlines id3a and 3a apart" in ask("Ti-6Al-4V at ID3A").text
    assert not any("apart" in ask(question).text for question in ("data from 3a and id3a", "data from ID4B"))


def test_a_field_that_is_asked_about_is_shown(node):
    found = ask("thaumatin")
    assert "/stand-in/raw" not in found.text and "eiger" not in found.text
    assert "/stand-in/raw/2025-1/btr420" in ask("where is the raw data for those?", found).text
    assert "eiger2_9M" in ask("show those and their detectors", found).text


@pytest.mark.parametrize(
    ("question", "told"),
    [
        ("find the matching calibration", "not paired"),
        ("how big is CeO2?", "sizes"),
        ("plot CeO2", "No plot"),
    ],
)
def test_what_no_plan_can_do_is_said(node, question, told):
    assert told in ask(question).notes[0]


@pytest.mark.parametrize(
    ("question", "intent"),
    [
        ("I want the thaumatin scans processed", "process"),
        ("I want thaumatin scans that were processed", "query"),
        ("what is new? I need the thaumatin scans saved, it is late", "download"),
    ],
)
def test_a_wish_is_told_from_a_description(node, question, intent):
    assert ask(question).plan.intent == intent
