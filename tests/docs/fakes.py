"""A stand-in embedding model and a tiny PDF writer."""

import re
import zlib

import numpy as np

SYNONYMS = {"lighthouse": "beacon", "harbour": "port"}


class FakeEmbedder:
    """Hashed words. It knows two synonyms, so a test can tell its finds from those of keyword search."""

    def __init__(self, identity="a", width=256):
        self.identity = identity
        self.width = width
        self.seen = []
        self.before = lambda texts: None

    def knows(self, word):
        return word in ("lighthouse", "harbour", "bacon")

    def embed(self, texts):
        self.before(texts)
        self.seen += texts
        vectors = np.full((len(texts), self.width), 1e-3, dtype=np.float32)
        for row, text in enumerate(texts):
            for word in re.findall(r"\w+", text.lower()):
                vectors[
                    row, zlib.crc32((self.identity + SYNONYMS.get(word, word)).encode()) % self.width
                ] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def write_pdf(path, pages, bookmarks=(), password=None, font_name="Helvetica"):
    """Each page is a list of lines, or its drawing operators as one string."""
    import pypdf
    from pypdf.generic import ArrayObject, DecodedStreamObject, DictionaryObject, NameObject, NumberObject

    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = dictionary(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject(f"/{font_name}")
    )
    font[NameObject("/FontDescriptor")] = dictionary(
        FontName=font["/BaseFont"], MissingWidth=NumberObject(500)
    )
    font[NameObject("/Widths")] = ArrayObject()
    for lines in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
        stream = DecodedStreamObject()
        shown = " ".join(f"({line}) Tj T*" for line in lines)
        drawn = lines if isinstance(lines, str) else f"BT /F1 12 Tf 20 TL 50 750 Td {shown} ET"
        stream.set_data(drawn.encode())
        page.replace_contents(stream)
    for title, page in bookmarks:
        writer.add_outline_item(title=title, page_number=page)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    writer.write(path)
