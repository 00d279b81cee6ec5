"""Lists of packages, as reporters save and paste them."""

import pytest

from reproof.errors import UsageError
from reproof.repro.lists import read_list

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
CONDA_FREEZE = """\
numpy @ file:///croot/numpy_and_numpy_base_1708/work/dist/numpy-1.26.4-cp311-cp311-linux_x86_64.whl#sha256=00
PyYAML @ file:///C:/b/abs_7a/croot/pyyaml_1698/work/dist/PyYAML-6.0.1.tar.gz
torch @ file:///build/torch-2.1.0%2Bcu121-cp311-cp311-linux_x86_64.whl
certifi @ file:///croot/certifi_1707/work/certifi
"""
FORMATS = {
    "requirements": ("# 训练\nLib == 1.2  # pinned\nb[x]>=1 \\\n  --hash=sha256:00\n", ["lib==1.2", "b[x]>=1"], []),
    "one short line": ("torch~=2.1.0", ["torch~=2.1.0"], []),
    "freeze": ("a @ file:///build/a\n-e /home/me/app\nlib==1.2+cu121\n", ["lib==1.2"], ["a", "-e /home/me/app"]),
    "conda's freeze": (CONDA_FREEZE, ["numpy==1.26.4", "pyyaml==6.0.1", "torch==2.1.0"], ["certifi"]),
    "pip list": ("$ pip list\nPackage Version Location\n--- ---\nlib 1.2\napp 0.1 C:\\my app\n", ["lib==1.2"], ["app"]),
    "stray": ("lib==1.2\nnot a requirement\n", ["lib==1.2"], ["not a requirement"]),
    "export": ("lib=1.2=pypi_0\nzlib=1.2.13=h5eee18b_0\npython=3.9.1=h1_0\n", ["lib==1.2"], ["zlib"]),
    "conda list": (CONDA_LIST, ["numpy==1.24.3", "torch==2.1.0"], ["_libgcc_mutex", "openssl", "blas", "python_abi"]),
    "environment": (ENVIRONMENT, ["numpy==1.24.*", "librosa>=0.9", "six==1.16.0", "lib==1.2"], ["cudatoolkit"]),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_format(tmp_path, name, encoding):
    text, requirements, left_out = FORMATS[name]
    path = tmp_path / "my list"
    path.write_text(text, encoding, newline="\r\n")
    listed = read_list(path)
    assert list(listed.requirements) == requirements
    assert list(dict(listed.left_out)) == left_out


@pytest.mark.parametrize(
    ("text", "python"),
    [(CONDA_LIST, "==3.11.*"), (ENVIRONMENT, "==3.10.*"), ("python=3.9.1=h1_0", "==3.9.*"), ("lib==1.2", "")],
)
def test_a_lists_python_stands_for_its_minor_version(list_from, text, python):
    assert list_from(text).python == python


@pytest.mark.parametrize(
    ("entry", "requirements"),
    [
        ("pyg=2.4.0=py311_torch_2.1.0_cu121", ["torch-geometric==2.4.0"]),
        ("pyg::pyg", ["torch-geometric"]),
        ("pytorch_geometric>=2", ["torch-geometric>=2"]),
        ("pytorch=2.1.0=*cuda*", ["torch==2.1.0"]),
        ("opencv==4.8.1", ["opencv-python==4.8.1.*"]),
        ("python-graphviz", ["graphviz"]),
        ("graphviz", []),
        ("snappy", []),
        ("ruamel_yaml=0.15.100=py39h27cfd23_0", []),
        ("ruamel.yaml=0.17.21=py39h5eee18b_0", ["ruamel-yaml==0.17.21"]),
        ("_openmp_mutex", []),
    ],
)
def test_condas_names_become_pypis(list_from, entry, requirements):
    assert list(list_from(f"dependencies:\n- {entry}").requirements) == requirements


def test_text_in_another_encoding_is_refused_unless_it_says_which(tmp_path):
    path = tmp_path / "list.txt"
    path.write_text("# 训练\nlib==1.2\n", "gbk")
    with pytest.raises(UsageError, match="save it as UTF-8"):
        read_list(path)
    path.write_text("# coding: gbk\n# 训练\nlib==1.2\n", "gbk")
    assert read_list(path).requirements == ("lib==1.2",)


@pytest.mark.parametrize("name", [".cache/token", ".hidden/token.txt", "../token.txt", "link.txt"])
def test_a_list_cannot_include_the_users_other_files(tmp_path, name):
    folder = tmp_path / "report"
    for secret in (folder / ".cache/token", folder / ".hidden/token.txt", tmp_path / "token.txt"):
        secret.parent.mkdir(parents=True, exist_ok=True)
        secret.write_text("token_123")
    (folder / "link.txt").symlink_to(tmp_path / "token.txt")
    (folder / "list.txt").write_text(f"-r {name}")
    with pytest.raises(UsageError, match="if you trust that"):
        read_list(folder / "list.txt")
    assert read_list(folder / "list.txt", folder / name).requirements == ("token-123",)


def test_nested_files_are_read_once_and_pasted_text_reads_none(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "all.txt").write_text("-r more/base.txt\nlib==1.2\n")
    (tmp_path / "more/base.txt").write_text("-r ../all.txt\n-c limits.txt\nbase\n", "utf-16")
    (tmp_path / "more/limits.txt").write_text("base<2\n")
    listed = read_list(tmp_path / "all.txt")
    assert listed.requirements == ("lib==1.2", "base")
    assert listed.constraints == ("base<2",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import os\nprint(os.name)\n", "not a list of packages"),
        ("-r gone.txt\n", "there is no file"),
        ('[project]\nname = "app"\n', "project's settings"),
        ("dependencies: [\n", "environment.yml"),
    ],
)
def test_what_is_no_list_is_refused(tmp_path, text, cause):
    path = tmp_path / "list.txt"
    path.write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_list(path)
