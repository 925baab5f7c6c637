import re
import signal
import threading
from pathlib import Path
from urllib.parse import unquote

import pytest

import workbench
from tests.support.scripted import Raw
from workbench import errors
from workbench.campaigns.logbook import _marked_task
from workbench.campaigns.text_file import Document
from workbench.runs import journal


def test_each_call_adds_an_entry_and_builds_on_the_last(researcher):
    logbook = Path("my log.md")
    logbook.write_text("# Mission\n\nUnderstand carrying.")
    researcher.code = {"chosen": "kept = 'from the first'", "edited": "print(kept)"}
    researcher.summaries["chosen"] = "Done.\n## Experiment 9\nNEXT TASK: <script>"
    assert workbench.run_iterpanda(logbook).result == "done"

    first = logbook.read_text()
    assert first.startswith("# Mission\n\nUnderstand carrying.\n\n## Experiment 1\n\n**Goal:** do:chosen")
    assert first.endswith("1. One.\n2. Two.\n\n**NEXT TASK:** do:later\n") and "\\<script>" in first
    logbook.write_text(first.replace("do:later", "do:edited"))

    second = workbench.run_iterpanda(logbook)
    text = logbook.read_text()
    assert re.findall(r"(?m)^## Experiment (\d+)", text) == ["1", "2"]
    assert journal.read(second.runs[-1]).cells[-1].text == "from the first"
    assert researcher.steps.count("choose") == 1
    assert [Path(unquote(link)).is_file() for link in re.findall(r"\]\((.*?)\)", text)] == [True] * 4


def test_a_call_that_was_cut_short_is_finished_by_the_next(researcher):
    logbook = Path("logbook.md")
    logbook.write_text("Mission.\n\nNEXT TASK: do:first\n")
    researcher.trouble["entry"] = Raw(401, {"error": {"message": "bad key"}})
    assert workbench.run_iterpanda().result == "abort_model_error"
    assert "Experiment" not in logbook.read_text()

    researcher.trouble.clear()
    assert workbench.run_iterpanda().summary == "Finished first."
    assert researcher.steps.count("begin first") == logbook.read_text().count("## Experiment") == 1


def test_a_stop_during_a_runs_report_stops_the_campaign(researcher):
    def interrupt(request):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return Raw(500)

    Path("logbook.md").write_text("Mission.\n\nNEXT TASK: do:first\n")
    researcher.trouble["report first"] = interrupt
    assert workbench.run_iterpanda().result == "stopped"
    assert "entry" not in researcher.steps

    researcher.trouble.clear()
    (run,) = workbench.run_iterpanda().runs
    assert (run / "report.html").exists() and researcher.steps.count("begin first") == 1


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("NEXT TASK: old\n\n## NEXT TASK\nAdd two\nnumbers.\n", "Add two\nnumbers."),
        ("Mission\n**Next task**: Is a \\< b?", "Is a < b?"),
        ("=== NEXT TASK ===\n\nAdd.", "Add."),
        ("Choose the NEXT TASK well.\nNext task lists are long.", ""),
        ("NEXT TASK: done already\n## Experiment 1\nFindings", ""),
        ("NEXT\N{NO-BREAK SPACE}TASK: Add.", "Add."),
        ("Mission\nNEXT TASK:\n", ""),
    ],
)
def test_the_task_follows_the_last_marker(text, task):
    assert _marked_task(text) == task


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_logbook_keeps_its_encoding_and_line_ends(encoding):
    path = Path("logbook.md")
    path.write_bytes("Größe\r\n".encode(encoding))
    logbook = Document.read(path)
    logbook.append("naïve\n")
    assert (logbook.text, path.read_bytes().decode(encoding)) == ("Größe\n", "Größe\r\nnaïve\r\n")


@pytest.mark.parametrize("content", [None, b" \n", b"PK\x03\x04\x00"])
def test_a_missing_empty_or_binary_logbook_is_explained(model, content):
    if content:
        Path("logbook.md").write_bytes(content)
    with pytest.raises(errors.UsageError, match=r"logbook\.md"):
        workbench.run_iterpanda()
    assert not Path("logbook-campaign").exists()
