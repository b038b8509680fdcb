"""What a comparison is, and what its figures come to."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field


class BenchError(Exception):
    """A program gave no figure that can be trusted."""


# One run of one program gives figures by name.
Figures = dict[str, float]
Run = Callable[[], Figures]


@dataclass(frozen=True)
class Row:
    """One line of the report: a figure of one of Weft's programs, beside the peers' best."""

    title: str
    unit: str
    figure: str = "value"
    ours: str = "Weft"
    peers: tuple[str, ...] = ()
    # At most this ratio; at least, for a figure where more is better. Without peers, this figure.
    target: float | None = None
    more_is_better: bool = False
    # The target is for Weft's figure minus the peer's.
    by_difference: bool = False


@dataclass
class Comparison:
    """Programs that are run in turn, round after round, so that drift touches all alike."""

    name: str
    runs: dict[str, Run]
    rows: list[Row]
    results: dict[str, list[Figures]] = field(default_factory=dict)

    def samples(self, program: str, figure: str) -> list[float]:
        return [run[figure] for run in self.results.get(program, []) if figure in run]


@dataclass(frozen=True)
class Summary:
    median: float
    low: float
    high: float

    @property
    def spread(self) -> float:
        """Half of the range, as a share of the median."""
        return (self.high - self.low) / 2 / self.median if self.median else 0.0


@dataclass(frozen=True)
class Outcome:
    row: Row
    # A program that gave no figure is missing.
    summaries: dict[str, Summary]

    @property
    def peer(self) -> str | None:
        if not self.row.peers or any(peer not in self.summaries for peer in self.row.peers):
            return None
        best = max if self.row.more_is_better else min
        return best(self.row.peers, key=lambda peer: self.summaries[peer].median)

    @property
    def score(self) -> float | None:
        """What the target is about."""
        ours = self.summaries.get(self.row.ours)
        if ours is None or (self.row.peers and self.peer is None):
            return None
        if self.peer is None:
            return ours.median
        theirs = self.summaries[self.peer].median
        return ours.median - theirs if self.row.by_difference else ours.median / theirs

    @property
    def met(self) -> bool | None:
        if self.score is None or self.row.target is None:
            return None
        if self.row.more_is_better:
            return self.score >= self.row.target
        return self.score <= self.row.target


def outcomes(comparison: Comparison) -> list[Outcome]:
    found = []
    for row in comparison.rows:
        samples = {name: comparison.samples(name, row.figure) for name in comparison.runs}
        summaries = {
            name: Summary(statistics.median(values), min(values), max(values))
            for name, values in samples.items()
            if values
        }
        found.append(Outcome(row, summaries))
    return found
