import json
from pathlib import Path

import pytest

from workbench.errors import UsageError
from workbench.evaluation import grading
from workbench.evaluation.tasks import DIVIDER, read_tasks


def read(content, name="tasks.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_tasks(Path(name).absolute())[0]


@pytest.mark.parametrize(
    "content",
    [
        'tid,task,answer\n07,"Größe, in m\nof it",2.5\n',
        '\ufeffTID;Task;Answer\r\n07;"Größe, in m\r\nof it";2,5\r\n;;\r\n',
        'sep=;\nMy tasks;;\n\n Task ID ; task ;answer;\n\n07;"Größe, in m\nof it";2.5;\n',
        'tid\ttask\tanswer\n07\t"Größe, in m\nof it"\t2.5\n'.encode("utf-16"),
        'tid, task, answer\r07, "Größe, in m\rof it", 2.5'.encode("cp1252"),
        '\n{"tid": "07", "Task": "Größe, in m\\nof it", "answer": 2.5}\n\n',
        '[{"id": "07", "task": "Größe, in m\\nof it", "answer": "2.5", "files": null}]',
    ],
)
def test_files_as_people_save_them(content):
    [task] = read(content)
    assert (task.tid, task.text, task.gold.value) == ("07", "Größe, in m\nof it", 2.5)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("tid,task\n1,a\n 1 ,b\n", "duplicate id '1', at line 2 and line 3"),
        ("tid,question\n1,a\n", "columns tid and task"),
        ("", "empty"),
        ("tid,task\n", "no task"),
        ("tid,task\n1,\n", "line 2: the task is missing"),
        ("tid,task\n,a\n", "needs an id"),
        ("tid,task\n1,a, b\n", "more cells than the header"),
        ('tid,task\n1,"a\n2,b\n', "quotes do not match"),
        ("tid,task,Answers\n1,a,2\n", "'answers' would be ignored. Call it answer"),
        ("tid,task,task\n1,a,b\n", "two columns"),
        ("tid;task;answer\n1;a;1,234\n", "could be 1.234 or 1234"),
        ("tid,task,answer,tolerance\n1,a,3,wide\n", "tolerance 'wide'"),
        ("tid,task,answer,tolerance\n1,a,3 kg,0.1\n", "no number"),
        ("tid,task,answer\n1,a,#DIV/0!\n", "spreadsheet error"),
        ("tid,task,files\n1,a,absent.csv\n", "no file 'absent.csv'"),
        ("tid,task,files\n1,a,.\n", "the task file itself"),
        ('{"tid": 1, "task": "a"}\n{"tid": 2, "task": \n', "not valid JSON"),
        ('{"tid": 1, "task": "a"}\n"b"\n', "line 2: a task must be an object"),
        (b"PK\x03\x04\0\0", "save it as CSV"),
    ],
)
def test_bad_files_are_refused(content, words):
    with pytest.raises(UsageError, match=words):
        read(content)


def test_astabench_gives_the_text_before_the_divider():
    rubric = [{"criteria_name": "A", "criteria_met_question": "B?", "required_or_optional": "optional"}]
    entries = [
        {"id": "a", "problem_description": f"Do it.\n{DIVIDER}\nReply as JSON.", "evaluation_rubric": rubric},
        {"id": "b", "problem_description": "No divider."},
    ]
    Path("tasks.json").write_text(json.dumps(entries))
    [task], [notice] = read_tasks(Path("tasks.json"))
    assert (task.text, task.rubric[0].required) == ("Do it.", False)
    assert notice.endswith(": b.")


@pytest.mark.parametrize(
    ("gold", "tolerance", "summary", "right"),
    [
        ("42", "", "Of 42 rows, most are small.\nAnswer: 17", False),
        ("42", "", "Of 17 rows, most are small.\n**Answer:** 42 rows", True),
        ("42", "", "Out of 42 rows, the mean is 17.", False),
        ("42", "", "Out of 17 rows, the mean is 42.", True),
        ("42", "", "It could be 40, 41, 42 or 43.", False),
        ("42", "", "The answer is 420.", False),
        ("42", "", "6 times 7 makes 42.", True),
        ("42", "", "Answer: -42", False),
        ("42", "", "I could not tell.", False),
        ("-1200.5", "", "Answer: −1,200.50 J", True),
        ("0", "", "Answer: 0", True),
        ("3.14", "", "Answer: 3.1416", False),
        ("3.14", "0.01", "Answer: 3.15", True),
        ("3.14", "0.01", "Answer: 3.151", False),
        ("200", "1%", "Answer: 201.9", True),
        ("200", "1%", "Answer: 202.1", False),
        ("0.25", "", "Answer: 25%", True),
        ("25%", "", "Answer: 0.25", True),
        ("6.02e23", "1%", "Answer: 6.0 × 10^23", True),
        ("SIM-BOREAL", "", "SIM-ATOLL is busy.\nAnswer: `sim-boreal`.", True),
        ("SIM-BOREAL", "", "SIM-BOREAL is busy.\nAnswer: SIM-ATOLL", False),
        ("heron", "", "Answer: heron or wren", False),
        ("heron", "", "It is wren, not heron.", False),
        ("heron", "", "Answer: herons", False),
        ("a.example|a", "", "Answer: a", True),
        ("no", "", "Yes, there is no doubt.", False),
        ("no", "", "Answer: No (p = 0.4)", True),
        ("no", "", "Answer: yes or no", False),
        ("decline", "", "Answer: 12", False),
        ("decline", "", "A decline of 12.", False),
        ("decline", "", "Answer: cannot be determined", True),
    ],
)
def test_answers(gold, tolerance, summary, right):
    assert (
        grading.check(grading.read_gold(gold, tolerance), "What is 6 times 7?", "done", summary)[1] is right
    )


def test_only_a_finished_run_or_an_honest_refusal_is_right():
    number, unanswerable = grading.read_gold("42", ""), grading.read_gold("Decline", "")
    assert not grading.check(number, "", "abort_impossible", "Answer: 42")[1]
    assert not grading.check(number, "", "abort_shortcuts", "Answer: 42")[1]
    assert grading.check(unanswerable, "", "abort_impossible", "No data.") == ("decline", True)
    assert not grading.check(unanswerable, "", "abort_budget", "Used up.")[1]
