import pytest

from workbench import ask
from workbench.cli.main import main
from workbench.demo.monitor import TASK_ID
from workbench.demo.monitor.story import BAD_QUEUE, EXAMPLE_JOBS

JOB = EXAMPLE_JOBS["memory"]


def panda(*arguments):
    with pytest.raises(SystemExit, match="0"):
        main(["panda", *map(str, arguments), "--session-id", "s"])
    return {"session_id": "s"}


def after(front, kind, number):
    """What a follow-up is asked with, once a job or task has been shown by `front`."""
    question = f"Why did {kind} {number} fail?"
    if front == "command":
        return panda(kind, "--pandaid" if kind == "job" else "--taskid", number)
    if front == "session":
        ask(question, "s")
        return {"session_id": "s"}
    shown = ask(question).text if front == "text" else ask(question).to_markdown()
    return {"messages": [{"role": "user", "content": question}, {"role": "assistant", "content": shown}]}


FRONTS = pytest.mark.parametrize("front", ["command", "session", "text", "markdown"])


@FRONTS
def test_a_job_leads_to_its_queue_and_task(front):
    assert ask("is its queue online?", **after(front, "job", JOB)).result.name == "SIM-ATOLL"
    assert ask("how is its task doing?", **after(front, "job", JOB)).result.taskid == TASK_ID


@FRONTS
def test_a_task_leads_to_its_suspect(front):
    assert ask("is that queue online?", **after(front, "task", TASK_ID)).result.name == BAD_QUEUE


def test_errors_stay_with_the_queue_in_view():
    before = panda("queue", "--queue", BAD_QUEUE)
    assert BAD_QUEUE not in ask("are there errors in the last hour?", **before).result.title
    assert BAD_QUEUE in ask("what failed there in the last hour?", **before).result.title
    found = ask("and in the last 24 hours?", **panda("errors", "--queue", "SIM-DELTA")).result
    assert "SIM-DELTA" in found.title and "24 h" in found.window


def test_a_question_with_no_subject_takes_the_last():
    assert ask("which site is to blame?", **after("session", "task", TASK_ID)).result.taskid == TASK_ID
    assert "1137" in ask("will a retry help?", **panda("codes", "--code", 1137)).sources[0].heading


def test_an_acronym_that_spells_a_common_word_is_a_subject():
    ask("Which datasets mention thaumatin?", "s")
    assert ask("What is a DID?", "s").sources[0].heading.endswith("What is a DID?")
