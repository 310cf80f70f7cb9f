import numpy as np
import pytest
from skimage.transform import SimilarityTransform

from pipelines.faces.alignment import fit_similarities, inverted, smooth
from pipelines.faces.interpolation import tim_weights
from pipelines.faces.landmarks import moved


@pytest.mark.parametrize("seed", range(10))
def test_the_fit_matches_scikit_image_and_inverts(seed):
    random = np.random.default_rng(seed)
    points = random.uniform(0, 100, (17, 2))
    true = SimilarityTransform(
        scale=random.uniform(0.2, 5), rotation=random.uniform(-3, 3), translation=(9, -40)
    )
    targets = true(points) + random.normal(0, 1, points.shape)
    fitted = fit_similarities(points, targets[None])
    assert fitted[0] == pytest.approx(SimilarityTransform.from_estimate(points, targets).params[:2], abs=1e-3)
    assert moved(moved(points[None], fitted), inverted(fitted))[0] == pytest.approx(points, abs=1e-2)


@pytest.mark.parametrize("seed", range(5))
def test_smoothing_keeps_steady_motion_and_removes_jitter(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.02, 0.05, 40))
    steady = times[:, None, None] * random.normal(0, 50, (2, 3))
    assert smooth(steady, times) == pytest.approx(steady, abs=1e-3)
    assert np.std(smooth(steady + random.normal(0, 1, steady.shape), times) - steady) < 0.5


@pytest.mark.parametrize("count", [2, 3, 10, 37])
def test_tim_matches_an_eigendecomposition(count):
    frames = np.random.default_rng(count).normal(size=(count, 200))
    path = np.eye(count, k=1) + np.eye(count, k=-1)
    vectors = np.linalg.eigh(np.diag(path.sum(axis=1)) - path)[1][:, 1:]
    order = np.arange(1, count)

    def curve(times):
        return np.sin(np.pi * np.outer(times, order) + np.pi * (count - order) / (2 * count))

    scales = (vectors * curve(np.arange(1, count + 1) / count)).sum(axis=0) * 2 / count
    mapping = np.linalg.lstsq(vectors, frames - frames.mean(axis=0))[0]
    expected = curve(np.linspace(1 / count, 1, 10)) * scales @ mapping + frames.mean(axis=0)
    assert tim_weights(count, 10) @ frames == pytest.approx(expected, abs=1e-8)
    assert tim_weights(count, count) == pytest.approx(np.eye(count), abs=1e-9)


def test_tim_repeats_a_single_frame():
    assert tim_weights(1, 10).tolist() == [[1]] * 10
