"""./dev bench compares a run with the saved one, and can replace it, with no device."""

import copy
import sys

import manual
import processes
import pytest
import regressions
import run as command
from results import Row, Run, Target, load

pytestmark = pytest.mark.once


def make_run(*rows, device="Card A", kind="discrete"):
    parts = {name: [] for name in command.PARTS} | {"ops": list(rows)}
    return Run(device, kind, "driver 1", "4 cores", {"CuPy": "14"}, parts)


def blur(pumice, peer, unit="ms", **options):
    return Row("Blur", unit, {"pumice": pumice, "CuPy": peer}, [Target("CuPy", 1)], **options)


def worse(old, new, **machine):
    comparison = regressions.compare(make_run(old), make_run(new, **machine))
    return [str(change) for change in comparison.regressions]


@pytest.mark.parametrize(
    ("unit", "steady", "figure", "is_worse"),
    [
        ("ms", True, 114, False),
        ("ms", True, 116, True),
        ("ms", False, 149, False),
        ("ms", False, 151, True),
        ("ms", True, 10, False),
        ("GB/s", True, 88, False),
        ("GB/s", True, 86, True),
        ("GB/s", False, 68, False),
        ("GB/s", False, 66, True),
        ("GB/s", True, 1000, False),
    ],
)
@pytest.mark.parametrize("device", ["Card A", "Card B"])
def test_margin_applies_in_the_direction_of_the_unit(unit, steady, figure, is_worse, device):
    old, new = blur(100, 200, unit, steady=steady), blur(figure, 200, unit, steady=steady)
    assert bool(worse(old, new, device=device)) == is_worse


def test_figures_count_only_on_the_same_card():
    assert worse(blur(1, 4), blur(3, 12)) == ["Blur: from 1 to 3 ms"]
    assert worse(blur(1, 4), blur(3, 12), device="Card B") == []


def test_ratios_count_on_any_card():
    for device in "Card A", "Card B":
        assert worse(blur(1, 4), blur(1, 2), device=device) == ["Blur: from 0.25 to 0.5 of CuPy"]


def test_row_without_targets_is_compared_with_other_libraries():
    old = Row("Dot", "us", {"pumice": 1, "cuBLAS": 2, "pumice, again": 2})
    new = Row("Dot", "us", {"pumice": 2, "cuBLAS": 2, "pumice, again": 2})
    assert worse(old, new, device="Card B") == ["Dot: from 0.5 to 1 of cuBLAS"]


def test_memory_is_worse_only_beyond_its_target():
    def staging(size):
        return Row("Staging", "MiB", {"pumice": size}, [Target(None, 256)])

    assert worse(staging(32), staging(128)) == []
    assert worse(staging(32), staging(300)) == ["Staging: from 32 to 300 MiB"]


def test_cpu_is_not_compared_with_gpu():
    saved, new = make_run(blur(1, 4)), make_run(blur(50, 4), device="llvmpipe", kind="cpu")
    comparison = regressions.compare(saved, new)
    assert comparison.regressions == []
    assert "Nothing can be compared" in regressions.report(saved, new, comparison)


def test_rows_that_cannot_be_compared_are_named():
    saved = make_run(blur(1, 4), Row("Gone", "ms", {"pumice": 1}))
    saved.parts["startup"] = [Row("In a part that did not run", "ms", {"pumice": 1})]
    new = make_run(Row("Blur", "ms", {"pumice": 9}, [Target("CuPy", 1)]), device="Card B")
    del new.parts["startup"]
    assert regressions.compare(saved, new) == regressions.Comparison(0, [], ["Blur", "Gone"])


@pytest.fixture
def checkout(tmp_path):
    """Makes a folder with a saved run, and pages that have a table of it."""
    (tmp_path / "docs").mkdir()
    (tmp_path / manual.SAVED_RUN).write_text(make_run(blur(1, 4)).to_json())
    for page in manual.PAGES:
        (tmp_path / page).write_text("Before\n<!-- bench: ops -->\nOld\n<!-- bench: end -->\nAfter")
    return tmp_path


def bench(checkout, run, *options):
    (checkout / "new.json").write_text(run.to_json())
    return command.main(["--load", str(checkout / "new.json"), *options], checkout)


def test_regression_is_named_and_fails(checkout, capsys):
    assert bench(checkout, make_run(blur(1.1, 4))) == 0
    assert "Nothing got worse" in capsys.readouterr().out
    assert bench(checkout, make_run(blur(3.5, 4))) == 1
    assert "WORSE: Blur: from 1 to 3.5 ms" in capsys.readouterr().out
    assert bench(checkout, make_run(blur(3.5, 4)), "--against", str(checkout / "new.json")) == 0
    assert load(checkout / manual.SAVED_RUN) == make_run(blur(1, 4))


def test_saving_replaces_the_run_the_tables_and_the_chart(checkout):
    met, missed = blur(1, 4, detail=True), blur(8, 4, detail=True)
    met.work, missed.work = "Quick detail", "Slow detail"
    new = make_run(blur(3, 4), met, missed)
    assert bench(checkout, new, "--save") == 0
    assert load(checkout / manual.SAVED_RUN) == new
    assert (checkout / "docs/benchmarks.md").read_text("utf-8").splitlines() == [
        "Before",
        "<!-- bench: ops -->",
        "",
        "| Work | pumice | Others | Ratio, and its target |",
        "|---|---|---|---|",
        "| Blur | 3 ms | CuPy 4 | 0.75 (≤ 1) |",
        "| Slow detail | 8 ms | CuPy 4 | **2 (≤ 1): missed** |",
        "",
        "<!-- bench: end -->",
        "After",
    ]
    chart = (checkout / "docs/benchmarks.svg").read_text("utf-8")
    assert ">1.33x<" in chart and ">0.5x<" in chart and "Quick detail" not in chart
    assert bench(checkout, new) == 0


def test_run_with_a_failed_part_fails_and_is_not_saved(checkout, capsys):
    saved = load(checkout / manual.SAVED_RUN)
    new = copy.deepcopy(saved)
    del new.parts["sweep"]
    new.failed.append("sweep")
    assert bench(checkout, new) == 1
    assert bench(checkout, new, "--save") == 1
    assert "lacks sweep" in capsys.readouterr().err
    assert load(checkout / manual.SAVED_RUN) == saved


@pytest.mark.parametrize("text", ["", "[]", '{"parts": {"ops": [{}]}}', '{"parts": {}}'])
def test_file_that_is_no_run_gives_a_message(checkout, text):
    (checkout / "new.json").write_text(text)
    with pytest.raises(SystemExit, match="cannot read a run from .*new.json"):
        command.main(["--load", str(checkout / "new.json")], checkout)


def test_loading_needs_neither_pumice_nor_numpy():
    saved = command.HERE.parent / manual.SAVED_RUN
    without_packages = [sys.executable, "-E", "-S", command.__file__, "--load", saved]
    result = processes.run(*without_packages, text=True)
    assert result.returncode == 0, result.stderr
    assert "Nothing got worse" in result.stdout
