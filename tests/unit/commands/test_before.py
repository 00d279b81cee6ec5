"""Saved by one release, loaded by another."""

import sys

import pytest

from tests.unit.execution.hosts import WALLED, judge_on
from tests.user import HERE

MODEL = (
    "class Model:\n    def __init__(self):\n        self.{0} = 2\n    def predict(self, x):\n        return {1} * x\n"
)
SAVE = "import lib, pickle\nwith open('model.pkl', 'wb') as file:\n    pickle.dump(lib.Model(), file)\n"
LOAD = "import lib, pickle\nmodel = pickle.load(open('model.pkl', 'rb'))\nprint(model.predict(3))\n"
LOAD_IN_A_TEST = """\
import pickle, pytest
@pytest.mark.bug
def test_it():
    pickle.load(open('model.pkl', 'rb')).predict(3)
"""
SAVED = "--before", "save.py", "--before-with", "lib==1.0"
HEADER = """\
dependencies = ["lib==1.2"]
[tool.reproof]
package = "lib"
before = "_save.py"
before-with = ["lib==1.0"]
signature = [{raises = "AttributeError", match = "weight"}]
"""


def publish(index, weight="self.weight"):
    """1.2 cannot read what 1.0 saved."""
    for minor in range(4):
        code = MODEL.format("weight", weight) if minor == 2 else MODEL.format("w", "self.w")
        index.add("lib", f"1.{minor}", code, day=f"2020-0{minor + 1}-01")


def contents(user):
    return {path: path.read_bytes() for path in user.folder.rglob("*") if path.is_file()}


@pytest.fixture
def saver(user, index):
    publish(index)
    user.write("save.py", SAVE)
    user.write("load.py", LOAD)
    return user


@pytest.mark.slow
def test_the_repro_loads_the_old_file_and_not_the_users_own(saver):
    saver.write("model.pkl", "mine")
    earlier = contents(saver)
    answer = saver.run("load.py", "--with", "lib==1.2", "--raises", "AttributeError", *SAVED)
    assert answer["verdict"] == "reproduced"
    assert any("save.py ran first, with lib 1.0" in note for note in answer["notes"])
    assert contents(saver) == earlier


@pytest.mark.slow
def test_a_search_saves_once_and_finds_the_release_that_loads_wrongly(user, index):
    publish(index, "getattr(self, 'weight', 1)")
    user.write("save.py", f"{SAVE}open({str(user.outside / 'runs')!r}, 'a').write('.')\n")
    user.write("load.py", LOAD)
    answer = user("bisect", "load.py", "lib", "--good", "1.0", "--bad", "1.2", *SAVED, "--json")
    assert [window["first_bad"] for window in answer["windows"]] == ["1.2"]
    assert [window["first_fixed"] for window in answer["windows"]] == ["1.3"]
    assert "--before save.py --before-with lib==1.0" in answer["markdown"]
    assert "- save.py ran first" in answer["markdown"]
    assert (user.outside / "runs").read_text() == "."


@pytest.mark.slow
def test_a_stored_verdict_does_not_outlive_the_files_that_it_loaded(saver):
    verify = "verify", "load.py", "--base", "lib==1.2", "--with", "lib==1.3", *SAVED
    assert saver(*verify).code == 0
    saver.write(
        "save.py", SAVE.replace("lib.Model()", "model").replace("with", "model = lib.Model()\nmodel.weight = 2\nwith")
    )
    assert saver(*verify).code != 0


@pytest.mark.slow
def test_the_header_serves_matrix_shrink_and_plain_pytest(saver):
    saver.write("repros/_save.py", SAVE)
    saver.write("repros/old.py", f"unused = 1\n{LOAD}", HEADER)
    saver("matrix", "old", "--out", "site")
    assert '"reproduced"' in (saver.folder / "site/results.json").read_text()
    assert saver("shrink", "old", "-o", "small.py").code == 0
    assert "unused" not in (saver.folder / "small.py").read_text()
    assert saver.run("small.py")["verdict"] == "reproduced"

    saver.write("lib.py", MODEL.format("weight", "self.weight"))  # what is installed beside pytest
    ran = saver("-p", "reproof.plain_pytest.hooks", "-p", "no:cacheprovider", "repros", module="pytest")
    assert "1 xfailed" in ran.out, ran


PLACES = """\
import os, pathlib, sys, tempfile
places = ["deep/er/模 型", "../beside", tempfile.gettempdir() + "/temporary", os.path.expanduser("~/.models/home")]
"""


@pytest.mark.parametrize("host", [*WALLED, "guard", "isolated"])
def test_each_run_gets_its_own_copy_of_all_that_was_written(user, host):
    saving = """
for path in map(pathlib.Path, places):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("saved")
os.mkdir("empty")
os.symlink("deep/er", "latest")
"""
    loading = """
assert os.listdir("empty") == []
for path in map(pathlib.Path, [*places, "latest/模 型"]):
    assert path.read_text() == "saved", path
    path.write_text("spoilt")
"""
    user.write("save.py", PLACES + saving)
    isolation = ["--isolated"] if host == "isolated" else []
    answer = judge_on(
        "overlays" if isolation else host, user, PLACES + loading, "--before", "save.py", "--repeat", "2", *isolation
    )
    assert answer["verdict"] == "absent", answer
    assert sorted(path.name for path in user.folder.iterdir()) == ["bug.py", "save.py"]
    assert not (user.folder.parent / "beside").exists()


@pytest.mark.parametrize("isolation", ["--isolated", "--no-isolated"])
def test_a_file_at_an_absolute_path_stays_private(user, tmp_path, isolation):
    path = f"/tmp/{tmp_path.parent.name}-{tmp_path.name}.pkl"
    user.write("save.py", f"open({path!r}, 'w').write('saved')")
    answer = user.judge(f"assert open({path!r}).read() == 'saved'", "--before", "save.py", isolation)
    assert answer["verdict"] == "absent", answer
    assert user.judge(f"import os\nassert not os.path.exists({path!r})")["verdict"] == "absent"


@pytest.mark.parametrize(
    ("saving", "words"),
    [
        ("open('model', 'w')\nraise ValueError('half way')", "failed: ValueError: half way"),
        ("import missing_package", "--before-with"),
        ("pass", "wrote no file"),
    ],
)
def test_a_script_that_does_not_save_gives_no_verdict(user, saving, words):
    user.write("save.py", saving)
    answer = user.judge("raise ValueError", "--raises", "ValueError", "--before", "save.py")
    assert answer["verdict"] == "untestable"
    assert words in answer["reason"]


@pytest.mark.parametrize("host", ["ordinary user's overlays", "landlock"])
@pytest.mark.parametrize(("name", "verdict"), [("stale", "untestable"), ("new", "absent")])
def test_a_file_that_the_script_deleted_is_not_loaded(user, host, name, verdict):
    user.write(f"checkpoint/{name}", "from a run by hand")
    user.write(
        "save.py", "import os, shutil\nshutil.rmtree('checkpoint')\nos.mkdir('checkpoint')\nopen('checkpoint/new', 'w')"
    )
    answer = judge_on(host, user, "assert open('checkpoint/new').read() == ''", "--before", "save.py")
    assert answer["verdict"] == verdict, answer
    assert (user.folder / "checkpoint" / name).exists()


def test_both_ways_load_the_same_files(user):
    user.write("save.py", "import os\nopen('model', 'w').write(os.environ.get('MODE', 'usual'))")
    loading = "import os\nos.environ.get('MODE')\nprint(open('model').read())"
    answer = user.judge(loading, "--before", "save.py", "--differs-from", "env:MODE=other")
    assert answer["verdict"] != "reproduced"


def test_isolation_covers_both_steps(user):
    user.write("private.txt", "mine")
    user.write("save.py", "open('model', 'w').write(open('private.txt').read())")
    assert "private.txt" in user.judge("open('model')", "--before", "save.py", "--isolated")["reason"]

    strangers = '[tool.reproof]\nisolated = true\nbefore = "save.py"'
    assert "wants to run your file save.py" in user.judge("open('model')", header=strangers)["reason"]

    user.write("save.py", "open('model', 'w')", "[tool.reproof]\nisolated = true")
    assert user.judge("open('model')", header=strangers)["verdict"] == "absent"
    assert "add --isolated" in user.judge("open('model')", "--before", "save.py")["reason"]


@pytest.mark.parametrize("name", ["../mine.py", "{folder}/mine.py", "link.py", "beside.py"])
def test_a_strangers_header_cannot_export_a_file_of_the_users(user, name):
    mine = user.write("../mine.py", "open('model', 'w').write('private')", "[tool.reproof]\nisolated = true")
    (user.folder / "link.py").symlink_to(mine)
    user.write("beside.py", "open('model', 'w').write('private')")
    header = f'[tool.reproof]\nisolated = true\nbefore = "{name.format(folder=user.folder.parent)}"'
    answer = user("export", user.write("bug.py", "raise ValueError(open('model').read())", header), "-o", "out.py")
    assert "--before" in answer.out + answer.err
    assert "private" not in answer.out + answer.err
    assert not (user.folder / "out.py").exists()


def test_a_secret_in_the_script_is_not_shown(user):
    token = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3o"
    user.write("save.py", f"API_KEY = 'correct-horse-battery'\nraise ValueError(API_KEY + ' {token}')")
    answer = user("run", user.write("bug.py", "open('model')"), *HERE, "--before", "save.py")
    assert "ValueError" in answer.out
    assert "correct-horse" not in answer.out
    assert token not in answer.out


def test_mistakes_are_named(saver):
    assert saver("run", "load.py", "--before-with", "lib==1.0").is_refusal("--before SCRIPT")
    assert saver("run", "load.py", "--before", "safe.py").is_refusal("--before", "safe.py")
    assert saver("run", "load.py", "--before", "save.py", "--with", "lib==1.2").is_refusal("--before-with")


@pytest.mark.slow
@pytest.mark.parametrize("load", [LOAD, LOAD_IN_A_TEST], ids=["script", "module"])
def test_an_export_holds_both_steps(saver, load):
    saver.write("names.py", "FILE = 'model.pkl'")
    saver.write("save.py", "import names\n" + SAVE.replace("'model.pkl'", "names.FILE"))
    saver.write("load.py", load)
    answer = saver("export", "load.py", "-o", "out.py", "--with", "lib==1.2", *SAVED, "--json")
    assert answer["files"] == ["names.py", "save.py"], answer

    elsewhere = saver.folder.with_name("elsewhere")
    elsewhere.mkdir()
    (saver.folder / "out.py").rename(elsewhere / "renamed.py")
    answer = saver("run", "renamed.py", "--json", cwd=elsewhere)
    assert answer["verdict"] == "reproduced", answer["reason"]
    answer = saver("run", "renamed.py", "--with", "lib==1.3", "--json", cwd=elsewhere)
    assert answer["verdict"] == "absent", answer["reason"]
    saver.variables["UV_DEFAULT_INDEX"] = saver.variables["PIP_INDEX_URL"]
    saver.variables["UV_FIND_LINKS"] = saver.variables["PIP_FIND_LINKS"]
    ran = saver("run", "-q", "--python", sys.executable, "renamed.py", module="uv", cwd=elsewhere)
    assert "has no attribute 'weight'" in ran.out + ran.err
    assert not list(elsewhere.glob("*.pkl"))


@pytest.mark.slow
def test_an_export_names_the_data_that_saving_needs(saver, tmp_path):
    (tmp_path / "rows.txt").write_text("1")
    saver.write("save.py", f"open({str(tmp_path / 'rows.txt')!r})\n{SAVE}")
    export = "export", "load.py", "-o", "out.py", "--with", "lib==1.2", *SAVED
    assert "--embed" in saver(*export).out
    assert saver(*export, "--embed", tmp_path / "rows.txt").code == 0


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("pickle.loads(b'cjson.moved\\nModel\\n.')", "no-signature"),
        ("pickle._loads(b'cjson.moved\\nModel\\n.')", "no-signature"),
        ("pickle.loads(b'cnot_installed.models\\nModel\\n.')", "missing-input"),
        ("import json.moved", "missing-input"),
        ("__import__('importlib').import_module('json.moved')", "missing-input"),
    ],
)
def test_a_saved_class_whose_module_has_moved_is_a_bug_and_no_missing_package(user, statement, cause):
    assert user.judge(f"import pickle\n{statement}")["cause"] == cause
