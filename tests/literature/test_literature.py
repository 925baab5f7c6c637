import json

import pytest

from tests.support.papers import ARXIV_ID, Library, pdf
from tests.support.scripted import text_of
from workbench import errors
from workbench.calls import recorder, store
from workbench.calls.http import retry
from workbench.tools import literature
from workbench.tools.literature import arxiv, rate_limit
from workbench.tools.literature.paper import identify


@pytest.fixture(autouse=True)
def library(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)
    with Library() as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        yield server


def test_a_long_search_is_paged_and_a_short_one_keeps_papers_with_text():
    assert literature.find_paper_ids("multi-step sums", top_k=230) == [str(n) for n in range(1, 231)]
    assert len(literature.find_paper_ids("sums", top_k=1000)) == 250
    assert literature.find_paper_ids("sums", top_k=3, method="paper_finder_fast") == ["1", "3", "5"]


def test_no_match_is_an_empty_table(library):
    library.overrides["/graph/v1/paper/search"] = (200, {"total": 0, "offset": 0})
    found = literature.search_papers("nothing")
    assert found.empty and found.attrs["source"] == "Semantic Scholar"


@pytest.mark.parametrize(
    "failure", [(429, {}), (503, {}), (200, b"<html>Log in</html>"), (200, {"other": 1})]
)
def test_arxiv_stands_in_for_a_failing_search_and_says_so(library, capsys, failure):
    library.overrides["/graph/v1/paper/search"] = failure
    found = literature.search_papers('the carry" OR ti:(x')
    assert found[["id", "title", "year"]].values.tolist() == [[ARXIV_ID, "Carrying digits & more", 2024]]
    assert found.attrs["source"] == "arXiv" and "Searching arXiv instead" in capsys.readouterr().err
    assert library.requests[-1][1]["search_query"] == "all:carry AND all:ti AND all:x"
    with pytest.raises(errors.ServiceError):
        literature.search_papers("carry", method="semantic_scholar")


def test_details_are_the_fields_asked_for():
    assert literature.get_paper_details(2, ["title", "citationCount"]) == {
        "paperId": "hash2",
        "title": "Paper 2",
        "citationCount": 7,
    }
    assert literature.get_paper_details(f"arXiv:{ARXIV_ID}", "year,authors") == {
        "year": 2024,
        "authors": [{"authorId": None, "name": "A. Åberg"}],
    }


@pytest.mark.parametrize("name", ["999", "2401.99999", "10.1000/none"])
def test_an_unknown_paper_is_not_found(name):
    with pytest.raises(errors.NotFound, match="has no paper"):
        literature.get_paper_details(name)


def test_arxivs_error_entry_is_no_paper(library):
    entry = (
        "<entry><id>http://arxiv.org/api/errors#x</id><title>Error</title><summary>bad id</summary></entry>"
    )
    library.overrides["/api/query"] = (
        400,
        f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'.encode(),
    )
    with pytest.raises(errors.ServiceError, match="bad id"):
        literature.get_paper_details(ARXIV_ID)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (" CorpusId:12 ", ("corpus", "12")),
        ("https://arxiv.org/pdf/1706.03762v5.pdf", ("arxiv", "1706.03762v5")),
        ("hep-th/9901001", ("arxiv", "hep-th/9901001")),
        ("https://doi.org/10.18653/v1/N18-3011", ("doi", "10.18653/v1/N18-3011")),
    ],
)
def test_ids_are_read_as_people_paste_them(given, expected):
    assert identify(given) == expected


@pytest.mark.parametrize("given", ["", None, 2401.00010, "../1", "1?fields=x", "10.1000/../../x", "A title"])
def test_what_is_no_id_is_refused_before_any_request(library, given):
    with pytest.raises(errors.UsageError):
        literature.get_paper_text(given)
    assert library.requests == []


def test_text_is_cached_and_the_key_goes_only_to_the_api(library, monkeypatch):
    monkeypatch.setenv("S2_API_KEY", "a-secret-key")
    assert literature.get_paper_text(1) == literature.get_paper_text("1") == "Full text from /files/1.pdf"
    assert [headers["x-api-key"] for _, _, headers in library.requests] == ["a-secret-key", None]
    assert literature.get_paper_text(f"{ARXIV_ID}v1") == f"Full text from /pdf/{ARXIV_ID}v1"


def test_no_text_differs_from_a_passing_failure_and_neither_is_cached(library):
    assert literature.get_paper_text(2) == ""
    for walled in [(403, {}), (200, b"<html>Buy this paper</html>")]:
        library.overrides["/files/1.pdf"] = walled
        assert literature.get_paper_text(1) == ""
    for broken in [(503, {}), (200, pdf("Cut off")[:200])]:
        library.overrides["/files/1.pdf"] = broken
        with pytest.raises(errors.ServiceError):
            literature.get_paper_text(1)
    library.overrides.clear()
    assert literature.get_paper_text(1).startswith("Full text")


def test_a_summary_is_paid_for_once_for_each_model(model):
    model.script("First.", "Second.")
    assert literature.summarize_paper(1) == "Title: Paper 1\nAuthors: B. Author\n\nFirst."
    assert literature.summarize_paper(1).endswith("First.")
    assert literature.summarize_paper(1, model="compatible:other").endswith("Second.")
    assert literature.summarize_paper(4) is None


def test_an_answer_says_when_it_rests_on_less_than_the_whole_text(model, library):
    model.respond = lambda request: "It does."
    library.overrides["/files/3.pdf"] = (200, pdf("word " * 20_000))
    assert literature.ask_paper(1, "Does it {work}?") == "It does."
    assert "Full text from" in model.prompts[0] and "Does it {work}?" in model.prompts[0]
    assert "abstract only" in literature.ask_paper(2, "Does it?")
    assert "beginning and end only" in literature.ask_paper(3, "Does it?")
    with pytest.raises(errors.NotFound, match="no open text"):
        literature.ask_paper(4, "Does it?")


def test_ideas_are_ranked_and_cite_only_papers_that_were_read(model, capsys):
    ratings = {"likely": (0.9, 0.9), "minor": (0.2, 0.1), "bold": (0.2, 0.8)}
    tasks = [
        {"task": task, "likelihood": likelihood, "significance": significance, "corpus_ids": [1, "77", "999"]}
        for task, (likelihood, significance) in ratings.items()
    ]
    model.respond = lambda request: (
        json.dumps({"tasks": tasks}) if "Propose" in text_of(request) else "Summary."
    )
    ideas = literature.ideate_tasks_from_papers("sums", [999, 1, 2, 3], n_papers=2)
    assert [(idea["task"], idea["corpus_ids"]) for idea in ideas] == [
        (t, ["1"]) for t in ("bold", "minor", "likely")
    ]
    assert " ".join(ideas[0]) == (
        "topic task rationale expected_results potential_impact plan likelihood significance corpus_ids"
    )
    assert "Passed over paper 999" in capsys.readouterr().out
    assert len(model.requests) == 3
    assert literature.ideate_task_from_paper(3)["corpus_ids"] == ["3"]
    assert len(literature.ideate_tasks_for_topic("sums", n_papers=2, n_tasks=2)) == 2


def test_a_run_records_just_the_papers_it_got_and_replays_offline(model, library, tmp_path):
    model.respond = lambda request: "It does."
    literature.get_paper_text(1)  # from the cache, it still counts as fetched

    def cell():
        with pytest.raises(errors.NotFound):
            literature.get_paper_details(999)
        return (
            literature.find_paper_ids("sums"),
            literature.get_paper_text(1),
            literature.ask_paper(ARXIV_ID, "So?"),
        )

    with recorder.using(recorder.Recorder(tmp_path)):
        live = cell()
    papers = [call.result for call in store.calls(tmp_path) if call.tool == "paper"]
    assert [paper["id"] for paper in papers] == ["1", ARXIV_ID]
    assert papers[0] == {
        "arxiv_id": None,
        "id": "1",
        "title": "Paper 1",
        "authors": ["B. Author"],
        "year": 2020,
        "url": "https://example.org/1",
    }
    asked = len(library.requests), len(model.requests)
    with recorder.using(recorder.Replayer(tmp_path, pytest.fail, lambda text: text)):
        assert cell() == live
    assert (len(library.requests), len(model.requests)) == asked


def test_requests_to_a_paced_service_wait_their_turn(monkeypatch):
    waits = []
    monkeypatch.setitem(rate_limit.INTERVALS, "127.0.0.1", 300)
    monkeypatch.setattr(recorder, "wait", waits.append)
    literature.search_papers("sums")
    assert not any(waits)
    literature.search_papers("sums")
    assert 200 < max(waits) <= 300


def test_arxivs_406_is_throttling_and_every_retry_waits_its_turn(library, monkeypatch):
    monkeypatch.setitem(rate_limit.INTERVALS, "127.0.0.1", 300)
    monkeypatch.setitem(rate_limit.ARXIV_THROTTLES, 406, 0.001)
    monkeypatch.setattr(recorder, "wait", (waits := []).append)
    library.overrides["/api/query"] = (406, b"")
    with pytest.raises(errors.Throttled, match="406"):
        arxiv.details(ARXIV_ID)
    assert len(library.requests) == 3
    assert sum(wait > 200 for wait in waits) == 2
