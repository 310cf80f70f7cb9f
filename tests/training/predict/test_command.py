import csv
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image

import training
from pipelines import synthetic
from schemas import storage
from training.predict import Predictor, main

QUIET = training.Machine(quiet=True, precision="fp32")
TWO = [synthetic.Pose(0, "happiness", x=0.25, scale=0.4), synthetic.Pose(1, "sadness", x=0.75, scale=0.4)]


@pytest.fixture(scope="module", autouse=True)
def own_exports(tmp_path_factory):
    """Keeps these models' exports out of the user's cache, while the face models are still found there."""
    from pipelines.faces.cache import converted

    cache = tmp_path_factory.mktemp("cache")
    faces = converted(None).parent
    (cache / faces.name).symlink_to(faces)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACESHARDS_CACHE", str(cache))
        yield cache


def debug_run(model, dataset, output, **overrides):
    training.train(model, dataset.url, output, recipe="debug", overrides=overrides, fold=0, machine=QUIET)
    return output


@pytest.fixture(scope="module")
def still_run(still_set, tmp_path_factory):
    return debug_run("msfsn", still_set, tmp_path_factory.mktemp("msfsn"), test_flip=True)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Two people for 20 frames, then nobody for 5."""
    frames = [synthetic.render_frame(TWO, (320, 180))] * 20 + [synthetic.render_frame([], (320, 180), 5)] * 5
    return synthetic.write_video(tmp_path_factory.mktemp("video") / "=two.mp4", frames)


@pytest.fixture
def predict(tmp_path):
    def run(*arguments):
        main([*map(str, arguments), "--output", str(tmp_path / "out.csv")])
        return list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))

    return run


def chances(faces):
    return np.array([list(face.probabilities.values()) for face in faces])


def test_a_video_gives_a_row_for_each_face_in_each_frame(predict, still_run, video, monkeypatch):
    monkeypatch.chdir(video.parent)
    rows = predict(video.name, "--checkpoint", still_run)
    assert [(int(row["frame"]), int(row["track"])) for row in rows] == [
        (n, t) for n in range(20) for t in (0, 1)
    ]
    for row in rows:
        scores = {name[2:]: float(value) for name, value in row.items() if name.startswith("p_")}
        assert (row["source"], float(row["time"])) == ("'=two.mp4", int(row["frame"]) / 25)
        assert scores[row["prediction"]] == max(scores.values())
        assert sum(scores.values()) == pytest.approx(1, abs=1e-3)
        assert float(row["left"]) < 320 * TWO[int(row["track"])].x < float(row["right"])


@pytest.mark.parametrize(
    ("model", "settings", "exported"),
    [("msfsn", {}, True), ("resnet18", {"standardize": True}, True), ("msn", {"test_zoom": 0.1}, False)],
)
def test_crops_get_the_probabilities_that_training_gave_them(
    model, settings, exported, still_set, crops_table, tmp_path, own_exports
):
    run = debug_run(model, still_set, tmp_path / "run", test_flip=True, **settings)
    exports = len(list(own_exports.glob("stills-*/*")))
    faces = {face.source: face for face in Predictor(run, cropped=True, machine=QUIET).predict(crops_table)}
    assert len(list(own_exports.glob("stills-*/*"))) == exports + exported
    paths = dict(zip(*(still_set.index[name].to_pylist() for name in ("example", "source")), strict=True))
    scored = list(csv.DictReader((run / "predictions.csv").read_text().splitlines()))
    expected = [[float(row[f"p_{name}"]) for name in still_set.classes] for row in scored]
    assert chances(faces[paths[row["example"]]] for row in scored) == pytest.approx(
        np.array(expected), abs=2e-3
    )


def test_the_quick_path_for_videos_stays_close_to_the_exact_one(still_run, tmp_path):
    clip = synthetic.write_video(tmp_path / "clip.mp4", synthetic.render_clip(frames=9))
    quick, exact = (chances(Predictor(still_run, exact=exact).predict(clip)) for exact in (False, True))
    assert 0 < np.abs(quick - exact).max() < 0.02


def test_a_second_run_imports_no_torch(predict, still_run, video, tmp_path):
    first = predict(video, "--checkpoint", still_run)
    code = (
        "import sys; from training.predict import main; main(sys.argv[1:]); assert 'torch' not in sys.modules"
    )
    arguments = [video, "--checkpoint", still_run, "--output", tmp_path / "again.csv"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)
    assert list(csv.DictReader((tmp_path / "again.csv").read_text().splitlines())) == first


def test_bad_inputs_are_named_and_cost_only_themselves(predict, still_run, video, tmp_path, capsys):
    folder = tmp_path / "inputs"
    folder.mkdir()
    (folder / "empty.mp4").touch()
    (folder / "cut.mp4").write_bytes(video.read_bytes()[:900])
    (folder / "text.jpg").write_text("not a picture")
    Image.fromarray(synthetic.render_frame([])).save(folder / "wall.png")
    Image.fromarray(synthetic.render_frame(TWO, (320, 180))).save(folder / "two.png")
    rows = predict(tmp_path / "gone.mp4", folder, "--checkpoint", still_run)
    assert [(row["source"], row["track"]) for row in rows] == [(f"{folder}/two.png", track) for track in "01"]
    said = capsys.readouterr().err
    assert all(
        name in said
        for name in ("gone.mp4", "empty.mp4: empty_file", "cut.mp4", "text.jpg", "wall.png: no_face")
    )
    assert predict(folder / "wall.png", "--checkpoint", still_run) == []


def test_the_annotated_video_has_every_frame_and_marks_the_faces(predict, still_run, video, tmp_path):
    Image.fromarray(synthetic.render_frame(TWO[:1], (200, 300))).save(tmp_path / "tall.png")
    rows = predict(video, tmp_path / "tall.png", "--checkpoint", still_run, "--video", tmp_path / "out.mp4")
    with av.open(str(tmp_path / "out.mp4")) as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    assert [time for time, _ in frames] == pytest.approx(np.arange(50) / 25)
    left, bottom = (round(2 * float(rows[0][name])) for name in ("left", "bottom"))
    marked, bare = (frames[number][1][bottom - 20, left].astype(int) for number in (0, 24))
    assert marked[2] - marked[0] > 90 > bare[2] - bare[0]


def test_a_clip_model_judges_windows_and_the_ranges_of_a_table(clip_set, video, tmp_path):
    predictor = Predictor(debug_run("clip_transformer", clip_set, tmp_path / "run"))
    faces = list(predictor.predict(video))
    assert len(faces) == 40
    assert len({(face.track, *face.probabilities.values()) for face in faces}) == 2
    (tmp_path / "t.csv").write_text(f"path,onset,offset\n{video},2,5\n{video},90,99\n{video},10,11\n")
    assert [face.frame for face in predictor.predict(tmp_path / "t.csv")] == [2, 3, 4, 5, 10, 11]
    assert [failure.reason for failure in predictor.failures] == ["bad_range"]


def test_a_micro_model_takes_folders_of_frames(micro_set, predict, tmp_path):
    run = debug_run("acnn_bilstm", micro_set, tmp_path / "run", max_steps=1, batch_size=1)
    synthetic.write_micro(tmp_path / "frames", subjects=1, frames=6)
    clip = tmp_path / "frames/s00/positive"
    rows = predict(clip, "--checkpoint", run, "--video", tmp_path / "out.mp4")
    assert [(row["source"], int(row["frame"])) for row in rows] == [
        (f"{clip}/0", frame) for frame in range(6)
    ]


def test_a_classroom_model_judges_each_student(classroom_set, video, tmp_path):
    faces = list(Predictor(debug_run("classroom_attention", classroom_set, tmp_path / "run")).predict(video))
    assert {(face.track, tuple(face.probabilities)) for face in faces} == {
        (n, classroom_set.classes) for n in (0, 1)
    }


def test_everything_may_lie_on_another_store(still_run, video, tmp_path):
    root = f"memory://{tmp_path.name}"
    storage.write(f"{root}/in/a.mp4", video.read_bytes())
    storage.write(f"{root}/model.safetensors", (still_run / "fold-0/model.safetensors").read_bytes())
    counts = Predictor(f"{root}/model.safetensors").write(f"{root}/in", f"{root}/out.csv", f"{root}/out.mp4")
    assert counts.total() == storage.read(f"{root}/out.csv").count(f"{root}/in/a.mp4".encode()) == 40
    assert storage.stat(f"{root}/out.mp4").size > 1000


def test_mistakes_get_a_message_and_leave_files_alone(predict, refusal, still_run, video, tmp_path):
    (tmp_path / "out.csv").write_text("kept")
    assert "None of the inputs" in refusal(predict, tmp_path / "gone.mp4", "--checkpoint", still_run)
    assert "would be overwritten" in refusal(predict, video, "--checkpoint", still_run, "--video", video)
    assert "must end in .mp4" in refusal(
        predict, video, "--checkpoint", still_run, "--video", tmp_path / "a.gif"
    )
    assert "didn't write it" in refusal(predict, video, "--checkpoint", video)
    assert "no model at" in refusal(predict, video, "--checkpoint", tmp_path / "run")
    assert (tmp_path / "out.csv").read_text() == "kept"
