"""Random sequences of what users do to a data set, against a plain model of what it should hold."""

import random
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

from pipelines import build_dataset
from schemas import InputError, open_dataset
from schemas.verification import find_faults


@dataclass
class Photo:
    path: str
    person: int
    subject: str
    label: str


class Study:
    """Each photo is noise whose first pixel is its number, so it is known wherever it turns up."""

    def __init__(self, root, seed):
        self.root, self.draw = root, random.Random(seed)
        self.photos, self.erased, self.folds = [], set(), {}
        self.table, self.out = root / "labels.csv", root / "out"
        for _ in range(8):
            self.add()

    def add(self):
        number, person = len(self.photos), self.draw.choice([n for n in range(6) if n not in self.erased])
        subject = next((photo.subject for photo in self.photos if photo.person == person), f"p{person}")
        self.photos.append(Photo(f"{number}.png", person, subject, self.draw.choice("abc")))
        pixels = np.random.default_rng(number).integers(0, 256, (48, 48), np.uint8)
        pixels[0, 0] = number
        Image.fromarray(pixels).save(self.root / f"{number}.png")

    def move(self):
        photo = self.draw.choice(self.photos)
        path = f"{self.draw.randrange(10**6)}.png"
        shutil.move(self.root / photo.path, self.root / path)
        photo.path = path

    def move_table(self):
        self.table = self.root / f"tables{self.draw.randrange(3)}" / "labels.csv"

    def relabel(self):
        self.draw.choice(self.photos).label = self.draw.choice("abc")

    def rename(self):
        person, name = self.draw.choice(self.photos).person, f"q{self.draw.randrange(10**6)}"
        for photo in self.photos:
            photo.subject = name if photo.person == person else photo.subject

    def exclude(self):
        photo = self.draw.choice(self.photos)
        if len({photo.person for photo in self.photos} - self.erased) > 3:
            (self.root / "gone.txt").write_text(photo.subject)
            self.erased.add(photo.person)
            self.rebuild(exclude=self.root / "gone.txt")

    def damage(self):
        self.rebuild()
        victim = self.draw.choice(
            sorted(self.out.glob(self.draw.choice(["*.parquet", "shards/*", "dataset.json"])))
        )
        if victim.suffix == ".json" or self.draw.random() < 0.5:
            victim.unlink()
        else:
            victim.write_bytes(victim.read_bytes()[:100])

    def rebuild(self, **options):
        self.table.parent.mkdir(exist_ok=True)
        rows = (f"{self.root / photo.path},{photo.label},{photo.subject}\n" for photo in self.photos)
        self.table.write_text("path,label,subject\n" + "".join(rows))
        options |= {"cropped": True, "workers": 1, "quiet": True}
        try:
            build_dataset(self.table, self.out, **options)
        except InputError as error:  # A moved file looks like a lost one, and so it must be asked for.
            assert "--allow-drop" in str(error)
            build_dataset(self.table, self.out, allow_drop=True, **options)
        self.check()

    def check(self):
        dataset = open_dataset(self.out)
        assert not find_faults(dataset)
        stored = {int(sample.faces[0, 0, 0, 0]): sample for sample in dataset}
        kept = {number: photo for number, photo in enumerate(self.photos) if photo.person not in self.erased}
        assert {number: sample.label for number, sample in stored.items()} == {
            n: p.label for n, p in kept.items()
        }
        assert len(dataset) == len(kept)
        folds = {(photo.person, stored[number].fold) for number, photo in kept.items()}
        assert len(folds) == len(dict(folds))


@pytest.mark.parametrize("seed", range(4))
def test_no_sample_is_lost_none_comes_back_and_no_subject_is_divided(tmp_path, seed):
    study = Study(tmp_path, seed)
    steps = ["add", "move", "move_table", "relabel", "rename", "exclude", "damage", "rebuild"]
    for step in study.draw.sample(steps * 3, 3 * len(steps)):
        getattr(study, step)()
    study.rebuild()
