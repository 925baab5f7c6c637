"""Turns a cell's figures into outputs, the same in every kernel, without touching the user's own."""

import base64
import contextlib
import importlib
import io
import json
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from IPython.core.formatters import DisplayFormatter

from workbench.kernel.cell.patch import patched
from workbench.kernel.outputs import PDF, PLOTLY

# pyplot takes a third of a second to import, so it is left alone until a cell looks like drawing.
_DRAWS = re.compile(r"plot|\bplt\b|pylab|seaborn|\.hist\(|\bfig")
_USERS_OWN = ("backend", "interactive")
_MOST_SHAPES = 10_000  # a collection of more is an image inside the PDF, which would otherwise take seconds


def formatter() -> DisplayFormatter:
    """IPython's way of showing values, with default settings and with figures."""
    made = DisplayFormatter()
    made.ipython_display_formatter.enabled = False
    made.formatters["image/png"].for_type_by_name("matplotlib.figure", "Figure", _png)
    made.formatters[PDF].for_type_by_name("matplotlib.figure", "Figure", _pdf)
    keep_vectors(made, False)
    plotly = ("plotly.basedatatypes", "BaseFigure")
    made.mimebundle_formatter.for_type_by_name(*plotly, _plotly)
    made.formatters["text/html"].for_type_by_name(*plotly, lambda figure: None)  # it would embed plotly.js
    return made


def keep_vectors(formatter: Any, wanted: bool) -> None:
    """Whether each matplotlib figure comes with a PDF. A replay needs none."""
    formatter.formatters[PDF].enabled = wanted


def _plotly(figure: Any) -> dict[str, Any]:
    from plotly import io as plotly_io

    return {PLOTLY: json.loads(plotly_io.to_json(figure, validate=False))}


def _pdf(figure: Any) -> str | None:
    """The figure as it has just been laid out. It is left as it was, since a replay will not do this to it."""
    buffer = io.BytesIO()
    with contextlib.ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        stack.enter_context(patched(figure, _layout_engine=None))
        for shapes in (shapes for axes in figure.axes for shapes in axes.collections):
            values = shapes.get_array()
            if max(len(shapes.get_offsets()), 0 if values is None else values.size) > _MOST_SHAPES:
                stack.enter_context(patched(shapes, _rasterized=True))
        try:
            figure.canvas.print_figure(
                buffer, format="pdf", dpi=200, bbox_inches="tight", metadata={"CreationDate": None}
            )
        except Exception:  # such as a font that cannot be embedded; the PNG stands
            return None
    return base64.b64encode(buffer.getvalue()).decode()


def _png(figure: Any) -> str:
    buffer = io.BytesIO()
    figure.canvas.print_figure(
        buffer, format="png", dpi=100, bbox_inches="tight", metadata={"Software": None}
    )
    return base64.b64encode(buffer.getvalue()).decode()


class FigureCapture:
    """The cells' own matplotlib settings and open figures."""

    def __init__(self) -> None:
        self._settings: dict[str, Any] | None = None

    def prepare(self, code: str) -> None:
        if _DRAWS.search(code):
            importlib.import_module("matplotlib.pyplot")
        if "plotly" in code:
            with contextlib.suppress(ImportError):
                importlib.import_module("plotly.io")

    @contextlib.contextmanager
    def capturing(self, publish: Callable[[dict[str, Any]], None], formatter: Any) -> Iterator[None]:
        """Publish each figure when it is shown or saved, and those still open at the end."""
        shown: set[str] = set()

        def show_one(figure: Any) -> None:
            if (figure.axes or figure.images) and (png := _png(figure)) not in shown:
                shown.add(png)
                pdf = formatter.formatters[PDF](figure)
                publish({"text/plain": repr(figure), "image/png": png} | ({PDF: pdf} if pdf else {}))

        def show_all(*_: Any, **__: Any) -> None:
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                try:
                    for number in pyplot.get_fignums():
                        show_one(pyplot.figure(number))
                finally:
                    pyplot.close("all")

        with contextlib.ExitStack() as stack:
            if "matplotlib.pyplot" in sys.modules:
                stack.enter_context(self._own_settings())
                stack.enter_context(_off_screen(show_one, show_all))
            if plotly_io := sys.modules.get("plotly.io"):  # left alone, it would open a browser
                stack.enter_context(patched(plotly_io, show=lambda fig, *_, **__: publish(_plotly(fig))))
            stack.callback(show_all)
            yield

    @contextlib.contextmanager
    def _own_settings(self) -> Iterator[None]:
        import matplotlib

        # Through `dict`, as matplotlib's own rc_context does: reading "backend" would choose one.
        def read(parameters: Any) -> dict[str, Any]:
            return {name: value for name, value in dict.items(parameters) if name not in _USERS_OWN}

        current: Any = matplotlib.rcParams
        users, interactive = read(current), matplotlib.is_interactive()
        dict.update(current, self._settings or read(matplotlib.rcParamsDefault), interactive=False)
        try:
            yield
        finally:
            self._settings = read(current)
            dict.update(current, users, interactive=interactive)


@contextlib.contextmanager
def _off_screen(show_one: Callable[[Any], None], show_all: Callable[..., None]) -> Iterator[None]:
    import matplotlib
    from matplotlib import pyplot
    from matplotlib._pylab_helpers import Gcf
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    save = Figure.savefig

    def new_manager(number: int, *args: Any, FigureClass: Any = Figure, **kwargs: Any) -> Any:
        return FigureCanvasAgg.new_manager(FigureClass(*args, **kwargs), number)

    def save_and_show(figure: Any, *args: Any, **kwargs: Any) -> None:
        save(figure, *args, **kwargs)
        show_one(figure)

    def ignore(*_: Any, **__: Any) -> None:
        pass

    with (
        patched(Gcf, figs=type(Gcf.figs)()),
        patched(matplotlib, use=ignore),
        patched(pyplot, new_figure_manager=new_manager, show=show_all, draw_if_interactive=ignore),
        patched(Figure, savefig=save_and_show, show=lambda figure, warn=True: show_one(figure)),
    ):
        yield
