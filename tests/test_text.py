import codecs

import pytest

from workbench.text import closest, decoded

LINE = "NOM=Hélène, déjà vu à 20 €\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [LINE, "é"])
def test_a_short_line_reads_the_same_in_each_encoding(text, encoding):
    assert decoded(text.encode(encoding)) == text


def test_an_empty_file_is_empty_text_without_a_warning(caplog):
    assert decoded(b"") == decoded(codecs.BOM_UTF8) == ""
    assert not caplog.records


@pytest.mark.parametrize("data", [bytes(range(256)), LINE.encode("utf-16-le")])
def test_binary_and_utf16_without_its_mark_are_refused_and_not_misread(data):
    with pytest.raises(ValueError, match="not text"):
        decoded(data)


def test_only_a_near_word_is_suggested():
    assert closest("anwser", ["task", "answer"]) == "answer"
    assert closest("colour", ["task", "answer"]) is None
