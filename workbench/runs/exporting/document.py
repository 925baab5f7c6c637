"""The report as Markdown, with its figures as files."""

import base64
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.display import sanitize
from workbench.errors import UsageError
from workbench.runs import figure_files
from workbench.runs.history import History
from workbench.runs.numbers.sentences import CITATION
from workbench.runs.report import challenges, pages
from workbench.runs.report.body import FigureOrTable, Prose
from workbench.text import fenced, one_line

_CODE_OR_MATHS = re.compile(
    r"(^```.*?^```|`[^`\n]+`|\$\$.+?\$\$|(?<!\\)\$(?!\s)[^$\n]+(?<!\s)\$(?![0-9]))", re.DOTALL | re.MULTILINE
)
_TEX_PROGRAMMING = re.compile(
    r"\^\^|\\(?:@|[a-z]*(?:input|include|write|read|open|file|lua|def|command|environment|catcode|csname|package)"
    r"|let\b|special|pdf|scantokens|makeat|expl|(?:begin|end)\s*\{(?:file|document|verbatim|lua))",
    re.IGNORECASE,
)
_CITED = re.compile(rf" ?(?=\[)(?:{CITATION.pattern})", re.IGNORECASE)
_COUNTED = {
    "placed": "placed from named results",
    "computed": "traced to a cell's output",
    "stated": "typed in the task or in code (†), and so not results",
    "accepted": "accepted by the user",
    "untraced": "untraced, and marked so",
}


def build(folder: Path, history: History, figures: str, to: str) -> tuple[str, dict[str, bytes]]:
    """The text, and the figures by their paths, which begin with `figures`. `to` is the format that it is for."""
    if not (history.drafts or history.concluded):
        raise UsageError(f"The run in {folder} has no report and no answer. Resume it, or export its script.")
    document = _Document(folder, pages.content(folder, history, linked=False), figures, to)
    return "\n\n".join(filter(None, document.blocks())) + "\n", document.figures


class _Document:
    def __init__(self, folder: Path, content: dict[str, Any], beside: str, to: str) -> None:
        self._folder, self._content, self._beside, self._to = folder, content, beside, to
        self.figures: dict[str, bytes] = {}

    def blocks(self) -> Iterator[str]:
        content = self._content
        body, marked = content["body"], content["marked"]
        title = self._prose(body.title) or _literal(body.fallback_title)
        if self._to == "markdown":
            yield from (f"# {title}", f"*{_literal(content['byline'])}*")
        else:
            title, date = (
                json.dumps(text, ensure_ascii=False) for text in (title, _literal(content["byline"]))
            )
            yield f"---\ntitle: {title}\ndate: {date}\n---"
        yield f"**Task.** {_literal(content['task'])}"
        yield from (f"> **{label}** {_literal(words)}" for label, words in content["notices"])
        yield self._prose(content["answer"])
        yield self._key_results()
        for part in body.parts:
            yield self._prose(part.markdown) if isinstance(part, Prose) else self._exhibit(part)
        if marked.references:
            yield self._prose("## References")
            for number, paper in enumerate(marked.references, 1):
                yield f"{number}. {_literal(f'{paper}. {paper.url}')}"
        yield self._prose("## How far this was checked")
        counts = content["counts"]
        if counted := [f"{counts[status]} {words}" for status, words in _COUNTED.items() if counts[status]]:
            yield f"**Numbers.** {'; '.join(counted)}."
        yield from (f"**{label}.** {_literal(' '.join(lines))}" for label, lines in content["checks"])
        if outcome := content["history"].challenge:
            yield from (_literal(line) for line in challenges.text(outcome).splitlines()[1:])
        yield f"**Source.** The Workbench run {_literal(self._folder.name)}, whose notebook has the cells."

    def _prose(self, part: str) -> str:
        """With no cell citations, since the cells are left behind, and with nothing that a reader would act on."""
        text = self._content["marked"].text(part, unbroken=self._to != "markdown")
        text = _CITED.sub("", text).replace(" [typed]", "†")
        pieces = _CODE_OR_MATHS.split(text)
        for n, piece in enumerate(pieces):
            if n % 2 == 0:
                piece = re.sub(
                    r"<(?!https?://)(?=[A-Za-z/!?])|(?<=!)\[|(?<=\])[(:]|\$",
                    r"\\\g<0>",
                    piece.replace("\\$", "$"),
                )
                piece = re.sub(r"(?<![\w)|-])-(?=[0-9])", "−", piece)
                pieces[n] = piece if self._to == "markdown" else re.sub(r"(?m)^#(#+ )", r"\1", piece)
            elif piece.startswith("$") and _TEX_PROGRAMMING.search(piece):
                pieces[n] = _literal(piece)
        return "".join(pieces)

    def _key_results(self) -> str:
        found = self._content["key_results"]
        columns = [
            ["Result", *(row.name for row in found)],
            ["Value", *(row.value + ("†" if row.typed else "") for row in found)],
            ["Interval", *(row.interval for row in found)],
            ["p", *(row.p for row in found)],
        ]
        rows = list(zip(*(column for column in columns if any(column[1:])), strict=True))
        lines = [f"| {' | '.join(map(_literal, row))} |" for row in rows]
        return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]]) if lines else ""

    def _exhibit(self, part: FigureOrTable) -> str:
        caption = f"**{part.kind} {part.number}.** {self._prose(part.caption)}".strip()
        if part.kind == "Table":
            return f"{caption}\n\n{_table(part)}"
        if not part.output.image:
            return f"*{part.note}*\n\n{caption}"
        kind, _, data = part.output.image.removeprefix("data:image/").partition(";base64,")
        kind, picture = kind.removesuffix("+xml"), base64.b64decode(data)
        if self._to == "latex" and (vector := figure_files.vector(self._folder, part.cell, part.output)):
            kind, picture = "pdf", (self._folder / vector).read_bytes()
        name = f"{self._beside}/figure-{part.number}.{kind}"
        self.figures[name] = picture
        if self._to == "latex" and kind in ("svg", "gif"):
            return f"*LaTeX cannot show this figure, which is in {_literal(name)}.*\n\n{caption}"
        return f"![Figure {part.number}](<{name}>)\n\n{caption}"


def _table(part: FigureOrTable) -> str:
    import turbohtml

    html = sanitize.table(part.output.html or "")
    return turbohtml.parse(html).to_markdown().replace("$", "\\$") if html else fenced(part.text)


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$#&]", r"\\\g<0>", one_line(text, 5_000))
