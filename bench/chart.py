"""Draws how pumice compares with its peers, as SVG."""

import math
from xml.sax.saxutils import escape

from results import RATES, Row, Run

WIDTH, TOP, LINE = 960, 64, 20
#: The x of equal speed, and the distance for each doubling.
PARITY, DOUBLING = 690, 40
WIN, LOSS = "#1b7f79", "#c8553d"


def speed_ups(rows: list[Row]) -> list[tuple[str, float]]:
    """Tells how many times as fast pumice is as the fastest library that a row's targets name."""
    bars = []
    for row in rows:
        speeds = {
            target.peer: ratio if row.unit in RATES else 1 / ratio
            for target in row.targets
            if target.peer and not target.peer.startswith("pumice")
            if (ratio := row.ratio(target.peer))
        }
        if speeds and row.is_shown() and row.unit != "MiB":
            fastest = min(speeds, key=speeds.__getitem__)
            bars.append((f"{row.work} vs {fastest}", speeds[fastest]))
    return bars


def label(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def draw(run: Run) -> str:
    bars = speed_ups(run.rows())
    bottom = TOP + LINE * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 12}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        label(
            12, 24, f"Speed relative to the fastest peer, on {run.device}", style=' font-size="16"'
        ),
    ]
    for power in range(-2, 6):
        x = PARITY + power * DOUBLING
        colour = "#ddd" if power else "#222"
        parts.append(f'<path d="M{x} {TOP - 6}V{bottom}" stroke="{colour}"/>')
        parts.append(label(x, TOP - 12, f"{2.0**power:g}x", "middle"))
    for index, (words, speed_up) in enumerate(bars):
        y = TOP + LINE * index
        length = DOUBLING * min(max(math.log2(speed_up), -2.5), 5.5)
        parts += [
            label(PARITY - 2.5 * DOUBLING - 8, y + 12, words, "end"),
            f'<rect x="{PARITY + min(length, 0):.0f}" y="{y + 2}" '
            f'width="{max(abs(length), 1):.0f}" height="{LINE - 6}" '
            f'fill="{WIN if speed_up >= 1 else LOSS}"/>',
            label(PARITY + max(length, 0) + 5, y + 13, f"{speed_up:.3g}x"),
        ]
    return "\n".join([*parts, "</svg>\n"])
