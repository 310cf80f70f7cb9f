"""Whether torch can use this machine's NVIDIA GPU, and what to do if it can't."""

import os
import shutil
import subprocess

import torch

REMEDY = (
    "torch's default build needs driver 580 or newer, and compute capability 7.5 or higher. Update the "
    "driver, or install the CUDA 12.6 build, which takes driver 525 and capability 5.0:\n"
    "  pip install --force-reinstall torch torchvision --index-url https://download.pytorch.org/whl/cu126\n"
    "To use the CPU, add --device cpu."
)


def cuda_failure(number: int) -> str | None:
    """Why torch can't run a kernel on this GPU, or None if it can.

    `torch.cuda.is_available` isn't enough: it is true for a GPU that the build has no kernels for.
    """
    try:
        torch.ones(1, device=torch.device("cuda", number)).sum().item()
    except (AssertionError, RuntimeError) as error:  # A build without CUDA raises the first.
        return str(error).partition("\n")[0].rstrip(". ")
    return None


def installed_gpu() -> str | None:
    """The GPU's name as the driver gives it, whether torch can use it or not. None if the user hid it."""
    program = shutil.which("nvidia-smi")
    if not program or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):
        return None
    query = [program, "--query-gpu=name,driver_version", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, errors="replace")
    first_line = answer.stdout.strip().partition("\n")[0]
    # After a driver update with no restart, it fails with "Driver/library version mismatch".
    return first_line if first_line and (not answer.returncode or "mismatch" in first_line) else None
