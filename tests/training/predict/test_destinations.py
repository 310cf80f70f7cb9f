import os
import shutil

import av
import pytest

from schemas.errors import InputError


@pytest.fixture
def study(video, tmp_path):
    (tmp_path / "vid/s00").mkdir(parents=True)
    shutil.copy(video, tmp_path / "vid/s00/0.mp4")
    (tmp_path / "vid/labels.csv").write_text("path,label\ns00/0.mp4,happy\n")
    (tmp_path / "vid/notes.html").write_text("<p>Mine</p>")
    (tmp_path / "linked").symlink_to(tmp_path / "vid")
    (tmp_path / "soft.mp4").symlink_to(tmp_path / "vid/s00/0.mp4")
    os.link(tmp_path / "vid/labels.csv", tmp_path / "hard.csv")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("given", ["vid", "vid/labels.csv", "linked/s00/0.mp4"])
@pytest.mark.parametrize(
    ("option", "name"),
    [
        *(("video", name) for name in ("vid/s00/0.mp4", "linked/s00/../s00/0.mp4", "soft.mp4")),
        *((option, name) for option in ("output", "summary") for name in ("vid/labels.csv", "hard.csv")),
        ("report", "vid/notes.html"),
    ],
)
def test_no_file_of_the_users_is_overwritten(predictor, study, given, option, name):
    before = contents(study)
    with pytest.raises(InputError, match=f"Give --{option} another name"):
        predictor.write(study / given, **{option: study / name})
    assert contents(study) == before


def test_its_own_files_are_replaced_even_inside_an_input_folder(predictor, study):
    names = {"output": "o.csv", "summary": "s.csv", "report": "r.html", "video": "v.mp4"}
    files = {option: study / "vid" / name for option, name in names.items()}
    files["output"].write_text(
        "source,frame,time,track,left,top,right,bottom,prediction,p_sad\n"
    )  # Format 1's.
    assert [predictor.write(study / "linked", **files).total() for _ in range(2)] == [40, 40]

    with pytest.raises(InputError, match="is an input"):
        predictor.write(study / "linked/v.mp4", video=files["video"])
    with pytest.raises(InputError, match="didn't write it"):
        predictor.write(study / "soft.mp4", files["summary"])
    with pytest.raises(InputError, match="are one file"):
        predictor.write(study / "soft.mp4", study / "vid/new.csv", summary=study / "linked/new.csv")


def test_files_that_the_user_has_worked_on_are_kept(predictor, video, tmp_path):
    predictor.write(video, tmp_path / "o.csv", tmp_path / "v.mp4")
    lines = (tmp_path / "o.csv").read_text().splitlines()
    (tmp_path / "o.csv").write_text("\n".join(f"{line},checked" for line in lines))
    with av.open(tmp_path / "v.mp4") as ours, av.open(tmp_path / "cut.mp4", "w") as edited:
        edited.metadata.update(ours.metadata)
        stream = edited.add_stream_from_template(ours.streams.video[0])
        packet = next(ours.demux())
        packet.stream = stream
        edited.mux(packet)
    for files in ({"output": tmp_path / "o.csv"}, {"video": tmp_path / "cut.mp4"}):
        with pytest.raises(InputError, match="didn't write it"):
            predictor.write(video, **files)
