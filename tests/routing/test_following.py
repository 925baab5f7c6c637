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


def chat(front, *questions):
    """The answer to the last of `questions`, in a stored conversation or in one that a chat client sends."""
    messages = []
    for question in questions:
        answer = ask(question, "s") if front == "session" else ask(question, messages=messages)
        messages += [
            {"role": "user", "content": question},
            {"role": "assistant", "content": answer.to_markdown()},
        ]
    return answer


CHATS = pytest.mark.parametrize("front", ["session", "messages"])


@CHATS
@pytest.mark.parametrize(
    ("questions", "call"),
    [
        (["is SIM-BORAEL online?", "yes"], "queue(name='SIM-BOREAL')"),
        (["errors at boreel last 2h", "yes please"], "errors(hours=2, queue='SIM-BOREAL')"),
        ([f"job {JOB}", "is that queue ok", "and its task?"], f"triage(taskid={TASK_ID})"),
        (["is SIM-BOREAL online?", "no I meant caldera"], "queue(name='SIM-CALDERA')"),
        ([f"job {JOB}", "pilot:1361"], "code(number=1361, source='pilot')"),
        ([f"job {JOB}", "last 5 lines of its log"], f"log_tail(pandaid={JOB}, lines=5)"),
        (["what is failing now?", "draft a ticket for that site"], "ticket(queue='SIM-BOREAL')"),
        (
            ["how is delta doing", "and in the last 2h?", "what about esker"],
            "site(queue='SIM-ESKER', hours=2)",
        ),
        (["write a ticket", "caldera"], "ticket(queue='SIM-CALDERA')"),
    ],
)
def test_a_conversation_keeps_its_thread(front, questions, call):
    answer = chat(front, *questions)
    assert (str(answer.call), answer.failed) == (f"pandawms.{call}", False)


@CHATS
def test_after_a_failure(front):
    questions = [f"job {JOB}", "job 1234567890"]
    assert "knows no job 1234567890" in chat(front, *questions, "why does that happen?").text
    assert chat(front, *questions, "what failed?").call.tool == "pandawms.errors"
    assert chat(front, *questions, "and its task?").text.startswith("Which task")
    assert chat(front, *questions, "why?", "try again").notices[0] == "Taken as: job 1234567890"


def test_trying_again_asks_the_monitor_again(monitor, monkeypatch):
    monkeypatch.setattr(monitor, "wants_login", True)
    assert ask(f"job {JOB}", "s").failed and ask("try again", "s").failed
    monitor.wants_login = False
    assert ask("retry", "s").result.pandaid == JOB
    assert "No suggestion" in ask("yes", "s").text


def test_the_python_of_a_follow_up_gives_the_same_answer():
    answer = chat("session", f"job {JOB}", "is that queue online?", "what is its memory limit?")
    *setup, last = answer.python.splitlines()
    exec("\n".join(setup), names := {})
    assert eval(last, names).call == answer.call is not None
    assert ask("pilot:1361", "s").python == "import workbench\nworkbench.ask('pilot:1361')"


def test_an_acronym_that_spells_a_common_word_is_a_subject():
    ask("Which datasets mention thaumatin?", "s")
    assert ask("What is a DID?", "s").sources[0].heading.endswith("What is a DID?")


def test_that_code_is_the_jobs():
    answer = chat("session", f"job {JOB}", "and its task?", "what does that error code mean")
    assert answer.result.code == ask(f"job {JOB}").result.code
