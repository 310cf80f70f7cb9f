"""`Predictor.stream` on 480p frames: its rate, its memory, and its agreement with prediction on the file.

The rate counts every thread's CPU time, so it is what one core keeps. Decoding is the camera's part.
"""

import itertools
import time
from pathlib import Path

import av
import psutil

from benchmarks.commands import real_videos
from benchmarks.table import Row
from training.predict import Predictor

SHORT, LONG = 300, 3000
_480P = "ravdess/01-01-07-02-02-01-01_1.mp4"


def measure(work: Path) -> list[Row]:
    predictor, clips = Predictor(), real_videos("ravdess/*.mp4", "crema-d/1*", "java-sed/*-01-0[14]_01.mp4")
    agreed = seen = 0
    for clip in clips:
        from_file = {face.frame: face.prediction for face in predictor.predict(clip)}
        for number, faces in enumerate(predictor.stream(_frames(clip))):
            agreed += number in from_file and from_file[number] in [face.prediction for face in faces]
        seen += len(from_file)

    frames = list(_frames(*real_videos(_480P)))
    answers = predictor.stream(itertools.cycle(frames + frames[::-1]))
    rows, memory = [], []
    for count in (SHORT, LONG):
        start = time.process_time()
        for _ in itertools.islice(answers, count):
            pass
        rate = count / (time.process_time() - start)
        rows.append(Row(f"`stream` at 480p, {count:,} frames", rate, "frames/CPU-s", must=30))
        memory.append(psutil.Process().memory_info().rss / 1e6)
    return [
        *rows,
        Row(
            f"`stream`: memory gained in {LONG:,} frames",
            memory[1] - memory[0],
            "MB",
            "",
            None,
            5,
            None,
            True,
        ),
        Row(
            f"`stream`: labels equal to the file's, on {len(clips)} clips", 100 * agreed / seen, "%", must=90
        ),
    ]


def _frames(clip):
    with av.open(str(clip)) as container:
        yield from (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))
