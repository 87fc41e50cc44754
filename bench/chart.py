"""Draws how pumice compares with its peers, as SVG."""

import math
from xml.sax.saxutils import escape

from harness import RATES, Row

WIDTH, TOP, LINE = 960, 64, 20
#: The x of equal speed, and the distance for each doubling.
PARITY, DOUBLING = 690, 40
WIN, LOSS = "#1b7f79", "#c8553d"


def speed_ups(rows: list[Row]) -> list[tuple[str, float]]:
    """How many times as fast pumice is as each peer, other than itself, that a target names."""
    bars = []
    for row in rows:
        for target in row.targets:
            ratio = row.ratio(target)
            if ratio and target.peer and not target.peer.startswith("pumice") and row.unit != "MiB":
                bars.append(
                    (f"{row.work} vs {target.peer}", ratio if row.unit in RATES else 1 / ratio)
                )
    return bars


def label(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def draw(device: str, rows: list[Row]) -> str:
    bars = speed_ups(rows)
    bottom = TOP + LINE * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 12}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        label(12, 24, f"Speed relative to each peer, on {device}", style=' font-size="16"'),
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
