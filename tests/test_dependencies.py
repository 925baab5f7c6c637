import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
IMPORTED_BY_NAME = {"anthropic", "httpx2", "openai", "together"}  # in models/providers
RUN_AS_PROGRAMS = {"ipykernel", "jupyterlab"}


def normalized(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def imported_modules():
    for path in (ROOT / "workbench").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_the_declared_dependencies_are_those_that_are_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    modules = {name.partition(".")[0] for name in imported_modules()}
    modules -= {"workbench", *sys.stdlib_module_names}
    distributions = packages_distributions()
    imported = {normalized(distributions.get(module, [module])[0]) for module in modules}
    optional = {normalized(name) for extra in project["optional-dependencies"].values() for name in extra}
    needed = (imported - optional) | IMPORTED_BY_NAME | RUN_AS_PROGRAMS
    assert set(map(normalized, project["dependencies"])) == needed
