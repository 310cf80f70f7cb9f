import hashlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines import build_dataset, synthetic
from pipelines.report.command import main
from pipelines.report.counts import take_census
from pipelines.report.duplicates import find_copies
from pipelines.report.quality_flags import find_flagged
from schemas import Settings
from schemas.index import INDEX
from schemas.manifest import StoredFile

SOUND = {
    "track": 0,
    "frames": 10,
    "fold": 0,
    "coverage": 1,
    "confidence": 1,
    "face_size": 100,
    "rival": False,
}


def index_of(*rows):
    named = [{"example": f"e{n}", "content_hash": f"h{n}", **SOUND, **row} for n, row in enumerate(rows)]
    return pa.Table.from_pylist(named, INDEX)


@pytest.fixture
def dataset(tmp_path):
    table = synthetic.write_videos(tmp_path / "videos", subjects=2, frames=4)
    return build_dataset(table, tmp_path / "data", workers=1, quiet=True)


@pytest.mark.parametrize(
    "sign",
    [
        {"confidence": 0.7},
        {"coverage": 0.5},
        {"bridged": 4},
        {"jump": 0.8},
        {"face_size": 20},
        {"turn": 0.9},
        {"rival": True},
    ],
    ids=lambda sign: next(iter(sign)),
)
def test_each_sign_alone_raises_a_doubt(sign):
    flagged = find_flagged(index_of({}, sign, {}), Settings(), 10)
    assert (list(flagged.reasons), len(flagged.reasons[1]), flagged.total) == ([1], 1, 1)


def test_the_worst_comes_first_and_an_example_only_once():
    index = index_of({"turn": 0.7}, {"example": "a", "turn": 0.8}, {"example": "a", "turn": 0.8, "jump": 2})
    assert list(find_flagged(index, Settings(), 10).reasons) == [2, 0]


def test_windows_and_classmates_are_not_copies():
    same = {"content_hash": "same"}
    index = index_of(same | {"example": "a"}, same | {"example": "a"}, same | {"track": 1})
    assert find_copies(index) == []


def test_copies_whose_labels_differ_come_first():
    first, second = {"content_hash": "1", "label": "a"}, {"content_hash": "2", "label": "a"}
    found = find_copies(index_of(first, first | {"fold": 1}, second, second | {"label": "b"}))
    assert [(same.rows, same.labels_differ, same.parts_differ) for same in found] == [
        ([2, 3], True, False),
        ([0, 1], False, True),
    ]


def test_a_pair_counts_once_for_its_class_and_once_for_each_person():
    pair = {"example": "a", "label": "x"}
    census = take_census(index_of(pair | {"subject": "1"}, pair | {"subject": "2"}, {"fold": 1}))
    assert census.parts == {"fold 0": {"x": 1}, "fold 1": {"(no label)": 1}}
    assert [(subject.name, subject.classes) for subject in census.subjects] == [
        ("1", {"x": 1}),
        ("2", {"x": 1}),
    ]


def test_the_page_of_100_000_doubtful_samples_stays_small(dataset, tmp_path):
    numbers = np.arange(100_000)
    index = dataset.index.take(numbers % len(dataset))
    columns = {
        "example": numbers,
        "subject": numbers // 4,
        "content_hash": numbers // 2,
        "fold": numbers // 4,
    }
    for name, values in (columns | {"label": numbers % 1000, "jump": numbers}).items():
        position = index.schema.get_field_index(name)
        index = index.set_column(position, name, pa.array(values).cast(INDEX.field(name).type))
    file = tmp_path / "data" / "large.parquet"
    pq.write_table(index, file)
    stored = StoredFile(file.name, file.stat().st_size, hashlib.sha256(file.read_bytes()).hexdigest())
    file.with_name("dataset.json").write_bytes(replace(dataset.manifest, index=stored).to_bytes())

    main([dataset.url, "--output", str(tmp_path / "report.html")])
    page = (tmp_path / "report.html").read_text()
    assert "of 25,000 subjects" in page
    assert len(page) < 5_000_000


def test_the_output_cannot_overwrite_a_table(tmp_path, capsys):
    (tmp_path / "labels.csv").write_text("path")
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path), "--output", str(tmp_path / "labels.csv")])
    assert ".html" in capsys.readouterr().err
    assert (tmp_path / "labels.csv").read_text() == "path"
