"""Every example, and every code block of the manual, runs as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md"), *EXAMPLES.rglob("*.md")])
PROGRAMS = sorted(path for path in EXAMPLES.rglob("*") if path.suffix in (".cpp", ".py", ".sh"))


def short(path):
    return str(path.relative_to(ROOT))


def run(*command, cwd):
    shutil.copytree(EXAMPLES, cwd / "examples")
    subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, check=True, timeout=900)


@pytest.mark.parametrize("page", PAGES, ids=short)
def test_code_blocks_run(page, tmp_path):
    run(sys.executable, Path(__file__).with_name("run_page.py"), page, cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=short)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("example", PROGRAMS, ids=short)
def test_example_runs(example, tmp_path):
    if example.suffix == ".cpp":
        name = re.sub(r"\W", "_", str(example.relative_to(EXAMPLES).with_suffix("")))
        run(Path(os.environ["PUMICE_PROGRAMS"], f"example_{name}"), cwd=tmp_path)
    else:
        run(sys.executable if example.suffix == ".py" else "bash", example, cwd=tmp_path)
