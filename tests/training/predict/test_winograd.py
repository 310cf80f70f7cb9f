import io

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from training.predict.graph import Graph
from training.predict.winograd import with_winograd


class Clips(nn.Sequential):
    def forward(self, faces):
        return super().forward(faces.flatten(0, 1)).reshape(faces.shape[0], -1)


def exported(layers, frames, height, width):
    torch.manual_seed(0)
    file = io.BytesIO()
    torch.onnx.export(
        Clips(*layers).eval(),
        (torch.zeros(2, frames, 64, height, width),),
        file,
        input_names=["faces"],
        output_names=["scores"],
        dynamic_axes={"faces": {0: "count"}, "scores": {0: "count"}},
        dynamo=False,
    )
    return file.getvalue()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("side", "frames"), [(4, 1), (5, 1), (7, 16), (8, 3), (14, 1), (16, 1)])
def test_every_value_is_the_plain_convolutions_for_any_batch(side, frames):
    layers = nn.Conv2d(64, 80, 3, padding=1), nn.ReLU(), nn.Conv2d(80, 64, 3, padding=1, bias=False)
    plain = exported(layers, frames, side, side)
    rewritten = with_winograd(plain)
    branches = {one.name: one.g for one in onnx.load_from_string(rewritten).graph.node[-1].attribute}
    assert "Conv" not in {node.op_type for node in branches["then_branch"].node}
    for count in (1, 7, 8, 37):
        items = {"faces": np.random.default_rng(count).random((count, frames, 64, side, side), np.float32)}
        np.testing.assert_allclose(Graph(rewritten)(items), Graph(plain)(items), atol=2e-5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("options", "height", "width"),
    [
        ({"padding": 0}, 8, 8),
        ({"stride": 2}, 8, 8),
        ({"groups": 2}, 8, 8),
        ({"dilation": 2}, 8, 8),
        ({}, 8, 12),
        ({}, 32, 32),
    ],
)
def test_other_convolutions_are_left_as_they_are(options, height, width):
    plain = exported([nn.Conv2d(64, 64, 3, **{"padding": 1} | options)], 1, height, width)
    assert with_winograd(plain) == plain
