import csv

import pytest

import training
from pipelines import synthetic
from pipelines.faces.cache import converted
from training.predict import Predictor, main


@pytest.fixture(scope="session")
def export_cache(tmp_path_factory):
    cache, faces = tmp_path_factory.mktemp("cache"), converted(None).parent
    (cache / faces.name).symlink_to(faces)
    return cache


@pytest.fixture(scope="module", autouse=True)
def own_exports(export_cache):
    """Keeps these models' exports out of the user's cache, while the face models are still found there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACESHARDS_CACHE", str(export_cache))
        yield export_cache


@pytest.fixture(scope="session")
def debug_run(tmp_path_factory):
    def train(model, dataset, target=(), **overrides):
        output, machine = tmp_path_factory.mktemp("run"), training.Machine(quiet=True, precision="fp32")
        options = {"recipe": "debug", "overrides": overrides, "target": target, "fold": 0, "machine": machine}
        training.train(model, dataset.url, output, **options)
        return output

    return train


@pytest.fixture(scope="session")
def still_run(still_set, debug_run):
    return debug_run("msfsn", still_set, test_flip=True, size=24)


@pytest.fixture(scope="module")
def predictor(still_run, own_exports):
    return Predictor(still_run)


@pytest.fixture(scope="session")
def two_people():
    return [
        synthetic.Pose(0, "happiness", x=0.25, scale=0.4),
        synthetic.Pose(1, "sadness", x=0.75, scale=0.4),
    ]


@pytest.fixture(scope="session")
def photo(two_people):
    return synthetic.render_frame(two_people, (320, 180))


@pytest.fixture(scope="session")
def video(tmp_path_factory, photo):
    """Two people for 20 frames, then nobody for 5."""
    frames = [photo] * 20 + [synthetic.render_frame([], (320, 180), 5)] * 5
    return synthetic.write_video(tmp_path_factory.mktemp("video") / "=two.mp4", frames)


@pytest.fixture(scope="session")
def rows_of():
    return lambda file: list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


@pytest.fixture
def predict(tmp_path, still_run, rows_of):
    """Calls the command, and gives the rows of its --output."""

    def run(*arguments):
        main(["--checkpoint", str(still_run), "--output", str(tmp_path / "out.csv"), *map(str, arguments)])
        return rows_of(tmp_path / "out.csv")

    return run
