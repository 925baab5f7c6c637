"""The reader of Word files. mammoth converts them to HTML, with tracked changes accepted."""

import io
import zipfile

from workbench.tools.docs.readers import html
from workbench.tools.docs.readers.lines import Line, Unreadable

_LARGEST_XML = 100_000_000  # bytes, unpacked
_STYLES = "p[style-name='Title'] => h1:fresh"
_LEFT_OUT = {
    b":oMath>": "its equations",
    b"<w:object": "its embedded objects",
    b"<w:altChunk": "its inserted files",
}


def read(data: bytes) -> list[Line]:
    import mammoth

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > _LARGEST_XML:
            raise Unreadable(f"its text is larger than {_LARGEST_XML // 1_000_000} MB; split it")
        body = b"".join(archive.read(part) for part in parts if part.filename.startswith("word/document"))
    converted = mammoth.convert_to_html(
        io.BytesIO(data), style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda image: []
    )
    lines = [line._replace(number=0) for line in html.page(converted.value)]
    if left_out := [what for mark, what in _LEFT_OUT.items() if mark in body]:
        lines.append(Line("", 0, omission=f"only {' and '.join(left_out)}; save it as PDF to have them read"))
    return lines
