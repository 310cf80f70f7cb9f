"""What is said of one face in one frame, and how a model's outputs are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from training.config.targets import YES, Targets

Cell = str | int | float | None


@dataclass(frozen=True, slots=True)
class Prediction:
    """One face in one frame. A typed sequence has neither, so all that describes them is None."""

    source: str
    frame: int | None
    """From 0."""
    time: float | None
    """Seconds from the first frame shown."""
    track: int | None
    box: tuple[float, float, float, float] | None
    """Left, top, right and bottom, in pixels of the frame as a player shows it."""
    prediction: str | None
    """The likeliest class, or the yes-or-no targets that are likelier yes, joined by +.
    None for a model of numbers, and where the face is `withheld`."""
    probabilities: dict[str, float]
    """Empty where `prediction` is None."""
    values: dict[str, float] = field(default_factory=dict)
    """From a model of numbers, such as valence and arousal."""
    confidence: float | None = None
    """The face detector's."""
    yaw: float | None = None
    """In degrees, as are `pitch` and `roll`. See `Sample.poses`."""
    pitch: float | None = None
    roll: float | None = None
    face_size: float | None = None
    """The side of the box, in pixels."""
    withheld: str | None = None
    """Why the face gets no expression: "hidden" or "too_small"."""
    columns: Mapping[str, Cell] = field(default_factory=dict)
    """The cells of the user's table, where a table listed the source."""

    @property
    def scores(self) -> dict[str, float]:
        """The model's outputs, whichever their kind."""
        return self.probabilities or self.values


def shown(targets: Targets, scores: Mapping[str, float]) -> list[str]:
    """The expressions that a face with these scores is said to show."""
    if targets.exclusive and scores:
        return [max(scores, key=scores.__getitem__)]
    return [name for name, score in scores.items() if score > YES] if targets.kind == "binary" else []


def answer(targets: Targets, row: Sequence[float]) -> tuple[str | None, dict[str, float], dict[str, float]]:
    """A model's outputs as the prediction, probabilities and values of a `Prediction`."""
    scores = dict(zip(targets.names, row, strict=True))
    return (None, {}, scores) if targets.kind == "numbers" else ("+".join(shown(targets, scores)), scores, {})
