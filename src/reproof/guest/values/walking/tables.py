"""Reads the tables of pandas, Arrow and Polars, with their names, labels and time zones."""

import sys
from typing import TYPE_CHECKING, Any, Optional

from reproof.guest.values.walking.standard import zone_name
from reproof.protocol.snapshots import Annotated, Keyed, Labelled, Parts, Snapshot

if TYPE_CHECKING:
    from reproof.guest.values.walking.walker import Walker


class _Column:
    """The values of a frame's column, without the index that a Series would repeat."""

    def __init__(self, series: Any) -> None:
        self.series = series


def read(value: Any, walker: "Walker") -> Optional[Snapshot]:
    if isinstance(value, _Column):
        return _column(value.series, walker)
    package = str(type(value).__module__).partition(".")[0]
    if package in ("pyarrow", "polars"):
        return _arrow_or_polars(value, walker)
    pandas = sys.modules.get("pandas")
    if pandas is None or not hasattr(pandas, "Categorical"):
        return None
    if isinstance(value, pandas.DataFrame):
        return _frame(value, walker)
    if isinstance(value, pandas.Series):
        parts = {"name": walker.part(value.name), "index": walker.part(value.index), "values": _column(value, walker)}
        return _with_attrs(value, Parts("Series", parts), walker)
    if isinstance(value, pandas.Index):
        return _index(value, walker)
    if hasattr(type(value), "isna") and hasattr(type(value), "dtype"):  # an extension array
        return _column(pandas.Series(value), walker)
    return None


def _frame(frame: Any, walker: "Walker") -> Snapshot:
    columns = (_Column(frame.iloc[:, position]) for position in range(frame.shape[1]))
    parts = {"columns": walker.part(frame.columns), "index": walker.part(frame.index)}
    parts[""] = Keyed(walker.sequence(zip(frame.columns, columns)))  # so that a place reads `frame['price']`
    return _with_attrs(frame, Parts("DataFrame", parts), walker)


def _with_attrs(table: Any, snapshot: Snapshot, walker: "Walker") -> Snapshot:
    if not hasattr(type(table), "attrs"):
        return snapshot
    return Annotated(snapshot, walker.fields(type(table).__name__, {"attrs": table.attrs}))


def _index(index: Any, walker: "Walker") -> Snapshot:
    parts = {"names": walker.part(list(index.names))}
    if index.nlevels > 1:
        parts["levels"] = walker.sequence(_Column(index.get_level_values(level)) for level in range(index.nlevels))
    else:
        parts[""] = _column(index, walker)
    frequency = getattr(index, "freq", None)  # releases rename its unit, so only its multiple is kept
    return Annotated(Parts("Index", parts), walker.fields("Index", {"freq": getattr(frequency, "n", None)}))


def _column(column: Any, walker: "Walker") -> Snapshot:
    """Of a Series or an Index."""
    numpy = sys.modules["numpy"]
    dtype = column.dtype
    values = column.array if hasattr(type(column), "array") else column.values
    if isinstance(dtype, numpy.dtype):
        content = walker.part(numpy.asarray(column))
    elif getattr(dtype, "tz", None) is not None:
        in_utc = sys.modules["pandas"].DatetimeIndex(column).tz_convert(None)
        return walker.parts("column with a time zone", tz=zone_name(dtype.tz), utc=numpy.asarray(in_utc))
    elif dtype.name == "category":
        return walker.parts("categorical", categories=values.categories, ordered=values.ordered, codes=values.codes)
    elif hasattr(values, "_mask") and hasattr(values, "_data"):  # what is under the mask is arbitrary
        content = walker.part(numpy.ma.masked_array(values._data, values._mask))
    else:
        content = walker.part(numpy.asarray(column.astype(object)))
    return Annotated(content, walker.fields("column", {"dtype": dtype.name}))


def _arrow_or_polars(value: Any, walker: "Walker") -> Optional[Snapshot]:
    value_type = type(value)
    if hasattr(value_type, "column_names"):
        return Labelled("table", Keyed(walker.sequence(zip(value.column_names, value.columns))))
    if hasattr(value_type, "get_columns"):
        return Labelled("table", Keyed(walker.sequence(zip(value.columns, value.get_columns()))))
    if hasattr(value_type, "to_pylist"):
        return walker.parts("column", type=str(value.type), values=value.to_pylist())
    if hasattr(value_type, "to_list"):
        return walker.parts("column", name=value.name, type=str(value.dtype), values=value.to_list())
    if hasattr(value_type, "as_py"):
        return walker.parts("scalar", value=value.as_py())
    return None
