"""Values of NumPy, SciPy and pandas: pairs that differ, and pairs that do not."""

import numpy as np
import pandas as pd
from judging import report
from scipy import sparse

random = np.random.RandomState(0)
NOISE = random.randn(300_000)
MATRIX = random.randn(60, 60)
DAYS = pd.date_range("2020-01-01", periods=3)
TABLE = pd.DataFrame({"name": ["a", "b", None], "price": [1.5, 2.5, np.nan], "count": [1, 2, 3]})
MASKED_LOGITS = np.where(np.arange(1000) < 3, 0.5, -1e9).astype("f4")


def with_item(array, index, value):
    changed = array.copy()
    changed[index] = value
    return changed


def with_attrs(**attrs):
    table = TABLE.copy()
    table.attrs.update(attrs)
    return table


def rounded(array, by):
    return (array * (1 + by * random.uniform(-1, 1, array.shape))).astype(array.dtype)


def product(dtype, in_halves):
    left = MATRIX.astype(dtype)
    right = left.T
    return left[:, :30] @ right[:30] + left[:, 30:] @ right[30:] if in_halves else left @ right


CHANGED = {
    "one item of many": (with_item(NOISE, 299_999, NOISE[-1] * 1.00001), NOISE),
    "two items swapped": (with_item(NOISE, [5, 70_000], NOISE[[70_000, 5]]), NOISE),
    "beside a mask": (with_item(MASKED_LOGITS, 1, 0.501), MASKED_LOGITS),
    "tiny beside a mask": (np.array([2e-7, -1e9], "f4"), np.array([1e-7, -1e9], "f4")),
    "beside an added mask": (with_item(NOISE[:99] - 1e9, 0, 0.6), with_item(NOISE[:99] - 1e9, 0, 0.5)),
    "beside a sentinel": (np.array([0.51, 9999.0], "f4"), np.array([0.5, 9999.0], "f4")),
    "all tiny": (NOISE[:50] * 2e-20, NOISE[:50] * 1e-20),
    "NaN": (with_item(NOISE, 9, np.nan), NOISE),
    "the sign of infinity": (np.array([np.inf] * 40), np.array([-np.inf] * 40)),
    "float16 overflows": (np.full(40, np.inf, "f2"), np.full(40, 65504, "f2")),
    "a large integer": (np.array([2**62 + 1]), np.array([2**62])),
    "the dtype": (np.ones(3, "f4"), np.ones(3)),
    "the integers' dtype": (np.ones(3, "i4"), np.ones(3, "i8")),
    "the shape": (np.ones((3, 1)), np.ones(3)),
    "an empty shape": (np.ones((0, 2)), np.ones((0, 3))),
    "transposed": (MATRIX.T, MATRIX),
    "a float64 scalar": (np.float64(1.00001), np.float64(1)),
    "a scalar's dtype": (np.float32(2), np.float64(2)),
    "an imaginary part": (np.array([1 + 1j]), np.array([1 - 1j])),
    "booleans": (np.array([True, False]), np.array([True, True])),
    "strings": (np.array(["a ", "b"]), np.array(["a", "b"])),
    "objects": (np.array([None, {"a": 1}]), np.array([None, {"a": 2}])),
    "records": (np.array([(1, 2.0)], "i4,f8"), np.array([(1, 2.5)], "i4,f8")),
    "a mask": (np.ma.array([1, 0], mask=[0, 1]), np.ma.array([1, 0], mask=[0, 0])),
    "dates": (np.array(["2020-01-01"], "M8[ns]"), np.array(["2020-01-02"], "M8[ns]")),
    "dates in two units": (np.array([1], "M8[s]"), np.array([1], "M8[ns]")),
    "a duration": (np.timedelta64(1, "s"), np.timedelta64(2, "s")),
    "a dtype itself": (np.dtype("f4"), np.dtype("f8")),
    "a scalar type": (np.float32, np.float64),
    "a polynomial": (np.polynomial.Polynomial([1, 2.0]), np.polynomial.Polynomial([1, 3.0])),
    "a sparse value": (sparse.eye(9).tocsr() * 2, sparse.eye(9).tocsr()),
    "a sparse place": (sparse.eye(9, k=1).todok(), sparse.eye(9, k=-1).todok()),
    "a cell": (TABLE.replace(2.5, 2.6), TABLE),
    "a column's name": (TABLE.rename(columns={"price": "cost"}), TABLE),
    "the order of columns": (TABLE[["price", "name", "count"]], TABLE),
    "the order of rows": (TABLE.iloc[::-1], TABLE),
    "a column's dtype": (TABLE.astype({"count": "float64"}), TABLE),
    "an index's name": (TABLE.rename_axis("row"), TABLE),
    "the columns' name": (TABLE.rename_axis("column", axis=1), TABLE),
    "a series' name": (TABLE.price.rename("cost"), TABLE.price),
    "the first of two equal labels": (pd.Series([1, 2], ["a", "a"]), pd.Series([9, 2], ["a", "a"])),
    "the first of two equal columns": (pd.DataFrame([[1, 2]], columns=[0, 0]), pd.DataFrame([[9, 2]], columns=[0, 0])),
    "a lost time zone": (pd.Series(DAYS), pd.Series(DAYS.tz_localize("UTC"))),
    "another time zone": (DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo"), DAYS.tz_localize("UTC")),
    "a timestamp's zone": (pd.Timestamp(0, tz="Europe/Paris"), pd.Timestamp(0, tz="Europe/Berlin")),
    "a nanosecond": (pd.Timestamp(1), pd.Timestamp(2)),
    "a lost frequency": (pd.DatetimeIndex(list(DAYS)), DAYS),
    "an unused category": (pd.Categorical(["a"], ["a", "b"]), pd.Categorical(["a"])),
    "ordered categories": (pd.Categorical(["a"], ordered=True), pd.Categorical(["a"])),
    "a missing integer": (pd.Series([1, None], dtype="Int64"), pd.Series([1, 1], dtype="Int64")),
    "None for NaN": (pd.Series(["a", None], dtype=object), pd.Series(["a", np.nan], dtype=object)),
    "a level": (TABLE.set_index(["count", "name"]), TABLE.set_index(["name", "count"])),
    "periods": (DAYS.to_period("D") + 1, DAYS.to_period("D")),
    "intervals": (pd.interval_range(0, 2, closed="left"), pd.interval_range(0, 2)),
    "attrs": (with_attrs(unit="m"), with_attrs(unit="km")),
    "a sparse column": (pd.Series([0, 1.0], dtype="Sparse"), pd.Series([0, 2.0], dtype="Sparse")),
}

SAME = {
    "float64 rounding": (rounded(NOISE, 1e-9), NOISE),
    "float32 rounding": (rounded(NOISE.astype("f4"), 1e-6), NOISE.astype("f4")),
    "a float16 scalar": (np.float16(0.3) + np.float16(0.0003), np.float16(0.3)),
    "a float32 made a float": (float(np.float32(0.3) * np.float32(1.000002)), float(np.float32(0.3))),
    "another order of sums": (product("f4", in_halves=True), product("f4", in_halves=False)),
    "the same in float16": (product("f2", in_halves=True), product("f2", in_halves=False)),
    "large sums": (product("f4", in_halves=True) * 1e5, product("f4", in_halves=False) * 1e5),
    "residues beside a diagonal": (MATRIX @ np.linalg.inv(MATRIX), np.linalg.inv(MATRIX) @ MATRIX),
    "only residues": (NOISE[:99] * 3 / 3 - NOISE[:99], NOISE[:99] * 7 / 7 - NOISE[:99]),
    "the memory's order": (np.asfortranarray(MATRIX), MATRIX),
    "the bytes' order": (MATRIX.astype(">f8"), MATRIX),
    "NaN and minus zero": (np.array([-np.nan, -0.0] * 40), np.array([np.nan, 0.0] * 40)),
    "NumPy's scalars": ([np.float64(2.5), np.int64(2), np.True_, np.str_("a")], [2.5, 2, True, "a"]),
    "NumPy's scalars as keys": ({np.int64(10): 1, np.int64(9): 2}, {9: 2, 10: 1}),
    "a long list of them": (list(NOISE[:999]), NOISE[:999].tolist()),
    "under a mask": (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 3], mask=[0, 1])),
    "a sparse format": (sparse.eye(9).tocsc(), sparse.eye(9).todok()),
    "a range as the index": (TABLE.set_index(pd.Index([0, 1, 2])), TABLE),
    "rounding in a table": (TABLE.assign(price=TABLE.price * (1 + 1e-12)), TABLE),
}

report(CHANGED, SAME)
