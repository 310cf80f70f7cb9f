"""The settings of a training run: everything that affects its weights."""

import difflib
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from schemas.errors import InputError
from schemas.settings import Settings

Option = bool | int | float | str

MAX_SIZE = 1024
_CHOICES = {"optimizer": ("adam", "adamw"), "schedule": ("constant", "linear")}
_SHARES = (
    "warmup",
    "label_smoothing",
    "average",
    "dropout",
    "zoom",
    "test_zoom",
    "shift",
    "jitter",
    "erase",
    "validation",
)
_CHANCES = ("blur", "shrink", "noise", "compress")
FRAME_FILTERS = ("max_yaw", "max_pitch", "min_sharpness", "min_face_size", "trusted_only")
_GREATEST = 2**63 - 1
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, slots=True)
class Recipe:
    epochs: int = 30
    max_steps: int = 0
    """End each epoch after this many steps; 0 runs it whole."""
    batch_size: int = 32
    """Over all ranks, so that a recipe means the same on any number of them."""
    seed: int = 0

    optimizer: str = "adamw"
    learning_rate: float = 1e-3
    muon_rate: float = 0.0
    """Above 0, convolution kernels take orthogonalised steps (Muon) at this rate."""
    schedule: str = "constant"
    """"linear" falls to zero by the last step."""
    warmup: float = 0.0
    """The share of the steps over which the rate rises."""
    weight_decay: float = 0.0
    normalized_decay: bool = False
    """Take `weight_decay` as Loshchilov and Hutter's normalised decay."""
    l2_norm: float = 0.0
    """Add this times the weights' L2 norm, unsquared, to the loss."""
    label_smoothing: float = 0.0
    dropout: float = 0.0
    balance: bool = False
    """Weigh the loss so that each class of the training set counts equally."""
    average: float = 0.0
    """The decay of a moving average of the weights, which is then what is kept."""

    flip: bool = False
    rotate: float = 0.0
    """Degrees either way. `zoom` and `shift` are shares of the side."""
    zoom: float = 0.0
    shift: float = 0.0
    jitter: float = 0.0
    """Of brightness and contrast."""
    erase: float = 0.0
    """The chance that a rectangle is blanked."""
    mixup: float = 0.0
    """Mixup's alpha."""
    test_flip: bool = False
    """Average each prediction with the mirror image's."""
    test_zoom: float = 0.0
    """Average it also with those of faces zoomed in and out by this share."""

    size: int = 0
    """The side of the faces that the network gets; 0 takes the data set's, as it does for `channels`."""
    channels: int = 0
    standardize: bool = False
    """Give every item the same brightness and contrast, in training and in use."""
    start_size: int = 0
    """Train on faces this small at first, and grow them to `size`."""
    backbone: str = ""
    """A timm name."""
    pretrained: bool = True
    weights: str = ""
    """A safetensors file to take the backbone's weights from, in place of the hub's."""
    freeze: bool = False
    """Leave the trunk as it is. Without augmentation it then runs once for all epochs and folds."""

    validation: float = 0.0
    """The share of the training subjects to hold out, where the data set has no validation split."""
    keep_best: bool = False
    """Keep the epoch with the best validation accuracy, not the last."""
    half_weights: bool = False
    """Round the kept weights to float16, before they are scored."""
    options: dict[str, Any] = field(default_factory=dict)
    """A model's own settings. Each is an `Option`."""

    blur: float = 0.0
    """The chance that an item is blurred. The next three are chances too."""
    shrink: float = 0.0
    """Shrink to as little as 16 pixels, and enlarge again."""
    noise: float = 0.0
    compress: float = 0.0
    """Compress as a poor JPEG."""

    max_yaw: float = 0.0
    """Use only frames turned by at most this many degrees either way; 0 is no limit, for `max_pitch` too."""
    max_pitch: float = 0.0
    min_sharpness: float = 0.0
    min_face_size: float = 0.0
    """In pixels of the source."""
    trusted_only: bool = False
    """Leave out frames in which the face is hidden or the landmarks can't be trusted."""

    calibrate: bool = False
    """Subtract from the trunk's output its mean over all of that person's video, labelled or not."""

    def __post_init__(self) -> None:
        for name, value in self.flat().items():
            if not isinstance(value, str) and not 0 <= value <= _GREATEST:
                raise InputError(f"{name} can't be {value}. Give a number from 0 up, and below 2^63.")
            if name in _CHANCES and value > 1:
                raise InputError(f"{name} is a chance, so it can't be {value}. Give a number from 0 to 1.")
            if name in _SHARES and value >= 1:
                raise InputError(f"{name} is a share, so it can't be {value}. Give a number below 1.")
            if value not in _CHOICES.get(name, (value,)):
                raise InputError(f"{name} can't be {value!r}. Choose from: {', '.join(_CHOICES[name])}.")
        if min(self.epochs, self.batch_size) < 1 or not self.learning_rate:
            raise InputError("epochs, batch_size and learning_rate must be above 0.")
        if any(size and not 16 <= size <= MAX_SIZE for size in (self.size, self.start_size)):
            raise InputError(f"size and start_size must be from 16 to {MAX_SIZE} pixels.")
        if self.keep_best and self.start_size:
            raise InputError("keep_best could keep an epoch of smaller faces. Add --set start_size=0.")
        if self.calibrate and (not self.freeze or self.varies_faces):
            raise InputError("calibrate needs freeze=true, with no augmentation and no test views.")
        if self.channels not in (0, 1, 3):
            raise InputError("channels must be 1 for grey or 3 for colour.")

    @property
    def filters_frames(self) -> bool:
        return any(getattr(self, name) for name in FRAME_FILTERS)

    @property
    def degrades(self) -> bool:
        return any(getattr(self, name) for name in _CHANCES)

    @property
    def varies_faces(self) -> bool:
        """Whether the network may get a face in more than one form."""
        warps = self.flip or self.rotate or self.zoom or self.shift or self.start_size
        return bool(warps or self.jitter or self.erase or self.mixup or self.degrades or len(self.views) > 1)

    @property
    def views(self) -> list[tuple[bool, float]]:
        """The mirroring and zoom of each view that a prediction averages."""
        zooms = (1.0, 1 - self.test_zoom, 1 + self.test_zoom) if self.test_zoom else (1.0,)
        return list(itertools.product((False, True) if self.test_flip else (False,), zooms))

    def flat(self) -> dict[str, Any]:
        """The fields and the model's options, by the names that --set takes."""
        own = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "options"}
        return own | self.options

    def updated(self, overrides: Mapping[str, Option]) -> Self:
        """With these settings changed. Text is read as the type of the value that it replaces."""
        known = self.flat()
        changes: dict[str, Any] = {}
        for name, value in overrides.items():
            if name not in known:
                close = difflib.get_close_matches(name.replace("lr", "learning_rate"), known, n=1)
                hint = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."
                raise InputError(f"The recipe has no setting {name!r}. {hint}")
            kind = type(known[name] if name in self.options else getattr(Recipe(), name))
            changes[name] = _parse(name, str(value), kind)
        options = {name: changes.pop(name, value) for name, value in self.options.items()}
        return replace(self, **changes, options=options)

    def fitted_to(self, settings: Settings | None) -> Self:
        """With `size` and `channels`, where they are 0, taken from a data set's faces."""
        if settings is None:
            return self
        return replace(self, size=self.size or settings.size, channels=self.channels or settings.channels)

    def size_at(self, epoch: int) -> int:
        """The side of the training faces: it grows in steps of 16, and is full for the last third."""
        growing = self.epochs * 2 // 3
        if not self.start_size or epoch >= growing:
            return self.size
        return self.start_size + (self.size - self.start_size) * epoch // growing // 16 * 16


def debugging(recipe: Recipe, **changes: Option) -> Recipe:
    """A few steps with no download: enough to see that the data and the model fit together."""
    return recipe.updated({"epochs": 1, "max_steps": 3, "batch_size": 4, "pretrained": False} | changes)


def _parse(name: str, text: str, kind: type) -> Any:
    try:
        return _TRUTH[text.lower()] if kind is bool else kind(text)
    except KeyError, ValueError:
        wanted = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise InputError(f"{name} can't be {text!r}. Give {wanted}.") from None
