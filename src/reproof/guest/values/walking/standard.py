"""Reads the standard library's values: dates, paths, bytes and the like."""

import datetime
import enum
import functools
import io
import os
from typing import TYPE_CHECKING, Any, Optional

from reproof.protocol.snapshots import Labelled, NumberArray, Snapshot

if TYPE_CHECKING:
    from reproof.guest.values.walking.walker import Walker

_CHUNK = 1 << 20
_CTYPES_POINTERS = "zZPO"  # as ctypes codes them
# The text of each says all about it. They are known by name, so that their modules need not be imported.
_SPELLED_OUT = frozenset(
    "Decimal Fraction UUID range slice ellipsis NAType NaTType Period Interval IPv4Address IPv6Address".split()  # noqa: SIM905
)


def read(value: Any, walker: "Walker") -> Optional[Snapshot]:
    class_name = type(value).__name__
    if isinstance(value, str):
        return walker.string(str.__str__(value))
    if isinstance(value, (bytes, bytearray)):
        return _bytes(value, walker)
    if isinstance(value, (int, float)) and not hasattr(value, "dtype"):
        return walker.part(int(value) if isinstance(value, int) else float(value))
    if isinstance(value, enum.Enum):
        return walker.parts("enum member", name=value.name, value=value.value)
    if class_name in _SPELLED_OUT:
        return Labelled(class_name, walker.string(str(value)))
    if isinstance(value, (datetime.date, datetime.time)):
        return Labelled("time", f"{value.isoformat()} {zone_name(getattr(value, 'tzinfo', None))}".strip())
    if isinstance(value, datetime.timedelta):
        nanoseconds = 1000 * value.microseconds + getattr(value, "nanoseconds", 0)
        return Labelled("duration", f"{value.days} days {value.seconds}.{nanoseconds:09} s")
    if isinstance(value, os.PathLike):
        return walker.part(os.fspath(value))
    if hasattr(type(value), "_b_base_"):
        return _of_ctypes(value, walker)
    return _holder(value, walker)


def _of_ctypes(value: Any, walker: "Walker") -> Snapshot:
    """No pointer is followed, since it may no longer be valid."""
    if hasattr(value, "_length_") and isinstance(getattr(value._type_, "_type_", None), str):
        is_of_pointers = value._type_._type_ in _CTYPES_POINTERS
        return walker.opaque(value) if is_of_pointers else walker.part(value[:])
    type_code = getattr(value, "_type_", None)
    if isinstance(type_code, str) and type_code not in _CTYPES_POINTERS:
        return walker.part(value.value)
    return walker.opaque(value)


def _holder(value: Any, walker: "Walker") -> Optional[Snapshot]:
    """An object that only holds a result."""
    class_name = type(value).__name__
    if isinstance(value, (io.StringIO, io.BytesIO)):
        return walker.parts("buffer", content=value.getvalue())
    if isinstance(value, BaseException):
        return walker.parts(class_name, args=value.args)
    if class_name == "CompletedProcess":
        return walker.parts(class_name, returncode=value.returncode, stdout=value.stdout)
    if class_name in ("Match", "SRE_Match") and hasattr(value, "span"):
        return walker.parts("match", span=value.span(), text=value.group(), groups=value.groups())
    if isinstance(value, functools.partial):
        return walker.parts("partial", args=value.args, keywords=value.keywords)
    if class_name == "Future" and hasattr(value, "_result"):
        return walker.parts(class_name, result=value._result)
    if class_name in ("ApplyResult", "MapResult") and value.ready():
        return walker.parts("Future", result=value._value)
    return None


def _bytes(data: Any, walker: "Walker") -> Snapshot:
    if len(data) <= 200:
        return Labelled("bytes", walker.string(repr(bytes(data))))
    chunks = (bytes(data[start : start + _CHUNK]) for start in range(0, len(data), _CHUNK))
    return Labelled("bytes", NumberArray("uint8", (len(data),), "B", walker.content(chunks)))


def zone_name(zone: Any) -> str:
    """The same for a zone of pytz, of zoneinfo and of the datetime module."""
    if zone is None:
        return ""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if name:
        return str(name)
    offset = zone.utcoffset(None)
    if offset is None:
        return str(zone)
    return str(datetime.timezone(offset))
