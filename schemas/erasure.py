"""What dataset.json remembers of an excluded face. It holds no likeness of the person."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class FileMark:
    """Enough to recognise a file that is listed by another path, table or name."""

    source: str
    media: str | None
    """As in the index."""
    size: int | None = None
    digest: str | None = None
    """Of its content. None if it could not be read."""


@dataclass(frozen=True, slots=True)
class Erasure:
    """One excluded face in one file, or without a track, every face in the range."""

    name: str
    """The excluded subject, source or example that it belongs to."""
    file: FileMark
    seconds: tuple[float | None, float | None] = (None, None)
    """The range, or else `frames` is."""
    frames: tuple[int | None, int | None] = (None, None)
    track: int | None = None
    trace: tuple[str, ...] = ()
    """Where the track was: for each unbroken run, the frame, x, y and side of each point, with spaces."""
    extractor: int = 1
    """The version that numbered the track."""
    spared: tuple[str, ...] = ()
    """Digests of the copies and overlapping ranges that were listed beside it, and not excluded."""
