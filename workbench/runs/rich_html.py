"""An output's richest form that is safe in a page which loads nothing and runs no script."""

from markupsafe import Markup

from workbench.display import sanitize
from workbench.kernel.outputs import Output
from workbench.text import printable, shorten

_LONGEST = 20_000


def typeset(output: Output) -> Markup | None:
    """Its Markdown or LaTeX, if it has either."""
    forms = dict(output.rich or ())
    source = forms.get("text/markdown")
    if not source and "<table" not in (output.html or "") and (source := forms.get("text/latex", "").strip()):
        source = f"$${source}$$" if source.startswith("\\begin") else source
    return Markup(sanitize.markdown(printable(shorten(source, _LONGEST)))) if source else None


def note(output: Output) -> str:
    """What the reader is not being shown, and where it is. Empty if nothing is missing."""
    if output.image:
        return ""
    if output.omitted:
        return f"Its form as {', '.join(output.omitted)} was not kept, so there is no picture of it."
    if output.needs_jupyter:
        return "No picture of this can be shown here. Open run.ipynb in JupyterLab to see it."
    return ""
