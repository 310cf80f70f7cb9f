"""What the user asks of a build. Each field is the command's option of that name."""

import importlib.util
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pipelines.profiles import PROFILES
from schemas.cpus import usable_cpus
from schemas.errors import InputError
from schemas.settings import Settings

SIZES = (48, 112, 224)
CHOICES: dict[str, Sequence[Any]] = {
    "profile": tuple(PROFILES),
    "size": SIZES,
    "detector": ("mtcnn", "skin"),
    "decoder": ("pyav", "decord"),
    "engine": ("fast", "reference"),
    "allow_shared": ("people", "recordings"),
}
MOST_FRAMES = 256


@dataclass(frozen=True, slots=True)
class BuildOptions:
    sources: tuple[str, ...]
    output: str
    layout: str | None = None
    pattern: str | None = None
    profile: str | None = None
    folds: int | Literal["loso"] | None = None
    size: int | None = None
    fps: float | None = None
    frames: int | Literal["all"] | None = None
    cropped: bool = False
    detector: Literal["mtcnn", "skin"] = "mtcnn"
    decoder: Literal["pyav", "decord"] = "pyav"
    predictor: str | None = None
    exclude: str | None = None
    workers: int | None = None
    max_rejected: float = 0.1
    stall_seconds: float = 60
    replace: bool = False
    allow_drop: bool = False
    beam_options: Sequence[str] = ()
    quiet: bool = False
    engine: Literal["fast", "reference"] = "fast"
    tier: str | Sequence[str] | None = None
    restore: str | None = None
    allow_shared: Literal["people", "recordings"] | None = None
    refold: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(
                    f"--{name.replace('_', '-')} is one of {', '.join(map(str, choices))}, "
                    f"not {getattr(self, name)}."
                )
        for name in ("fps", "workers", "stall_seconds"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be a number above 0, not {value}.")
        if not 0 <= self.max_rejected <= 1:
            raise InputError(
                f"--max-rejected is a fraction from 0 to 1, such as 0.25, not {self.max_rejected}."
            )
        if self.frames not in (None, "all", *range(2, MOST_FRAMES + 1)):
            raise InputError(f"--frames is `all` or a number from 2 to {MOST_FRAMES}, not {self.frames}.")
        if len(set(self.sources)) < len(self.sources):
            raise InputError("The same --source is given twice. Give it once.")
        if self.output in self.sources:
            raise InputError("--output is the source folder itself. Name a folder of its own.")
        if self.decoder == "decord" and not importlib.util.find_spec("decord"):
            raise InputError(
                "decord is not installed. Install the `decord` extra, or use the default decoder."
            )

    @property
    def worker_count(self) -> int:
        return self.workers or usable_cpus()

    def settings(self, usual_profile: str | None, all_cropped: bool) -> Settings:
        profile = PROFILES[self.profile or usual_profile or "clip"]
        size = self.size or profile.size
        if self.frames is not None and profile.frames is None:
            raise InputError("--frames is for the micro profile. To keep fewer frames of a video, use --fps.")
        if (self.cropped or all_cropped) and profile.selection.people == 2:
            raise InputError("A face crop shows one person, so --cropped can't go with the pair profile.")
        return replace(
            profile,
            size=size,
            grey=profile.grey and size == profile.size,
            fps=float(self.fps) if self.fps else profile.fps,
            frames=None if self.frames == "all" else self.frames or profile.frames,
            cropped=self.cropped or all_cropped,
            detector=self.detector,
            decoder=self.decoder,
            engine=self.engine,
            predictor=self.predictor,
        )
