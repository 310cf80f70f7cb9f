import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from pipelines import build_dataset
from pipelines.export.command import main
from pipelines.export.openface import openface_rotations


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_images_and_tables_come_from_the_shards_alone(table, tmp_path, capsys):
    table.write_text(
        "path,label,subject,room\ns00/happiness/0.mp4,happy,ann,=B2\ns01/sadness/0.mp4,sad,bob,\n"
    )
    dataset = build_dataset(table, tmp_path / "data", workers=1, quiet=True)
    shutil.rmtree(table.parent)
    main([dataset.url, "--output", str(out := tmp_path / "export")])
    examples, frames = rows(out / "examples.csv"), rows(out / "frames.csv")
    assert sorted((row["subject"], row["label"], row["frames"], row["room"]) for row in examples) == [
        ("ann", "happy", "8", "'=B2"),
        ("bob", "sad", "8", ""),
    ]
    for sample in dataset:
        own = [row for row in frames if row["example"] == sample.example]
        assert [(int(row["frame"]), row["success"]) for row in own] == [(n + 1, "1") for n in range(8)]
        assert np.array_equal(Image.open(out / own[3]["image"]), sample.faces[3])
        points = np.array([[float(own[3][f"{axis}_{n}"]) for axis in "xy"] + [1] for n in range(68)])
        assert points @ sample.transforms[3].T == pytest.approx(sample.landmarks[3], abs=0.02)
    with pytest.raises(SystemExit):
        main([dataset.url, "--output", str(out)])
    assert "not an empty folder" in capsys.readouterr().err


def test_rotations_have_openfaces_signs_and_unit():
    right, up, clockwise = 30 * np.eye(3, dtype=np.float32)
    found = openface_rotations(np.array([right, up, clockwise, [np.nan] * 3]))
    assert found[:3] == pytest.approx(np.radians([(0, -30, 0), (-30, 0, 0), (0, 0, 30)]), abs=1e-6)
    assert np.isnan(found[3]).all()
