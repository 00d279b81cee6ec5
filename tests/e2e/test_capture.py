"""`reproof capture` on small programs in plain Python. "zorvath" and 7391 stand for private data."""

import json
import subprocess
import sys

import pytest

from reproof.environments.context import Context
from reproof.execution.running import environment_for
from reproof.protocol.sites import digest_of
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from tests.user import HERE

SECRETS = ("zorvath", "7391")
MEAN_LENGTH = """
def mean_lengths(texts, limit):
    return [sum(map(len, text.split())) / len(text.split()) for text in texts]
"""
READING = """
import json
from lengths import mean_lengths
rows = json.load(open("data/zorvath.json"))
def work():
    for start in range(0, len(rows), 20):
        mean_lengths(rows[start : start + 20], limit=7391001)
"""


def capture(user, *words, python=sys.executable, script="run.py"):
    return user("capture", "bug", "--json", *words, "--", python, script, stdin=subprocess.DEVNULL)


def repro_of(user, answer):
    """The file's text, which has no secret and reproduces the bug without the data."""
    assert answer["verdict"] == "reproduced", answer
    text = (user.folder / "repros/bug.py").read_text()
    assert not [secret for secret in (*SECRETS, str(user.folder)) if secret in text.lower()], text
    return text


def verdict_after(user, file, old, new, *flags):
    path = user.folder / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return user.run("bug", *(flags or HERE))["verdict"]


@pytest.fixture
def texts(user):
    rows = [f"Zorvath {number}" for number in range(2000)]
    rows[1777] = ""
    user.write("data/zorvath.json", json.dumps(rows))
    user.write("lengths.py", MEAN_LENGTH)
    return user


def test_the_one_odd_input_is_kept_and_the_fix_is_seen(texts):
    texts.write("run.py", READING + "work()")
    answer = capture(texts)
    repro_of(texts, answer)
    assert answer.code == 0
    assert answer["status"] == 1
    assert "an empty text" in answer["kept"]
    assert "ZeroDivisionError" in answer.err
    assert "reproof/guest" not in answer.err
    assert verdict_after(texts, "lengths.py", "/ len(text.split())", "/ (len(text) + 1)") == "absent"


@pytest.mark.slow
@pytest.mark.parametrize(
    "ending",
    [
        "import logging\ntry:\n    work()\nexcept Exception:\n    logging.exception('failed')",
        "import threading\nthreading.Thread(target=work).start()",
        "import multiprocessing\nmultiprocessing.get_context('fork').Process(target=work).start()",
        "import multiprocessing as mp\nif __name__ == '__main__':\n    mp.get_context('spawn').Pool(1).apply(work)",
        "try:\n    work()\nexcept Exception as error:\n    raise RuntimeError('zorvath') from error",
    ],
    ids=["logged", "thread", "fork", "spawn", "wrapped"],
)
def test_a_failure_counts_wherever_it_is(texts, ending):
    texts.write("run.py", READING + ending)
    answer = capture(texts)
    assert "mean_lengths(" in repro_of(texts, answer)
    assert answer["signature"]["raises"] == "ZeroDivisionError"


@pytest.mark.slow
def test_a_hidden_failure_is_found_by_its_signature(texts):
    texts.write("run.py", READING + "try:\n    work()\nexcept Exception:\n    pass")
    assert "did not fail" in capture(texts)["reason"]
    repro_of(texts, capture(texts, "--raises", "ZeroDivisionError"))


@pytest.mark.slow
def test_the_fewest_earlier_calls_are_kept(user):
    user.write(
        "table.py",
        """
        class Scaler:
            table = None
            def note(self, text):
                self.last = text
            def scale(self, values):
                if self.table is None:
                    self.table = [2.0] * len(values)
                return [value * self.table[index] for index, value in enumerate(values)]
        """,
    )
    user.write(
        "run.py",
        """
        from table import Scaler
        scaler = Scaler()
        for length in [30, 20, 25, 40]:
            scaler.note("zorvath")
            scaler.scale([7391.25] * length)
        """,
    )
    text = repro_of(user, capture(user))
    assert text.count(".scale(") == 2
    assert ".note(" not in text
    assert verdict_after(user, "table.py", "if self.table is None", "if True") == "absent"


@pytest.mark.slow
def test_the_cause_stays_where_another_call_fails_on_its_result(user):
    user.write("model.py", "class Model:\n    def predict(self, rows):\n        return rows[1:]\n")
    user.write("loss.py", "def loss(got, wanted):\n    return [got[index] for index in range(len(wanted))]\n")
    user.write(
        "run.py",
        """
        from loss import loss
        from model import Model
        model = Model()
        rows = [7391.25] * 30
        predicted = model.predict(rows)
        print(loss(predicted, rows))
        """,
    )
    repro_of(user, capture(user))
    assert verdict_after(user, "model.py", "rows[1:]", "rows") == "absent"


@pytest.mark.slow
def test_a_line_that_replaces_its_own_argument_gets_what_it_got_then(user):
    user.write("steps.py", "def clean(texts):\n    return [len(text) * 0 for text in texts]\n")
    user.write("stats.py", "def shares(counts):\n    return [1 / count for count in counts]\n")
    user.write("run.py", "import stats, steps\nrows = ['Zorvath'] * 30\nrows = steps.clean(rows)\nstats.shares(rows)")
    repro_of(user, capture(user))
    assert verdict_after(user, "steps.py", " * 0", "") == "absent"


@pytest.mark.slow
def test_the_odd_example_of_a_batch_is_found(user):
    user.write("batches.py", "def collate(rows):\n    return [row['text'].split()[0] for row in rows]\n")
    rows = "[{'text': '' if number == 77 else 'Zorvath', 'zorvath': 739125} for number in range(99)]"
    user.write("run.py", f"import batches\nrows = {rows}\nbatches.collate(rows)")
    assert repro_of(user, capture(user)).count('"text":') == 1


@pytest.mark.slow
def test_a_project_under_src_is_found_and_can_be_exported(user):
    user.write("src/shares.py", "def inverses(values):\n    return [1 / value for value in values]\n")
    user.write("src/run.py", "import shares\nvalues = [7391.5] * 20 + [0.0]\nshares.inverses(values)")
    assert "= [0.0]" in repro_of(user, capture(user, script="src/run.py"))
    assert user("export", "bug", "-o", "out.py").code == 0
    assert "1 / value" in (user.folder / "out.py").read_text()


@pytest.mark.slow
def test_state_in_a_module_counts_too(user):
    user.write("sizes.py", "SEEN = []\ndef last(row):\n    SEEN.append(len(row))\n    return row[SEEN[0] - 1]\n")
    user.write("run.py", "import sizes\nfor length in (30, 40, 20):\n    row = [7391.5] * length\n    sizes.last(row)")
    assert repro_of(user, capture(user)).count("last(") == 2


@pytest.mark.slow
def test_a_private_word_in_the_message_stays_out_and_the_signature_still_fits(user):
    user.write("labels.py", "def encode(name):\n    raise ValueError(f'there is no label {name} in this set')\n")
    user.write("run.py", "import labels\nlabels.encode('Zorvath Dental')")
    repro_of(user, capture(user))
    match = capture_signature(user).match
    assert user.run("run.py", *HERE, "--raises", "ValueError", "--match", match)["verdict"] == "reproduced"


def capture_signature(user):
    (signature,) = resolve(user.folder / "repros/bug.py").bug.signatures
    return signature


@pytest.mark.slow
def test_a_large_value_becomes_the_first_that_fails(user):
    user.write("ids.py", "TABLE = [0] * 5000\ndef look_up(ids):\n    return [TABLE[id] for id in ids]\n")
    user.write("run.py", "import ids\nbatch = [3] * 20 + [739125]\nids.look_up(batch)")
    assert "= [5000]\n" in repro_of(user, capture(user))


@pytest.mark.slow
def test_a_script_that_cannot_be_imported_has_its_class_copied(user):
    user.write(
        "run.py",
        """
        import math
        class Roots:
            '''For Zorvath.'''
            def of(self, values):
                print("zorvath")  # 7391
                return list(map(math.sqrt, values))
        Roots().of([7391.25] * 20 + [-7391.25])
        """,
    )
    assert "class Roots:" in repro_of(user, capture(user))


@pytest.mark.slow
def test_with_a_package_none_of_the_users_code_is_there(user):
    user.write("zorvath.py", "from packaging.version import parse\ndef newest(name):\n    return parse(name)\n")
    user.write("run.py", "import zorvath\nzorvath.newest('Zorvath 7391')")
    text = repro_of(user, capture(user, "--package", "packaging"))
    assert "from packaging.version import parse" in text
    assert '"packaging==' in text


@pytest.mark.slow
def test_a_bug_that_needs_the_real_values_gives_a_draft_until_they_are_kept(user):
    user.write("check.py", "def check(values):\n    return 1 / (int(sum(values)) % 1000 - 820)\n")
    user.write("run.py", "import check\ncheck.check([7391.0] * 20)")
    answer = capture(user)
    draft = user.folder / "repros/bug.py"
    assert answer.code == 125
    assert answer["cause"] == "not-replayed"
    assert "--keep-values" in answer["reason"]
    assert answer["tried"]
    assert "draft = true" in draft.read_text()
    assert "7391" not in draft.read_text()
    draft.unlink()
    repro_of(user, capture(user, "--keep-values"))
    assert (user.folder / "repros/bug.values").stat().st_mode & 0o077 == 0
    assert user.run("bug", *HERE)["verdict"] == "reproduced"


@pytest.mark.slow
def test_a_replay_cannot_read_the_data_by_its_whole_path(user):
    data = user.write("data/zorvath.txt", "x")
    user.write("reading.py", f"def load():\n    return int(open({str(data)!r}).read())\n")
    user.write("run.py", "import reading\nreading.load()")
    answer = capture(user)
    assert answer["call"] != "load()" or answer["verdict"] == "untestable"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("print('fine')", "did not fail"),
        ("import os\nos.kill(os.getpid(), 9)", "killed by SIGKILL"),
        ("import os, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nos.abort()", "native code (SIGABRT)"),
        ("raise SystemExit(3)", "exited with 3"),
    ],
    ids=["passes", "killed", "crashes", "exits"],
)
def test_a_run_without_an_exception_says_what_happened(user, code, words):
    user.write("run.py", code)
    answer = capture(user)
    assert words in answer["reason"]
    assert answer.code == 125
    assert not (user.folder / "repros").exists()


@pytest.mark.slow
def test_the_pins_are_blamed_only_until_the_projects_code_changes(user, index):
    index.add("lib", "1.0", "def share(total, parts): return total / parts")
    user.write("shares.py", "import lib\ndef equal(parts):\n    lib.share(1, parts) if parts >= 0 else lib.other()")
    digest = digest_of((user.folder / "shares.py").read_bytes())
    header = f"""
        dependencies = ["lib==1.0"]
        [tool.reproof]
        seen-in = {{ "shares.py" = "{digest}" }}
        signature = {{ raises = "ZeroDivisionError" }}
    """
    user.write("repros/bug.py", "import shares\nshares.equal(2)", header)
    assert user.run("bug")["verdict"] == "untestable"
    assert verdict_after(user, "shares.py", "import lib", "import lib\n# a comment", "--json") == "untestable"
    assert verdict_after(user, "shares.py", "(1, parts)", "(1, parts or 1)", "--json") == "absent"
    user.write("repros/bug.py", "import shares\nif not shares:\n    shares.equal(2)", header)
    assert user.run("bug")["verdict"] == "untestable"


def test_mistakes_are_refused_before_anything_runs(user):
    assert user("capture", "bug", "--", "no-such-program").is_refusal("no such program")
    assert user("capture", "bug").is_refusal("after `--`")
    user.write("repros/bug.py", "mine")
    assert user("capture", "bug", "--", sys.executable, "-V").is_refusal("already exists")


@pytest.mark.frameworks
def test_tensors_keep_their_form_and_a_needless_setting_goes(online_user):
    user = online_user
    user.write(
        "model.py",
        """
        import torch
        class Positions(torch.nn.Module):
            table = None
            def forward(self, x):
                if self.table is None:
                    self.table = torch.arange(x.shape[1])
                return x * self.table[: x.shape[1]]
        """,
    )
    user.write(
        "run.py",
        """
        import torch
        from model import Positions
        model = Positions()
        for length in [40] * 50 + [30, 60]:
            x = torch.full((length, 8), 7391.25).T.requires_grad_()
            with torch.autocast("cpu"):
                model(x)
        """,
    )
    experiment = resolve(user.folder / "run.py", Overrides(python="3.11", requirements=("torch==2.13.0",)))
    with environment_for(experiment, Context.default()) as environment:
        text = repro_of(user, capture(user, python=environment.executable))
        flags = ("--interpreter", environment.executable)
        assert text.count(".permute(1, 0).requires_grad_()") == 2
        assert "autocast" not in text
        assert verdict_after(user, "model.py", "if self.table is None", "if True", *flags) == "absent"
