"""FOXDEN's own search as the source of datasets."""

import base64
import json
from pathlib import Path

import pytest

from workbench.demo.services import Response
from workbench.errors import AccessDenied, ConfigurationError, NotFound, UsageError
from workbench.tools import foxden
from workbench.tools.foxden import health

LAB6 = "/beamline=id1/btr=btr310/cycle=2025-1/sample_name=LaB6"


def test_both_sources_give_the_same_datasets(node, services, monkeypatch):
    queries = [{"keywords": "ceria"}, {"beam_energy": "5..30"}, {"beamline": "FMB"}, {"date": ">2025-06-12"}]
    queries += [{"detector": "pilatus", "in_situ": True}, {"data_location_raw": {"exists": True}}]
    on_node = [sorted(foxden.datasets(**query)["did"]) for query in queries]
    assert all(on_node) and not services.requests
    monkeypatch.setenv("WORKBENCH_FOXDEN_SOURCE", "FOXDEN")
    assert [sorted(foxden.datasets(**query)["did"]) for query in queries] == on_node
    answer = foxden.ask("the latest ceria scan", model="heuristic")
    assert answer.headline == "Found 1 dataset, of 30 in FOXDEN." and answer.stand_in
    assert list(answer.table["cycle"]) == ["2025-2"]
    assert (
        foxden.metadata(foxden.datasets("agbeh")["did"][0]).raw_data == "/stand-in/raw/2025-1/sorensen-2291-a"
    )
    assert dict(foxden.beamlines()[["beamline", "title"]].values)["4b"] == "QM2"
    with pytest.raises(UsageError, match="Only a FabricNode"):
        foxden.triples()


def test_every_page_is_read_and_a_shortfall_is_told(services, monkeypatch):
    def short_pages(request, response):
        return Response.json((json.loads(response.body) or [])[:7]) if request.path == "/search" else response

    services.alter = short_pages
    table = foxden.datasets()
    assert len(table) == 30 and table.attrs["complete"]
    first = Response.json(services.records[:7])
    services.alter = lambda request, response: first if request.path == "/search" else response
    table = foxden.datasets(refresh=True)
    assert len(table) == 7 and not table.attrs["complete"] and "counts 30" in table.attrs["notes"][0]


def test_uneven_records_are_read_and_a_new_one_shows_at_once(services):
    assert foxden.datasets("quartz").empty
    services.records += [
        {
            "did": "plain-name",
            "sample_name": "quartz",
            "date": "soon",
            "stage": {"xPosition": 4, "unused": None},
        },
        {
            "did": "/beamline=2a/btr=b/cycle=2026-1/sample_name=quartz",
            "date": 1e30,
            "beam_energy": ["7.1 keV", 9],
        },
    ]
    assert len(foxden.datasets("quartz")) == 2
    assert list(foxden.datasets(stage_x_position=">3")["did"]) == ["plain-name"]
    assert foxden.ask("quartz at PIPOXS below 8 keV", model="heuristic").graphs == [
        services.records[-1]["did"]
    ]
    done = foxden.process(
        foxden.datasets("quartz"), lambda dataset: dataset.metadata["sample_name"], yes=True
    )
    assert [result.result for result in done.results] == ["quartz"] * 2 and "only reads" in repr(done)
    with pytest.raises(UsageError, match="only reads"):
        foxden.publish(done, yes=True)
    assert len(foxden.download(foxden.datasets("quartz")).files) == 2
    assert {request.path for request in services.requests} == {"/search", "/count"}


def test_the_clients_own_files_are_used_and_the_token_is_read_afresh(services, monkeypatch, tmp_path):
    for name in [*services.settings, "FOXDEN_CONFIG"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    config = f"\ufeffServices:\r\n  MetaDataURL: {services.url}/\r\n  DataManagementUrl: {services.url}\r\nAuthz:\r\n"
    Path(".foxden.yaml").write_text(config, "utf-8")
    with pytest.raises(AccessDenied, match=r"no token in ~/\.foxden\.read\.token.*foxden token create read"):
        foxden.datasets()
    expired = f"head.{base64.urlsafe_b64encode(json.dumps({'exp': 86400}).encode()).decode()}.signature"
    Path(".foxden.read.token").write_text(expired)
    with pytest.raises(AccessDenied, match="expired at 1970-01-02") as refusal:
        foxden.datasets()
    assert expired not in str(refusal.value)
    assert [check.status for check in health.checks()] == ["failed", "ok", "missing"]
    Path(".foxden.read.token").write_text(f"{services.token}\n")
    assert len(foxden.files(LAB6)) == 2
    assert [check.status for check in health.checks()] == ["ok", "ok", "missing"]
    services.token = "another"
    Path("other").write_text("another")
    assert "refuses access" in foxden.datasets().attrs["notes"][0]
    for name, value in [("FOXDEN_READ_TOKEN", "another"), ("FOXDEN_TOKEN", "other")]:
        monkeypatch.setenv(name, value)
        assert foxden.datasets(refresh=True).attrs["complete"]
    monkeypatch.setenv("WORKBENCH_FOXDEN_METADATA_URL", services.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(ConfigurationError, match="WORKBENCH_FOXDEN_FILES_URL"):
        foxden.files(LAB6)  # the file names another FOXDEN


def test_parents_and_children(services):
    (child,) = foxden.children(LAB6).itertuples()
    assert (child.did, child.known_from) == (f"{LAB6}/datatier=derived", "provenance, metadata")
    assert list(foxden.parents(child.did)["did"]) == [LAB6]
    assert foxden.parents(LAB6).empty and foxden.parents(LAB6).attrs["complete"]
    with pytest.raises(NotFound):
        foxden.children("/beamline=3a/btr=none")
    services.alter = lambda request, response: Response("", 503) if request.method == "GET" else response
    table = foxden.children(LAB6)
    assert list(table["known_from"]) == ["metadata"] and not table.attrs["complete"]
