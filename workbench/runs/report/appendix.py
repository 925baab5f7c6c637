"""The run's notebook as HTML, through nbconvert with a template that trusts nothing in it."""

from collections.abc import Mapping
from importlib import resources

from markupsafe import Markup

from workbench.display import sanitize
from workbench.display.html import highlighted
from workbench.kernel.outputs import Output
from workbench.runs import notebook, rich_html
from workbench.runs.history import History
from workbench.runs.report.body import figure_key
from workbench.text import printable, shorten

_LONGEST_OUTPUT = 20_000


def export(history: History, figures: Mapping[str, int]) -> Markup:
    """`figures` numbers the figures that the report already holds, which are linked to instead of repeated."""
    from nbconvert import TemplateExporter

    exporter = TemplateExporter(
        raw_template=resources.files(__package__).joinpath("templates/appendix.html").read_text("utf-8"),
        template_name="basic",
        default_preprocessors=[],
        filters={
            "safe_markdown": lambda text: sanitize.markdown(printable(text)),
            "safe_display": lambda output: _display(output, figures),
            "safe_code": highlighted,
            "safe_text": _text,
        },
    )
    failed = {f"cell-{cell.number}" for cell in history.cells if not cell.ok}
    outputs = {notebook.cell_id(cell): cell.outputs for cell in history.cells}
    html, _ = exporter.from_notebook_node(notebook.build(history), {"outputs": outputs, "failed": failed})
    return Markup(html)


def _text(text: str) -> Markup:
    return Markup.escape(printable(shorten(text, _LONGEST_OUTPUT)).strip("\n"))


def _display(output: Output, figures: Mapping[str, int]) -> Markup:
    if output.image and (number := figures.get(figure_key(output))):
        return Markup('<p class="drawn">Drew <a href="#figure-{0}">Figure {0}</a>, above.</p>').format(number)
    if output.image:
        return Markup('<img src="{}" alt="A figure">').format(output.image)
    if typeset := rich_html.typeset(output):
        shown = Markup('<div class="note">{}</div>').format(typeset)
    elif table := sanitize.table(output.html or ""):
        shown = Markup('<div class="data">{}</div>').format(Markup(table))
    else:
        shown = Markup("<pre>{}</pre>").format(_text(output.text))
    note = rich_html.note(output)
    return shown + Markup('<p class="drawn">{}</p>').format(note) if note else shown
