"""`verify`, and the --checkout and --patch that it shares with `run`."""

from pathlib import Path

import pytest

from tests.packages import PROJECT, Index, commit, contents, git

BROKEN = "SKIP = False\n\n\ndef halve(x):\n    return x / int('two')\n"
FIXED = BROKEN.replace("int('two')", "2")
SWALLOWED = BROKEN.replace("return x / int('two')", "return None")
HEADER = """
    dependencies = ["lib==1.0", "other"]
    [tool.reproof]
    package = "lib"
    [[tool.reproof.signature]]
    raises = "ValueError"
"""
TESTS = """
    import lib, pytest

    def test_control():
        assert lib.halve

    @pytest.mark.bug
    def test_small():
        assert lib.halve(4) == 2

    @pytest.mark.bug
    def test_large():
        if lib.SKIP:
            pytest.skip("too large")
        assert lib.halve(400) == 200
"""
DIFF = """\
diff --git a/src/lib/__init__.py b/src/lib/__init__.py
--- a/src/lib/__init__.py
+++ b/src/lib/__init__.py
@@ -14,2 +14,2 @@
 def halve(x):
-    return x / int('two')
+    return x / 2  # 一半
"""
TEST_DIFF = "--- /dev/null\n+++ b/tests/test_lib.py\n@@ -0,0 +1 @@\n+import lib\n"


def publish(index):
    releases = {"0.9": BROKEN, "1.0": BROKEN, "1.1": FIXED, "1.2": SWALLOWED, "1.3": FIXED.replace("False", "True")}
    for version, code in releases.items():
        index.add("lib", version, files={"lib/__init__.py": code, "lib/old.py": ""})
    index.add("other", "1.0")


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Variables for an index that no test changes, and for a cache of its environments."""
    folder = tmp_path_factory.mktemp("released")
    served = Index(folder / "index")
    publish(served)
    yield {"PIP_INDEX_URL": served.url, "REPROOF_CACHE_DIR": str(folder / "cache")}
    served.close()


@pytest.fixture
def own_index(index):
    """For a test that publishes more, or looks into the cache."""
    publish(index)
    return index


@pytest.fixture(autouse=True)
def bug(request, user, released):
    if "own_index" not in request.fixturenames:
        user.variables |= released
    return user.write("repros/bug.py", TESTS, HEADER)


def verify(user, *words):
    return user("verify", "bug", "--json", "--repeat", "1", *words)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "code", "reason"),
    [
        ("--with lib==1.1", 0, "absent with it"),
        ("--with lib==0.9", 1, "still there"),
        ("--with lib==1.2", 1, "not as the signature says"),
        ("--with lib==1.3", 125, "test_large ran on the baseline"),
        ("--with lib==7", 125, "could not be judged"),
        ("--with lib==1.1 --base lib==0.9", 0, "absent with it"),
    ],
)
def test_only_a_real_fix_is_verified(user, words, code, reason):
    answer = verify(user, *words.split())
    assert answer.code == code
    assert answer["verified"] == (code == 0)
    assert reason in answer["reason"]


@pytest.mark.slow
def test_other_pins_stay_equal_and_what_differs_is_listed(user, own_index):
    user.run("bug")
    own_index.add("other", "2.0")
    answer = verify(user, "--with", "lib==1.1")
    assert answer["changed"] == ["lib"]
    assert answer["after"]["environment"]["packages"]["other"] == "1.0"
    own_index.add("lib", "2.0", files={"lib/__init__.py": FIXED}, requires=["other>=2"])
    summary = user("verify", "bug", "--with", "lib==2.0", "--repeat", "1").out
    assert "bug: verified" in summary
    assert "lib: 1.0 -> 2.0" in summary
    assert "other: 1.0 -> 2.0" in summary


@pytest.mark.slow
def test_beside_a_patch_with_applies_to_both_sides(user):
    user.write("idle.diff", DIFF.replace("x / 2  # 一半", "x / int('two')  # tidy").replace("int('two')", "2"))
    answer = verify(user, "--patch", "idle.diff", "--with", "lib==1.1")
    assert answer.code == 125
    assert answer["before"]["environment"]["packages"]["lib"] == "1.1"


@pytest.mark.slow
@pytest.mark.usefixtures("own_index")
def test_a_patch_is_verified_and_leaks_nowhere(user):
    (user.folder / "my fix.diff").write_text((DIFF + TEST_DIFF).replace("\n", "  \n"), "utf-8-sig", newline="\r\n")
    answer = verify(user, "--patch", "my fix.diff")
    assert answer["verified"]
    assert answer["changed"] == ["lib"]
    assert "tests/test_lib.py" in answer["after"]["notes"][0]
    assert user.run("bug")["verdict"] == "reproduced"
    installed = Path(user.variables["REPROOF_CACHE_DIR"]).rglob("lib/__init__.py")
    assert {path.read_text() for path in installed} == {BROKEN}


@pytest.mark.slow
def test_a_patch_adds_renames_and_deletes_files(user):
    tree = user.folder / "tree"
    commit(tree, "release", {"lib/__init__.py": BROKEN, "lib/old.py": ""})
    git(tree, "mv", "lib/old.py", "lib/新.py")
    commit(tree, "fix", {"lib/__init__.py": "from .fixed import *\nfrom . import 新\n", "lib/fixed.py": FIXED})
    user.write("fix.diff", git(tree, "format-patch", "-1", "--stdout"))
    assert verify(user, "--patch", "fix.diff")["verified"]
    gone = user.write("gone.py", "import lib.old", 'dependencies = ["lib==1.0"]')
    assert user.run(gone, "--patch", "fix.diff", "--raises", "ImportError")["verdict"] == "reproduced"


@pytest.mark.parametrize(
    ("diff", "words"),
    [
        (DIFF.replace("int('two')", "three"), "does not apply"),
        (DIFF.replace("lib/", "elsewhere/"), "has no file"),
        (DIFF.replace("src/", "../"), "outside"),
        (DIFF.replace("-14,2", "-14,9"), "damaged"),
        ("Looks good to me.", "no unified diff"),
    ],
)
def test_a_bad_patch_is_refused(user, diff, words):
    user.write("fix.diff", diff)
    assert user.run("bug", "--patch", "fix.diff").is_refusal("--patch", words)


def test_a_patch_to_compiled_code_is_not_half_applied(user):
    user.write("fix.diff", DIFF + TEST_DIFF.replace("tests/test_lib.py", "src/fast.c"))
    assert verify(user, "--patch", "fix.diff").code == 125


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["src/lib", "project"])
def test_a_checkout_is_never_written_to_and_an_edit_is_seen(user, layout):
    tree = user.folder / "my tree"
    module = f"{layout.replace('project', 'lib')}/__init__.py"
    commit(tree, "start", {module: BROKEN, **(PROJECT if layout == "project" else {})})
    assert verify(user, "--checkout", tree).code == 1
    (tree / module).write_text(FIXED.ljust(len(BROKEN), "\n"))
    before = contents(tree)
    answer = verify(user, "--checkout", tree, "--base", "main")
    assert answer["verified"]
    assert answer["before"]["environment"]["source"] == "checkout at main"
    assert contents(tree) == before

    gone = user.write("gone.py", "import lib.old", 'dependencies = ["lib==1.0"]')
    assert user.run(gone, "--checkout", tree, "--raises", "ImportError")["verdict"] == "reproduced"


def test_a_branch_gets_no_credit_for_a_fix_that_main_has(user):
    tree = user.folder / "tree"
    commit(tree, "fix", {"lib/__init__.py": FIXED})
    commit(tree, "tidy", {"README": ""})
    assert verify(user, "--checkout", tree, "--base", "HEAD~1").code == 125
    assert verify(user, "--checkout", tree, "--base", "nowhere").is_refusal("--base", "not a revision")


def test_a_patch_on_a_checkout_is_held_against_that_checkout(user):
    tree = user.folder / "tree"
    commit(tree, "start", {"src/lib/__init__.py": BROKEN})
    user.write("fix.diff", DIFF)
    answer = verify(user, "--checkout", tree, "--patch", "fix.diff")
    assert answer["verified"]
    assert answer["before"]["environment"]["source"] == "checkout tree"
    assert (tree / "src/lib/__init__.py").read_text() == BROKEN


@pytest.mark.slow
def test_a_checkouts_own_dependencies_count(user, own_index):
    own_index.add("extra", "1.0")
    files = {"lib/__init__.py": "import extra\n" + FIXED, "requires.txt": "extra"}
    commit(user.folder / "tree", "fix", PROJECT | files)
    answer = verify(user, "--checkout", "tree")
    assert answer["verified"]
    assert answer["changed"] == ["extra", "lib"]


@pytest.mark.parametrize(
    ("files", "words", "reason"),
    [
        ({"else/__init__.py": ""}, [], "has no lib"),
        (PROJECT | {"lib/__init__.py": FIXED}, ["--package", "other"], "builds lib, not other"),
        ({"setup.py": "ext_modules = []", "lib/__init__.py": FIXED}, [], "needs compiling"),
        ({"lib/__init__.py": FIXED}, ["--build-command", "echo no linker; exit 3"], "no linker"),
    ],
)
def test_a_checkout_that_cannot_stand_in_never_falls_back_to_the_release(user, files, words, reason):
    commit(user.folder / "tree", "start", files)
    answer = user.run("bug", "--checkout", "tree", *words)
    assert answer["verdict"] == "untestable"
    assert reason in answer["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["cp made.py lib/__init__.py", "cp made.py lib/__init__.py && uv pip install ."])
def test_a_build_command_runs_in_private(user, command):
    tree = user.folder / "tree"
    commit(tree, "start", PROJECT | {"lib/__init__.py": BROKEN, "made.py": FIXED})
    before = contents(tree)
    assert verify(user, "--checkout", tree, "--build-command", command)["verified"]
    assert contents(tree) == before
    assert user.run("bug")["verdict"] == "reproduced"


def test_a_bug_that_comes_and_goes_is_not_credited_to_nothing(user):
    marker = user.outside / "ran"
    body = f"import os\nif not os.path.exists({str(marker)!r}):\n  open({str(marker)!r}, 'w')\n  int('x')"
    user.write("repros/bug.py", body, HEADER)
    assert verify(user, "--with", "lib==1.0").code == 125


def test_verify_needs_a_candidate(user):
    assert verify(user).is_refusal("no candidate")


@pytest.mark.parametrize(("call", "code", "learned"), [("4", 0, "ValueError"), ("open('gone')", 125, None)])
def test_the_signature_is_learned_from_the_baseline(user, call, code, learned):
    user.write("repros/bug.py", f"import lib\nlib.halve({call})", 'dependencies = ["lib==1.0"]')
    answer = verify(user, "--with", "lib==1.1")
    assert answer.code == code
    assert (answer["learned"] or {}).get("raises") == learned


@pytest.mark.slow
def test_an_unchanged_baseline_runs_once(user):
    user.write("size.txt", "4")
    user.write("repros/bug.py", "import lib\nlib.halve(int(open('size.txt').read()))", HEADER)
    first = verify(user, "--with", "lib==1.1")
    assert not first["before"]["cached"]
    second = verify(user, "--with", "lib==0.9")
    assert second["before"]["cached"]
    assert second["before"]["failure"] == first["before"]["failure"]
    assert "--fresh" in second["notes"][-1]
    assert not verify(user, "--with", "lib==1.1", "--fresh")["before"]["cached"]
    assert not verify(user, "--with", "lib==1.1", "--base", "lib==0.9")["before"]["cached"]
    user.write("size.txt", "6")
    assert not verify(user, "--with", "lib==1.1")["before"]["cached"]


def test_no_pass_is_absent_where_the_baseline_passes_too(user):
    answer = verify(user, "--base", "1.1", "--with", "lib==1.1")
    assert answer.code == 125
    assert "baseline does not reproduce" in answer["reason"]
    assert answer["before"]["verdict"] == "untestable"
    assert answer["after"]["verdict"] == "untestable"


def write_flaky_repro(user, seeds_on_the_baseline, seeds_on_the_candidate):
    """The bug shows under these seeds. lib 1.0 is the baseline, and 0.9 the candidate."""
    body = f"""
        import importlib.metadata, lib, os
        seeds = {seeds_on_the_baseline} if importlib.metadata.version("lib") == "1.0" else {seeds_on_the_candidate}
        if int(os.environ["REPROOF_SEED"]) not in seeds:
            lib.int = lambda text: 2
        lib.halve(4)
    """
    user.write("repros/bug.py", body, HEADER)


def test_both_sides_are_repeated_by_default(user):
    write_flaky_repro(user, range(99), ())
    answer = user("verify", "bug", "--json", "--with", "lib==0.9")
    assert answer["verified"]
    assert answer["before"]["repeats"] == ["reproduced"] * 4
    assert answer["after"]["repeats"] == ["absent"] * 3


@pytest.mark.slow
def test_a_baseline_whose_first_run_passes_asks_more_of_the_candidate(user):
    write_flaky_repro(user, (1, 2, 3), (4,))
    assert user("verify", "bug", "--with", "lib==0.9").code == 1


@pytest.mark.slow
def test_a_steady_baseline_is_not_reused_once_the_bug_is_seen_to_be_flaky(user):
    write_flaky_repro(user, range(99), (1,))
    assert user("verify", "bug", "--with", "lib==0.9").code == 1
    assert not user("verify", "bug", "--json", "--with", "lib==0.9")["before"]["cached"]
