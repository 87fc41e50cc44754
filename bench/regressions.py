"""Compares a run with a saved one, and finds what got worse by more than the noise."""

from dataclasses import dataclass, field

from results import RATES, Row, Run, number

#: How much worse a steady row may get.
STEADY_MARGIN = 0.15
#: The same for a row that depends on the host, whose speed differs between machines with one card.
HOST_MARGIN = 0.5


@dataclass(frozen=True)
class Change:
    """A row's figure, or its ratio to a peer, in the saved run and in the new one."""

    row: Row
    peer: str | None
    before: float
    after: float

    def is_regression(self) -> bool:
        # Peaks of memory depend on timing, and vary severalfold within their targets.
        if self.row.unit == "MiB" and False not in map(self.row.meets, self.row.targets):
            return False
        factor = 1 + (STEADY_MARGIN if self.row.steady else HOST_MARGIN)
        if self.row.unit in RATES:
            return self.after * factor < self.before
        return self.after > self.before * factor

    def __str__(self) -> str:
        measure = f"of {self.peer}" if self.peer else self.row.unit
        return f"{self.row.work}: from {number(self.before)} to {number(self.after)} {measure}"


@dataclass
class Comparison:
    """What came of comparing two runs."""

    compared: int = 0
    regressions: list[Change] = field(default_factory=list)
    #: The saved rows that the new run lacks, or in which it has nothing to compare.
    not_compared: list[str] = field(default_factory=list)


def compare(saved: Run, new: Run) -> Comparison:
    """Compares the parts that both runs have: ratios to peers, and on the same device figures too.

    Not even ratios carry over between a CPU and a GPU, so nothing is compared then.
    """
    comparison = Comparison()
    if (saved.kind == "cpu") != (new.kind == "cpu"):
        return comparison
    for part, rows in new.parts.items():
        new_rows = {(row.work, row.unit): row for row in rows}
        for old in saved.parts.get(part, []):
            changes = []
            if row := new_rows.get((old.work, old.unit)):
                for peer in [None, *old.peers()] if saved.device == new.device else old.peers():
                    before, after = old.ratio(peer), row.ratio(peer)
                    if before is not None and after is not None:
                        changes.append(Change(row, peer, before, after))
            if changes:
                comparison.compared += 1
            else:
                comparison.not_compared.append(old.work)
            comparison.regressions += filter(Change.is_regression, changes)
    return comparison


def report(saved: Run, new: Run, comparison: Comparison) -> str:
    if not comparison.compared:
        return (
            f"Nothing can be compared with the saved run, on {saved.device}. "
            "Give --against an earlier run of this machine."
        )
    measures = "figures and ratios to peers" if saved.device == new.device else "ratios to peers"
    lines = [
        f"Compared the {measures} of {comparison.compared} rows with the run on {saved.device}, "
        f"allowing {STEADY_MARGIN:.0%} for noise, or {HOST_MARGIN:.0%} where the host counts.",
        *(f"    not compared: {work}" for work in comparison.not_compared),
        *(f"    WORSE: {regression}" for regression in comparison.regressions),
    ]
    return "\n".join(lines if comparison.regressions else [*lines, "Nothing got worse."])
