import pytest

from workbench.kernel import source


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("%%time\nm = load(path, mode='r')\nm.sum()", {"load", "path"}),
        ("%time fit(data, 'x')", {"fit", "data"}),
        ("!wc -l x/*.dat $name {folder}", {"name", "folder"}),
        ("for f in files:\n    !head -n {count} model.txt", {"files", "count"}),
        ("eval('model')", {"model"}),
        ("%timeit -n1 model", {"model"}),
    ],
)
def test_a_magic_needs_the_variables_that_it_uses_and_not_its_other_words(code, names):
    users = {"m", "r", "x", "l", "model", "load", "path", "fit", "data", "name", "folder", "files", "count"}
    assert source.needed(source.parse(code)) & users == names
