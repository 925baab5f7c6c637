import asyncio
import json
import os
import sys

import mcp
import pandas as pd
import pytest

from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID
from workbench.serve import limits, mcp_results, mcp_tools
from workbench.tools import foxden, pandawms, registry

JOB = EXAMPLE_JOBS["memory"]


def session(server, work, **options):
    async def run():
        async with mcp.Client(server, **options) as client:
            return await work(client)

    return asyncio.run(run())


def calls(server, *wanted):
    async def work(client):
        return [await client.call_tool(name, arguments) for name, arguments in wanted]

    return session(server, work)


@pytest.fixture
def url(serve):
    return str(serve().base_url.join("/mcp"))


def test_every_tool_answers_within_its_schema_and_labels_stand_ins(url):
    dataset = foxden.datasets().iloc[0]
    examples = {
        "ask": {"question": f"Why did job {JOB} fail?"},
        "docs_search": {"question": "What is PanDA?", "k": 2},
        **{f"pandawms_{name}": {"pandaid": JOB} for name in ("job", "diagnose_job", "log_files", "read_log")},
        **{f"pandawms_{name}": {"taskid": str(TASK_ID)} for name in ("task", "task_jobs")},
        "pandawms_triage": {"taskid": TASK_ID, "logs": 1},
        "pandawms_queue": {"name": "SIM-BOREAL"},
        "pandawms_code": {"number": 1150},
        **{f"pandawms_{name}": {} for name in ("queues", "errors", "codes", "shift", "jobs")},
        **{f"pandawms_{name}": {"queue": "boreal", "hours": 2} for name in ("site", "ticket")},
        "pandawms_log_tail": {"pandaid": JOB, "lines": 5},
        "pandawms_failing_inputs": {"taskid": TASK_ID, "max_requests": 2},
        **{f"foxden_{name}": {} for name in ("datasets", "fields", "list_graphs", "beamlines", "triples")},
        "foxden_find": {"keywords": "thaumatin"},
        "foxden_describe": {"iri": dataset.graph},
        **{f"foxden_{name}": {"did": dataset.did} for name in ("metadata", "files", "parents", "children")},
        "foxden_values": {"field": "detector", "filters": {"beamline": "3a"}},
    }

    async def work(client):
        listed = (await client.list_tools()).tools
        assert all(tool.output_schema and tool.annotations.read_only_hint for tool in listed)
        return {tool.name: await client.call_tool(tool.name, examples[tool.name]) for tool in listed}

    replies = session(url, work)
    assert replies.keys() == examples.keys()
    for name, reply in replies.items():
        text = reply.content[0].text
        assert not reply.is_error, (name, text)
        assert json.loads(text) == reply.structured_content
        assert len(text) <= limits.RESULT_CHARACTERS
        if name not in ("docs_search", "pandawms_code", "pandawms_codes"):
            assert reply.structured_content["simulated"], name
            assert "stand-in" in " ".join(reply.structured_content["notes"]), name
    diagnosis, direct = replies["pandawms_diagnose_job"].structured_content, pandawms.diagnose_job(JOB)
    assert (diagnosis["cause"], diagnosis["evidence"][0]["text"]) == (direct.cause, direct.evidence[0].text)


def test_every_example_job_can_be_diagnosed(url, monitor):
    by_status = {job["jobstatus"]: pandaid for pandaid, job in monitor.jobs.items()}
    jobs = [*EXAMPLE_JOBS.values(), *by_status.values()]
    replies = calls(url, *[("pandawms_diagnose_job", {"pandaid": job}) for job in jobs])
    assert [reply.structured_content["pandaid"] for reply in replies] == jobs


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_command_speaks_stdio(mode):
    command = mcp.StdioServerParameters(
        command=sys.executable, args=["-m", "workbench", "mcp"], env=dict(os.environ)
    )

    async def work(client):
        assert "pandawms_triage" in [tool.name for tool in (await client.list_tools()).tools]
        assert not (await client.call_tool("foxden_beamlines", {})).is_error
        await client.call_tool("ask", {"question": f"Why did job {JOB} fail?", "session_id": "one"})
        return await client.call_tool("ask", {"question": "Which site did it run at?", "session_id": "one"})

    assert str(JOB) in session(command, work, mode=mode).structured_content["text"]


def test_an_older_client_is_served_over_http(url):
    reply = session(url, lambda client: client.call_tool("pandawms_code", {"number": 1150}), mode="legacy")
    assert reply.structured_content["meaning"] == pandawms.code(1150).meaning


def test_pages_add_up_to_the_whole_list(url):
    async def work(client):
        pages, offset = [], 0
        while offset is not None:
            pages.append((await client.call_tool("pandawms_codes", {"offset": offset})).structured_content)
            offset = pages[-1]["next_offset"]
        return pages

    pages = session(url, work)
    assert [row["code"] for page in pages for row in page["rows"]] == list(pandawms.codes()["code"])
    assert {(page["complete"], page["source_complete"]) for page in pages} == {(False, True)}


def test_filters_reach_the_tool(url):
    (reply,) = calls(url, ("foxden_datasets", {"filters": {"beam_energy": ">40", "limit": 2}}))
    table = foxden.datasets(beam_energy=">40", limit=2)
    assert [row["did"] for row in reply.structured_content["rows"]] == list(table["did"])
    assert not reply.structured_content["source_complete"]


def test_no_caller_names_a_file_an_address_or_a_model(url, monitor):
    refused = {
        "no tool": ("pandawms_diagnose_log", {"path": "pilotlog.txt"}),
        "There is no tool": ("foxden_process", {"datasets": "x"}),
        "valid integer": ("pandawms_job", {"pandaid": f"{monitor.url}/job?pandaid={JOB}"}),
        "in the job's log": ("pandawms_read_log", {"pandaid": JOB, "file": "../notes.txt"}),
        "does not belong": ("foxden_datasets", {"filters": {"beamline": "3a"}}),
        "does not offer": ("ask", {"question": "x", "model": "recorded:output/run"}),
    }
    for told, reply in zip(refused, calls(url, *refused.values()), strict=True):
        assert (reply.is_error, told in reply.content[0].text) == (True, True), told
    assert monitor.requests == []


def test_empty_arguments_are_absent_and_unknown_ones_are_ignored_aloud(url, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/a.md").write_text("PanDA is private")
    search, asked, errors, missing = calls(
        url,
        ("docs_search", {"question": "PanDA", "k": None, "folder": str(tmp_path / "private")}),
        (
            "ask",
            {"question": "Download the ceria datasets", "route": "", "model": " ", "allow": ["download"]},
        ),
        ("pandawms_errors", {"hours": "", "queue": ""}),
        ("pandawms_job", {"pandaid": None, "id": JOB}),
    )
    assert "no such argument: folder" in search.structured_content["notes"][0]
    assert "is private" not in search.content[0].text
    assert "no such argument: allow" in asked.structured_content["notes"][0]
    assert "not allowed" in asked.content[0].text
    assert not errors.is_error
    assert missing.is_error and "It takes: pandaid" in missing.content[0].text


def test_an_iri_is_never_fetched(url, monitor):
    address = f"{monitor.url}/graph"
    calls(
        url,
        ("foxden_describe", {"iri": address}),
        ("foxden_triples", {"graph": address}),
        ("foxden_metadata", {"did": address}),
        ("foxden_list_graphs", {"beamline": address}),
    )
    assert monitor.requests == []


def test_a_failure_is_an_error_with_its_cause(url):
    replies = calls(
        url, ("pandawms_job", {"pandaid": 12}), ("ask", {"question": "Why did job 1234567890 fail?"})
    )
    assert all(reply.is_error and "knows no job" in reply.content[0].text for reply in replies)


def test_a_tool_added_later_is_not_offered(monkeypatch):
    before = [offer.name for offer in mcp_tools.from_registry()]
    added = registry.Tool("pandawms.new", pandawms.diagnose_log, "reads", True)
    monkeypatch.setitem(registry._tools, added.name, added)
    assert [offer.name for offer in mcp_tools.from_registry()] == before


def test_descriptions_leave_out_what_is_withheld():
    (search,) = [offer for offer in mcp_tools.from_registry() if offer.name == "docs_search"]
    assert list(search.arguments.model_fields) == ["question", "k"]
    assert "folder:" not in search.description
    assert "wait:" not in search.description


@pytest.mark.parametrize(
    "record",
    [
        {"job": {"diag": "x" * 10**6}},
        {"job": {f"field{n}": n for n in range(50_000)}},
        {"job": {}, "files": [{"lfn": "x" * 100}] * 20_000},
    ],
)
def test_a_huge_record_is_cut_and_says_so(record):
    result = mcp_results.result_of(pandawms.job).of(pandawms.Job(1, record, simulated=True))
    assert len(result.model_dump_json()) <= limits.RESULT_CHARACTERS
    assert result.shortened == [list(record)[-1]]
    assert "stand-in" in result.notes[0]


def test_a_page_of_wide_rows_ends_early_and_masks_keys(monkeypatch):
    monkeypatch.setenv("WORKBENCH_SERVE_TOKEN", "a-token-for-tests")
    page = mcp_results.Table.page(pd.DataFrame({"text": ["a-token-for-tests" + "x" * 10_000] * 100}), 0, 100)
    assert 0 < page.next_offset == len(page.rows) < 100
    assert (page.shortened, page.rows[0]["text"][:8]) == ([], "[masked]")
