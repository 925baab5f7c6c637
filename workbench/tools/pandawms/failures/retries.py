"""Retry statistics: what became of the inputs whose job failed at least once.

The job list names no input files, but JEDI gives a retry the name of the job that it replaces. Where names do not
link attempts in that way, the figures are estimated from the attempt numbers.
"""

from typing import Any

import pandas as pd

from workbench.tools.pandawms.diagnose.error_fields import FINAL_STATES


def follow(jobs: pd.DataFrame, complete: bool) -> tuple[dict[str, Any], pd.Series | None]:
    """How many are recovered, being retried and still failing; and, if it is known, the last by cluster."""
    attempts = jobs["attemptnr"]
    retries = attempts > attempts[attempts > 0].min()  # 0 stands for a missing number
    if not _linked_by_name(jobs, retries):
        return _estimate(jobs["jobstatus"], retries), None
    last_failure = jobs[jobs["jobstatus"] == "failed"].drop_duplicates("jobname", keep="last")
    last_state = jobs.drop_duplicates("jobname", keep="last").set_index("jobname")["jobstatus"]
    outcome = last_state.reindex(last_failure["jobname"]).set_axis(last_failure.index)
    recovered, retrying = outcome == "finished", ~outcome.isin(FINAL_STATES)
    failing = last_failure.loc[~recovered & ~retrying, "cluster"]
    counts = {
        "recovered": int(recovered.sum()),
        "retrying": int(retrying.sum()),
        "still_failing": len(failing),
    }
    return {**counts, "exact": complete}, failing.value_counts()


def last_failures(jobs: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The last failed job of each input that has not recovered, and whether retries could be followed.

    Those with the most `failed_attempts` come first; `queues` says where the attempts ran.
    """
    attempts, failed = jobs["attemptnr"], jobs[jobs["jobstatus"] == "failed"]
    linked = _linked_by_name(jobs, attempts > attempts[attempts > 0].min())
    if linked:
        last_state = jobs.drop_duplicates("jobname", keep="last").set_index("jobname")["jobstatus"]
        failed = failed[failed["jobname"].map(last_state) != "finished"]
        by_name = failed.groupby("jobname")["computingsite"]
        failed = failed.assign(
            failed_attempts=by_name.transform("size"),
            queues=failed["jobname"].map(by_name.unique().map(", ".join)),
        ).drop_duplicates("jobname", keep="last")
    else:
        failed = failed.assign(failed_attempts=failed["attemptnr"], queues=failed["computingsite"])
    return failed.sort_values(["failed_attempts", "pandaid"], ascending=False), linked


def of_one_job(jobs: pd.DataFrame, pandaid: int) -> tuple[pd.DataFrame, str]:
    """Every attempt at the inputs of one of a task's `jobs`, and what came after that job, in words."""
    own, attempts = jobs[jobs["pandaid"] == pandaid], jobs["attemptnr"]
    if own.empty or not _linked_by_name(jobs, attempts > attempts[attempts > 0].min()):
        return own, f"The task's list of jobs does not link job {pandaid} to retries, so any are not shown."
    same = jobs[jobs["jobname"] == own["jobname"].iloc[0]]
    last = same.iloc[-1]
    if last["pandaid"] == pandaid:
        return same, f"No retry of job {pandaid} is listed."
    return same, (
        f"Job {pandaid} was retried. The last attempt is job {last['pandaid']} "
        f"at {last['computingsite']}: {last['jobstatus']}."
    )


def _linked_by_name(jobs: pd.DataFrame, retries: pd.Series) -> bool:
    names = jobs["jobname"]
    distinct = not jobs.duplicated(["jobname", "attemptnr"]).mean() > 0.01
    linked = not retries.any() or names[retries].isin(names[~retries]).mean() > 0.5
    return bool((names != "").all() and distinct and linked)


def _estimate(status: pd.Series, retries: pd.Series) -> dict[str, Any]:
    # Closed jobs are retried too, so there may be more retries than failures.
    failed = int((status == "failed").sum())
    recovered = min(failed, int((retries & (status == "finished")).sum()))
    retrying = min(failed - recovered, int((retries & ~status.isin(FINAL_STATES)).sum()))
    failing = max(0, failed - int(retries.sum()))
    return {"recovered": recovered, "retrying": retrying, "still_failing": failing, "exact": False}
