import numpy as np
import pytest

import training
from schemas import InputError, open_dataset
from training.check.synthetic import CLASSES

QUICK = ["--set", "pretrained=false", "size=32", "face_stride=24"]


@pytest.fixture
def clips(stripes):
    return lambda count=24, **options: open_dataset(stripes(range(count), frames=4, **options))


def test_the_default_for_clips_learns(run_training, clips, tmp_path):
    results = run_training(clips(), model=None)
    assert training.load_model(tmp_path / "run").method.name == "clip_summary"
    assert results["accuracy"] > 0.9
    assert not any("alibrat" in note for note in results["notes"])


def test_shuffled_labels_give_chance(run_training, clips):
    labels = np.random.default_rng(0).permutation(["a", "b", "c"] * 24).tolist()
    dataset = clips(72, row=lambda number: {"label": labels[number]})
    assert run_training(dataset, *QUICK, model=None)["accuracy"] < 0.5


@pytest.mark.parametrize(
    ("kind", "values", "measure"),
    [
        ("numbers", [(0.1, 70), (0.5, None), (0.9, 10)], "ccc"),
        ("binary", [(1, 0), (0, None), (0, 1)], "f1"),
        ("votes", [(8, 1, 1), (1, 8, 1), (1, 1, 8)], "accuracy"),
    ],
)
def test_each_kind_of_target_is_learnt(run_training, clips, kind, values, measure):
    names = CLASSES[: len(values[0])]

    def row(number):
        cells = (None if value is None else str(value) for value in values[number // 2 % 3])
        return dict(zip(names, cells, strict=True))

    options = ["--target", *names, "--target-kind", kind, *QUICK]
    assert run_training(clips(row=row), *options, model=None)[measure] > 0.75  # A constant gets 0.5 at most.


def test_calibration_is_named_in_the_results_and_needs_a_baseline(run_training, clips, tmp_path):
    dataset = clips()
    results = run_training(dataset, "--recipe", "calibrated", *QUICK, model=None)
    assert results["accuracy"] > 0.9
    assert any("alibrat" in note for note in results["notes"])
    model = training.load_model(tmp_path / "run")
    own = [[sample] for sample in dataset if sample.subject == "s0"]
    with pytest.raises(InputError, match="--baseline"):
        model.probabilities(own[0])
    model = model.calibrated(own)
    assert [model.classes[model.probabilities(one).argmax()] for one in own] == [one[0].label for one in own]


def test_calibration_refuses_a_person_with_too_few_examples(run_training, clips, refusal):
    dataset = clips(row=lambda number: {"subject": "lone"} if number == 0 else {})
    assert "lone has 1" in refusal(run_training, dataset, "--recipe", "calibrated", *QUICK, model=None)
