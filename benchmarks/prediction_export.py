"""`training.export` of the included models, a small and a large network: the whole command."""

from pathlib import Path

from benchmarks.commands import timed
from benchmarks.table import Row
from training.methods.included import INCLUDED


def measure(work: Path) -> list[Row]:
    rows = []
    for name in INCLUDED:
        file = work / f"{name}.onnx"
        seconds = timed("training.export", name, "--output", file).cpu_seconds
        rows.append(Row(f"Export `{name}` to ONNX, {file.stat().st_size / 1e6:.0f} MB", seconds, "CPU-s"))
    return rows
