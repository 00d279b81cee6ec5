"""`explain`, on a loopback index."""

import pytest

STEPS = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(30))
OLD = {
    "lib/__init__.py": "from . import version, compiled\nfrom .work import work\nassert version.V == compiled.V\n",
    "lib/version.py": "V = 1\n",
    "lib/compiled.py": "V = 1\n",
    "lib/work.py": f"def parse():\n    return 'bug'\n\n\n{STEPS}def work():\n    return int(parse()) + step_3()\n",
    **{f"lib/unused_{n}.py": "" for n in range(20)},
}
NEW = {path: text.replace("V = 1", "V = 2") or "# changed\n" for path, text in OLD.items()}
NEW["lib/work.py"] = OLD["lib/work.py"].replace("return 'bug'", "return '1'").replace("return 2", "return +2")
NEW["lib/work.py"] = NEW["lib/work.py"].replace("return 3\n", "return 3.0\n")


@pytest.fixture
def explain(user, index):
    user.write("bug.py", "import lib\nlib.work()")

    def run(bad, good, bad_requires=(), good_requires=(), order=("1.0", "2.0"), words=("--repeat", "1")):
        index.add("lib", order[0], files=bad, requires=bad_requires, day="2040-01-01")
        index.add("lib", order[1], files=good, requires=good_requires, day="2040-01-01")
        return user("explain", "bug.py", "lib", *order, "--json", *words)

    return run


def changes(answer):
    return [line for line in answer["diff"].splitlines() if line[0] in "+-" and line[:3] not in ("+++", "---")]


@pytest.mark.slow
@pytest.mark.parametrize("order", [("1.0", "2.0"), ("2.0", "1.0")], ids=["a fix", "a regression"])
def test_one_hunk_among_many_in_few_runs(user, explain, order):
    answer = explain(OLD, NEW, order=order)
    assert answer.code == 0
    assert answer["dependencies"] == []
    assert answer["files"] == ["lib/work.py"]
    assert changes(answer) == ["-    return 'bug'", "+    return '1'"]
    assert answer["runs"] <= 10
    user.write("fix.diff", answer["diff"])
    words = ["--base", f"lib=={order[0]}", "--patch", "fix.diff", "--raises", "ValueError", "--repeat", "1"]
    assert user("verify", "bug.py", *words).code == 0


@pytest.mark.slow
def test_hunks_that_need_each_other_and_a_new_file(explain):
    work = "from .new import ONE\n" + NEW["lib/work.py"].replace("'1'", "ONE")
    answer = explain(OLD, NEW | {"lib/work.py": work, "lib/new.py": "ONE = 1\n"})
    assert answer["files"] == ["lib/new.py", "lib/work.py"]
    assert changes(answer) == ["+ONE = 1", "+from .new import ONE", "-    return 'bug'", "+    return ONE"]


@pytest.mark.slow
def test_a_dependency(explain, index):
    for version, code in (("1.0", "def work(): pass"), ("2.0", "def work(): int('bug')")):
        index.add("base", version, code)
        index.add("bystander", version)
    files = {"lib/__init__.py": "from base import work\n"}
    answer = explain(files, files | {"lib/more.py": ""}, ["base", "bystander"], ["base<2", "bystander<2"])
    assert answer["dependencies"] == ["base"]
    assert answer["files"] == []


@pytest.mark.slow
def test_a_fix_that_brings_a_new_dependency(explain, index):
    index.add("helper", "1.0", "def work(): pass")
    answer = explain(OLD, NEW | {"lib/work.py": "from helper import work\n"}, good_requires=["helper"])
    assert answer["dependencies"] == ["helper"]
    assert answer["files"] == ["lib/work.py"]


@pytest.mark.slow
def test_it_stops_at_compiled_code(explain):
    reader = {"lib/__init__.py": "def work(): int(open(__path__[0] + '/fast.so').read())\n"}
    answer = explain(OLD | reader | {"lib/fast.so": "bug"}, NEW | reader | {"lib/fast.so": "1"})
    assert answer["files"] == ["lib/fast.so"]
    assert answer["diff"] == ""


@pytest.mark.slow
@pytest.mark.parametrize(("bad", "good", "problem"), [(NEW, NEW, "nothing differs"), (OLD, OLD, "was to be good")])
def test_releases_that_are_not_as_claimed(explain, bad, good, problem):
    answer = explain(bad, good)
    assert answer.code == 125
    assert problem in answer["problem"]


@pytest.mark.slow
def test_a_good_release_that_passes_once_by_luck_is_not_good(explain):
    flaky = "import os\ndef work(): os.environ['REPROOF_SEED'] == '0' or int('bug')\n"
    answer = explain(OLD, {"lib/__init__.py": flaky}, words=("--raises", "ValueError"))
    assert answer.code == 125
    assert "lib 2.0 was to be good, but it is reproduced" in answer["problem"]


@pytest.mark.slow
def test_a_hunk_that_mends_only_under_the_first_seed_is_no_answer(explain):
    code = "import os\nFIRST = 'bug'\n\n\n\nLATER = 'bug'\n\n\ndef work():\n"
    code += "    int(FIRST if os.environ['REPROOF_SEED'] == '0' else LATER)\n"
    bad = {"lib/__init__.py": code}
    good = {"lib/__init__.py": code.replace("'bug'", "'1'")}
    answer = explain(bad, good, words=("--raises", "ValueError"))
    assert answer.code == 125
    assert answer["problem"].endswith("the bug is flaky; use --repeat")
