"""tracks.csv and its thumbnails: a table for the user to fill in and give back as --source."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import cv2

from pipelines.driver.assembly import Example
from schemas import storage
from schemas.dataset import Dataset
from schemas.tables.spreadsheet import csv_bytes

TRACK_LIST = "tracks.csv"
_THUMBNAIL = 112


def write_track_list(
    dataset: Dataset, examples: Sequence[Example], written: str | None
) -> tuple[str | None, set[str]]:
    """The list's checksum, and the thumbnails. A list that the user has edited since `written` stays."""
    rows: dict[tuple[object, ...], list[object]] = {}
    thumbnails: set[str] = set()
    for example in sorted(
        examples, key=lambda example: (example.row.source.name, example.samples[0][0]["track"])
    ):
        people = {fields["track"]: fields["subject"] for fields, _ in example.samples}
        cells: list[object] = []
        for track, subject in people.items():
            path = f"tracks/{example.row.media}-{track}.jpg"
            if path not in thumbnails:
                own = [(stored.info.frames, f["key"]) for f, stored in example.samples if f["track"] == track]
                _write_thumbnail(dataset, max(own)[1], path)
                thumbnails.add(path)
            cells += [track, subject, path]
        url = example.row.source.media.url
        rows.setdefault((url, *people), [url, *cells, None, None, None])

    person = ["track", "subject", "thumbnail"]
    second = [f"{name}_b" for name in person] if dataset.settings.selection.people == 2 else []
    data = csv_bytes(["path", *person, *second, "label", "start", "end"], rows.values())
    url = storage.join(dataset.url, TRACK_LIST)
    with suppress(FileNotFoundError):
        if (found := storage.read(url)) != data and hashlib.sha256(found).hexdigest() != written:
            return written, thumbnails
    storage.write(url, data)
    return hashlib.sha256(data).hexdigest(), thumbnails


def _write_thumbnail(dataset: Dataset, key: str, path: str) -> None:
    sample = dataset[key]
    face = sample.faces[sample.records["confidence"].argmax()][..., ::-1]
    picture = cv2.resize(face, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_CUBIC)
    storage.write(storage.join(dataset.url, path), cv2.imencode(".jpg", picture)[1].tobytes())
