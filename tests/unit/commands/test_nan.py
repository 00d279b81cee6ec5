"""`--nan` in each command. `tests/unit/guest/test_nan_shapes.py` has the rules on what counts."""

import pytest

from reproof.commands.new.reports.reading import read
from reproof.guest.kinds.signature import Signature
from tests.matrices import grid, matrix
from tests.user import HERE

RIGHT = "def loss(x):\n    return x / 2\n"
WRONG = "def loss(x):\n    return x * 1e308 * 0\n"
TRAINING = "import lib\nfor step in range(1, 5):\n    loss = lib.loss(float(step))\n    print(step, loss)\n"
OVERFLOW = "print('start')\nbig = 1e308 * 10\nloss = big - big\nprint('loss', loss)\n"
HEADER = "[[tool.reproof.signature]]\nnan = true"


@pytest.fixture
def releases(user, index):
    for version, code in (("1.0", RIGHT), ("1.1", WRONG), ("1.2", RIGHT)):
        index.add("lib", version, code)
    user.write("bug.py", TRAINING)


def test_a_run_names_the_origin(user):
    answer = user("run", user.write("bug.py", OVERFLOW), *HERE, "--nan")
    assert answer.code == 0, answer
    assert "a NaN reached what line 4 prints: `*` made an infinity" in answer.out
    assert "bug.py:2 in <module>: big = 1e308 * 10" in answer.out
    assert " --nan\n" in answer.out


def test_a_printed_nan_loss_is_offered_the_signature(user):
    answer = user.judge(OVERFLOW)
    assert answer["verdict"] == "different"
    assert answer["offered_signature"] == {"nan": True}


def test_the_words_alone_get_no_offer(user):
    answer = user.judge("print('the loss was never nan')")
    assert answer["verdict"] == "absent"


def test_a_nan_that_is_no_loss_gets_no_offer(user):
    answer = user.judge("loss = 0.5\nprint(1e308 * 10 * 0)")
    assert answer["verdict"] == "absent"


@pytest.mark.parametrize("value", ["false", '"true"', "1"])
def test_the_key_can_only_be_true(user, value):
    user.write("bug.py", "pass", HEADER.replace("true", value))
    assert user("run", "bug.py").is_refusal("nan", "must be true")


def test_explain_needs_no_releases(user):
    divergence = user("explain", user.write("bug.py", OVERFLOW), *HERE, "--nan", "--json")["divergence"]
    assert divergence["line"] == 2
    assert divergence["op"] == "*"


def test_explain_says_when_there_is_no_nan(user):
    answer = user("explain", user.write("bug.py", "print(1.5)"), *HERE, "--nan", "--json")
    assert answer.code == 125
    assert answer["cause"] == "never-failed"


def test_a_value_that_the_traced_run_does_not_meet_is_no_pass(user):
    flag = user.outside / "ran"
    script = f"import os\nprint(1.0 if os.path.exists({str(flag)!r}) else 1e308 * 10)\nopen({str(flag)!r}, 'w')"
    assert user.judge(script, "--nan")["verdict"] == "untestable"


@pytest.mark.slow
def test_a_control_may_print_a_nan(user):
    module = """
        import pytest
        def test_control(): print(1e308 * 10)
        @pytest.mark.bug
        def test_bug(): print(1.0)
    """
    assert user.judge(module, "--nan")["verdict"] == "absent"


@pytest.mark.slow
def test_bisect_learns_it(user, releases):
    answer = user("bisect", "bug.py", "lib", "--bad", "1.1", "--json")
    (window,) = answer["windows"]
    assert window["last_good"] == "1.0"
    assert window["first_fixed"] == "1.2"
    assert "--nan" in answer["markdown"]


@pytest.mark.slow
def test_a_fix_is_verified(user, releases):
    assert user("verify", "bug.py", "--base", "lib==1.1", "--with", "lib==1.2", "--nan").code == 0


@pytest.mark.slow
def test_a_pass_that_skips_the_call_is_no_fix(user, releases, index):
    index.add("lib", "1.3", RIGHT + "skip = True\n")
    user.write("bug.py", "import lib\nif not hasattr(lib, 'skip'):\n    print(lib.loss(2.0))\nprint('done')\n")
    assert user("verify", "bug.py", "--base", "lib==1.1", "--with", "lib==1.3", "--nan").code == 125


@pytest.mark.slow
def test_a_matrix_has_it(user, releases):
    user.write("repros/bug.py", TRAINING, f'dependencies = ["lib==1.1"]\n[tool.reproof]\npackage = "lib"\n{HEADER}')
    matrix(user)
    assert list(grid(user).values()) == ["oXo"]


@pytest.mark.slow
def test_plain_pytest_judges_it(user):
    user.write("conftest.py", 'pytest_plugins = ["reproof.guest.plugin"]')
    user.write("repros/bug.py", OVERFLOW, HEADER)
    assert "1 xfailed" in user("repros/bug.py", module="pytest").out


@pytest.mark.slow
def test_shrinking_keeps_the_origin_and_needs_no_good_release(user):
    script = "import math\nunused = 3\nbig = 1e308 * 10\nloss = big - big\nprint(loss)\nprint(math.inf - math.inf)\n"
    answer = user("shrink", user.write("bug.py", script), "-o", "small.py", *HERE, "--nan")
    assert answer.code == 0, answer
    small = (user.folder / "small.py").read_text()
    assert "1e308" in small
    assert "unused" not in small
    assert "nan = true" in small


LOOP = "```python\nimport torch\nloss = torch.ones(1, requires_grad=True).log()\nloss.backward()\nprint(loss)\n```\n"


@pytest.mark.parametrize(
    "words",
    [
        "# Loss becomes NaN after 20 steps",
        "# NaN gradients with an empty row",
        "# `softmax` returns `nan` for a large input",
        "# Training diverges\n\nAfter an upgrade the loss suddenly goes to inf.",
        "# 训练时loss变为nan",
    ],
)
def test_new_learns_it_from_a_report(words):
    assert read(f"{words}\n\n{LOOP}").signatures == (Signature(nan=True),)


@pytest.mark.parametrize(
    "words",
    [
        "# groupby drops rows with NaN keys",
        "# max should return NaN for a missing value",
        "# Wrong mean\n\nThe loss is not NaN, only too large.",
        "# nanmedian gives information twice",
    ],
)
def test_a_report_that_only_mentions_nan_does_not_get_it(words):
    assert Signature(nan=True) not in read(f"{words}\n\n{LOOP}").signatures


ODD_INPUT = """
import lib, sys
data = lib.batch()
if len(sys.argv) > 5:
    data[0] = 1e308
loss = data[0] * 10 - data[0] * 10
print("loss", loss)
"""


@pytest.mark.parametrize(("arguments", "verdict"), [((), "untestable"), (("--", "--no-odd-rows"), "absent")])
def test_an_odd_input_may_be_left_out_only_on_request(user, index, arguments, verdict):
    index.add("lib", "1.0", "def batch(): return [1.0]")
    user.write("bug.py", ODD_INPUT, 'dependencies = ["lib"]')
    assert user("run", "bug.py", "--json", "--nan", *arguments)["verdict"] == verdict


def test_explain_says_what_a_run_that_failed_lacks(user):
    answer = user("explain", user.write("bug.py", "import not_installed"), *HERE, "--nan")
    assert "add its package with --with" in answer.out
