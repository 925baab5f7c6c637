import json
import os
import urllib.request

import httpx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.server import closed_url
from workbench.demo.node import sample, store
from workbench.errors import AccessDenied, ConfigurationError, NotFound, Unavailable, UsageError
from workbench.tools import foxden
from workbench.tools.foxden import health
from workbench.tools.foxden.node import names
from workbench.tools.registry import tools

TOTAL = 31


def samples(table):
    return sorted(table["sample_name"])


def graphs_of(*dids, **fields):
    return {store.graph_of(did): store.ingest({"did": did, **fields}) for did in dids}


def test_one_typed_row_for_each_dataset(node):
    table = foxden.datasets().set_index("sample_name")
    assert len(table) == TOTAL
    assert {record["did"] for record in sample.records()} < set(table["did"])
    assert [str(table[name].dtype) for name in ("beam_energy", "in_situ", "observations")] == [
        "float64",
        "boolean",
        "int64",
    ]
    assert table.loc["LaB6", "date"] == pd.Timestamp("2025-02-12T09:30Z")
    assert table.loc["vo2-film", ["beam_energy", "beam_energy_original"]].tolist() == [5.465, "5465 eV"]
    assert table.loc["vo2-film", "technique"] == "single_crystal_diffraction"
    assert table.loc["glassy-carbon", "beamline"] == "3a, 3b"
    assert table.loc["silicon-std", ["btr", "observations"]].tolist() == ["btr300", 2]
    assert table.attrs["complete"]


def test_everything_is_found_where_the_search_is_capped(serve):
    dids = [f"/beamline={n % 3}a/btr=b/cycle=2025-1/sample_name=s{n}" for n in range(240)]
    node = serve(graphs_of(*dids, sample_common_name="quartz"))
    assert (
        len(foxden.find("quartz")) == len(foxden.datasets("quartz")) == len(foxden.triples(o="quartz")) == 240
    )
    assert len(foxden.describe("quartz")) == 240
    assert len(node.requests) == 1 + 3
    searches = [httpx.get(f"{node.url}/sparql?search=quartz").json()["results"]["bindings"] for _ in range(2)]
    assert [len(found) for found in searches] == [100, 100]
    assert searches[0] != searches[1]


def test_a_graph_that_only_the_capped_route_reaches_is_called_incomplete(serve, capsys):
    did = "/beamline=3b,3a/btr=b/cycle=2025-1/sample_name=big"
    graphs = graphs_of(did, technique="SAXS")
    graphs[store.graph_of(did)] += [store.binding(f"urn:{n}", "urn:p", "urn:o", "uri") for n in range(400)]
    node = serve(graphs)
    table = foxden.datasets(technique="SAXS")
    assert len(table) == 1
    assert not table.attrs["complete"]
    assert "may be incomplete" in capsys.readouterr().err
    assert "May be incomplete" in repr(foxden.download(table))
    assert not foxden.process(table, yes=True).ok
    assert not node.posts


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"keywords": "ti6al4v"}, ["ti64-bar-1", "ti64-bar-2"]),
        ({"keywords": "Silicon Standards"}, ["silicon-std", "srm-640"]),
        ({"keywords": ["ceria", "varga"]}, ["CeO2", "ceo2-calib"]),
        ({"keywords": [["ferritin", "trypsin"]]}, ["ferritin-sec", "trypsin-soak"]),
        ({"keywords": "alpha-RuCl3"}, ["α-RuCl3"]),
        ({"keywords": "chess"}, []),
        ({"btr": "btr42"}, []),
        ({"beamline": "ID7B2", "pressure": ">1.5 kbar"}, ["myoglobin-hp"]),
        ({"beamline": "3A", "technique": "SAXS"}, ["glassy-carbon"]),
        ({"technique": "Tomography", "cycle": {"not": "2025-1"}}, ["ss316l-strut"]),
        ({"beam_energy": (22, 24)}, ["LaB6", "srm-640", "α-RuCl3", "β-RuCl3"]),
        ({"beamEnergy": "5000..9900 eV"}, ["ferritin-sec", "vo2-film"]),
        ({"energy": [33, {">": 80}]}, ["BaTiO₃ 20µm", "ceo2-calib", "in718-notch"]),
        ({"date": "2025-06-15"}, ["CeO2"]),
        ({"date": {"<=": "2024-10"}, "in_situ": False}, ["CeO2"]),
        ({"sample_name": {"==": "ceo2-calib"}}, ["ceo2-calib"]),
        ({"beamline": "3a", "beam_energy": {"exists": False}}, ["ss304-pipe"]),
        ({"beamline": "id3a", "exclude": ["thaumatin", {"cycle": "2025-3"}]}, ["trypsin-soak"]),
        ({"any_of": [{"pressure": 350}, {"keywords": "LaB6"}]}, ["LaB6", "myoglobin-hp"]),
        ({"sort_by": "-beam_energy", "limit": 1}, ["ceo2-calib", "in718-notch"]),
    ],
)
def test_filters(node, filters, expected):
    assert samples(foxden.datasets(**filters)) == expected


def test_records_that_cannot_be_compared_are_counted(node, capsys):
    assert foxden.datasets(beam_energy=">70").attrs["not_compared"] == 4
    assert foxden.datasets(beamline="4b", beam_energy=">70").attrs["not_compared"] == 1
    assert "1 dataset(s) could not be compared" in capsys.readouterr().err
    assert not foxden.datasets(limit=2).attrs["complete"]


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"colour": "red"}, "no field called 'colour'.*beam_energy"),
        ({"beam_energy": ">5 MPa"}, "cannot be compared"),
        ({"beam_energy": {"about": 5}}, "no operator"),
        ({"pi": {">": "A"}}, "is text"),
        ({"limit": 0}, "above 0"),
    ],
)
def test_a_bad_filter_is_refused_and_never_widens_the_answer(node, filters, message):
    with pytest.raises(UsageError, match=message):
        foxden.datasets(**filters)


def test_the_go_agents_calls_keep_their_columns(node):
    found = foxden.find("thauma", beamline="ID3A")
    assert list(found.columns) == ["graph", "beamline", "sample", "matched_by"]
    assert found.set_index("sample").loc["puck7-pin3", "matched_by"] == "sample_common_name"
    assert len(foxden.find("cycle")) == 0
    assert set(foxden.find("3a")["beamline"]) == {"3a", "3b,3a"}
    assert list(foxden.list_graphs().columns) == ["graph", "beamline", "sample"]
    assert len(foxden.list_graphs()) == TOTAL
    assert foxden.list_graphs("3a", "cu, laminate")["sample"].tolist() == ["Cu/Nb laminate"]
    assert foxden.triples(p="chess:pressure", beamline="7b2")[["o"]].to_numpy().tolist() == [["150"], ["350"]]
    assert list(foxden.describe(f"{store.BASE}sensor/id1-area").columns) == list("spog")
    lines = foxden.beamlines()
    assert list(lines.columns) == ["beamline", "title", "type"]
    assert {"2b", "7b2"} < set(lines["beamline"])
    assert not any(request.path.endswith("/datasets") for request in node.requests)


def test_no_match_refusal_and_a_node_that_is_down_differ(node, monkeypatch):
    assert foxden.datasets("graphene").empty
    with pytest.raises(NotFound):
        foxden.metadata("/beamline=3a/btr=none")
    node.fault = lambda request: 403
    with pytest.raises(AccessDenied, match="FABRIC_AUTH_TOKEN"):
        foxden.datasets(refresh=True)
    for status in (404, 500):
        node.fault = lambda request, status=status: status if "/4b/" in request.path else None
        with pytest.raises(Unavailable):
            foxden.datasets(refresh=True)
    monkeypatch.setenv("WORKBENCH_FOXDEN_DATA_URL", closed_url())
    with pytest.raises(Unavailable, match="node is down"):
        foxden.datasets()
    assert [check.status for check in health.checks()] == ["failed", "ok", "ok"]
    monkeypatch.delenv("WORKBENCH_FOXDEN_DATA_URL")
    with pytest.raises(ConfigurationError, match="WORKBENCH_FOXDEN_DATA_URL"):
        foxden.datasets()


def test_beamlines_say_when_the_catalog_service_is_down(node):
    node.fault = lambda request: 502 if "catalog" in request.path else None
    table = foxden.beamlines()
    assert not table.attrs["complete"]
    assert "3a" in set(table["beamline"])


def test_the_catalogue_is_kept_for_a_short_time_and_for_each_node(serve, monkeypatch):
    node = serve()
    changed = foxden.datasets()
    changed.loc[0, "sample_name"] = "spoilt"
    asked = len(node.requests)
    assert foxden.datasets("spoilt").empty
    assert "spoilt" not in samples(foxden.datasets())
    assert len(node.requests) == asked
    with open("config.yaml", "w") as file:
        file.write("fabric_node:\nagent:\n  schema_ttl_seconds: 0.000001\n")
    foxden.datasets()
    assert len(node.requests) == 2 * asked
    os.remove("config.yaml")
    serve({})
    assert "lists no graphs" in foxden.datasets().attrs["notes"][0]


def test_metadata_of_one_dataset(node):
    dataset = foxden.metadata(foxden.datasets("licoo2")["did"][0])
    assert len(dataset.triples) > 100
    assert dataset.observations["value"].tolist()[:2] == [14.05, 14.068]
    assert dataset.raw_data == "/stand-in/raw/2025-1/btr310/13"
    assert "stand-in" in repr(dataset)


def test_every_query_is_offered_to_the_agent_in_few_words():
    offered = [tool for tool in tools() if tool.name.startswith("foxden.")]
    reads = {tool.name.removeprefix("foxden.") for tool in offered if tool.effect == "reads"}
    assert reads == {
        "datasets",
        "fields",
        "find",
        "list_graphs",
        "triples",
        "describe",
        "beamlines",
        "metadata",
        *("values", "files", "fetch", "preview", "parents", "children"),
    }
    assert sum(len(tool.usage) + len(tool.summary) for tool in offered if tool.main) <= 900


@given(st.text(min_size=1), st.text(min_size=1))
def test_file_names_are_safe_and_distinct(first, second):
    stems = [names.file_stem(f"/beamline=3a/sample_name={name}") for name in (first, second)]
    assert (stems[0].lower() == stems[1].lower()) == (first == second)
    assert all(
        stem.replace("-", "").replace("_", "").isalnum() and stem.isascii() and len(stem) < 120
        for stem in stems
    )


def test_the_stand_in_drops_a_badly_escaped_parameter_as_a_node_does(node):
    def count(query):
        with urllib.request.urlopen(f"{node.url}/beamlines/3a/sparql{query}") as reply:
            return len(json.load(reply)["results"]["bindings"] or [])

    assert count("?o=50%25") == 0 < count("?o=50%") == count("")


def test_the_stand_in_writes_dates_and_numbers_as_a_node_does():
    assert store.ingest({"did": "/beamline=3a/x=y", "beam_energy": 30.0})[-1]["o"]["value"] == "30"
    assert (
        store.ingest({"did": "/beamline=3a/x=y", "date": 86400})[-1]["o"]["value"] == "1970-01-02T00:00:00Z"
    )
