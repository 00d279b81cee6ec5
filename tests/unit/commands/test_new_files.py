"""The files that a report shows beside its code."""

import os
import subprocess
import sys
from pathlib import PurePosixPath

import pytest

from reproof.commands.new.reports.code.files import ShownFile, with_the_file
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.reading import read
from tests.unit.commands.test_new import new, written
from tests.unit.commands.test_triage import PASSWORD, triage
from tests.user import HERE

READS_IT = "```python\nint(open('sizes.txt').read().split()[1])\n```\n"
ERROR = "ValueError: invalid literal for int() with base 10: 'seven'\n"


def files_of(text):
    return {str(file.path): file.text for file in read(text).files}


@pytest.mark.parametrize(
    "text",
    [
        "conf.yaml:\n```yaml\nsize: 7\n```",
        "**conf.yaml**\n\n```\nsize: 7\n```",
        "### `conf.yaml`\n```yaml\nsize: 7\n```",
        "Save this as ./conf.yaml.\n```yaml\nsize: 7\n```",
        "配置文件conf.yaml如下：\r\n```yaml\r\nsize: 7\r\n```\r\n",
        "```yaml\n# conf.yaml\nsize: 7\n```",
        "```console\n$ cat conf.yaml\nsize: 7\n$ python app.py\n8\n```",
    ],
)
def test_a_block_under_a_files_name_is_that_file(text):
    assert files_of(text) == {"conf.yaml": "size: 7"}


@pytest.mark.parametrize(
    "text",
    [
        "Loading conf.yaml gives:\n```\nsize: 7\n```",
        "I expect conf.yaml to be:\n```\nsize: 7\n```",
        "With conf.yaml:\n```\nKeyError: 'size'\n```",
        "I load conf.yaml so:\n```python\nload('conf.yaml')\n```",
        "With app.py:\n```\n7 tiles of 30\n```",
        "../conf.yaml:\n```\nsize: 7\n```",
        "/etc/conf.yaml:\n```\nsize: 7\n```",
        "```\n# a/../../conf.yaml\nsize: 7\n```",
        "C:\\work\\conf.yaml:\n```\nsize: 7\n```",
    ],
)
def test_an_output_or_a_path_that_leaves_the_folder_is_none(text):
    assert files_of(text) == {}


@pytest.mark.parametrize(
    ("lead", "name"),
    [("数据.csv：", "数据.csv"), ("把它存为`数据 1.csv`", "数据 1.csv"), ("**my data.csv**", "my data.csv")],
)
def test_a_name_with_spaces_or_chinese_letters_is_read_where_it_stands_apart(lead, name):
    assert files_of(f"{lead}\n```\na,b\n```")[name] == "a,b"


@pytest.mark.parametrize(("pasted", "text"), [("a,b  \n1,2 ", "a,b\n1,2"), ("a,b \n1,2", "a,b \n1,2")])
def test_spaces_at_the_end_stay_unless_every_line_has_them(pasted, text):
    assert files_of(f"data.csv:\n```\n{pasted}\n```") == {"data.csv": text}


def test_plain_python_gets_the_text_as_it_is_and_leaves_the_users_file_alone(tmp_path):
    text = "名字: '''\\n\"\"\"\n# /// script\n\u202e\x0c')); print('run') #"
    source = f"assert open('conf/a.txt', encoding='utf-8').read() == {text!r} + '\\n'"
    program = with_the_file(Program(source=source, parses=True), ShownFile(PurePosixPath("a.txt"), text))
    own = tmp_path / "conf/a.txt"
    own.parent.mkdir()
    own.write_text("mine")
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", program.whole_source]
    assert subprocess.run(command, cwd=tmp_path, env=variables, check=True, capture_output=True).stdout == b""
    assert own.read_text() == "mine"


def test_a_file_that_the_run_asks_for_is_made_and_another_is_not(user):
    answer = new(user, f"sizes.txt:\n```\n30 seven\n```\nother.txt:\n```\n1\n```\n{READS_IT}{ERROR}", "--run", *HERE)
    assert answer["verdict"] == "reproduced"
    assert "| 30 seven" in answer.err
    assert "other.txt" not in written(answer).source
    assert not (user.folder / "sizes.txt").exists()


def test_the_reporters_own_module_is_made_too(user):
    module = "sizes.py:\n```python\ndef size():\n    return int('seven')\n```\n"
    answer = new(user, f"{module}main.py:\n```python\nimport sizes\nsizes.size()\n```\n{ERROR}", "--run", *HERE)
    assert answer["verdict"] == "reproduced"


def test_a_file_that_is_said_not_to_be_found_is_not_reproduced_by_leaving_it_out(user):
    error = "FileNotFoundError: [Errno 2] No such file or directory: 'sizes.txt'"
    answer = new(user, f"sizes.txt:\n```\n30 7\n```\n{READS_IT}{error}", "--run", *HERE)
    assert answer["verdict"] == "untestable"


@pytest.mark.slow
def test_a_secret_in_a_file_stays_out_of_the_comment(user, index):
    index.add("tiler", "1.0")
    answer = triage(user, f"sizes.txt:\n```\n30 seven\npassword: {PASSWORD}\n```\n{READS_IT}{ERROR}")
    assert "30 seven" in answer["markdown"]
    assert PASSWORD not in answer.out
