"""Takes credentials and this machine's paths out of text that goes on a page."""

import os
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reproof.environments.cache.store import Cache
from reproof.repro.credentials import redact
from reproof.search.probe import Probe

_INSTALLED = re.compile(
    r"""(?:<\w+>|~|(?<![\w.:/~-]))(?:/[^\s'"()]*?)??/(?:(?:site|dist)-packages|lib/python3\.\d+(?!/site-|/dist-))/"""
)
_WINDOWS = re.compile(r"""\b[A-Z]:[/\\][^\s'"]*""")
_ABSOLUTE = re.compile(r"""(?:file://|(?<![\w.:/~>-]))(/[^\s/'"()]+)(?:/[^\s/'"()]+)*/(?=[^\s/'"()])""")
# The system's own Python has one of these as its prefix, and most of what is under them is not Python's.
_SHARED_PREFIXES = tuple(map(Path, ("/usr", "/usr/local", "/usr/pkg", "/opt/local", "/opt/homebrew")))
_SHORTEST_SECRET = 6  # characters. A shorter value, such as "1", would be found in anything


def public_text(text: str, root: Path, secret_names: Sequence[str] = ()) -> str:
    """`root` is the repro's. The values of the variables in `secret_names` give way to their names."""
    for name, value in _secrets(secret_names).items():
        text = text.replace(value, f"${name}")
    if "/" not in text and "\\" not in text:
        return text
    wines_root = "" if sys.platform == "win32" else "Z:"
    text = _WINDOWS.sub(lambda found: re.sub(r"\\+", "/", found[0]).removeprefix(wines_root), text)
    places = {Path.home(): "~", Path(tempfile.gettempdir()): "<tmp>"}
    if Path(sys.base_prefix) not in _SHARED_PREFIXES:
        places[Path(sys.base_prefix)] = "<python>"
    places |= {Cache.default().root: "<cache>", root: "."}
    for place in sorted(places, key=lambda place: -len(place.parts)):
        for spelling in {str(place), place.as_posix()} if len(place.parts) > 1 else ():
            whole = rf"(?:file://|(?<![\w./-])){re.escape(spelling)}"
            text = re.sub(rf"{whole}[/\\]", "", text) if place == root else text
            text = re.sub(rf"{whole}(?![\w.-])", places[place], text)
    text = _INSTALLED.sub("", text)
    return redact(_ABSOLUTE.sub(lambda found: ".../" if os.path.isdir(found[1]) else found[0], text))  # noqa: PTH112


def public_probe(probe: Probe, root: Path, secret_names: Sequence[str]) -> Probe:
    def public(text: str) -> str:
        return public_text(text, root, secret_names)

    # A signature that was learned from such a message would quote it.
    secrets = _secrets(secret_names).values()
    private = any(value in probe.failure for value in secrets) or re.search(r"://\S*[@?]", probe.failure)
    return replace(
        probe,
        offered=None if private else probe.offered,
        reason=public(probe.reason),
        failure=public(probe.failure),
        traceback=public(probe.traceback),
        simulated=tuple(map(public, probe.simulated)),
        notes=tuple(map(public, probe.notes)),
    )


def _secrets(names: Sequence[str]) -> dict[str, str]:
    return {name: value for name in names if len(value := os.environ.get(name, "")) >= _SHORTEST_SECRET}
