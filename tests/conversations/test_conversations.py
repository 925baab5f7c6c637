import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from workbench.cli.main import main
from workbench.conversations import Conversation, database, sessions
from workbench.errors import FormatError, UsageError

SAMPLE = Path(__file__).parents[1] / "formats" / "conversations" / "v1.sqlite"


def test_a_session_id_continues_only_its_own_conversation():
    Conversation("a").add(question="Why?", answer="Because.", route="job", subject="looping", state={"id": 7})
    Conversation("a' OR '1'='1").add(question="Other", answer="Else")
    [exchange] = Conversation("a").recent()
    assert (exchange.question, exchange.answer, exchange.route) == ("Why?", "Because.", "job")
    assert (exchange.subject, exchange.state) == ("looping", {"id": 7})


def test_no_id_is_fresh_and_stores_nothing():
    conversation = Conversation()
    conversation.add(question="Q", answer="A")
    assert [exchange.answer for exchange in conversation.recent()] == ["A"]
    assert Conversation().recent() == Conversation("never-used").recent() == sessions() == []
    assert not database.path().exists()


@pytest.mark.parametrize("session_id", [None, "long"])
def test_recent_is_bounded_and_the_export_is_whole(session_id):
    conversation = Conversation(session_id)
    for number in range(9):
        conversation.add(question=f"{number}" + "q" * 9000, answer="a" * 50_000)
    recent = conversation.recent()
    assert [exchange.question[0] for exchange in recent] == list("5678")
    assert sum(len(exchange.question + exchange.answer) for exchange in recent) < 6500
    assert conversation.recent(0) == []
    assert [len(exchange["answer"]) for exchange in conversation.to_dict()["exchanges"]] == [50_000] * 9


def test_keys_and_deleted_text_are_not_in_the_file(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "very-secret-value")
    text = "very-secret-value \ud800"
    Conversation("kept").add(question=text, answer=text, subject=text, state={"key": text})
    Conversation("gone").add(question="unpublished sample", answer="x")
    assert Conversation("gone").delete() == 1
    assert b"very-secret" not in database.path().read_bytes()
    assert b"unpublished" not in database.path().read_bytes()


def test_processes_writing_at_once_lose_nothing():
    code = (
        "import sys; from workbench.conversations import Conversation\n"
        "for n in range(20): Conversation('shared').add(question=f'{sys.argv[1]}{n}', answer='')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len({exchange.question for exchange in Conversation("shared").exchanges()}) == 60


def test_bad_ids_and_states_are_refused():
    for session_id in ("x" * 201, "two\nlines"):
        with pytest.raises(UsageError, match="session id"):
            Conversation(session_id)
    for state in ({"a": object()}, {"a": "x" * 200_000}):
        with pytest.raises(UsageError, match="state"):
            Conversation("a").add(question="Q", answer="A", state=state)


def test_the_stored_sample_opens_and_a_later_or_damaged_file_is_refused():
    shutil.copy(SAMPLE, database.path())
    assert Conversation("shift").recent()[0].state == {"pandaid": 1234567890}
    connection = sqlite3.connect(database.path())
    connection.execute("PRAGMA user_version = 2")
    connection.close()
    with pytest.raises(FormatError, match="later release"):
        Conversation("shift").add(question="Q", answer="A")
    database.path().write_text("not a database" * 100)
    with pytest.raises(FormatError, match="Move it away"):
        sessions()


def test_commands_list_export_and_delete(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["conversations", *arguments])
        return stop.value.code, capsys.readouterr().out

    Conversation("one").add(question="First?", answer="Yes.", route="docs")
    Conversation("two").add(question="Other?", answer="No.", route="docs")
    Conversation("one").add(question="Second?", answer="Also.", route="docs")
    listed = json.loads(run("list", "--json")[1])
    assert [(row["session_id"], row["exchanges"], row["first_question"]) for row in listed] == [
        ("one", 2, "First?"),
        ("two", 1, "Other?"),
    ]
    assert "## Second?" in run("export", "one")[1]
    assert json.loads(run("delete", "one", "--json")[1])["deleted"] == 2
    assert run("export", "one") == (1, "")
    assert "Other?" in run("list")[1]
