"""What extraction knows of a sample. Labels, subjects and folds join it later, so they cost no decoding."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SampleInfo:
    """Each field is the index column of that name."""

    track: int
    window: int
    content_hash: str
    start: float
    end: float
    apex: int | None
    frames: int
    frames_decoded: int
    coverage: float
    confidence: float
    bridged: int
    face_size: float
    jump: float
    turn: float
    rival: bool
    checksum: str
    tracks_found: int
    area: float
