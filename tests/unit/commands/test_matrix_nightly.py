"""`matrix --compare`, as a nightly job runs it: no regression is missed, and no all-clear is false."""

from xml.etree import ElementTree

import pytest

from tests.matrices import publish, rows, write_repro
from tests.unit.commands.test_matrix import matrix


@pytest.mark.slow
def test_the_nightly_comparison(user, index):
    publish(index, "X")
    write_repro(user, "lib==1.0")
    assert matrix(user).code == 0
    nights = [
        ("o", 0, "fixed: `1.1` is absent"),
        ("", 0, "No change"),
        ("X", 1, "**Regression:** `bug` revived: `1.2`"),
    ]
    for release, code, news in nights:
        publish(index, release, start=len(index.facts["lib"]))
        answer = matrix(user, "--newest", "1", "--compare", "out/results.json")
        assert answer.code == code, answer
        assert news in answer.out, answer
    assert answer.out == (user.folder / "out/summary.md").read_text()
    (failure,) = ElementTree.parse(user.folder / "out/junit.xml").iterfind(".//testcase[@name='lib 1.2']/failure")
    assert failure.get("type") == "revived"

    publish(index, "?", start=3)
    before = (user.folder / "out/results.json").read_text()
    index.before_download = lambda name: 1 / 0
    assert matrix(user, "--newest", "1", "--compare", "out/results.json").code == 2
    assert (user.folder / "out/results.json").read_text() == before


@pytest.mark.slow
def test_what_was_not_compared_is_never_an_all_clear(user, index):
    def night(*words):
        code = matrix(user, "--compare", "old.json", *words).code
        answer, *items = (user.folder / "out/summary.md").read_text().partition("|")[0].splitlines()[2:]
        answer = answer.split("**")[1]
        assert f"<strong>{answer}</strong>" in (user.folder / "out/index.html").read_text()
        return code, answer, "\n".join(items)

    publish(index, "X")
    write_repro(user, "lib==1.0")
    matrix(user)
    (user.folder / "out/results.json").rename(user.folder / "old.json")
    assert night()[:2] == (0, "No change")
    publish(index, "X", start=1)
    index.facts["lib"][1]["size"] = 3 * 2**30
    code, answer, items = night("--fresh")
    assert code == 125
    assert answer == "Could not compare everything"
    assert "`1.1` (not run, to stay within" in items
    assert night("--max-download", "4")[:2] == (0, "No regression, but 1 change")
    assert night(user.write("twin.py", (user.folder / "repros/bug.py").read_text()))[:2] == (125, "Could not compare")
    index.status = 500
    code, answer, items = night("--fresh")
    assert code == 2
    assert answer == "Could not compare"
    assert "cannot reach" in items


@pytest.mark.slow
def test_a_bug_that_comes_back_after_unjudged_releases_is_a_regression(user, index):
    def night_after(release):
        publish(index, release, start=len(index.facts["lib"]))
        return matrix(user, "--newest", "1", "--fresh", "--compare", "out/results.json")

    publish(index, "Xo")
    write_repro(user, "lib==1.0")
    matrix(user)
    assert night_after("?").code == 1
    unjudged = night_after("?")
    assert unjudged.code == 125
    assert "**Could not compare:** `bug` `1.3` (the newest release is different)" in unjudged.out
    revived = night_after("X")
    assert revived.code == 1
    assert "revived: `1.4` is reproduced, and `1.1` is absent" in revived.out


@pytest.mark.slow
def test_a_package_that_the_index_lacks_spoils_only_its_row(user, index):
    publish(index, "Xo")
    write_repro(user, "lib==1.0")
    write_repro(user, "gone==1.0", "other")
    night = ("bug", "other", "--fresh", "--compare", "out/results.json")
    assert matrix(user, "bug", "other").code == 125
    assert matrix(user, *night).code == 125
    publish(index, "X", start=2)
    assert matrix(user, *night).code == 1
    assert "no such package" in rows(user)["other"]["problem"]
