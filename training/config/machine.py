"""How a run uses the machine. None of this is part of the recipe, so it may change between restarts."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Machine:
    device: str = "auto"
    """auto, cpu or cuda."""
    precision: str = "auto"
    """auto, bf16 or fp32. Auto takes bf16 where the hardware has it natively."""
    compile: str = "auto"
    """auto, on, off or graph. Auto compiles long runs on a GPU; graph replays whole steps instead."""
    workers: int | None = None
    """Loader processes a rank. None takes the spare cores beside a GPU, and none on a CPU."""
    memory_gb: float = 2.0
    """Decoded data up to this size stays on the device; more is streamed."""
    cache: str | None = None
    """A folder that keeps remote shards between runs. None keeps them only for this run."""
    cache_gb: float = 20.0
    checkpoint_seconds: float = 120.0
    quiet: bool = False
