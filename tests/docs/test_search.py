import json
import logging
import subprocess
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from workbench.calls import codec
from workbench.cli.main import main
from workbench.errors import UsageError
from workbench.tools import docs, registry
from workbench.tools.docs import embedding, health, library, progress, repositories


@pytest.fixture
def command(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["docs", *arguments])
        return stop.value.code, *capsys.readouterr()

    return run


def test_built_in_pages_answer_alone_but_do_not_crowd_out_the_users(folder):
    assert docs.search("What is the PanDA WMS?")[0].heading.endswith("What is the PanDA WMS?")
    for number in range(6):
        (folder / f"{number}.md").write_text(
            f"# Site {number}\nOur pilot error log is kept on node {number}."
        )
    assert [passage.origin for passage in docs.search("pilot error log")][:1] == ["folder"]
    assert sum(passage.origin == "folder" for passage in docs.search("pilot error")) >= 3
    assert "workbench:primer/foxden.md" in [passage.file for passage in docs.search("What is a FabricNode?")]


def test_the_users_copy_of_a_built_in_page_is_the_one_cited(folder):
    page = library.built_in()["built-in", "workbench:primer/foxden.md"]
    (folder / "my own copy of it.md").write_text(page.text, "utf-8")
    assert docs.search("What is a DID?")[0].file == "my own copy of it.md"


def test_an_acronym_is_searched_for_even_if_it_spells_a_common_word():
    assert docs.search("the format of a DID")[0].heading.endswith("What is a DID?")


def test_identifiers_match_to_the_letter_and_by_their_parts(folder, no_built_in):
    (folder / "a.md").write_text(
        "# A\nMAX_USER_JOBS and other things\n# B\nmax user jobs, max user jobs\n# C\nnQueueLimit"
    )
    assert docs.search("MAX_USER_JOBS")[0].heading == "A"
    assert docs.search("queue limit")[0].heading == "C"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from([*"\"'*:()^-{}\0\ud800é_", " NEAR ", " AND ", " NOT ", "text:"])).map("".join)
)
def test_a_question_is_never_query_syntax(folder, no_built_in, noise):
    if not (folder / "a.md").exists():
        (folder / "a.md").write_text("beacon")
    assert [passage.file for passage in docs.search(f"{noise} beacon {noise}")] == ["a.md"]


@pytest.mark.parametrize("arguments", [("",), (None,), ("x" * 20_001,), ("x", 0), ("x", "5"), ("x", 201)])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(UsageError):
        docs.search(*arguments)


def test_results_can_be_recorded_and_shown_safely(folder, no_built_in):
    (folder / "<b>.md").write_text("# <img src=x>\n<script>beacon</script>")
    found = docs.search("beacon")
    assert codec.decode(codec.encode(found)) == found
    assert not any(tag in found._repr_html_() for tag in ("<script", "<img", "<b>"))
    assert "docs.search" in [entry.name for entry in registry.tools() if entry.main]


def test_a_failed_download_is_told_and_not_tried_for_every_question(folder, no_built_in, monkeypatch):
    attempts = []

    def download(*arguments, **_):
        attempts.append(arguments)
        raise ConnectionError("blocked")

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", download)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setenv(embedding.SETTING, "nobody/no-model")
    (folder / "a.md").write_text("The beacon port is 7431")
    for _ in range(2):
        found = docs.search("beacon port?")
        assert found[0].file == "a.md"
        assert "Keyword search only" in found.notices[0] and "blocked" in found.notices[0]
    assert len(attempts) == 1
    docs.index()
    assert len(attempts) == 2
    assert [check.status for check in health.checks()] == ["ok", "missing"]


def test_a_download_shows_nothing_in_a_cell(monkeypatch, capsys, caplog):
    def noisy(*_, **__):
        logging.getLogger("huggingface_hub.file_download").warning("Retrying")
        huggingface_hub.utils.tqdm(total=1, desc="model.onnx").close()

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", noisy)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", noisy)
    monkeypatch.setenv(embedding.SETTING, "nobody/no-model")
    embedding.download()
    assert (capsys.readouterr().err, caplog.text) == ("", "")
    noisy()
    assert "Retrying" in caplog.text


def test_a_folder_that_is_no_model_is_told(no_built_in, monkeypatch):
    monkeypatch.setenv(embedding.SETTING, ".")
    assert "must hold tokenizer.json" in docs.search("x").notices[0]
    Path("tokenizer.json").write_text("{}")
    Path("model.onnx").write_text("torn")
    assert "cannot be run" in docs.search("x").notices[0]


def test_a_dotenv_that_would_crash_chromadb_is_told(no_built_in, monkeypatch):
    monkeypatch.setenv(embedding.SETTING, ".")
    Path(".env").write_text("A=b", "utf-16")
    assert "save it as UTF-8" in docs.search("x").notices[0]


def test_the_real_model_finds_a_paraphrase(folder, no_built_in, monkeypatch):
    monkeypatch.delenv(embedding.SETTING)
    try:
        embedding.load()
    except embedding.NoEmbedder:
        pytest.skip(f"{embedding.DEFAULT} is not on this machine; `workbench docs index` downloads it.")
    (folder / "a.md").write_text("Passwords expire yearly.")
    (folder / "b.md").write_text("The cafeteria opens at noon.")
    found = docs.search("when can I eat lunch")
    assert (found[0].file, found.notices) == ("b.md", [])


def test_commands_index_search_and_inspect(command, no_built_in):
    Path("mine/deep").mkdir(parents=True)
    Path("mine/deep/a.md").write_text("# Ports\nThe beacon port is 7431")
    assert "1 folder" in command("index", "mine")[1]
    status, out, err = command("search", "beacon port?", "-k", "1", "--json")
    [found] = json.loads(out)
    assert (status, found["file"], found["heading"]) == (0, "deep/a.md", "Ports")
    assert "Keyword search only" in err
    assert "deep/a.md" in command("inspect")[1] and "7431" not in command("inspect")[1]
    assert "7431" in command("inspect", "--dump")[1]
    assert json.loads(command("inspect", "--json")[1])["passages"] == 1
    assert json.loads(command("index", "--forget", "--json")[1])["folder"] is None
    assert command("index", "missing")[0] == 2


def test_sync_clones_updates_and_survives_a_failure(command, no_built_in, monkeypatch):
    def commit(text):
        Path("guide/a.md").write_text(text)
        for step in (["add", "."], ["commit", "-qm", "Change"]):
            identity = [
                "-c",
                "user.name=Test",
                "-c",
                "user.email=test@example.org",
                "-c",
                "commit.gpgsign=false",
            ]
            subprocess.run(["git", "-C", "guide", *identity, *step], check=True)

    monkeypatch.setattr(repositories, "PUBLIC", (str(Path("absent").absolute()),))
    subprocess.run(["git", "init", "-q", "guide"], check=True)
    Path("private.md").write_text("The private limit")
    Path("guide/link.md").symlink_to(Path("private.md").absolute())
    commit("The limit is 10")
    assert command("sync", "guide")[0] == 0
    assert [(p.file, p.text) for p in docs.search("limit")] == [("guide/a.md", "The limit is 10")]
    commit("The limit is 20")
    status, _, err = command("sync")
    assert status == 1 and "Could not fetch" in err
    assert [p.text for p in docs.search("limit")] == ["The limit is 20"]
    for url in ("--upload-pack=x", "http://me:password@127.0.0.1:1/x"):
        with pytest.raises(UsageError):
            docs.sync(url)


def test_the_agent_is_told_when_nothing_matches_well(folder, embedder):
    (folder / "a.md").write_text("The beacon port is 7431")
    assert "Nothing matches well" in repr(docs.search("which cheese goes well with vintage port wine?"))
    assert docs.search("beacon ports").notices == docs.search("lighthouse harbour").notices == []


def test_a_slip_of_the_fingers_is_mended_and_told_but_a_real_word_is_left(folder, embedder):
    (folder / "a.md").write_text("The beacon is lit")
    (folder / "b.md").write_text("The ferry is late")
    for typed in ("beacn", "baecon", "beaccon", "beakon"):
        found = docs.search(typed)
        assert found[0].file == "a.md" and f"“{typed}”, so it was read as “beacon”" in found.notices[0]
    assert "read as" not in repr(docs.search("bacon"))


def test_of_equal_passages_the_one_beside_a_good_match_comes_first(folder, no_built_in):
    (folder / "a.md").write_text("# Steps\nInstall it first\n# Ferry\nThe ferry\n")
    (folder / "b.md").write_text("# Beacon\nThe beacon\n# Steps\nInstall it later\n")
    assert [p.file for p in docs.search("install the beacon") if p.heading == "Steps"] == ["b.md", "a.md"]


def test_the_manuals_examples_and_lists_are_not_indexed():
    docs.index()
    indexed = docs.dump()
    assert "workbench:manual/ask.md" in {passage.file for passage in indexed}
    assert not [p.file for p in indexed if "mention thaumatin?" in p.text or p.file.endswith("/reference.md")]


def test_no_question_waits_for_the_built_in_pages_alone_to_be_embedded(folder, embedder, monkeypatch):
    page = library.Document("1", text="The beacon port is 7431")
    monkeypatch.setattr(library, "built_in", lambda: {(library.BUILT_IN, "page"): page})
    found = docs.search("beacon", wait=True)
    assert found[0].file == "page" and "workbench docs index" in found.notices[0]
    assert page.text not in embedder.seen
    docs.index()
    assert docs.search("lighthouse")[0].file == "page"


def test_progress_in_a_log_is_a_line_now_and_then(capsys, monkeypatch):
    clock = iter(range(1000))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress.shown(None) as advance:
        for done in range(40):
            advance("Embedding", done, 40)
    assert capsys.readouterr().err == "Embedding: 1 of 40\nEmbedding: 31 of 40\n"
