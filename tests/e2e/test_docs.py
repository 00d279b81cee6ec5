import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.user import ROOT


@pytest.mark.index
def test_the_tutorials_commands_do_what_it_says(online_user):
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    script = "".join(body for _, body in re.findall(r"(?ms)^(`{3,})sh\n(.*?)^\1$", page))
    variables = online_user.variables | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ran = subprocess.run(["bash", "-ec", script], cwd=online_user.folder, env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    for said in ("image_dtype: reproduced", "8.3.1", "+    def __array__(self, dtype=None)", "image_dtype: verified"):
        assert said in ran.stdout
    captured = re.search(r"(?s)bad_id.py` has:\s+```python\n(.*?)```", page)[1]
    assert captured in (online_user.folder / "repros/bad_id.py").read_text()
    small = (online_user.folder / "small.py").read_text()
    assert "(1, 1)" in small
    assert "resize" not in small
    assert 'pillow==8.3.0"' in (online_user.folder / "bug.py").read_text()


@pytest.mark.index
def test_the_campaign_of_the_fuzzing_page_finds_what_it_says(online_user):
    page = (ROOT / "docs/fuzzing.md").read_text("utf-8")
    code, finding = (re.search(rf"(?s)```{kind}\n(.*?)```", page)[1] for kind in ("python", "text"))
    answer = online_user("fuzz", online_user.write("table.py", code), "--out", "found")
    assert answer.code == 1, answer
    assert finding in answer.out, answer


def anchors_in(page):
    text = re.sub(r"(?ms)^(`{3,}).*?^\1$", "", page.read_text("utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")], ids=lambda page: page.stem)
def test_each_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            broken.append(link)
    assert broken == []
