import numpy as np
import pytest
from matplotlib.path import Path

from schemas.geometry import cut_patches, face_masks, patch_centers, patch_corners


def test_the_points_are_the_papers():
    landmarks = np.stack([np.arange(68), 100 + 2 * np.arange(68)], axis=1)[None].astype(np.float32)
    centers = patch_centers(landmarks, 224)[0]
    assert centers[:16, 0].tolist() == [18, 21, 22, 25, 38, 36, 43, 45, 27, 29, 48, 50, 52, 54, 58, 56]
    assert centers[16:22, 0].tolist() == [28, 37.5, 40.5, 34, 46.5, 41]
    assert centers[22:].tolist() == [[48 - 14, 196 - 14], [54 + 14, 208 - 14]]


@pytest.mark.parametrize("seed", range(10))
def test_a_mask_is_the_polygon_of_jaw_and_brows(seed):
    random = np.random.default_rng(seed)
    angles = np.sort(random.uniform(0, 2 * np.pi, 27))
    outline = (
        random.uniform(30, 80, 2) + random.uniform(35, 45, (27, 1)) * np.c_[np.cos(angles), np.sin(angles)]
    )
    landmarks = random.uniform(0, 112, (1, 68, 2)).astype(np.float32)
    landmarks[0, :17], landmarks[0, 17:27] = outline[:17], outline[17:][::-1]
    inside = Path(outline).contains_points(np.indices((112, 112))[::-1].reshape(2, -1).T).reshape(112, 112)
    mask = face_masks(landmarks, 112)[0]
    assert (mask & inside).sum() / (mask | inside).sum() > 0.94


@pytest.mark.parametrize(("size", "side"), [(48, 10), (112, 24), (224, 48)])
def test_patches_are_cut_around_their_points_and_stay_inside(size, side):
    random = np.random.default_rng(size)
    faces = random.integers(0, 256, (3, size, size, 3), np.uint8)
    centers = random.uniform(-20, size + 20, (3, 24, 2)).astype(np.float32)
    patches, corners = cut_patches(faces, centers), patch_corners(centers, size)
    for frame, patch in np.ndindex(3, 24):
        x, y = corners[frame, patch]
        assert np.array_equal(patches[frame, patch], faces[frame, y : y + side, x : x + side])
    middle = (side - 1) / 2
    assert np.abs(corners + middle - centers.clip(middle, size - 1 - middle)).max() <= 0.5
