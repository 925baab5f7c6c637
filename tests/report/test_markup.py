import pandas as pd
import pytest
from bs4 import BeautifulSoup

from workbench.display import sanitize


def tags(html):
    return {tag.name for tag in BeautifulSoup(html, "html.parser").find_all()}


def test_markdown_has_emphasis_code_and_tables():
    html = sanitize.markdown("**a** `b<c`\n\n| x |\n|---|\n| 1 |")
    assert {"strong", "code", "table", "td"} <= tags(html)
    assert "b&lt;c" in html


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "![a <b> plot](https://example.org/a.png)",
        "![a](data:image/png;base64,AAAA)",
        "[a](javascript:alert(1))",
        "[a](JaVaScRiPt&colon;alert(1))",
        "[a](//example.org)",
        "<file:///etc/hosts>",
    ],
)
def test_markup_images_and_odd_links_stay_text(text):
    assert tags(sanitize.markdown(text)) == {"p"}


def test_a_link_opens_apart_from_the_page():
    link = BeautifulSoup(sanitize.markdown("[a](https://example.org/?a=1&b=2)"), "html.parser").a
    assert (link["href"], link["rel"]) == ("https://example.org/?a=1&b=2", ["noopener", "noreferrer"])


def test_a_frame_keeps_its_cells_and_spans_only():
    frame = pd.DataFrame({"a": ["x", "x"], "b": [1, 2], "c": ["<i>", "&"]}).set_index(["a", "b"])
    html = sanitize.table(frame._repr_html_())
    assert tags(html) == {"table", "thead", "tbody", "tr", "th", "td"}
    assert 'rowspan="2"' in html and "&lt;i&gt;" in html and "class" not in html


def test_a_table_loses_scripts_styles_links_and_images():
    html = sanitize.table(
        "<style>body{}</style><table id=cell-1 onclick=f() background=a.png><tr><td style='top:0'>"
        "<script>f()</script><img src=a.png><a href=//a>kept</a>"
    )
    assert html == "<table><tbody><tr><td>kept</td></tr></tbody></table>"


def test_html_without_a_table_gives_nothing():
    assert sanitize.table("<b>bold</b><script>f()</script>") is None
