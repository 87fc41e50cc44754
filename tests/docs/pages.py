"""The pages of the manual, and their fenced blocks."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")])
FENCE = re.compile(r"^( *)```(\S*) *(.*?)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    language: str
    mark: str  # What follows the language on the fence.
    code: str
    line: int  # That of the fence.


def blocks(page):
    text = page.read_text()
    for match in FENCE.finditer(text):
        line = text.count("\n", 0, match.start(4))
        yield Block(match[2], match[3], textwrap.dedent(match[4]), line)


def prose(page):
    return FENCE.sub("", page.read_text())


def short(path):
    return str(path.relative_to(ROOT))
