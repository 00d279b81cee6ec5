"""The GitHub actions and their example workflows, with the real `gh` and a loopback stand-in for GitHub."""

import re
import runpy
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest
import yaml

from tests.github import BOT, ISSUE, REPOSITORY, TOKEN, Api, Runner, read_yaml
from tests.packages import commit, git
from tests.unit.commands.test_triage import BAD, GOOD, publish, report
from tests.user import ROOT

ACTIONS = [ROOT / "action.yml", *sorted(ROOT.glob("action/*/action.yml"))]
poster = SimpleNamespace(**runpy.run_path(str(ROOT / "action/comment/post_comment.py")))


@pytest.fixture
def api(tmp_path, monkeypatch):
    served = Api()
    for name, value in served.variables(tmp_path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    yield served
    served.close()


def post(text):
    """Gives the seconds that it would have waited."""
    waits = []
    poster.post(ISSUE, text, BOT, waits.append)
    return waits


def ours(api):
    return [comment["body"].partition("\n")[2] for comment in api.comments if poster.is_ours(comment, BOT)]


def event(title, body):
    address = f"https://github.invalid/{REPOSITORY}/issues/{ISSUE}"
    return {"issue": {"number": ISSUE, "html_url": address, "title": title, "body": body}}


@pytest.mark.gh
def test_one_comment_is_kept_up_to_date_among_many_pages(api):
    api.add("someone", f"{poster.MARK}\nnot the bot's")
    api.add(None, f"{poster.MARK}\nof a deleted account")
    api.add(BOT, "of another workflow")
    for _ in range(230):
        api.add("someone", "me too")
    before = [dict(comment) for comment in api.comments]
    post("first")
    post("第二")
    assert ours(api) == ["第二"]
    assert api.comments[:-1] == before
    api.requests.clear()
    post("第二")
    assert api.requests == ["GET"] * 3


@pytest.mark.gh
def test_a_comment_that_is_deleted_in_mid_run_is_posted_anew(api):
    post("first")
    api.before_write = api.comments.clear
    post("second")
    assert api.requests[-2:] == ["PATCH", "POST"]
    assert ours(api) == ["second"]


@pytest.mark.gh
def test_a_comment_past_the_size_limit_gives_way_to_a_pointer(api):
    longest = "x" * (65_536 - len(poster.MARK) - 1)
    post(longest)
    assert ours(api) == [longest]
    post(longest + "x")
    assert ours(api) == [poster.TOO_LONG]


@pytest.mark.gh
def test_each_kind_of_rate_limit_is_waited_out(api):
    reset = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) - 5}
    secondary = "You have exceeded a secondary rate limit."
    api.refusals = [(403, {}, secondary), (429, {}, ""), (403, {"retry-after": 7}, secondary), (403, reset, "")]
    assert post("text") == [60, 120, 7, 1]
    assert ours(api) == ["text"]


@pytest.mark.gh
@pytest.mark.parametrize(
    ("refusals", "tries"),
    [
        ([(403, {}, "Resource not accessible by integration")], 1),
        ([(403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 2**40}, "API rate limit exceeded")], 1),
        ([(429, {"retry-after": 1}, "")] * 9, 5),
    ],
    ids=["no permission", "a distant reset", "an endless limit"],
)
def test_it_gives_up_where_waiting_cannot_help(api, refusals, tries):
    api.refusals = list(refusals)
    with pytest.raises(poster.Refused, match="GitHub answered 4"):
        post("text")
    assert api.requests.count("POST") == tries


@pytest.mark.gh
def test_a_lost_reply_does_not_give_two_comments(api):
    api.loses_a_reply = True
    post("text")
    assert ours(api) == ["text"]


@pytest.mark.gh
def test_the_triage_workflow_asks_and_then_answers_in_one_comment(user, index, api):
    publish(index, BAD, BAD)
    commit(user.folder, "Start", {"pyproject.toml": '[project]\nname = "tiler"\n'})
    runner = Runner(user, api)
    title = 'It fails "$(touch ran)" `touch ran`; touch ran'
    assert runner.run("triage.yml", event(title, None)) == 0, runner.log
    assert "reproof capture issue_12 --package tiler" in ours(api)[0]

    assert runner.run("triage.yml", event(title, report().replace("\n", "\r\n"))) == 0, runner.log
    (comment,) = ours(api)
    assert comment.startswith("### Reproduced, and still in the newest release")
    assert not (user.folder / "ran").exists()


def test_the_job_that_runs_the_report_has_no_token_and_no_secret():
    workflow = read_yaml(ROOT / "examples/triage.yml")
    job = workflow["jobs"]["reproduce"]
    assert workflow["permissions"] == {}
    assert "permissions" not in job
    assert job["steps"][0]["with"]["persist-credentials"] is False
    assert not re.search(r"secrets\.|github\.token", yaml.dump([job, read_yaml(ACTIONS[0])["runs"]]))


@pytest.mark.parametrize("action", ACTIONS, ids=lambda path: path.parent.name)
def test_nothing_is_pasted_into_a_script(action):
    scripts = [step["run"] for step in read_yaml(action)["runs"]["steps"] if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


@pytest.mark.actionlint
def test_the_examples_and_the_actions_steps_are_valid(tmp_path):
    """actionlint checks an action only through a workflow. So the examples use local copies, and the steps get one."""
    git(tmp_path, "init")
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    for example in ROOT.glob("examples/*.yml"):
        (workflows / example.name).write_text(re.sub(r"OWNER/reproof/?(.*)@COMMIT", r"./\1", example.read_text()))
    for number, path in enumerate(ACTIONS):
        copy = tmp_path / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
        action = read_yaml(path)
        trigger = {"workflow_call": {"inputs": {name: {"type": "string"} for name in action["inputs"]}}}
        job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
        (workflows / f"steps{number}.yml").write_text(yaml.dump({"on": trigger, "jobs": {"steps": job}}))
    checked = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


@pytest.mark.slow
def test_the_verify_workflow_tries_each_new_test_without_the_fix(user, api):
    old_test = "import tiler\n\n\ndef test_old():\n    assert tiler.cut\n"
    project = {"pyproject.toml": '[project]\nname = "tiler"\nversion = "1"\n', "tiler/__init__.py": BAD}
    commit(user.folder, "Start", project | {"tests/test_cut.py": old_test, "tests/test_same.py": old_test + "# 1\n"})
    git(user.folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(user.folder, "mv", "tests/test_same.py", "tests/test_moved.py")
    new_tests = (
        "class TestCut:\n    def test_any(self):\n        tiler.cut(30)\ndef test_idle():\n    repr(tiler.cut)\n"
    )
    commit(user.folder, "Fix", {"tiler/__init__.py": GOOD, "tests/test_cut.py": old_test + new_tests})

    runner = Runner(user, api)
    assert runner.run("verify.yml", {}) == 0, runner.log
    rows = re.findall(r"(?m)^\| `(.*?)` \| (.*?) \|", runner.file("GITHUB_STEP_SUMMARY"))
    assert rows == [
        ("tests/test_cut.py::TestCut::test_any", "verified"),
        ("tests/test_cut.py::test_idle", "**not verified**"),
    ]
    assert api.requests == []

    git(user.folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    commit(user.folder, "No fix", {"tests/test_more.py": "import tiler\ndef test_zero():\n    assert tiler.cut(0)\n"})
    assert runner.run("verify.yml", {}) == 1
