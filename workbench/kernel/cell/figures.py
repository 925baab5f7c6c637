"""Turns a cell's figures into PNG outputs, the same in every kernel, without touching the user's own."""

import base64
import contextlib
import importlib
import io
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from IPython.core.formatters import DisplayFormatter

from workbench.kernel.cell.patch import patched

# pyplot takes a third of a second to import, so it is left alone until a cell looks like drawing.
_DRAWS = re.compile(r"plot|\bplt\b|pylab|seaborn|\.hist\(|\bfig")
_USERS_OWN = ("backend", "interactive")


def formatter() -> DisplayFormatter:
    """IPython's way of showing values, with default settings and with figures."""
    made = DisplayFormatter()
    made.ipython_display_formatter.enabled = False
    made.formatters["image/png"].for_type_by_name("matplotlib.figure", "Figure", _png)
    return made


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

    @contextlib.contextmanager
    def capturing(self, publish: Callable[[dict[str, str]], None]) -> Iterator[None]:
        """Publish each figure when it is shown or saved, and those still open at the end."""
        shown: set[str] = set()

        def show_one(figure: Any) -> None:
            if (figure.axes or figure.images) and (png := _png(figure)) not in shown:
                shown.add(png)
                publish({"text/plain": repr(figure), "image/png": png})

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
