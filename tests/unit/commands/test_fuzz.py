"""`fuzz` on small objects with planted bugs, and its part in `verify`."""

import math
import shlex
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reproof.guest.fuzzing.source import Source
from reproof.guest.fuzzing.values import difference, freeze
from tests.packages import commit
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
    assert (finding["property"], len(finding["steps"]), finding["shrunk"]) == (broken, steps, True), finding
    assert finding["attributes"] == ([stale] if stale else [])
    assert user.run(finding["script"], *HERE)["verdict"] == "reproduced"
    plant(user, RIGHT)
    assert user.run(finding["script"], *HERE)["verdict"] == "absent"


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
    assert (answer.code, answer["findings"], answer["examples"]) == (0, [], 60)


@pytest.mark.parametrize(
    ("body", "words", "problem"),
    [
        ("return [random.random() for x in xs]", [], "disagrees with itself"),
        ("raise ValueError", [], "no call of double ever returned"),
        ("time.sleep(99)", ["--seconds", "0.5"], "was"),
        ("os.kill(os.getppid(), 9)", [], "died of SIGKILL"),
    ],
)
def test_cannot_tell_is_never_clean(user, body, words, problem):
    answer = fuzz(user, body, *words, "--examples", "10")
    assert (answer.code, answer["findings"]) == (125, [])
    assert problem in answer["problem"]


def test_the_same_seed_gives_the_same_finding_and_a_saved_one_comes_first(user):
    body = "return [x + (sum(xs) > 12) for x in xs]"
    first, second = (fuzz(user, body, "--seed", "5", "--fresh", "--out", "found") for _ in range(2))
    assert (first["examples"], first["findings"][0]["steps"]) == (second["examples"], second["findings"][0]["steps"])
    replayed = fuzz(user, body, "--out", "found")
    assert (replayed["examples"], replayed["findings"][0]["steps"]) == (0, first["findings"][0]["steps"])
    assert fuzz(user, RIGHT, "--out", "found", "--examples", "5").code == 0
    assert user.run(first["findings"][0]["script"], *HERE)["verdict"] == "absent"


# The campaign's clock stands still until a finding is reported, and then has 0.2 of its 300 seconds left.
STOPPED_CLOCK = """
def found():
    return 'finding' in open(os.path.join(os.path.dirname(os.getcwd()), '0', 'report.jsonl')).read()

def clock(real=time.monotonic, since=[]):
    if not since and found():
        since.append(real())
    return 299.8 + real() - since[0] if since else 0

def campaign(plain=campaign):
    time.monotonic = clock
    return plain()
"""


@pytest.mark.parametrize("then", ["time.sleep(99)", "os.kill(os.getppid(), 9)"], ids=["time-out", "crash"])
def test_the_best_finding_so_far_survives(user, then):
    # Once the campaign's parent process has reported a finding, the next call stops it.
    body = f"if found(): {then}\nreturn [x - max(xs) for x in xs]"
    clock = STOPPED_CLOCK if "sleep" in then else STOPPED_CLOCK.replace("299.8", "0")
    (finding,) = fuzz(user, body, "--seconds", "300", ending=clock)["findings"]
    assert (finding["property"], finding["shrunk"]) == ("batch", False)


def test_mistakes_in_a_campaign(user):
    assert fuzz(user, RIGHT, options='batch="ys"').is_refusal("campaign", "ys")
    user.write("bug.py", CAMPAIGN.format(body=" " * 8 + RIGHT, options="").replace("(Model,", "(lambda: Model(),"))
    assert user("fuzz", "bug.py", *HERE).is_refusal("top-level def")
    assert user("fuzz", user.write("none.py", "import os")).is_refusal("def campaign")


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.frozensets(st.integers()),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(values)
def test_any_input_is_written_as_source_that_gives_it_back(value):
    source = Source()
    text = source.of(value)
    assert "\n" not in text
    assert difference(freeze(eval(text, source.names)), freeze(value), 0, 0) is None


@pytest.mark.parametrize(
    ("got", "expected", "same"),
    [
        ({"a": [1.0]}, {"a": [1.00001]}, True),
        ({"a": [1.0]}, {"a": [1.01]}, False),
        ({"a": 1}, {"b": 1}, False),
        ([1], [1, 1], False),
        (10**6, 10**6 + 1, False),
        (1.0, math.inf, False),
        (math.nan, 1.0, False),
    ],
)
def test_tolerances(got, expected, same):
    assert (difference(freeze(got), freeze(expected), 1e-4, 1e-5) is None) == same


LIB = """
def halve(x):
    return x / (int('two') if {broken} else 2)

calls = []
def count():
    calls.append(1)
    return len(calls) if {leaks} else 1
"""
REPRO = """
    import lib, pytest
    from reproof.guest.fuzzing import Campaign, Operation

    @pytest.mark.bug
    def test_it():
        assert lib.halve(4) == 2

    def library():
        return lib

    def campaign():
        from hypothesis import strategies as st
        return Campaign(library, [Operation("halve", {"x": st.integers(0, 5)}, must_return=True), Operation("count")])
"""


@pytest.mark.index
@pytest.mark.parametrize(
    ("leaked", "broken", "leaks", "code", "said"),
    [
        (False, "False", False, 0, "60 examples"),
        (False, "x != 4", False, 1, "other inputs still break"),
        (False, "False", True, 1, "brings in a history bug"),
        (True, "False", True, 0, "another bug"),
    ],
)
def test_verify_holds_a_fix_against_the_campaign(online_user, leaked, broken, leaks, code, said):
    user = online_user
    user.write(
        "repros/bug.py", REPRO, '[tool.reproof]\npackage = "lib"\n[[tool.reproof.signature]]\nraises = "ValueError"'
    )
    commit(user.folder / "tree", "start", {"lib/__init__.py": LIB.format(broken=True, leaks=leaked)})
    user.write("tree/lib/__init__.py", LIB.format(broken=broken, leaks=leaks))
    answer = user("verify", "bug", "--checkout", "tree", "--base", "main")
    assert (answer.code, said in answer.out) == (code, True), answer


@pytest.mark.index
@pytest.mark.parametrize("name", ["einops_cache_poison", "pandas_stale_column_cache"])
def test_real_stale_caches(online_user, name):
    assert online_user.run(name)["verdict"] == "reproduced"
    out = online_user("fuzz", name, "--out", "found").out
    assert "finding: history" in out
    assert "cache" in out.partition("  stale ")[2].partition(",")[0]
    assert online_user(*shlex.split(out.rpartition("run it")[2])[1:]).code == 0


@pytest.mark.index
def test_a_fixed_release_is_clean(online_user):
    answer = online_user("verify", "pandas_stale_column_cache", "--with", "pandas==1.1.2", "--json")
    assert (answer["verified"], answer["findings"]) == (True, [])
