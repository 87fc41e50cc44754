"""The results of a run, and their JSON form. Nothing here needs pumice or a device."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

#: Units in which more is better. In all others less is.
RATES = {"GB/s", "TFLOP/s", "TOP/s", "Gitem/s"}


@dataclass(frozen=True)
class Target:
    """A bound on pumice's figure divided by that of `peer`, or on the figure alone.

    It is a floor for a rate, and otherwise a ceiling.
    """

    peer: str | None
    bound: float


@dataclass
class Row:
    """One piece of work, and what it cost each contender.

    A contender whose name starts with "pumice, " is pumice doing related work.
    """

    work: str
    unit: str
    figures: dict[str, float]
    targets: list[Target] = field(default_factory=list)
    #: Whether the device alone decides the figures, so that they vary little between runs.
    steady: bool = False
    #: Whether the manual leaves the row out for as long as it meets its targets.
    detail: bool = False

    def ratio(self, peer: str | None) -> float | None:
        """Divides pumice's figure by the peer's, if one is named. Gives None if it did not run."""
        divisor = 1.0 if peer is None else self.figures.get(peer)
        return self.figures["pumice"] / divisor if divisor else None

    def meets(self, target: Target) -> bool | None:
        ratio = self.ratio(target.peer)
        if ratio is None:
            return None
        return ratio >= target.bound if self.unit in RATES else ratio <= target.bound

    def peers(self) -> list[str]:
        """Lists the contenders that ran and that a target names, or else the other libraries."""
        named = [target.peer for target in self.targets if target.peer in self.figures]
        libraries = [who for who in self.figures if not who.startswith("pumice")]
        return [who for who in named if who] or libraries

    def is_shown(self) -> bool:
        """Tells whether the manual's tables and chart have this row."""
        return not self.detail or False in map(self.meets, self.targets)


@dataclass
class Run:
    """One run of the benchmarks: the machine, and the rows of each part that finished."""

    device: str
    #: `DeviceInfo.kind`. A CPU device gets other sizes and peers than a GPU.
    kind: str
    driver: str
    host: str
    #: The version of each peer that was installed.
    versions: dict[str, str]
    parts: dict[str, list[Row]] = field(default_factory=dict)
    #: The parts that stopped with an error, such as a wrong result.
    failed: list[str] = field(default_factory=list)

    def rows(self) -> list[Row]:
        return [row for rows in self.parts.values() for row in rows]

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), indent=1) + "\n"


def load(path: Path) -> Run:
    """Reads a run from its JSON file, and ends the program with a message if that fails."""
    try:
        run = json.loads(path.read_text("utf-8"))
        for rows in run["parts"].values():
            rows[:] = [
                Row(**row | {"targets": [Target(**target) for target in row["targets"]]})
                for row in rows
            ]
        return Run(**run)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SystemExit(f"bench: cannot read a run from {path}: {error!r}") from None


def number(figure: float) -> str:
    """Formats a figure with three significant digits, or whole if it is larger."""
    return f"{figure:,.0f}" if figure >= 999.5 else f"{figure:.3g}"
