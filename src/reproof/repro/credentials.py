"""Keeps credentials out of the messages of indexes, installers and git, where no experiment is at hand."""

import re

from reproof.repro.redaction.randomness import is_plain
from reproof.repro.redaction.shapes import login_of, replace_spots, spots_in

_URL = r"(?i)((?:\w+\+)?(?:https?|ssh)://)([^\s`\"<>]+)"


def redact(text: str, keep_path: bool = False) -> str:
    """Hide what looks like a secret, and cut each URL down to its host and its last segment.

    Indexes put tokens in the user, the path and the query, and such a token need not look like one. For a command that
    others are to run, `keep_path` keeps the segments that are plain words, as in /whl/nightly/cu126.
    """
    shortened = re.sub(_URL, lambda url: url[1] + _shortened(url[2], keep_path), text)
    return replace_spots(shortened, spots_in(shortened))


def without_login(url: str) -> str:
    scheme, separator, address = url.partition("://")
    return scheme + separator + address.removeprefix(login_of(address))


def _shortened(address_and_punctuation: str, keep_path: bool) -> str:
    address = address_and_punctuation.rstrip(").,:'")
    punctuation = address_and_punctuation[len(address) :]
    without_query = re.split(r"[?#]", address.removeprefix(login_of(address)))[0]
    host, *segments = without_query.rstrip("/").split("/")
    if keep_path:
        shown = [segment if _is_word(segment) else "..." for segment in segments]
    elif segments and not _may_be_shown_last(segments[-1]):
        shown = ["..."]
    elif len(segments) > 1:
        shown = ["...", segments[-1]]
    else:
        shown = segments
    return "/".join([host, *shown]) + punctuation


def _is_word(segment: str) -> bool:
    return re.fullmatch(r"[a-z_+-]{1,16}[\d.]{0,5}", segment) is not None


def _may_be_shown_last(segment: str) -> bool:
    """A package's name, a file's or a repository's may. A token may be the last segment of an index's address."""
    is_file = re.search(r"\.(whl|gz|zip|git|html|json|metadata|conda|bz2|zst)(@|$)", segment) is not None
    return is_file or is_plain(segment.partition("@")[0])
