"""How faces were prepared. Data sets and checkpoints both carry these values."""

from dataclasses import dataclass
from typing import Literal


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
    """A dlib 68-point model to use in place of the standard one."""

    @property
    def channels(self) -> int:
        return 1 if self.grey else 3
