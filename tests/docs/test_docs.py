"""Every example, and every code block of the manual, runs as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pages import PAGES, ROOT, blocks, prose, short

pytestmark = pytest.mark.once

EXAMPLES = ROOT / "examples"
PROGRAMS = sorted(it for it in EXAMPLES.rglob("*") if it.suffix in (".c", ".cpp", ".py", ".sh"))


def run(*command, cwd):
    for folder in ("examples", "docs"):
        shutil.copytree(ROOT / folder, cwd / folder)
    subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, check=True, timeout=900)


def links(page):
    """The file and the anchor of each link within the project."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=short)
def test_code_blocks_run(page, tmp_path):
    run(sys.executable, Path(__file__).with_name("run_page.py"), page, cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=short)
def test_blocks_that_are_not_run_hold_no_program(page):
    assert "```" not in prose(page), "a fence that is not seen as one"
    program = re.compile(
        r"^(pumice [a-z]+ .*|import \w+|#include|.*\b(pm|np)\.\w+\()", re.MULTILINE
    )
    hidden = [
        f"line {block.line}: {match[0]}"
        for block in blocks(page)
        if (block.language, block.mark) == ("text", "") and (match := program.search(block.code))
    ]
    assert hidden == []


@pytest.mark.parametrize("page", PAGES, ids=short)
def test_links_lead_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {path for path, _ in links(readme)} - {readme} == set()


@pytest.mark.parametrize("example", PROGRAMS, ids=short)
def test_example_runs(example, tmp_path):
    if example.suffix in (".c", ".cpp"):
        name = re.sub(r"\W", "_", str(example.relative_to(EXAMPLES)).removesuffix(".cpp"))
        run(Path(os.environ["PUMICE_PROGRAMS"], f"example_{name}"), cwd=tmp_path)
    else:
        run(sys.executable if example.suffix == ".py" else "bash", example, cwd=tmp_path)
