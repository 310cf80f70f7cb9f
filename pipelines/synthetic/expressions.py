"""Expressions as movements of a portrait's landmarks: the brows, the lids and the lips."""

from dataclasses import astuple, dataclass
from functools import cache

import numpy as np

from pipelines.synthetic.portraits import LIP_LINE, X, Y, bump, displace
from schemas.geometry import Floats, Pixels


@dataclass(frozen=True, slots=True)
class Expression:
    """Each movement runs from about -1 to 1."""

    smile: float = 0
    """The mouth's corners, up or down."""
    stretch: float = 0
    """The mouth, wide or pursed."""
    sneer: float = 0
    brows: float = 0
    inner_brows: float = 0
    eyes: float = 0
    """Wide or shut."""
    gape: float = 0
    """The lips' parting, from 0."""


EXPRESSIONS = {
    "neutral": Expression(),
    "anger": Expression(stretch=-0.9, brows=-0.6, inner_brows=-1, eyes=-0.3),
    "disgust": Expression(smile=-0.3, sneer=1, brows=-0.5, eyes=-0.7, gape=0.25),
    "fear": Expression(smile=-0.5, stretch=1, inner_brows=1, eyes=1, gape=0.45),
    "happiness": Expression(smile=1, stretch=0.7, eyes=-0.3, gape=0.35),
    "sadness": Expression(smile=-1, brows=-0.3, inner_brows=1, eyes=-0.5),
    "surprise": Expression(stretch=-0.6, brows=1, eyes=1, gape=1),
    "excited": Expression(smile=1, stretch=0.6, brows=0.8, eyes=0.8, gape=0.7),
    "focused": Expression(stretch=-0.4, inner_brows=-0.6),
    "fatigued": Expression(smile=-0.8, brows=-0.4, eyes=-1.6),
}

_MOUTH_WIDTH = 0.43
_GAPE = 0.42
_TEETH, _THROAT = 0.085, (45, 14, 18)


def express(tile: Pixels, expression: Expression, strength: float) -> Pixels:
    *movements, gape = np.array(astuple(expression), np.float32) * np.float32(strength)
    dx, dy = np.tensordot(movements, _movements(), 1)
    return displace(_part_lips(tile, gape) if gape > 0 else tile, dx, dy)


@cache
def _movements() -> Floats:
    """(6, 2, SIDE, SIDE): the dx and dy of each of Expression's fields but the last."""

    def both(x: float, y: float, width: float, height: float) -> Floats:
        return bump(-x, y, width, height) + bump(x, y, width, height)

    still = np.zeros_like(X)
    corners, inner_brows = both(0.5, LIP_LINE, 0.2, 0.28), both(0.22, -0.3, 0.16, 0.16)
    fields = [
        (still, -0.2 * corners),
        (0.3 * X * bump(0, LIP_LINE, 0.55, 0.25), still),
        (still, -0.16 * bump(0, 0.78, 0.3, 0.25)),
        (still, -0.15 * both(0.5, -0.42, 0.32, 0.18)),
        (0.1 * X * inner_brows, -0.12 * inner_brows),
        (still, 0.45 * Y * both(0.5, 0, 0.2, 0.11)),
    ]
    return np.array(fields, np.float32)


@cache
def _jaw() -> Floats:
    """How far each place drops when the lips part fully."""
    lips = np.sqrt(np.clip(1 - (X / _MOUTH_WIDTH) ** 2, 0, 1))
    chin = np.clip((Y - LIP_LINE) / 0.7, 0, 1)
    drop = lips * (1 - chin) + 0.6 * chin * bump(0, 1.7, 0.6, 0.5)
    return np.asarray(_GAPE * drop * (Y > LIP_LINE), np.float32)


def _part_lips(tile: Pixels, gape: float) -> Pixels:
    drop = _jaw() * gape
    parted = displace(tile, np.zeros_like(drop), drop)
    mouth = (drop > 0) & (drop > Y - LIP_LINE - 0.01)
    depth = Y[mouth] - LIP_LINE
    opening = np.clip((drop[mouth] - depth) * 40, 0, 1)[:, None]
    teeth = np.clip((_TEETH - depth) * 40, 0, 1) * np.clip(1.6 - 3.5 * np.abs(X[mouth]), 0, 1)
    inside = _THROAT + teeth[:, None] * np.subtract((215, 205, 190), _THROAT)
    parted[mouth] = parted[mouth] * (1 - opening) + inside * opening
    return parted
