import gzip
import io
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from workbench.kernel.cell.table_checks import TableChecks, missing_code
from workbench.kernel.perturb import files, values
from workbench.kernel.perturb.change import Change, Rows
from workbench.kernel.perturb.columns import Editor

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": np.arange(20) / 2,
        "y": RANDOM.normal(5, 1, 20).round(3),
        "note": ["é", "a, b", "two\nlines", "d"] * 5,
    }
)
PLAIN = TABLE.assign(note=list("abcd") * 5)


def rewritten(name, content, change):
    Path(name).write_bytes(content)
    editor = Editor(change)
    files.rewrite(editor, name, Path(name))
    assert editor.survey.changed == {name}
    return io.BytesIO(Path(name).read_bytes())


@pytest.mark.parametrize(
    ("name", "content", "read"),
    [
        ("a.csv", TABLE.to_csv(index=False).encode("utf-8-sig"), pd.read_csv),
        (
            "a.csv.gz",
            gzip.compress(TABLE.to_csv(index=False).encode()),
            lambda f: pd.read_csv(f, compression="gzip"),
        ),
        (
            "a.CSV",
            b"Title;;\r\n\r\n"
            + TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
            lambda f: pd.read_csv(f, sep=";", decimal=",", skiprows=2, encoding="cp1252"),
        ),
        (
            "a.xdi",
            b"# XDI/1.0\n# Column.1: x, eV\n#---\n" + PLAIN.to_string(index=False, header=False).encode(),
            lambda f: pd.read_csv(f, sep=r"\s+", skiprows=3, names=["x", "y", "note"]),
        ),
        ("a.parquet", TABLE.to_parquet(), pd.read_parquet),
        (
            "a.json",
            json.dumps({"rows": TABLE.to_dict("records")}).encode(),
            lambda f: pd.DataFrame(json.load(f)["rows"]),
        ),
        (
            "a.jsonl",
            TABLE.to_json(orient="records", lines=True).encode(),
            lambda f: pd.read_json(f, lines=True),
        ),
    ],
)
def test_a_changed_file_reads_as_before(name, content, read):
    old = read(io.BytesIO(content))
    halves = [read(rewritten(name, content, Change("halve", seed))) for seed in (0, 1)]
    pd.testing.assert_frame_equal(pd.concat(halves).sort_values("x", ignore_index=True), old)

    shuffled = read(rewritten(name, content, Change("shuffle")))
    assert shuffled.x.equals(old.x) and not shuffled.y.equals(old.y) and sorted(shuffled.y) == sorted(old.y)

    nudged = read(rewritten(name, content, Change("nudge")))
    assert (
        (nudged.y != old.y).all() and np.allclose(nudged.y, old.y, rtol=0.01) and nudged.note.equals(old.note)
    )


@pytest.mark.parametrize(
    ("head", "kept"),
    [("name,g,v\n,,mm\n", 2), ("Title, 2020\nname,2019,2020\n", 2), ("name,g,v\n", 1), ("", 0)],
)
def test_only_headings_escape_a_change(head, kept):
    content = (head + "".join(f"s{n},{n or ''},{n / 3}\n" for n in range(20))).encode()
    first, second = (set(rewritten("a.csv", content, Change("halve", seed))) for seed in (0, 1))
    assert len(first & second) == kept


def test_hdf5_keeps_its_shapes_links_and_axis():
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file["entry/x"], file["entry/y"], file["title"] = TABLE.x, TABLE.y, "scan"
        file["link"] = file["entry/y"]
    with h5py.File(rewritten("a.nxs", content.getvalue(), Change("rows", without=Rows(20, (3,))))) as file:
        assert list(file["entry/x"]) == list(TABLE.x)
        assert list(file["link"]) == [*TABLE.y[:3], TABLE.y[4], *TABLE.y[4:]]


def test_parallel_arrays_lose_the_same_rows_and_are_shuffled_apart():
    y = TABLE.y.to_numpy()
    given = {
        "array": y,
        "list": list(2 * y),
        "series": pd.Series(3 * y),
        "rows": np.stack([y, y]),
        "name": "run",
    }
    halved = values.changed(Editor(Change("halve")), "given", given)
    assert len(halved["array"]) == 10 and halved["name"] == "run" and len(y) == 20
    for other in (np.array(halved["list"]) / 2, halved["series"] / 3, halved["rows"][1]):
        assert np.allclose(other, halved["array"])
    shuffled = values.changed(Editor(Change("shuffle")), "given", given)
    assert not np.allclose(2 * shuffled["array"], shuffled["list"])


@pytest.mark.parametrize(
    ("column", "code"),
    [
        ([*RANDOM.normal(12, 4, 50), -999], -999),
        ([1, 2, 3, 4, 5] * 5 + [9, 9], 9),
        ([*range(18, 70), -1, -1], -1),
        (range(100), None),
        ([-1, -1, 0, 1, 2, 3, 4], None),
        ([-1, 1] * 9, None),
    ],
)
def test_missing_codes(column, code):
    assert missing_code(np.array(column, float)) == code


@pytest.mark.parametrize(
    ("code", "kinds"),
    [
        ("many.merge(twice)", ["repeated_rows"]),
        ("many.join(twice.set_index('k'), on='k')", ["repeated_rows"]),
        ("many.merge(twice, validate='m:m'); many.merge(once); pd.merge(once, many, on='k')", []),
        ("pd.DataFrame({'v': ['1', '2 kg']}).apply(pd.to_numeric, errors='coerce')", ["lost_values"]),
        ("pd.to_numeric(pd.Series(['1', 'n/a']), errors='coerce'); pd.Series(['a', 'c']).map({'a': 1})", []),
    ],
)
def test_joins_and_conversions(code, kinds):
    namespace = {
        "pd": pd,
        "many": pd.DataFrame({"k": [1, 1, 2, 2]}),
        "once": pd.DataFrame({"k": [1, 2], "v": 0}),
        "twice": pd.DataFrame({"k": [1, 2, 2], "v": 0}),
    }
    checks, merge = TableChecks(namespace), pd.DataFrame.merge
    with checks.watching(1):
        exec(code, namespace)
    assert [warning.kind for warning in checks.warnings(namespace)] == kinds
    assert pd.DataFrame.merge is merge
