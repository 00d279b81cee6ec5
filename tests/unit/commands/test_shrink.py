"""`reproof shrink`."""

import pytest

from tests.user import HERE

NOISE = "".join(f"noise_{n} = [{n}, 'é噪']\nprint(noise_{n})\n" for n in range(12))
ENCODER = """
def encode(shape):
    batch, channels, frames, height, width = shape
    if channels != 3 or min(height, width) < 8:
        raise ValueError("not a video")
    if frames > 4:
        raise RuntimeError(f"stale cache at {frames} frames")
"""


def shrink(user, body, *words, header=None, where=HERE):
    original = user.write("我的 bug.py", body, header)
    before = original.read_bytes()
    answer = user("shrink", original, "-o", "small.py", "--json", *where, *words)
    assert original.read_bytes() == before
    small = user.folder / "small.py"
    return answer, small.read_text("utf-8").rpartition("# ///\n")[2] if small.exists() else None


@pytest.mark.slow
def test_statements_blocks_and_shapes_go(user):
    user.write("vae.py", ENCODER)
    body = (
        f"import json, vae\n{NOISE}for _ in range(3):\n    if json:\n        vae.encode((1, 3, 121, 480, 832))\n{NOISE}"
    )
    answer, text = shrink(user, body)
    assert answer.code == 0
    assert answer["learned"]["raises"] == "RuntimeError"
    assert text == "import vae\n\nvae.encode((1, 3, 5, 8, 8))\n"
    assert user.run("small.py", *HERE)["verdict"] == "reproduced"


@pytest.mark.slow
def test_a_loader_between_the_value_and_the_failure_goes(user):
    user.write("vae.py", ENCODER)
    body = """
        import json, vae
        def make(frames=121):
            shape = (1, 3, frames, 480, 832)
            return json.dumps(shape)
        class Loader:
            def __init__(self, records):
                self.records = records
            def __getitem__(self, index):
                shape = json.loads(self.records[index])
                return vae.encode(shape)
        list(Loader([make()]))
    """
    assert shrink(user, body)[1] == "import vae\n\nshape = (1, 3, 5, 8, 8)\nvae.encode(shape)\n"


def test_it_does_not_drift_to_another_bug_that_the_signature_lets_through(user):
    body = "import json\ntext = 'not json'\ntext = '[1, 2'\njson.loads(text)\n"
    _, text = shrink(user, body, "--raises", "ValueError")
    assert "[1, 2" in text
    assert "not json" not in text


@pytest.mark.slow
def test_a_wrong_result_keeps_its_cause(user):
    """Without the call to add(), the assertion fails too, and for no bug."""
    user.write("lib.py", "def add(bag, n):\n    bag.append(n + (n > 2))\n")
    answer, text = shrink(user, f"import lib\n{NOISE}bag = []\nlib.add(bag, 7)\nassert bag == [7]\n")
    assert answer.code == 0
    assert text == "import lib\n\nbag = []\nlib.add(bag, 7)\nassert bag == [7]\n"


@pytest.mark.slow
def test_with_a_good_release_a_wrong_result_shrinks_further(user, index):
    index.add("lib", "1.0", "def same(n): return n + (n > 2)")
    index.add("lib", "2.0", "def same(n): return n")
    body, header = "import lib\nn = 700\nassert lib.same(n) == n\n", 'dependencies = ["lib==1.0"]'
    assert "n = 3\n" in shrink(user, body, "--good", "lib==2.0", header=header, where=())[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "words"), [("os.abort()", ["--signal", "SIGABRT"]), ("os.read(os.pipe()[0], 1)", ["--hang", "0.5"])]
)
def test_crashes_and_hangs(user, line, words):
    answer, text = shrink(user, f"import os\n{NOISE}{line}\n{NOISE}", *words)
    assert answer.code == 0
    assert text == f"import os\n\n{line}\n"


def test_a_cut_that_never_ends_is_given_up(user):
    body = "n = 0\nwhile n < 1:\n    n += 1\n[][n]\n"
    answer, text = shrink(user, body)
    assert answer.code == 0
    assert "while" not in text


def test_an_import_that_the_bug_needs_stays_although_its_name_is_unused(user):
    user.write("spoiler.py", "import math\nmath.e = None\n")
    assert shrink(user, "import spoiler\nimport json\nimport math\n-math.e\n")[1].split() == [
        *("import", "spoiler", "import", "math", "-math.e")
    ]


@pytest.mark.slow
def test_a_result_that_holds_only_in_a_fork_is_not_given(user):
    user.write("lib.py", "import os\nPID = os.getpid()\ndef f(bad=False):\n    1 / (not bad and PID == os.getpid())\n")
    answer, text = shrink(user, "import lib\nlib.f(True)\n")
    assert answer.code == 0
    assert "lib.f(True)" in text


@pytest.mark.slow
def test_a_module_keeps_its_bug_test(user):
    body = f"import pytest\n{NOISE}def test_control():\n    assert 1\n@pytest.mark.bug\ndef test_bug():\n    int('x')\n"
    answer, text = shrink(user, body)
    assert answer.code == 0
    assert "noise" not in text
    assert "int('x')" in text


@pytest.mark.slow
def test_requirements_are_dropped_unless_they_matter(user, index):
    index.add("inner", "1.0", "SIZE = 0")
    index.add("inner", "2.0", "SIZE = 1")
    index.add("lib", "1.0", "import inner\ndef f(): 1 / inner.SIZE", requires=["inner"])
    index.add("extra", "1.0")
    header = 'dependencies = ["lib", "inner==1.0", "extra"]'
    answer, _ = shrink(user, "import extra, lib\nprint(extra)\nlib.f()\n", header=header, where=())
    assert answer["dropped"] == ["extra"]
    again = user.run("small.py")
    assert again["verdict"] == "reproduced"
    assert again["environment"]["packages"] == {"inner": "1.0", "lib": "1.0"}


@pytest.mark.parametrize(("body", "words", "code"), [("int('1')", [], 1), ("int('x')", ["--raises", "KeyError"], 125)])
def test_nothing_is_written_where_the_original_is_not_the_bug(user, body, words, code):
    answer, text = shrink(user, body, *words)
    assert answer.code == code
    assert text is None


@pytest.mark.slow
def test_the_result_reads_its_secrets_from_the_environment(user):
    user.write("hub.py", "def log_in(a, b):\n    if len(a) == len(b) == 9: raise ValueError(f'{a} is not {b}')")
    body = "import hub, sys\npassword = 'swordfish'\nhub.log_in(password, sys.argv[2])\n"
    answer, _ = shrink(user, body, "--", "--token", "angelfish")
    assert answer.code == 0
    assert "fish" not in (user.folder / "small.py").read_text() + answer.out
    assert "set TOKEN" in user.run("small.py", *HERE).out
    user.variables |= {"TOKEN": "123456789", "PASSWORD": "987654321"}
    assert user.run("small.py", *HERE, "--pass-env", "TOKEN", "--pass-env", "PASSWORD")["verdict"] == "reproduced"


def test_no_file_is_overwritten_unasked(user):
    user.write("small.py", "mine")
    assert shrink(user, "1 / 0")[0].is_refusal("small.py", "--force")
    assert user("shrink", "small.py", "-o", "small.py", "--force").is_refusal("original")


@pytest.mark.slow
def test_a_windows_file_gives_the_same_result(user):
    body = f"import json\n{NOISE}json.loads('噪')\n"
    (user.folder / "crlf.py").write_bytes(body.replace("\n", "\r\n").encode("utf-8-sig"))
    assert user("shrink", "crlf.py", "-o", "other.py", *HERE).code == 0
    assert (user.folder / "other.py").read_text("utf-8").endswith(shrink(user, body)[1])


@pytest.mark.slow
@pytest.mark.parametrize("check", ["ok = lib.total(xs) == 15\nassert ok", "if lib.total(xs) != 15:\n    sys.exit(1)"])
def test_with_no_fixed_release_all_that_leads_to_a_wrong_value_stays(user, check):
    user.write("lib.py", "def total(xs): return sum(xs[1:])\ndef prepare(): pass")
    _, text = shrink(user, f"import lib, sys\n{NOISE}xs = [4, 5, 6]\nlib.prepare()\n{check}\n")
    assert text.endswith(f"\n\nxs = [4, 5, 6]\nlib.prepare()\n{check}\n")


@pytest.mark.slow
def test_a_later_release_without_the_bug_keeps_a_cut_from_becoming_a_mistake(user, index):
    for version, least in (("1.0", 99), ("2.0", 4)):
        index.add("lib", version, f"def f(n):\n    if n < {least}: raise ValueError('too small')")
    answer, text = shrink(user, "import lib\nlib.f(50)\n", header='dependencies = ["lib==1.0"]', where=())
    assert text.split()[-1] == "lib.f(4)"
    assert "passes with lib 2.0" in answer["notes"][0]
