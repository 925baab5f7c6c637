"""The PanDA, FOXDEN, Docs and Ask panels in real JupyterLab: each inline, and then docked."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.lab import HOSTILE, shows, users_cell_shows
from workbench.demo.monitor import EXAMPLE_JOBS

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("browser")]

CUT_OFF_OR_SCROLLING = """panel => [...panel.querySelectorAll("*")].filter(part =>
    (part.matches(".wb-tr > div, .wb-opener, .wb-rates > span") && part.scrollWidth > part.clientWidth + 1)
    || (getComputedStyle(part).overflowY == "auto" && part.scrollHeight > part.clientHeight + 1)
).map(part => part.textContent)"""


@pytest.fixture
def app(ui, no_model):
    yield ui
    assert ui.panel.evaluate(CUT_OFF_OR_SCROLLING) == []
    ui.app.get_by_role("button", name="Undock").click()


def upload(ui, name, content):
    with ui.page.expect_file_chooser() as choosing:
        ui.panel.locator(".widget-upload").click()
    choosing.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content.encode()})


def copied(ui, button):
    ui.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    ui.button(button).press("Enter")
    expect(ui.app.locator(".wb-toast")).to_have_text("Copied.")
    return ui.page.evaluate("navigator.clipboard.readText()")


def test_a_shift_goes_from_what_is_failing_to_a_log_a_ticket_and_a_handover(app):
    app.tab("PanDA")
    expect(app.panel.get_by_role("alert")).to_contain_text("Connection refused")
    app.app.get_by_label("Demo services").check()
    app.button("Task 47000789").first.press("Enter")
    shows(app, "Failures, clustered")
    assert app.panel.evaluate(CUT_OFF_OR_SCROLLING) == []
    app.click("Cluster 1")
    expect(app.panel.locator(".wb-verdict")).to_be_visible()
    app.panel.locator(".wb-tr button").first.click()
    app.panel.locator(".wb-log header button").first.click()
    expect(app.button("Copy these lines")).to_be_visible()
    expect(app.panel.locator(".wb-key-line")).to_contain_text("No module named")
    app.click("Investigate this")
    users_cell_shows(app, "log.title", "of job")

    app.tab("PanDA")
    app.dock()
    app.enter("Job id", "SIM-BOREL")
    expect(app.panel.locator(".wb-stale").first).to_have_css("opacity", "0.4")
    app.panel.get_by_role("alert").get_by_role("button", name="SIM-BOREAL").click()
    app.click("Draft a ticket")
    assert "no write pool is online" in copied(app, "Copy the ticket")
    app.click("Failing now")
    app.click("Draft the handover")
    expect(app.button("Copy the handover")).to_have_attribute("data-wb-copy", re.compile("last 8 h"))
    log = f'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: {HOSTILE}\n'
    upload(app, "payload.stdout", log)
    expect(app.panel.locator(".wb-key-line").first).to_contain_text(HOSTILE)


def test_foxden_narrows_one_query_previews_a_dataset_and_counts_its_writes(app):
    app.app.get_by_label("Demo services").check()
    app.tab("FOXDEN")
    shows(app, "Rows 1 to 10 of 31")
    app.panel.get_by_label("Energy").fill("50-90")
    app.enter("Ask for datasets", "ceria")
    shows(app, "beam_energy='50-90'")
    app.button("2025-1 (1)").press("Space")
    shows(app, "Found 1 dataset")
    size = app.page.viewport_size
    app.page.set_viewport_size({**size, "height": 700})
    app.click("ceo2-calib")
    expect(app.panel.locator(".wb-dataset img")).to_be_in_viewport(ratio=1)
    app.page.set_viewport_size(size)

    app.dock()
    app.panel.get_by_label("Select row 1").check()
    app.click("Save metadata")
    shows(app, "Saved 1 dataset")
    manifest = json.loads((app.directory / "tmp/downloads/manifest.json").read_text())
    assert "sample_name=ceo2-calib" in json.dumps(manifest)
    app.click("Process…")
    shows(app, "Publish 1 derived dataset")
    app.click("Publish")
    shows(app, "1 of 1 dataset permanently written")


def test_docs_are_added_cited_by_ask_and_removed(app):
    app.tab("Docs")
    upload(app, "beacon.md", f"# Beacon\n\nThe zirconium beacon listens on port **7431**. {HOSTILE}\n")
    shows(app, "Added beacon.md")
    app.enter("Search the documentation", "zirconium beacon")
    expect(app.panel.locator(".wb-sources details").first).to_contain_text(f"port 7431. {HOSTILE}")

    app.app.get_by_role("button", name="Ask", exact=True).press("Enter")
    app.field("Ask about").press_sequentially("Which port does the zirconium beacon listen on?")
    for key in ("Tab", "Tab", "Space"):
        app.page.keyboard.press(key)
    expect(app.panel.locator(".wb-exchange .wb-pill")).to_have_text("docs")
    source = app.panel.locator(".wb-sources details").first
    expect(source.locator("strong")).to_be_hidden()
    source.locator("summary").press("Space")
    expect(source.locator("strong")).to_be_visible()

    app.dock()
    app.app.get_by_label("Demo services").check()
    app.enter("Ask about", f"Why did job {EXAMPLE_JOBS['memory']} fail?")
    expect(app.panel.locator(".wb-exchange").first.locator(".wb-cause")).to_contain_text("memory")
    app.tab("Docs")
    app.click("Remove beacon.md")
    shows(app, "Removed beacon.md")
    expect(app.panel).not_to_contain_text("7431")
