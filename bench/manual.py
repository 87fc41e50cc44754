"""Makes the manual's tables of figures, and its chart, from a run.

A page has generated text between a line `<!-- bench: WHAT -->` and a line `<!-- bench: end -->`.
WHAT is `machine`, `headlines`, or the names of the parts whose rows make a table.
"""

import re
from functools import partial
from pathlib import Path

import chart
from results import RATES, Row, Run, number

SAVED_RUN = "docs/benchmarks.json"
PAGES = ["README.md", "docs/benchmarks.md"]
BLOCK = re.compile(r"(<!-- bench: ([\w ]+) -->\n).*?(<!-- bench: end -->)", re.DOTALL)

#: The README's words for some rows, which it sets beside the first of their peers.
HEADLINES = {
    "Softmax of 16,384 rows of 4096 float32": "A row softmax in array code, 2^26 elements",
    "Dependent dispatch, Python": "A dependent dispatch from Python",
    "Dispatch and 256 bytes back, Python": "A dispatch, then its result on the host",
    "1024 MiB from NumPy to the device": "1 GiB from NumPy to the device",
    "f16 matmul, 4096": "f16 matrix product, 4096",
}


def table(headings: list[str], rows: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(cells)} |" for cells in [headings, *rows])
    return "\n".join([head, "|---" * len(headings) + "|", *body])


def quantity(row: Row, who: str) -> str:
    return f"{number(row.figures[who])} {'µs' if row.unit == 'us' else row.unit}"


def short_name(who: str) -> str:
    return who.removeprefix("pumice, ")


def verdicts(row: Row) -> str:
    """Describes each target whose peer ran, with the misses in bold."""
    texts = []
    for target in row.targets:
        ratio = row.ratio(target.peer)
        if ratio is None:
            continue
        text = f"{'≥' if row.unit in RATES else '≤'} {number(target.bound)}"
        if target.peer:
            whose = f" of {short_name(target.peer)}" if len(row.figures) > 2 else ""
            text = f"{number(ratio)}{whose} ({text})"
        texts.append(text if row.meets(target) else f"**{text}: missed**")
    return "; ".join(texts)


def cells(row: Row) -> list[str]:
    others = [f"{short_name(who)} {number(x)}" for who, x in row.figures.items() if who != "pumice"]
    return [row.work, quantity(row, "pumice"), "; ".join(others), verdicts(row)]


def machine(run: Run) -> str:
    peers = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return table(["Device", "Driver", "Host", "Peers"], [[run.device, run.driver, run.host, peers]])


def headlines(run: Run) -> str:
    rows = {row.work: row for row in run.rows()}
    return table(
        [f"Work, on {run.device}", "pumice", "Peer"],
        [
            [words, quantity(rows[work], "pumice"), f"{peer} {quantity(rows[work], peer)}"]
            for work, words in HEADLINES.items()
            if work in rows
            for peer in rows[work].peers()[:1]
        ],
    )


def fill(run: Run, block: re.Match[str]) -> str:
    opening, what, closing = block.groups()
    if what == "machine":
        text = machine(run)
    elif what == "headlines":
        text = headlines(run)
    else:
        rows = [row for part in what.split() for row in run.parts.get(part, []) if row.is_shown()]
        text = table(["Work", "pumice", "Others", "Ratio, and its target"], list(map(cells, rows)))
    return f"{opening}\n{text}\n\n{closing}"


def files(root: Path, run: Run) -> dict[Path, str]:
    """Gives the text of each file under `root` that depends on the saved run, for this run."""
    texts = {root / SAVED_RUN: run.to_json(), root / "docs/benchmarks.svg": chart.draw(run)}
    for page in PAGES:
        texts[root / page] = BLOCK.sub(partial(fill, run), (root / page).read_text("utf-8"))
    return texts
