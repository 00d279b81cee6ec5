"""The tiny project with which Reproof 0.1.0 (commit 6a8f6fa) wrote the files in files/."""

BROKEN = "import base\ndef mean(xs): return sum(xs) / (len(xs) + base.ZERO)"
MENDED = "def mean(xs): return sum(xs) / (len(xs) or 1)"

HEADER = """
dependencies = ["lib==1.0"]
[tool.reproof]
package = "lib"
signature = [{raises = "ZeroDivisionError"}]
[tool.reproof.envs.recent]
dependencies = ["lib==1.1"]
"""
REPRO = """\
import lib
import pytest

from fixtures.batches import EMPTY
from reproof.guest import simulating


def test_control():
    assert lib.mean([2]) == 2


@pytest.mark.bug
def test_empty():
    with simulating("a batch"):
        assert lib.mean(EMPTY) == 0
"""
CAMPAIGN = """\
from reproof.guest.fuzzing import Campaign, Operation


class Model:
    cache = None

    def double(self, x):
        self.cache = {}
        return self.cache


def campaign():
    from hypothesis import strategies

    return Campaign(Model, [Operation("double", {{"x": strategies.integers(1, 3)}})], interrupts=False)
"""
STALE = CAMPAIGN.format("self.cache or 2 * x")
FRESH = CAMPAIGN.format("2 * x")


def publish(index):
    """lib 1.0 has the bug, and 1.1 has not."""
    index.add("base", "1.0", "ZERO = 0")
    index.add("lib", "1.0", BROKEN, requires=["base"])
    index.add("lib", "1.1", MENDED)


def set_up(user, index):
    publish(index)
    user.write("fixtures/batches.py", "EMPTY = []\n")
    user.write("repros/empty.py", REPRO, HEADER)
