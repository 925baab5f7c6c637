"""Jinja templates for pages. Values are escaped in those whose names end in .html."""

import functools
from typing import Any

import jinja2

from workbench.text import printable


def render(package: str, name: str, /, **values: Any) -> str:
    """Fill in the template `name`, from the `templates` folder of `package`."""
    return printable(_environment(package).get_template(name).render(values))


@functools.cache
def _environment(package: str) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
