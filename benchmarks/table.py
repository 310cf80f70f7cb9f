"""A line of the benchmark table."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Row:
    path: str
    ours: float
    unit: str
    beside: str = ""
    theirs: float | None = None
    """In the same unit, measured in the same run."""
    must: float | None = None
    """A bound on the ratio, or on `ours` where there is no peer."""
    goal: float | None = None
    lower_is_better: bool = False

    @property
    def figure(self) -> float:
        return self.ours if self.theirs is None else self.ours / self.theirs

    def meets(self, bound: float) -> bool:
        return self.figure <= bound if self.lower_is_better else self.figure >= bound
