"""Whether the two sides of a split share people or recordings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import xxhash
from numpy.typing import NDArray

from schemas.manifest import People
from schemas.names import canonical_subject
from schemas.people import seen_before
from training.config.overlap import Overlap
from training.data.corpus import Examples, Indices, Texts, column_texts

UNKNOWN = -1


@dataclass(frozen=True, slots=True)
class Identities:
    """Who and what some examples show. The arrays have a row a sample, so a pair gives both its people."""

    owners: Indices
    """The sample's example."""
    subjects: Indices
    """(N, 2) `digests` of the name as written, which older checkpoints hold, and of its canonical form."""
    files: Indices
    faces: Texts
    """The index's `person`, or its `descriptor` where two data sets are compared."""

    @classmethod
    def of(cls, examples: Examples, chosen: Indices, across_datasets: bool = False) -> Self:
        rows = np.flatnonzero(np.isin(examples.sample_owners, chosen))

        def column(name: str) -> Texts:
            return column_texts(examples.samples, name, rows)

        subjects = np.stack([digests(column("subject")), digests(column("subject"), canonical_subject)], 1)
        faces = column("descriptor" if across_datasets else "person")
        return cls(examples.sample_owners[rows], subjects, digests(column("media")), faces)

    @property
    def named(self) -> NDArray[np.bool_]:
        return np.asarray(self.subjects[:, 0] != UNKNOWN)

    @property
    def has_face(self) -> NDArray[np.bool_]:
        return np.array([face is not None for face in self.faces], bool)

    def count(self, samples: NDArray[np.bool_]) -> int:
        """How many examples these samples belong to."""
        return len(np.unique(self.owners[samples]))


def overlap(test: Identities, seen: Identities, across_datasets: bool = False) -> Overlap:
    """`seen` is what the model learnt from. `person` has no meaning outside its own data set."""
    if across_datasets:
        same_face = seen_before(test.faces.tolist(), seen.faces.tolist())
    else:
        same_face = among(digests(test.faces), digests(seen.faces))
    by_face = test.has_face.any() and seen.has_face.any()
    # With some subjects unnamed, a sample without a face may be any of them.
    unchecked = test.count(~test.has_face) + seen.count(~seen.has_face)
    people: People = "named" if test.named.all() and seen.named.all() else "face" if by_face else "unknown"
    return Overlap(
        people=people,
        unchecked=unchecked if people == "face" else 0,
        shared_people=test.count(same_face | among(test.subjects, seen.subjects).any(1)),
        shared_recordings=test.count(among(test.files, seen.files)),
    )


def overlap_with_checkpoint(test: Identities, subjects: Indices, files: Indices) -> Overlap:
    """A checkpoint holds digests of names and files. It holds no face templates, since it is passed on."""
    return Overlap(
        people="named" if test.named.all() and UNKNOWN not in subjects else "unknown",
        shared_people=test.count(np.any(among(test.subjects, subjects), axis=1)),
        shared_recordings=test.count(among(test.files, files)),
    )


def digests(values: Iterable[str | None], spelling: Callable[[str], str] = str) -> Indices:
    """63 bits for each name or hash, and UNKNOWN for None."""
    listed = list(values)
    distinct = {
        value: UNKNOWN if value is None else xxhash.xxh3_64_intdigest(spelling(value).encode()) >> 1
        for value in set(listed)
    }
    return np.array([distinct[value] for value in listed], np.int64)


def among(values: Indices, pool: Indices) -> NDArray[np.bool_]:
    """Which digests are in the pool. An unknown value equals nothing."""
    return np.asarray(np.isin(values, pool) & (values != UNKNOWN))
