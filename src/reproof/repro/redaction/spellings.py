"""Finds a known secret in a text, also where it was escaped, encoded or cut short."""

import base64
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote

from reproof.guest.kinds.patterns import escape
from reproof.repro.redaction.shapes import Spot, merged

_SHORTEST = 4  # characters. A shorter secret would be found in anything
_PIECE = 8  # characters of a secret that give it away
_PLAIN_PIECE = 12  # the same, where they are ordinary words


class Spellings:
    """The ways in which some secrets may be written."""

    def __init__(self) -> None:
        self._whole: dict[str, str] = {}  # each spelling, with its secret's name
        self._pieces: dict[str, str] = {}

    def add(self, secret: str, name: str) -> None:
        is_location = re.match(r"[/~]|\w+://|[A-Za-z]:\\", secret) is not None  # shares its pieces with other ones
        for spelling in spellings_of(secret):
            if len(spelling) >= _SHORTEST:
                self._whole.setdefault(spelling, name)
            if not is_location:
                for start in range(len(spelling) - _PIECE + 1):
                    self._pieces.setdefault(spelling[start : start + _PIECE], name)

    def spots_in(self, text: str) -> list[Spot]:
        return [*self._whole_spots(text), *self._piece_spots(text)]

    def _whole_spots(self, text: str) -> Iterator[Spot]:
        for spelling, name in self._whole.items():
            if spelling not in text:
                continue
            pattern = re.escape(spelling)
            if len(spelling) < _PIECE:  # the password "test" is not in "pytest"
                pattern = rf"(?<![A-Za-z0-9$]){pattern}(?![A-Za-z0-9])"
            for match in re.finditer(pattern, text):
                yield Spot(*match.span(), name)

    def _piece_spots(self, text: str) -> Iterator[Spot]:
        if not self._pieces:
            return
        starts = [start for start in range(len(text) - _PIECE + 1) if text[start : start + _PIECE] in self._pieces]
        pieces = [Spot(start, start + _PIECE, self._pieces[text[start : start + _PIECE]]) for start in starts]
        for spot in merged(pieces):
            piece = text[spot.start : spot.end]
            is_cut = text.startswith(("...", "…"), spot.end)
            if is_cut or len(piece) >= _PLAIN_PIECE or not re.fullmatch(r"[A-Za-z ._-]+", piece):
                yield spot


def spellings_of(secret: str) -> set[str]:
    data = secret.encode(errors="replace")
    encoded = {quote(data), quote(data, safe=""), quote_plus(data)}
    in_lower_case = {re.sub("%..", lambda code: code[0].lower(), spelling) for spelling in encoded}
    escaped = {re.escape(secret), escape(secret), repr(secret)[1:-1], repr(data)[2:-1], json.dumps(secret)[1:-1]}
    others = {secret, secret.strip(), unquote(secret), base64.b64encode(data).decode().rstrip("=")}
    return encoded | in_lower_case | escaped | others
