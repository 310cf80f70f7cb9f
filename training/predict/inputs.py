"""What the user gave, as sources: files, folders, tables, and pictures held in memory."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pipelines.media.image import shown_pixels
from pipelines.sources.listing import is_annotation_file, list_sources
from pipelines.sources.source import Source
from schemas import storage
from schemas.errors import InputError
from schemas.geometry import Pixels
from training.predict.prediction import Cell

Picture = NDArray[Any] | Image.Image
Inputs = storage.Location | Picture | Sequence[storage.Location | Picture]
Tiers = str | Sequence[str] | None

_FIELDS = ("subject", "subject_b", "label", "fold", "split")


@dataclass(frozen=True, slots=True)
class Example:
    """A source, with what the user's table says of it."""

    source: Source
    columns: Mapping[str, Cell] = field(default_factory=dict)
    found: bool = False
    """It was found in a folder, not named."""


def each_input(inputs: Inputs) -> list[str | Picture]:
    """The inputs in order, with each path once."""
    stack = isinstance(inputs, np.ndarray) and inputs.ndim == 4
    alone = isinstance(inputs, str | os.PathLike | np.ndarray | Image.Image) and not stack
    given: Any = [inputs] if alone else inputs
    named = (os.fspath(one) if isinstance(one, os.PathLike) else one for one in given)
    return list({one if isinstance(one, str) else place: one for place, one in enumerate(named)}.values())


def list_examples(given: str, profile: str, tier: Tiers) -> list[Example]:
    url = storage.absolute(given)
    if tier or is_annotation_file(url):
        listing = list_sources(url, profile=profile, tier=tier)
        for note in listing.notes:
            print(f"note: {note}", file=sys.stderr)
        return [Example(source, table_columns(source)) for source in listing.sources]
    # In the C locale, a path's accents come escaped.
    name = os.fsencode(storage.public(given)).decode(errors="replace")
    return [
        Example(replace(source, name=name))
        if source.media.url == url
        else Example(replace(source, name=storage.join(name, source.name)), found=True)
        for source in list_sources(url, "folder", profile=profile).sources
    ]


def table_columns(row: object) -> dict[str, Cell]:
    """The cells that a row of a table has filled, under their standard names."""
    cells = {name: getattr(row, name, None) for name in _FIELDS}
    if isinstance(row, Source):
        cells |= asdict(row.span) | row.extras
    return {name: cell for name, cell in cells.items() if cell is not None}


def picture_example(picture: object, name: str, folder: Path) -> Example:
    """By way of a lossless file, so that a picture gets the very answer that its file would."""
    file = folder / f"{name}.png"
    Image.fromarray(picture_pixels(picture, name)).save(file, compress_level=0)
    return Example(replace(list_sources(file, "folder").sources[0], name=name))


def picture_pixels(picture: object, name: str) -> Pixels:
    """(H, W) grey or (H, W, 3) RGB."""
    if isinstance(picture, Image.Image):
        return shown_pixels(picture)
    if not isinstance(picture, np.ndarray):
        raise InputError(f"{name} is a {type(picture).__name__}. Give an RGB array or a PIL image.")
    shaped = picture.ndim == 2 or (picture.ndim == 3 and picture.shape[2] in (1, 3, 4))
    if picture.dtype != np.uint8 or not shaped or not picture.size:
        raise InputError(
            f"{name} is {picture.dtype} of shape {picture.shape}. Give uint8 from 0 to 255, as "
            "(height, width, 3) RGB or (height, width) grey."
        )
    if picture.shape[2:] == (4,):
        return shown_pixels(Image.fromarray(picture))
    return np.ascontiguousarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
