"""On a GPU: our loop beside a plain fp32 eager loop with the stock loader and as many workers."""

from pathlib import Path

from benchmarks.table import Row

MODELS = ("clip_transformer", "msfsn", "classroom_attention")


def measure(work: Path) -> list[Row]:
    from training import Machine
    from training.check.timing import epoch_seconds
    from training.engine.device import Device
    from training.methods.registry import find_method

    device = Device(Machine(quiet=True), trains=True)
    seconds = {model: epoch_seconds(find_method(model), device, work) for model in MODELS if device.cuda}
    return [
        Row(f"GPU epoch of {model}", 60 / ours, "epochs/min", "a plain fp32 loop", 60 / plain, goal=5)
        for model, (ours, plain) in seconds.items()
    ]
