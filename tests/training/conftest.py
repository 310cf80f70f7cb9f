"""Small data sets, made by the real pipeline from synthetic faces."""

import csv
import itertools
import json
from dataclasses import replace

import pytest
from safetensors.torch import load_file
from torch import nn

import training
from pipelines import build_dataset, synthetic
from schemas.settings import Settings
from training.check.synthetic import striped_clip, write_dataset
from training.run import main


@pytest.fixture(scope="session")
def crops_table(tmp_path_factory):
    """Seven subjects, with two crops of each of three classes."""
    return synthetic.write_stills(tmp_path_factory.mktemp("crops"), subjects=7, takes=2, cropped=True)


@pytest.fixture(scope="session")
def build_stills(crops_table, tmp_path_factory):
    """Builds the crops, after `edit` has changed the table's rows."""

    def build(edit=lambda rows: rows, output=None, **options):
        folder = tmp_path_factory.mktemp("stills")
        with crops_table.open() as file:
            rows = edit(list(csv.DictReader(file)))
        table = crops_table.with_name(f"{folder.name}.csv")
        with table.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return build_dataset(table, output or folder, profile="still", cropped=True, workers=1, **options)

    return build


@pytest.fixture(scope="session")
def still_set(build_stills):
    return build_stills(folds=3)


@pytest.fixture(scope="session")
def split_set(build_stills, crops_table):
    """An official split without subjects, in which one test image has a copy among the training images."""
    copy = crops_table.with_name("copy.jpg")
    copy.write_bytes(crops_table.with_name("s06").joinpath("sadness/0.jpg").read_bytes())
    splits = {"s05": "validation", "s06": "test"}

    def edit(rows):
        rows.append({"path": copy.name, "label": "sadness", "subject": "s00"})
        return [
            {"path": r["path"], "label": r["label"], "split": splits.get(r["subject"], "train")} for r in rows
        ]

    return build_stills(edit)


@pytest.fixture(scope="session")
def clip_set(tmp_path_factory):
    """Six subjects, with two classes that differ only in the order of their frames."""
    folder = tmp_path_factory.mktemp("orders")
    return build_dataset(
        synthetic.write_orders(folder / "videos", frames=33), folder / "data", folds=3, workers=1
    )


@pytest.fixture(scope="session")
def clip_examples(clip_set):
    return {
        name: list(samples) for name, samples in itertools.groupby(clip_set, lambda sample: sample.example)
    }


@pytest.fixture(scope="session")
def micro_set(tmp_path_factory):
    folder = tmp_path_factory.mktemp("micro")
    table = synthetic.write_micro(folder / "frames", subjects=2, frames=8)
    return build_dataset(table, folder / "data", profile="micro", size=112, workers=1)


@pytest.fixture(scope="session")
def classroom_set(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classrooms")
    table = synthetic.write_classrooms(folder / "videos", rooms=2, frames=12)
    return build_dataset(table, folder / "data", profile="classroom", workers=1)


@pytest.fixture
def stripes(tmp_path_factory):
    """Writes a data set of stripes, with no extraction. Example n has the subject n % 4 and the fold n % 2.

    `row` gives an example's own values in the index, and `edit` changes its frame records.
    """

    def write(numbers=range(12), row=lambda number: {}, frames=1, edit=lambda number, records: None):
        settings = Settings("still" if frames == 1 else "clip", size=32, grey=True, lossless=True)
        clips = []
        for number in numbers:
            clip = striped_clip(number, frames, settings)
            edit(number, clip.records)
            clips.append(replace(clip, row=clip.row | row(number)))
        return write_dataset(str(tmp_path_factory.mktemp("stripes")), settings, clips)

    return write


@pytest.fixture(scope="session")
def tiny_model():
    """The name of a registered model that trains in milliseconds."""

    def build(task):
        return nn.Sequential(
            *(nn.Conv2d(1, 8, 3, stride=2), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.ReLU()),
            *(nn.AdaptiveAvgPool2d(7), nn.Flatten(), nn.Dropout(0.1), nn.Linear(392, task.classes)),
        )

    training.register_model("tiny", build, recipe=training.Recipe(epochs=2, batch_size=8, flip=True))
    return "tiny"


@pytest.fixture
def run_training(tiny_model, tmp_path):
    """Calls the command, and gives its results.json if it wrote one."""

    def run(dataset, *options, model=tiny_model, output=tmp_path / "run"):
        named = ["--model", model] if model else []
        main([*named, "--data", dataset.url, "--output", str(output), "--quiet", *map(str, options)])
        return json.loads(file.read_text()) if (file := output / "results.json").exists() else None

    return run


@pytest.fixture
def refusal(capsys):
    """Calls a command that must exit with code 2, and gives its message."""

    def refused(command, *arguments, **options):
        with pytest.raises(SystemExit) as stop:
            command(*arguments, **options)
        message = capsys.readouterr().err
        assert stop.value.code == 2
        assert "Traceback" not in message
        return message

    return refused


@pytest.fixture(scope="session")
def weights_of():
    """A fold's weights as plain values, which == can compare."""

    def read(fold):
        tensors = load_file(fold / "model.safetensors")
        return {
            name: tensor.numpy().tobytes() for name, tensor in tensors.items() if name.startswith("network.")
        }

    return read
