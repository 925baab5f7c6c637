"""A program written against a release keeps working: additions pass, removals fail."""

from dataclasses import dataclass
from pathlib import Path

from tests.release import interface

RELEASES = [interface.read(path) for path in sorted(Path(__file__).parent.glob("interface-*.txt"))]


def check(prefixes, describe):
    parts = [{name: items for name, items in each.items() if name.startswith(prefixes)} for each in RELEASES]
    assert parts and all(parts)
    current = describe({name for part in parts for name in part})
    assert [problem for part in parts for problem in interface.breaks(part, current)] == []


def test_released_names_keep_their_parameters_fields_and_methods():
    check("workbench.", interface.python)


def test_released_commands_keep_their_flags():
    check("$ ", lambda _: interface.commands())


def test_the_server_keeps_its_routes_and_mcp_schemas():
    check(("GET ", "POST ", "MCP "), lambda _: interface.served())


def test_the_comparison_passes_additions_and_fails_removals():
    def change(before, after):
        return interface.breaks(interface.described("f", before), interface.described("f", after))

    @dataclass
    class Wide:
        a: int = 0
        b: int = 0

    @dataclass
    class Narrow:
        a: int = 0

    assert change(lambda a, b: 0, lambda a, b=1, c=2, *, d=3: 0) == change(Narrow, Wide) == []
    assert change(lambda a, b=1: 0, lambda a, b: 0) == ["f now needs b"]
    assert change(lambda a: 0, lambda a, *, b: 0) == ["f now needs b"]
    assert change(lambda a, b: 0, lambda b, a: 0) == ["f has lost 0:a", "f has lost 1:b"]
    assert change(lambda a: 0, lambda a, /: 0) == ["f has lost a"]
    assert "f has lost .b" in change(Wide, Narrow)
    assert interface.breaks({"workbench.gone": set()}, interface.python(["workbench.gone"])) == [
        "workbench.gone is gone"
    ]
    schemas = {"properties": {"n": {"type": "integer"}}}, {"properties": {"n": {}}, "required": ["n"]}
    before, after = ({"tool": set(interface.schema_paths(schema, "!"))} for schema in schemas)
    assert interface.breaks(before, after) == ["tool has lost n:integer", "tool now needs n"]
