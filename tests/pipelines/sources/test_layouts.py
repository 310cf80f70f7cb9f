import csv
import shutil
from collections import Counter

import openpyxl
import pytest

from pipelines.sources.listing import list_sources
from pipelines.sources.source import Span
from schemas.errors import InputError
from schemas.folds import assign_folds

SHEETS = {"casme2": "CASME2-coding-20140508.xlsx", "samm": "SAMM_Micro_FACS_Codes_v2.xlsx"}
CODING = ["Subject", "Filename", None, "OnsetFrame", "ApexFrame", "OffsetFrame", "Estimated Emotion"]


def found(listing, *fields):
    return [tuple(getattr(source, field) for field in fields) for source in listing.sources]


def folding(listing):
    result = assign_folds(listing.sources, None, listing.folds)
    return result.protocol, result.count


def save_sheet(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


@pytest.fixture
def megc(real_data, tree):
    """The MEGC2019 list, and a tree with the real sheets over a folder for each of their rows."""
    with (real_data / "annotations/combined_3class_gt.csv").open() as file:
        listed = [(*row[:3], ("negative", "positive", "surprise")[int(row[3])]) for row in csv.reader(file)]
    for corpus, subject, clip, label in listed:
        if corpus == "smic":
            tree(f"smic/HS/{subject}/micro/{label}/{clip}/reg_image1.bmp")
    for corpus, sheet in SHEETS.items():
        rows = openpyxl.load_workbook(real_data / "annotations" / sheet).worksheets[0].values
        for subject, clip, _, onset, _, offset, *_ in (row for row in rows if isinstance(row[3], int)):
            stem = (
                f"Cropped/sub{subject}/{clip}/reg_img"
                if corpus == "casme2"
                else f"{subject}/{clip}/{subject}_0"
            )
            root = tree(f"{corpus}/{stem}{onset}.jpg", f"{corpus}/{stem}{offset}.jpg")
        shutil.copy(real_data / "annotations" / sheet, root / corpus)
    return root, listed


def test_the_real_sheets_give_the_megc_list(megc):
    root, listed = megc
    for corpus, clips, subjects in (("casme2", 145, 24), ("samm", 133, 28), ("smic", 164, 16)):
        listing = list_sources(root / corpus)
        ours = {(item.subject, item.name.rpartition("/")[2], item.label) for item in listing.sources}
        assert ours == {(row[1].lstrip("sub0"), *row[2:]) for row in listed if row[0] == corpus}
        assert (len(listing.sources), listing.profile, folding(listing)) == (
            clips,
            "micro",
            ("loso", subjects),
        )
    five = Counter(source.label for source in list_sources(root / "casme2", "casme2_five").sources)
    assert five == {"others": 99, "disgust": 63, "happiness": 32, "repression": 27, "surprise": 25}
    composite = list_sources(root, "megc")
    assert (len(composite.sources), folding(composite)) == (442, ("loso", 68))
    with pytest.raises(InputError, match="--layout megc"):
        list_sources(root)


def test_casme2_samm_and_their_composite(tree):
    clips = ("sub01/EP02_01f", "sub02/EP02_01f", "sub02/EP03_02", "sub04/EP12_01f")
    tree(*(f"c/Cropped/Cropped/{clip}/reg_img{n}.jpg" for clip in clips for n in (99, 100)))
    root = tree(*(f"c/CASME2_RAW_selected/{clip}/img{n}.jpg" for clip in clips for n in (99, 100)))
    save_sheet(
        root / "c" / SHEETS["casme2"],
        CODING,
        ["01", "EP02_01f", None, 99, 100, 100, "happiness"],
        [2, "EP02_01f", None, 99, "/", 100, "repression"],
        ["02", "EP03_02", None, 99, 100, 100, "others"],
        ["03", "EP01_01", None, 1, 2, 3, "surprise"],
        ["04", "EP12_01f", None, 99, "/", 100, "disgust"],
    )
    listing = list_sources(root)
    assert found(listing, "name", "subject", "label", "span", "cropped") == [
        (
            "c/CASME2_RAW_selected/sub01/EP02_01f",
            "1",
            "positive",
            Span(onset=99, apex=100, offset=100),
            False,
        ),
        ("c/CASME2_RAW_selected/sub02/EP02_01f", "2", "negative", Span(onset=99, offset=100), False),
    ]
    assert "EP01_01 in row 5" in " ".join(listing.notes)
    shutil.rmtree(root / "c/CASME2_RAW_selected")
    assert found(list_sources(root / "c" / SHEETS["casme2"], "casme2_five"), "cropped") == [(True,)] * 4

    tree("SAMM/001/001_1_2/001_05562.jpg", "HS/s1/micro/surprise/s1_sur_01/image1.bmp")
    save_sheet(root / SHEETS["samm"], *[["notes"]] * 13, CODING, ["001", "001_1_2", 1, 5562, 9, 5562, "Fear"])
    assert found(list_sources(root, "samm"), "label", "span") == [("negative", Span(onset=5562, offset=5562))]
    subjects = {source.subject for source in list_sources(root, "megc").sources}
    assert subjects == {"casme2/1", "casme2/2", "samm/1", "smic/1"}


def test_smic(tree):
    root = tree(
        "HS/s1/micro/negative/s1_ne_01/reg_image10.bmp",
        "HS/s1/non_micro/s1_n1/reg_image1.bmp",
        *(f"NIR/s11/micro/positive/s11_po_0{n}/reg_image1.bmp" for n in (1, 2)),
    )
    for source in (root, root / "HS"):
        assert found(list_sources(source), "subject", "label", "cropped") == [("1", "negative", True)]


def test_fer2013_folders(tree):
    listing = list_sources(
        tree("test/happy/PrivateTest_1.jpg", "test/sad/PublicTest_2.jpg", "train/angry/Training_3.jpg")
    )
    assert found(listing, "label", "split", "cropped") == [
        ("happiness", "test", True),
        ("sadness", "validation", True),
        ("anger", "train", True),
    ]
    assert (listing.profile, folding(listing)) == ("still", ("split", 0))


def test_fer2013_table(tree):
    table = tree("fer2013.csv") / "fer2013.csv"
    pixels = bytes(range(256)) * 9
    text = " ".join(map(str, pixels))
    table.write_text(f"emotion,pixels,Usage\n4,{text},Training\n6,{text},PrivateTest\n")
    for source in (table, table.parent):
        listing = list_sources(source)
        assert found(listing, "label", "split") == [("sadness", "train"), ("neutral", "test")]
        assert listing.sources[0].media.pixels == pixels
    table.write_text(f"emotion,pixels,Usage\n4,{text} x,Training\n")
    with pytest.raises(InputError, match="row 2: pixels"):
        list_sources(table)


def test_rafdb(tree):
    names = ("test_0001", "train_00001")
    root = tree(
        *(f"basic/Image/original/{name}.jpg" for name in names), "basic/EmoLabel/list_patition_label.txt"
    )
    (root / "basic/EmoLabel/list_patition_label.txt").write_text("train_00001.jpg 5\ntest_0001.jpg 1\n")
    expected = [("surprise", "test"), ("sadness", "train")]
    assert found(list_sources(root), "label", "split", "cropped") == [(*row, False) for row in expected]
    tree(*(f"{half}/Image/aligned/{name}_aligned.jpg" for name in names for half in ("basic", "compound")))
    assert found(list_sources(root), "label", "split", "cropped") == [(*row, True) for row in expected]
    assert all(source.name.startswith("basic/") for source in list_sources(root).sources)


def test_cremad(tree):
    root = tree(
        "VideoFlash/1001_DFA_ANG_XX.flv", "VideoFlash/1018_IEO_HAP_LO.flv", "AudioWAV/1001_DFA_ANG_XX.wav"
    )
    assert found(list_sources(root), "subject", "label") == [("1001", "anger"), ("1018", "happiness")]
    assert folding(list_sources(root)) == ("folds", 2)
    tree(*(f"VideoFlash/{actor}_DFA_SAD_XX.flv" for actor in (1019, 1054, 1055, 1072, 1073, 1091)))
    assert [source.fold for source in list_sources(root).sources] == [0, 0, 1, 2, 3, 3, 4, 4]


def test_ravdess(tree):
    names = (
        "04/01-01-03-01-01-01-04",
        "04/02-01-03-01-01-01-04",
        "05/01-01-02-02-01-01-05",
        "24/02-01-08-01-02-02-24",
    )
    listing = list_sources(tree(*(f"Actor_{name}.mp4" for name in names)))
    assert found(listing, "subject", "label", "fold") == [
        ("4", "happiness", 0),
        ("5", "calm", 1),
        ("24", "surprise", 5),
    ]


def test_rml(tree):
    listing = list_sources(
        tree("rml-1/s1/f1/an1.avi", "rml-1/s2/su12.avi", "rml-2/s3/a/b/Ha2.avi", "rml-1/s1/x.lnk")
    )
    assert found(listing, "subject", "label") == [("s1", "anger"), ("s2", "surprise"), ("s3", "happiness")]
    assert folding(listing) == ("loso", 3)


def test_baum1s(tree):
    clips = ("s001/S001_005", "s001/S001_006", "s002/S002_001", "s002/S002_002")
    root = tree(*(f"BAUM1{half}_MP4 - All/{clip}.mp4" for clip in clips for half in "as"))
    save_sheet(
        root / "Annotations_BAUM1s.xlsx",
        ["No", "Who", "Take", "Clip", "Emotion", "Code"],
        [1, 1, 5, "S001_005", "Hapiness", 8],
        [2, 1, 6, "S001_006", "Unsure", 13],
        [3, 2, 1, "S002_001", "Anger", 1],
    )
    listing = list_sources(root)
    assert found(listing, "subject", "label") == [("1", "happiness"), ("2", "anger")]
    assert all(source.name.startswith("BAUM1s") for source in listing.sources)
    assert found(list_sources(root, "baum1s_all"), "label") == [("happiness",), ("unsure",), ("anger",)]


def test_ckplus(tree):
    label = "Emotion/S005/001/S005_001_00000002_emotion.txt"
    root = tree(
        label,
        *(
            f"cohn-kanade-images/S005/00{take}/S005_00{take}_0000000{n}.png"
            for take in (1, 2)
            for n in (1, 2)
        ),
    )
    (root / label).write_text("   3.0000000e+00\n")
    listing = list_sources(root)
    assert found(listing, "name", "subject", "label") == [("cohn-kanade-images/S005/001", "S005", "disgust")]
    assert [number for number, _ in listing.sources[0].media.files] == [1, 2]
