"""What counts as a regression, and what is kept out of published text."""

from pathlib import Path

import pytest
from packaging.version import Version

from reproof.commands.matrix.changes import changes
from reproof.commands.matrix.redaction import public_text
from reproof.verdict.judge import Verdict
from tests.matrices import MARKS


def verdicts(history):
    """A dot is a release that was not run, and a space one that was not listed."""
    known = {mark: Verdict(name) for name, mark in MARKS.items()}
    return {Version(f"1.{minor}"): known.get(mark) for minor, mark in enumerate(history) if mark != " "}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Xo", "Xo", []),
        ("Xo", "XX", ["1.1 revived"]),
        ("XX", "Xo", ["1.1 fixed"]),
        ("Xo", "oo", ["1.0 unjudgeable"]),  # the pin
        ("Xo", "X?", ["1.1 unjudgeable"]),
        ("X?", "X-", ["1.1 changed"]),
        ("Xo?", "XoX", ["1.2 revived"]),
        ("Xo", "X.X", ["1.2 revived"]),
        ("Xo.", "X.X", ["1.2 revived"]),
        ("X", "XoX", ["1.1 fixed", "1.2 revived"]),
        ("X", "XX", ["1.1 new"]),
        ("Xo", "X.-", ["1.2 unjudgeable"]),
        ("X.-", "X..-", ["1.3 new"]),
        ("Xo o", "XoXo", ["1.2 revived"]),  # a new release of an old series
        ("Xo.o", "XoXo", ["1.2 new"]),  # an old release, run for the first time
        ("  X", "oXX", ["1.0 new", "1.1 new"]),
        ("", "oX?", ["1.0 new", "1.1 new", "1.2 new"]),
        ("Xo", "..", []),
    ],
)
def test_what_changed(old, new, expected):
    found = changes(verdicts(old), verdicts(new), known_bad=Version("1.0"))
    assert [f"{change.version} {change.kind}" for change in found] == expected


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ('File "/my project/repros/bug.py"', 'File "repros/bug.py"'),
        ("/usr/local/lib/python3.8/site-packages/lib/a.py", "lib/a.py"),
        ("/usr/lib/python3.8/json/decoder.py", "json/decoder.py"),
        (r"Z:\usr\env\Lib\site-packages\lib\a.py or 'Z:\\usr\\share\\b'", "lib/a.py or '.../b'"),
        ("no file '/usr/share/data.csv'", "no file '.../data.csv'"),
        ("lib @ file:///usr/wheels/lib.whl", "lib @ .../lib.whl"),
        ("x = a/b/c; GET /api/v1/users; </script>", "x = a/b/c; GET /api/v1/users; </script>"),
        ("https://me:secret@example.invalid/simple", "https://example.invalid/simple"),
    ],
)
def test_public_text(text, public):
    assert public_text(text, Path("/my project")) == public
