"""Campaigns in environments from the real index."""

import shlex

import pytest

from tests.packages import commit
from tests.unit.guest.test_fuzzing_search import PLANTED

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
    ("leaked", "broken", "leaks", "code", "words"),
    [
        (False, "False", False, 0, "every order of halve, count up to length 5"),
        (False, "x != 4", False, 1, "other inputs still break"),
        (False, "False", True, 1, "brings in a history bug"),
        (True, "False", True, 0, "another bug"),
    ],
)
def test_verify_holds_a_fix_against_the_campaign(online_user, leaked, broken, leaks, code, words):
    user = online_user
    user.write(
        "repros/bug.py", REPRO, '[tool.reproof]\npackage = "lib"\n[[tool.reproof.signature]]\nraises = "ValueError"'
    )
    commit(user.folder / "tree", "start", {"lib/__init__.py": LIB.format(broken=True, leaks=leaked)})
    user.write("tree/lib/__init__.py", LIB.format(broken=broken, leaks=leaks))
    answer = user("verify", "bug", "--checkout", "tree", "--base", "main")
    assert answer.code == code, answer
    assert words in answer.out


@pytest.mark.index
def test_verify_refuses_a_fix_that_leaves_a_bug_of_five_calls(online_user):
    user = online_user
    library, _, campaigns = PLANTED.partition("def change(")
    test = "import pytest\n@pytest.mark.bug\ndef test_it():\n    assert MENDED\n"
    campaign = "def campaign():\n    return shared_store()._replace(about='history')\n"
    header = '[tool.reproof]\npackage = "lib"\n[[tool.reproof.signature]]\nraises = "AssertionError"'
    user.write("repros/bug.py", f"from lib import *\n{test}def change({campaigns}{campaign}", header)
    commit(user.folder / "tree", "start", {"lib/__init__.py": f"{library}MENDED = False\n"})
    user.write("tree/lib/__init__.py", f"{library}MENDED = True\n")
    answer = user("verify", "bug", "--checkout", "tree", "--base", "main")
    assert answer.code == 1, answer
    assert "other inputs still break history" in answer.out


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
    assert answer["verified"]
    assert answer["findings"] == []


REPEATED_LABELS = """
    import pandas
    from reproof.guest.fuzzing import Campaign, Operation

    class Table:
        calls = 0

        def rows(self):
            self.calls += 1
            return pandas.Series([self.calls, 5], index=["a", "a"])

    def campaign():
        return Campaign(Table, [Operation("rows")], interrupts=False)
"""
SPARSE = """
    import torch
    from reproof.guest.fuzzing import Campaign, Operation

    class Encoder:
        def encode(self, xs):
            return (torch.tensor(xs)[:, None] - max(xs)).to_sparse()

    def campaign():
        from hypothesis import strategies as st
        lists = st.lists(st.integers(0, 9), min_size=1, max_size=3)
        return Campaign(Encoder, [Operation("encode", {"xs": lists}, batch="xs")], interrupts=False)
"""


@pytest.mark.parametrize(
    ("repro", "requirement", "broken"),
    [
        pytest.param(REPEATED_LABELS, "pandas", "history", marks=pytest.mark.index, id="rows with one label"),
        pytest.param(SPARSE, "torch==2.13.0", "batch", marks=pytest.mark.frameworks, id="a sparse tensor"),
    ],
)
def test_a_campaign_compares_whole_values(online_user, repro, requirement, broken):
    online_user.write("bug.py", repro, f'requires-python = "==3.11.*"\ndependencies = ["{requirement}"]')
    (finding,) = online_user("fuzz", "bug.py", "--out", "found", "--json")["findings"]
    assert finding["property"] == broken
