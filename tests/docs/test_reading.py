import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.docs.fakes import write_pdf
from workbench.tools import docs
from workbench.tools.docs import chunks, readers

MARKDOWN = (
    "# Guide\n\nCafé rules.\n\n## Ports\n\n```sh\n# a comment\nrun --port 7431\n```\n\n"
    "Limits\n------\nAt most 10.\n"
)


def cut(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return chunks.cut(readers.read(Path(name)))


def places(passages):
    return [(p.heading, p.part, p.first_line, p.last_line) for p in passages]


def test_markdown_is_cut_by_heading_but_not_at_comments_in_code():
    passages = cut("a.md", MARKDOWN)
    assert places(passages) == [
        ("Guide", "", 1, 3),
        ("Guide > Ports", "", 5, 10),
        ("Guide > Limits", "", 12, 14),
    ]
    assert places(cut("b.md", "---\ntitle: x\n---\n# Real\ntext"))[-1] == ("Real", "", 4, 5)


@pytest.mark.parametrize(
    "saved",
    [
        MARKDOWN.encode("utf-8-sig"),
        MARKDOWN.encode("utf-16"),
        ("\ufeff" + MARKDOWN).encode("utf-16-be"),
        MARKDOWN.encode("cp1252"),
        MARKDOWN.replace("é ", "é\0\xa0").encode(),
        MARKDOWN.replace("\n", "\r\n").encode(),
        MARKDOWN.replace("\n", "\r").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert cut("A.MD", saved) == cut("clean.md", MARKDOWN)


def test_restructuredtext_levels_follow_the_order_of_first_use():
    text = (
        "=====\nTop\n=====\n\nIntro.\n\nOne\n===\n\nDeep\n^^^^\nText.\n\n-----\n\n|br|\n\nTwo\n===\nMore.\n"
    )
    assert places(cut("a.rst", text)) == [
        ("Top", "", 2, 5),
        ("Top > One > Deep", "", 10, 12),
        ("Top > Two", "", 18, 20),
    ]


def test_html_gives_its_visible_text_with_the_lines_of_the_file():
    page = "<script>hidden()</script><nav>Menu</nav>\n<h1>Guide</h1>\n\n<p>Use <b>a &lt; b</b>.</p>\n<h2>Table</h2>\n"
    passages = cut("a.html", page + "<table><tr><td>port<td>7431</table>")
    assert [p.text for p in passages] == ["Guide\n\nUse a < b.", "Table\n\n| port | 7431 |"]
    assert places(passages) == [("Guide", "", 2, 4), ("Guide > Table", "", 5, 6)]


def test_pdf_and_notebook_passages_name_their_page_or_cell():
    write_pdf("a.pdf", [["Preface text"], ["Still preface", "2 Ports", "The port is 7431"]], [("Ports", 1)])
    assert chunks.cut(readers.read(Path("a.pdf")))[-1].citation == "Ports, page 2, lines 2-3"
    cells = [
        {"cell_type": "markdown", "source": ["# Fit\n"]},
        {"cell_type": "code", "source": "# go\nfit(x)"},
    ]
    assert places(cut("a.ipynb", json.dumps({"cells": cells}))) == [("Fit", "cell 2", 1, 2)]


def test_a_document_that_is_only_a_heading_is_kept():
    assert [p.text for p in cut("a.md", "# The beacon port is 7431")] == ["# The beacon port is 7431"]


@given(st.lists(st.tuples(st.sampled_from(["", "# ", "- ", "\n"]), st.integers(1, 900)), max_size=12))
def test_cutting_loses_no_word_and_keeps_to_the_limit(shape):
    lines = [
        mark + " ".join(f"w{row}x{n}" for n in range(5 if "#" in mark else count))
        for row, (mark, count) in enumerate(shape)
    ]
    text = "\n".join(lines)
    passages = chunks.cut(readers.markdown(text))
    kept = {word for p in passages for word in f"{p.heading} {p.text}".split()}
    assert {word for word in text.split() if word[0] == "w"} <= kept
    for passage in passages:
        assert len(passage.text) <= 1500
        assert set(passage.text.split()) <= set(
            " ".join(text.split("\n")[passage.first_line - 1 : passage.last_line]).split()
        )


def test_one_enormous_word_is_cut():
    passages = cut("a.txt", "x" * 300_000)
    assert sum(len(p.text) for p in passages) == 300_000
    assert max(len(p.text) for p in passages) <= 1500


def test_keys_are_masked_and_later_lines_keep_their_numbers(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "very-secret-value")
    key = "-----BEGIN RSA PRIVATE KEY-----\nAAAA\nBBBB\n-----END RSA PRIVATE KEY-----"
    first, second = cut("a.md", f"very-secret-value\n{key}\n\n# After\ntext")
    assert "secret" not in first.text and "AAAA" not in first.text
    assert second.first_line == 7


def test_unreadable_files_are_named_and_the_rest_is_indexed(folder, no_built_in, monkeypatch):
    monkeypatch.setattr(readers, "LARGEST_TEXT", 1000)
    (folder / "good.md").write_text("The beacon port is 7431")
    (folder / "torn.pdf").write_bytes(b"%PDF-1.4 torn")
    write_pdf(folder / "scan.pdf", [[]])
    write_pdf(folder / "locked.pdf", [["text"]], password="x")
    (folder / "torn.ipynb").write_text("{")
    (folder / "binary.txt").write_bytes(bytes(range(256)))
    (folder / "huge.txt").write_text("a " * 1000)
    (folder / "letter.docx").write_text("PK")
    (folder / "dangling.md").symlink_to("nowhere")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.txt")
    status = docs.index()
    assert set(status.skipped) == {path.name for path in folder.iterdir()} - {"good.md", "loop"}
    assert "Skipped scan.pdf: it holds no text" in str(status)
    found = docs.search("beacon")
    assert [p.file for p in found] == ["good.md"]
    assert "unreadable: binary.txt" in found.notices[-1]
    assert "unreadable" not in " ".join(docs.search("beacon").notices)
    (folder / "slides.pptx").write_text("PK")
    (folder / "fit.py").write_text("x = 1")
    assert "unreadable: slides.pptx." in docs.search("beacon", wait=True).notices[-1]
    assert docs.status().ignored == ["fit.py"]
