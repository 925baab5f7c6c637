"""The main flow of each panel, in real JupyterLab. The tests share it and one kernel, and each has a new app."""

import json
import threading

import pytest
from playwright.sync_api import expect

from tests.support.lab import PATIENCE
from tests.support.runs import cells, wait_until
from tests.support.scripted import Raw, turn
from workbench.demo.monitor import EXAMPLE_JOBS
from workbench.runs import folders, journal

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("browser")]
expect.set_options(timeout=PATIENCE)

HOSTILE = "<img src=x onerror=\"document.title='pwned'\">"
NEW_APP = """\
import os, workbench
workbench.demo.start().stop()
os.environ["WORKBENCH_MODEL"] = {model!r}
workbench.app(output_dir={output!r})"""
APP, USERS = 0, 1


@pytest.fixture(scope="module")
def notebook(lab):
    lab.open("", "")
    return lab


@pytest.fixture
def ui(notebook, request):
    """The app, with the scripted model unless the test uses `no_model`."""
    lab, model = notebook, "" if "no_model" in request.fixturenames else "compatible:scripted"
    lab.model.replies.clear()
    lab.model.requests.clear()
    lab.runs = lab.directory / f"runs-{request.node.name}"
    lab.execute(APP, NEW_APP.format(model=model, output=lab.runs.name))
    expect(lab.button("Start")).to_be_visible()
    yield lab
    lab.command("notebook:interrupt-kernel")  # a run that a failed test left must not fail the next
    assert lab.page.title() != "pwned"
    expect(lab.page.locator("img[src='x']")).to_have_count(0)


@pytest.fixture
def no_model():
    pass


def start(ui, task, *replies):
    ui.model.script(*replies)
    ui.field("What do you want").fill(task)
    ui.click("Start")


def state_is(ui, words):
    expect(ui.panel.locator(".wb-state")).to_have_text(words)


def shows(ui, words):
    expect(ui.panel.get_by_text(words).filter(visible=True).first).to_be_visible()


def users_cell_shows(ui, code, words):
    ui.execute(USERS, code)
    expect(ui.output(USERS)).to_contain_text(words)


def held(reply):
    """A reply, and the event that lets the model give it."""
    release = threading.Event()
    return lambda request: release.wait(PATIENCE / 1000) and reply, release


def test_a_run_is_watched_steered_verified_and_followed_up(ui):
    users_cell_shows(ui, "mine = 20; mine", "20")
    overtaken, release = held(turn("next_step", "print('decided before the remark')"))
    second = turn("next_step", "import matplotlib.pyplot as plt\nplt.plot([1, theirs]);")
    first = turn(
        "plan", f"theirs = mine + 22\nprint(theirs, {HOSTILE!r})", plan=["Add", "Plot"], thought=HOSTILE
    )
    start(
        ui,
        f"Add and plot. {HOSTILE}",
        first,
        overtaken,
        second,
        turn("done", answer=f"It is 42, not 977. {HOSTILE}"),
    )

    expect(ui.panel.locator(".wb-outputs")).to_have_text(f"42 {HOSTILE}")
    state_is(ui, "Thinking")
    expect(ui.panel.locator("[aria-current=step]")).to_have_text("Add")
    ui.execute(USERS, "print('mine alone', theirs)")
    expect(ui.output(USERS).locator("pre")).to_have_text("mine alone 42")
    ui.enter("Add a remark", "Keep it short.")
    shows(ui, "Not read yet")
    ui.app.get_by_label("Demo services").click()
    expect(ui.app.get_by_role("alert")).to_contain_text("while a run is under way")
    release.set()

    state_is(ui, "Done")
    assert "Keep it short." in ui.model.prompts[-1]
    expect(ui.panel.get_by_alt_text("A figure from cell 2")).to_be_visible()
    expect(ui.panel.locator(".wb-answer .computed")).to_have_text("42")
    expect(ui.panel.locator(".wb-answer .untraced")).to_contain_text("977")
    expect(ui.panel).not_to_contain_text("mine alone")
    ui.click("Verify")
    shows(ui, "Verified: 2 of 2 cells")

    ui.model.script(turn("act", "theirs * 2"), turn("done", answer="Twice that is 84."))
    ui.enter("Ask a follow-up", "And twice that?")
    expect(ui.panel.locator(".wb-answer .computed")).to_have_text("84")
    ui.panel.get_by_role("link", name="Open the notebook").click()
    expect(ui.page.get_by_role("tab", name="run.ipynb")).to_be_visible()
    ui.close_others()


def test_stop_ends_a_spin_a_sleep_and_a_wait_and_resume_goes_on(ui):
    never, release = held(Raw(500))
    stuck = ["print('spinning')\nwhile True: pass", "import time\nprint('sleeping')\ntime.sleep(1000)"]
    start(
        ui,
        "Get stuck.",
        *cells("kept = 7", *stuck),
        never,
        turn("continue", "kept * 6"),
        turn("done", answer="42."),
    )

    for printed in ("spinning", "sleeping", None):
        if printed:
            expect(ui.panel.locator(".wb-outputs").last).to_contain_text(printed)
        else:
            wait_until(lambda: len(ui.model.requests) == 4)
        ui.click("Stop")
        state_is(ui, "Stopped")
        ui.click("Resume")

    state_is(ui, "Done")
    release.set()
    history = journal.read(folders.all_in(ui.runs)[0])
    assert [cell.outcome.status for cell in history.cells] == ["ok", "interrupted", "interrupted", "ok"]
    assert history.cells[-1].text == "42"


def test_the_plan_and_each_cell_are_approved_edited_or_refused(ui):
    ui.panel.get_by_label("Approve each step").check()
    proposals = [
        turn("continue", code) for code in ("print('proposed')", "unwanted = 1", "print('as it is')")
    ]
    start(
        ui, "Ask first.", turn("plan", "print(0)", plan=["Guess"]), *proposals, turn("done", answer="Over.")
    )
    editor = ui.panel.locator(".wb-asking textarea")

    expect(editor).to_have_value("1. Guess")
    state_is(ui, "Waiting for you")
    editor.fill("1. Measure\n2. Compare")
    ui.click("Approve")
    expect(editor).to_have_value("print('proposed')")
    expect(ui.panel.locator(".wb-plan li")).to_have_text(["Measure", "Compare"])
    editor.fill("print('edited')")
    ui.click("Approve")
    expect(editor).to_have_value("unwanted = 1")
    ui.field("If you refuse").fill("Not that one.")
    ui.click("Refuse")
    expect(editor).to_have_value("print('as it is')")
    ui.click("Stop")
    state_is(ui, "Stopped")
    ui.panel.get_by_label("Approve each step").uncheck()
    ui.click("Resume")
    expect(editor).to_have_value("print('as it is')")
    ui.click("Approve")

    state_is(ui, "Done")
    assert [cell.text for cell in journal.read(folders.all_in(ui.runs)[0]).cells] == ["edited", "as it is"]
    assert "Not that one." in ui.model.prompts[-1]


def test_a_cell_writes_to_the_node_only_after_a_yes(ui):
    ui.app.get_by_label("Demo services").check()
    write = "print(foxden.process(foxden.datasets('ti64-bar-1')).table.status[0])"
    start(ui, "Publish it.", *cells(write, write), turn("done", answer="Over."))

    shows(ui, "Allow this write?")
    users_cell_shows(
        ui, "print([r for r in workbench.demo.start().node.requests if r.method == 'POST'])", "[]"
    )
    ui.click("Allow")

    state_is(ui, "Done")
    assert [cell.text.split()[-1] for cell in journal.read(folders.all_in(ui.runs)[0]).cells] == [
        "computed",
        "published",
    ]


def test_the_example_plays_with_no_key_and_is_listed_in_runs(ui, no_model):
    start(ui, "Anything.")
    expect(ui.panel.get_by_role("alert")).to_contain_text("you can play the recorded example")
    ui.click("Play the recorded example")
    expect(ui.panel.locator(".wb-report h1")).to_contain_text("Michelson")
    shows(ui, "The model is recorded")

    ui.tab("Runs")
    expect(ui.panel.locator(".wb-tr")).to_contain_text(["Done"])
    ui.panel.locator(".wb-opener").click()
    ui.click("Open")
    expect(ui.panel.locator(".wb-report h1")).to_contain_text("Michelson")


def test_run_panda_draws_in_its_cell_and_leaves_static_output(ui):
    ui.model.script(*cells("print('asleep')\nimport time; time.sleep(1000)"))
    ui.execute(USERS, f"stopped = workbench.run_panda('Sleep.', output_dir={ui.runs.name!r})", wait=False)
    expect(ui.output(USERS).locator(".wb-outputs")).to_contain_text("asleep")
    ui.output(USERS).get_by_role("button", name="Stop").click()
    expect(ui.output(USERS).locator(".wb-state")).to_have_text("Stopped")

    (saved,) = ui.save().cells[USERS].outputs
    assert "asleep" in saved.data["text/html"]
    assert "<button" not in saved.data["text/html"]


def test_panda_goes_from_task_to_cluster_to_job_to_log(ui, no_model):
    ui.tab("PanDA")
    ui.enter("Job id", "not an id!")
    expect(ui.panel.get_by_role("alert")).to_contain_text("is not a job id")
    ui.click("A task that fails at one site")
    expect(ui.app.get_by_label("Demo services")).to_be_checked()
    shows(ui, "Queue SIM-BOREAL")
    ui.click("Cluster 1")
    ui.click(str(EXAMPLE_JOBS["stage-out"]))
    expect(ui.panel.locator(".wb-key-line").first).to_contain_text("no write pool is online")
    ui.click("Open pilotlog.txt")
    expect(ui.panel.locator(".wb-log header")).to_contain_text("pilotlog.txt, lines")
    ui.click("Task 47000123")
    shows(ui, "Failures, clustered")

    ui.click("Show Python")
    shows(ui, "pandawms.triage(47000123)")
    ui.click("Investigate this")
    expect(ui.field("What do you want")).to_have_value(
        "Investigate why the jobs of PanDA task 47000123 fail, starting from this triage. "
        "It is in the variable `triage`."
    )
    users_cell_shows(ui, "triage.job_counts", "'failed'")

    ui.tab("PanDA")
    ui.click("Recent errors")
    expect(ui.button("pilot 1137")).to_be_visible()
    log = f'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: {HOSTILE}\n'
    with ui.page.expect_file_chooser() as choosing:
        ui.panel.locator(".widget-upload").click()
    choosing.value.set_files({"name": "payload.stdout", "mimeType": "text/plain", "buffer": log.encode()})
    expect(ui.panel.locator(".wb-key-line").first).to_contain_text(HOSTILE)


def test_foxden_finds_sorts_selects_downloads_and_publishes(ui, no_model):
    ui.tab("FOXDEN")
    ui.click("List all datasets")
    shows(ui, "Rows 1 to 10 of 31")
    ui.click("Next")
    shows(ui, "Rows 11 to 20 of 31")
    ui.panel.get_by_label("Beamline").fill("3a")
    ui.enter("e.g. >70", ">70")
    shows(ui, "Found 3 datasets")
    ui.click("beam energy")
    expect(ui.panel.locator(".wb-opener").first).to_have_text("Cu/Nb laminate")
    ui.click("beam energy ↑")
    expect(ui.panel.locator(".wb-opener").first).to_have_text("ceo2-calib")
    ui.click("ceo2-calib")
    expect(ui.panel.locator(".wb-facts")).to_contain_text("cerium dioxide")

    ui.panel.get_by_label("Select row 1").check()
    ui.click("Download")
    shows(ui, "Saved 1 dataset")
    manifest = json.loads((ui.directory / "tmp/downloads/manifest.json").read_text())
    assert "sample_name=ceo2-calib" in json.dumps(manifest)
    ui.click("Process…")
    shows(ui, "Publish 1 derived dataset")
    ui.click("Publish")
    shows(ui, "1 published")


def test_docs_are_added_and_found_and_ask_cites_them_by_keyboard(ui, no_model):
    ui.tab("Docs")
    with ui.page.expect_file_chooser() as choosing:
        ui.panel.locator(".widget-upload").click()
    page = f"# Beacon\n\nThe zirconium beacon listens on port 7431. `{HOSTILE}`\n"
    choosing.value.set_files({"name": "beacon.md", "mimeType": "text/markdown", "buffer": page.encode()})
    shows(ui, "Added beacon.md")
    shows(ui, "1 added")
    ui.enter("Search the documentation", "zirconium beacon")
    expect(ui.panel.locator(".wb-sources details").first).to_contain_text(HOSTILE)

    ui.app.get_by_role("button", name="Ask", exact=True).press("Enter")
    ui.field("Ask about").press_sequentially("Which port does the zirconium beacon listen on?")
    for key in ("Tab", "Tab", "Space"):
        ui.page.keyboard.press(key)
    expect(ui.panel.locator(".wb-exchange .wb-pill")).to_have_text("docs")
    source = ui.panel.locator(".wb-sources details").first
    expect(source.locator("pre")).to_be_hidden()
    source.locator("summary").press("Space")
    expect(source.locator("pre")).to_be_visible()
    expect(source).to_contain_text("beacon.md")

    ui.app.get_by_label("Demo services").check()
    ui.enter("Ask about", f"Why did job {EXAMPLE_JOBS['memory']} fail?")
    expect(ui.panel.locator(".wb-exchange").nth(1).locator(".wb-cause")).to_contain_text("memory")


def test_an_evaluation_runs_and_its_attempts_open(ui):
    (ui.directory / "sums.csv").write_text("tid,task,answer\nsum,What is 6 times 7?,42\n")
    ui.model.script(turn("act", "6 * 7"), turn("done", answer="ANSWER: 42"))
    ui.tab("Evaluations")
    ui.field("tiny, standard").fill("sums.csv")
    ui.panel.get_by_label("Judge").uncheck()
    ui.click("Run")

    shows(ui, "Means by task")
    expect(ui.panel.locator(".wb-tr .wb-pill")).to_have_text("correct")
    ui.click("sum")
    ui.click("Open the run")
    expect(ui.panel.locator(".wb-task")).to_contain_text("What is 6 times 7?")


def test_both_themes_are_legible(ui):
    contrast = """element => {
        const level = colour => {
            const pixel = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), {fillStyle: colour});
            pixel.fillRect(0, 0, 1, 1);
            const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(part => (part / 255) ** 2.2);
            return .2126 * r + .7152 * g + .0722 * b + .05;
        };
        let behind = element;
        while (getComputedStyle(behind).backgroundColor == "rgba(0, 0, 0, 0)") behind = behind.parentElement;
        const ratio = level(getComputedStyle(element).color) / level(getComputedStyle(behind).backgroundColor);
        return Math.max(ratio, 1 / ratio);
    }"""
    for theme in ("Dark", "Light"):
        ui.theme(theme)
        for selector in (".wb-primary", ".wb-chip", ".wb-tab:not(.wb-chosen)", ".wb-muted", "textarea"):
            assert ui.app.locator(selector).first.evaluate(contrast) >= 4.5, (theme, selector)
