from dataclasses import replace

import numpy as np
import pytest
import torch

import training
from schemas import InputError, open_dataset, storage
from training.check.synthetic import sequences_in
from training.data.faces import FaceInputs
from training.results.folder import RunFolder

SPOILS = {
    "max_yaw": (30, "pose", (-40, 0, 0)),
    "max_pitch": (30, "pose", (0, 40, 0)),
    "min_sharpness": (0.5, "sharpness", 0.1),
    "min_face_size": (12, "box", (0, 0, 8, 8)),
    "trusted_only": (True, "trusted", False),
}


@pytest.mark.parametrize("name", SPOILS)
def test_only_passing_frames_are_used_and_every_example_is_still_tested(stripes, name):
    limit, field, value = SPOILS[name]

    def spoil(number, records):
        records[field][:: 1 if number == 0 else 2] = value

    url, recipe = stripes(frames=8, edit=spoil), training.Recipe(**{name: limit})
    dataset, inputs = open_dataset(url), FaceInputs("clip", 4, extras=("frame_numbers",))
    items = inputs.open(url, recipe, storage.read).items
    loaded = items.load(np.arange(len(items.owners)))
    assert loaded["frame_numbers"].tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]] + 11 * [[1, 3, 5, 7]]
    assert torch.equal(loaded["faces"], torch.cat([inputs.cut([one], recipe)["faces"] for one in dataset]))
    train, test = (
        {
            example
            for batch in training.fold_loader(url, fold, part, recipe=recipe)
            for example in batch["example"]
        }
        for fold, part in ((1, "train"), (0, "test"))
    )
    assert (test - train, len(test)) == ({"000000"}, 6)


def test_a_run_says_what_the_filter_left_out(stripes, tiny_model, tmp_path):
    url = stripes(edit=lambda number, records: records["hidden"].fill(number < 4))
    results = training.train(tiny_model, url, tmp_path, overrides={"trusted_only": True})
    assert (results.scored, RunFolder(tmp_path).fold("fold-0").trained_on) == (12, 4)
    assert "In 4 examples no frame passes" in str(results)


def test_a_filter_that_cannot_apply_is_refused(stripes, tmp_path):
    old = open_dataset(stripes())
    storage.write(f"{old.url}/dataset.json", replace(old.manifest, format_version=1).to_bytes())
    with pytest.raises(InputError, match="max_yaw can't apply"):
        training.fold_loader(old.url, recipe=training.Recipe(max_yaw=30))
    with pytest.raises(InputError, match="can't filter frames"):
        training.train("interaction_fcn", sequences_in(tmp_path, 30), tmp_path, overrides={"max_yaw": 30})
