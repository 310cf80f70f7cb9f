"""What a test set has in common with the training set. Folds and results both carry it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from schemas.manifest import People


@dataclass(frozen=True, slots=True)
class Overlap:
    people: People = "unknown"
    """How people were told apart."""
    unchecked: int = 0
    """Where that was by face: the examples on either side whose face is too small to compare."""
    shared_people: int = 0
    """The test examples whose person seems, by name or by face, to be in the training set."""
    shared_recordings: int = 0
    """The test examples from a file that the training set draws on too."""

    @property
    def independent(self) -> bool:
        return self.people != "unknown" and not (
            self.unchecked or self.shared_people or self.shared_recordings
        )

    @classmethod
    def pooled(cls, folds: Sequence[Self]) -> Self:
        weakest_first: tuple[People, ...] = ("unknown", "face", "named")
        return cls(
            people=min((fold.people for fold in folds), key=weakest_first.index),
            unchecked=max(fold.unchecked for fold in folds),
            shared_people=sum(fold.shared_people for fold in folds),
            shared_recordings=sum(fold.shared_recordings for fold in folds),
        )
