import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pipelines import synthetic
from pipelines.faces.alignment import inverted
from pipelines.faces.cache import predictor_file
from pipelines.faces.landmarks import moved
from schemas import open_dataset


@pytest.mark.skipif(not importlib.util.find_spec("decord"), reason="decord has no build for this platform")
@pytest.mark.parametrize("real", [False, True])
def test_the_default_passes_the_gate_against_the_reference(command, extract, request, tmp_path, real):
    from benchmarks.quality import compare

    if real:
        clip = request.getfixturevalue("real_data") / "hard/control.mp4"
    else:
        clip = synthetic.write_video(tmp_path / "a.mp4", synthetic.render_clip(frames=16))
    command(clip, "--engine", "reference", "--decoder", "decord")
    (reference,) = open_dataset(tmp_path / "out")
    assert reference.detected.all()
    landmarks = moved(reference.landmarks, inverted(reference.transforms))
    quality = compare(extract(clip)[0], reference.frame_numbers, landmarks)
    assert quality.kept == quality.frames == (30 if real else 16)
    assert np.median(quality.distances) <= 0.03
    assert quality.jitter < quality.stock_jitter


WITH_OWN_PREDICTOR = """
import os, sys

sys.modules["torch"] = sys.modules["dlib"] = None
from pipelines.faces import cache, engines
from schemas.settings import Settings

def refuse(event, arguments):
    assert not (event == "open" and "shape_predictor_68" in str(arguments[0])), arguments

sys.addaudithook(refuse)
engines.warm_up()
print(engines.landmarker(Settings(predictor=sys.argv[1])).mean.shape, os.environ["ORT_DISABLE_TELEMETRY"])
"""


def test_ones_own_predictor_needs_neither_torch_nor_the_standard_model(built, tmp_path):
    """It also shows that ONNX Runtime's telemetry is turned off. `built` has converted the networks."""
    (own := tmp_path / "mine.dat").write_bytes(Path(predictor_file(None)).read_bytes())
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run(
        [sys.executable, "-c", WITH_OWN_PREDICTOR, own], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "(68, 2) 1\n", done.stderr


def test_onnx_runtime_is_imported_in_one_place():
    root = Path(__file__).parents[3]
    files = (
        file for package in ("schemas", "pipelines", "training") for file in (root / package).rglob("*.py")
    )
    importers = [
        f.name for f in files if "import onnxruntime" in (text := f.read_text()) or "from onnxruntime" in text
    ]
    assert importers == ["runtime.py"]
