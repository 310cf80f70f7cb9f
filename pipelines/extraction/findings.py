"""What one tracker found in one stretch, before it is known who is who. A new field needs a default."""

from dataclasses import dataclass

from pipelines.extraction.sample_info import Measures
from pipelines.extraction.span_frames import FrameCount
from pipelines.faces.fragment import FragmentInfo


@dataclass(frozen=True, slots=True)
class Window:
    measures: Measures
    data: int
    """Which of the spool's items holds its encoded members."""


@dataclass(frozen=True, slots=True)
class Appearance:
    """One fragment within one range."""

    fragment: int
    """Its position in `Findings.fragments`."""
    frames: int
    area: float
    """Of its boxes, summed, and `presence` is the sum of the square roots of their sides."""
    presence: float
    windows: list[Window]


@dataclass(frozen=True, slots=True)
class RangeFindings:
    count: FrameCount
    appearances: list[Appearance]
    rejection: tuple[str, str] | None = None
    """A reason and its detail."""


@dataclass(frozen=True, slots=True)
class Findings:
    frames: int
    """That the tracker was given."""
    fragments: list[FragmentInfo]
    ranges: dict[str, RangeFindings]
    """By cache key."""
