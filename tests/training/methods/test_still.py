"""The included models."""

import os

import numpy as np
import pytest
from PIL import Image

import training
from pipelines import synthetic
from schemas.names import EMOTIONS
from training.methods.included import INCLUDED
from training.predict import Predictor


def test_fer2013_is_small_and_knows_what_it_learnt_from():
    model = training.load_model(INCLUDED["fer2013"].weights)
    assert os.path.getsize(model.url) <= 25e6
    assert sorted(model.classes) == sorted(EMOTIONS)
    assert len(model.seen_media) > 27_000


def test_dim_light_changes_nothing(tmp_path):
    face = synthetic.render_frame([synthetic.Pose(0, "happiness", scale=1)], (48, 48))
    grey = np.asarray(Image.fromarray(face).convert("L")) // 3
    for gain in (1, 3):
        Image.fromarray(grey * gain).save(tmp_path / f"{gain}.png")
    dim, bright = Predictor("fer2013", cropped=True).predict(tmp_path)
    assert dim.probabilities == pytest.approx(bright.probabilities, abs=0.02)


@pytest.mark.parametrize(
    ("clip", "smiling"),
    [
        ("crema-d/1001_DFA_HAP_XX.flv", slice(33, None)),
        ("crema-d/1009_ITH_HAP_XX.mp4", slice(38, None)),
        ("intel/head-pose-face-detection-male.gif", slice(58)),
    ],
)
def test_the_default_finds_happiness_in_real_smiles(real_data, clip, smiling):
    """The smiling frames are model-labelled."""
    said = [face.prediction for face in Predictor().predict(real_data / "video" / clip)]
    assert np.mean(np.array(said[smiling]) == "happiness") > 0.8
