"""Notebooks as targets."""

import json

import pytest

from reproof.errors import UsageError
from reproof.repro.targets import load
from tests.user import HERE


def notebook(path, *sources, encoding="utf-8", **metadata):
    cells = [{"cell_type": "markdown", "metadata": {}, "source": "raise 1"}]
    cells += [{"cell_type": "code", "metadata": {}, "outputs": [], "source": s.splitlines(True)} for s in sources]
    text = json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}, ensure_ascii=False)
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    ("cells", "printed"),
    [
        (["x = 7\nx", "'a docstring'", "x;", "print(x)", "None or None"], "7\n7\n"),
        (["名 = '维'\r\n名, 2  # shown"], "('维', 2)\n"),
        (["x = (7\n% 4)\ny = '''\n!pip install a\n'''\nprint(x, y.strip(), 1\n!= 2)"], "3 !pip install a True\n"),
        (["%%time\nx = 1", "%time y = x + 1", "z = %timeit -n 5 -r 2 y + 1\ndisplay(z)"], "3\n"),
        (["if True:\n    !pip install -q \\\n  a b\nlen?\npip install c\n%matplotlib inline\n1 + 1"], "2\n"),
        (
            ["%%writefile a.txt\nhello", "%env WHO=me\n%cd .\nprint(open('a.txt').read(), os.environ['WHO'])"],
            "hello\n me\n",
        ),
        (["x = 1", "  from __future__ import annotations\n  y: Nowhere = x\n  y"], "1\n"),
    ],
)
def test_it_prints_what_jupyter_would(tmp_path, monkeypatch, capsys, cells, printed):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHO", "")
    repro = load(notebook(tmp_path / "bug.ipynb", *cells, encoding="utf-8-sig"))
    exec(repro.source, {})
    assert capsys.readouterr().out == printed
    assert repro.outline.left_out is None


@pytest.mark.parametrize(
    "method", ["_repr_html_", "_repr_png_", "_repr_latex_", "_repr_mimebundle_", "_repr_pretty_", "_ipython_display_"]
)
@pytest.mark.parametrize("cell", ["Table()", "display(1, Table());"])
def test_a_formatters_error_is_raised_once_the_other_cells_have_run(tmp_path, capsys, method, cell):
    table = f"class Table:\n    def {method}(self, *_, **__): int('boom')"
    repro = load(notebook(tmp_path / "bug.ipynb", table, cell, "print('went on')"))
    with pytest.raises(ValueError, match="boom"):
        exec(repro.source, {})
    assert capsys.readouterr().out.endswith("went on\n")


def test_the_formatters_that_ipython_would_skip_are_skipped(tmp_path, capsys):
    table = """
class Table:
    def _repr_html_(self): raise NotImplementedError
    def _repr_pretty_(self, printer, cycle):
        with printer.group(1, "[", "]"):
            printer.pretty("a")
"""
    exec(load(notebook(tmp_path / "bug.ipynb", table, "Table()", "Table")).source, {"__name__": "bug"})
    assert capsys.readouterr().out == "['a']\n<class 'bug.Table'>\n"


@pytest.mark.parametrize(
    ("cell", "may_matter"),
    [
        ("%load_ext cudf.pandas", True),
        ("!echo 3 | python bug.py", True),
        ("!echo $(python bug.py)", True),
        ("!cat a > b", True),
        ("!pip install a;python bug.py", True),
        ("!python bug.py --note 'pip install a'", True),
        ("files = !ls", True),
        ("%%cython\nx = 1", True),
        ("%load_ext autoreload\n%autoreload 2", False),
        ("!pip list 2>&1 | grep torch\n!nvidia-smi", False),
        ("%%bash\n# set up\n\npip -q install 'a>=1' > /dev/null && apt-get install -y b", False),
    ],
)
def test_a_dropped_line_spoils_a_pass_unless_it_only_looks_or_installs(tmp_path, cell, may_matter):
    assert bool(load(notebook(tmp_path / "bug.ipynb", cell)).outline.left_out) == may_matter


def test_a_run_installs_nothing_and_leaves_the_notebook_alone(user, index):
    index.add("lib", "1.0", "def f(): raise ValueError('no')")
    header = '# /// script\n# dependencies = ["lib"]\n# ///'
    path = notebook(user.folder / "my bug.ipynb", header, "!pip install other\nimport lib", "def test_x(): 1\nlib.f()")
    before = path.read_bytes()
    answer = user.run(path, "--raises", "ValueError")
    assert answer["verdict"] == "reproduced"
    assert path.read_bytes() == before
    assert "lib.f()" in answer["failure"]["frames"][0]
    assert "--with" in answer["notes"][0]
    assert not [each for each in index.requests if "other" in str(each)]


@pytest.mark.parametrize(("cell", "verdict"), [("lib.f()", "absent"), ("if not lib.f():\n    lib.f()", "untestable")])
def test_only_the_notebooks_own_lines_must_run(user, index, cell, verdict):
    index.add("lib", "1.0", "def f(): return 1")
    path = notebook(user.folder / "bug.ipynb", "import lib\nlib.f()", cell)
    assert user.run(path, "--with", "lib==1.0")["verdict"] == verdict


def test_a_pass_proves_nothing_where_work_was_left_out(user):
    cell = "%%bash\npip install a\npython train.py"
    answer = user.run(notebook(user.folder / "bug.ipynb", "import json\njson.dumps(1)", cell), *HERE)
    assert answer["verdict"] == "untestable"
    assert "train.py` was not run" in answer["reason"]


@pytest.mark.parametrize("text", ["", "[]", '{"cells": 3, "nbformat": 4}', '{"nbformat": 9}', "import json"])
def test_what_is_no_notebook_is_refused(tmp_path, text):
    (tmp_path / "bug.ipynb").write_text(text)
    with pytest.raises(UsageError, match="is not a notebook"):
        load(tmp_path / "bug.ipynb")


def test_another_language_is_refused(tmp_path):
    with pytest.raises(UsageError, match="notebook in R"):
        load(notebook(tmp_path / "bug.ipynb", "x <- 1", kernelspec={"language": "R"}))
