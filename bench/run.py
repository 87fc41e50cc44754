"""Times pumice beside its peers, and checks every result.

Each file of this folder that defines `rows()` is a part, and runs in a process of its own.
"""

import argparse
import dataclasses
import importlib
import json
import multiprocessing
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import chart
from harness import RATES, Row

import pumice as pm

HERE = Path(__file__).parent
PARTS = sorted(
    path.stem for path in HERE.glob("*.py") if "\ndef rows(" in path.read_text(encoding="utf-8")
)


def describe(row: Row) -> str:
    figures = ", ".join(f"{who} {figure:.4g}" for who, figure in row.figures.items())
    lines = [f"{row.work} ({row.unit}): {figures}"]
    for target in row.targets:
        ratio = row.ratio(target)
        name = f"pumice / {target.peer}" if target.peer else "pumice"
        bound = f"at {'least' if row.unit in RATES else 'most'} {target.bound:g}"
        verdict = "met" if row.meets(target) else "MISSED"
        lines.append(
            f"    {name}: not run"
            if ratio is None
            else f"    {name} = {ratio:.3g}, {bound}: {verdict}"
        )
    return "\n".join(lines)


def run_part(name: str) -> list[Row]:
    rows = []
    for row in importlib.import_module(name).rows():
        print(describe(row), flush=True)
        rows.append(row)
    return rows


def save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}")
    temporary.write_text(text, encoding="utf-8")
    temporary.replace(path)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument(
        "--out",
        type=Path,
        default=HERE.parent / "dist",
        help="the folder for benchmarks.json and benchmarks.svg (default: dist)",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part named {', '.join(sorted(unknown))}; there are {', '.join(PARTS)}")

    info = pm.Device().info
    print(f"{info.name}, {info.driver}", flush=True)
    rows: list[Row] = []
    failed = []
    for name in arguments.parts or PARTS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            if error := (part := process.submit(run_part, name)).exception():
                traceback.print_exception(error)
                failed.append(name)
            else:
                rows += part.result()

    results = {
        "device": info.name,
        "driver": info.driver,
        "rows": list(map(dataclasses.asdict, rows)),
    }
    save(arguments.out / "benchmarks.json", json.dumps(results, indent=1) + "\n")
    save(arguments.out / "benchmarks.svg", chart.draw(info.name, rows))
    verdicts = [row.meets(target) for row in rows for target in row.targets]
    print(
        f"{verdicts.count(True)} targets met, {verdicts.count(False)} missed, "
        f"{verdicts.count(None)} not run. The results are in {arguments.out}."
    )
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
