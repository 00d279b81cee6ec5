"""`bisect --git`."""

import pytest

from tests.packages import PROJECT, commit, contents, git

CODE = {"o": "def work(): pass", "X": "def work(): int('bug')", "?": "def work(:"}


@pytest.fixture
def tree(user):
    user.write("bug.py", "import lib\nlib.work()")
    return user.folder / "my project"


def history(tree, marks, module="lib/__init__.py", **files):
    return [commit(tree, f"step `{n}` <b>", files | {module: f"{CODE[mark]}  # {n}"}) for n, mark in enumerate(marks)]


def bisect(user, tree, *words):
    answer = user("bisect", "bug.py", "lib", "--git", tree, "--json", "--repeat", "1", *words)
    assert answer.code == 0, answer
    return answer


@pytest.mark.slow
@pytest.mark.parametrize("files", [{}, PROJECT], ids=["bare", "built"])
def test_it_finds_the_commit_and_leaves_the_repository_alone(user, tree, files):
    shas = history(tree, "ooo?XXX", **files)
    (tree / "lib/__init__.py").write_text("uncommitted")
    git(tree, "add", "-A")
    before = contents(tree)
    answer = bisect(user, tree, "--from", shas[0], "--to", "main")
    expected = {"last_good": shas[2], "first_bad": shas[4], "last_bad": shas[6], "first_fixed": None}
    assert answer["windows"] == [expected | {"untested": [shas[3]]}]
    assert f"`` {shas[4][:10]} step `4` <b> ``" in answer["markdown"]
    assert contents(tree) == before
    assert all(probe["cached"] for probe in bisect(user, tree, "--from", shas[0], "--to", "main")["probes"])


@pytest.mark.slow
def test_a_commit_that_passes_once_by_luck_is_no_edge(user, tree):
    (start,) = history(tree, "o")
    flaky = "import os\ndef work(): os.environ['REPROOF_SEED'] == '0' or int('bug')"
    first_bad = commit(tree, "flaky", {"lib/__init__.py": flaky})
    history(tree, "X")
    answer = user("bisect", "bug.py", "lib", "--git", tree, "--from", start, "--raises", "ValueError", "--json")
    assert answer["windows"][0]["first_bad"] == first_bad


@pytest.mark.slow
def test_a_failed_build_is_untestable(user, tree):
    shas = history(tree, "oX?oo", module="source.in")
    command = "python -m py_compile source.in && mkdir lib && cp source.in lib/__init__.py"
    answer = bisect(user, tree, "--from", shas[0], "--bad", shas[1], "--build-command", command)
    assert list(answer["windows"][0].values()) == [shas[0], shas[1], shas[1], shas[3], [shas[2]]]
    assert {probe["version"]: probe["verdict"] for probe in answer["probes"]}[shas[2]] == "untestable"


@pytest.mark.slow
def test_it_follows_a_merge_into_its_branch(user, tree):
    (start,) = history(tree, "o")
    git(tree, "checkout", "-b", "feature")
    branch = history(tree, "ooXX")
    git(tree, "checkout", "main")
    commit(tree, "elsewhere", {"README": ""})
    git(tree, "merge", "--no-edit", "feature")
    (window,) = bisect(user, tree, "--from", start, "--raises", "ValueError")["windows"]
    assert window["last_good"] == branch[1]
    assert window["first_bad"] == branch[2]


@pytest.mark.slow
def test_a_shallow_clone_is_searched_up_to_its_remote_branch(user, tree):
    shas = history(tree, "ooo")
    git(user.folder, "clone", "--depth=2", tree.as_uri(), "shallow")
    shas += history(tree, "oX")
    git(user.folder / "shallow", "fetch")
    (window,) = bisect(user, "shallow", "--from", "HEAD~", "--to", "origin/main")["windows"]
    assert window["first_bad"] == shas[4]


def test_mistakes(user, tree):
    shas = history(tree, "oX")
    words = ["bisect", "bug.py", "lib", "--git", tree]
    assert user(*words).is_refusal("--from")
    assert user(*words, "--from", "v9").is_refusal("v9", "not a revision")
    assert user(*words, "--from", shas[1], "--to", shas[0]).is_refusal("not an ancestor")
    assert user(*words[:-1], "missing", "--from", "main").is_refusal("missing")


@pytest.mark.slow
@pytest.mark.parametrize("marks", ["XXX", "ooX"])
def test_commits_that_change_what_the_repro_loads_come_first(user, tree, marks):
    shas = history(tree, "o", "src/lib/__init__.py")
    for number in range(24):
        loaded = {"src/lib/__init__.py": f"{CODE[marks[number // 8]]}  # step {number}"}
        shas.append(commit(tree, "change", loaded if number % 8 == 3 else {"src/lib/idle.py": f"# {number}"}))
    answer = bisect(user, tree, "--from", shas[0])
    culprit = 4 + 8 * marks.index("X")
    assert list(answer["windows"][0].values())[:2] == shas[culprit - 1 : culprit + 1]
    assert len(answer["probes"]) <= 6


@pytest.mark.slow
def test_a_cause_in_a_file_that_is_never_loaded_is_still_found(user, tree):
    code = {"lib/__init__.py": "import os\ndef work(): assert not os.path.exists(__path__[0] + '/switch')"}
    changes = [code, {"a": ""}, {"lib/switch": ""}, {"b": ""}, {"lib/__init__.py": code["lib/__init__.py"] + "\n"}]
    shas = [commit(tree, "change", files) for files in changes]
    assert list(bisect(user, tree, "--from", shas[0])["windows"][0].values())[:2] == shas[1:3]


def test_a_tag_on_a_release_branch_stands_for_its_merge_base(user, tree):
    (start,) = history(tree, "o")
    git(tree, "checkout", "-b", "release")
    commit(tree, "version", {"VERSION": "1"})
    git(tree, "checkout", "main")
    bad = commit(tree, "bug", {"lib/__init__.py": CODE["X"]})
    for flag in ("--from", "--good"):
        answer = bisect(user, tree, flag, "release")
        assert list(answer["windows"][0].values())[:2] == [start, bad]
        assert f"the merge base {start[:10]}" in answer["markdown"]
