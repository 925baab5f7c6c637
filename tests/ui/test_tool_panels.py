"""The PanDA, FOXDEN, Docs and Ask panels, without a browser. Every service is a stand-in on loopback."""

import ast
import re
import socket
import threading
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import workbench
from tests.support.panels import control, follow, press, select, settle, shown, words_of
from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID
from workbench.demo.services import Response
from workbench.tools import docs, foxden, pandawms
from workbench.tools.docs import Passage
from workbench.ui import remedies, sources


@pytest.fixture(autouse=True)
def refusing(monkeypatch):
    """With the demo off, the services are a port of ours that refuses."""
    monkeypatch.setattr("workbench.calls.http.retry.FIRST_PAUSE", 0.001)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("PANDA", "FOXDEN_DATA"):
            monkeypatch.setenv(f"WORKBENCH_{name}_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def demo(refusing):
    with workbench.demo.start() as running:
        yield running
    foxden.loader.forget()


def opened(name=None):
    settle(app := workbench.app(name))
    return app


def enter(app, field, text, button):
    control(app, field).value = text
    return press(app, button)


def python_and_kept(app, namespace):
    """The value of what Show Python gives, and the value that Keep gives."""
    name = control(app, "variable").value
    press(app, "Keep in variable")
    press(app, "Show Python")
    *steps, last = select(app, ".wb-copy")[0][0].get_text().splitlines()
    exec("\n".join(steps), scope := {})
    return eval(last, scope), namespace.pop(name)


def assert_python_agrees(app, namespace):
    made, kept = python_and_kept(app, namespace)
    if isinstance(kept, pd.DataFrame):
        assert len(kept)
        pd.testing.assert_frame_equal(made, kept)
    else:
        assert repr(made) == repr(kept)


def copied(app):
    return select(app, "[data-wb-copy]")[0][0]["data-wb-copy"]


def stale(app):
    return [part for part, _ in shown(app) if "wb-stale" in part._dom_classes]


def test_the_monitor_is_asked_only_once_its_tab_is_shown_and_a_shift_ends_in_a_ticket_and_a_handover(
    demo, namespace
):
    app = opened()
    assert not demo.monitor.requests
    app.show("PanDA")

    assert "What is failing now" in settle(app)
    assert "SIM-BOREAL has a problem: pilot:1137" in press(app, "Queue SIM-BOREAL")
    press(app, "Draft a ticket")
    assert copied(app) == pandawms.ticket("SIM-BOREAL").to_markdown()
    press(app, "Failing now")
    press(app, "Draft the handover")
    assert copied(app) == pandawms.shift(8).to_markdown()
    press(app, "3 h")
    assert "Draft handover" in words_of(app) and "last 3 h" in copied(app)
    assert_python_agrees(app, namespace)


def test_a_monitor_that_nobody_chose_is_not_asked(monkeypatch):
    monkeypatch.delenv("WORKBENCH_PANDA_URL")
    asked = []
    monkeypatch.setattr(pandawms, "shift", lambda **arguments: asked.append(arguments))

    assert "Find out why jobs fail" in words_of(opened("panda"))
    assert not asked


def test_a_task_leads_to_a_cluster_a_job_and_its_log(demo, namespace):
    app = opened("panda")
    enter(app, "Job id", f"task {TASK_ID}", "Look up")
    assert copied(app) == pandawms.triage(TASK_ID).to_markdown()

    press(app, "Cluster 1")
    assert_python_agrees(app, namespace)
    follow(*select(app, ".wb-tr [data-wb-link]")[0])
    assert "Evidence" in settle(app)
    follow(*select(app, ".wb-log header [data-wb-link]")[0])
    settle(app)
    assert "no write pool is online" in select(app, ".wb-key-line")[0][0].get_text()
    assert_python_agrees(app, namespace)
    assert "Lines 1 to 50" in press(app, "Start")
    assert "ends with its own packing" in press(app, "End")
    assert "Failures, clustered" in press(app, f"Task {TASK_ID}")


def test_suspects_bars_and_nodes_are_links(demo, namespace):
    app = opened("panda")
    pages = {
        "Failing now": {
            ".wb-notice.wb-bad b button": "Failures, clustered",
            ".wb-notice.wb-bad:last-child b button": "wn017.caldera.example",
            ".wb-track": "SIM-BOREAL has a problem",
            ".wb-columns > :last-child": "Failed from 2026-03-11",
            ".wb-tr button": "Jobs with pilot:1305",
        },
        "SIM-CALDERA": {".wb-rates span button": "wn017.caldera.example", ".wb-verdict button": "Wall time"},
        f"Task {TASK_ID}": {".wb-shares > :first-child": "Finished jobs"},
        f"Job {EXAMPLE_JOBS['memory']}": {".wb-choices > :last-child": "Log files of job"},
    }
    for page, links in pages.items():
        if page != "Failing now":
            enter(app, "Job id", page, "Look up")
        for selector, words in links.items():
            follow(*select(app, selector)[0])
            assert words in settle(app).partition(f"{page} › ")[2], selector
            assert not stale(app)
            if "columns" in selector:
                assert_python_agrees(app, namespace)
            follow(*select(app, "[data-wb-link]")[0])  # back along the trail


def test_an_error_dims_the_old_result_and_its_suggestion_is_a_link(demo):
    app = opened("panda")

    assert "Did you mean SIM-BOREAL" in enter(app, "Job id", "SIM-BOREL", "Look up")
    assert any("What is failing now" in words_of(part) for part in stale(app))
    follow(*select(app, "[role=alert] button")[0])

    assert "SIM-BOREAL has a problem" in settle(app) and not stale(app)
    assert "“Queues” in the PanDA panel" in enter(app, "Job id", "qqqqqq", "Look up")
    assert "SIM-ESKER" in press(app, "Queues")
    assert "Stage-out failed" in press(app, "Recent errors")


@pytest.mark.parametrize("name", ["panda", "foxden"])
def test_demo_results_go_when_the_switch_is_off_and_a_failure_is_told_plainly(demo, name):
    app = opened(name)
    assert "simulated" in words_of(app).rpartition("data.")[2]

    control(app, "Demo services").value = False

    said = settle(app)
    assert "Connection refused" in said and "Errno" not in said
    assert not select(app, ".wb-tr") and not control(app, "Process")
    assert "Connection refused" in press(app, "Try again")


def test_no_advice_names_a_command_or_an_argument():
    package = Path(workbench.__file__).parent
    advice = []
    tools = (
        path for name in ("pandawms", "foxden", "docs") for path in (package / "tools" / name).rglob("*.py")
    )
    for path in tools:
        tree = ast.parse(path.read_text("utf-8"))
        unseen = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}  # docstrings
        advice += [
            node.value
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and id(node) not in unseen and path.name != "health.py"
            if "`workbench " in str(node.value) and "--help" not in node.value
        ]

    assert len(advice) > 8
    assert [text for text in advice if re.search(r"`workbench (?!doctor)", remedies.reworded(text))] == []


def rows(app):
    return int(re.search(r"Found (\d+) dataset|No dataset", words_of(app))[1] or 0)


def test_foxdens_question_and_filters_are_one_query(demo, namespace):
    app = opened("foxden")
    assert rows(app) == 31

    enter(app, "Ask for", "Which datasets mention thaumatin?", "Search")
    enter(app, "Ask for", "only those from 2025-3", "Search")
    assert rows(app) == 2
    enter(app, "Energy", ">13", "Search")
    assert rows(app) == len(foxden.datasets("thaumatin", cycle="2025-3", beam_energy=">13")) == 2
    enter(app, "Ask for", "List all datasets", "Search")
    assert rows(app) == len(foxden.datasets(beam_energy=">13")) < 31
    assert_python_agrees(app, namespace)

    press(app, "Clear")
    for field, typed in {"Keywords": "CeO2, LaB6", "Beamline": "3a, 4b", "Energy": "50-90"}.items():
        enter(app, field, typed, "Search")
    assert rows(app) == len(foxden.datasets([["CeO2", "LaB6"]], ["3a", "4b"], beam_energy=(50, 90))) > 0


def test_foxdens_lists_count_what_a_click_gives(demo):
    app = opened("foxden")
    counts = dict(foxden.values("beamline").to_numpy())

    press(app, f"3a ({counts['3a']})")
    assert rows(app) == counts["3a"]
    press(app, f"4b ({counts['4b']})")
    assert control(app, "Beamline").value == "3a, 4b"
    press(app, f"3a ({counts['3a']})")
    assert rows(app) == counts["4b"]
    for link, owner in select(app, ".wb-lists dd:last-child button")[:2]:
        follow(link, owner)
        settle(app)
        assert rows(app) == int(link.span.get_text().strip("()"))
        follow(link, owner)
        settle(app)

    press(app, "Clear")
    assert "Did you mean thaumatin?" in enter(app, "Ask for", "datasets of thaumatn", "Search")
    press(app, "thaumatin")
    assert rows(app) == len(foxden.datasets("thaumatin"))


def test_a_dataset_opens_to_its_files_a_preview_and_its_relatives(demo, namespace):
    child = foxden.process(foxden.datasets("ceo2-calib"), yes=True).results[0].did
    app = opened("foxden")
    enter(app, "Keywords", "ceo2-calib", "Search")

    press(app, "ceo2-calib")

    said = settle(app)
    assert "scan_001/pattern.nxs" in said and "HDF5" in said and "cerium dioxide" in said
    assert select(app, "img[src^='data:image/png']")
    assert_python_agrees(app, namespace)
    assert "Give a whole number" in enter(app, "Frame", "last", "Show") and stale(app)
    assert "Fetched 2 files" in press(app, control(app, "Fetch 2 files").description)
    assert len(list(Path("tmp/downloads").rglob("*.tiff"))) == 1
    press(app, child)
    assert "metadata_summary" in settle(app)
    assert not select(app, "img")


def processed(app, *chosen):
    for row in chosen:
        control(app, f"Select row {row}").value = True
    assert f"Publish {len(chosen)} derived dataset" in press(app, "Process…")


def on_writes(demo, monkeypatch, action):
    """Do `action` at each write to the node, with its number. What it returns is the answer."""
    respond, writes = demo.node.respond, []

    def altered(request):
        if request.method == "POST" and "/inbox" not in request.path:
            writes.append(request)
            return action(len(writes)) or respond(request)
        return respond(request)

    monkeypatch.setattr(demo.node, "respond", altered)
    return writes


def test_a_publication_ends_with_its_count_whatever_is_clicked_meanwhile(demo, monkeypatch):
    begun, go_on = threading.Event(), threading.Event()

    def hold_the_second(number):
        if number == 2:
            begun.set()
            go_on.wait(60)

    writes = on_writes(demo, monkeypatch, hold_the_second)
    app = opened("foxden")
    processed(app, 1, 2, 3)

    press(app, "Publish", wait=False)
    assert begun.wait(60)
    assert control(app, "Save metadata").disabled and not app.use_demo(False)
    press(app, "Save metadata", wait=False)
    press(app, "Stop after this write", wait=False)
    control(app, "Select row 4").value = True
    go_on.set()

    assert "2 of 3 datasets permanently written to the node.\nYou stopped it." in settle(app)
    assert len(writes) == 2
    assert "2 of 3 datasets permanently written" in press(app, "Clear")


def test_a_refused_write_and_a_node_that_is_down_end_with_a_count_too(demo, monkeypatch):
    on_writes(demo, monkeypatch, lambda n: Response("no", 403) if n == 2 else None)
    app = opened("foxden")
    processed(app, 1, 2)
    assert "1 of 2 datasets permanently written" in press(app, "Publish")

    press(app, "Select none")
    processed(app, 3)
    demo.node.stop()
    said = press(app, "Publish")
    assert "0 of 1 dataset permanently written" in said and "Publishing failed" in said


def test_cached_rows_of_a_node_that_is_down_say_so(demo):
    app = opened("foxden")
    assert "as of 20" in words_of(app)
    demo.node.stop()

    said = enter(app, "Beamline", "3a", "Search")

    assert "incomplete" in said and "cached rows, fetched at" in said


def test_a_preview_of_writes_goes_with_its_selection_and_rows_with_their_source(demo):
    app = opened("foxden")
    processed(app, 1)
    control(app, "Select row 2").value = True
    assert not control(app, "Publish")

    demo.stop()  # as a cell would
    press(app, "Process…")
    assert not control(app, "Publish") and len(list(Path("tmp/derived").glob("*.json"))) == 1
    assert not control(app, "Select row")


def test_docs_lists_follows_and_removes_files(tmp_path, namespace):
    (original := tmp_path / "README.md").write_text("# Beacon\n\nThe zirconium beacon is on port **7431**.\n")
    app = opened("docs")

    assert "Added README.md." in enter(app, "Path of", str(original), "Add")
    app.panels["Docs"].add({"README.md": b"# Dewar\n\nRefill the dewar on Mondays.\n"})
    settle(app)
    said = settle(app)
    assert "Added README (2).md. A file of the same name" in said
    assert "follows the original" in said and "later edits are not seen" in said

    original.write_text("# Beacon\n\nThe zirconium beacon moved to port **9000**.\n")
    app.show("Docs")
    assert "not up to date" in settle(app)
    press(app, "Update index")
    enter(app, "Search the", "zirconium beacon", "Search")
    assert select(app, ".wb-sources strong")[0][0].get_text() == "9000"
    assert_python_agrees(app, namespace)

    press(app, "Remove README.md")
    assert "9000" not in settle(app)
    assert list(docs.added()["file"]) == ["README (2).md"] and original.exists()
    assert "Check its path" in enter(app, "Path of", "nowhere.md", "Add")


@pytest.mark.parametrize(
    ("file", "text", "selector", "expected"),
    [
        ("a.md", "# Top\n\n| gas | bar |\n|---|---|\n| argon | 3 |", "td mark", "argon"),
        (
            "a.md",
            "See [the rota](rota.md), [this](javascript:x) and <b>it</b>.",
            "p",
            "See the rota, this and <b>it</b>.",
        ),
        ("a.md", "Use ~~5~~ 6 bar.", "s", "5"),
        ("a.pdf", "It is 2*3*4 and $5 or $6.", "p", "It is 2*3*4 and $5 or $6."),
        ("payload.stdout", "# *** argon ***", "pre", "# *** argon ***"),
    ],
)
def test_a_passage_is_rendered_and_loses_no_sign(file, text, selector, expected):
    page = BeautifulSoup(sources.listed([Passage(file, "Top", text)], question="argon"), "html.parser")

    assert page.select_one(selector).get_text() == expected
    assert not page.select("a, h1")


def test_ask_follows_up_suggests_and_leads_to_the_other_panels(demo, namespace):
    app = opened("ask")

    enter(app, "Ask about", f"Why did job {EXAMPLE_JOBS['stage-out']} fail?", "Send")
    assert "Failures, clustered" in enter(app, "Ask about", "and its task?", "Send")
    assert_python_agrees(app, namespace)
    assert "SIM-BOREAL has a problem" in press(app, "Queue SIM-BOREAL")
    assert "PanDA" in app.panels

    app.show("Ask")
    press(app, "New conversation")
    assert "Did you mean" in enter(app, "Ask about", "Is the queue SIM-BOREL online?", "Send")
    assert "test jobs fail in stage-out" in press(app, "SIM-BOREAL")
    said = enter(app, "Ask about", "Process all thaumatin datasets", "Send")
    assert "That is done in the FOXDEN panel" in said and "--allow" not in said
    press(app, "Open in FOXDEN")
    assert rows(app) == len(foxden.datasets("thaumatin")) and control(app, "Process")


def test_ask_draws_every_route(demo):
    app = opened("ask")
    for question, words in [
        ("Anything on fire?", "What is failing now"),
        ("Draft a ticket for SIM-BOREAL", "Copy the ticket"),
        (f"Last 50 lines of the pilot log for job {EXAMPLE_JOBS['crash']}", "Copy these lines"),
        ("List failed jobs at SIM-CALDERA", "Jobs at SIM-CALDERA"),
        ("Which queues are not online?", "SIM-BOREAL"),
        ("Why did job 7999999999 fail?", "7999999999"),
        ("What were the commonest errors in the last 24 hours?", "Covers the"),
        ("List all pilot error codes", "Rows 1 to 10 of"),
        ("Which datasets were taken at beamline 3a?", "on the node"),
        ("Fit a line to my data and plot the residuals", "needs the agent"),
    ]:
        assert words in enter(app, "Ask about", question, "Send").partition(question)[2], question
        press(app, "New conversation")
