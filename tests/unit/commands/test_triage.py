"""`reproof triage`, on a tiny package."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reproof.cli.markdown import code, fenced
from reproof.commands.publishing import without_paths
from reproof.commands.triage import stages
from reproof.commands.triage.narrowing import tag_of
from reproof.errors import Untestable
from reproof.execution.confinement.mirror import Mirror
from tests.packages import commit, git

GOOD = "def cut(width):\n    return width\n"
BAD = "def cut(width):\n    raise ValueError(f'cannot cut {width} into tiles')\n"
CODE = "import tiler\ntiler.cut(30)"
ERROR = "ValueError: cannot cut 30 into tiles"
PASSWORD = "Zq7xW2mK9pLv4Rt8"


def publish(index, *sources):
    """As the releases 1.0, 1.1 and so on."""
    for minor, source in enumerate(sources):
        index.add("tiler", f"1.{minor}", files={"tiler/__init__.py": source})


def report(code=CODE, version="1.1", error=ERROR):
    traceback = f'Traceback (most recent call last):\n  File "x.py", line 2, in <module>\n    tiler.cut(30)\n{error}'
    return f"Cutting fails\n\ntiler=={version}\n\n```python\n{code}\n```\n\n```\n{traceback}\n```\n"


def triage(user, text, *flags, package=("--package", "tiler")):
    return user("triage", user.write("12.md", text), *package, *flags, "--json")


def outside_code(markdown):
    """All that a reader sees of it as text or markup."""
    parts = []
    for token in MarkdownIt().parse(markdown):
        if token.type == "inline":
            parts += [child.content + str(child.attrs or "") for child in token.children if child.type != "code_inline"]
        elif token.type != "fence":
            parts.append(token.content)
    return "".join(parts)


@pytest.mark.slow
def test_a_fixed_bug_gets_its_window_its_lines_and_its_commit(user, index):
    publish(index, GOOD, BAD, BAD, GOOD, GOOD)
    project = {"pyproject.toml": '[project]\nname = "tiler"\nversion = "1"\n', ".gitignore": "repros\n*.md\n"}
    commit(user.folder, "Start", project | {"tiler/__init__.py": BAD})
    git(user.folder, "tag", "v1.2")
    commit(user.folder, "Add a comment", {"tiler/__init__.py": BAD + "# tiles\n"})
    fix = commit(user.folder, "Cut any width, for @someone", {"tiler/__init__.py": GOOD})
    commit(user.folder, "Add notes", {"notes.txt": ""})
    git(user.folder, "tag", "v1.3")

    answer = triage(user, report(), "--seconds", "9000", package=())
    assert answer.code == 0, answer
    assert answer["unfinished"] == []
    assert answer["verdict"] == "reproduced"
    assert answer["newest"] == "absent"
    assert answer["windows"] == [
        {"last_good": "1.0", "first_bad": "1.1", "last_bad": "1.2", "first_fixed": "1.3", "untested": []}
    ]
    assert answer["commit"] == fix
    assert "+    return width" in answer["diff"]
    comment = answer["markdown"]
    assert comment.startswith("### Reproduced, and already fixed\n")
    assert "**First fixed: `1.3`.**" in comment
    assert "@someone" not in outside_code(comment)

    # What the comment says to do gives the bug, in a folder that has nothing else.
    blocks = {token.info: token.content for token in MarkdownIt().parse(comment) if token.type == "fence"}
    elsewhere = replace(user, folder=user.folder.with_name("elsewhere"))
    elsewhere.write("repros/issue_12.py", blocks["python"])
    assert elsewhere(*blocks["sh"].split()[1:]).code == 0
    # The skill's way to prove a fix works on that repro.
    assert user("verify", "issue_12", "--checkout", ".", "--base", "v1.2", "--json")["verified"]


@pytest.mark.slow
def test_a_regression_that_is_still_there_is_not_fixed_by_a_yanked_release(user, index):
    publish(index, GOOD, BAD, BAD)
    index.add("tiler", "1.3", BAD, yanked=True)
    answer = triage(user, report(), "--seconds", "9000")
    assert answer["newest"] == "reproduced"
    assert answer["newest_version"] == "1.2"
    assert answer["change"] == {"bad": "1.1", "good": "1.0", "is_a_fix": False}
    assert answer["markdown"].startswith("### Reproduced, and still in the newest release\n")


@pytest.mark.slow
def test_a_newest_release_that_fails_in_another_way_is_not_called_fixed(user, index):
    publish(index, BAD, BAD, "")
    answer = triage(user, report(), "--seconds", "9000")
    assert answer["newest"] == "different"
    assert answer["unfinished"][0]["cause"] == "other-failure"
    assert "fixed" not in outside_code(answer["markdown"])
    assert "the failure may be intended" in answer["markdown"]


@pytest.mark.slow
def test_a_failure_that_the_report_does_not_show_is_not_called_the_reported_one(user, index):
    index.add("tiler", "1.1", BAD)
    answer = triage(user, f"It crashes with tiler==1.1\n```python\n{CODE}\n```", "--seconds", "9000")
    assert answer["verdict"] == "reproduced"
    assert "check that this is the bug" in answer["markdown"]


@pytest.mark.slow
def test_a_typing_mistake_is_not_called_a_bug(user, index):
    publish(index, GOOD, GOOD, GOOD)
    answer = triage(user, "It crashes with tiler==1.1\n```python\nimport tiler\ntiler.cut(widht=30)\n```")
    assert answer.code == 125
    assert answer["needs"] == ["signature"]
    assert "that may not be the bug" in answer["markdown"]


ON_A_DEVICE = """
def cut(width, device):
    if device != 'cpu':
        raise AssertionError('Torch not compiled with CUDA enabled')
    raise ValueError(f'cannot cut {width} into tiles')
"""


@pytest.mark.slow
def test_the_cpu_stands_in_for_a_gpu_only_where_it_gives_the_reports_own_error(user, index):
    index.add("tiler", "1.1", ON_A_DEVICE)
    script = "import tiler\ntiler.cut(30, 'cuda:0')"
    answer = triage(user, report(script))
    assert answer["verdict"] == "reproduced"
    assert "tiler.cut(30, 'cpu')" in answer["markdown"]

    answer = triage(user, report(script, error="ValueError: cannot cut 30 into warps"))
    assert answer["cause"] == "no-device"
    assert answer["needs"] == []
    assert "needs a GPU" in answer["markdown"]

    answer = triage(user, f"It crashes with tiler==1.1\n```python\n{script}\n```")
    assert answer.code == 125
    assert answer["cause"] == "no-device"


@pytest.mark.slow
def test_an_edge_is_taken_back_once_its_good_release_has_shown_the_bug(user, index, monkeypatch):
    publish(index, GOOD, BAD, GOOD, GOOD)
    real_explain = stages.explain

    def explain_after_bad_luck(*arguments, **keywords):
        found = real_explain(*arguments, **keywords)
        return replace(found, good=replace(found.bad, version=found.good.version))

    monkeypatch.setattr(stages, "explain", explain_after_bad_luck)
    answer = triage(user, report(), "--seconds", "9000")
    assert answer["windows"] == []
    assert answer["change"] is None
    assert answer["newest"] == "untestable"
    assert answer["seen_in"] == ["1.1", "1.2"]
    assert "fixed" not in outside_code(answer["markdown"])


def test_a_path_in_a_runs_private_folders_is_as_hidden_as_the_real_one(tmp_path):
    mirror = Mirror(Path(tempfile.gettempdir()).resolve() / "reproof-k2j4_9xa")
    text = f"cannot open {mirror.twin_of(tmp_path / 'a.yaml')} or {mirror.twin_of(Path.home() / 'b.yaml')}"
    assert without_paths(text, tmp_path) == "cannot open a.yaml or ~/b.yaml"


@pytest.mark.slow
def test_the_package_is_found_by_experiment_and_other_pins_give_way(user, index):
    index.add("tqdm", "1.0")
    index.add("tqdm", "2.0")
    index.add("toolz", "1.0", BAD)
    index.add("toolz", "1.1", GOOD)
    text = report("import tqdm, toolz\ntoolz.cut(30)").replace("tiler==1.1", "tqdm==1.0\ntoolz==1.0")
    assert triage(user, text, "--seconds", "9000", package=())["package"] == "toolz"

    index.add("toolz", "1.2", GOOD, requires=["tqdm>=2"])
    answer = triage(user, text, "--seconds", "9000", "--refresh", package=("--package", "toolz"))
    assert answer["repro"] == "issue_12_2"
    assert answer["newest_version"] == "1.2"
    assert answer["newest"] == "absent"
    assert "`tqdm` do not go with the newest release" in answer["markdown"]


@pytest.mark.slow
def test_when_the_time_is_up_it_gives_what_it_has(user, index, monkeypatch):
    publish(index, GOOD, BAD, BAD, GOOD, GOOD)
    real = time.monotonic

    def skip_a_day(filename):
        if filename.startswith("tiler-1.0"):
            monkeypatch.setattr(time, "monotonic", lambda: real() + 86400)

    index.before_download = skip_a_day
    answer = triage(user, report(), "--seconds", "9000")
    assert answer.code == 0, answer
    assert answer["newest"] == "absent"
    assert [(stage["stage"], stage["cause"]) for stage in answer["unfinished"]] == [("releases", "out-of-time")]
    assert answer["windows"][0]["first_fixed"] == "1.3"
    assert answer["windows"][0]["last_good"] is None
    assert "Seen so far in 2 releases, from `1.1` to `1.2`" in answer["markdown"]
    assert "First bad" not in answer["markdown"]
    assert "incomplete, as the time was up" in answer["markdown"]


def test_with_no_time_at_all_it_asks_the_reporter_for_nothing(user, index):
    publish(index, GOOD, BAD)
    answer = triage(user, report(), "--seconds", "0.000001")
    assert answer.code == 125
    assert answer["cause"] == "out-of-time"
    assert answer["needs"] == []


def test_nothing_is_downloaded_past_the_limit(user, index):
    publish(index, GOOD, BAD)
    answer = triage(user, report("import tiler\ntiler.cut(my_width)"), "--max-download", "0")
    assert answer["cause"] == "too-large"
    assert answer["needs"] == ["names"]


def test_a_report_with_no_code_gets_the_capture_line(user, index):
    publish(index, GOOD, BAD)
    answer = triage(user, "Training stops after an hour with tiler 1.1. Please help, @everyone!")
    assert answer.code == 125
    assert answer["needs"] == ["code", "signature"]
    assert answer["newest"] is None
    assert "reproof capture issue_12 --package tiler -- COMMAND" in answer["markdown"]


@pytest.mark.slow
def test_the_reports_text_stays_text_and_its_secrets_stay_out(user, index):
    publish(index, GOOD, BAD)
    markup = "@someone #1 <img src=x> [a](https://example.invalid) www.example.invalid </details>"
    script = f"import tiler\npassword = '{PASSWORD}'\nraise KeyError('` {markup} ' + password)  # {'`' * 4} {markup}"
    answer = triage(user, report(script).replace("\n```python", "\n``````python").replace("\n```\n\n", "\n``````\n\n"))
    assert answer["cause"] == "other-failure"
    assert answer["needs"] == ["step"]
    assert PASSWORD not in answer.out
    assert markup in answer["markdown"]
    assert not any(word in outside_code(answer["markdown"]) for word in markup.split()[:-1])


@pytest.mark.slow
def test_a_huge_repro_is_left_out_of_the_comment(user, index):
    publish(index, GOOD, GOOD)
    answer = triage(user, report(f"rows = '{'x ' * 15_000}'\n{CODE}"))
    assert "too long to show" in answer["markdown"]
    assert len(answer["markdown"]) < 2000


@settings(max_examples=100)
@given(st.lists(st.sampled_from(["`", "```", "`" * 300, "~~~", "\n", "\r", " ", "<b>", "@a", "\\"]), min_size=1))
def test_no_text_gets_out_of_a_span_or_a_block(pieces):
    text = "x" + "".join(pieces)
    markdown = f"- {code(text)}\n\n{fenced(text)}\n\nend"
    assert outside_code(markdown) == "end"
    assert "`" * 80 not in markdown


@pytest.mark.parametrize("tag", ["1.2", "v1.2.0", "V1.2", "my_lib-1.2.0", "my-lib/v1.2", "My.Lib@1.2", "release-1.2"])
def test_a_release_is_found_among_the_tags(tag):
    assert tag_of("1.2.0", "my-lib", ["other-1.2.0", "v1.2.0rc1", "v11.2.0", "latest", tag]) == tag


def test_a_missing_tag_is_no_guess():
    with pytest.raises(Untestable, match=r"no tag for 1\.2"):
        tag_of("1.2", "lib", ["other-1.2", "v1.2.1"])


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["https://example.invalid/issues/1"], "not an address"),
        (["nothing.md"], "no such file"),
        (["12.md", "--seconds", "0"], "--seconds"),
        (["12.md", "--git", "."], "git"),
        (["12.md", "--checkout", "."], "--checkout"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(user, words, why):
    user.write("12.md", report())
    assert user("triage", *words).is_refusal(why)
    assert not (user.folder / "repros").exists()
