"""The real ELAN, BORIS and MELD files, over videos with their frame numbers drawn in."""

import csv
import math
import shutil
from xml.etree import ElementTree

import pytest

from pipelines import build_dataset
from tests.numbered import shown_number, write_numbered

QUICK = {"b_frames": 0, "options": {"preset": "ultrafast"}}


def labelled_frames(source, tmp_path, **options):
    """For each example: its file, its label, and the first and last numbers that its frames show."""
    dataset = build_dataset(source, tmp_path / "out", cropped=True, size=48, workers=1, quiet=True, **options)
    examples = {}
    for sample in dataset:
        examples.setdefault((sample.example, sample.source, sample.label), []).extend(sample.faces[[0, -1]])
    return sorted(
        (*key[1:], shown_number(faces[0]), shown_number(faces[-1])) for key, faces in examples.items()
    )


def frames_in(start, end, rate=25):
    return math.ceil(start * rate - 1e-6), math.ceil(end * rate - 1e-6) - 1


@pytest.fixture
def annotations(real_data, tmp_path):
    return lambda name: shutil.copy(real_data / "annotations" / name, tmp_path)


def test_elan(annotations, tmp_path):
    document = ElementTree.parse(eaf := annotations("elan/sample_3.0.eaf"))
    times = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in document.iter("TIME_SLOT")}
    expected = []
    for item in document.findall("TIER[@TIER_ID='gestures']/ANNOTATION/*"):
        start, end = (int(times[item.get(f"TIME_SLOT_REF{n}")]) / 1000 for n in (1, 2))
        expected.append(("r03_v20_s5.mp4", item.findtext("ANNOTATION_VALUE"), *frames_in(start, end, 5)))
    write_numbered(tmp_path / "r03_v20_s5.mp4", max(row[3] for row in expected) + 5, rate=5, **QUICK)
    assert labelled_frames(eaf, tmp_path, tier="gestures") == sorted(expected)


def test_boris_aggregated_over_two_files(annotations, tmp_path):
    export, names = annotations("boris/aggregated_events.tsv"), {}
    for seconds, begins in ((180, 0), (360, 179.96)):
        names[write_numbered(tmp_path / f"video_test_25fps_{seconds}s.mp4", 25 * seconds, **QUICK).name] = (
            begins
        )
    found = labelled_frames(export, tmp_path)
    with open(export) as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    expected = []
    for row in rows:
        start, stop = (float(row[name]) - names[row["Media file"]] for name in ("Start (s)", "Stop (s)"))
        frames = frames_in(start, stop) if stop > start else [math.floor(25 * start + 1e-6)] * 2
        expected.append((row["Media file"], row["Behavior"], *frames))
    assert found == sorted(expected)


def test_boris_tabular(annotations, tmp_path):
    export = annotations("boris/tabular_events.tsv")
    name = write_numbered(tmp_path / "video_test_25fps_360s.mp4", 1200, **QUICK).name
    states = (3.3, 7.75), (9.9, 16.2), (18.35, 24.475), (38.425, 46.1)
    assert labelled_frames(export, tmp_path) == [(name, "s", *frames_in(*state)) for state in states]


def test_meld_is_built_as_published_and_says_that_it_shares_people(annotations, tmp_path):
    expected = []
    for part, folder in (("train", "train_splits"), ("dev", "dev_splits_complete")):
        (tmp_path / folder).mkdir()
        with open(annotations(f"meld/{part}_sent_emo.csv"), encoding="utf-8") as file:
            for length, row in enumerate(list(csv.DictReader(file))[:30], 2):
                name = f"{folder}/dia{row['Dialogue_ID']}_utt{row['Utterance_ID']}.mp4"
                write_numbered(tmp_path / name, length, **QUICK)
                expected.append((name, row["Emotion"].replace("joy", "happiness"), 0, length - 1))
    assert labelled_frames(tmp_path, tmp_path) == sorted(expected)
    assert '"shares_people": true' in (tmp_path / "out/dataset.json").read_text()
