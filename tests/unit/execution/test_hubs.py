"""What a run gets of the user's settings for hubs, proxies and compilers."""

import pytest

from reproof.execution.hubs import hub_variables
from tests.user import HERE

FETCH = """
import os, pathlib
model = pathlib.Path(os.environ["HF_HUB_CACHE"], "models--org--tiny", "blobs", "weights")
was_there = model.exists() and model.read_text()
model.parent.mkdir(parents=True, exist_ok=True)
model.write_text("downloaded")
raise ValueError(was_there)
"""


def test_a_model_is_downloaded_once_even_into_a_cache_inside_the_users_folder(user):
    user.variables["REPROOF_CACHE_DIR"] = str(user.folder / "cache")
    answer = user.judge(FETCH, "--match", "downloaded", "--repeat", "2")
    assert answer["repeats"] == ["different", "reproduced"]


def test_a_model_that_the_user_has_is_copied_and_theirs_stays_as_it_is(user):
    theirs = user.write("../hub/models--org--tiny/blobs/weights", "theirs")
    user.write("../hub/models--org--large/blobs/weights")
    user.variables["HF_HOME"] = str(user.outside)
    assert user.judge(FETCH + "# 'org/tiny'")["failure"]["message"] == theirs.read_text() == "theirs"
    assert [path.name for path in user.outside.glob("cache/*/models/*/*")] == ["models--org--tiny"]


def test_settings_pass_and_secrets_do_not(user):
    settings = {"HF_HUB_OFFLINE": "1", "CXX": "clang++", "NCCL_DEBUG": "INFO", "HF_HUB_ETAG_TIMEOUT": "5"}
    user.variables |= settings | dict.fromkeys(["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH"], "secret")
    user.variables |= {"HF_ENDPOINT": "http://me:secret@127.0.0.1:9/hub", "https_proxy": "me:se@cret@127.0.0.1:9"}
    answer = user.judge("import os\nraise OSError(f'407 {dict(os.environ)}')")
    seen = answer["failure"]["message"]
    settings |= {"HF_ENDPOINT": "http://127.0.0.1:9/hub", "https_proxy": "127.0.0.1:9"}
    assert all(f"{name!r}: {value!r}" in seen for name, value in settings.items()) and "cret" not in seen.replace(
        "secrets", ""
    )
    assert "a run gets https_proxy without its password; add --pass-env https_proxy" in answer["notes"]
    assert "se@cret" in user.run("bug.py", *HERE, "--pass-env", "https_proxy")["failure"]["message"]


@pytest.mark.parametrize(
    ("text", "is_shared"),
    [("os.environ['HF_HOME'] = 'x'", False), ("HF_HOME=", False), ("print(os.environ['HF_HOME'] == 'x')", True)],
)
def test_a_repro_that_sets_a_cache_keeps_it(tmp_path, text, is_shared):
    assert ("HF_HUB_CACHE" in hub_variables(tmp_path, {}, text)) == is_shared


@pytest.mark.parametrize(
    ("release", "is_set"), [("3.5.1", True), ("4.21.3", True), ("4.22.0", False), ("5.1.0", False)]
)
def test_only_old_releases_get_the_variable_that_new_ones_warn_about(tmp_path, release, is_set):
    assert ("TRANSFORMERS_CACHE" in hub_variables(tmp_path, {"transformers": release}, "")) == is_set
