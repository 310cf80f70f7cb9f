import io

import numpy as np
import pytest
import torch

from pipelines.faces.runtime import onnx_runtime
from schemas.geometry import patch_centers
from training import Recipe
from training.data.augment import Preparer, mix
from training.data.faces import FaceInputs
from training.data.warp import warp_by_grid, warp_by_opencv, warp_points

MAPS = np.float32([[[0.9, 0.2, 0.1], [-0.2, 0.9, -0.05]], [[-1.1, 0.0, 0.0], [0.0, 1.1, 0.1]]])


@pytest.fixture
def batch(clip_examples):
    return FaceInputs("clip", 16, "interleaved", masks=True, centers=True).cut(
        next(iter(clip_examples.values())), Recipe()
    )


@pytest.mark.parametrize("side", [112, 160])
def test_the_gpu_warp_matches_the_cpu_warp(batch, side):
    difference = warp_by_grid(batch["faces"], MAPS, side) - warp_by_opencv(batch["faces"], MAPS, side)
    assert difference.abs().mean() < 0.5
    assert difference.abs().max() < 5


def test_centers_move_with_the_face():
    images = torch.zeros(2, 1, 64, 64, 1, dtype=torch.uint8)
    images[:, :, 19:22, 39:42] = 255
    centers = (torch.tensor([40.5, 20.5]) / 64).expand(2, 1, 24, 2)
    for image, moved in zip(warp_by_opencv(images, MAPS, 64), warp_points(centers, MAPS), strict=True):
        rows, columns = np.nonzero(image[0, ..., 0].numpy() > 100)
        assert (moved[0, 0] * 64 - 0.5).tolist() == pytest.approx([columns.mean(), rows.mean()], abs=0.5)


def test_a_mirrored_patch_takes_its_twins_place(clip_set):
    centers = torch.from_numpy(patch_centers(next(iter(clip_set)).landmarks[:1], 112) + 0.5)[None] / 112
    mirrored = warp_points(centers, np.float32([[[-1.0, 0, 0], [0, 1, 0]]]))
    assert (mirrored - centers).norm(dim=-1).max() < 0.1


def test_plain_inputs_are_normalised_by_channel(batch):
    mean, std = torch.tensor([0.4, 0.5, 0.6]), torch.tensor([0.2, 0.3, 0.1])
    preparer = Preparer(Recipe(size=112), mean.tolist(), std.tolist())
    expected = ((batch["faces"] / 255 - mean) / std).permute(0, 1, 4, 2, 3)
    torch.testing.assert_close(preparer.plain(batch)["faces"], expected)
    torch.testing.assert_close(
        preparer.plain(batch, mirror=True)["faces"], expected.flip(-1), atol=1e-4, rtol=0
    )


def test_the_frames_and_masks_of_an_item_change_alike(batch):
    masks = batch["masks"][:1, :1].repeat(4, 3, 1, 1, 1)
    preparer = Preparer(Recipe(flip=True, rotate=20, zoom=0.2, shift=0.1), [0], [1])
    inputs = preparer.augmented({"faces": masks, "masks": masks}, np.random.default_rng(0), 112)
    torch.testing.assert_close(inputs["faces"], inputs["masks"])
    assert torch.equal(inputs["faces"][:, 0], inputs["faces"][:, 2])
    assert not torch.equal(inputs["faces"][0], inputs["faces"][1])


def test_mixup_takes_the_rest_from_the_item_before():
    assert mix({"faces": torch.tensor([0.0, 10, 20])}, 0.75)["faces"].tolist() == [5, 7.5, 17.5]


def test_the_test_views_mirror_and_zoom_about_the_centre():
    faces = torch.zeros(1, 1, 64, 64, 1, dtype=torch.uint8)
    faces[:, :, 30:34, 46:50] = 255
    recipe = Recipe(size=64, test_flip=True, test_zoom=0.2)
    views = (Preparer(recipe, [0], [1]).plain({"faces": faces}, *view)["faces"] for view in recipe.views)
    places = [np.average(np.arange(64) - 31.5, weights=view[0, 0, 0].sum(0)) for view in views]
    assert places == pytest.approx([side * 16 / zoom for side in (1, -1) for zoom in (1, 0.8, 1.2)], abs=0.2)


def test_standardising_undoes_dim_light_and_keeps_a_change_between_frames(batch):
    preparer = Preparer(Recipe(size=112, standardize=True), [0.5], [0.25])
    faces = batch["faces"] // 4
    faces[:, 0] += 20
    bright, dim, blank = (preparer.plain({"faces": faces * gain})["faces"] for gain in (3, 1, 0))
    torch.testing.assert_close(dim, bright, atol=0.1, rtol=0)
    assert dim[:, 0].mean() > dim[:, 1:].mean() + 0.5
    assert blank.abs().max() < 1e-3


def test_a_mirror_swaps_left_and_right_landmarks_and_turns_the_head_the_other_way(clip_examples):
    batch = FaceInputs("clip", 4, "whole", landmarks=True).cut(next(iter(clip_examples.values())), Recipe())
    batch["poses"] = torch.tensor([30.0, 10, 5]).expand(1, 4, 3)
    preparer = Preparer(Recipe(size=112), [0], [1])
    mirrored = preparer.plain(batch, mirror=True)
    assert (mirrored["landmarks"] - batch["landmarks"]).norm(dim=-1).max() < 0.12
    assert mirrored["poses"][0, 0].tolist() == [-30, 10, -5]
    twice = preparer.plain(mirrored | {"faces": batch["faces"]}, mirror=True)
    torch.testing.assert_close(twice["landmarks"], batch["landmarks"])


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("setting", ["blur", "shrink", "noise", "compress"])
def test_degrading_changes_its_share_of_the_items_a_little(batch, setting, channels):
    faces = batch["faces"][:1, :1, ..., :channels].repeat(60, 1, 1, 1, 1)
    stored, preparer = faces.clone(), Preparer(Recipe(size=112, **{setting: 0.5}), [0], [1])
    changed = preparer.augmented({"faces": faces}, np.random.default_rng(0), 112)["faces"]
    differences = (changed - preparer.plain({"faces": faces})["faces"]).abs().mean((1, 2, 3, 4))
    assert 20 <= (differences > 0).sum() <= 40
    assert differences.max() < 0.12
    assert torch.equal(faces, stored)


@pytest.mark.filterwarnings("ignore")
def test_plain_inputs_can_be_traced_for_any_size_of_batch(batch):
    preparer = Preparer(Recipe(size=128, standardize=True), [0.4, 0.5, 0.6], [0.25])
    expected = preparer.plain(batch, True, 0.9)

    class Plain(torch.nn.Module):
        def forward(self, *tensors):
            return tuple(preparer.plain(dict(zip(batch, tensors, strict=True)), True, 0.9).values())

    file, one = io.BytesIO(), tuple(tensor[:1] for tensor in batch.values())
    axes = {name: {0: "count"} for name in batch}
    torch.onnx.export(
        Plain(), one, file, input_names=list(batch), dynamic_axes=axes, opset_version=20, dynamo=False
    )
    session = onnx_runtime().InferenceSession(file.getvalue())
    found = session.run(None, {item.name: batch[item.name].numpy() for item in session.get_inputs()})
    torch.testing.assert_close(list(map(torch.from_numpy, found)), list(expected.values()), atol=0.04, rtol=0)
