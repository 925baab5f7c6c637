"""Triage: complete lists, clusters that add up, and suspects that deserve it."""

import random

import pytest

from tests.pandawms.samples import serve_task
from workbench.demo.monitor import TASK_ID, story
from workbench.tools import pandawms
from workbench.tools.pandawms.failures.clusters import template
from workbench.tools.pandawms.failures.suspects import wilson
from workbench.tools.pandawms.monitor import joblist


def suspects_when(monitor, rate, seed=1):
    """The suspects among 3,000 jobs that each fail with the chance `rate(job)`. Queue A has most of them."""
    chance, rows = random.Random(seed), []
    for _ in range(3000):
        job = {
            "computingsite": chance.choices("ABCD", [14, 2, 2, 2])[0],
            "wn": f"node{chance.randrange(12)}",
            "minute": chance.randrange(1440),
        }
        job["atlasrelease"] = "new" if job["computingsite"] == "B" or chance.random() < 0.3 else "old"
        rows.append({**job, "piloterrorcode": 1305 * (chance.random() < rate(job))})
    serve_task(monitor, rows)
    return [(row.field, row.value) for row in pandawms.triage(5).suspects.itertuples()]


def test_the_simulated_story_is_found(monitor):
    found = pandawms.triage(TASK_ID)
    assert len(monitor.requests) == 3
    assert list(found.suspects["value"]) == [story.BAD_QUEUE, story.BAD_NODE]
    assert abs(found.suspects["since"][0].tz_localize(None) - story.OUTAGE).total_seconds() < 1800
    assert found.clusters["count"].sum() == found.job_counts["failed"]
    assert list(found.clusters["code"][:2]) == [1137, 1377]
    assert found.inputs["still_failing"] == found.task.files["failed"]
    assert found.timeline()["failed"].sum() == found.job_counts["failed"]
    assert found.clusters["still_failing"].sum() == found.inputs["still_failing"]
    assert "37 still failing (20 in cluster 3, " in str(found)
    assert "5.6% of the jobs outside both suspects" in str(found)
    assert "wn017" in found.plot().axes[2].get_yticklabels()[1].get_text()
    assert found.plot("queues")._repr_png_().startswith(b"\x89PNG")  # so it shows without pyplot


def test_logs_are_read_on_request_and_quoted_in_the_ticket():
    found = pandawms.triage(TASK_ID, logs=2)
    assert [d.pandaid in found.pandaids(3) for d in found.diagnoses[3]] == [True, True]
    assert "Caught signal 11" in found.to_markdown()
    assert [first.pandaid for first, _ in found.diagnoses.values()] == list(found.clusters["example_pandaid"])


@pytest.mark.parametrize("seed", range(4))
def test_a_busy_queue_is_not_blamed_for_being_busy(monitor, seed):
    assert suspects_when(monitor, lambda job: 0.2, seed) == []


def test_a_bad_queue_does_not_incriminate_its_nodes_or_its_release(monitor):
    found = suspects_when(monitor, lambda job: 0.7 if job["computingsite"] == "B" else 0.05)
    assert found == [("computingsite", "B")]


def test_a_bad_node_does_not_incriminate_its_queue_or_its_namesakes(monitor):
    found = suspects_when(
        monitor, lambda job: 1 if (job["computingsite"], job["wn"]) == ("C", "node3") else 0.03
    )
    assert found == [("wn", "node3")]


def test_a_bad_release_is_named(monitor):
    assert suspects_when(monitor, lambda job: 0.5 if job["atlasrelease"] == "new" else 0.05) == [
        ("atlasrelease", "new")
    ]


def test_an_onset_everywhere_is_dated_and_hides_no_queue(monitor):
    found = suspects_when(
        monitor, lambda job: 0.8 if job["minute"] >= 900 else 0.4 if job["computingsite"] == "D" else 0.02
    )
    assert [field for field, _ in found] == ["onset", "computingsite"]
    assert "2026-01-05T14:50" < found[0][1] < "2026-01-05T15:10"


def test_an_outage_that_is_over_is_dated_at_both_ends(monitor):
    suspects_when(
        monitor, lambda job: 0.9 if job["computingsite"] == "B" and 480 < job["minute"] < 840 else 0.03
    )
    found = pandawms.triage(5)
    (suspect,) = found.to_dict()["suspects"]
    assert "07:30" < suspect["since"][11:] < "08:30" and "13:30" < suspect["until"][11:] < "14:30"
    assert "The rate fell after" in str(found)


def test_a_queue_with_most_of_a_cluster_is_shown_with_its_share_of_all_jobs(monitor):
    rows = [
        {"computingsite": "A" if n < 95 else "B", "piloterrorcode": 1305 * (n % 5 == 0)} for n in range(100)
    ]
    serve_task(monitor, rows)
    assert list(pandawms.triage(5).clusters["where"]) == ["A (95% of these; it ran 95% of all jobs)"]


def test_a_capped_list_does_not_incriminate_the_queue_whose_successes_were_cut_off(monitor):
    monitor.most_rows = 400
    assert suspects_when(monitor, lambda job: 0.15) == []
    found = pandawms.triage(5)
    assert (found.complete, found.inputs["exact"], found.rates()["jobs"].sum()) == (False, False, 400)


def test_missing_fields_invent_neither_retries_nor_suspects(monitor):
    bad = {"computingsite": "B", "wn": "b1", "piloterrorcode": 1305}
    rows = [bad] * 40 + [{**bad, "computingsite": None}] * 20 + [{"wn": "a1"}] * 300 + [{"attemptnr": None}]
    serve_task(monitor, [{**row, "minute": 0} for row in rows])
    found = pandawms.triage(5)
    assert found.inputs == {"recovered": 0, "retrying": 0, "still_failing": 60, "exact": False}
    assert list(found.suspects["value"]) == ["B"]
    assert found.to_dict()["clusters"][0]["still_failing"] is None


def test_an_input_counts_in_the_cluster_of_its_last_failure(monitor):
    chains = {"a": [1137, 1137, 0], "b": [1137, 1305], "c": [0]}
    rows = [
        {"jobname": name, "attemptnr": attempt, "piloterrorcode": code}
        for name, codes in chains.items()
        for attempt, code in enumerate(codes, 1)
    ]
    serve_task(monitor, rows)
    table = pandawms.triage(5).clusters
    assert table[["code", "count", "still_failing"]].values.tolist() == [[1137, 3, 0], [1305, 1, 1]]


def test_the_interval_is_wilsons():
    from scipy.stats import binomtest

    assert wilson(7, 40) == pytest.approx(tuple(binomtest(7, 40).proportion_ci(method="wilson")))


def test_clusters_add_up_with_hours_summed_and_the_unexplained_counted(monitor):
    moved = [
        {
            "piloterrorcode": 1099,
            "piloterrordiag": f"no root://se{n}.example/f{n} for mc:A.{n}.root",
            "durationsec": 1800,
            "actualcorecount": 8,
        }
        for n in range(3)
    ]
    timed = {"jobstatus": "failed", "starttime": "2026-01-05 00:00:00", "minute": 120, "maxpss": 2048}
    serve_task(monitor, [*moved, timed, {"jobstatus": "closed", "taskbuffererrorcode": 100}, {}])
    found = pandawms.triage(5)
    assert found.job_counts == {"failed": 4, "closed": 1, "finished": 1}
    assert found.clusters[["count", "message", "core_hours"]].values.tolist() == [
        [3, "no <url> for <id>", 12.0],
        [1, "unexplained", 2.0],
    ]
    assert found.jobs["maxpss_mb"].max() == 2
    assert (found.to_dict()["taskid"], str(found).split("\n")[0]) == (5, "Task 5")


def test_masking_keeps_what_tells_failures_apart():
    assert (
        template("exit code 139 in /a/b_1")
        == template("exit code 139 in /c/d")
        != template("exit code 1 in /a/b")
    )
    assert template("to BNL_DATADISK: [3012] a1, b2") == "to <storage>: [3012] <id>"
    assert template("no slot at BNL.", "BNL") == template("no slot at CERN-T0.", "CERN-T0")


@pytest.mark.parametrize("named", [True, False])
def test_recovered_inputs_are_told_from_those_still_failing(monitor, named):
    chains = {
        "a": ["failed", "finished"],
        "b": ["failed", "failed"],
        "c": ["failed", "running"],
        "d": ["finished"],
    }
    rows = [
        {"jobname": name if named else "same", "attemptnr": attempt, "jobstatus": state}
        for name, states in chains.items()
        for attempt, state in enumerate(states, 1)
    ]
    serve_task(monitor, rows)
    assert pandawms.triage(5).inputs == {"recovered": 1, "retrying": 1, "still_failing": 1, "exact": named}


@pytest.mark.parametrize(
    "rows", [[], [{}], [{"piloterrorcode": 1305}], [{"jobstatus": "running", "endtime": None}]]
)
def test_a_task_with_next_to_no_jobs_is_shown(monitor, rows):
    serve_task(monitor, rows)
    found = pandawms.triage(5, logs=1)
    assert found.complete and found.to_dict()["suspects"] == []
    assert len(found.jobs) == len(rows)
    assert "Task 5" in found._repr_html_()


def test_the_list_gets_past_the_row_limit_or_says_that_it_did_not(monitor):
    serve_task(monitor, [{"piloterrorcode": 1305 * (n % 2)} for n in range(60)])
    monitor.most_rows = 40
    found = pandawms.task_jobs(5)
    assert (len(found.table), found.complete) == (60, True)
    monitor.most_rows = 20
    found = pandawms.task_jobs(5)
    assert not found.complete
    assert "INCOMPLETE" in str(found) and "of at least 60" in found.notes[0]


def test_a_full_reply_is_asked_for_again_with_a_higher_limit(monitor, monkeypatch):
    serve_task(monitor, [{}] * 30)
    monkeypatch.setattr(joblist, "FIRST_LIMIT", 10)
    monkeypatch.setattr(joblist._JobListDownload, "_expected", lambda self: 0)
    assert len(pandawms.task_jobs(5).table) == 30
    assert [r.query["limit"] for r in monitor.requests if r.path == "/jobs/"] == ["10", "100"]


def test_an_ended_tasks_jobs_are_kept_until_it_is_retried(monitor):
    serve_task(monitor, [{}])
    monitor.tasks[5]["status"] = "done"
    pandawms.task_jobs(5)
    serve_task(monitor, [{}, {}])
    monitor.tasks[5]["status"] = "done"
    assert len(pandawms.task_jobs(5).table) == 1
    monitor.tasks[5]["status"] = "running"
    assert len(pandawms.task_jobs(5).table) == 2
