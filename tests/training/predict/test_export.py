import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from torch import nn

import training
from training.export import main
from training.predict.graph import Graph

FP32 = training.Machine(device="cpu", precision="fp32")
ROOT = Path(__file__).parents[3]


def differences(checkpoint, file, samples):
    """Between the export and torch, on items that the export was not checked with."""
    main([str(checkpoint), "--output", str(file)])
    model = training.load_model(checkpoint, FP32)
    items = model.method.inputs.cut(samples, model.recipe)
    return np.abs(
        Graph(file.read_bytes())({name: one.numpy() for name, one in items.items()}) - model.predict(items)
    )


def test_an_included_model_runs_by_the_documented_lines_with_none_of_our_packages(
    still_set, crops_table, tmp_path
):
    assert differences("fer2013", tmp_path / "model.onnx", list(still_set)[:5]).max() < 1e-3
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/predicting.md").read_text(), re.DOTALL)
    (lines,) = (block for block in blocks if "onnxruntime" in block)
    (tmp_path / "crops").symlink_to(crops_table.parent)
    barred = "import sys; sys.modules.update(dict.fromkeys(['schemas', 'pipelines', 'training', 'torch']))\n"
    code = f"{barred}{lines}print(json.dumps([about['classes'][scores.argmax()], about['preprocessing']]))"
    printed = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True
    ).stdout
    prediction, preprocessing = json.loads(printed.splitlines()[-1])
    assert prediction == "happiness"
    assert {"size": 48, "colour": "grey", "frames": 1, "views": 2}.items() <= preprocessing.items()


def test_a_clip_network_matches_torch_with_its_test_views(debug_run, clip_set, clip_examples, tmp_path):
    run = debug_run("clip_transformer", clip_set, test_flip=True, test_zoom=0.1)
    assert differences(run, tmp_path / "clip.onnx", next(iter(clip_examples.values()))).max() < 1e-3


def test_only_an_earlier_export_is_overwritten(still_run, refusal, tmp_path):
    arguments = [str(still_run), "--output", str(tmp_path / "model.onnx")]
    (tmp_path / "model.onnx").write_bytes(b"another program's")
    assert "didn't write it" in refusal(main, arguments)
    (tmp_path / "model.onnx").unlink()
    main(arguments)
    main(arguments)
    assert Graph((tmp_path / "model.onnx").read_bytes()).metadata("model") == "msfsn"


@pytest.mark.parametrize(
    "forward",
    [
        lambda scores: scores.reshape(len(scores), -1),
        lambda scores: scores / float(scores.detach().abs().sum()),
    ],
    ids=["fixed batch", "traced constant"],
)
def test_a_network_that_traces_wrongly_is_refused(forward, still_set, debug_run, refusal, tmp_path):
    class Untraceable(nn.Linear):
        def forward(self, faces):
            return forward(super().forward(faces.flatten(1)))

    training.register_model("untraceable", lambda task: Untraceable(48 * 48, task.classes))
    arguments = [str(debug_run("untraceable", still_set)), "--output", str(tmp_path / "model.onnx")]
    assert "ONNX" in refusal(main, arguments)
    assert not (tmp_path / "model.onnx").exists()
