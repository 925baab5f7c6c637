"""A variable as JSON that says how to make it again: import it, define it, or decode it."""

import contextlib
import importlib
import inspect
import json
import re
import sys
import textwrap
import types
from typing import Any

from workbench import settings
from workbench.calls import codec
from workbench.calls.secrets import mask


def write(name: str, namespace: dict[str, Any], same_as: str | None, packing: codec.Packing) -> bytes:
    """`same_as` is a saved variable that is the same object. Raises `codec.NotStorable`, saying why."""
    value = namespace[name]
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    if isinstance(text, str) and settings.is_secret(name, text):
        raise codec.NotStorable("it looks like a credential")
    recipe = {"same_as": same_as} if same_as else _recipe(name, value, namespace, packing)
    if (masked := mask(recipe)) != recipe:
        packing.losses.append(codec.MASKED)
    return json.dumps(masked).encode()


def _recipe(name: str, value: Any, namespace: dict[str, Any], packing: codec.Packing) -> dict[str, Any]:
    if inspect.ismodule(value):
        return {"module": value.__name__}
    if isinstance(value, types.FunctionType) and value.__globals__ is namespace:
        try:
            text = textwrap.dedent(inspect.getsource(value))
        except OSError:
            raise codec.NotStorable("the function's source is not available") from None
        if value.__closure__ or not re.search(rf"^(def {name}\b|{name}\s*=\s*lambda\b)", text, re.MULTILINE):
            raise codec.NotStorable("the function was not defined at the top level under this name")
        return {"source": text}
    if callable(value):
        home, attribute = getattr(value, "__module__", None), getattr(value, "__name__", "")
        if home and home != "__main__" and getattr(sys.modules.get(home), attribute, None) is value:
            public = (package for package, found in _exports(home, attribute) if found is value)
            return {"module": next(public, home), "attribute": attribute}
    return {"value": codec.encode(value, packing)}


def _exports(module: str, attribute: str) -> list[tuple[str, Any]]:
    """Workbench's packages around `module` that export this name, outermost first, with what it is in each."""
    parts, exports = module.split("."), []
    for depth in range(1, len(parts) if parts[0] == "workbench" else 0):
        with contextlib.suppress(ModuleNotFoundError):
            package = importlib.import_module(".".join(parts[:depth]))
            if attribute in getattr(package, "__all__", ()):
                exports.append((package.__name__, getattr(package, attribute)))
    return exports


def _imported(module: str, attribute: str) -> Any:
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ModuleNotFoundError, AttributeError):
        # Release 0.1.0 stored the private module that defined a name, and that may have moved.
        if exports := _exports(module, attribute):
            return exports[-1][1]
        raise


def restore(name: str, content: bytes, namespace: dict[str, Any], places: codec.Places | None = None) -> None:
    recipe = json.loads(content)
    if "source" in recipe:
        exec(recipe["source"], namespace)
    elif "attribute" in recipe:
        namespace[name] = _imported(recipe["module"], recipe["attribute"])
    elif "module" in recipe:
        namespace[name] = importlib.import_module(recipe["module"])
    elif "same_as" in recipe:
        namespace[name] = namespace[recipe["same_as"]]
    else:
        namespace[name] = codec.decode(recipe["value"], places)
