"""A private JupyterLab on loopback, and a headless Chromium to drive it."""

import contextlib
import itertools
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time

import httpx
import nbformat
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE = 90_000  # milliseconds; it is only waited out when something is wrong
HOSTILE = "<img src=x onerror=\"document.title='pwned'\">"
APP, USERS = 0, 1  # the cells of the tests' notebook

_SETTINGS = (
    "WORKBENCH_",
    "OPENAI_",
    "ANTHROPIC_",
    "TOGETHER_",
    "GEMINI_",
    "LLAMA_",
    "OLLAMA_",
    "S2_",
    "FOXDEN_",
)
_SERVICES = (
    "PANDA",
    "CRIC",
    "FOXDEN_DATA",
    "FOXDEN_CATALOG",
    "FOXDEN_NOTIFY",
    "FOXDEN_METADATA",
    "FOXDEN_FILES",
    "FOXDEN_PROVENANCE",
)
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]
_PREFERENCES = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},  # beside a test's own save, it can raise a dialog
    "notebook-extension/tracker": {"windowingMode": "none"},
}
_NOTEBOOK = (
    "[...jupyterapp.shell.widgets('main')].find(widget => widget.context?.path.endsWith('work.ipynb'))"
)


class Lab:
    def __init__(self, folder, url, token, page):
        self.folder, self.page = folder, page
        self._names = (f"notebook-{number}" for number in itertools.count(1))
        page.set_default_timeout(PATIENCE)
        page.goto(f"{url}/lab?token={token}")
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")

    def open(self, *sources):
        """Close the notebook that is open, and open one with these cells, in a new kernel and folder."""
        self._close_all()
        self.directory = self.folder / next(self._names)
        self.directory.mkdir()
        self.path = self.directory / "work.ipynb"
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        saved = {"type": "notebook", "content": nbformat.v4.new_notebook(cells=cells, metadata=kernel)}
        path = self.path.relative_to(self.folder).as_posix()
        # Saved by JupyterLab, it is trusted as a user's own notebook is. In any other, Stop first asks.
        self.page.evaluate(
            "([path, saved]) => jupyterapp.serviceManager.contents.save(path, saved)", [path, saved]
        )
        self._open_saved()

    def _close_all(self):
        self.page.evaluate(
            """async () => {
                await jupyterapp.serviceManager.sessions.refreshRunning();
                [...jupyterapp.shell.widgets("main")].forEach(widget => widget.dispose());
                await jupyterapp.serviceManager.sessions.shutdownAll();
            }"""
        )

    def _open_saved(self):
        self.command("docmanager:open", path=self.path.relative_to(self.folder).as_posix())
        self.page.wait_for_function(f"{_NOTEBOOK}?.sessionContext?.session?.kernel?.status == 'idle'")
        self.close_others()  # an empty window opens the launcher, which may come to the front

    def command(self, name, **arguments):
        self.page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])

    def run(self, cell, wait=True):
        """In one step, since a panel that takes the focus makes its own cell the active one."""
        self.page.evaluate(
            f"""async ([cell, wait]) => {{
                {_NOTEBOOK}.content.activeCellIndex = cell;
                const running = jupyterapp.commands.execute("notebook:run-cell");
                if (wait) await running;
            }}""",
            [cell, wait],
        )

    def execute(self, cell, source, wait=True):
        self.page.evaluate(
            f"([i, s]) => {_NOTEBOOK}.content.widgets[i].model.sharedModel.setSource(s)", [cell, source]
        )
        self.run(cell, wait)

    def close_others(self):
        path = self.path.relative_to(self.folder).as_posix()
        self.page.evaluate(
            "path => [...jupyterapp.shell.widgets('main')].forEach(w => w.context?.path == path || w.dispose())",
            path,
        )
        self.command("docmanager:open", path=path)

    def output(self, cell):
        return self.page.locator(".jp-CodeCell").nth(cell).locator(".jp-Cell-outputArea")

    def save(self):
        self.page.evaluate(f"{_NOTEBOOK}.context.save()")
        return nbformat.read(self.path, 4)

    def sources(self):
        return self.page.evaluate(f"{_NOTEBOOK}.model.sharedModel.cells.map(cell => cell.getSource())")

    def restart_kernel(self):
        self.page.evaluate(f"{_NOTEBOOK}.sessionContext.restartKernel()")

    def reopen(self):
        """Save and close the notebook, end its kernel, and open it again."""
        self.save()
        self._close_all()
        self._open_saved()

    def dock(self):
        self.app.get_by_role("button", name="Dock", exact=True).click()
        self.page.wait_for_selector(".jupyterlab-sidecar .wb-panel:visible")

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    @property
    def app(self):
        """The docked view, if there is one."""
        return self.page.locator(".wb-app:has(.wb-body:visible)")

    @property
    def panel(self):
        return self.app.locator(".wb-panel:visible")

    def tab(self, name):
        self.app.locator(".wb-tabs").get_by_role("button", name=name, exact=True).click()
        self.app.locator(f".wb-tab.wb-chosen:text-is('{name}'):visible").wait_for()

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).click()

    def field(self, placeholder):
        return self.panel.get_by_placeholder(re.compile(f"^{re.escape(placeholder)}"))

    def enter(self, placeholder, text):
        self.field(placeholder).fill(text)
        self.field(placeholder).press("Enter")


def shows(ui, words):
    expect(ui.panel.get_by_text(words).filter(visible=True).first).to_be_visible()


def users_cell_shows(ui, code, words):
    ui.execute(USERS, code)
    expect(ui.output(USERS)).to_contain_text(words)


def _environment(scratch, refusing, settings):
    """The services' addresses are those of a port of ours that refuses, so that none is a real one."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
    folders = [
        "JUPYTERLAB_SETTINGS_DIR",
        "JUPYTERLAB_WORKSPACES_DIR",
        "JUPYTER_RUNTIME_DIR",
        "JUPYTER_DATA_DIR",
    ]
    folders += ["JUPYTER_CONFIG_DIR", "IPYTHONDIR", "WORKBENCH_HOME"]
    for name, values in _PREFERENCES.items():
        file = scratch / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    return {
        **inherited,
        **{name: str(scratch / name) for name in folders},
        **{f"WORKBENCH_{name}_URL": f"http://127.0.0.1:{refusing}" for name in _SERVICES},
        "WORKBENCH_EMBEDDING_MODEL": "none",
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        **settings,
    }


@contextlib.contextmanager
def jupyterlab(scratch, settings, **page_options):
    """A `Lab` whose kernels have `settings` in their environment."""
    folder, token = scratch / "root", secrets.token_hex(16)
    folder.mkdir(parents=True)
    with contextlib.ExitStack() as stack:
        refusing = stack.enter_context(socket.socket())
        refusing.bind(("127.0.0.1", 0))
        environment = _environment(scratch, refusing.getsockname()[1], settings)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = [
            *("--no-browser", "--allow-root", "--expose-app-in-browser", "--ip=127.0.0.1", f"--port={port}"),
            *("--ServerApp.port_retries=0", f"--IdentityProvider.token={token}"),
            *("--LabApp.extension_manager=readonly", "--LabApp.news_url=None"),
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        log = stack.enter_context((scratch / "lab.log").open("w"))
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
        )
        stack.callback(server.wait, 60)
        stack.callback(server.terminate)
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=CHROMIUM, args=_QUIET
        )
        stack.callback(browser.close)
        url = f"http://127.0.0.1:{port}"
        while not _answers(url):
            assert server.poll() is None, (scratch / "lab.log").read_text()
            time.sleep(0.2)
        page = browser.new_page(**{"viewport": {"width": 1200, "height": 1700}, **page_options})
        yield Lab(folder, url, token, page)


def _answers(url):
    try:
        return httpx.get(f"{url}/api", trust_env=False, timeout=30).is_success
    except httpx.TransportError:
        return False
