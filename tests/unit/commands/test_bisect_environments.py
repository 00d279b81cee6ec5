"""`bisect --good-env --bad-env`."""

import shlex

import pytest

from tests.unit.commands.test_bisect import CODE, ONCE, window


def bisect(user, good, bad, *words, body="import lib\nlib.work()", repeats=ONCE):
    user.write("bug.py", body)
    for name, pins in (("good list.txt", good), ("bad.txt", bad)):
        user.write(name, "\n".join(pins.split()))
    return user("bisect", "bug.py", "--good-env", "good list.txt", "--bad-env", "bad.txt", "--json", *repeats, *words)


@pytest.mark.slow
def test_one_culprit_among_many_and_then_its_release(user, index):
    others = [f"other{number}" for number in range(12)]
    for name in others:
        index.add(name, "1")
        index.add(name, "2")
    for version, mark in (("1", "o"), ("1.1", "o"), ("1.2", "X"), ("2", "X")):
        index.add("inner", version, f"WORKS = {mark == 'o'}")
    good, bad = (" ".join(f"{name}=={version}" for name in [*others, "inner"]) for version in "12")
    answer = bisect(user, good, bad, body="import inner\nassert inner.WORKS")
    assert answer.code == 0
    assert answer["culprits"] == ["inner"]
    assert answer["package"] == "inner"
    assert window(answer)[:2] == ["1.1", "1.2"]
    assert [probe["version"] for probe in answer["mixtures"]] == ["bad", "good", "inner"]  # the only one imported
    assert "Of 13 changes, this one brings the bug: **`inner` from `1` to `2`**" in answer["markdown"]
    again = user(*shlex.split(answer["markdown"].splitlines()[-2])[1:], "--json")
    assert all(probe["cached"] for probe in again["mixtures"] + again["probes"])


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["lib", "base"])
def test_what_a_package_demands_comes_along_and_is_not_blamed(user, index, cause):
    works = "import base, new\ndef work(): assert {}.VERSION == '1'"
    index.add("lib", "1", "def work(): pass", requires=["base==1"])
    index.add("lib", "2", works.format(cause).replace("import", "import lib,"), requires=["base==2", "new"])
    for name, version in (("base", "1"), ("base", "2"), ("new", "1")):
        index.add(name, version)
    body = "import lib, base\nlib.work()" if cause == "lib" else "import lib, base\nassert base.VERSION == '1'"
    answer = bisect(user, "lib==1 base==1", "lib==2 base==2 new==1", body=body)
    assert answer["culprits"] == [cause]
    assert window(answer)[:2] == ["1", "2"]
    assert {cause, *answer["changed_with_them"]} == {"lib", "base", "new"}


@pytest.mark.slow
def test_an_entry_that_is_left_out_is_named_once_with_its_side(user, index):
    for version, mark in (("1", "o"), ("2", "X"), ("3", "X")):
        index.add("lib", version, CODE[mark])
    answer = bisect(user, "lib==1 pywin32==306", "lib==3")
    assert window(answer)[:2] == ["1", "2"]
    (note,) = (line for line in answer["markdown"].splitlines() if "pywin32" in line)
    assert note.startswith("- In the good environment, left out")


@pytest.mark.slow
def test_an_added_and_a_removed_package_together(user, index):
    for name in ("fast", "slow", "idle"):
        index.add(name, "1")
    body = "from importlib.util import find_spec\nassert any([find_spec('slow'), not find_spec('fast')])"
    answer = bisect(user, "slow==1", "fast==1 idle==1", body=body)
    assert answer.code == 0
    assert answer["culprits"] == ["fast", "slow"]
    assert answer["package"] is None
    assert answer["windows"] == []
    assert "**`fast` `1` added**, **`slow` `1` removed**" in answer["markdown"]


@pytest.mark.slow
def test_a_wrong_value_between_two_dates(user, index):
    index.add("lib", "1.0", "from base import SCALE", requires=["base", "idle"])
    for month in range(1, 4):
        index.add("base", f"1.{month}", f"SCALE = {2 if month > 1 else 1}", day=f"2030-0{month}-01")
        index.add("idle", f"1.{month}", day=f"2030-0{month}-01")
    user.write("bug.py", "import lib\nloss = 3.0 * lib.SCALE", 'dependencies = ["lib"]')
    answer = user("bisect", "bug.py", "--good-env", "2030-01-01", "--bad-env", "2030-03-01", *ONCE, "--json")
    assert answer["culprits"] == ["base"]
    assert window(answer)[:2] == ["1.1", "1.2"]
    assert answer["signature"][0]["differs-from"] == "base==1.1"


@pytest.mark.slow
def test_a_mixture_that_passes_by_luck_gets_no_other_package_blamed(user, index):
    for name in ("idle", "lib"):
        index.add(name, "1")
        index.add(name, "2")
    body = """
        import idle, lib, os
        is_lucky = idle.VERSION == "1" and os.environ["REPROOF_SEED"] == "0"
        assert lib.VERSION == "1" or is_lucky
    """
    answer = bisect(user, "idle==1 lib==1", "idle==2 lib==2", "--raises", "AssertionError", body=body, repeats=())
    assert answer["culprits"] == ["lib"]
    assert min(probe["repeats"] for probe in answer["mixtures"] if probe["version"] in ("good", "bad")) >= 5


def test_a_bad_environment_that_passes_is_not_called_absent(user, index):
    for version in "12":
        index.add("lib", version, CODE["o"])
    answer = bisect(user, "lib==1", "lib==2", "--raises", "ValueError")
    assert answer.code == 125
    assert [probe["verdict"] for probe in answer["mixtures"]] == ["untestable"]


@pytest.mark.slow
def test_cannot_tell_and_mistakes(user, index):
    for version, mark in (("1", "X"), ("2", "X")):
        index.add("lib", version, CODE[mark])
    for good, problem in (("lib==1", "was to be good"), ("lib==2", "the same"), ("lib==7", "good environment cannot")):
        answer = bisect(user, good, "lib==2")
        assert answer.code == 125
        assert problem in answer["problem"]
    assert bisect(user, "lib==1", "lib==2", "--bad", "2").is_refusal("leave out")
    assert user("bisect", "bug.py", "--good-env", "bad.txt").is_refusal("give both")
    assert user("bisect", "bug.py", "--good-env", "2030-13-01", "--bad-env", "today").is_refusal("not a date")
    assert user("bisect", "bug.py", "--good-env", "none.txt", "--bad-env", "today").is_refusal("--good-env", "none.txt")
