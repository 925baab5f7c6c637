"""Matplotlib figures as PNG images."""

import base64
import io
from typing import Any

from markupsafe import Markup

from workbench.display.html import tag


def png_bytes(figure: Any, **options: Any) -> bytes:
    """`options` are those of `savefig`, which is avoided because a cell shows whatever it saves."""
    buffer = io.BytesIO()
    figure.canvas.print_figure(buffer, format="png", **options)
    return buffer.getvalue()


def png_base64(figure: Any, **options: Any) -> str:
    return base64.b64encode(png_bytes(figure, **options)).decode()


def image(png: str, description: str) -> Markup:
    """An element that holds a PNG, given in base64."""
    return tag("img", src=f"data:image/png;base64,{png}", alt=description, style="max-width:100%")
