"""What counts as a regression, how a window is worded, and what is kept out of published text."""

from dataclasses import asdict
from pathlib import Path

import pytest
from packaging.version import Version

from reproof.cli.matrix.wording import findings, untestable_reasons
from reproof.commands.matrix.changes import RowHistory, changes
from reproof.commands.publishing import public_text
from reproof.repro.redaction.secrets import Secrets
from reproof.search.windows import Window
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
        ("Xo|X.?|X.??", "X..?X", ["1.4 revived"]),  # each | starts another night
        ("Xo|X?", "XX", ["1.1 revived"]),
        ("Xo|X?", "Xo", ["1.1 changed"]),
        ("Xo|X?", "X?X", ["1.2 revived"]),
        ("Xo||", "XX", ["1.1 revived"]),  # the index had lost the package
        ("Xo|X..?", "X.X?", ["1.2 revived"]),
        ("Xo|X.o", "Xoo", []),
    ],
)
def test_what_changed(old, new, expected):
    history = RowHistory({}, {})
    for night in old.split("|"):
        history = history.followed_by(verdicts(night))
    differences = changes(history, verdicts(new), known_bad=Version("1.0"))
    assert [f"{change.version} {change.kind}" for change in differences] == expected


POINTS = [f"1.{minor}" for minor in range(10)]


@pytest.mark.parametrize(
    ("last_good", "first_fixed", "sentence"),
    [
        ("1.3", "1.5", "First bad 1.4, fixed in 1.5."),
        ("1.2", "1.6", "First bad 1.3 or 1.4, fixed in 1.5 or 1.6."),
        ("1.1", "1.9", "First bad 1.2, 1.3 or 1.4, fixed in one of 1.5 to 1.9."),
        (None, None, "Seen in 1.4."),
    ],
)
def test_an_edge_names_every_release_where_it_may_lie(last_good, first_fixed, sentence):
    window = asdict(Window(last_good, "1.4", "1.4", first_fixed, ())) | {"came_back": False}
    assert findings({"windows": [window], "cells": [{"version": point} for point in POINTS]}) == [sentence]


@pytest.mark.parametrize(
    ("last_good", "untested", "sentence"),
    [
        ("1.0", (), "First bad 1.1, seen in 1.1 to 1.9."),
        (None, (), "Seen in 1.1 to 1.9."),
        (None, ("1.2", "1.3"), "Seen in 1.1, 1.4 to 1.9 (2 not judged)."),
        (None, ("1.2", "1.4", "1.6"), "Seen in 6 releases from 1.1 to 1.9 (3 not judged)."),
    ],
)
def test_a_run_of_bad_releases_is_given_as_a_range(last_good, untested, sentence):
    window = asdict(Window(last_good, "1.1", "1.9", None, untested)) | {"came_back": False}
    assert findings({"windows": [window], "cells": [{"version": point} for point in POINTS]}) == [sentence]


def test_untestable_releases_with_one_reason_are_named_together():
    reasons = ["lib 1.0 has no wheel", "lib 1.1 has no wheel", "", "it timed out\nin line 3"]
    cells = [
        {"version": version, "verdict": "untestable" if reason else "absent", "reason": reason}
        for version, reason in zip(POINTS, reasons, strict=False)
    ]
    assert untestable_reasons({"cells": cells}) == [
        ("1.0 to 1.1, as in 1.1", "lib 1.1 has no wheel"),
        ("1.3", "it timed out"),
    ]


def test_a_bug_is_not_said_to_come_back_after_a_pass_that_is_in_doubt():
    window = asdict(Window(None, "1.4", "1.4", None, ("1.3",))) | {"came_back": True}
    row = {"windows": [window], "cells": [{"version": point} for point in POINTS]}
    assert findings(row) == ["Seen in 1.4 (1 not judged)."]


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
        ("https://me:secret@example.invalid/simple", "https://$URL_LOGIN@example.invalid/simple"),
    ],
)
def test_public_text(text, public):
    assert public_text(text, Path("/my project"), Secrets()) == public
