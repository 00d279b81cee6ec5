"""Says in a few words what a snapshot holds, for a message."""

import re

from reproof.guest.values.comparing import numbers
from reproof.guest.values.comparing.lists import FEW_ITEMS, is_list, length_of
from reproof.protocol.snapshots import (
    Annotated,
    Described,
    Fields,
    Keyed,
    Labelled,
    NumberArray,
    Opaque,
    Parts,
    PrintedText,
    SizedNumber,
    Snapshot,
)


def describe(snapshot: Snapshot) -> str:
    if isinstance(snapshot, SizedNumber):
        return numbers.short_number(snapshot.value)
    if isinstance(snapshot, NumberArray):
        return numbers.describe_array(snapshot)
    if isinstance(snapshot, Annotated):
        return describe(snapshot.content)
    if isinstance(snapshot, Labelled) and isinstance(snapshot.content, str):
        return snapshot.content[:80]
    if isinstance(snapshot, (Labelled, Parts)):
        return _with_article(snapshot.label)
    if isinstance(snapshot, (Fields, Opaque)):
        return _with_article(snapshot.class_name)
    if isinstance(snapshot, Described):
        return snapshot.text[:80]
    if is_list(snapshot):
        return _describe_list(snapshot)
    if isinstance(snapshot, Keyed):
        return f"a mapping of {length_of(snapshot.pairs)} items"
    if isinstance(snapshot, PrintedText) and isinstance(snapshot.content, str):
        return describe(snapshot.content)
    if isinstance(snapshot, tuple):
        return "a large value"
    text = repr(snapshot)
    return text if len(text) <= 80 else text[:77] + "..."


def _describe_list(items: Snapshot) -> str:
    if length_of(items) <= FEW_ITEMS:
        text = "[" + ", ".join(map(describe, items)) + "]"
        if len(text) <= 80:
            return text
    return f"a list of {length_of(items)} items"


def _with_article(noun: str) -> str:
    return f"an {noun}" if re.match(r"[aeiouAEIOU]", noun) else f"a {noun}"
