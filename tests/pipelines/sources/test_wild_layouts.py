"""The field's video sets, as generated trees. MELD's sheets are the real ones."""

import csv
import shutil
from collections import Counter

import numpy as np
import pytest

from pipelines.sources.listing import list_sources
from schemas.errors import InputError


def found(listing, *fields):
    return [tuple(getattr(source, field) for field in fields) for source in listing.sources]


def test_dfew_takes_its_labels_and_folds_from_the_test_lists(tree):
    lists = [f"EmoLabel_DataSplit/test(single-labeled)/set_{number}.csv" for number in range(1, 6)]
    frames = [f"Clip/clip_224x224/{clip:05}/{clip:05}_{n:05}.jpg" for clip in range(1, 7) for n in (1, 2)]
    root = tree(*lists, *frames)
    for number, name in enumerate(lists, 1):
        (root / name).write_text(f"video_name,label\n{number},{number}\n")
    listing = list_sources(root)
    labels = ["happiness", "sadness", "neutral", "anger", "surprise"]
    assert found(listing, "label", "fold", "subject", "cropped") == [
        (label, fold, None, True) for fold, label in enumerate(labels)
    ]
    assert listing.sources[0].media.kind == "frames"
    (root / lists[0]).write_text("video_name,label\n1,8\n")
    with pytest.raises(InputError, match="codes are 1 to 7"):
        list_sources(root)


def test_mafw(tree):
    lists = [f"single/no_caption/set_{number}/test.txt" for number in range(1, 6)]
    root = tree(*lists, *(f"clips/{clip:05}.mp4" for clip in range(1, 6)))
    for number, name in enumerate(lists, 1):
        (root / name).write_text(f"{number:05}.mp4 anxiety\r\n{number + 9:05}.mp4 anger\r\n")
    listing = list_sources(root)
    assert found(listing, "label", "fold", "cropped") == [("anxiety", fold, False) for fold in range(5)]
    assert any("5 listed clips are missing" in note for note in listing.notes)


def test_ferv39k_makes_no_subjects_of_its_scenes(tree):
    clips = {"train": "Action/Happy/0001", "test": "Crime/Sad/0001"}
    root = tree(
        *(f"2_ClipsforFaceCrop/{clip}/{number}.jpg" for clip in clips.values() for number in (0, 1)),
        *(f"4_setups/All_scenes/{split}_All.csv" for split in clips),
    )
    for split, clip in clips.items():
        (root / f"4_setups/All_scenes/{split}_All.csv").write_text(f"{clip} {clip.split('/')[1]}\n")
    assert found(list_sources(root), "label", "split", "subject", "extras") == [
        ("happiness", "train", None, {"scene": "Action"}),
        ("sadness", "test", None, {"scene": "Crime"}),
    ]


def test_affectnet_reads_numbers_and_numerals_and_unpickles_nothing(tree):
    root = tree("train_set/images/0.jpg", "val_set/images/0.jpg")
    for part, values in {"train": ("7", "0.5", "-2"), "val": (1, -0.25, 0.75)}.items():
        (root / f"{part}_set/annotations").mkdir()
        for kind, value in zip(("exp", "val", "aro"), values, strict=True):
            np.save(root / f"{part}_set/annotations/0_{kind}.npy", value)
    assert found(list_sources(root), "label", "split", "extras") == [
        ("contempt", "train", {"valence": "0.5", "arousal": ""}),
        ("happiness", "test", {"valence": "-0.25", "arousal": "0.75"}),
    ]
    np.save(root / "val_set/annotations/0_exp.npy", np.array({}, object))
    with pytest.raises(InputError, match="one plain number"):
        list_sources(root)


def test_meld_with_its_real_sheets(tree, real_data):
    folders = {"train": "train_splits", "dev": "dev_splits_complete", "test": "output_repeated_splits_test"}
    expected = {}
    for part, folder in folders.items():
        with (real_data / f"annotations/meld/{part}_sent_emo.csv").open(encoding="utf-8") as file:
            for row in list(csv.DictReader(file))[:200]:
                name = f"{folder}/dia{row['Dialogue_ID']}_utt{row['Utterance_ID']}.mp4"
                expected[name] = row["Emotion"].replace("joy", "happiness"), row["Speaker"]
    root = shutil.copytree(real_data / "annotations/meld", tree(*expected), dirs_exist_ok=True)
    listing = list_sources(root)
    assert {item.name: (item.label, item.subject) for item in listing.sources} == expected
    assert Counter(item.split for item in listing.sources) == {"train": 200, "validation": 200, "test": 200}
    assert all(item.span.start is None for item in listing.sources)
    assert listing.shares_people
