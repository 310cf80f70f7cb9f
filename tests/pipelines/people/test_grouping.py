import shutil

import numpy as np
import pytest
from PIL import Image

from pipelines import synthetic
from pipelines.people.clustering import cluster
from schemas import open_dataset
from schemas.people import SAME_PERSON, seen_before


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """Four takes each of five people."""
    folder = tmp_path_factory.mktemp("takes")
    return synthetic.write_videos(folder, subjects=5, classes=["happiness"], takes=4, frames=6)


@pytest.fixture
def rebuilt(command, takes, tmp_path):
    """Builds from the table with each row changed, and gives the summary and each true person's folds."""
    table = shutil.copytree(takes.parent, tmp_path / "in") / takes.name
    rows = [line.split(",") for line in takes.read_text().splitlines()[1:]]

    def run(header, change, *options):
        table.write_text("\n".join([header, *(change(path, subject) for path, _, subject in rows)]))
        printed, folds = command(table, *options), {}
        for sample in open_dataset(tmp_path / "out"):
            folds.setdefault(sample.source[:3], set()).add(sample.fold)
        return printed, folds

    return run


@pytest.mark.parametrize("count", [300, 8000])
def test_clustering_finds_planted_people(count):
    random = np.random.default_rng(count)
    truth = random.integers(count // 5, size=count)
    faces = random.normal(size=(count // 5, 128))[truth] + random.normal(0, 0.45, (count, 128))
    found = cluster((faces / np.linalg.norm(faces, axis=1, keepdims=True)).astype(np.float32), SAME_PERSON)
    assert len(set(zip(found, truth, strict=True))) == len(set(found))
    assert len(set(found)) <= (1 if count < 1000 else 1.05) * len(set(truth))


@pytest.mark.parametrize("folds", ["5", "loso"])
def test_without_subjects_faces_decide(rebuilt, tmp_path, folds):
    printed, folds = rebuilt("path", lambda path, _: path, "--folds", folds)
    assert sorted(map(tuple, folds.values())) == [(n,) for n in range(5)]
    assert "about 5, told apart by face" in printed
    index = open_dataset(tmp_path / "out").index
    own, others = (index["descriptor"].filter(index["fold"].to_numpy() == n).to_pylist() for n in (0, 1))
    assert seen_before([own[0], others[0], None], own[1:]).tolist() == [True, False, False]


def test_two_names_of_one_person_share_a_fold(rebuilt):
    def change(path, subject):
        return f"{path},{'alias' if subject == 's01' and path[-5] in '01' else subject}"

    printed, folds = rebuilt("path,subject", change, "--folds", "loso")
    assert sorted(map(tuple, folds.values())) == [(n,) for n in range(5)]
    assert "seem to be one person: alias = s01\n" in printed


def test_a_face_that_is_not_its_subjects_is_named(rebuilt):
    printed, _ = rebuilt(
        "path,subject", lambda path, name: f"{path},{name.replace('3', '0') if path[-5] == '0' else name}"
    )
    assert "its subject's: s03/happiness/0.mp4\n" in printed


def test_own_and_stored_folds_stay_until_they_are_dealt_again(rebuilt):
    printed, own = rebuilt("path,fold", lambda path, _: f"{path},{int(path[-5]) % 2}")
    assert all(folds == {0, 1} for folds in own.values()) and "5 people seem to be on both sides" in printed
    assert rebuilt("path", lambda path, _: path)[1] == own
    assert all(len(folds) == 1 for folds in rebuilt("path", lambda path, _: path, "--refold")[1].values())


def test_tiny_grey_crops_are_not_told_apart(command, tmp_path):
    table = synthetic.write_stills(tmp_path / "in", subjects=2, cropped=True)
    for path in table.parent.rglob("*.jpg"):
        Image.open(path).convert("L").resize((48, 48)).save(path)
    assert "too small to tell apart" in command(table.parent, "--cropped", "--pattern", "*/{label}/*")
    assert open_dataset(tmp_path / "out").manifest.people == "unknown"
