"""The two portraits, made upright and expressionless, and the subjects derived from them.

A portrait is a square tile. Places on it are in eye distances from the point between the eyes, x then y.
"""

import importlib.metadata
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from schemas.geometry import Floats, Pixels

EYE_DISTANCE = 56
"""In tile pixels."""
ORIGIN = np.array([124, 112])
"""The tile pixel between the eyes."""
SIDE = 248
LIP_LINE = 1.0
"""The y at which the lips meet."""

X, Y = (np.mgrid[:SIDE, :SIDE][::-1] - ORIGIN[:, None, None]).astype(np.float32) / EYE_DISTANCE


@dataclass(frozen=True, slots=True)
class _Photograph:
    """Its landmarks are in its own pixels."""

    distribution: str
    path: str
    eyes: tuple[tuple[float, float], ...]
    upper_lip: tuple[tuple[float, float], ...]
    """The inner edge, from corner to corner, as is `lower_lip`."""
    lower_lip: tuple[tuple[float, float], ...]


_PHOTOGRAPHS = (
    _Photograph(  # Grace Hopper, by the US Navy
        "matplotlib",
        "matplotlib/mpl-data/sample_data/grace_hopper.jpg",
        eyes=((224, 192), (305, 189)),
        upper_lip=((233, 281), (258, 278), (277, 278), (300, 277)),
        lower_lip=((233, 281), (258, 279), (277, 279), (300, 277)),
    ),
    _Photograph(  # Eileen Collins, by NASA
        "scikit-image",
        "skimage/data/astronaut.png",
        eyes=((203.5, 101.5), (246.5, 104)),
        upper_lip=((202, 139.5), (212, 141.5), (223, 143), (234, 143), (245, 141.5)),
        lower_lip=((202, 139.5), (211, 148), (223, 151), (235, 149), (245, 141.5)),
    ),
)


_FEATURES = (
    (0.5, -0.38, 0.3, 0.1),  # brows
    (0.5, 0.0, 0.25, 0.14),  # eyes
    (0.5, 0.28, 0.25, 0.1),
    (0.15, 0.25, 0.08, 0.25),  # nose
    (0.22, 0.58, 0.14, 0.1),
    (0.75, 0.6, 0.22, 0.25),  # cheeks
    (0.25, 0.82, 0.22, 0.08),  # moustache
    (0.2, 1.08, 0.2, 0.09),  # lips
    (0.25, 1.5, 0.3, 0.18),  # chin
    (0.85, 1.2, 0.2, 0.35),  # jaw
    (0.4, -0.85, 0.4, 0.2),  # forehead
)
"""The centre and the reach of each, on one side."""
_LIKENESSES = (
    *(1, 4, 7, 8, 27, 29, 30, 32, 85, 130, 179, 221),
    *(239, 249, 316, 397, 442, 505, 556, 608, 678, 706, 721, 801),
)
"""Seeds for `_likeness` that were drawn so that dlib's descriptor tells the subjects apart."""


def bump(x: float, y: float, width: float, height: float) -> Floats:
    """A (SIDE, SIDE) Gaussian that is 1 at a place."""
    return np.asarray(np.exp(-(((X - x) / width) ** 2 + ((Y - y) / height) ** 2) / 2), np.float32)


def displace(tile: Pixels, dx: Floats, dy: Floats) -> Pixels:
    """Fill each place with what lay (dx, dy) before it."""
    columns, rows = (X - dx) * EYE_DISTANCE + int(ORIGIN[0]), (Y - dy) * EYE_DISTANCE + int(ORIGIN[1])
    maps = columns.astype(np.float32, copy=False), rows.astype(np.float32, copy=False)
    return np.asarray(cv2.remap(tile, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.uint8)


@lru_cache(maxsize=64)
def portrait(subject: int) -> Pixels:
    """A subject's (SIDE, SIDE, 3) tile. Even subjects come from one photograph, odd ones from the other."""
    random = np.random.default_rng(subject)
    tile = _expressionless(_PHOTOGRAPHS[subject % 2])
    if subject // 2 % 2:
        tile = cv2.flip(tile, 1).astype(np.uint8)
    jaw, nose, temples, chin, tip, brow = random.uniform(-1, 1, 6)
    dx = X * (0.16 * jaw * bump(0, 1.4, 1.2, 0.5) + 0.3 * nose * bump(0, 0.6, 0.25, 0.18))
    dx += X * 0.12 * temples * bump(0, -0.9, 1.5, 0.6)
    dy = 0.12 * chin * bump(0, 1.8, 0.8, 0.25) + 0.06 * tip * bump(0, 0.55, 0.25, 0.15)
    dy += 0.18 * brow * bump(0, -1.2, 1.2, 0.35)
    shading, across, down = _likeness(_LIKENESSES[subject % len(_LIKENESSES)])
    shade = (displace(tile, dx + across, dy + down) / 255) ** random.uniform(0.75, 1.5) * shading[..., None]
    skin = random.uniform(0.7, 1.05) * random.uniform(0.94, 1.06, 3)
    inside = np.clip(3 * bump(0, 0.6, 0.75, 0.95) - 0.6, 0, 1)[..., None]
    light = 1 + random.uniform(-0.15, 0.15) * X[..., None]
    tint = inside * skin + (1 - inside) * random.uniform(0.55, 1.1) * random.uniform(0.85, 1.15, 3)
    tinted: Pixels = np.clip(255 * shade * light * tint, 0, 255).astype(np.uint8)
    return tinted


def _likeness(seed: int) -> tuple[Floats, Floats, Floats]:
    """Symmetric shading and moves of the features, which make another person to a face recogniser."""
    random = np.random.default_rng(seed)
    spots = np.array([bump(-x, y, *reach) + bump(x, y, *reach) for x, y, *reach in _FEATURES])
    shading, across, down = np.tensordot(random.uniform(-1, 1, (3, len(spots))).astype(np.float32), spots, 1)
    clear_of_lips = 1 - bump(0, LIP_LINE, 0.6, 0.15)
    return np.exp(0.55 * shading), 0.11 * across * np.tanh(5 * X), 0.09 * down * clear_of_lips


@cache
def _expressionless(photograph: _Photograph) -> Pixels:
    # The file is read directly: importing either package takes longer than making a corpus.
    path = importlib.metadata.distribution(photograph.distribution).locate_file(photograph.path)
    pixels = np.asarray(Image.open(str(path)).convert("RGB"))
    anchors = np.array([*photograph.eyes, np.mean(photograph.upper_lip + photograph.lower_lip, axis=0)])
    places = np.array([(-0.5, 0), (0.5, 0), (0, LIP_LINE)]) * EYE_DISTANCE + ORIGIN
    upright = cv2.getAffineTransform(anchors.astype(np.float32), places.astype(np.float32))
    tile = cv2.warpAffine(pixels, upright, (SIDE, SIDE), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)

    def drop_to_lip_line(lip: tuple[tuple[float, float], ...]) -> NDArray[np.float64]:
        x, y = ((cv2.transform(np.array([lip], float), upright)[0] - ORIGIN) / EYE_DISTANCE).T
        return np.asarray(np.interp(X, [-0.9, *x, 0.9], [0, *(LIP_LINE - y), 0]))

    # Each lip slides to the lip line, which shuts the mouth and straightens it.
    drop = np.where(Y < LIP_LINE, *map(drop_to_lip_line, (photograph.upper_lip, photograph.lower_lip)))
    dy = (drop * bump(0, LIP_LINE, np.inf, 0.35)).astype(np.float32)
    return displace(tile.astype(np.uint8), np.zeros_like(dy), dy)
