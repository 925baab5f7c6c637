import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from workbench import settings
from workbench.cli.main import build
from workbench.errors import UsageError
from workbench.tools import docs

SAMPLES = Path(__file__).parent.parent / "formats/docs-index"
pytestmark = pytest.mark.usefixtures("no_built_in")


def found():
    return {passage.file: passage.text for passage in docs.search("beacon", wait=True)}


def test_files_of_one_name_are_both_kept_and_follow_their_originals():
    one, two = Path("one/README.md"), Path("two/README.md")
    for path in (one, two):
        path.parent.mkdir()
        path.write_text(f"beacon {path.parent}")
    docs.add([one, two])
    docs.add(two)
    assert found() == {"README.md": "beacon one", "README (2).md": "beacon two"}
    two.write_text("beacon edited")
    assert not docs.status().current
    assert found()["README (2).md"] == "beacon edited"
    two.unlink()
    assert found()["README (2).md"] == "beacon edited"
    assert list(docs.added().state) == ["copy; the original is gone", "follows the original"]
    with pytest.raises(UsageError, match="nothing was removed"):
        docs.remove(["README.md", "../added.json"])
    docs.remove(one)
    assert list(found()) == ["README (2).md"] and one.exists()


def test_an_upload_replaces_another_only_if_asked():
    for content in (b"beacon one", b"beacon one", b"beacon two"):
        docs.add({"a.md": content})
    docs.add({"a.md": b"beacon three"}, replace=True)
    assert found() == {"a.md": "beacon three", "a (2).md": "beacon two"}


def test_the_commands_add_list_and_remove():
    def run(*words):
        return CliRunner().invoke(build(), ["docs", *words], catch_exceptions=False).stdout

    Path("a.md").write_text("beacon")
    assert "a.md  follows the original" in run("add", "a.md")
    assert [entry["file"] for entry in json.loads(run("list", "--json"))] == ["a.md"]
    assert "No file is added" in run("remove", "a.md")


def test_an_index_of_an_earlier_release_is_read_again_and_its_added_files_are_kept():
    store = settings.home() / "docs"
    shutil.copy(SAMPLES / "v1-catalogue.sqlite", Path(docs.status().location) / "catalogue.sqlite")
    (store / "added").mkdir()
    (store / "added/a.html").write_text("<p>beacon 10<sup>12</sup>")
    assert found() == {"a.html": "beacon 10¹²"}
    assert docs.added().values.tolist() == [["a.html", "", "copy"]]
    shutil.copy(SAMPLES / "v1-added.json", store / "added.json")
    assert docs.added().values.tolist() == [["a.html", "/notes/a.html", "copy; the original is gone"]]
