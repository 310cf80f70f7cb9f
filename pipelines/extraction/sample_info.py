"""What extraction knows of a sample. Labels, subjects and folds join it later, so they cost no decoding."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Measures:
    """What a window's own frames say. Each field is the index column of that name."""

    checksum: str
    frames: int
    apex: int | None
    confidence: float
    bridged: int
    face_size: float
    jump: float
    turn: float
    first_time: float | None = None
    last_time: float | None = None
    x: float | None = None
    y: float | None = None
    yaw: float | None = None
    pitch: float | None = None
    sharpness: float | None = None
    untrusted: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SampleInfo(Measures):
    """With what is known of its track and its range. A new field needs a default."""

    track: int
    window: int
    content_hash: str
    start: float
    end: float
    frames_decoded: int
    coverage: float
    rival: bool
    tracks_found: int
    area: float
    frames_lost: int | None = None
    descriptor: str | None = None
    presence: float | None = None
    track_set: str | None = None


def encode_tracks(numbers: Iterable[int]) -> str:
    return f"{sum(1 << number for number in numbers):x}"


def decode_tracks(text: str) -> set[int]:
    return {number for number, bit in enumerate(f"{int(text, 16):b}"[::-1]) if bit == "1"}
