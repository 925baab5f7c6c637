import graphlib
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

import workbench
from workbench import settings
from workbench.errors import ConfigurationError

HEAVY = {"openai", "anthropic", "together", "chromadb", "scipy", "matplotlib", "papermill", "nbconvert"}


def loaded_by(statement):
    done = subprocess.run(
        [sys.executable, "-c", f"{statement}\nimport sys\nprint(*sys.modules)"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr, len(done.stdout.splitlines())) == (0, "", 1)
    return set(done.stdout.split())


def test_no_modules_import_each_other_in_a_circle():
    """Imports for type checking count too. A package's `__init__` only gathers names, so it does not."""
    graph = grimp.build_graph("workbench", cache_dir=None)
    modules = {name for name in graph.modules if not graph.find_children(name)}
    imports = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(modules) > 100


def test_importing_is_silent_and_light():
    assert not loaded_by("import workbench") & {*HEAVY, "pandas"}
    assert not loaded_by("from workbench.cli.main import build\nbuild()") & {*HEAVY, "pandas"}
    assert not loaded_by("from workbench import run_panda, verify") & {*HEAVY, "pandas"}
    assert not loaded_by("from workbench.tools import registry\nregistry.tools()") & HEAVY


def test_reopening_a_run_does_not_load_nbformat():
    run = shutil.copytree(Path(__file__).parent / "formats/run/v1", "run")
    reopen = "from workbench.runs import derived_files, journal\nimport pathlib\n"
    reopen += f"with journal.Journal(pathlib.Path({run!r})) as log: derived_files.mirror(log)"
    assert "nbformat" not in loaded_by(reopen)


@pytest.mark.parametrize("package", ["workbench", "workbench.tools"])
def test_every_public_name_exists_and_no_submodule_hides_one(package):
    module = workbench if package == "workbench" else workbench.tools
    callables = {name for name in module.__all__ if callable(getattr(module, name))}
    assert callables and not callables & {found.name for found in pkgutil.iter_modules(module.__path__)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dotenv_is_read_as_editors_save_it(encoding, monkeypatch):
    Path(".env").write_bytes(
        'WORKBENCH_MODEL="claude"\r\n# note\r\nexport WORKBENCH_API_KEY = a$b\r\n'.encode(encoding)
    )
    assert (settings.setting("WORKBENCH_MODEL"), settings.setting("WORKBENCH_API_KEY")) == ("claude", "a$b")
    monkeypatch.setenv("WORKBENCH_MODEL", "openai")
    assert settings.setting("WORKBENCH_MODEL") == "openai"


def test_a_broken_settings_file_is_named():
    settings.settings_path().write_text("[models")
    with pytest.raises(ConfigurationError, match=r"settings\.toml is not valid"):
        settings.settings_file()


def test_no_command_replaces_another_of_its_name():
    from workbench.cli.main import build

    names = [command.name or command.callback.__name__ for command in build().registered_commands]
    assert len(names) == len(set(names)) > 5
