"""What a form needs: filters as people type them, added to a question, and an account of outages and writes."""

import threading

import pytest

from workbench.calls import recorder
from workbench.errors import Stopped, Unavailable
from workbench.tools import foxden


def dids(**filters):
    return set(foxden.datasets(**filters)["did"])


def test_lists_and_ranges_as_people_type_them(node):
    for field, typed, meant in [
        ("beamline", "3a, 4b", ["3a", "4b"]),
        ("beamline", "FAST,qm2", ["3a", "4b"]),
        ("keywords", "CeO2, LaB6", [["CeO2", "LaB6"]]),
        ("keywords", "CeO2,LaB6, ZrB2, 2025-1", [["CeO2", "LaB6"], "2025-1"]),
        ("keywords", "ceria, Varga", ["ceria", "Varga"]),
        ("keywords", "QM2", "4b"),
        ("technique", "SAXS, tomography", ["SAXS", "tomography"]),
        ("cycle", "2024-3,2025-2", ["2024-3", "2025-2"]),
        ("cycle", "2024-3 to 2025-1", "2024-3..2025-1"),
        ("date", "2025-02-2025-06", "2025-02..2025-06"),
        ("beam_energy", "50-90", (50, 90)),
        ("beam_energy", "5000 – 11000 eV", (5, 11)),
        ("beam_energy", ">50, <60", (50, 60)),
        ("beam_energy", "24, 50 to 60", [24, (50, 60)]),
        ("temperature", "-200--100", -173),
    ]:
        assert dids(**{field: typed}) == dids(**{field: meant}) != set(), typed
    assert not dids(keywords="ceria, tomography") and not dids(keywords="ceria, Halloran")
    assert "alternatives" in foxden.datasets("CeO2, LaB6").attrs["notes"][0]


def test_beamlines_by_name_in_a_question(node):
    for question, beamline in [
        ("ceria at QM2", "4b"),
        ("ceria on fast", "3a"),
        ("SMB ceria", "1a3"),
        ("fast ceria scans", None),
    ]:
        plan = foxden.ask(question, model="heuristic").plan
        assert next((call.arguments.get("beamline") for call in plan.calls), None) == beamline


def test_a_question_and_filters_are_one_query(node):
    first = foxden.ask("thaumatin", model="heuristic")
    second = foxden.ask("only those from 2025-3", first, model="heuristic")
    narrowed = foxden.narrow(second, beam_energy=">13", technique=" ")
    assert narrowed.python == "foxden.datasets(keywords=['thaumatin'], cycle='2025-3', beam_energy='>13')"
    assert narrowed.graphs == second.graphs and len(second.graphs) == 2
    warm = foxden.narrow(narrowed, temperature=">0")
    assert "beam_energy" not in warm.python and len(warm.graphs) == 1
    assert foxden.narrow(warm).python == second.python
    assert len(foxden.ask("download them", warm.state, model="heuristic").download.files) == 1
    assert len(foxden.ask("only thaumatin", warm, filters={}, model="heuristic").graphs) == 2
    fresh = foxden.ask("download ceria", warm, filters={"beamline": "4b"}, model="heuristic")
    assert len(fresh.download.files) == 1
    assert foxden.narrow(None, beamline="7b2").headline.startswith("Found 3 datasets")
    assert (
        "not applied"
        in foxden.ask("which beamlines are there?", filters={"cycle": 2025}, model="heuristic").text
    )


def test_the_values_of_a_field(node):
    table = foxden.values("energy", keywords="thaumatin")
    assert table.values.tolist() == [[13.1, 2], [12.4, 1]] and table.attrs["without"] == 1


def test_cached_rows_say_when_they_were_fetched_and_that_the_node_is_down(node):
    fresh = foxden.datasets("ceria")
    node.stop()
    answer = foxden.ask("ceria", model="heuristic")
    assert len(answer.table) == 3 and not answer.complete
    assert (
        f"The node is down, so these are cached rows, fetched at {fresh.attrs['fetched_at']}" in answer.text
    )
    with pytest.raises(Unavailable):
        foxden.datasets(refresh=True)
    node.start()
    assert foxden.datasets("ceria").attrs["complete"]


def test_a_publish_that_is_cut_short_counts_its_writes(node, capsys):
    def writes():
        return sum(request.path.endswith("/triples") for request in node.posts)

    done, stop = foxden.process(foxden.datasets(beamline="3b")), threading.Event()
    node.fault = lambda request: stop.set() if writes() == 2 else None  # while the second write is on its way
    with recorder.using(recorder.Recorder(stop=stop)), pytest.raises(Stopped) as stopped:
        foxden.publish(done, yes=True)
    assert stopped.value.processing.writes == "2 of 4 datasets permanently written to the node."
    assert "2 of 4 datasets" in capsys.readouterr().err and len(node.inbox) == 2

    node.fault = lambda request: 503 if writes() > 3 or request.path == "/inbox" else None
    failed = foxden.publish(done, yes=True)
    assert failed.writes.startswith("1 of 2 datasets permanently written to the node; 1 more got no answer")
    assert repr(failed).startswith("Publishing failed for") and failed.writes in repr(failed)
    del node.fault
    assert foxden.publish(done, yes=True).writes == "1 of 1 dataset permanently written to the node."
    assert len(foxden.datasets(derived=True)) == len(node.inbox) == 4
