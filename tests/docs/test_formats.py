"""What formatting means is kept, in every format."""

import zipfile
from pathlib import Path

import pypdf
import pytest

from tests.docs.fakes import write_pdf
from workbench.tools import docs
from workbench.tools.docs import library, quotations

ROWS = [(f"sample{n}", f"{n}.5") for n in range(200)]


def read(name, content=None):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    passages, problem = library.Document("1", name).read()
    return [passage.text for passage in passages], problem


def placed(rows, top=750):
    cells = ((50 + 120 * x, top - 14 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row))
    return " ".join(f"BT /F1 10 Tf {x} {y} Td ({cell}) Tj ET" for x, y, cell in cells if cell)


def test_html_keeps_scripts_notes_strikes_and_spans():
    page = """<p>10<sup>12</sup> of CO<sub>2</sub>, x<sup>n+1</sup>, <del>80</del>60<sup><a href="#n">1</a></sup>,
    <math><msup><mn>10</mn><mn>3</mn></msup></math><ol start=3><li>Open</ol>
    <table><tr><th rowspan=2>Line<th colspan=2>keV<tr><th>min<th>max
    <tr><td rowspan=2>3A<td>5<td><p>30<p>or 31<tr><td><td>45</table>"""
    assert read("a.html", page)[0][0].split("\n") == [
        *["10¹² of CO₂, x^(n+1), ~~80~~60[^1],", "10³", "", "3. Open", ""],
        *[
            "| Line | keV / min | keV / max |",
            "| --- | --- | --- |",
            "| 3A | 5 | 30 or 31 |",
            "| 3A |  | 45 |",
        ],
    ]


@pytest.mark.parametrize(
    ("declared", "saved"), [("windows-1251", "cp1251"), ("koi8-r", "koi8-r"), ("", "utf-16")]
)
def test_html_is_read_in_the_charset_that_it_declares(declared, saved):
    assert read("a.html", f'<meta charset="{declared}"><p>Жидкий азот'.encode(saved)) == (["Жидкий азот"], "")


def test_html_that_is_not_in_its_declared_charset_is_named():
    assert "not in the charset" in read("a.html", '<meta charset="utf-8"><p>5 µm'.encode("cp1252"))[1]


@pytest.mark.parametrize(
    ("name", "head", "row", "foot"),
    [
        ("a.md", "| Name | Mass |\n|---|---|\n", "| {} | {} |\n", ""),
        ("b.md", "<table><tr><th>Name<th>Mass\n", "<tr><td>{}<td>{}\n", "</table>"),
        ("a.html", "<table><tr><td>Name<td>Mass\n", "<tr><td>{}<td>{}\n", "</table>"),
        ("a.rst", ".. list-table::\n\n   * - Name\n     - Mass\n", "   * - {}\n     - {}\n", ""),
        ("b.rst", "+--+--+\n| Name | Mass |\n+==+==+\n", "| {} | {} |\n+--+--+\n", ""),
        ("c.rst", "==== ====\nName Mass\n==== ====\n", "{} {}\n", "==== ===="),
    ],
)
def test_each_piece_of_a_table_has_its_header(name, head, row, foot):
    texts, _ = read(name, head + "".join(row.format(*cells) for cells in ROWS) + foot)
    assert len(texts) > 1 and all(text.count("Mass") == 1 and len(text) <= 1500 for text in texts)
    assert sum(text.count("sample") for text in texts) == len(ROWS)


def test_a_pdf_keeps_scripts_strikes_and_tables_and_names_its_scanned_pages():
    scripts = "BT /F1 12 Tf 50 750 Td (Flux 10) Tj /F1 8 Tf 5 Ts (12) Tj 0 Ts /F1 12 Tf ( of CO) Tj"
    scripts += " /F1 8 Tf -3 Ts (2) Tj 0 Ts ET BT /F1 12 Tf 50 700 Td (80 60 K) Tj ET 50 704 m 63 704 l S "
    table = placed([("Gas", "Low", "High"), ("He", "", "4.2"), ("Ar", "84", "")], 650)
    scan = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
    write_pdf(
        "a.pdf", [scripts + table, placed([("Ne", "25", "27")] * 2 + [("Kr", "116", "120")]), scan, [], scan]
    )
    (first, second), problem = read("a.pdf")
    header = ["| Gas | Low | High |", "| --- | --- | --- |"]
    assert first.split("\n") == [
        "Flux 10¹² of CO₂",
        "~~80~~ 60 K",
        *header,
        "| He |  | 4.2 |",
        "| Ar | 84 |  |",
    ]
    assert second.split("\n")[:3] == [*header, "| Ne | 25 | 27 |"]
    assert problem.startswith("only pages 3, 5, with no readable text")


@pytest.mark.parametrize(("font", "minus"), [("Helvetica", r"\001"), ("ABCDEF+Cmsy10", r"\241")])
def test_a_symbol_that_a_pdf_does_not_identify_is_named_and_confirms_no_figure(font, minus):
    write_pdf("a.pdf", [[f"Keep the samples and buffers at {minus}80 C"]], font_name=font)
    [text], problem = read("a.pdf")
    assert "at \ufffd" in text and problem.startswith("only some symbols on page 1,")
    assert not quotations.holds(docs.Passage("a.pdf", "", text), "80 C")


def test_the_digits_of_neighbouring_elements_stay_apart():
    page = "<math><mroot><mn>8</mn><mn>3</mn></mroot><mfrac><mn>3</mn><mn>4</mn></mfrac></math>"
    assert read("a.html", f"{page}<button>5</button><button>6</button>")[0] == ["(8)^(1/3)(3)/(4)\n\n5\n\n6"]


@pytest.mark.parametrize(("turn", "shift"), [(0, 0), (90, 0), (180, 0), (0, 100)])
def test_a_ruled_table_keeps_its_spans_however_the_page_is_turned_or_cropped(turn, shift):
    boxes = [(40, 746, 14), (160, 746, 14), (40, 718, 28), (160, 732, 14), (160, 718, 14)]
    rules = " ".join(f"{x} {y} 120 {height} re S" for x, y, height in boxes)
    write_pdf("a.pdf", [f"{rules} {placed([('Line', 'keV'), ('3A', '5'), ('', '45')])}"])
    writer = pypdf.PdfWriter(clone_from="a.pdf")
    writer.pages[0].rotate(turn).mediabox.lower_left = (shift / 10, shift)
    writer.write("b.PDF")
    assert read("b.PDF") == (["| Line | keV |\n| --- | --- |\n| 3A | 5 |\n| 3A | 45 |"], "")


@pytest.mark.parametrize(
    ("rows", "shown"),
    [
        ([("3A", "100"), ("4B", ""), ("7A", "200")], "| 3A | 100 |\n| 4B |  |\n| 7A | 200 |"),
        ([("The old", "shut for"), ("line", "good")], "| The old line | shut for good |"),
    ],
)
def test_rows_with_no_rule_between_them_are_told_from_wrapped_text(rows, shown):
    rules = " ".join(f"{x} {y} 120 {height} re S" for x in (40, 160) for y, height in [(746, 14), (704, 42)])
    write_pdf("a.pdf", [f"{rules} {placed([('Line', 'keV'), *rows])}"])
    assert read("a.pdf") == ([f"| Line | keV |\n| --- | --- |\n{shown}"], "")


def test_a_word_file_is_read_with_its_changes_accepted_and_its_equations_named():
    def run(text, style=""):
        return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"

    def row(*cells):
        return f"<w:tr>{''.join(f'<w:tc><w:p>{run(cell)}</w:p></w:tc>' for cell in cells)}</w:tr>"

    raised = run("12", '<w:vertAlign w:val="superscript"/>')
    body = f"<w:p>{run('Flux 10')}{raised}<w:del>{run('old')}</w:del><w:ins>{run(' new')}</w:ins>"
    body += f"<m:oMath></m:oMath></w:p><w:tbl>{row('Gas', 'K')}{row('He', '')}</w:tbl>"
    spaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:m="math"'
    with zipfile.ZipFile("a.docx", "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {spaces}><w:body>{body}</w:body></w:document>")
    texts, problem = read("a.docx")
    assert texts == ["Flux 10¹² new\n\n| Gas | K |\n| --- | --- |\n| He |  |"]
    assert problem.startswith("only its equations")


def test_keywords_find_unspaced_scripts_and_broken_words_in_any_kind_of_markdown(folder, no_built_in):
    pages = {
        "README": ("試料はXRD用に液体窒素で冷却する。", ["液体窒素の使い方は？", "XRD", "冷"]),
        "a.qmd": ("Align the diffrac-\ntometer.", ["diffractometer"]),
        "b.mdx": ("Vent the CO₂ at the beam-\nline.", ["CO2", "beamline", "beam-line"]),
        "c.Rmd": ("เก็บตัวอย่างในไนโตรเจนเหลว", ["ไนโตรเจน"]),
    }
    for name, (text, _) in pages.items():
        (folder / name).write_text(text, "utf-8")
    for name, (_, questions) in pages.items():
        for question in questions:
            assert [passage.file for passage in docs.search(question)] == [name], question
