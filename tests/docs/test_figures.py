"""The manual's tables of figures and its chart are those of the saved benchmark run."""

import manual
import pytest
from pages import ROOT
from results import load
from run import PARTS

pytestmark = pytest.mark.once

SAVED = load(ROOT / manual.SAVED_RUN)


def test_pages_and_chart_are_made_from_the_saved_run():
    for path, text in manual.files(ROOT, SAVED).items():
        assert path.read_text("utf-8") == text, f"Run ./dev bench --load {manual.SAVED_RUN} --save"


def test_each_part_has_one_table_and_a_method():
    page = (ROOT / "docs/benchmarks.md").read_text("utf-8")
    tables = [name for _, what, _ in manual.BLOCK.findall(page) for name in what.split()]
    assert sorted(tables) == sorted(["machine", *PARTS])
    assert [part for part in PARTS if f"\n| `{part}` |" not in page] == []


def test_each_headline_is_a_row_with_a_peer():
    assert manual.HEADLINES.keys() - {row.work for row in SAVED.rows() if row.peers()} == set()
