from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image

from pipelines.media.video import read_video
from pipelines.synthetic import Pose, render_frame
from schemas.errors import InputError
from training.predict import Predictor


def test_arrays_and_pil_images_get_the_answer_of_their_file(predictor, photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "photo.png")
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(photo)).save(tmp_path / "sideways.png", exif=tags)
    expected = list(predictor.predict(tmp_path / "photo.png"))
    assert len(expected) == 2
    opaque, reversed_twice = (
        np.dstack([photo, np.full_like(photo[..., 0], 255)]),
        photo[..., ::-1].copy()[..., ::-1],
    )
    pictures = [photo, Image.fromarray(photo), Image.open(tmp_path / "sideways.png"), opaque, reversed_twice]
    assert list(predictor.predict(pictures)) == [
        replace(face, source=f"picture {place}") for place in range(len(pictures)) for face in expected
    ]
    assert [len(list(predictor.predict(one))) for one in (photo, photo[..., 1], np.stack([photo] * 2))] == [
        2,
        2,
        4,
    ]


@pytest.mark.parametrize(
    "array", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 9, 3), np.uint8), [None]]
)
def test_an_array_that_is_no_picture_gets_a_message(predictor, array):
    with pytest.raises(InputError, match=r"picture 0 is .* Give"):
        list(predictor.predict(array))


def test_a_stream_answers_each_frame_before_the_next_and_keeps_its_tracks():
    given, buffer = [], np.zeros((240, 320, 3), np.uint8)

    def camera():
        for number, subject in enumerate([0] * 6 + [1] * 6 + [0] * 6):
            buffer[:] = render_frame([Pose(subject, "happiness")], backdrop=subject)
            given.append(number)
            yield buffer

    answers = []
    for number, (face,) in enumerate(Predictor().stream(camera(), fps=10)):
        assert (given[-1], face.frame, face.time) == (number, number, number / 10)
        answers.append((face.track, face.prediction))
    assert answers == [(track, "happiness") for track in [0] * 6 + [1] * 6 + [0] * 6]


def test_a_stream_agrees_with_the_file(real_data):
    path = real_data / "video/crema-d/1009_ITH_HAP_XX.mp4"
    predictor = Predictor()
    live = [faces[0].prediction for faces in predictor.stream(frame.rgb() for frame in read_video(str(path)))]
    assert (
        np.mean([face.prediction == one for face, one in zip(predictor.predict(path), live, strict=True)])
        >= 0.9
    )


def test_a_hidden_face_gets_no_expression(real_data):
    faces = Predictor().predict(real_data / "hard/face_hidden.mp4")
    assert [face.frame for face in faces if face.prediction] == [*range(8), *range(21, 30)]
