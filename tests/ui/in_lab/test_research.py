"""The frame, Research, Runs and Evaluations in real JupyterLab. The tests share a kernel, and each has a new app."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.lab import APP, HOSTILE, PATIENCE, USERS, shows, users_cell_shows
from tests.support.runs import cells, wait_until
from tests.support.scripted import Raw, turn
from workbench.runs import folders, journal

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("browser")]

SCROLLERS = """app => [...app.querySelectorAll("*")].filter(
    part => /auto|scroll/.test(getComputedStyle(part).overflowY) && part.scrollHeight > part.clientHeight + 1
).map(part => part.className)"""


def start(ui, task, *replies):
    ui.model.script(*replies)
    ui.field("What do you want").fill(task)
    ui.click("Start")


def state_is(ui, words):
    expect(ui.panel.locator(".wb-state")).to_have_text(words)


def shows_in_app(ui, words):
    expect(ui.app.get_by_role("status").get_by_text(words)).to_be_visible()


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
    expect(ui.panel.get_by_alt_text("The last figure, from cell 2")).to_be_visible()
    expect(ui.panel.locator(".wb-step")).to_have_text(["Step 1. Add", "Step 2. Plot"])
    expect(ui.panel.locator(".wb-answer .computed")).to_have_text("42")
    expect(ui.panel.locator(".wb-answer .untraced")).to_contain_text("977")
    expect(ui.panel).not_to_contain_text("mine alone")
    expect(ui.panel.locator(".wb-cell[open]")).to_have_count(0)
    ui.panel.locator(".wb-answer .computed").press("Enter")
    expect(ui.panel.locator(".wb-cell[open] > summary")).to_be_focused()
    ui.panel.locator(".wb-cell[open]").get_by_role("button", name="Copy to notebook").press("Enter")
    shows_in_app(ui, "Added 1 cell")
    assert "theirs = mine + 22" in ui.sources()[-1]
    ui.click("Verify")
    shows(ui, "Verified: 2 of 2 cells")

    ui.model.script(turn("act", "theirs * 2"), turn("done", answer="Twice that is 84."))
    ui.enter("Ask a follow-up", "And twice that?")
    expect(ui.panel.locator(".wb-answer .computed")).to_have_text("84")
    ui.panel.get_by_role("link", name="Open the notebook").click()
    expect(ui.page.get_by_role("tab", name="run.ipynb")).to_be_visible()
    ui.close_others()


def test_a_remark_during_a_cell_is_acknowledged_and_costs_no_reply(ui):
    gate = ui.directory / "gate"
    waiting = (
        "import os, time\nprint('waiting')\ntime.sleep(.3)\nwhile os.system('test -e gate'): time.sleep(.1)"
    )
    start(ui, "Wait.", *cells(waiting), turn("done", answer="Over."))
    expect(ui.panel.locator(".wb-outputs")).to_contain_text("waiting")

    ui.enter("Add a remark", "Use SI units.")
    expect(ui.panel.locator(".wb-composer[data-sent]")).to_be_visible()
    gate.touch()

    state_is(ui, "Done")
    assert ["Use SI units." in prompt for prompt in ui.model.prompts] == [False, True]
    expect(ui.field("Ask a follow-up")).to_be_editable()


def test_docked_stop_ends_a_spin_a_sleep_and_a_wait_and_resume_goes_on(ui):
    ui.dock()
    expect(ui.output(APP).locator(".wb-body")).to_be_hidden()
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
        ui.button("Resume").dblclick()

    state_is(ui, "Done")
    expect(ui.panel).not_to_contain_text("under way")
    ui.tab("Runs")
    expect(ui.panel.locator(".wb-tr")).to_contain_text(["Done"])
    ui.app.get_by_role("button", name="Undock").click()
    expect(ui.output(APP).locator(".wb-body")).to_be_visible()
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
    expect(ui.panel.locator(".wb-asking .wb-reveal")).to_be_focused()
    ui.page.keyboard.press("Tab")
    expect(editor).to_be_focused()
    editor.fill("1. Measure\n2. Compare")
    ui.click("Approve")
    expect(editor).to_have_value("print('proposed')")
    expect(ui.panel.locator(".wb-plan li")).to_have_text(["Measure", "Compare"])
    expect(ui.panel.locator(".wb-behind .wb-s")).to_have_text("'proposed'")
    editor.fill("print('edited')")
    expect(ui.panel.locator(".wb-behind .wb-s")).to_have_text("'edited'")
    editor.fill("print('edited')" + " # a long line" * 60)
    assert editor.bounding_box() == pytest.approx(ui.panel.locator(".wb-behind").bounding_box(), abs=1)
    ui.click("Approve")
    expect(editor).to_have_value("unwanted = 1")
    ui.field("If you refuse").fill("Not that one.")
    ui.click("Refuse")
    expect(editor).to_have_value("print('as it is')")
    ui.click("Stop")
    state_is(ui, "Stopped")
    ui.click("Options")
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
    expect(ui.button("Verify")).to_be_visible()
    shows(ui, "The model is recorded")
    size = ui.page.viewport_size
    ui.page.set_viewport_size({"width": 1440, "height": 900})
    for part in (".wb-found", ".wb-figure img", ".wb-checks", ".wb-composer textarea"):
        expect(ui.panel.locator(part)).to_be_in_viewport(ratio=1)
    ui.page.set_viewport_size(size)
    ui.panel.get_by_text("The report", exact=True).click()
    ui.panel.locator(".wb-report .computed").last.click()
    expect(ui.panel.locator(".wb-cell[open]")).to_have_count(1)
    assert ui.app.evaluate(SCROLLERS) == []

    ui.tab("Runs")
    expect(ui.panel.locator(".wb-tr")).to_contain_text(["Done"])
    ui.panel.locator(".wb-opener").click()
    ui.click("Open")
    expect(ui.panel.locator(".wb-report h1")).to_contain_text("Michelson")


def test_run_panda_draws_in_its_cell_and_leaves_static_output(ui):
    ui.model.script(*cells("import time\nwhile True: print('asleep'); time.sleep(.05)"))
    ui.execute(USERS, f"stopped = workbench.run_panda('Sleep.', output_dir={ui.runs.name!r})", wait=False)
    expect(ui.output(USERS).locator(".wb-outputs")).to_contain_text("asleep")
    ui.output(USERS).get_by_role("button", name="Stop").click(delay=600)  # the view is redrawn meanwhile
    expect(ui.output(USERS).locator(".wb-state")).to_have_text("Stopped")

    saved = ui.save().cells[USERS].outputs
    assert "asleep" in saved[-1].data["text/html"]
    assert "<button" not in str(saved)

    ui.model.script(turn("act", "print(6 * 7)"), turn("done", answer="The product is 42."))
    ui.execute(USERS, f"workbench.run_panda('Multiply.', output_dir={ui.runs.name!r})")
    expect(ui.output(USERS).get_by_text("The product is")).to_have_count(1)
    ui.output(USERS).get_by_role("link", name="42", exact=True).click()
    expect(ui.output(USERS).locator(".wb-cell[open] .wb-outputs")).to_have_text("42")


def test_docked_an_evaluation_runs_and_its_attempts_open(ui):
    ui.dock()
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

    ui.tab("Evaluations")
    ui.panel.get_by_role("link", name="Open the summary").click()
    ui.page.frame_locator(".jp-HTMLViewer iframe").get_by_role("link", name="run", exact=True).click()
    expect(ui.page.get_by_role("tab", name="run.ipynb")).to_be_visible()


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


def test_the_panel_stays_put_through_a_rerun_a_restart_and_a_night(ui):
    ui.panel.get_by_label("Approve each step").check()
    start(ui, "Multiply.", turn("act", "print(6 * 7)"), turn("done", answer="It is 42."))
    state_is(ui, "Waiting for you")

    ui.run(APP)
    expect(ui.button("Stop")).to_be_visible()
    ui.click("Approve")
    state_is(ui, "Done")
    expect(ui.output(APP).locator(".wb-saved")).to_be_hidden()

    ui.restart_kernel()
    expect(ui.output(APP).get_by_text("kernel is gone")).to_be_visible()
    expect(ui.output(APP).locator(".wb-body")).to_have_attribute("inert", "")
    dead = ui.output(APP).locator(".wb-tab.jupyter-widgets-disconnected").first
    assert dead.evaluate("tab => getComputedStyle(tab, '::before').content") == "none"

    ui.reopen()
    expect(ui.output(APP).locator(".wb-saved .wb-prose")).to_have_text("It is 42.")
    expect(ui.output(APP).get_by_text("model not found")).to_be_hidden()
    ui.output(APP).get_by_role("link", name="Open the notebook").click()
    expect(ui.page.get_by_role("tab", name="run.ipynb")).to_be_visible()
    ui.close_others()

    ui.run(APP)
    ui.click("Multiply.")
    ui.model.script(turn("act", "print(84)"))
    ui.enter("Ask a follow-up", "And twice that?")
    expect(ui.panel.locator(".wb-asking textarea")).to_have_value("print(84)")
    ui.click("Stop")
    state_is(ui, "Stopped")
