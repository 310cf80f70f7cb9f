"""FER2013, as class folders or as fer2013.csv, with its official split."""

import posixpath
import re

import xxhash

from pipelines.sources.source import Listing, Media, Source
from pipelines.sources.tree import Tree
from schemas import storage
from schemas.names import EMOTIONS, emotion_name, split_named
from schemas.tables.reading import Row, read_table

_IMAGE = r"(?P<label>[a-z]+)/(?P<usage>Training|PublicTest|PrivateTest)_[0-9]+\.\w+"
TABLE = r"(?:fer2013(?!new)|icml_face_data)[^/]*\.csv"
_PIXELS = 48 * 48


def recognises(tree: Tree) -> bool:
    if tree.videos or not tree.images:
        return not tree.videos and bool(tree.matching(TABLE))
    return bool(tree.matching(_IMAGE, tree.images[:1])) and len(tree.matching(_IMAGE, tree.images)) == len(
        tree.images
    )


def find(tree: Tree) -> Listing:
    sources = [
        Source(
            entry.path,
            tree.media(entry),
            cropped=True,
            label=emotion_name(match["label"]),
            split=split_named(match["usage"]),
        )
        for entry, match in tree.matching(_IMAGE, tree.images)
    ]
    if sources:
        return Listing(tuple(sources), "still", published="fer2013")
    return from_table(tree.annotation(TABLE, "fer2013.csv, nor images such as train/angry/Training_3908.jpg"))


def is_pixel_table(url: str) -> bool:
    """By its first line, whatever the file is called."""
    first_line = storage.read(url, 0, 200).partition(b"\n")[0].lower()
    return {b"emotion", b"pixels"} <= set(re.findall(rb"\w+", first_line)) and b"path" not in first_line


def from_table(url: str) -> Listing:
    table = read_table(url, {"emotion": (), "pixels": (), "usage": ()}, ("emotion", "pixels"))
    return Listing(
        tuple(_source(row, place) for place, row in enumerate(table.rows)), "still", published="fer2013"
    )


def _source(row: Row, place: int) -> Source:
    code = row.required("emotion")
    if code not in map(str, range(len(EMOTIONS))):
        raise row.error(f"emotion is {code!r}, and FER2013's codes are 0 to 6.")
    return Source(*row_image(row, place), cropped=True, label=EMOTIONS[int(code)], split=row.split("usage"))


def row_image(row: Row, place: int) -> tuple[str, Media]:
    """The source name and the image of the table's row number `place`, counted from 0."""
    pixels = _pixels(row)
    media = Media("pixels", row.table, len(pixels), xxhash.xxh3_128_hexdigest(pixels), pixels=pixels)
    return f"{posixpath.basename(row.table)}/{place:05d}", media


def _pixels(row: Row) -> bytes:
    import numpy as np

    try:
        values = np.fromstring(row.cells["pixels"], np.int64, sep=" ")
    except ValueError:
        values = np.empty(0, np.int64)
    if len(values) != _PIXELS or values.min() < 0 or values.max() > 255:
        raise row.error(f"pixels must hold {_PIXELS:,} numbers from 0 to 255. Download the file again.")
    return values.astype(np.uint8).tobytes()
