import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import workbench
from tests.support.scripted import Raw, turn
from workbench import ask, routing
from workbench.cli.main import main
from workbench.conversations import Conversation, sessions
from workbench.demo.monitor import TASK_ID
from workbench.demo.monitor.story import BAD_QUEUE, EXAMPLE_JOBS
from workbench.errors import UsageError
from workbench.tools import registry

LOOPING = EXAMPLE_JOBS["looping"]


@pytest.fixture
def command(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        return stop.value.code, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is PanDA?", "Production and Distributed Analysis"),
        ("How does the PanDA pilot work?", "asks the PanDA server for a job"),
        ("What is the PanDA WMS?", "WMS stands for workload management system"),
    ],
)
def test_a_fresh_install_answers(question, expected):
    answer = ask(question)
    assert answer.route == "docs" and expected in answer.sources[0].text and expected in answer.text
    assert sessions() == []


@pytest.mark.parametrize("route", [None, "docs"])
def test_codes_come_whole_from_the_table_with_no_model_call(model, route):
    answer = ask("Please list all of the PanDA pilot error codes", route=route)
    assert len(answer.table) == 147 and all(str(code) in answer.text for code in answer.table["code"])
    assert "LOOPINGJOB" in ask("what does pilot error code 1150 mean?", route=route).text
    assert model.requests == []


def test_codes_by_meaning_by_source_and_unknown():
    assert 1150 in set(ask("which error code means a looping job?").table["code"])
    assert set(ask("what is error code 100?").table["source"]) == {
        "dataservice",
        "jobdispatcher",
        "taskbuffer",
    }
    assert list(ask("taskbuffer error 100").table["source"]) == ["taskbuffer"]
    assert "not in Workbench's table" in ask("pilot error 9999").text


@pytest.mark.parametrize(
    ("question", "route", "expected"),
    [
        (f"Why did job {LOOPING} fail?", "job", "looping"),
        (f"https://elsewhere.invalid/task/{TASK_ID}/", "task", BAD_QUEUE),
        (f"Is {BAD_QUEUE} online?", "queue", "stage-out"),
        ("Which queues are not online?", "queue", "1 row, complete"),
        ("top errors in the last 3 hours", "errors", "3 h"),
    ],
)
def test_clear_cases_need_no_model_call(model, question, route, expected):
    answer = ask(question)
    assert (answer.route, answer.failed, model.requests) == (route, False, [])
    assert expected in answer.text and expected in answer.to_html() and expected in answer.to_markdown()
    json.dumps(answer.to_dict(), allow_nan=False)


def test_a_particular_question_about_a_job_is_answered_from_its_record(model):
    model.script("It ran on one of the Atoll nodes.")
    answer = ask(f"Which worker node ran job {LOOPING}?")
    assert "one of the Atoll nodes" in answer.text and "atoll.example" in model.prompts[0]
    assert answer.sources[0].first_line == answer.result.evidence[0].line


def test_a_model_settles_the_rest_but_cannot_supply_an_id(model, monitor):
    model.script(json.dumps({"route": "job", "pandaid": LOOPING}))
    answer = ask("It blew up on me")
    assert (answer.route, answer.reason, monitor.requests) == ("job", "the model chose it", [])
    assert answer.text.startswith("Which job")
    model.respond = lambda request: Raw(401)
    assert ask("It blew up on me").route == "docs"


def test_a_missing_id_is_asked_for_and_then_taken(monitor):
    assert ask("Why did my task fail?", "s").text.startswith("Which task")
    assert monitor.requests == []
    assert ask(str(TASK_ID), "s").result.taskid == TASK_ID


def test_a_service_that_knows_nothing_is_a_failed_answer(command):
    status, out = command("ask", "--question", "job 1234567890", "--json")
    assert (status, json.loads(out)["route"], json.loads(out)["failed"]) == (1, "job", True)
    assert command("ask")[0] == command("ask", "x", "--route", "nowhere")[0] == 2


def test_follow_ups_to_the_panda_command_retrieve_for_the_real_subject(command):
    assert command("panda", "job", "--pandaid", str(LOOPING), "--session-id", "s")[0] == 0
    for start, question in [
        (["ask"], "why does that happen?"),
        (["docs", "ask"], "I do not understand, explain it better"),
    ]:
        answer = json.loads(command(*start, "--question", question, "--session-id", "s", "--json")[1])
        headings = [source["heading"] for source in answer["sources"]]
        assert "1150" in headings[0] and any("looping jobs" in heading for heading in headings)
    assert "atoll.example" in ask("which worker node did it run on?", "s").text
    assert ask("why does that happen?").text.startswith("What is this about?")


def test_messages_serve_in_place_of_a_session():
    def exchange(question):
        return [
            {"role": "user", "content": question},
            {"role": "assistant", "content": ask(question).to_markdown()},
        ]

    messages = exchange(f"Why did job {LOOPING} fail?")
    assert "1150" in ask("why does that happen?", messages=messages).sources[0].heading
    assert ask("how much memory did it use?", messages=messages).result.pandaid == LOOPING
    narrowed = ask("only those from 2025-1", messages=exchange("Which datasets mention thaumatin?"))
    assert list(narrowed.table["sample_name"]) == ["thaumatin-1"]
    assert sessions() == []


def test_code_runs_only_if_allowed(model):
    for route in (None, "research"):
        assert "--allow research" in ask("Plot a sine wave", route=route).text
    assert model.requests == [] and not Path("output").exists()
    model.script(turn("act", "print(6 * 7)"), turn("done", answer="It is 42."))
    answer = ask("Compute 6 * 7", allow="research")
    assert (answer.route, answer.result.result) == ("research", "done")
    assert "It is 42." in answer.text and "It is 42." in answer.to_html()


def test_a_named_file_is_read_only_if_allowed():
    Path("pilotlog.txt").write_text(
        "2026-01-01 00:00:00,000 | CRITICAL | pilot has decided to kill looping job 7\n"
    )
    for route in (None, "job"):
        assert "--allow files" in ask("diagnose ./pilotlog.txt", route=route).text
    assert "kill looping job 7" in ask("diagnose ./pilotlog.txt", allow=["files"]).text


def test_saving_and_writing_need_their_own_permissions(node):
    def posted():
        return [request for request in node.requests if request.method != "GET"]

    ask("Which datasets mention thaumatin?", "s")
    assert "--allow download" in ask("download them", "s").text
    assert "--allow process" in ask("Process all thaumatin datasets", allow=["download", "publish"]).text
    assert list(Path().iterdir()) == []
    assert len(ask("Download the thaumatin datasets", allow=["download"]).result.download.files) == 4
    assert ask("Process the lysozyme datasets", allow=["process"]).result.processing.results
    assert posted() == []
    ask("Process the lysozyme datasets", allow=["process", "publish"])
    assert posted()


def test_a_routes_numbers_keep_their_significant_digits():
    values = [0.003, 3e-12, 1234.5678, -0.04]

    @workbench.tool
    @routing.route("p-values")
    def p_values(question):
        """The tests' p-values."""
        return pd.DataFrame({"p": [*values, None]})

    try:
        answer = ask("List the p-values")
    finally:
        registry.unregister("p_values")
    for value in values:
        assert str(value) in answer.text.split() and f"| {value} |" in answer.to_markdown()
        assert f">{value}</td>" in answer.to_html()
    assert [row["p"] for row in answer.to_dict()["table"]] == [*values, None]


def test_a_new_tool_adds_a_route(model):
    @workbench.tool
    @routing.route(r"\brota\b")
    def on_shift(question):
        """Who is on shift."""
        return pd.DataFrame({"name": ["<script>Ada"]})

    @routing.route("book")
    @workbench.tool(effect="writes")
    def book(question):
        """Book a shift."""
        return "Booked."

    try:
        answer = ask("Show the ROTA")
        assert (answer.route, list(answer.table["name"])) == ("on_shift", ["<script>Ada"])
        assert "<script" not in answer.to_html()
        model.script('{"route": "on_shift"}')
        assert ask("Whom shall I wake?").route == "on_shift" and "Who is on shift." in model.prompts[0]
        assert "not allowed" in ask("book Monday").text and ask("book Monday", allow="book").text == "Booked."
    finally:
        registry.unregister("on_shift")
        registry.unregister("book")
    with pytest.raises(UsageError, match="not a route"):
        ask("x", route="book")


def test_nothing_from_a_document_or_model_is_live(model):
    hostile = "<script>alert(1)</script> ![x](http://127.0.0.1:1/x.png) [y](javascript:alert(1))"
    Path("resources").mkdir()
    Path("resources/a.md").write_text(f"# <img src=x>\nbeacon {hostile}")
    model.script(f"{hostile} [1]")
    page = ask("beacon", route="docs").to_html()
    assert "alert" in page and not any(live in page for live in ("<script", "<img", 'href="javascript'))


def test_the_document_query_agent_remembers_within_bounds(model):
    model.respond = lambda request: "A workload manager [1]. " + "More. " * 3000
    agent = workbench.DocumentQueryAgent(model="compatible:scripted", session_id="s")
    assert agent.query("What is the PanDA WMS?")["answer"].startswith("A workload manager [1, not checked].")
    for _ in range(6):
        assert "WMS" in agent.query("explain it better")["sources"][0]["heading"]
    assert len(model.prompts[-1]) < 20_000 and len(Conversation("s").exchanges()) == 7


def test_many_threads_keep_their_conversations_apart():
    def converse(code):
        ask(f"pilot error {code}", f"user-{code}")
        return ask("why does that happen?", f"user-{code}").sources

    codes = [1099, 1104, 1137, 1150, 1152, 1201, 1213, 1235]
    with ThreadPoolExecutor(8) as pool:
        for code, sources in zip(codes, pool.map(converse, codes), strict=True):
            assert str(code) in sources[0].heading and len(sources) > 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"question": " "},
        {"question": "x" * 30_000},
        {"allow": ["all"]},
        {"messages": ["hi"]},
        {"messages": [], "session_id": "s"},
        {"model": "no-such-alias"},
    ],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(UsageError):
        ask(**{"question": "pilot error 1150", **arguments})


def test_leave_to_process_is_leave_to_download():
    answer = ask("Download the thaumatin datasets", allow="process")
    assert len(answer.result.download.files) == 4 and "not allowed" not in answer.text


def test_a_download_that_fails_keeps_what_was_found():
    Path("tmp").write_text("a file where the folder should be")
    answer = ask("Download the thaumatin datasets", allow="download")
    assert answer.failed and len(answer.table) == 4


def test_a_definition_is_not_buried_in_other_pages():
    text = ask("What is PanDA?").text
    assert text.count("\n**") == 1 and len(text.splitlines()) < 25


def test_an_order_is_told_that_nothing_was_done():
    assert "nothing was killed" in ask(f"Please kill task {TASK_ID}").text
    assert "nothing was killed" not in ask(f"What killed job {LOOPING}?").text


def test_a_guess_names_a_way_to_the_documents_that_works():
    question = f"{TASK_ID} shows a strange heartbeat since brokerage"
    assert 'begin with "According to the documents"' in ask(question).notices[-1]
    answer = ask(f"According to the documents, {question}")
    assert answer.route == "docs" and "heartbeat" in answer.text
    assert ask("list all queues").notices == []
