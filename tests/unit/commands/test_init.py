"""`reproof init`, and the repros of a project that is not this one."""

import re

import pytest

from reproof.protocol.obstacles import Obstacle
from tests.user import HERE

BROKEN, MENDED = "def mean(xs):\n    return sum(xs) / len(xs)\n", "def mean(xs):\n    return sum(xs) / (len(xs) or 1)\n"
HEADER = (
    'dependencies = ["lib==1.0"]\n[tool.reproof]\npackage = "lib"\n{}\nsignature = [{{raises = "ZeroDivisionError"}}]'
)
BODIES = {
    "script": "import lib\nlib.mean([])\n",
    "module": "import lib, pytest\n@pytest.mark.bug\ndef test_empty():\n    assert lib.mean([]) == 0\n",
}


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_empty_folder_gets_the_layout_once(user):
    created = user("init", "--json")["created"]
    assert created == [str(user.folder / name) for name in ("repros", "fixtures", "conftest.py", "noxfile.py")]
    before = files_of(user.folder)
    again = user("init", "--json")
    assert again["created"] == []
    assert again["advice"] == []
    assert files_of(user.folder) == before
    assert "- bisect" in user("-l", module="nox").out


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("noxfile.py", "import nox\r\n# 我们的\r\n", "reproof.add_sessions(Path(__file__).parent)"),
        ("conftest.py", "import pytest\n", 'pytest_plugins = ["reproof.guest.plugin"]'),
        ("conftest.py", 'pytest_plugins = ["pytester"]\n', 'add "reproof.guest.plugin" to pytest_plugins'),
        ("pytest.ini", "[pytest]\ntestpaths = tests\n", 'add "repros" to testpaths'),
        ("pyproject.toml", '[project]\nname = "lib"\n', "[tool.setuptools.packages.find]"),
    ],
)
def test_a_file_that_is_there_gets_advice_and_no_edit(user, name, text, advice):
    (path := user.folder / name).write_bytes(text.encode())
    answer = user("init")
    assert answer.code == 0
    assert path.read_bytes() == text.encode()
    assert advice in answer.out


@pytest.mark.parametrize("name", ["repros", "fixtures"])
def test_a_file_in_the_way_is_refused_before_anything_is_made(user, name):
    user.write(name)
    assert user("init").is_refusal(name, "is a file")
    assert [path.name for path in user.folder.iterdir()] == [name]


def test_a_missing_folder_is_refused(user):
    assert user("init", "nowhere").is_refusal("nowhere", "no such folder")


def test_a_fixed_bug_of_another_package_keeps_its_pin(user, index):
    index.add("lib", "1.0", MENDED)
    user.write("pyproject.toml", '[project]\nname = "mine"\nversion = "1"\n')
    user.write("repros/empty.py", BODIES["script"], HEADER.format('expect = "absent"'))
    answer = user.run("empty", "--own-tree")
    assert answer["verdict"] == "absent"
    assert answer["environment"]["source"] is None


def test_an_unwritten_repro_installs_nothing(user, index):
    user.write("repros/later.py", '"""To be written."""\n', 'dependencies = ["torch==2.0"]')
    answer = user.run("later")
    assert answer["verdict"] == "untestable"
    assert index.requests == []
    assert answer["reason"] == user.run("later", *HERE)["reason"]


def test_the_skill_is_offered_and_written_only_when_asked_for(user):
    assert "reproof init --skill" in user("init").out
    skill = user.folder / ".agents/skills/reproof/SKILL.md"
    assert not skill.exists()
    assert user("init", "--skill", "--json")["created"] == [str(skill)]
    skill.write_text("ours")
    assert "--skill" not in user("init", "--skill").out
    assert skill.read_text() == "ours"


def test_the_skill_names_only_real_causes_and_flags(user):
    (user.folder / ".claude").mkdir()
    user("init", "--skill")
    text = (user.folder / ".claude/skills/reproof/SKILL.md").read_text()
    first_column = " ".join(re.findall(r"(?m)^\| (`.*?) \|", text))
    assert set(re.findall("`(.*?)`", first_column)) - {"cause"} <= {cause.value for cause in Obstacle}
    for command, words in re.findall(r"(?m)^    reproof (\w+)(.*)", text):
        known = user(command, "--help").out
        assert all(flag in known for flag in re.findall("--[a-z-]+", words)), words
