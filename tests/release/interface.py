"""The public interface as lines of text, to compare with that of a release.

At a release, keep a new snapshot beside the earlier ones:

    python -m tests.release.interface > tests/release/interface-VERSION.txt

A line is a name and what it offers: parameters (`0:x` by position, `x` by keyword), attributes (`.x`), base
classes (`<X`), flags, or a schema's paths. `!x` is what a caller has to give.
"""

import contextlib
import dataclasses
import importlib
import inspect
import pkgutil
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import typer

from workbench.cli.main import build

ROOT = Path(__file__).parents[2]
PACKAGES = [
    "workbench",
    *(f"workbench.{name}" for name in ("conversations", "demo", "evaluation", "models", "routing", "tools")),
    *(f"workbench.tools.{name}" for name in ("docs", "foxden", "literature", "pandawms", "research")),
]
ROUTES = [
    "GET /health",
    "GET /v1/models",
    "GET /v1/models/any",
    "POST /v1/chat/completions",
    "POST /rag_ask",
    "POST /agent_ask",
    "POST /mcp",
]


def breaks(released, current):
    """What a program written against `released` would miss in `current`."""
    found = []
    for name, before in released.items():
        if name not in current:
            found.append(f"{name} is gone")
            continue
        found += [f"{name} has lost {item}" for item in sorted(before - current[name]) if item[0] != "!"]
        found += [f"{name} now needs {item[1:]}" for item in sorted(current[name] - before) if item[0] == "!"]
    return found


def read(path):
    lines = (line.partition(" =") for line in path.read_text(encoding="utf-8").splitlines())
    return {name: set(items.split()) for name, _, items in lines}


def public_names():
    """What the public packages export, the errors, and whatever the manual and the notebooks import or name."""
    names = {f"{package}.{name}" for package in PACKAGES for name in importlib.import_module(package).__all__}
    errors = vars(importlib.import_module("workbench.errors"))
    names |= {f"workbench.errors.{name}" for name, value in errors.items() if inspect.isclass(value)}
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        text = page.read_text(encoding="utf-8")
        names |= set(re.findall(r"(?<=`)workbench(?:\.\w+)+", text))
        for module, imported in re.findall(r"from (workbench[\w.]*) import (\w+(?:, \w+)*)", text):
            for name in imported.split(", "):
                names.add(f"{module}.{name}")
                if inspect.ismodule(pkgutil.resolve_name(f"{module}.{name}")):
                    names |= {f"{module}.{name}.{used}" for used in re.findall(rf"\b{name}\.(\w+)\(", text)}
    return names | {"workbench.load_ipython_extension"}


def python(names):
    found = {}
    for name in names:
        with contextlib.suppress(ImportError, AttributeError):  # `breaks` says that it is gone
            found |= described(name, pkgutil.resolve_name(name))
    return found


def described(name, value):
    """The lines for a value and, if it is a class, for its methods."""
    if not inspect.isclass(value):
        return {name: _parameters(value) if inspect.isroutine(value) else set()}
    if issubclass(value, BaseException):
        return {name: {f"<{base.__name__}" for base in value.__mro__[1:-2]}}
    own = [base for base in value.__mro__ if base.__module__.startswith(("workbench", "tests"))]
    members = {member for base in own for member in [*vars(base), *inspect.get_annotations(base)]}
    members = {
        member for member in members if not re.match(r"_(?!_(len|iter|getitem|call)__)|model_", member)
    }
    made_by_users = name != "workbench.Run" and (dataclasses.is_dataclass(value) or "__init__" in vars(value))
    found = {name: {f".{member}" for member in members} | (_parameters(value) if made_by_users else set())}
    for member in members:
        if inspect.isroutine(method := getattr(value, member, None)) and callable(method):
            found[f"{name}.{member}"] = _parameters(method)
    return {key: items for key, items in found.items() if key == name or items}


def _parameters(function):
    items = set()
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(given):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            items.add("*" if each.kind is each.VAR_POSITIONAL else "**")
            continue
        if each.kind is not each.KEYWORD_ONLY:
            items.add(f"{position}:{each.name}")
        if each.kind is not each.POSITIONAL_ONLY:
            items.add(each.name)
        if each.default is each.empty:
            items.add(f"!{each.name}")
    return items


def commands(path="$ workbench", command=None):
    command = command or typer.main.get_command(build())
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    items = {f"!{position}" for position, each in enumerate(arguments) if each.required}
    items |= {str(position) for position in range(len(arguments))}
    items |= {"*" for each in arguments if each.nargs == -1}
    for each in command.params:
        if each not in arguments:
            items |= {flag + ("" if each.is_flag else "=") for flag in [*each.opts, *each.secondary_opts]}
            items |= {f"!{each.opts[0]}"} if each.required else set()
    found = {path: items}
    for name, child in getattr(command, "commands", {}).items():
        found |= commands(f"{path} {name}", child)
    return found


def served():
    """The routes that `workbench serve` answers, and the schemas of its MCP tools."""
    with _server() as client:
        found = {
            route: set() for route in ROUTES if "no_such_route" not in client.request(*route.split()).text
        }
        assert "no_such_route" in client.get("/absent").text, "a missing route can no longer be told"
        listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        reply = client.post("/mcp", json=listing, headers={"Accept": "application/json, text/event-stream"})
    for tool in reply.json()["result"]["tools"]:
        found[f"MCP {tool['name']} takes"] = set(schema_paths(tool["inputSchema"], "!"))
        found[f"MCP {tool['name']} gives"] = set(schema_paths(tool["outputSchema"], "always:"))
    return found


def schema_paths(schema, required, path="", within=None):
    """Each path of a JSON schema with its types and choices. `required` marks those that must be there."""
    within = schema.get("$defs", {}) if within is None else within
    if name := schema.get("$ref", "").rpartition("/")[2]:
        others = {key: value for key, value in within.items() if key != name}  # a schema may hold itself
        yield from schema_paths(within.get(name, {}), required, path, others)
    for choice in schema.get("anyOf", []):
        yield from schema_paths(choice, required, path, within)
    if path and "type" in schema:
        yield f"{path}:{schema['type']}"
    yield from (f"{path}={choice}".replace(" ", "_") for choice in schema.get("enum", []))
    if "items" in schema:
        yield from schema_paths(schema["items"], required, f"{path}[]", within)
    for name, part in schema.get("properties", {}).items():
        inner = f"{path}.{name}".lstrip(".")
        yield from list(schema_paths(part, required, inner, within)) or [inner]
        if name in schema.get("required", []):
            yield required + inner


@contextlib.contextmanager
def _server():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "workbench", "serve", "--port", str(port), "--no-reports"]
    with (
        tempfile.TemporaryDirectory() as empty,
        subprocess.Popen(command, cwd=empty, stdout=sys.__stderr__) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        try:
            while not _answers(client):
                assert server.poll() is None, "the server did not start"
                time.sleep(0.1)
            yield client
        finally:
            server.terminate()


def _answers(client):
    with contextlib.suppress(httpx.ConnectError):
        return client.get("/health")


if __name__ == "__main__":
    for name, items in sorted((python(public_names()) | commands() | served()).items()):
        print(" ".join([name, "=", *sorted(items)]))
