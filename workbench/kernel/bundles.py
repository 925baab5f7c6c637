"""Turns a Jupyter MIME bundle into an `Output`, giving a text form to what has none worth the name."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, Literal

from workbench.kernel.outputs import PDF, PLOTLY, Output
from workbench.text import one_line, shorten

LONGEST_TEXT = 30_000
_PLACEHOLDER = re.compile(r"\s*+(?:<[\w.]+(?: object)?(?: at 0x[0-9a-fA-F]+)?>)?\s*")
_STYLER_ID = re.compile(r'(?<=["#]T_)[0-9a-f]{5}(?![0-9a-z])')
_WIDGET = "application/vnd.jupyter.widget-view+json"  # only a pointer into a kernel that will be gone


def output(kind: Literal["result", "display"], bundle: Mapping[str, Any]) -> Output:
    forms = {mime: _as_text(mime, form) for mime, form in bundle.items() if form is not None}
    text, html, png = forms.pop("text/plain", ""), forms.pop("text/html", None), forms.pop("image/png", None)
    omitted = (_WIDGET,) if forms.pop(_WIDGET, None) else ()
    if png:
        forms.pop("image/jpeg", None)
    if html and '<table id="T_' in html:
        html = _STYLER_ID.sub(hashlib.sha256(_STYLER_ID.sub("", html).encode()).hexdigest()[:5], html)
    text = forms.get("text/markdown") or text
    made = Output(
        kind=kind, text=text, html=html, png=png, rich=tuple(sorted(forms.items())), omitted=omitted
    )
    if not png and (PLOTLY in forms or is_placeholder(text)):
        text = describe(made) or text
    return made.model_copy(update={"text": shorten(text, LONGEST_TEXT)})


def is_placeholder(text: str) -> bool:
    """Whether `text` is empty, or only names a class and an address."""
    return bool(_PLACEHOLDER.fullmatch(text))


def describe(shown: Output) -> str:
    """A text form made from the others."""
    forms = dict(shown.rich or ())
    if PLOTLY in forms:
        return _plotly_caption(forms[PLOTLY])
    if text := forms.get("text/latex") or forms.get("application/json") or html_as_text(shown.html or ""):
        return text
    kinds = [mime for mime in (*forms, *shown.omitted) if mime != PDF or len(forms) == 1]
    kinds += ["text/html"] if shown.html else []
    return f"[An output of type {', '.join(kinds)}]" if kinds else ""


def html_as_text(html: str) -> str:
    """What `html` says, with each table's columns aligned on the right as pandas prints them."""
    if not html:
        return ""
    import turbohtml

    page = turbohtml.parse(html)
    for table in page.select("table:not(table table)"):
        rows = [[" ".join(str(cell).split()) for cell in row] for row in table.rows()]
        widths = [
            max(len(row[n]) for row in rows if n < len(row)) for n in range(max(map(len, rows), default=0))
        ]
        lines = ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
        block = turbohtml.Element("pre")
        block.set_text("\n".join([*(caption.text for caption in table.select("caption")), *lines]))
        table.replace_with(block)
    return page.to_text().strip("\n").rstrip()


def _as_text(mime: str, form: Any) -> str:
    if isinstance(form, bytes):
        return base64.b64encode(form).decode()
    if isinstance(form, str) and not mime.endswith("json"):
        return form
    return json.dumps(form, default=str)


def _plotly_caption(figure: str) -> str:
    try:
        parsed = json.loads(figure)
        kinds = ", ".join(dict.fromkeys(trace.get("type", "scatter") for trace in parsed["data"]))
        title = parsed.get("layout", {}).get("title", {}).get("text", "")
    except (KeyError, TypeError, AttributeError):  # a cell may publish anything under this type
        kinds = title = ""
    return one_line(
        f"[An interactive Plotly figure ({kinds or 'empty'}){f': {title}' if title else ''}]", 300
    )
