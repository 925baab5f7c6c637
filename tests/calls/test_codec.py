import datetime
import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.calls import codec
from workbench.errors import FormatError


def through_json(value):
    return codec.decode(json.loads(json.dumps(codec.encode(value), allow_nan=False)))


keys = st.text(max_size=3) | st.integers() | st.just("$")
values = st.recursive(
    st.none() | st.booleans() | keys | st.floats() | st.binary(max_size=4) | st.dates() | st.timedeltas(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(keys, inner, max_size=3)
    ),
)


@given(values)
def test_plain_values_come_back_as_they_were(value):
    assert repr(through_json(value)) == repr(value)


@pytest.mark.parametrize(
    "value",
    [
        Counter("aab"),
        Path("a/b"),
        Decimal("1.10"),
        datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC),
        np.float32(0.1),
        np.array([[1.5, np.nan]]),
        np.array(["a", "bc"]),
        np.array([(1, 2.0)], dtype=[("a", "i4"), ("b", "f8")]),
        np.arange(2000, dtype="int16"),
        np.ma.masked_equal([1, 2], 2),
        pd.Timestamp("2026-03-01 12:00", tz="Europe/Zurich"),
        pd.Series([1, 2], index=pd.date_range("2026", periods=2), name=("a", 1)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_library_values_keep_their_types(value):
    assert repr(through_json(value)) == repr(value)


def test_a_table_keeps_its_dtypes_labels_and_attrs():
    table = pd.DataFrame(
        {
            "text": ["a", None],
            "objects": pd.Series(["a", [1]], dtype=object),
            "plain": pd.Series(["a", "b"], dtype=object),
            "nullable": pd.array([1, None], dtype="Int64"),
            "kind": pd.Categorical(["x", "y"], categories=["y", "x"], ordered=True),
            "bins": pd.cut([1, 5], 2),
            "when": pd.to_datetime(["2026-01-01", None], utc=True),
            "naive": pd.to_datetime(["2026-01-01", None]),
            "month": pd.period_range("2026-01", periods=2, freq="M"),
            7: [0.5, np.inf],
        }
    )
    table.index = pd.MultiIndex.from_tuples([("a", 1), ("a", 1)], names=["k", None])
    table.attrs = {"complete": False}
    for sample in (table, table.iloc[:0], table[["text", "text"]], table[[]]):
        restored = through_json(sample)
        pd.testing.assert_frame_equal(restored, sample)
        assert restored.attrs == sample.attrs


def test_other_objects_are_refused_both_ways():
    with pytest.raises(codec.NotStorable):
        codec.encode([object()])
    with pytest.raises(FormatError, match="Upgrade"):
        codec.decode({"$": "os.system", "value": "true"})
