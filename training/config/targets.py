"""What a model learns: a label, or columns of the user's table. It needs no torch."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["classes", "votes", "binary", "numbers"]
"""One label an example; or columns of vote counts, of yes and no, or of numbers."""

COLUMN_KINDS: tuple[Kind, ...] = ("numbers", "binary", "votes")
YES = 0.5
"""A yes-or-no column is predicted as yes above this probability."""


@dataclass(frozen=True, slots=True)
class Targets:
    kind: Kind
    names: tuple[str, ...]
    """The classes or the columns. A model has one output for each."""

    @property
    def exclusive(self) -> bool:
        """Whether the outputs are probabilities that sum to 1, of which the greatest is the prediction."""
        return self.kind in ("classes", "votes")

    @property
    def headers(self) -> list[str]:
        """The outputs' columns in a table of predictions."""
        return [f"{'predicted' if self.kind == 'numbers' else 'p'}_{name}" for name in self.names]
