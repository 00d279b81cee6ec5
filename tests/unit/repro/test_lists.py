"""Lists of packages, as reporters save and paste them."""

import pytest

from reproof.errors import UsageError
from reproof.repro.lists import read_list, read_list_text

CONDA_LIST = """\
(base) me@box:~$ conda list
# packages in environment at /opt/conda:
# Name            Version   Build                     Channel
_libgcc_mutex     0.1       main
openssl           3.0.12    h7f8727e_0
blas              1.0       0
numpy             1.24.3    py311h08b1b3b_1
numpy-base        1.24.3    py311hf175353_1
python            3.11.5    h955ad1f_0
python_abi        3.11      4_cp311                   conda-forge
pytorch           2.1.0     py3.11_cuda12.1_cudnn8_0  pytorch
"""
ENVIRONMENT = """\
name: 训练
dependencies:
  - python=3.10
  - conda-forge::numpy=1.24
  - librosa>=0.9
  - cudatoolkit=11.3
  - six=1.16.0=pyhd3eb1b0_1
  - pip:
    - Lib==1.2
"""
UV_LOCK = """\
version = 1
requires-python = ">=3.10"
[[package]]
name = "app"
source = { editable = "." }
dependencies = [{ name = "lib", extra = ["fast"] }, { name = "colour", marker = "os_name == 'nt'" }]
optional-dependencies = { gpu = [{ name = "huge" }] }
"""
UV_LOCK += "".join(
    f'[[package]]\nname = "{name}"\nversion = "1"\nsource = {{ registry = "x" }}\n{more}\n'
    for name, more in [
        ("colour", 'dependencies = [{ name = "shade" }]'),
        ("huge", ""),
        ("lib", 'optional-dependencies = { fast = [{ name = "speed" }] }'),
        ("shade", ""),
        ("speed", ""),
    ]
)
PYLOCK = """\
lock-version = "1.0"
requires-python = "==3.12.*"
[[packages]]
name = "lib"
version = "1.2"
[[packages]]
name = "docs"
version = "1"
marker = "'docs' in extras"
[[packages]]
name = "app"
directory = { path = "." }
"""
WINDOWS = '; os_name == "nt"'


@pytest.mark.parametrize(
    ("text", "requirements", "python", "left_out"),
    [
        ("# 训练\nLib == 1.2  # pinned\nb[x]>=1 \\\n  --hash=sha256:00\n", ["lib==1.2", "b[x]>=1"], "", []),
        ("a @ file:///build/a\n-e /home/me/app\nlib==1.2+cu121\n", ["lib==1.2"], "", ["a", "-e /home/me/app"]),
        ("$ pip list\nPackage Version Location\n--- ---\nlib 1.2\napp 0.1 C:\\my app\n", ["lib==1.2"], "", ["app"]),
        ("lib==1.2\nnot a requirement\n", ["lib==1.2"], "", ["not a requirement"]),
        ("lib=1.2=pypi_0\nzlib=1.2.13=h5eee18b_0\npython=3.9.1=h1_0\n", ["lib==1.2"], "==3.9.*", ["zlib"]),
        (CONDA_LIST, ["numpy==1.24.3", "torch==2.1.0"], "==3.11.*", ["_libgcc_mutex", "openssl", "blas", "python_abi"]),
        (ENVIRONMENT, ["numpy==1.24.*", "librosa>=0.9", "six==1.16.0", "lib==1.2"], "==3.10.*", ["cudatoolkit"]),
        (UV_LOCK, [f"colour==1{WINDOWS}", "lib==1", f"shade==1{WINDOWS}", "speed==1"], ">=3.10", ["app"]),
        (PYLOCK, ["lib==1.2"], "==3.12.*", ["app"]),
    ],
    ids=["requirements", "freeze", "pip list", "stray", "export", "conda list", "environment", "uv", "pylock"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_format(tmp_path, text, requirements, python, left_out, encoding):
    (path := tmp_path / "my list").write_text(text, encoding, newline="\r\n")
    listed = read_list(path)
    assert (list(listed.requirements), listed.python, list(dict(listed.left_out))) == (requirements, python, left_out)
    assert read_list_text(text) == listed


def test_nested_files_are_read_once_and_pasted_text_reads_none(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "all.txt").write_text("-r more/base.txt\nlib==1.2\n")
    (tmp_path / "more/base.txt").write_text("-r ../all.txt\n-c limits.txt\nbase\n", "utf-16")
    (tmp_path / "more/limits.txt").write_text("base<2\n")
    listed = read_list(tmp_path / "all.txt")
    assert (listed.requirements, listed.constraints) == (("lib==1.2", "base"), ("base<2",))
    assert read_list_text(f"-r {tmp_path / 'all.txt'}\nother").requirements == ("other",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import os\nprint(os.name)\n", "not a list of packages"),
        ("-r gone.txt\n", "there is no file"),
        ('[project]\nname = "app"\n', "project's settings"),
        ("dependencies: [\n", "environment.yml"),
        ("[[package]]\nname =\n", "uv.lock"),
    ],
)
def test_what_is_no_list_is_refused(tmp_path, text, cause):
    (path := tmp_path / "list.txt").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_list(path)
