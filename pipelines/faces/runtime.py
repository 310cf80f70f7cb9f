"""The one place that imports ONNX Runtime, which otherwise reports its use to Microsoft."""

import os
from typing import Any


def onnx_runtime() -> Any:
    """The `onnxruntime` module, with telemetry off. Call this before importing any of its submodules."""
    # It is read once, when the library starts, and stops the uploader and the stored device identifier.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # In case the host program loaded it first.
    return onnxruntime
