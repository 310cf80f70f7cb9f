import pytest
import torch

import training
from training.engine.trained import build_network
from training.methods.registry import find_method
from training.models.acnn_bilstm import GatedUnits, cut_windows
from training.models.clip_transformer import Changes
from training.models.resnet_trunk import face_weights
from training.results.folder import RunFolder


@pytest.mark.parametrize(
    ("model", "data", "attends"),
    [
        ("msn", "still_set", {}),
        ("msfsn", "still_set", {"map": (12, 12)}),
        ("resnet10t", "still_set", {}),
        ("test_vit", "still_set", {}),
        ("clip_transformer", "clip_set", {"frames": (16,)}),
        ("clip_attention", "clip_set", {"frames": (16,)}),
        ("clip_lstm", "clip_set", {}),
        ("acnn_bilstm", "micro_set", {"patches": (24,)}),
        ("classroom_attention", "classroom_set", {"map": (6, 6), "frames": (120,)}),
    ],
)
def test_each_debug_recipe_trains_every_weight_and_loads(
    run_training, request, tmp_path, model, data, attends
):
    dataset = request.getfixturevalue(data)
    run_training(dataset, "--recipe", "debug", "--fold", 0, model=model)
    trained = training.load_model(tmp_path / "run")
    initial = build_network(trained.method, len(dataset.classes), trained.recipe)
    pairs = zip(initial.named_parameters(), trained.scorer.network.parameters(), strict=True)
    assert [name for (name, old), new in pairs if torch.equal(old, new.cpu()) == old.requires_grad] == []
    assert trained.probabilities([next(iter(dataset))]).sum() == pytest.approx(1)
    attention = RunFolder(tmp_path / "run").attention("fold-0")
    assert {name: array.shape[1:] for name, array in attention.items() if name != "examples"} == attends


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("clip_transformer", "clip_set"),
        ("acnn_bilstm", "micro_set"),
        ("classroom_attention", "classroom_set"),
    ],
)
def test_each_faces_recipe_keeps_the_included_trunk(run_training, request, tmp_path, model, data):
    dataset = request.getfixturevalue(data)
    run_training(dataset, "--recipe", "faces", "--fold", 0, "--set", "epochs=1", "max_steps=1", model=model)
    trained = training.load_model(tmp_path / "run")
    kernel = next(trained.scorer.network.trunk.parameters()).cpu()
    assert torch.equal(kernel, face_weights()["trunk.layers.0.weight"].float())
    assert trained.probabilities([next(iter(dataset))]).sum() == pytest.approx(1)


def test_changes_ignore_what_is_constant_in_a_segment():
    changes, features = Changes(8, 0.0), torch.randn(3, 16, 8)
    assert torch.allclose(changes(features), changes(features + torch.randn(3, 1, 8)), atol=1e-4)


@pytest.mark.parametrize(("model", "share"), [("msn", 0.0838), ("msfsn", 0.1614)])
def test_the_sizes_are_the_papers_share_of_alexnet(model, share):
    method = find_method(model)
    network = build_network(method, 7, method.recipe("paper"))
    assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(share * 61.1e6, rel=0.01)


def test_the_normalised_classifier_trains_on_a_batch_of_one(run_training, still_set):
    options = ["--recipe", "debug", "--fold", 0, "--set", "linear_norm=true", "batch_size=1"]
    assert run_training(still_set, *options, model="msn")["scored"] > 0


def test_the_clip_model_tells_the_order_of_frames_on_new_subjects(run_training, clip_set):
    options = ["--recipe", "frozen", "--set", "pretrained=false", "batch_size=4"]
    assert run_training(clip_set, *options, model="clip_transformer")["accuracy"] > 0.9


def test_a_window_lies_around_its_point_and_inside_the_map():
    maps = torch.arange(28 * 28).view(1, 28, 28, 1)
    windows = cut_windows(maps, torch.tensor([[[80, 120], [2, 222]]]) / 224, 6)
    assert torch.equal(windows[0, 0], maps[0, 12:18, 7:13])
    assert torch.equal(windows[0, 1], maps[0, 22:, :6])


def test_each_batched_unit_sees_its_own_patch_alone():
    torch.manual_seed(0)
    units, regions = GatedUnits(3, 4, 512, 8).eval(), torch.randn(2, 3, 4, 4, 512)
    changed = regions.clone()
    changed[1, 2] += 1
    moved = (units(regions) != units(changed)).view(2, 3, 8).any(2)
    assert moved.tolist() == [[False, False, False], [False, False, True]]
