"""Takes secrets out of a signature in such a way that it still matches the bug."""

import re
from typing import TYPE_CHECKING

from reproof.guest.kinds.exception import describing
from reproof.guest.kinds.patterns import VARYING
from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Failure
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.shapes import Spot, merged
from reproof.repro.redaction.spellings import spellings_of

if TYPE_CHECKING:
    from reproof.repro.experiment import Experiment

_ANY_WORD = r"\S+"
_ANY_TEXT = r"[\s\S]+"
_WILDCARD = "00000"  # how a regex's own wildcard is read: as the long number that it often stands for
_REGEX_ITEM = r"(?s)\[\\s\\S\]\+|\\[Sdw][+*]|\.[+*]|\{\d*,?\d*\}|\\.|."


def safe_signature(signature: Signature, experiment: "Experiment", failure: Failure | None = None) -> Signature:
    """The signature with a wildcard for each of the experiment's secrets. It matches all that it matched before.

    Give the `failure` that it was learned from, if there is one. A message that is nothing but a secret leaves no
    text to match, and the failure's place then takes over, so that the signature does not accept every exception.
    """
    secrets = Secrets.of(experiment)
    safe = hide_in_signature(signature, secrets)
    has_lost_its_text = safe.match != signature.match and not re.search(r"\w", re.sub(r"\\.", "", safe.match or ""))
    if has_lost_its_text and not safe.where and failure and failure.raised:
        where = describing(failure.raised._replace(message=""), "").get("where")
        return hide_in_signature(safe._replace(where=where), secrets)
    return safe


def hide_in_signature(signature: Signature, secrets: Secrets) -> Signature:
    table = signature.table
    for key in ("match", "where"):
        if key in table:
            table[key] = _hide_in_regex(table[key], secrets)
    if "prints" in table:
        table |= _printed_without_secrets(table["prints"], table.get("instead"), secrets)
    others = table.keys() - {"match", "where", "prints", "instead"}
    return Signature.of(table | {key: secrets.hide_in(table[key]) for key in others})


def _hide_in_regex(pattern: str, secrets: Secrets) -> str:
    """Secrets are looked for in the text that the regex stands for, and its items that cover them are replaced."""
    items = re.findall(_REGEX_ITEM, pattern)
    readings = [_reading_of(item) for item in items]
    text = "".join(readings)
    owners = [index for index, reading in enumerate(readings) for _ in reading]
    for spot in merged([*secrets.spots_in(text), *_generalised_secrets(text, secrets)]):
        first = owners[spot.start]
        last = owners[spot.end - 1]
        has_spaces = re.search(r"\s", text[spot.start : spot.end])
        items[first : last + 1] = [_ANY_TEXT if has_spaces else _ANY_WORD, *[""] * (last - first)]
    safe = re.sub(r"(\\S\+){2,}", r"\1", "".join(items))
    # A regex that the user typed may hold a secret unescaped, brackets and all.
    for value in secrets.values.values():
        if len(value) > 5:
            safe = safe.replace(value, _ANY_TEXT)
    return safe


def _reading_of(item: str) -> str:
    if re.fullmatch(r"\\\W", item):
        return item[1]
    if item.endswith(("+", "*")) and len(item) > 1:
        return _WILDCARD
    return "\n" if len(item) > 1 or item in "()[]|*?^$" else item  # no secret reaches across the regex's structure


def _generalised_secrets(text: str, secrets: Secrets) -> list[Spot]:
    """Learning has put a wildcard for each long number, also for one inside a secret."""
    spots = []
    for spelling in {spelling for value in secrets.values.values() for spelling in spellings_of(value)}:
        generalised = VARYING.sub(_WILDCARD, spelling)
        if generalised not in (spelling, _WILDCARD):
            spots += [Spot(*match.span()) for match in re.finditer(re.escape(generalised), text)]
    return spots


def _printed_without_secrets(wrong: str, right: str | None, secrets: Secrets) -> dict[str, str]:
    """Printed text has no wildcard, so one stretch between the secrets is kept: the one in which the texts differ."""
    wrong_stretches = _stretches(wrong, secrets)
    right_stretches = _stretches(right or "", secrets)
    if right and len(wrong_stretches) == len(right_stretches):
        for wrong_stretch, right_stretch in zip(wrong_stretches, right_stretches, strict=True):
            if wrong_stretch and right_stretch and wrong_stretch != right_stretch:
                return {"prints": wrong_stretch, "instead": right_stretch}
    # Any other cut could match the right output too, and so would be worse than a signature that matches nothing.
    if right:
        return {"prints": secrets.hide(wrong), "instead": secrets.hide(right)}
    texts = [stretch for stretch in wrong_stretches if stretch]
    return {"prints": texts[0] if len(texts) == 1 else secrets.hide(wrong)}


def _stretches(text: str, secrets: Secrets) -> list[str]:
    """The text before, between and after the words that hold a secret."""
    for spot in reversed(secrets.spots_in(text)):
        text = f"{text[: spot.start]}\0{text[spot.end :]}"
    return [stretch.strip() for stretch in re.split(r"\S*\0\S*", text)] if "\0" in text else [text]
