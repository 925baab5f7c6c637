"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import SKIP_SLOW_IMPORT
from workbench.cli import reference
from workbench.files import bundled

DOCS = bundled("docs")
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, info):
    return re.findall(rf"^```{info}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_examples_run_with_no_key(page):
    Path("example.py").write_text(SKIP_SLOW_IMPORT + "\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "example.py"], capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_names_resolve_and_other_examples_parse(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
    for dotted in re.findall(r"`(workbench(?:\.\w+)+)", page.read_text(encoding="utf-8")):
        pkgutil.resolve_name(dotted)
    for code in blocks(page, "python no-run"):
        compile(re.sub(r"(?m)^%.*", "", code), page.name, "exec")


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_is_current():
    assert (DOCS / "reference.md").read_text(encoding="utf-8") == reference.page(), "run `make reference`"
