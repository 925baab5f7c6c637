"""A site, a shift, a ticket and the filtered lists."""

import json
from datetime import timedelta

import pandas as pd
import pytest

from workbench.calls import codec
from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID, story
from workbench.errors import NotFound, UsageError
from workbench.tools import pandawms
from workbench.tools.pandawms.monitor import joblist


def serve(monitor, *groups):
    """Each group is (task, queue, jobs, failures, code, hours ago). A and B are the queues of the site AB."""
    rows = []
    for taskid, queue, total, failures, code, ago in groups:
        for n in range(total):
            failed = n * failures // total != (n + 1) * failures // total
            end = story.NOW - timedelta(hours=ago, minutes=1 + 58 * n / total)
            state = {"jobstatus": "failed", "piloterrorcode": code} if failed else {"jobstatus": "finished"}
            place = {"computingsite": queue, "wn": f"n{n % 7}.example"}
            rows.append({"jeditaskid": taskid, "endtime": f"{end:%Y-%m-%d %H:%M:%S}", **state, **place})
    monitor.jobs = {n: {"pandaid": n, **row} for n, row in enumerate(rows, 1)}
    monitor.queues = {name: {"status": "online", "atlas_site": "AB" * (name < "C")} for name in "ABC"}


def test_the_demo_site_has_its_onset_and_its_blame(monitor):
    found = pandawms.site("boreal", 24)
    main = found.errors.iloc[0]
    assert (found.name, main["error"], main["trend"]) == (story.BAD_QUEUE, "pilot:1137", "new")
    assert main["began"].floor("15min") == pd.Timestamp(story.OUTAGE, tz="UTC")
    blame = {TASK_ID: "site", story.SOUND_TASK_ID: "site", story.BROKEN_TASK_ID: "task"}
    assert dict(found.tasks[["taskid", "blame"]].values) == blame
    assert found.errors["failed"].sum() == found.failed and len(monitor.requests) <= 10


def test_a_shift_names_the_queue_the_node_and_the_task_and_nothing_else():
    for hours in (1, 24):
        found = pandawms.shift(hours)
        assert set(found.suspects["value"]) == {story.BAD_QUEUE, story.BAD_NODE, str(story.BROKEN_TASK_ID)}
    handover = found.to_markdown()
    assert all(f"/job?pandaid={job}>" in handover for job in found.suspects["example_pandaid"])
    assert "test jobs fail in stage-out" in handover and len(found.plot().axes) == 3


def test_a_ticket_quotes_the_log_and_leaves_out_a_tasks_own_failures():
    found = pandawms.ticket("caldera")
    assert found.title == "SIM-CALDERA: jobs fail with pilot:1377"
    assert story.BAD_NODE in found.markdown and "CVMFS is not alive" in found.markdown


@pytest.mark.parametrize("hours", [1, 12])
def test_a_healthy_site_gets_no_ticket(hours):
    assert not pandawms.ticket("atoll", hours).warranted


@pytest.mark.parametrize(("failures", "blame"), [(12, "usual"), (50, "site")])
def test_a_rare_error_needs_stronger_evidence(monitor, failures, blame):
    serve(monitor, *[(task, "A", 999, failures, 1099, 0) for task in (1, 2)], (1, "C", 999, 0, 0, 0))
    assert pandawms.site("A", 1).tasks.set_index("taskid").loc[1, "blame"] == blame


@pytest.mark.parametrize(
    ("others_here", "own_elsewhere", "blame"),
    [(80, 1, "site"), (1, 80, "task"), (1, 1, "both"), (80, 80, "everywhere")],
)
def test_whose_fault(monitor, others_here, own_elsewhere, blame):
    serve(
        monitor,
        (1, "A", 100, 81, 1099, 0),
        (2, "B", 100, others_here, 1099, 0),
        (1, "C", 100, own_elsewhere, 1099, 0),
    )
    found = pandawms.site("ab", 1)
    assert (found.name, list(found.queues["queue"]), found.tasks["blame"][0]) == ("AB", ["A", "B"], blame)
    assert (len(found.site_errors) > 0) == (blame in ("site", "both"))


def test_many_tasks_take_few_requests_and_the_unread_ones_say_so(monitor):
    serve(monitor, *[(task, "A", 30, 25, 1099, 0) for task in range(1, 21)])
    found = pandawms.site("A", 1)
    assert len(monitor.requests) <= 10 and set(found.tasks["blame"]) == {"site"}
    assert "elsewhere were not read" in found.tasks["why"].iloc[-1]


def test_change_is_judged_by_rate(monitor):
    serve(
        monitor,
        *[(1, "A", 1000, 100, 1099, 0), (1, "A", 1000, 200, 1137, 0), (1, "A", 1000, 30, 1150, 0)],
        *[(1, "A", 300, 30, 1099, 1), (1, "A", 300, 15, 1137, 1), (1, "A", 300, 40, 1235, 1)],
    )
    trends = pandawms.shift(1).errors.set_index("code")["trend"].to_dict()
    assert trends == {1137: "growing", 1099: "steady", 1150: "new", 1235: "stopped"}


@pytest.mark.parametrize("ceiling", ["limit", "server"])
def test_a_list_that_was_cut_off_is_never_complete(monitor, monkeypatch, ceiling):
    serve(monitor, (1, "A", 1500, 300, 1099, 0))
    if ceiling == "limit":
        monkeypatch.setattr(joblist, "WINDOW_LIMIT", 700)
    else:
        monitor.most_rows = 1000
    found = pandawms.site("A", 1)
    assert not found.complete and found.rate_before is None and "INCOMPLETE" in str(found)


def test_no_jobs_is_not_health_and_a_wrong_name_is_not_no_jobs(monitor):
    serve(monitor, (1, "A", 10, 0, 0, 0))
    assert "cannot be told" in str(pandawms.site("C")) and not pandawms.ticket("C").warranted
    assert "Nothing points" in pandawms.site("A").summary
    with pytest.raises(NotFound):
        pandawms.site("NOWHERE")
    monitor.jobs = {}
    assert json.dumps(pandawms.shift().to_dict(), allow_nan=False) and "No job ended" in str(pandawms.shift())


def test_lists_pass_every_filter(monitor):
    since = str(story.NOW - timedelta(hours=6))
    wanted = {n for n, job in monitor.jobs.items() if job["wn"] == story.BAD_NODE and job["endtime"] >= since}
    assert (
        set(pandawms.jobs("caldera", status="Failed", code=1377, node="wn017", hours=6).table["pandaid"])
        == wanted
    )
    assert set(pandawms.jobs(taskid=TASK_ID, code=100).table["error"]) == {"jobdispatcher:100"}
    with pytest.raises(UsageError, match="not a job state"):
        pandawms.jobs(status="broken")


def test_the_tail_is_the_end_of_the_log():
    whole = pandawms.read_log(EXAMPLE_JOBS["crash"], "payload.stdout").table
    tail = pandawms.log_tail(EXAMPLE_JOBS["crash"], "payload.stdout", 3).table
    assert tail.values.tolist() == whole.tail(3).values.tolist()


def test_failing_inputs_are_those_that_never_succeeded_within_the_requests_allowed(monitor):
    few = pandawms.failing_inputs(TASK_ID, 2)
    assert not few.complete and sum(request.path == "/job" for request in monitor.requests) == 2
    jobs = story.jobs()
    names = [
        {story.input_files(job)[0]["lfn"] for job in jobs if job["jobstatus"] == s}
        for s in ("failed", "finished")
    ]
    found = pandawms.failing_inputs(TASK_ID)
    assert found.complete and set(found.table["lfn"]) == names[0] - names[1]


def test_the_reports_survive_a_recording():
    for result in (pandawms.shift(1), pandawms.site("boreal", 2), pandawms.ticket("caldera", 2)):
        replayed = codec.decode(json.loads(json.dumps(codec.encode(result))))
        assert json.dumps(replayed.to_dict(), allow_nan=False) == json.dumps(result.to_dict())
        assert str(replayed) == str(result) and "Simulated" in replayed.to_html()
