"""Times pumice beside its peers, checks every result, and compares the run with the saved one.

Each file of this folder that defines `rows()` is a part, and runs in a process of its own.
"""

import argparse
import importlib
import multiprocessing
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import chart
import manual
import regressions
from results import RATES, Row, Run, load

HERE = Path(__file__).parent
PARTS = sorted(
    path.stem for path in HERE.glob("*.py") if "\ndef rows(" in path.read_text(encoding="utf-8")
)


def describe(row: Row) -> str:
    figures = ", ".join(f"{who} {figure:.4g}" for who, figure in row.figures.items())
    lines = [f"{row.work} ({row.unit}): {figures}"]
    if not row.targets:
        lines[0] += "".join(f"; {row.ratio(peer):.3g} of {peer}" for peer in row.peers())
    for target in row.targets:
        ratio = row.ratio(target.peer)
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


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}")
    temporary.write_text(text, encoding="utf-8")
    temporary.replace(path)


def measure(parts: list[str], out: Path) -> Run:
    """Runs the parts, and writes the results so far to the folder `out` after each."""
    import harness  # It imports pumice, which a run that is only loaded does without.

    run = harness.new_run()
    print(f"{run.device}, {run.driver}", flush=True)
    # PyTorch takes seconds to import, so the parts are forked from a process that has done so.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch"] if "PyTorch" in run.versions else [])
    for name in parts:
        start = time.monotonic()
        with ProcessPoolExecutor(1, context) as process:
            if error := (part := process.submit(run_part, name)).exception():
                traceback.print_exception(error)
                run.failed.append(name)
            else:
                run.parts[name] = part.result()
        print(f"== {name} took {time.monotonic() - start:.0f} s", flush=True)
        write(out / "benchmarks.json", run.to_json())
        write(out / "benchmarks.svg", chart.draw(run))
    print(f"The results are in {out}.")
    return run


def parse(words: list[str], root: Path) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument(
        "--out",
        type=Path,
        default=root / "dist",
        help="the folder for benchmarks.json and benchmarks.svg (default: dist)",
    )
    parser.add_argument(
        "--load", type=Path, metavar="FILE", help="measure nothing, and take the run from this file"
    )
    parser.add_argument(
        "--against",
        type=Path,
        metavar="FILE",
        default=root / manual.SAVED_RUN,
        help=f"the run to compare with (default: {manual.SAVED_RUN})",
    )
    parser.add_argument(
        "--save",
        action="store_true",
        help="make this run the saved one, and rewrite the manual's tables and chart from it",
    )
    arguments = parser.parse_args(words)
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part named {', '.join(sorted(unknown))}; there are {', '.join(PARTS)}")
    if arguments.parts and (arguments.load or arguments.save):
        parser.error("--load and --save take a whole run, so name no part")
    return arguments


def main(words: list[str], root: Path = HERE.parent) -> int:
    """Returns 1 if a part failed, or if something got worse and the run was not saved."""
    arguments = parse(words, root)
    saved = load(arguments.against)  # Before measuring, which may overwrite that file.
    if arguments.load:
        run = load(arguments.load)
    else:
        run = measure(arguments.parts or PARTS, arguments.out)

    verdicts = [row.meets(target) for row in run.rows() for target in row.targets]
    print(
        f"{verdicts.count(True)} targets met, {verdicts.count(False)} missed, "
        f"{verdicts.count(None)} not run."
    )
    comparison = regressions.compare(saved, run)
    print(regressions.report(saved, run, comparison))
    if run.failed:
        print(f"Failed: {', '.join(run.failed)}", file=sys.stderr)
    if not arguments.save:
        return 1 if run.failed or comparison.regressions else 0
    if missing := [name for name in PARTS if name not in run.parts]:
        print(f"Not saved, since the run lacks {', '.join(missing)}.", file=sys.stderr)
        return 1
    for path, text in manual.files(root, run).items():
        write(path, text)
        print(f"Wrote {path}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
