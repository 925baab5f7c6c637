"""The prompts in `prompts/`: Jinja templates in which an undefined variable is an error."""

import functools
from typing import Any

import jinja2

from workbench.files import bundled


def render(name: str, /, **variables: Any) -> str:
    """Fill `prompts/<name>.md`. Values are inserted once, as text, whatever braces they hold."""
    return _environment().get_template(f"{name}.md").render(**variables).strip()


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("prompts")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
