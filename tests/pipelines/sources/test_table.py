import datetime
import unicodedata
from dataclasses import replace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.sources.listing import list_sources
from pipelines.sources.source import Span
from schemas import storage
from schemas.errors import InputError
from schemas.tables import grids

CLEAN = """\
path,label,subject,start,end
clips/a.mp4,happy,01,0.5,2.25
clips/a.mp4,sad,01,61,75.5
clips/été 2.mp4,happy,10,1.5,3
"""
HEADER = ["path", "label", "subject", "start", "end"]
ROWS = [
    ["clips/a.mp4", "happy", 1, 0.5, 2.25],
    ["clips/a.mp4", "sad", 1, 61, 75.5],
    ["clips/été 2.mp4", "happy", 10, 1.5, 3],
]
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
    "tabs": CLEAN.replace(",", "\t"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "headers": CLEAN.replace("path,label,subject,start,end", " PATH ,Label,Subject ID,Start (s),end_time"),
    "other words": CLEAN.replace("path,label,subject", "Filename,Emotion,Participant"),
    "title rows": "File,study 3\nCoded in May; second pass\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "spaces": CLEAN.replace(",", " , "),
    "pandas index": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "comment": CLEAN + "# checked, twice\n",
    "joined files": CLEAN + CLEAN,
    "backslashes": CLEAN.replace("clips/", ".\\clips\\"),
    "drive letter": CLEAN.replace("clips/", "C:\\Users\\ann\\study\\clips\\"),
    "case of paths": CLEAN.replace("clips/a.mp4", "Clips/A.MP4"),
    "no suffix": CLEAN.replace(".mp4", ""),
    "case of labels": CLEAN.replace("happy,01", "Happy,01").replace("happy,10", "happy ,10"),
    "subject as number": CLEAN.replace("happy,01", "happy,1").replace("sad,01", "sad,1.0"),
    "clock": CLEAN.replace("61,75.5", "00:01:01,1:15.5"),
}


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("a.mp4", "été 2.mp4"):
        (tmp_path / "clips" / name).touch()

    def listed(content, name="labels.csv"):
        if isinstance(content, openpyxl.Workbook):
            content.save(tmp_path / (name := "labels.xlsx"))
        else:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list_sources(tmp_path / name)

    return listed


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_the_clean_table(listed):
    assert [(item.name, item.label, item.subject, item.span) for item in listed(CLEAN).sources] == [
        ("clips/a.mp4", "happy", "1", Span(0.5, 2.25)),
        ("clips/a.mp4", "sad", "1", Span(61, 75.5)),
        ("clips/été 2.mp4", "happy", "10", Span(1.5, 3)),
    ]


@pytest.mark.parametrize("way", SAVED)
def test_other_ways_of_saving_give_the_same(listed, way):
    assert listed(SAVED[way]).sources == listed(CLEAN).sources


def test_a_workbook_with_a_title_time_cells_merged_cells_and_other_sheets(listed):
    book = workbook(["Study 3"], [], HEADER, *ROWS)
    sheet = book.active
    sheet["D5"], sheet["E5"] = datetime.time(0, 1, 1), datetime.timedelta(seconds=75.5)
    sheet.merge_cells("C4:C5")
    book.create_sheet("Notes", 0).append(["Coded in May"])
    assert listed(book).sources == listed(CLEAN).sources


def test_parquet(listed, tmp_path):
    pq.write_table(pa.table(dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))), tmp_path / "t.parquet")
    assert list_sources(tmp_path / "t.parquet").sources == listed(CLEAN).sources


def test_a_table_on_another_store(listed, tmp_path):
    root = f"memory://{tmp_path.name}"
    for name in ("clips/a.mp4", "clips/été 2.mp4"):
        storage.write(f"{root}/{name}", b"")
    storage.write(f"{root}/labels.csv", SAVED["backslashes"].encode())
    remote, local = list_sources(f"{root}/labels.csv").sources, listed(CLEAN).sources
    assert [replace(item, media=None) for item in remote] == [replace(item, media=None) for item in local]
    assert remote[0].media.url == f"{root}/clips/a.mp4"


def test_frame_folders_tracks_and_own_columns(listed, tmp_path):
    (tmp_path / "take").mkdir()
    for name in ("img9_cam1.jpg", "img10_cam1.jpg", "img11_cam1.jpg", "Thumbs.db", "._img9_cam1.jpg"):
        (tmp_path / "take" / name).touch()
    text = "path,OnsetFrame,apex,offset,frame rate,track,track_b,split,Room\ntake,9,/,11,200,0,2,Val,=B2\n"
    (source,) = listed(text).sources
    assert [number for number, _ in source.media.files] == [9, 10, 11]
    assert (source.media.frame_rate, source.span) == (200, Span(onset=9, offset=11))
    assert (source.track, source.track_b, source.split, source.extras) == (
        0,
        2,
        "validation",
        {"Room": "=B2"},
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("path", "where"), "row 1: there is no column named path"),
        (CLEAN.replace("subject", "subjet"), "row 1: is the column 'subjet' meant as subject"),
        (CLEAN.replace("subject", "Label"), "row 1: two columns are named"),
        (CLEAN.replace("start,end", "smile_start,smile_end"), "'smile_start' and 'smile_end' may say where"),
        (CLEAN.replace("start,end", "start (min),end (min)").replace("61,75.5", "1,2"), "may say where"),
        ("path,label,time\nclips/a.mp4,sad,12.5\n", "'time' may say where"),
        ("path,label,Anfang,Ende\nclips/a.mp4,sad,0:15,0:19\n", "'Anfang' and 'Ende' may say where"),
        ("path,label,onset,offset\nclips/a.mp4,sad,1.5,2\n", "if it holds seconds, add .s."),
        ("path,label\nclips/a.mp4,0.53\nclips/été 2.mp4,sad\n", "mix numbers such as 0.53 with words"),
        (CLEAN.replace("été 2", "gone"), "row 4: there is no file clips/gone.mp4"),
        (CLEAN + "clips/a.mp4,sad,01,0.5,2.25\n", "row 5: .* 'sad' here and 'happy' in row 2"),
        (CLEAN + ",sad,01,5,6\n", "row 5: path is empty"),
        (CLEAN + "clips,sad,01,5,6\n", "row 5: .* no frames"),
        (CLEAN.replace("0.5,2.25", "0,5,2,25"), "row 2: it has more cells than the header"),
        (CLEAN.replace("61,75.5", "75.5,61"), "row 3: end"),
        (CLEAN.replace("sad", '"sad'), "row 3: .*quote"),
        (CLEAN[:-8], "row 4: the file breaks off"),
        ("path,split\nclips/a.mp4,holdout\n", "row 2: split is 'holdout'"),
        ("path,onset,apex,offset\nclips/a.mp4,5,2,9\n", "row 2: onset, apex and offset"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "is empty"),
        (bytes(range(256)) * 8, "not text"),
        (b"PK\x03\x04 cut short", "can't be read as a workbook"),
        (b"PAR1 cut short", "can't be read as Parquet"),
        (workbook(HEADER, ["clips/a.mp4", "#REF!"]), "row 2: label holds the spreadsheet error"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_mistake_gets_a_message(listed, content, message):
    with pytest.raises(InputError, match=message):
        listed(content)


def test_two_sheets_of_labels_are_not_chosen_between(listed):
    book = workbook(HEADER, *ROWS)
    book.copy_worksheet(book.active)
    with pytest.raises(InputError, match="each of the sheets"):
        listed(book)


def test_gaps_and_overlaps_are_noted(listed):
    notes = " ".join(listed(CLEAN + "clips/a.mp4,fear,,2,\n").notes)
    assert "no subject, the first being row 5" in notes
    assert "just one of start and end" in notes
    assert "row 2 and row 5 overlap" in notes


@pytest.mark.parametrize(
    ("header", "rows"), [("path", grids.MAX_ROWS + 1), ("path" + ",x" * 49, grids.MAX_CELLS // 50 + 1)]
)
def test_a_table_past_the_limit_is_refused_before_its_rows_are_read(listed, header, rows):
    with pytest.raises(InputError, match="3,000,000 rows and 50,000,000 cells"):
        listed(f"{header}\n" + "a\n" * rows)


@pytest.mark.parametrize(
    ("columns", "cells", "span"),
    [
        ("Begin Time - ss.msec,End Time - ss.msec", "15.0,19.0", Span(15, 19)),
        ("Begin Time - msec,End Time - msec", "15000,19000", Span(15, 19)),
        ("from,to", "15,19", Span(15, 19)),
        ("Onset (s),Offset (s)", "15,19", Span(15, 19)),
        ("Onset (s),Offset", "15,19", Span(15, 19)),
        ("onset,offset", "0:15,0:19", Span(15, 19)),
        ("start_ms,end_ms", "15000,19000", Span(15, 19)),
        ("start,duration", "15,4", Span(15, 19)),
        ("onset,offset", "15,19", Span(onset=15, offset=19)),
        ("start frame,end frame", "15,19", Span(onset=15, offset=19)),
        ("note start,note end", "15,19", Span()),
    ],
)
def test_a_column_that_looks_like_a_range_is_read_in_its_stated_unit(listed, columns, cells, span):
    assert listed(f"path,label,{columns}\nclips/a.mp4,sad,{cells}\n").sources[0].span == span


def test_each_row_of_a_frame_column_is_its_own_still(listed):
    listing = listed("path,frame,label\nclips/a.mp4,3,sad\nclips/a.mp4,9,sad\n")
    assert [(item.span.onset, item.span.offset) for item in listing.sources] == [(3, 3), (9, 9)]
    assert listing.profile == "still"


def test_a_row_that_starts_with_a_number_sign_is_data(listed):
    listing = listed("trial,path,label\n# 1,clips/a.mp4,sad\n# checked\n# 2,clips/été 2.mp4,sad\n")
    assert [item.extras["trial"] for item in listing.sources] == ["# 1", "# 2"]


def test_a_likely_typo_is_noted(listed):
    assert "'happy' (1) and 'hapy' (1)" in " ".join(listed(CLEAN.replace("happy,10", "hapy,10")).notes)
    assert "alike" not in " ".join(listed(CLEAN.replace("happy,10", "unhappy,10")).notes)


def test_fractions_never_become_classes(listed):
    listing = listed("path;label\nclips/a.mp4;0,53\nclips/été 2.mp4;-1\n")
    found = [(item.label, item.extras["label"]) for item in listing.sources]
    assert found == [(None, "0.53"), (None, "-1.0")]


def test_a_sheet_as_a_newcomer_keeps_it(tmp_path):
    for name in ("day 1/a.mp4", "day 2/b.mp4", "day 2/forgotten.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "mine.csv").write_text("Video file,Emotion,Person,Notes\na.mp4,happy,Ann,dark\nB,sad,Bob,\n")
    for source in (tmp_path / "mine.csv", tmp_path):
        listing = list_sources(source)
        found = [(item.name, item.label, item.subject) for item in listing.sources]
        assert found == [("day 1/a.mp4", "happy", "Ann"), ("day 2/b.mp4", "sad", "Bob")]
        assert "day 2/forgotten.mp4" in listing.notes[-1]

    (tmp_path / "day 2/a.mp4").touch()
    with pytest.raises(InputError, match=r"row 2: a\.mp4 may be day 1/a\.mp4 or day 2/a\.mp4"):
        list_sources(tmp_path)
    (tmp_path / "mine.csv").write_text("path,label\nday 1/a.mp4,happy\nb.mp4,sad\n")
    with pytest.raises(InputError, match=r"there is no file b\.mp4"):
        list_sources(tmp_path)
