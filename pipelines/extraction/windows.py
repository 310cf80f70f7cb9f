"""From aligned faces to encoded windows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pipelines.extraction.aligner import Aligned, Aligner, stacked
from pipelines.extraction.findings import Window
from pipelines.extraction.sample_info import Measures
from pipelines.extraction.spool import Spool
from pipelines.faces.interpolation import tim_weights
from pipelines.faces.tracking import Sighting
from schemas.codec import FRAME_RECORD, FrameRecords, encode_members
from schemas.geometry import Pixels, box_sides
from schemas.settings import Settings
from schemas.shard import media_checksum, pack_members


class Windower:
    """Takes one fragment's sightings within one range."""

    def __init__(self, settings: Settings, cropped: bool, apex: int | None, spool: Spool) -> None:
        self._settings = settings
        self._apex = apex
        self._spool = spool
        self._aligner = Aligner(settings, cropped)
        self._faces: list[Any] = []
        self._records: list[FrameRecords] = []

    def add(self, sighting: Sighting) -> Iterator[Window]:
        self._take(self._aligner.add(sighting))
        while self._settings.frames is None and len(self._faces) >= self._settings.window:
            yield self._encode(self._settings.window)

    def finish(self) -> Iterator[Window]:
        self._take(self._aligner.finish())
        while self._faces:
            yield self._encode(len(self._faces) if self._settings.frames else self._settings.window)

    def _take(self, aligned: Aligned | None) -> None:
        if aligned:
            self._faces += aligned[0]
            self._records.append(aligned[1])

    def _encode(self, count: int) -> Window:
        waiting = (
            self._records[0] if len(self._records) == 1 else np.concatenate(self._records, dtype=FRAME_RECORD)
        )
        faces, records = stacked(self._faces[:count]), waiting[:count]
        self._faces, self._records = self._faces[count:], [waiting[count:]]
        numbers = records["frame_number"]
        has_apex = self._apex is not None and numbers[0] <= self._apex <= numbers[-1]
        seen = records
        if self._settings.frames and isinstance(faces, np.ndarray):
            faces, records = _interpolate(faces, records, self._settings.frames)
        members = encode_members(faces, records, self._settings)
        apex = int(np.abs(records["frame_number"] - self._apex).argmin()) if has_apex else None
        measures = _measure(seen, media_checksum(members), len(records), apex)
        return Window(measures, self._spool.add(pack_members("sample", members)))


def _measure(records: FrameRecords, checksum: str, frames: int, apex: int | None) -> Measures:
    boxes = records["box"]
    sides = box_sides(boxes)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    jumps = np.hypot(*(centres[1:] - centres[:-1]).T) / sides[1:]
    turns = np.abs(np.sin(np.radians(records["pose"][:, 0])))
    count = len(records)
    columns = np.column_stack([centres, sides, records["pose"][:, :2], records["sharpness"]])
    x, y, side, yaw, pitch, sharpness = np.sort(columns, axis=0)[count // 2].tolist()
    return Measures(
        checksum=checksum,
        frames=frames,
        apex=apex,
        confidence=float(records["confidence"].sum() / count),
        bridged=count - int(np.count_nonzero(records["detected"])),
        face_size=side,
        jump=float(jumps.max(initial=0)),
        turn=float(turns.sum() / count),
        first_time=float(records["timestamp"][0]),
        last_time=float(records["timestamp"][-1]),
        x=x,
        y=y,
        yaw=yaw,
        pitch=pitch,
        sharpness=sharpness,
        untrusted=1 - int(np.count_nonzero(records["trusted"])) / count,
    )


def _interpolate(faces: Pixels, records: FrameRecords, wanted: int) -> tuple[Pixels, FrameRecords]:
    count = len(faces)
    weights = tim_weights(count, wanted).astype(np.float32)
    blended = np.zeros((wanted, faces[0].size), np.float32)
    for start in range(0, count, 64):
        blended += weights[:, start : start + 64] @ faces[start : start + 64].reshape(-1, faces[0].size)
    places = np.linspace(0, count - 1, wanted)
    resampled = records[np.rint(places).astype(int)]
    resampled["timestamp"] = np.interp(places, np.arange(count), records["timestamp"])
    resampled["landmarks"] = np.tensordot(weights, records["landmarks"], 1)
    return np.rint(blended).clip(0, 255).astype(np.uint8).reshape(wanted, *faces.shape[1:]), resampled
