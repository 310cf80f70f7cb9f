"""How faces were prepared. Data sets and checkpoints both carry these values."""

import hashlib
import re
from dataclasses import dataclass, replace
from typing import Literal

BY_CONTENT = re.compile("sha256:([0-9a-f]{32}|unknown)")
"""How a checkpoint names a landmark model, in place of a path."""


@dataclass(frozen=True, slots=True)
class Selection:
    """Which of the faces in view are kept, and how they make examples."""

    every_face: bool
    """Follow all faces through the whole recording. Otherwise keep the main face of each range."""
    roles: tuple[str | None, ...] = (None,)
    """One entry for each person in an example."""
    example_per_track: bool = False
    """A row that names no track gives an example for each one."""

    @property
    def people(self) -> int:
        return len(self.roles)


_SELECTIONS = {
    "main": Selection(every_face=False),
    "pair": Selection(every_face=True, roles=("A", "B")),
    "all": Selection(every_face=True, example_per_track=True),
}


@dataclass(frozen=True, slots=True)
class Settings:
    """The defaults are those of the `clip` profile."""

    profile: str = "clip"
    size: int = 112
    """The side of a face, in pixels."""
    grey: bool = False
    lossless: bool = False
    margin: float = 0.125
    """Room on each side of a FER2013-style crop, as a share of that crop's side."""
    faces: Literal["main", "pair", "all"] = "main"
    alignment: Literal["smooth", "fixed"] = "smooth"
    window: int = 256
    """The greatest number of frames in a sample."""
    fps: float | None = None
    """Keep this many frames a second; None keeps all."""
    frames: int | None = None
    """Interpolate each example to this many frames."""
    store_patches: bool = False
    cropped: bool = False
    """The inputs were face crops already."""
    detector: Literal["mtcnn", "skin"] = "mtcnn"
    decoder: Literal["pyav", "decord"] = "pyav"
    predictor: str | None = None
    """A dlib 68-point model to use in place of the standard one: a path, a URL, or a `BY_CONTENT` name."""
    engine: Literal["fast", "reference"] = "fast"
    """The reference engine runs facenet-pytorch's own MTCNN and dlib's own shape predictor on every frame."""
    descriptors: bool = True
    """Store each track's face descriptor. Prediction needs none."""

    @property
    def selection(self) -> Selection:
        return _SELECTIONS[self.faces]

    @property
    def channels(self) -> int:
        return 1 if self.grey else 3

    def without_paths(self) -> Settings:
        """For a checkpoint, which is passed around. The landmark model is named by its content."""
        if self.predictor is None:
            return self
        try:
            return replace(self, predictor=f"sha256:{predictor_digest(self.predictor)}")
        except OSError:  # The data set was built on another machine.
            return replace(self, predictor="sha256:unknown")


def predictor_digest(predictor: str) -> str:
    if named := BY_CONTENT.fullmatch(predictor):
        return named[1]
    from schemas import storage

    return hashlib.sha256(storage.read(predictor)).hexdigest()[:32]
