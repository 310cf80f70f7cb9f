"""How a run uses the machine. None of this is part of the recipe, so it may change between restarts."""

import math
from dataclasses import asdict, dataclass

from schemas.errors import InputError

CHOICES = {
    "device": ("auto", "cpu", "cuda"),
    "precision": ("auto", "bf16", "fp32"),
    "compile": ("off", "on", "auto"),
}


@dataclass(frozen=True, slots=True)
class Machine:
    device: str = "auto"
    """auto, cpu or cuda."""
    precision: str = "auto"
    """auto, bf16 or fp32. Auto takes bf16 where the hardware has it natively."""
    compile: str = "off"
    """on or off: whether training uses torch.compile. auto is off."""
    workers: int | None = None
    """Loader processes a rank. None takes the spare cores beside a GPU, and none on a CPU."""
    memory_gb: float = 2.0
    """Decoded data up to this size stays on the device; more is streamed."""
    cache: str | None = None
    """A folder that keeps remote shards between runs. None keeps them only for this run."""
    cache_gb: float = 20.0
    checkpoint_seconds: float = 120.0
    quiet: bool = False

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            option = f"--{name.replace('_', '-')}"
            if value not in CHOICES.get(name, (value,)):
                raise InputError(f"{option} can't be {value!r}. Choose from: {', '.join(CHOICES[name])}.")
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise InputError(f"{option} can't be {value}. Give a number from 0 up.")
