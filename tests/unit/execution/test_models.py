"""Models are downloaded once, no script changes those of another, and a run gets the hub's settings without secrets."""

import hashlib
import http.server
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from reproof.execution.models.settings import hub_folders
from tests.unit.execution.hosts import WITHOUT, judge_on, state_of
from tests.user import HERE

COMMIT = "1" * 40
WEIGHTS = b"weights"
# It fills the cache as huggingface_hub does, which would take a second to import in each run.
LOAD = f"""
import os, pathlib, urllib.request
model = pathlib.Path(os.environ["HF_HUB_CACHE"], "models--org--" + "tiny")
file = model / "snapshots/{COMMIT}/model.bin"
def download(change=b""):
    answer = urllib.request.urlopen(os.environ["HF_ENDPOINT"] + "/org/" + "tiny/resolve/main/model.bin")
    for folder in (model / "blobs", model / "refs", file.parent):
        folder.mkdir(parents=True, exist_ok=True)
    (model / "blobs" / answer.headers["ETag"]).write_bytes(answer.read() + change)
    (model / "refs/main").write_text("{COMMIT}")
    file.unlink(missing_ok=True)
    file.symlink_to("../../blobs/" + answer.headers["ETag"])
"""
TELL = "raise ValueError(file.exists() and (model / 'refs/main').exists() and file.read_text())"
CHECKPOINT = """
import os, pathlib, urllib.request
file = pathlib.Path(os.environ["TORCH_HOME"], "hub/checkpoints/{name}")
was_there = file.exists()
if {connects}:
    urllib.request.urlopen(os.environ["HF_ENDPOINT"])
file.parent.mkdir(parents=True, exist_ok=True)
file.write_text("weights")
raise ValueError(was_there)
"""


class Hub(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("ETag", hashlib.sha256(WEIGHTS).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(WEIGHTS)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(WEIGHTS)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(user):
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        user.variables["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        yield
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("host", ["overlays", "landlock", "guard"])
def test_one_scripts_download_serves_another_and_its_changes_do_not(user, hub, host):
    user.variables["REPROOF_CACHE_DIR"] = str(user.folder / ".cache")
    judge_on(host, user, LOAD + "download()")
    change = "download(b' changed')\nfile.with_name('added.json').touch()\n"
    assert judge_on(host, user, LOAD + change + TELL)["failure"]["message"] == "weights changed"
    check = "assert os.listdir(file.parent) == ['model.bin']\n"
    assert judge_on(host, user, LOAD + check + TELL)["failure"]["message"] == "weights"


def test_a_file_that_is_not_the_hubs_reaches_no_other_run(user, hub):
    user.judge(LOAD + "download(b' changed')")
    assert user.judge(LOAD + TELL)["failure"]["message"] == "False"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "connects", "for_itself", "for_another"),
    [
        (f"net-{hashlib.sha256(WEIGHTS).hexdigest()[:8]}.pth", True, "True", "True"),
        ("net-00000000.pth", True, "True", "False"),
        ("features.pt", False, "False", "False"),
    ],
)
def test_a_download_that_nobody_vouches_for_serves_only_its_own_repro(
    user, hub, name, connects, for_itself, for_another
):
    body = CHECKPOINT.format(name=name, connects=connects)
    user.judge(body)
    assert user.judge(body)["failure"]["message"] == for_itself
    assert user.judge(f"{body}# another")["failure"]["message"] == for_another


def test_a_named_model_is_copied_from_the_users_cache_with_what_its_links_lead_to(user):
    """From huggingface_hub 2.8 on, a model's blobs are links into a store of the whole cache."""
    theirs = user.folder.with_name("hub")
    content = user.write(theirs / "blobs/ab/abcd", "theirs")
    user.write(theirs / "models--org--tiny/refs/main", COMMIT)
    user.write(theirs / f"models--org--large/snapshots/{COMMIT}/model.bin")
    links = {"blobs/etag": "../../blobs/ab/abcd", f"snapshots/{COMMIT}/model.bin": "../../blobs/etag"}
    for name, target in links.items():
        (theirs / "models--org--tiny" / name).parent.mkdir(parents=True)
        (theirs / "models--org--tiny" / name).symlink_to(target)
    user.variables["HF_HOME"] = str(theirs.parent)
    answer = user.judge(f"{LOAD}open(file, 'a').write('!')  # org/tiny\n{TELL}")
    assert answer["failure"]["message"] == "theirs!"
    assert content.read_text() == "theirs"
    copies = Path(user.variables["REPROOF_CACHE_DIR"]).glob("*/models/huggingface/*")
    assert [path.name for path in copies] == ["models--org--tiny"]


def test_settings_pass_and_secrets_do_not(user):
    settings = {"HF_HUB_OFFLINE": "1", "CXX": "clang++", "NCCL_DEBUG": "INFO", "HF_HUB_ETAG_TIMEOUT": "5"}
    user.variables |= settings | dict.fromkeys(["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH"], "hunter2")
    user.variables |= {"HF_ENDPOINT": "http://me:hunter2@127.0.0.1:9/hub", "https_proxy": "me:x@hunter2@127.0.0.1:9"}
    seen_by_the_run = user.outside / "variables"
    body = f"import os\nopen({str(seen_by_the_run)!r}, 'w').write(str(dict(os.environ)))\nraise OSError('407')"
    answer = user.judge(body)
    settings |= {"HF_ENDPOINT": "http://127.0.0.1:9/hub", "https_proxy": "127.0.0.1:9"}
    for name, value in settings.items():
        assert f"{name!r}: {value!r}" in seen_by_the_run.read_text()
    assert "hunter2" not in seen_by_the_run.read_text()
    assert "a run gets https_proxy without its password; add --pass-env https_proxy" in answer["notes"]
    user.run("bug.py", *HERE, "--pass-env", "https_proxy")
    assert "x@hunter2" in seen_by_the_run.read_text()


@pytest.mark.parametrize(
    ("text", "is_shared"),
    [("os.environ['HF_HOME'] = 'x'", False), ("HF_HOME=", False), ("print(os.environ['HF_HOME'] == 'x')", True)],
)
def test_a_repro_that_sets_a_cache_keeps_it(text, is_shared):
    assert ("HF_HUB_CACHE" in hub_folders({}, text)) == is_shared


@pytest.mark.parametrize(
    ("release", "is_set"), [("3.5.1", True), ("4.21.3", True), ("4.22.0", False), ("5.1.0", False)]
)
def test_only_old_releases_get_the_variable_that_new_ones_warn_about(release, is_set):
    assert ("TRANSFORMERS_CACHE" in hub_folders({"transformers": release}, "")) == is_set


# It gives a downloaded file to the blob store as huggingface_hub does after a download through Xet.
WITH_THE_LIBRARY = """
import os, pathlib
from huggingface_hub import constants, hf_hub_download, scan_cache_dir
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store
def download(name):
    file = pathlib.Path(hf_hub_download(name, "model.bin"))
    blob = os.path.normpath(file.parent / file.readlink())
    store = {"cache_dir": constants.HF_HUB_CACHE, "expected_size": 7}
    assert publish_blob_to_shared_store(blob_path=blob, xet_hash="a" * 64, **store)
def read(name):
    return open(hf_hub_download(name, "model.bin", local_files_only=True)).read()
"""


@pytest.mark.slow
@pytest.mark.parametrize("host", WITHOUT)
def test_the_librarys_own_blob_store_leaves_no_dangling_links(user, hub, host):
    theirs = user.folder.with_name("hub")
    user.variables["HF_HUB_CACHE"] = str(theirs)
    subprocess.run([sys.executable, "-c", f"{WITH_THE_LIBRARY}download('org/mine')"], env=user.variables, check=True)
    before = state_of(theirs)
    first = judge_on(host, user, f"{WITH_THE_LIBRARY}download('org/new')\nraise ValueError(read('org/mine'))")
    assert first["failure"]["message"] == "weights"
    delete = f"scan_cache_dir().delete_revisions('{COMMIT}').execute()\nraise ValueError('deleted')"
    assert judge_on(host, user, WITH_THE_LIBRARY + delete)["failure"]["message"] == "deleted"
    second = judge_on(host, user, f"{WITH_THE_LIBRARY}raise ValueError(read('org/' + 'new') + read('org/' + 'mine'))")
    assert second["failure"]["message"] == "weightsweights"
    assert state_of(theirs) == before
