import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.conversations import Exchange
from workbench.models.prompts import render
from workbench.routing import routes
from workbench.routing.rules import choose, entities

EXAMPLES = Path(__file__).parents[2] / "benchmarks" / "routing_questions.jsonl"
JOB = Exchange(
    "Why?", "Looping.", "job", "looping", {"pandaid": 7100000005, "taskid": 47000123, "queue": "BNL"}
)
DOCS = Exchange("What is Harvester?", "A service.", "docs", "What is Harvester?")
FOXDEN = Exchange("Which datasets mention thaumatin?", "Four.", "foxden", "thaumatin", {"plan": None})


def test_the_examples_go_where_they_should():
    rows = [json.loads(line) for line in EXAMPLES.read_text("utf-8").splitlines()]
    assert [row for row in rows if choose.by_rules(row["question"]).choice.route != row["route"]] == []


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (
            "job 6610234871 of task 41234567 died with 1305",
            {"pandaids": (6610234871,), "taskids": (41234567,), "codes": (1305,)},
        ),
        ("reqid 14645, jeditaskid=23224391", {"taskids": (23224391,), "numbers": (23224391,)}),
        ("a task with 5000 jobs of 1200 events", {"taskids": (), "codes": ()}),
        ("my job with 1305", {"pandaids": (), "codes": (1305,)}),
        ("see https://monitor.example/job?pandaid=12&json.", {"pandaids": (12,), "host": "monitor.example"}),
        ("errors in the past two days at the RAL queue", {"hours": 48, "queue": "RAL"}),
        ("last 30 min", {"hours": 0.5}),
        ("ANALY_TIMEOUT", {"queue": ""}),
        ("task buffer error 300", {"codes": (300,), "source": "taskbuffer", "taskids": ()}),
        ('read "/my logs/pilotlog.txt" please', {"file": "/my logs/pilotlog.txt"}),
    ],
)
def test_what_a_question_names(question, expected):
    named = entities.find(question)
    assert {name: getattr(named, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("last", "question", "route", "follows"),
    [
        (JOB, "why does that happen?", "docs", True),
        (JOB, "I do not understand, explain it better", "docs", True),
        (JOB, "how can I fix it?", "docs", True),
        (JOB, "how much memory did it use?", "job", True),
        (JOB, "is that queue online?", "queue", True),
        (JOB, "what about its task?", "task", True),
        (JOB, "and job 7100000001?", "job", False),
        (JOB, "Which datasets mention thaumatin?", "foxden", False),
        (DOCS, "how do I install it?", "docs", True),
        (DOCS, "What is FOXDEN and how does it work?", "docs", False),
        (DOCS, "is it possible to retry jobs that fail?", "docs", False),
        (FOXDEN, "only those from 2025-1", "foxden", True),
        (FOXDEN, "download them", "foxden", True),
        (FOXDEN, "how do I publish them?", "docs", True),
    ],
)
def test_follow_ups(last, question, route, follows):
    reading = choose.by_rules(question, [last])
    assert (reading.choice.route, reading.follows is last) == (route, follows)


PIECES = [
    "job ",
    "task ",
    "queue ",
    "error ",
    "1305",
    "9" * 30,
    "²",
    "٣",
    "http://",
    "[",
    "/job/",
    "?pandaid=",
    " ",
    "last ",
    "h",
    "it ",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join),
    st.sampled_from([[], [JOB], [FOXDEN]]),
)
def test_any_text_gets_a_route_and_no_id_is_invented(question, earlier):
    reading = choose.by_rules(question, earlier)
    assert reading.choice.route in routes.built_in()
    assert all(str(number) in question for number in reading.named.pandaids + reading.named.taskids)


def test_the_prompt_that_chooses_a_route_is_made_from_the_table():
    prompt = render("routing/choose", question="Why?", earlier=[], routes=routes.table())
    listed = [line for line in prompt.splitlines() if line.startswith("- ")]
    released = ["docs", "job", "task", "queue", "errors", "codes", "foxden", "research"]
    assert [line[2:].partition(":")[0] for line in listed] == released
    assert listed[4] == "- errors: which errors PanDA's jobs have had lately, and how often"
