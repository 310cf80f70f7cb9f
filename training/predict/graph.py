"""An exported network in ONNX Runtime. It needs no torch."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from pipelines.faces.runtime import onnx_runtime
from schemas.cpus import usable_cpus
from schemas.geometry import Floats
from training.methods.still import Arrays

_BATCH_FRAMES = 32


class Graph:
    def __init__(self, data: bytes) -> None:
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # A batch for each thread costs a tenth less than sharing each one.
        options.log_severity_level = 4
        self._session = runtime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
        self.shapes = {item.name: item.shape for item in self._session.get_inputs()}

    def metadata(self, key: str) -> Any:
        return json.loads(self._session.get_modelmeta().custom_metadata_map[key])

    def __call__(self, items: Arrays) -> Floats:
        """(items, outputs), for any number of items."""
        count, frames = items["faces"].shape[:2]
        step = max(_BATCH_FRAMES // frames, 1)

        def run(start: int) -> Any:
            batch = {name: items[name][start : start + step] for name in self.shapes}
            return self._session.run(None, batch)[0]

        if count <= step:
            return np.asarray(run(0))
        with ThreadPoolExecutor(usable_cpus()) as threads:
            return np.concatenate(list(threads.map(run, range(0, count, step))))
