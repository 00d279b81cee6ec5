"""Headers and flags, as people really type them."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reproof import Signature, UsageError, load
from reproof.repro.header import parse_repro
from reproof.repro.header_table import read_table
from reproof.repro.header_writer import render_header
from tests.user import HERE, ROOT

OWN, SIGNATURE = "[tool.reproof]\n", "[[tool.reproof.signature]]\n"


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("dependecies = []", ["dependecies", "did you mean dependencies?"]),
        ('dependencies = "lib"', ["dependencies", "must be a list"]),
        ('dependencies = ["lib=1.0"]', ["dependencies", "lib==1.0"]),
        ('dependencies = ["lib" "other"]', ["dependencies", "line 2", "commas"]),
        ('requires-python = "3.8"', ["requires-python", "==3.8.*"]),
        ("requires-python = 3.8", ["requires-python", "quotes"]),
        ('package = "lib"', ["package", "below [tool.reproof]"]),
        (OWN + "dependencies = []", ["dependencies", "above [tool.reproof]"]),
        ("[tool.repoof]", ["tool.repoof", "tool.reproof"]),
        ("[tool.Reproof]", ["tool.Reproof", "tool.reproof"]),
        (OWN + "no_deps = []", ["no_deps", "no-deps"]),
        (OWN + 'expect = "fixed"', ["expect", '"absent"']),
        (OWN + 'exclude-newer = "8/12/2021"', ["exclude-newer", "2021-12-08"]),
        (OWN + 'signature = "ValueError"', ["signature", "[[tool.reproof.signature]]"]),
        (OWN + 'warns = "FutureWarning"', ["warns", "below [[tool.reproof.signature]]"]),
        (OWN + "repeat = 0", ["repeat", "above 0"]),
        (OWN + 'preload = ["gone.c"]', ["preload", "gone.c"]),
        ("[tool.reproof.envs.old]\npython = '3.8'", ["envs.old.python", "requires-python"]),
        (SIGNATURE, ["signature", "empty"]),
        (SIGNATURE + 'raise = "ValueError"', ["signature.raise", "did you mean raises?"]),
        (SIGNATURE + 'raises = "ValueError: bad"', ["signature.raises", "match"]),
        (SIGNATURE + "match = 'f('", ["signature.match", "regex"]),
        (SIGNATURE + 'match = "\\d"', ["match", "single quotes"]),
        (SIGNATURE + 'match = ""', ["signature.match", "empty"]),
        (SIGNATURE + 'signal = "SIGSEV"', ["signature.signal", "SIGSEGV"]),
        (SIGNATURE + 'hang = "5"', ["signature.hang", "seconds"]),
        (SIGNATURE + 'hang = 5\nraises = "E"', ["signature.hang", "of its own"]),
    ],
)
def test_a_broken_header_gets_one_line(user, header, words):
    assert user.judge("import os", header=header).is_refusal("bug.py", *words)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"# /// script\n# dependencies = []\nimport os", ["line 1", "never closed"]),
        (b"# /// script\n# ///\n\n# /// script\n# ///", ["line 4", "second"]),
        ("print('形状')".encode("gbk"), ["UTF-8"]),
        ("import os".encode("utf-16"), ["UTF-8"]),
        (b"#" * 1_000_001, ["1 MB"]),
    ],
    ids=["unclosed", "twice", "gbk", "utf-16", "large"],
)
def test_a_broken_file_gets_one_line(user, content, words):
    (user.folder / "bug.py").write_bytes(content)
    assert user.run("bug.py").is_refusal("bug.py", *words)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--wiht", "lib"], ["--wiht", "did you mean --with?"]),
        (["--with", "lib=1.0"], ["--with", "lib==1.0"]),
        (["--with", "lib\n--index-url=x"], ["--with", "not a requirement"]),
        (["--with", "lib @ file:///tree"], ["--with", "not a wheel"]),
        (["--python", "python3"], ["--python", "X.Y"]),
        (["--repeat", "0"], ["--repeat"]),
        (["--timeout", "nan"], ["--timeout"]),
        (["--timeout", "soon"], ["--timeout"]),
        (["--match", "("], ["--match", "regex"]),
        (["--hang", "1", "--raises", "E"], ["--hang"]),
        (["--device", "gpu"], ["--device", "cuda"]),
        (["--interpreter", "missing"], ["--interpreter", "missing"]),
        ([*HERE, "--with", "lib"], ["--interpreter", "--with"]),
        (["missing.py"], ["missing.py", "no such file"]),
        (["wan-vae"], ["did you mean wan_vae?"]),
    ],
)
def test_a_wrong_flag_gets_one_line(user, flags, words):
    assert user.run(user.write("bug.py", "import os"), *flags).is_refusal(*words)


@pytest.mark.parametrize("kind", ["script", "module"])
def test_a_file_as_windows_saves_it(user, index, kind):
    index.add("my-lib", "1.0", "def fail(): raise ValueError('形状不符')")
    header = "# /// script \n# dependencies = ['My_Lib']\n#\n#[[tool.reproof.signature]]\n# match = '形状'\n# ///\n"
    test = "import pytest\n@pytest.mark.bug\ndef test_形状(): " if kind == "module" else ""
    path = user.folder / "我的 [项目]" / "bug 报告 (1).py"
    path.parent.mkdir()
    path.write_text(f"{header}import my_lib\n{test}my_lib.fail()\n", "utf-8-sig", newline="\r\n")
    answer = user.run(path)
    assert answer["verdict"] == "reproduced"
    assert answer["repro"] == "bug 报告 (1)"
    assert answer["environment"]["packages"]["my-lib"] == "1.0"


def test_a_header_is_read_whole(user):
    header = f"""requires-python = "==3.8"\n{OWN}package = "My.Lib"\n{SIGNATURE}signal = "abrt"\n{SIGNATURE}hang = 5"""
    repro = load(user.write("bug.py", '"""First line.\n\nMore."""', header))
    assert repro.setup().requires_python == "==3.8.*"
    assert repro.setup().package == "my-lib"
    assert repro.signatures == (Signature(signal="SIGABRT"), Signature(hang=5))
    assert repro.outline.summary == "First line."


@given(st.data())
def test_a_mangled_header_is_read_or_refused_in_one_line(data):
    path = ROOT / "repros/fastspeech2_vae.py"
    source = path.read_text().partition('"""')[0]
    start = data.draw(st.integers(0, len(source)))
    noise = data.draw(st.sampled_from(["", "=", "[", "]", '"', "\n", "\n# ", ".", "1", "{}", "é"]))
    try:
        repro = parse_repro(path, source[:start] + noise + source[start + data.draw(st.integers(0, 30)) :])
    except UsageError as error:
        assert str(error).startswith(f"{path}: ")
        assert "\n" not in str(error)
    else:
        assert "default" in repro.setups


@given(st.lists(st.text(), max_size=3), st.text())
def test_any_text_stays_text_in_a_written_header(texts, key):
    table = {"dependencies": texts, "tool": {"reproof": {"variables": {key: key}, "signature": [{"match": key}]}}}
    header = render_header(table)
    assert read_table(header) == table
    assert not ast.parse(header).body
