"""`fuzz` on small objects with planted bugs."""

import json
import textwrap

import pytest

from tests.unit.guest.test_fuzzing_search import PLANTED
from tests.user import HERE

CAMPAIGN = """
import os, random, time
from hypothesis import strategies as st
from reproof.guest.fuzzing import Campaign, Operation

SEEN = []

class Model:
    shared = []

    def __init__(self):
        self.cache, self.hooked, self.scale = [], False, 2

    def rescale(self, scale):
        self.scale = scale

    def double(self, xs):
{body}

def hooks(model):
    model.hooked = True
    return model

def campaign():
    double = Operation("double", {{"xs": st.lists(st.integers(-9, 9), min_size=1, max_size=3)}}, {options})
    rescale = Operation("rescale", {{"scale": st.integers(2, 3)}}, changes=True)
    return Campaign(Model, [double, rescale], wrappers=[hooks])
"""
RIGHT = "return [x * self.scale for x in xs]"
BUFFERED = "for x in xs:\n    self.cache.append({})\nout, self.cache = list(self.cache), []\nreturn out"


def plant(user, body, options='batch="xs"', ending=""):
    user.write("my bug.py", CAMPAIGN.format(body=textwrap.indent(body, " " * 8), options=options) + ending)


def fuzz(user, body, *words, **campaign):
    plant(user, body, **campaign)
    return user("fuzz", "my bug.py", *HERE, "--json", *words)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "broken", "steps", "stale"),
    [
        ("self.cache = self.cache or list(xs)\nreturn list(self.cache)[:1] * len(xs)", "history", 2, "obj.cache"),
        ("SEEN.append(1)\nreturn [len(SEEN)] * len(xs)", "history", 2, "repro.SEEN"),
        ("self.shared.append(1)\nreturn [len(self.shared)] * len(xs)", "history", 2, "repro.Model.shared"),
        (
            "self.cache += [1]\nassert min(xs) >= 0\nreturn [self.cache.pop() + len(self.cache)]",
            "history",
            2,
            "obj.cache",
        ),
        (BUFFERED.format("x"), "history", 2, "obj.cache"),
        ("self.cache += [1]\nlen(self.cache) > 1 and os.abort()\n" + RIGHT, "history", 2, "obj.cache"),
        ("return [x + self.hooked for x in xs]", "wrapper", 2, None),
        ("xs.sort()\nreturn 1", "aliasing", 1, None),
        ("self.cache[:] = xs\nreturn self.cache", "aliasing", 2, "obj.cache"),
        ("return [x - max(xs) for x in xs]", "batch", 1, None),
        ("return [1 // (x - 1) for x in xs]", "returns", 1, None),
    ],
    ids=[
        "attribute",
        "module",
        "class",
        "raised",
        "interrupted",
        "crash",
        "wrapper",
        "input",
        "result",
        "batch",
        "raises",
    ],
)
def test_a_planted_bug_is_found_shrunk_named_and_saved(user, body, broken, steps, stale):
    options = {"batch": 'batch="xs"', "returns": "must_return=True"}.get(broken, "")
    answer = fuzz(user, body, options=options)
    assert answer.code == 1, answer
    (finding,) = answer["findings"]
    assert finding["property"] == broken
    assert len(finding["steps"]) == steps
    assert finding["shrunk"]
    assert finding["attributes"] == ([stale] if stale else [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        RIGHT,
        "assert min(xs) >= 0\n" + RIGHT,
        "return [x * 0.1 * (1 + 1e-9 * len(xs)) if x else float('nan') for x in xs]",
        "try:\n    self.cache.extend(xs)\n    return list(self.cache)\nfinally:\n    self.cache.clear()",
    ],
    ids=["plain", "refuses some", "rounding and NaN", "cleans up"],
)
def test_a_right_object_raises_no_false_alarm(user, body):
    answer = fuzz(user, body, "--examples", "60")
    assert answer.code == 0, answer
    assert answer["examples"] == 60


@pytest.mark.slow
def test_five_calls_and_a_cache_in_the_module(user):
    user.write("bug.py", PLANTED + "\ndef campaign():\n    return shared_store()\n")
    (finding,) = user("fuzz", "bug.py", *HERE, "--json")["findings"]
    calls = ["get(key='')", "lock()", "put(key='', value=0)", "unlock()", "get(key='')"]
    assert finding["steps"] == [f"obj.{call}" for call in calls]


# Forks of one prefix would share this file's position.
READER = """
import tempfile
from reproof.guest.fuzzing import Campaign, Operation

class Reader:
    file = None

    def read(self):
        if self.file is None:
            self.file = tempfile.TemporaryFile(buffering=0)
            self.file.write(b"abcdefgh")
            self.file.seek(0)
        return self.file.read(1)

    def place(self):
        return self.file and self.file.tell()

def campaign():
    return Campaign(Reader, [Operation("read", changes=True), Operation("place")], steps=3, interrupts=False)
"""


@pytest.mark.slow
def test_nothing_found_says_what_was_covered_and_shared_forks_raise_no_alarm(user):
    answer = user("fuzz", user.write("reader.py", READER), *HERE, "--examples", "40")
    assert answer.code == 0, answer
    assert "  covered    every order of read, place up to length 3\n" in answer.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "words", "problem"),
    [
        ("return [random.random() for x in xs]", [], "disagrees with itself"),
        ("raise ValueError", [], "no call of double ever returned"),
        ("time.sleep(99)", ["--seconds", "0.5"], "no example was completed"),
        ("os.kill(os.getppid(), 9)", [], "died of SIGKILL"),
    ],
)
def test_cannot_tell_is_never_clean(user, body, words, problem):
    answer = fuzz(user, body, *words, "--examples", "10")
    assert answer.code == 125
    assert answer["findings"] == []
    assert problem in answer["problem"]


@pytest.mark.slow
def test_the_same_seed_gives_the_same_finding_and_a_saved_one_comes_first(user):
    body = "return [x + (len(xs) > 2 and xs[0] > 0) for x in xs]"
    first, second = (fuzz(user, body, "--seed", "5", "--fresh", "--out", "found") for _ in range(2))
    steps = first["findings"][0]["steps"]
    assert second["findings"][0]["steps"] == steps
    assert second["examples"] == first["examples"]
    assert first["examples"] > 1  # or any seed would give the same
    replayed = fuzz(user, body, "--out", "found")
    assert replayed["findings"][0]["steps"] == steps
    assert replayed["examples"] == 0
    assert fuzz(user, RIGHT, "--out", "found", "--examples", "5").code == 0
    assert user.run(first["findings"][0]["script"], *HERE)["verdict"] == "absent"


@pytest.mark.slow
def test_a_stored_finding_survives_a_move_of_its_fixtures(user):
    body = "return [x - max(xs) for x in xs]"
    (finding,) = fuzz(user, body, "--out", "found")["findings"]
    for path in (user.folder / "found").iterdir():
        path.write_text(path.read_text().replace("from repro import", "from fixtures.moved import"))
    (record,) = (user.folder / "found").glob("*.json")
    assert "from fixtures.moved import Model" in json.loads(record.read_text())["imports"]
    assert user.run(finding["script"], *HERE)["verdict"] == "reproduced"
    assert fuzz(user, body, "--out", "found")["examples"] == 0


# The campaign's clock stands still until a finding is reported, and then has 0.2 of its 300 seconds left.
STOPPED_CLOCK = """
def found():
    return 'FindingMade' in open(os.path.join(os.path.dirname(os.environ['REPROOF_JOB']), 'report.jsonl')).read()

def clock(real=time.monotonic, since=[]):
    if not since and found():
        since.append(real())
    return 299.8 + real() - since[0] if since else 0

def campaign(plain=campaign):
    time.monotonic = clock
    return plain()
"""


@pytest.mark.slow
@pytest.mark.parametrize("then", ["time.sleep(99)", "os.kill(os.getppid(), 9)"], ids=["time-out", "crash"])
def test_the_best_finding_so_far_survives(user, then):
    # Once the campaign's parent process has reported a finding, the next call stops it.
    body = f"if found(): {then}\nreturn [x - max(xs) for x in xs]"
    clock = STOPPED_CLOCK if "sleep" in then else STOPPED_CLOCK.replace("299.8", "0")
    (finding,) = fuzz(user, body, "--seconds", "300", ending=clock)["findings"]
    assert finding["property"] == "batch"
    assert not finding["shrunk"]


def test_mistakes_in_a_campaign(user):
    assert fuzz(user, RIGHT, options='batch="ys"').is_refusal("campaign", "ys")
    user.write("bug.py", CAMPAIGN.format(body=" " * 8 + RIGHT, options="").replace("(Model,", "(lambda: Model(),"))
    assert user("fuzz", "bug.py", *HERE).is_refusal("top-level def")
    assert user("fuzz", user.write("none.py", "import os")).is_refusal("def campaign")


def test_a_campaign_and_its_finding_get_the_scripts_arguments(user):
    body = "'--in place' in sys.argv and xs.sort()\nreturn 1"
    answer = fuzz(user, body, "--", "--in place", "--password", "hunter2-Xq9", options="", ending="import sys\n")
    assert answer.code == 1, answer
    (finding,) = answer["findings"]
    assert user.run(finding["script"], *HERE)["verdict"] == "reproduced"
    assert "hunter2" not in (user.folder / finding["script"]).read_text()
