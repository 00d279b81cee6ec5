"""Judges pairs of values in an environment that has the real libraries. The files beside this one list the pairs."""

import json
import tempfile

from reproof.guest.values.comparing.ledger import Gravity
from reproof.guest.values.comparing.runs import RunComparison
from reproof.guest.values.shelf import FileShelf
from reproof.guest.values.walking.walker import Walker
from reproof.protocol.measures import Measures, Value, ValueOrigin


def run_with(value, path):
    snapshot = Walker(FileShelf(path)).snapshot(value)
    return Measures((Value("x", ValueOrigin.VARIABLE, snapshot, shelf=path),))


def judged(got, expected):
    with tempfile.TemporaryDirectory() as folder:
        comparison = RunComparison(run_with(expected, f"{folder}/expected"))
        (result,) = comparison.compare(run_with(got, f"{folder}/got")).values()
    if result.change:
        return "changed" if result.change.gravity <= Gravity.TYPE else "unclear", result.change.words
    return "same" if result.ledger.has_compared else "not compared", ""


def report(changed, same):
    """Prints the pairs that are judged wrongly. Each table maps a name to this side's value and the reference's."""
    wrong = {}
    for wanted, table in (("changed", changed), ("same", same)):
        for name, (got, expected) in table.items():
            verdict, words = judged(got, expected)
            if verdict != wanted:
                wrong[name] = f"{verdict} {words}"
            if judged(expected, expected)[0] in ("changed", "unclear"):
                wrong[name] = "it is not the same as itself"
    print(json.dumps({"pairs": len(changed) + len(same), "wrong": wrong}))
