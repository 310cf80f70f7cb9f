import csv
import json
import shutil

import pytest

from pipelines import synthetic
from schemas import open_dataset


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def names(tmp_path):
    def write(*lines):
        (tmp_path / "names.txt").write_text("\n".join(lines) + "\n")
        return tmp_path / "names.txt"

    return write


@pytest.fixture
def room(command, tmp_path, out):
    """A classroom whose three tracks are named, from the left, Al, Bo and Cy."""
    synthetic.write_classrooms(tmp_path / "school", rooms=1, students=3, frames=12).unlink()
    command(tmp_path / "school/room00", "--profile", "classroom")
    header, *rows = csv.reader((out / "tracks.csv").read_text().splitlines())
    for row, name in zip(rows, ("Al", "Bo", "Cy"), strict=True):
        row[header.index("subject")], row[header.index("label")] = name, "focused"
    (out / "tracks.csv").write_text("".join(";".join(row) + "\n" for row in (header, *rows)))
    command(out / "tracks.csv", "--profile", "classroom")
    return tmp_path / "school/room00"


def seats(out):
    return sorted(int(x // 110) for x in open_dataset(out).index["x"].to_pylist())


def stored_bytes(out):
    return b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())


def test_a_person_who_withdrew_is_erased_for_good_and_can_be_restored(command, table, out, names):
    command(table, "--folds", 2)
    before = open_dataset(out)
    faces = [sample.members["faces.jpg"] for sample in before if sample.subject == "s02"]
    assert "nothing was erased" in command(table, "--exclude", names("s20"), code=2)
    assert "Decoded:  nothing" in command(table, "--folds", 2, "--exclude", names("S02"))
    assert len(faces) == 2 and not any(face in stored_bytes(out) for face in faces)
    assert len(set(open_dataset(out).index["descriptor"].to_pylist())) == 6

    table.write_text(table.read_text().replace(",s02", ",renamed"))
    assert "2 excluded" in command(table, "--folds", 2)
    assert len(open_dataset(out)) == 6
    assert "of 2 files" in command(table, "--folds", 2, "--restore", names("s02"))
    assert (len(open_dataset(out)), open_dataset(out).manifest.erasures) == (8, ())


@pytest.mark.parametrize("way", ["folder", "parent", "moved table", "second table", "moved media", "lost"])
def test_an_erased_subject_stays_out_by_any_way_in(command, table, out, names, tmp_path, way):
    command(table, "--exclude", names("s02"))
    unnamed = "".join(f"{line.split(',')[0]}\n" for line in table.read_text().splitlines())
    sources = [table.parent, "--layout", "folder"]
    if way == "parent":
        sources = [tmp_path, "--pattern", "videos/*/{label}/*"]
    elif way in ("moved table", "second table"):
        (tmp_path / "other.csv").write_text(unnamed.replace("\ns0", "\nvideos/s0"))
        sources = [tmp_path / "other.csv", *(["--source", table] if way == "second table" else [])]
    elif way == "moved media":
        moved = table.parent.rename(tmp_path / "elsewhere")
        (moved / "s02").rename(moved / "someone")
        sources = [moved, "--layout", "folder"]
    elif way == "lost":
        (out / "dataset.json").unlink()
        table.write_text(unnamed)
        sources = [table]
    command(*sources)
    found = [sample.source for sample in open_dataset(out)]
    assert len(found) >= 6 and not any("s02" in name or "someone" in name for name in found)


def test_excluding_a_copy_spares_its_twin(command, table, out, names):
    shutil.copy(table.parent / "s00/sadness/0.mp4", table.parent / "twin.mp4")
    table.write_text(table.read_text() + "twin.mp4,sadness,s00\n")
    command(table, "--exclude", names("twin.mp4"))
    command(table)
    assert len(open_dataset(out)) == 8


def test_an_erased_student_stays_out_and_costs_no_more_decoding(command, room, out, names, tmp_path):
    (face,) = [sample.members["faces.jpg"] for sample in open_dataset(out) if sample.subject == "Bo"]
    assert "Decoded:  nothing" in command(
        out / "tracks.csv", "--profile", "classroom", "--exclude", names("bo")
    )
    (out / "tracks.csv").unlink()
    for source in (room, room.parent):
        assert "Decoded:  nothing" in command(source, "--profile", "classroom")
        assert seats(out) == [0, 2]

    # Another range is decoded anew. The guard stops the build, so that what it wrote can be looked at.
    (tmp_path / "again.csv").write_text(f"path,start,end\n{room}/0.mp4,0,\n{room}/0.mp4,90,\n")
    command(tmp_path / "again.csv", "--profile", "classroom", code=2)
    assert list(out.glob("work/*.part")) and face not in stored_bytes(out)

    assert "of 1 files" in command(room, "--profile", "classroom", "--restore", names("Bo"))
    assert seats(out) == [0, 1, 2]


def test_an_erased_student_is_known_by_place_when_the_numbers_change(command, room, out, names):
    command(out / "tracks.csv", "--profile", "classroom", "--exclude", names("Al"))
    (out / "tracks.csv").unlink()
    manifest = json.loads((out / "dataset.json").read_text())
    for erasure in manifest["erasures"]:
        erasure["track"] = 7  # As if an earlier tracker had counted otherwise.
    manifest["excluded"] = ["Al"]
    (out / "dataset.json").write_text(json.dumps(manifest))
    command(room, "--profile", "classroom", "--size", 112, "--replace")
    assert seats(out) == [1, 2]


def test_the_main_face_is_not_taken_from_a_recording_with_an_erased_student(command, room, out, names):
    command(out / "tracks.csv", "--profile", "classroom", "--exclude", names("Bo"))
    assert "Every source is excluded" in command(room, "--replace", code=2)


def test_the_folder_keeps_the_labels_and_a_new_recording_gains_rows(command, room, out, tmp_path):
    typed = (out / "tracks.csv").read_text()
    synthetic.write_classrooms(tmp_path / "more", rooms=1, students=2, frames=12, seed=1)
    shutil.copy(tmp_path / "more/room00/0.mp4", room / "1.mp4")
    assert "of 1 files" in command(room, "--profile", "classroom")
    found = sorted((s.source, s.track, s.subject, s.label) for s in open_dataset(out))
    assert [row[2:] for row in found] == [*((n, "focused") for n in ("Al", "Bo", "Cy")), *[(None, None)] * 2]
    merged = (out / "tracks.csv").read_text()
    assert merged.startswith(typed)
    added = [line.split(";") for line in merged.removeprefix(typed).splitlines()]
    assert [(row[0][-5:], row[1], row[4], row[5]) for row in added] == [
        ("1.mp4", n, "0.0", "0.44") for n in "01"
    ]
    assert "Decoded:  nothing" in command(room, "--profile", "classroom")
    assert (out / "tracks.csv").read_text() == merged
