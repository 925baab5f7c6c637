"""The main flow of the PanDA, FOXDEN, Docs and Ask panels, in real JupyterLab."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.lab import HOSTILE, shows, users_cell_shows
from workbench.demo.monitor import EXAMPLE_JOBS

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("browser")]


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
