from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image

from schemas.errors import InputError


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
