"""The converted models against the libraries that they come from."""

import dlib
import numpy as np
import pytest
import torch
from skimage import data

from pipelines.faces.cache import network, packaged_file, predictor_file
from pipelines.faces.convert_networks import load_stage
from pipelines.faces.convert_predictor import save_predictor
from pipelines.faces.landmarks import BOX, CANVAS, canvas_around, landmarker
from pipelines.faces.mtcnn import Mtcnn
from pipelines.media.frame import Affine, Frame
from pipelines.synthetic import Pose, render_frame
from schemas import InputError


def search(frame):
    return Mtcnn().search(frame, (0, 0, frame.width, frame.height), 20, 1e9)


@pytest.mark.parametrize(("name", "size"), [("pnet", 31), ("rnet", 24), ("onet", 48)])
def test_each_stage_matches_facenet_pytorch(name, size):
    pictures = np.random.default_rng(0).integers(0, 256, (3, size, size, 3), np.uint8)
    with torch.no_grad():
        *regressed, chances = load_stage(name)((torch.tensor(pictures).permute(0, 3, 1, 2) - 127.5) / 128)
    ours = network(name).run(None, {"pictures": pictures})[0]
    assert ours[:, 1:] == pytest.approx(torch.cat(regressed, dim=1).numpy(), abs=1e-4)
    assert 1 / (1 + np.exp(-ours[:, 0])) == pytest.approx(chances[:, 1].numpy(), abs=1e-4)


def test_the_descriptor_matches_dlib():
    chip = render_frame([Pose(scale=0.7)], (150, 150))
    file = packaged_file("face_recognition_models", "models/dlib_face_recognition_resnet_model_v1.dat")
    theirs = dlib.face_recognition_model_v1(str(file)).compute_face_descriptor(chip)
    assert network("descriptor").run(None, {"pictures": chip[None]})[0][0] == pytest.approx(
        list(theirs), abs=1e-5
    )


def test_the_landmarks_match_dlib():
    predictor, corner = dlib.shape_predictor(predictor_file(None)), (CANVAS - BOX) // 2
    distances = []
    for subject in range(8):
        frame = Frame.of(
            np.ascontiguousarray(
                data.astronaut()[subject : 256 : 1 + subject % 2, 100 : 356 : 1 + subject % 2]
            )
        )
        canvas = frame.grey(canvas_around(search(frame)[0]), CANVAS, CANVAS)
        shape = predictor(canvas, dlib.rectangle(corner, corner, corner + BOX, corner + BOX))
        ours = landmarker().locate([Frame.of(canvas)], [Affine()])[0]
        distances.append(
            np.linalg.norm(ours - [(point.x, point.y) for point in shape.parts()], axis=1).mean()
        )
    assert np.median(distances) < 1  # Pixels; dlib's rounding alone makes 0.4.


@pytest.mark.parametrize("roll", [-45, 0, 20, 45])
def test_a_face_is_found_with_its_roll(roll):
    (face,) = search(Frame.of(render_frame([Pose(x=0.4, roll=roll)])))
    assert (face.x, face.y) == pytest.approx((128, 120), abs=20)
    assert np.degrees(face.roll) == pytest.approx(-roll, abs=10)


@pytest.mark.parametrize("shape", [(1, 1), (16, 16), (5, 400)])
def test_tiny_pictures_have_no_face(shape):
    assert search(Frame.of(np.zeros(shape, np.uint8))) == []


def test_another_kind_of_predictor_is_refused(tmp_path):
    file = packaged_file("face_recognition_models", "models/shape_predictor_5_face_landmarks.dat")
    with pytest.raises(InputError, match="68 points"):
        save_predictor(str(file), tmp_path)
