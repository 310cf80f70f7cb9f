"""An exported network in ONNX Runtime. It needs no torch."""

import json
from typing import Any

import numpy as np

from pipelines.faces.runtime import onnx_runtime
from schemas.cpus import usable_cpus
from schemas.geometry import Floats
from training.methods.still import Arrays

_BATCH_FRAMES = 16


class Graph:
    def __init__(self, data: bytes) -> None:
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = usable_cpus()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4
        self._session = runtime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
        self.shapes = {item.name: item.shape for item in self._session.get_inputs()}

    def metadata(self, key: str) -> Any:
        return json.loads(self._session.get_modelmeta().custom_metadata_map[key])

    def __call__(self, items: Arrays) -> Floats:
        """(items, outputs), for any number of items."""
        count, frames = items["faces"].shape[:2]
        step = max(_BATCH_FRAMES // frames, 1)
        batches = (
            {name: items[name][at : at + step] for name in self.shapes} for at in range(0, count, step)
        )
        return np.concatenate([self._session.run(None, batch)[0] for batch in batches])
