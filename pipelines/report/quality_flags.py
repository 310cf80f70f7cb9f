"""The samples most likely to be wrong, from the signs that the build left in the index."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.settings import Settings


@dataclass(frozen=True, slots=True)
class Sign:
    name: str
    wording: str
    """A format for one value."""
    values: NDArray[np.float64]
    """One a row of the index."""
    harmless: float
    worst: float

    @property
    def weights(self) -> NDArray[np.float64]:
        """0 up to the harmless value, and 1 at the worst."""
        return np.nan_to_num((self.values - self.harmless) / (self.worst - self.harmless)).clip(0, 1)


@dataclass(frozen=True, slots=True)
class Flagged:
    reasons: dict[int, list[str]]
    """By row of the index, worst first, with one row an example."""
    total: int
    """How many examples show any sign."""
    by_sign: dict[str, int]


def find_flagged(index: pa.Table, settings: Settings, limit: int) -> Flagged:
    signs = _signs(index, settings)
    weights = np.array([sign.weights for sign in signs])
    examples = index["example"].combine_chunks().dictionary_encode().indices.to_numpy()
    score = weights.sum(axis=0)
    ranked = np.argsort(-score, kind="stable")[: np.count_nonzero(score)]
    worst = ranked[np.sort(np.unique(examples[ranked], return_index=True)[1])]
    reasons = {
        int(row): [
            sign.wording.format(sign.values[row])
            for sign, weight in zip(signs, weights[:, row], strict=True)
            if weight
        ]
        for row in worst[:limit]
    }
    by_sign = {
        sign.name: len(np.unique(examples[shown > 0])) for sign, shown in zip(signs, weights, strict=True)
    }
    return Flagged(reasons, len(worst), {name: count for name, count in by_sign.items() if count})


def _signs(index: pa.Table, settings: Settings) -> list[Sign]:
    def column(name: str) -> NDArray[np.float64]:
        return np.asarray(index[name].cast(pa.float64()).to_numpy(), np.float64)

    # Format 1 has no pose, and its `turn` came from the landmarks.
    yaw = np.where(
        np.isnan(column("yaw")), np.degrees(np.arcsin(column("turn").clip(0, 1))), np.abs(column("yaw"))
    )
    sharpness = column("sharpness")
    usual = np.median(known) if len(known := sharpness[~np.isnan(sharpness)]) else 1.0
    of_any_face = [
        Sign("turned away", "turned {:.0f}° to the side", yaw, 35, 80),
        Sign("bowed or raised", "tilted {:.0f}° up or down", np.abs(column("pitch")), 35, 70),
        Sign("blurred", "{:.0%} of the usual sharpness", sharpness / max(usual, 1e-6), 0.35, 0.1),
        Sign("someone else", "doesn't seem to be this subject", column("stranger"), 0, 0.5),
        Sign("damaged", "{:.0f} frames would not decode", column("frames_lost"), 0, 20),
    ]
    if settings.cropped:
        return of_any_face
    # In alternating close-ups, each of a pair is rightly out of view half the time.
    enough = 0.3 if settings.selection.people == 2 else 0.9
    # A head moves further between frames that lie further apart.
    step = 0.5 if settings.fps else 0.25
    return [
        Sign("low confidence", "detector confidence {:.2f}", column("confidence"), 0.95, 0.6),
        Sign("often out of view", "seen in {:.0%} of its frames", column("coverage"), enough, 0),
        Sign("gaps", "{:.0%} of frames bridged", column("bridged") / column("frames"), 0.1, 0.6),
        Sign("jumps", "jumps {:.1f} face widths", column("jump"), step, 4 * step),
        Sign("tiny", "only {:.0f} pixels wide", column("face_size"), max(32, settings.size / 3), 12),
        Sign("untrusted landmarks", "landmarks untrusted in {:.0%} of frames", column("untrusted"), 0.15, 1),
        *of_any_face,
        Sign("another main face", "someone else is nearly the main face", column("rival"), 0, 2),
    ]
