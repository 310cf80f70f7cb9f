import cv2
import numpy as np
import pytest

from training.data.frames import joined_windows, recoloured, resized


@pytest.mark.parametrize(("size", "side"), [(112, 48), (90, 48), (38, 48), (90, 224)])
def test_a_strip_is_resized_as_its_frames_are_alone(size, side):
    images = np.random.default_rng(0).integers(0, 256, (5, size, size, 3), np.uint8)
    alone = [cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA) for image in images]
    assert np.abs(resized(images, side).astype(int) - alone).max() <= 1


def test_grey_survives_a_trip_through_colour():
    images = np.random.default_rng(0).integers(0, 256, (2, 8, 8, 1), np.uint8)
    assert np.array_equal(recoloured(recoloured(images, 3), 1), images)


@pytest.mark.parametrize(
    ("counts", "most", "groups"),
    [
        ([20, 20, 3], 0, [[20], [20, 3]]),
        ([3, 4, 20, 16], 0, [[3, 4, 20], [16]]),
        ([3, 4], 0, [[3, 4]]),
        ([120, 120, 120, 5], 256, [[120, 120], [120, 5]]),
        ([256, 5], 256, [[256, 5]]),
        ([], 0, []),
    ],
)
def test_short_windows_join_a_neighbour(counts, most, groups):
    assert list(joined_windows(counts, int, 16, most)) == groups
