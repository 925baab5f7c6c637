import datetime
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import uproot
import xarray as xr

from workbench.calls import codec
from workbench.errors import FormatError

N = 12_000
FIELD = xr.Dataset(
    {"t": (("time", "x"), np.arange(6.0).reshape(3, 2), {"units": "K"}), "n": 3},
    {"time": pd.date_range("2026", periods=3), "x": ["a", "b"], "depth": ("x", [1, 2])},
    {"title": "probe"},
)


def stored(value, **options):
    packing = codec.Packing(files={}, opened=[], **options)
    text = json.dumps(codec.encode(value, packing))
    for name, content in packing.files.items():
        Path(name).write_bytes(content)
    return codec.decode(json.loads(text), codec.Places(Path())), packing, text


def large_table():
    times = pd.date_range("2026-03-29", periods=N, freq="min", tz="Europe/Zurich", name="at")
    columns = {
        "f": np.where(np.arange(N) % 7, np.arange(N) / 3, np.nan),
        "f32": np.ones(N, "float32"),
        "u": np.full(N, 2**64 - 1, "uint64"),
        "nullable": pd.array([2**60 + 1, None] * (N // 2), "Int64"),
        "flag": pd.array([True, None] * (N // 2), "boolean"),
        "text": ["é", None] * (N // 2),
        "string": pd.array(["a", None] * (N // 2), "string"),
        "objects": pd.Series(["a"] * N, times, object),
        "seconds": np.arange(N).astype("datetime64[s]"),
        "span": np.arange(N).astype("timedelta64[s]"),
        "zoned": times.as_unit("ns"),
        "offset": times.as_unit("s").tz_convert(datetime.timezone(datetime.timedelta(hours=5.5))),
        "level": pd.Categorical(["lo", "hi"] * (N // 2), ["lo", "mid", "hi"], ordered=True),
        "complex": np.full(N, 1j),
        "arrow": pd.array([1.5] * N, "float32[pyarrow]"),
        7: np.arange(N),
    }
    frame = pd.DataFrame(columns, times)
    frame.attrs["units"] = {"f": "keV"}
    return frame


def test_a_large_table_is_parquet_and_comes_back_exactly():
    frame = large_table()
    back, packing, text = stored(frame)
    pd.testing.assert_frame_equal(back, frame, check_exact=True)
    assert back.attrs == frame.attrs and len(text) < 10_000 and not packing.losses
    assert any("zoned" in pd.read_parquet(name) for name in packing.files if name.endswith(".parquet"))
    back.iloc[0, 0] = 1
    odd = pd.concat([frame.f, frame.f, pd.Series([1, "a"] * (N // 2), frame.index)], axis=1)
    odd = odd.set_index(frame.text, append=True)
    pd.testing.assert_frame_equal(stored(odd)[0], odd, check_exact=True)
    pd.testing.assert_series_equal(codec.decode(codec.encode(frame.zoned, codec.Packing())), frame.zoned)


@pytest.mark.parametrize(
    "value",
    [
        np.asfortranarray(np.arange(2 * N, dtype=">i4").reshape(2, N)),
        np.ma.masked_less(np.arange(N), 5),
        FIELD,
        FIELD.t,
        FIELD.t.assign_coords(x=[1, 2]).stack(point=["time", "x"]),
        pl.DataFrame({"a": [1, None], "b": ["x", "y"]}).with_columns(c=pl.col("b").cast(pl.Categorical)),
        pl.Series("a", [[1.5], []]),
        pa.table({"t": pa.array([1], pa.timestamp("s", "UTC")), "s": ["x"]}),
        pa.record_batch({"a": [1]}),
        pa.array([1, None]),
        scipy.sparse.eye_array(3, format="csr"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scientific_objects_come_back(value):
    back, packing, _ = stored({"held": value})
    assert type(back["held"]) is type(value) and not packing.losses
    assert repr(back["held"]).replace(hex(id(back["held"])), hex(id(value))) == repr(value)


def test_an_open_file_is_its_path():
    with h5py.File("a.h5", "w") as file:
        file["g/d"] = [1, 2]
    with uproot.recreate("a.root") as file:
        file.mktree("t", {"x": "int64"}).extend({"x": np.arange(2)})
    Path("a.txt").write_text("head\nrest\n")
    FIELD.to_netcdf("a.nc")
    np.save("a.npy", np.arange(4))
    with (
        h5py.File("a.h5") as file,
        open("a.txt") as text,
        xr.open_dataset("a.nc") as lazy,
        uproot.open("a.root:t") as tree,
    ):
        text.readline()
        before = repr(lazy)
        back, packing, _ = stored([file, file["g/d"], text, lazy, np.load("a.npy", "r"), tree])
        assert [Path(path).suffix for path in packing.opened] == [
            ".h5",
            ".h5",
            ".txt",
            ".nc",
            ".npy",
            ".root",
        ]
        assert list(back[0]) == ["g"] and back[1][1] == 2 and back[2].read() == "rest\n"
        assert repr(back[3]) == before and back[4][3] == 3 and back[5].num_entries == 2
        for other in (lazy.isel(time=[0]), lazy.assign_attrs(title="other"), lazy.assign(n=4)):
            back, packing, _ = stored(other)
            assert not packing.opened and back.identical(other)
        with pytest.raises(codec.NotStorable):
            codec.encode(file, codec.Packing())


def test_what_is_lost_or_refused_is_told(monkeypatch):
    class Quantity(np.ndarray):
        pass

    for size in (2, N):
        assert stored(np.ones(size).view(Quantity))[1].losses == ["a Quantity is stored as a plain ndarray"]
    huge = np.broadcast_to(0.0, (10**6, 10**6))
    for value in ({"a": huge}, xr.DataArray(huge), large_table(), [0.5] * N):
        with pytest.raises(codec.TooLarge):
            stored(value, room=10_000)
    monkeypatch.setenv("PGPASSWORD", "hunter2-hunter2")
    for value in (pl.Series(["hunter2-hunter2"]), pa.array([["hunter2-hunter2"]])):
        with pytest.raises(codec.NotStorable, match="secret"):
            stored(value)
    assert not stored(pd.DataFrame({"a": ["hunter2-hunter2"] * N}))[1].files


def test_a_changed_attachment_is_refused():
    _, packing, text = stored(np.arange(N))
    np.save(*packing.files, np.arange(N) + 1)
    with pytest.raises(FormatError, match="has been changed"):
        codec.decode(json.loads(text), codec.Places(Path()))
