"""A repro that drives an application's own tree in the place of its stand-in."""

import pytest

from tests.packages import commit, contents

HEADER = """
[[tool.reproof.signature]]
raises = "ZeroDivisionError"
[tool.reproof.checkout]
name = "Trainer"
files = ["train/step.py"]
dependencies = ["extra==1"]
"""
REPRO = """
import runpy
import pytest

@pytest.mark.bug
def test_step(checkout):
    step = runpy.run_path(str(checkout / "train/step.py"))["step"] if checkout else lambda: 1 / 0
    assert step() == 1
"""
BAD, GOOD = ({"train/step.py": f"import extra\ndef step():\n    return 1 / {n}\n"} for n in (0, 1))


@pytest.fixture
def tree(user, index):
    index.add("extra", "1")
    user.write("bug.py", REPRO, HEADER)
    commit(user.folder / "my tree", "bad", BAD)
    return user.folder / "my tree"


@pytest.mark.slow
def test_the_result_says_whose_code_ran(user, tree):
    before = contents(tree)
    stand_in = user.run("bug.py")["environment"]
    assert "stand-in" in stand_in["code"]
    assert "extra" not in stand_in["packages"]
    real = user.run("bug.py", "--checkout", tree)
    assert real["verdict"] == "reproduced"
    assert real["environment"]["code"] == "Trainer's own, from checkout my tree"
    assert "train/step.py" in real["failure"]["frames"][-1]
    assert contents(tree) == before


def test_another_project_is_untestable(user, tree):
    answer = user.run("bug.py", "--checkout", tree / "train")
    assert answer["verdict"] == "untestable"
    assert answer["reason"] == "the checkout is not Trainer: it has no train/step.py"


def test_a_repro_that_ignores_the_checkout_is_untestable(user, tree):
    answer = user.run(user.write("deaf.py", "1 / 0", HEADER), "--checkout", tree)
    assert answer["verdict"] == "untestable"
    assert "never asked" in answer["reason"]


@pytest.mark.slow
def test_the_stand_in_is_never_the_baseline(user, tree):
    def verify(*words):
        return user("verify", "bug.py", "--checkout", tree, "--repeat", "1", *words)

    user.write("my tree/train/step.py", GOOD["train/step.py"])
    assert verify().code == 0  # against HEAD, as the fix is not committed
    commit(tree, "fix", GOOD)
    assert verify().is_refusal("stand-in", "--base")
    assert verify("--base", "HEAD^").code == 0
    assert verify("--base", "HEAD").code == 125
    assert verify("--base", "extra==1").code == 125


@pytest.mark.slow
def test_bisect_finds_the_fixing_commit(user, tree):
    commit(tree, "other", {"README": ""})
    fix = commit(tree, "fix", GOOD)
    answer = user("bisect", "bug.py", "--git", tree, "--from", "HEAD~2", "--repeat", "1", "--json")
    assert answer["windows"][0]["first_fixed"] == fix


def test_the_lock_has_the_trees_requirements(user, tree):
    assert user("lock", "bug.py").code == 0
    assert 'extra = "1"' in (user.folder / "bug.lock").read_text()
