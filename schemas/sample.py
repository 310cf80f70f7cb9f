"""One window of one face track."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemas.codec import FrameRecords, decode_records, decode_strip, faces_member
from schemas.geometry import PATCH_COUNT, Floats, Pixels, box_sides, cut_patches
from schemas.settings import Settings

INSTANT = 1e-4
"""Times closer than this are the same, though rounding may say otherwise."""
METADATA = (
    "key",
    "example",
    "source",
    "track",
    "role",
    "window",
    "subject",
    "label",
    "fold",
    "split",
    "apex",
)
"""The fields of a sample's JSON member. The index has a column for each."""


@dataclass(frozen=True)
class Sample:
    """Arrays are decoded on first use. T is the number of frames; a still has one."""

    settings: Settings = field(repr=False)
    members: Mapping[str, bytes] = field(repr=False)
    """The encoded tar members, by extension."""
    key: str
    example: str
    """What has one label and gets one prediction. It may span several samples."""
    source: str
    track: int = 0
    role: str | None = None
    """"A" or "B" in a pair."""
    window: int = 0
    subject: str | None = None
    label: str | None = None
    fold: int | None = None
    split: str | None = None
    apex: int | None = None
    """Which of the T frames is nearest to a micro-expression's apex."""

    @cached_property
    def faces(self) -> Pixels:
        """(T, H, W, C), RGB or grey."""
        return decode_strip(self.members[faces_member(self.settings)], self.settings.channels)

    @cached_property
    def masks(self) -> NDArray[np.bool_]:
        """(T, H, W)."""
        return decode_strip(self.members["masks.png"], 1)[..., 0] > 0

    @cached_property
    def patches(self) -> Pixels:
        """(T, 24, h, w, C), cut from the faces where the profile doesn't store them."""
        if not self.settings.store_patches:
            return cut_patches(self.faces, self.patch_centers)
        strip = decode_strip(self.members["patches.png"], self.settings.channels)
        return strip.reshape(-1, PATCH_COUNT, *strip.shape[1:])

    @cached_property
    def records(self) -> FrameRecords:
        """(T,) of `schemas.codec.FRAME_RECORD`, which defines the arrays below."""
        return decode_records(self.members)

    @property
    def landmarks(self) -> Floats:
        return self._column("landmarks")

    @property
    def patch_centers(self) -> Floats:
        return self._column("patch_centers")

    @property
    def transforms(self) -> Floats:
        return self._column("transform")

    @property
    def boxes(self) -> Floats:
        return self._column("box")

    @property
    def frame_numbers(self) -> NDArray[np.int64]:
        return self._column("frame_number")

    @property
    def timestamps(self) -> NDArray[np.float64]:
        return self._column("timestamp")

    @property
    def detected(self) -> NDArray[np.bool_]:
        return self._column("detected")

    @property
    def confidences(self) -> Floats:
        return self._column("confidence")

    @property
    def poses(self) -> Floats:
        """(T, 3) yaw, pitch and roll in degrees, or NaN in format 1.

        Yaw is positive towards the right of the source frame, pitch upwards, and roll clockwise in it.
        """
        return self._column("pose")

    @property
    def sharpness(self) -> Floats:
        """(T,) fine detail as a share of the face's contrast, or NaN in format 1."""
        return self._column("sharpness")

    @property
    def face_sizes(self) -> Floats:
        """(T,) the side of the detector's box, in source pixels."""
        return box_sides(self.records["box"])

    @property
    def trusted(self) -> NDArray[np.bool_]:
        """(T,) whether the landmarks can be trusted. All True in format 1."""
        return self._column("trusted")

    @property
    def hidden(self) -> NDArray[np.bool_]:
        """(T,) whether the face is covered or absent. All False in format 1."""
        return self._column("hidden")

    def _column(self, name: str) -> NDArray[Any]:
        return self.records[name].copy()
