"""The three founding reports on the real frameworks, through their nox sessions."""

import json
import os

import pytest

from tests.e2e.test_wine import needs_wine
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
    assert "/site-packages/" in result["failure"]["frames"][-1] or "mu != None" in result["failure"]["frames"][-1]
    assert {(test["bug"], test["status"]) for test in result["tests"]} == {(True, "failed"), (False, "passed")}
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
    assert {test["status"] for test in result["tests"]} == {"passed"}


@pytest.fixture
def fixed_vae(online_user):
    """A checkout that holds diffsynth 2.0.5's VAE, taken from the installed release."""
    reader = (
        "import importlib.metadata as m\nraise ValueError(m.distribution('diffsynth').locate_file({!r}).read_text())"
    )
    header = 'dependencies = ["diffsynth==2.0.5"]\n[tool.reproof]\nno-deps = ["diffsynth"]'
    source = online_user.run(online_user.write("read.py", reader.format(VAE), header))["failure"]["message"]
    return online_user.write(f"tree/{VAE}"), source


def test_the_tempting_wrong_fix_is_not_absent(online_user, fixed_vae):
    path, source = fixed_vae
    restart = "            self._enc_conv_idx = [0]\n"
    assert restart in source
    path.write_text(source.replace(restart, "            self.clear_cache()\n"))
    answer = online_user.run("wan_vae", "--checkout", "tree")
    assert (answer["verdict"], answer["failure"]["type"]) == ("different", "AssertionError")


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
    assert [(each["property"], len(each["steps"])) for each in answer["findings"]] == [(broken, steps)], answer


def test_the_tile_bug_is_reproduced(online_user):
    assert session(online_user, "wan_vae_tiles")["verdict"] == "reproduced"


@needs_wine
@pytest.mark.parametrize(
    ("words", "verdict"),
    [("", "reproduced"), ("--env recent", "reproduced"), ("--env recent --with numpy==2.0.2", "absent")],
)
def test_on_windows_nothing_is_simulated(online_user, words, verdict):
    result = session(online_user, f"paddlerec_int32_feed --platform windows --expect {verdict} {words}")
    assert (result["environment"]["platform"], result["environment"]["simulated"]) == ("windows", [])
    assert verdict == "absent" or FEED in result["failure"]["message"]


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
    answer = online_user("run", *(f"--find-links={each}" for each in links), "bug.py", module="uv")
    assert (answer.code, message in answer.out, " passed" in answer.out) == (1, True, True), answer
