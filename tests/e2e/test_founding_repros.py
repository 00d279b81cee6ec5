"""The three founding reports on the real frameworks, through their nox sessions."""

import json
import os
import re

import pytest

from tests.user import ROOT

pytestmark = pytest.mark.frameworks
VAE = "diffsynth/models/wan_video_vae.py"
FEED = "The data type of fed Variable 'label' must be 'int64', but received 'int32'"


def session(user, words):
    name, *arguments = words.split()
    answer = user("-s", name, "--", "--json", *arguments, module="nox", cwd=ROOT)
    assert answer.code == 0, answer
    return json.loads(answer.out)


@pytest.mark.parametrize(
    ("words", "message", "simulated"),
    [
        ("wan_vae --device cpu", "Expected size 384 but got size 96 for tensor number 1", True),
        ("fastspeech2_vae", "fill_constant(): argument (position 6) must be float, but got NoneType", False),
        ("fastspeech2_vae --env recent", "__ne__(): argument (position 1) must be int, float, bool or Tensor", False),
        ("paddlerec_int32_feed", FEED, True),
        ("paddlerec_int32_feed --env recent", FEED, True),
    ],
)
def test_reproduced(online_user, words, message, simulated):
    result = session(online_user, words)
    assert result["verdict"] == "reproduced"
    assert message in result["failure"]["message"]
    # The framework raises the error: in its Python code, or in compiled code that `!=` calls.
    assert re.search("/site-packages/|mu != None", result["failure"]["frames"][-1])
    assert {test["status"] for test in result["tests"] if test["bug"]} == {"failed"}
    assert {test["status"] for test in result["tests"] if not test["bug"]} == {"passed"}
    assert bool(result["environment"]["simulated"]) == simulated


@pytest.mark.parametrize(
    "words",
    [
        "wan_vae --with diffsynth==2.0.5",
        "fastspeech2_vae --env recent --with paddlepaddle==3.3.1",
        "paddlerec_int32_feed --env recent --with numpy==2.0.2",
    ],
)
def test_absent(online_user, words):
    result = session(online_user, f"{words} --expect absent")
    assert result["verdict"] == "absent"
    assert {test["status"] for test in result["tests"]} == {"passed"}


@pytest.fixture
def fixed_vae_source(online_user):
    """The text of diffsynth 2.0.5's VAE. A script that runs in its environment hands it over as an error's message."""
    header = 'dependencies = ["diffsynth==2.0.5"]\n[tool.reproof]\nno-deps = ["diffsynth"]'
    reader = f"""
        from importlib.metadata import distribution
        raise ValueError(distribution("diffsynth").locate_file({VAE!r}).read_text())
    """
    answer = online_user.run(online_user.write("read.py", reader, header))
    return answer["failure"]["message"]


def test_the_tempting_wrong_fix_is_not_absent(online_user, fixed_vae_source):
    restart_count = "            self._enc_conv_idx = [0]\n"
    assert restart_count in fixed_vae_source
    clearing_each_chunk = fixed_vae_source.replace(restart_count, "            self.clear_cache()\n")
    online_user.write(f"tree/{VAE}").write_text(clearing_each_chunk)
    answer = online_user.run("wan_vae", "--checkout", "tree")
    assert answer["verdict"] == "different"
    assert answer["failure"]["type"] == "AssertionError"


@pytest.mark.parametrize(
    ("words", "broken", "steps"),
    [
        ("wan_vae", "wrapper", 2),
        ("wan_vae_tiles", "batch", 1),
        ("fastspeech2_vae", "returns", 1),
        ("paddlerec_int32_feed", "returns", 1),
    ],
)
def test_the_campaign_finds_the_bug(online_user, words, broken, steps):
    answer = online_user("fuzz", words, "--json", "--out", "found")
    assert [finding["property"] for finding in answer["findings"]] == [broken], answer
    assert len(answer["findings"][0]["steps"]) == steps


def test_the_tile_bug_is_reproduced(online_user):
    assert session(online_user, "wan_vae_tiles")["verdict"] == "reproduced"


@pytest.mark.wine
@pytest.mark.parametrize(
    ("words", "verdict"),
    [("", "reproduced"), ("--env recent", "reproduced"), ("--env recent --with numpy==2.0.2", "absent")],
)
def test_on_windows_nothing_is_simulated(online_user, words, verdict):
    result = session(online_user, f"paddlerec_int32_feed --platform windows --expect {verdict} {words}")
    assert result["environment"]["platform"] == "windows"
    assert result["environment"]["simulated"] == []
    if verdict == "reproduced":
        assert FEED in result["failure"]["message"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("wan_vae", "Expected size 384 but got size 96"),
        ("fastspeech2_vae --env recent", "but got NoneType"),
        ("paddlerec_int32_feed --env recent", FEED),
    ],
)
def test_the_export_fails_with_the_bug_under_uv_alone(online_user, words, message):
    assert online_user("export", *words.split(), "-o", "bug.py").code == 0
    links = os.environ.get("PIP_FIND_LINKS", "").split()  # for a CPU build of torch, where there is one
    answer = online_user("run", *(f"--find-links={link}" for link in links), "bug.py", module="uv")
    assert answer.code == 1, answer
    assert message in answer.out
    assert " passed" in answer.out  # the controls
