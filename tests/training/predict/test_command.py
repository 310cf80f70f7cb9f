import os
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image

from pipelines import synthetic
from schemas import storage
from training.predict import Predictor


def test_a_video_gives_a_row_for_each_face_in_each_frame(predict, video, two_people, monkeypatch):
    monkeypatch.chdir(video.parent)
    rows = predict(video.name)
    assert [(int(row["frame"]), int(row["track"])) for row in rows] == [
        (n, t) for n in range(20) for t in (0, 1)
    ]
    for row in rows:
        scores = {name[2:]: float(value) for name, value in row.items() if name.startswith("p_")}
        assert (row["source"], float(row["time"])) == ("'=two.mp4", int(row["frame"]) / 25)
        assert scores[row["prediction"]] == max(scores.values())
        assert sum(scores.values()) == pytest.approx(1, abs=1e-3)
        left, top, right, bottom = (float(row[edge]) for edge in ("left", "top", "right", "bottom"))
        assert left < 320 * two_people[int(row["track"])].x < right
        assert float(row["face_size"]) == pytest.approx(np.sqrt((right - left) * (bottom - top)), abs=0.3)
        assert 0.5 < float(row["confidence"]) <= 1
        assert all(abs(float(row[angle])) < 30 for angle in ("yaw", "pitch", "roll"))


def test_it_says_which_fold_it_takes(still_run, capsys):
    assert Predictor(still_run).weights == str(still_run / "fold-0/model.safetensors")
    assert "model of fold-0" in capsys.readouterr().err
    Predictor(still_run / "fold-0")
    assert not capsys.readouterr().err


def test_a_second_run_needs_no_torch_and_takes_accents_in_the_c_locale(
    build_stills, debug_run, photo, tmp_path
):
    accented = build_stills(lambda rows: [row | {"label": f"é{row['label']}"} for row in rows], folds=2)
    run = debug_run("msn", accented)
    Image.fromarray(photo).save(tmp_path / "café.png")
    Predictor(run).write(tmp_path / "café.png", tmp_path / "first.csv")
    code = (
        "import sys; from training.predict import main; main(sys.argv[1:]); assert 'torch' not in sys.modules"
    )
    arguments = [tmp_path / "café.png", "--checkpoint", run, "--output", tmp_path / "again.csv"]
    arguments += [
        "--summary",
        tmp_path / "s.csv",
        "--report",
        tmp_path / "r.html",
        "--video",
        tmp_path / "v.mp4",
    ]
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, env=os.environ | locale)
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "first.csv").read_bytes()
    assert "p_éhappiness" in (tmp_path / "again.csv").read_text("utf-8")


def test_bad_inputs_are_named_and_cost_only_themselves(predict, video, photo, tmp_path, capsys):
    folder = tmp_path / "inputs"
    folder.mkdir()
    (folder / "empty.mp4").touch()
    (folder / "cut.mp4").write_bytes(video.read_bytes()[:900])
    (folder / "text.jpg").write_text("not a picture")
    Image.fromarray(synthetic.render_frame([])).save(folder / "wall.png")
    Image.fromarray(photo).save(folder / "two.png")
    rows = predict(tmp_path / "gone.mp4", folder)
    assert [(row["source"], row["track"]) for row in rows] == [(f"{folder}/two.png", track) for track in "01"]
    said = capsys.readouterr().err
    assert all(
        name in said
        for name in ("gone.mp4", "empty.mp4: empty_file", "cut.mp4", "text.jpg", "wall.png: no_face")
    )
    assert predict(folder / "wall.png") == []


def test_the_annotated_video_has_every_frame_and_marks_the_faces(predict, video, two_people, tmp_path):
    Image.fromarray(synthetic.render_frame(two_people[:1], (200, 300))).save(tmp_path / "tall.png")
    rows = predict(video, tmp_path / "tall.png", "--video", tmp_path / "out.mp4")
    with av.open(str(tmp_path / "out.mp4")) as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    assert [time for time, _ in frames] == pytest.approx(np.arange(50) / 25)
    left, bottom = (round(2 * float(rows[0][name])) for name in ("left", "bottom"))
    marked, bare = (frames[number][1][bottom - 20, left].astype(int) for number in (0, 24))
    assert marked[2] - marked[0] > 90 > bare[2] - bare[0]


def test_everything_may_lie_on_another_store(still_run, video, tmp_path):
    root = f"memory://{tmp_path.name}"
    storage.write(f"{root}/in/a.mp4", video.read_bytes())
    storage.write(f"{root}/model.safetensors", (still_run / "fold-0/model.safetensors").read_bytes())
    for _ in range(2):
        counts = Predictor(f"{root}/model.safetensors").write(
            f"{root}/in", f"{root}/out.csv", f"{root}/out.mp4"
        )
    assert counts.total() == storage.read(f"{root}/out.csv").count(f"{root}/in/a.mp4".encode()) == 40
    assert storage.stat(f"{root}/out.mp4").size > 1000


def test_mistakes_get_a_message_and_leave_the_last_output_alone(predict, refusal, video, tmp_path):
    rows = predict(video)
    assert "None of the inputs" in refusal(predict, tmp_path / "gone.mp4")
    assert "must end in .mp4" in refusal(predict, video, "--video", tmp_path / "a.gif")
    assert "didn't write it" in refusal(predict, video, "--checkpoint", video)
    assert "no model at" in refusal(predict, video, "--checkpoint", tmp_path / "run")
    assert "from 0 up" in refusal(predict, video, "--min-face-size", "nan")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == len(rows) + 1
    assert [file.name for file in tmp_path.iterdir()] == ["out.csv"]
