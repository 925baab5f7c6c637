"""The run's notebook as HTML, through nbconvert with a template that trusts nothing in it."""

from collections.abc import Mapping
from importlib import resources

from markupsafe import Markup

from workbench.display import sanitize
from workbench.display.html import highlighted
from workbench.runs import notebook
from workbench.runs.history import History
from workbench.text import printable, shorten

_LONGEST_OUTPUT = 20_000


def export(history: History, figures: Mapping[str, int]) -> Markup:
    """`figures` numbers the PNGs that the report already holds, which are linked to instead of repeated."""
    from nbconvert import TemplateExporter

    exporter = TemplateExporter(
        raw_template=resources.files(__package__).joinpath("templates/appendix.html").read_text("utf-8"),
        template_name="basic",
        default_preprocessors=[],
        filters={
            "safe_markdown": lambda text: sanitize.markdown(printable(text)),
            "safe_table": sanitize.table,
            "safe_code": highlighted,
            "safe_text": lambda text: Markup.escape(printable(shorten(text, _LONGEST_OUTPUT)).strip("\n")),
        },
    )
    failed = {f"cell-{cell.number}" for cell in history.cells if not cell.ok}
    html, _ = exporter.from_notebook_node(notebook.build(history), {"figures": figures, "failed": failed})
    return Markup(html)
