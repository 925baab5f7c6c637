"""A variable that holds one of Workbench's names does not tie a run to the module that defines it."""

import json
import pkgutil
from pathlib import Path

import pytest

from tests.release import interface
from workbench.calls import codec
from workbench.kernel.inputs import serialize

# Each module that release 0.1.0 stored in runs, with the public names that it defined.
HOMES = interface.read(Path(__file__).with_name("private-modules-0.1.0.txt"))


def restored(recipe):
    namespace = {}
    serialize.restore("name", json.dumps(recipe).encode(), namespace)
    return namespace["name"]


@pytest.mark.parametrize("module", HOMES)
def test_an_old_path_is_found_and_a_new_run_stores_a_public_one(module):
    for name in HOMES[module]:
        value = pkgutil.resolve_name(name)
        assert restored({"module": module, "attribute": name.rpartition(".")[2]}) is value
        recipe = json.loads(serialize.write("name", {"name": value}, None, codec.Packing()))
        assert restored(recipe) is value
        assert recipe["module"] in [*interface.PACKAGES, name.rpartition(".")[0]]


@pytest.mark.parametrize("module, name", [("workbench.gone.too", "nothing"), ("elsewhere.gone", "verify")])
def test_a_name_that_is_gone_is_an_error(module, name):
    with pytest.raises(ModuleNotFoundError):
        restored({"module": module, "attribute": name})
