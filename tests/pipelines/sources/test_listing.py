import pytest

from pipelines.sources.listing import list_sources
from pipelines.sources.registry import register_layout
from pipelines.sources.source import Listing, Source
from schemas.errors import InputError


def known(listing):
    return [(source.subject, source.label, source.split) for source in listing.sources]


def by_first_letter(tree):
    return Listing(
        tuple(Source(entry.path, tree.media(entry), label=entry.path[0]) for entry in tree.videos), folds=3
    )


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["a.mp4", "b.MOV"], [(None, None, None)] * 2),
        (
            ["Calm/a.mp4", "b.mp4", "tense/a.mp4"],
            [(None, "calm", None), (None, None, None), (None, "tense", None)],
        ),
        (["01/calm/a.mp4", "02/calm/a.mp4"], [("1", "calm", None), ("2", "calm", None)]),
        (["ann/calm/a.mp4", "ann/tense/a.mp4"], [("ann", "calm", None), ("ann", "tense", None)]),
        (["happy/ann/a.mp4", "sad/bob/a.mp4"], [("ann", "happy", None), ("bob", "sad", None)]),
        (["test/calm/a.mp4", "val/calm/a.mp4"], [(None, "calm", "test"), (None, "calm", "validation")]),
        (["zip/test/calm/a.mp4", "zip/train/calm/a.mp4"], [(None, "calm", "test"), (None, "calm", "train")]),
        (["zip/ann/calm/a.mp4", "zip/bob/calm/a.mp4"], [("ann", "calm", None), ("bob", "calm", None)]),
        (["set/calm/a.mp4", "set/tense/a.mp4"], [(None, "calm", None), (None, "tense", None)]),
        (["Ann/calm/a.mp4", "Dev/calm/a.mp4"], [("Ann", "calm", None), ("Dev", "calm", None)]),
        (["00001/1.png", "00002/1.png"], [(None, None, None)] * 2),
        (["a/b/c/a.mp4", "d/a.mp4"], [(None, None, None)] * 2),
    ],
)
def test_folders_name_labels_subjects_and_splits(tree, paths, expected):
    assert known(list_sources(tree(*paths))) == expected


def test_media_are_listed_even_when_empty_and_strays_are_counted(tree):
    root = tree("a.b c.mp4", "表情.avi", "._a.mp4", "Thumbs.db", "a.srt", "labels.csv", "out/tracks/0f-0.jpg")
    tree("old/dataset.json", "old/shards/0.tar", "old/tracks/0f-0.jpg")
    listing = list_sources(root, skip=str(root / "out"))
    assert [source.name for source in listing.sources] == ["a.b c.mp4", "表情.avi"]
    notes = " ".join(listing.notes)
    assert all(
        part in notes for part in ("no videos or images (3)", "hidden files (1)", "labels from labels.csv")
    )
    assert listing.profile is None


def test_an_output_inside_the_source_hides_none_of_its_media(tree):
    root = tree("ann/calm/a.mp4", "bob/calm/a.mp4", "bob/shards/fold0-0f.tar", "bob/dataset.json")
    assert known(list_sources(root, skip=str(root / "bob"))) == [("ann", "calm", None), ("bob", "calm", None)]


def test_images_are_stills_unless_the_profile_is_for_clips(tree):
    root = tree("calm/take/2.png", "calm/take/10.png")
    assert (list_sources(root).profile, len(list_sources(root).sources)) == ("still", 2)
    (clip,) = list_sources(root, profile="micro").sources
    assert (clip.name, clip.label, clip.media.files) == ("calm/take", "calm", ((2, "2.png"), (10, "10.png")))
    (root / "calm/take/10.png").write_bytes(b"changed")
    assert list_sources(root, profile="micro").sources[0].media.fingerprint != clip.media.fingerprint


def test_one_file(tree):
    (source,) = list_sources(tree("a.mp4", "b.mp4") / "a.mp4").sources
    assert (source.name, source.media.kind) == ("a.mp4", "video")


def test_a_pattern_describes_any_tree(tree):
    root = tree("train/day1/x/P01_very_calm.mp4", "test/day2/P02_tense.mp4", "other.mp4")
    listing = list_sources(root, pattern="{split}/day{day}/**/{subject}_{label}")
    assert known(listing) == [(None, None, None), ("P02", "tense", "test"), ("P01", "very_calm", "train")]
    assert listing.sources[1].extras == {"day": "2"}
    assert "other.mp4" in listing.notes[0]


def test_a_layout_of_ones_own(tree):
    register_layout("letters", by_first_letter)
    for name in ("letters", f"{__name__}:by_first_letter"):
        listing = list_sources(tree("x1.mp4", "y1.mp4"), name)
        assert ([source.label for source in listing.sources], listing.folds) == (["x", "y"], 3)


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("gone", {}, "doesn't exist"),
        ("texts", {}, "Found no videos or images"),
        ("", {"layout": "crema"}, "Choose from .*cremad"),
        ("", {"layout": "no_such_module:find"}, "Can't load"),
        ("", {"layout": "cremad"}, "nothing of the cremad layout"),
        ("", {"layout": "casme2"}, "holds no CASME2-coding"),
        ("", {"pattern": "{subject}/{label}/*"}, "fits none of the paths, such as a.mp4"),
        ("", {"pattern": "{a b}"}, "a word in braces"),
    ],
)
def test_a_mistake_gets_a_message(tree, path, options, message):
    with pytest.raises(InputError, match=message):
        list_sources(tree("a.mp4", "texts/a.txt") / path, **options)
