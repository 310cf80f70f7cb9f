"""What a layout finds: media, and what is known of them before any decoding."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Media:
    """A video, an image, a folder of numbered frames, or a square grey image that a table holds."""

    kind: Literal["video", "image", "frames", "pixels"]
    url: str
    """Absolute; for pixels, the table's. It may be signed: store and print only `storage.public(url)`."""
    size: int
    """In bytes; for a folder, summed."""
    fingerprint: str
    """Changes when the content does."""
    files: tuple[tuple[int, str], ...] = ()
    """A folder's frames in order: the number in each name, and the name."""
    frame_rate: float = 25.0
    """Of a folder of frames."""
    pixels: bytes = b""


@dataclass(frozen=True, slots=True)
class Span:
    """A range of the media, in seconds or in frames. None leaves that end open."""

    start: float | None = None
    """Seconds from the first frame shown."""
    end: float | None = None
    """Exclusive."""
    onset: int | None = None
    """Inclusive, as is `offset`: the numbers in a folder's file names, or from 0 in a video."""
    apex: int | None = None
    offset: int | None = None


WHOLE = Span()


@dataclass(frozen=True, slots=True)
class Source:
    """One row of the user's list. No two have the same name, span and tracks."""

    name: str
    """The path relative to the table or folder, with forward slashes. Keys are made from it."""
    media: Media
    span: Span = WHOLE
    cropped: bool = False
    """The media are face crops already."""
    label: str | None = None
    subject: str | None = None
    subject_b: str | None = None
    track: int | None = None
    track_b: int | None = None
    fold: int | None = None
    split: str | None = None
    """train, validation or test."""
    extras: dict[str, str] = field(default_factory=dict)
    """The user's other columns. Sources with equal values may share one dictionary, so never change it."""


@dataclass(frozen=True, slots=True)
class Listing:
    """What one `--source` gives."""

    sources: tuple[Source, ...]
    profile: str | None = None
    """The layout's own profile."""
    folds: int | Literal["loso"] | None = None
    """The layout's own protocol, unless the sources carry a fold or a split."""
    notes: tuple[str, ...] = ()
    """For the user: what was passed over, and why."""
    published: str | None = None
    """The published data set that this is. Equal subject names in two different ones are two people."""
    shares_people: bool = False
    """Its own split is published with the same people on both sides, and is built as it is."""
