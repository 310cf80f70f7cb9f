"""Writes format-1.tar.xz. Run it from a checkout of ac5c5e0: `PYTHONPATH=. python THIS_FILE ARCHIVE`.

Everything is made under /tmp/faceshards, since the files record where their sources were.
"""

import json
import os
import shutil
import sys
import tarfile

from pipelines import build_dataset, synthetic
from training import run
from training.predict import Predictor

ROOT = "/tmp/faceshards"
OPTIONS = {"still": {"cropped": True}, "micro": {"frames": 2}}
RUNS = {
    "still": ["--model", "test_efficientnet", "--recipe", "debug", "--set", "half_weights=true"],
    "clip": ["--model", "clip_lstm", "--recipe", "debug", "--set", "width=8", "--set", "half_weights=true"],
    "pair": ["--model", "interaction_knn"],
}


def main(archive):
    os.mkdir(ROOT)
    os.chdir(ROOT)
    two = ("happiness", "sadness")
    tables = {
        "clip": synthetic.write_videos("media/clip", 3, two, frames=6, size=(160, 120)),
        "still": synthetic.write_stills("media/still", 3, two, cropped=True),
        "micro": synthetic.write_micro("media/micro", 2, frames=7, size=(128, 96)),
        "pair": synthetic.write_pairs("media/pair", couples=2, slices=2, fps=2, size=(256, 144)),
        "classroom": synthetic.write_classrooms("media/classroom", rooms=2, frames=6),
    }
    for profile, table in tables.items():
        build_dataset(
            table, f"data/{profile}", profile=profile, size=48, workers=1, **OPTIONS.get(profile, {})
        )
    with open("withdrawn.txt", "w") as file:
        file.write("s02\n")
    build_dataset(tables["clip"], "data/excluded", size=48, exclude="withdrawn.txt", workers=1)
    answers = {}
    for profile, options in RUNS.items():
        folds = ["--fold", "0"] * (profile != "pair")
        run.main([*options, *folds, "--data", f"data/{profile}", "--output", f"runs/{profile}"])
        faces = Predictor(f"runs/{profile}", cropped=profile == "still").predict(tables[profile])
        answers[profile] = [[face.source, face.time, face.probabilities] for face in faces]
    with open("predictions.json", "w") as file:
        json.dump(answers, file)
    with tarfile.open(archive, "w:xz") as tar:
        for name in sorted(os.listdir()):
            tar.add(name, filter=lambda member: member.replace(uname="", gname="", deep=False))
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
