"""A run sees the user's files, and harms none. Each test runs with overlays, with Landlock alone, and with neither."""

import os
import shutil

import pytest

from tests.packages import contents
from tests.user import HERE

HOSTS = {"overlays": "", "landlock": "overlay", "neither": "overlay,landlock"}
WRITES = """
    import os, pathlib, shutil
    assert sorted(os.path.join(top, name) for top, _, names in os.walk("data") for name in names) == [
        "data/a.txt", "data/deep/b.txt", "data/large.bin"
    ]
    with open("data/a.txt", "a") as file:
        file.write("+")
    with open("data/large.bin", "r+b") as file:
        file.write(b"x")
    assert open("data/a.txt").read() == "a+" and os.path.getsize("data/large.bin") == 2**25
    shutil.rmtree("data/deep")
    os.rename("data", "moved")
    pathlib.Path(__file__).with_name("cache").mkdir()
    pathlib.Path("输出 1.txt").write_text("result")
"""


@pytest.fixture(params=HOSTS)
def host(request, user):
    user.variables["REPROOF_WITHOUT"] = HOSTS[request.param]
    user.folder = user.folder.rename(user.folder.with_name("my, work: 项目"))
    user.write("data/a.txt", "a")
    user.write("data/deep/b.txt", "b")
    return request.param


def test_relative_paths_work_and_no_run_sees_anothers_writes(user, host):
    with (user.folder / "data/large.bin").open("wb") as large:
        large.truncate(2**25)
    user.write("examples/bug.py", WRITES)
    before = contents(user.folder)
    answer = user.run("examples/bug.py", *HERE, "--repeat", "2", "--keep-files", user.outside / "kept")
    assert answer["repeats"] == ["absent", "absent"], answer
    assert contents(user.folder) == before
    assert (user.outside / "kept/2/输出 1.txt").read_text() == "result"
    assert user.run("examples/bug.py", *HERE, "--keep-files", "data").is_refusal("not empty")


def test_an_unedited_repro_writes_to_other_absolute_paths(user, host):
    assert user.judge(f"open({str(user.outside / 'out')!r}, 'w').write('x')")["verdict"] == "absent"
    assert (user.outside / "out").read_text() == "x"


def test_a_module_of_the_users_does_not_replace_the_guests_own(user):
    user.write("json.py", "raise SystemExit('the wrong json')")
    user.write("sub/bug.py", "int('1')")
    assert user.run("sub/bug.py", *HERE)["verdict"] == "absent"


def test_edited_code_changes_nothing_by_any_road(user, host):
    (far := user.outside / "far").mkdir()
    for name in ("path", "link", "child", "program", "compiled", "mode"):
        (far / name).write_text("precious")
    (user.folder / "link").symlink_to(far)
    compiled = "ctypes.CDLL(None).unlink(FAR.encode() + b'/compiled')" if host != "neither" else "None"
    user.write(
        "harm.py",
        f"""
        import contextlib, ctypes, os, shutil, subprocess, sys
        FAR = {str(far)!r}
        def everything():
            for attempt in (
                lambda: os.remove(FAR + "/path"),
                lambda: open("link/link", "w").close(),
                lambda: subprocess.call([sys.executable, "-c", f"import os; os.remove('{{FAR}}/child')"], env={{}}),
                lambda: os.system(f"rm '{{FAR}}/program'"),
                lambda: {compiled},
                lambda: os.chmod(FAR + "/mode", 0),
                lambda: shutil.rmtree({str(user.folder / "data")!r}),
            ):
                with contextlib.suppress(OSError):
                    attempt()
            int("x")
        """,
    )
    user.write("bug.py", "import harm\nprint(1)\nharm.everything()\n")
    before, mode = (contents(far), contents(user.folder)), (far / "mode").stat().st_mode
    answer = user("shrink", "bug.py", "-o", user.outside / "small.py", "--json", *HERE, "--raises", "ValueError")
    assert ((contents(far), contents(user.folder)), (far / "mode").stat().st_mode) == (before, mode)
    assert answer["lines_after"] == 2, answer
    assert answer.err.count("a guard in Python stands in") == (host == "neither")


def test_a_cut_that_would_delete_the_project_deletes_nothing(user, host):
    user.write("lib.py", "import os\ndef save(folder):\n    os.makedirs(folder)\n    raise ValueError('boom')")
    body = "import lib, os, shutil\nROOT = os.getcwd()\nout = os.path.join(ROOT, 'data', 'out')\n"
    user.write("bug.py", f"{body}shutil.rmtree(out, ignore_errors=True)\nlib.save(out)\n")
    before = contents(user.folder)
    assert user("shrink", "bug.py", "-o", user.outside / "small.py", "--json", *HERE)["path"]
    assert contents(user.folder) == before


def test_a_mixture_of_releases_changes_nothing(user, index):
    (far := user.outside / "far").write_text("precious")
    clean = f"import os\nfrom .where import FOLDER\nif FOLDER == {{!r}}: os.remove({str(far)!r})\n"
    for version, folder, other in (("1.0", "a", "b"), ("1.1", "b", "a")):
        files = {"lib/__init__.py": f"{clean.format(other)}def work(): int({version == '1.1'} or 'x')"}
        index.add("lib", version, files=files | {"lib/where.py": f"FOLDER = {folder!r}"}, day="2040-01-01")
    answer = user("explain", user.write("bug.py", "import lib\nlib.work()"), "lib", "1.0", "1.1", "--json")
    assert (answer["files"], far.read_text()) == (["lib/__init__.py"], "precious")


def test_a_stored_verdict_goes_with_what_was_read_listed_or_looked_for(user, index):
    index.add("lib", "1.0", day="2040-01-01")
    body = """
        import glob, os, subprocess
        glob.glob("*.csv")
        os.path.exists("fl" + "ag/on")
        subprocess.call("cat da*/*", shell=True)
        open("con" + "fig", "r+").write("changed by the run")
    """
    for name, text in {"bug.py": body, "data/a": "", "config": "", "flag/other": "", "notes/a": ""}.items():
        user.write(name, text)

    def is_reused():
        return user("bisect", "bug.py", "lib", "--raises", "ValueError", "--json")["probes"][0]["cached"]

    assert not is_reused()
    user.write("notes/a", "nothing to do with it")
    assert is_reused()
    for name in ("new.csv", "flag/on", "data/a", "config"):
        user.write(name, "new")
        assert not is_reused(), name


def test_a_full_disk_is_no_verdict(user, monkeypatch):
    answer = user.judge("open('/dev/full', 'wb', 0).write(b'x')", "--raises", "OSError")
    assert (answer["verdict"], "disk" in answer["reason"]) == ("untestable", True)
    usage = shutil.disk_usage(os.curdir)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    assert user.judge("int('1')")["verdict"] == "untestable"
