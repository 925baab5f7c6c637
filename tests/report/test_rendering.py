import base64
import io

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from workbench.calls import store
from workbench.calls.usage import Spend
from workbench.kernel.outputs import Output
from workbench.runs import events, report
from workbench.runs.report import papers


def figure(colour):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(file, "PNG")
    return Output(kind="display", text="<Figure>", png=base64.b64encode(file.getvalue()).decode())


def table(**columns):
    frame = pd.DataFrame(columns)
    return Output(kind="result", text=repr(frame), html=frame._repr_html_())


def rendered(journal):
    report.render(journal.folder, journal.history)
    text, html = ((journal.folder / f"report.{kind}").read_text("utf-8") for kind in ("txt", "html"))
    return text, BeautifulSoup(html, "html.parser")


def fetch(journal, id, title, authors, year, url):
    paper = {"id": id, "title": title, "authors": authors, "year": year, "url": url}
    store.append(journal.folder, store.Recording(1, "paper", id, 0, "").with_result(paper)[0])


def test_each_kind_of_number_is_marked_in_both_reports(ended):
    draft = "# Speed\n\nAt 0.25 the mean is **4.21** [cell 2], and 93.1% pass."
    text, page = rendered(ended(("cut = 0.25",), "rows\nmean  4.2137\nend", drafts=[draft]))
    assert "At 0.25 [typed] the mean is **4.21** [cell 2], and 93.1% [untraced] pass." in text
    computed = page.select_one("strong a.computed")
    assert (computed.text, computed["title"]) == ("4.21", "Cell 2 shows: mean 4.2137")
    assert "4.2137" in page.select_one(computed["href"]).text
    assert "cut = 0.25" in page.select_one(page.select_one("p a.stated")["href"]).text
    assert page.select_one("p mark").text == "93.1% untraced"
    assert page.title.text == page.h1.text == "Speed"


def test_figures_and_tables_go_where_they_are_placed_and_none_is_lost(ended):
    red, blue, green = figure("red"), figure("blue"), figure("green")
    draft = "# T\n\nSee ![Figure 7: Blue](figure:1.2) then\n![Sizes](table:2)\n![Gone](figure:9)\n![x](a.png)"
    text, page = rendered(ended(("p()", red, blue), ("t", table(size=[17])), ("q()", green), drafts=[draft]))
    assert [image["src"].partition(",")[2] for image in page("img")] == [blue.png, red.png, green.png]
    assert page.select_one("#figure-1 figcaption").text.split() == ["Figure", "1.", "Blue", "[cell", "1]"]
    assert page.select_one("#table-1 td").text == "17"
    assert page.select_one("#cell-3 a")["href"] == "#figure-3"
    assert "Table 1 (from cell 2). Sizes" in text and "17" in text
    assert "Cell 9 has no output" in text


def test_every_link_within_the_page_leads_somewhere(ended):
    cells = [("a = 4.5", TimeoutError("hung")), ("1/0", ZeroDivisionError("by zero")), "12"]
    _, page = rendered(ended(*cells, drafts=["# T\n\n4.5 and 12 [cells 1, 2, 3, 8]"]))
    targets = {link["href"] for link in page.select("a[href^='#']")}
    assert targets == {"#cell-1", "#cell-2", "#cell-3"}
    assert all(len(page.select(target)) == 1 for target in targets)
    assert "ZeroDivisionError" in page.select_one("#cell-2").text


def test_nothing_from_a_person_model_or_cell_becomes_markup(ended):
    odd = '"><script>f()</script><img src=https://example.org/a onerror=f()> {{ 7 * 7 }} \ue0009\ue001 12.5'
    html = Output(kind="display", text=odd, html=f"<table><tr><td onclick=f()>{odd}</td></tr></table>")
    cells = [(f"# {odd}", odd, html, Output(kind="display", text=odd, png=odd)), ("f()", KeyError(odd))]
    draft = f"# {odd}\n\n{odd} [cell 1] [a](javascript:f())\n\n![{odd}](table:1)\n\n![{odd}](figure:1)"
    journal = ended(*cells, drafts=[draft], task=odd, summary=odd, model=odd, stand_ins=(odd,))
    fetch(journal, "1", odd, [odd], 2020, "javascript:f()")
    _, page = rendered(journal)
    inline = BeautifulSoup(report.fragment(journal.folder, journal.history), "html.parser")
    for tag in [*page(), *inline()]:
        assert tag.name not in ("script", "iframe", "link", "object")
        assert not [name for name in tag.attrs if name.startswith("on")]
        assert tag.get("src", "data:").startswith("data:") and tag.get("href", "#").startswith("#")
    assert "<script>f()</script>" in page.h1.text
    assert "default-src 'none'" in page.select_one("meta[http-equiv=Content-Security-Policy]")["content"]


def test_references_are_only_the_papers_that_were_fetched(ended):
    draft = (
        "# T\n\nKnown [paper arXiv:2201.11903v2], as Wei et al. (2022) say. Also [paper 1706.03762], "
        "Smith et al. (2020) and [this](https://arxiv.org/abs/1810.04805).\n\n"
        "## References\n\n1. Invented, A. Journal of Nothing.\n\n## Conclusion\n\nDone."
    )
    journal = ended("x", drafts=[draft])
    fetch(journal, "77", "Read but not cited", [], 2021, "")
    for _ in range(2):
        fetch(journal, "2464", "Chains", ["J. Wei"], 2022, "https://arxiv.org/abs/2201.11903")
    text, page = rendered(journal)
    assert [item.text for item in page.select(".references li")] == [
        "J. Wei (2022). Chains. https://arxiv.org/abs/2201.11903",
        "(2021). Read but not cited.",
    ]
    assert "Known [1], as Wei et al. (2022) [1] say." in text and "Done." in text
    assert text.count("[not fetched]") == len(page.select("p mark")) == 3
    assert "Invented" not in text


@pytest.mark.parametrize(
    ("mention", "author", "matches"),
    [
        ("Li et al. (1987)", "Li, Wen", True),
        ("Muller et al., 1987", "A. Müller", True),
        ("Li et al. (2019)", "Wen Li", False),
        ("Li et al. (1987)", "Wen Liu", False),
        ("Li et al. (1987)", "Li Zhang", False),
    ],
)
def test_a_paper_is_matched_by_its_first_author_and_year(mention, author, matches):
    paper = papers.Paper("1", "Title", (author, "B. Li"), "1987", "")
    assert papers.meant_by(papers.MENTION.search(mention), [paper]) == [paper if matches else None]


@pytest.mark.parametrize(
    ("started", "words"),
    [
        ({"model": "recorded:example"}, "Recorded model."),
        ({"stand_ins": ("panda",)}, "Stand-in services."),
        ({"result": "abort_budget", "summary": "token_budget=10 is spent."}, "token_budget=10 is spent."),
        ({"result": "abort_impossible"}, "The task was not completed."),
    ],
)
def test_a_label_does_not_depend_on_the_model(ended, started, words):
    journal = ended("x", drafts=["# All is well"], **started)
    text, page = rendered(journal)
    assert words in text and words in page.select_one(".notice").text
    assert words in report.fragment(journal.folder, journal.history)


@pytest.mark.parametrize(
    ("reply", "title"),
    [
        ("Here it is:\n\n```markdown\n# Speed\n\nFast.\n```", "Speed"),
        ("Here is the report:\n\n# Speed\r\n\r\nFast.", "Speed"),
        ("<think>93.1?</think>\n# Speed\nFast.", "Speed"),
        ("**Title:** Speed\n\n**Abstract**\nFast.", "Speed"),
        ("# Title\nSpeed\n\n# Abstract\nFast.", "Speed"),
        ("## Abstract\n\nFast.", "How fast?"),
        ("Fast.", "How fast?"),
        ("", "How fast?"),
    ],
)
def test_any_reply_gives_a_report(ended, reply, title):
    text, page = rendered(ended(drafts=[reply], task="How fast?", summary="Fast."))
    assert text.startswith(f"# {title}\n") and [h.text for h in page.article("h1")] == [title]
    assert [p.text for p in page.select("article > p")] == ["Fast."]


def test_usage_is_shown_and_an_unknown_price_is_not_zero(ended):
    journal = ended(drafts=["# T"])
    journal.append(events.Spent(spends=(Spend("compatible:test", 1200, 34),)))
    text, page = rendered(journal)
    for shown in (text, page.footer.text):
        assert "1 call, 1,234 tokens, cost unknown" in shown and "seconds" in shown


def test_the_fragment_has_no_appendix_and_links_to_the_cells_around_it(ended):
    journal = ended(("secret_name", "4.2137"), drafts=["# T\n\nIt is 4.21 [cell 1]."])
    html = report.fragment(journal.folder, journal.history)
    assert "Cell 1 shows: 4.2137" in html
    assert "secret_name" not in html and 'href="#cell-1"' in html
