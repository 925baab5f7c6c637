"""Queues, error summaries and their maintenance."""

import json
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from workbench.demo.monitor import story
from workbench.demo.services import Response
from workbench.errors import FormatError, NotFound, Throttled
from workbench.tools import cache, pandawms
from workbench.tools.pandawms.api import error_reports
from workbench.tools.pandawms.maintenance import maintain

SAMPLE = Path(__file__).parents[1] / "formats" / "panda" / "report-v1.json"


def serve_errors(monitor, counts, an_hour_before=()):
    windows = {str(story.NOW): counts, str(story.NOW - timedelta(minutes=90)): dict(an_hour_before)}
    rows = [
        {"piloterrorcode": code, "endtime": end}
        for end, errors in windows.items()
        for code, number in errors.items()
        for _ in range(number)
    ]
    job = {"jobstatus": "failed", "computingsite": "A", "wn": "n1"}
    monitor.jobs = {n: {**job, "pandaid": n, **row} for n, row in enumerate(rows, 1)}


def age(path, seconds):
    entry = json.loads(path.read_text())
    path.write_text(json.dumps({**entry, "saved": entry["saved"] - seconds}))


def test_a_queue_has_its_reason_and_its_limits_with_units():
    found = pandawms.queue("sim-boreal")
    assert (found.name, found.status) == ("SIM-BOREAL", "test")
    assert found.limits["maxinputsize"]["value"] is None
    assert all(part in str(found) for part in ("stage-out", "172,800 s (48 h)", "2,000 MB each"))


def test_a_misspelt_queue_gets_suggestions():
    with pytest.raises(NotFound, match="Did you mean SIM-BOREAL"):
        pandawms.queue("SIM-BORAEL")


def test_queues_come_from_the_monitor_when_cric_fails_or_is_not_set(monitor, monkeypatch):
    respond = monitor.respond
    monitor.respond = lambda request: (
        Response("no", 403) if "pandaqueue" in request.path else respond(request)
    )
    assert "monitor's copy" in pandawms.queues().notes[0]
    monkeypatch.delenv("WORKBENCH_CRIC_URL")
    found = pandawms.queues()
    assert (len(found.table), found.notes) == (5, [])


def test_errors_state_their_window_and_name_the_node_within_a_queue(monitor):
    serve_errors(monitor, {1137: 3, 1399: 1})
    found = pandawms.errors(3, queue="A")
    assert found.table[["code", "count", "top_node"]].values.tolist() == [
        [1137, 3, "n1 (3 of 3; 100% of other errors)"],
        [1399, 1, "n1 (1 of 1; 100% of other errors)"],
    ]
    assert "the 3 h before" in str(found) and "not rates" in str(found)
    with pytest.raises(NotFound, match="no queue 'NOWHERE'"):
        pandawms.errors(3, queue="NOWHERE")


@pytest.mark.parametrize(("limits", "total", "complete"), [((2, 20), 5, True), ((2, 4), 4, False)])
def test_a_cut_summary_is_asked_for_again_or_flagged(monitor, monkeypatch, limits, total, complete):
    serve_errors(monitor, {1137: 5})
    monkeypatch.setattr(error_reports, "LIMITS", limits)
    found = pandawms.errors()
    assert (found.table["count"].sum(), found.complete) == (total, complete)


def test_each_report_is_refreshed_on_its_own_period_and_shows_what_changed(monitor):
    serve_errors(monitor, {1137: 10, 1305: 50})
    assert [hours for hours, _ in maintain(cache_dir="kept", once=True)] == [1, 3, 6, 12, 24]
    serve_errors(monitor, {1137: 90, 1305: 52, 1150: 4}, an_hour_before={1137: 10, 1305: 50})
    for path in Path("kept").iterdir():
        age(path, 1000)
    refreshed = dict(maintain(cache_dir="kept", once=True))
    assert list(refreshed) == [1, 3]
    assert list(refreshed[1].table["trend"]) == ["growing", "steady", "new"]


def test_a_trend_is_against_the_window_before_and_not_the_last_refresh(monitor):
    serve_errors(monitor, {1137: 55}, an_hour_before={1137: 34})
    for _ in range(2):
        row = dict(maintain(cache_dir="kept", once=True, force=True))[1].table.iloc[0]
        assert (row["count"], row["previous"], row["trend"]) == (55, 34, "growing")
    assert pandawms.errors(1, "A").table["trend"][0] == "growing"


def test_errors_uses_a_report_only_while_it_is_fresh(monitor):
    serve_errors(monitor, {1137: 10})
    list(maintain(cache_dir="kept", once=True))
    serve_errors(monitor, {1137: 20})
    assert pandawms.errors(1).table["count"][0] == 10
    age(next(Path("kept").glob("errors-1h-*")), 1000)
    assert pandawms.errors(1).table["count"][0] == 20


def test_a_failed_refresh_keeps_the_old_report(monitor, no_pauses):
    serve_errors(monitor, {1137: 10})
    list(maintain(cache_dir="kept", once=True))
    monitor.requests_allowed = 0
    assert all(isinstance(outcome, Throttled) for _, outcome in maintain(None, "kept", once=True, force=True))
    assert pandawms.errors(24).table["count"][0] == 10


def test_only_its_own_stale_files_are_pruned(monitor):
    serve_errors(monitor, {})
    Path("kept").mkdir()
    ours, lookalike, other = (
        Path("kept", name) for name in (f"errors-1h-{'a' * 16}.json", f"errors-3h-{'a' * 16}.json", "x.json")
    )
    for path, text in [(ours, SAMPLE.read_text()), (lookalike, "{}"), (other, SAMPLE.read_text())]:
        path.write_text(text.replace("1767607200.0", "1.0"))
        os.utime(path, (1, 1))
    list(maintain(cache_dir="kept", once=True))
    assert [path.exists() for path in (ours, lookalike, other)] == [False, True, True]


def test_maintenance_ends_with_its_process_even_one_that_nobody_has_reaped(monitor):
    serve_errors(monitor, {})
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
    ) as child:
        running = maintain(child.pid, "kept")
        assert [next(running)[0] for _ in range(5)] == [1, 3, 6, 12, 24]
        child.stdin.close()
        assert list(running) == []


def test_a_stored_report_opens_and_a_later_one_is_refused():
    assert error_reports.as_listing(cache.load(SAMPLE)[0], []).table["trend"][0] == "growing"
    Path("later.json").write_text(SAMPLE.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(FormatError, match="later release"):
        cache.load(Path("later.json"))


def test_the_busiest_queue_is_not_named_for_an_error_that_is_everywhere():
    places = pandawms.errors(24).table.set_index("code")["top_queue"]
    assert places[1137].startswith("SIM-BOREAL (645 of 645") and places[1235] == "spread over 5"
