"""One-face extraction on large frames, beside decoding alone."""

import time

import av
import cv2

from benchmarks.commands import cpu_seconds_a_copy, real_videos
from benchmarks.extraction import count_frames
from benchmarks.table import Row
from pipelines.media.video import read_video


def measure(work):
    hd = real_videos("ravdess/sample_*")
    usual, light = ([_enlarged(hd[1], work / f"{preset}.mp4", preset)] for preset in ("medium", "ultrafast"))
    return [
        _beside_decoding("Extraction at 720p", hd, 30, work / "720p"),
        _beside_decoding("Extraction at 1080p, x264's default preset", usual, 50, work / "usual"),
        _beside_decoding("Extraction at 1080p, x264's ultrafast preset", light, 50, work / "light"),
    ]


def _enlarged(clip, path, preset):
    """The one real 1080p clip is a crowd, so a 720p portrait is enlarged."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": preset, "crf": "18"}, width=1920, height=1080)
        for frame in read_video(str(clip)):
            picture = cv2.resize(frame.rgb(), (1920, 1080), interpolation=cv2.INTER_CUBIC)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


def _beside_decoding(name, paths, times, work):
    start = time.process_time()
    frames = count_frames(paths * 3) / 3
    decoding = (time.process_time() - start) / 3
    ours = cpu_seconds_a_copy(paths, times, work, "--size", 224)
    return Row(
        name, 1000 * ours / frames, "CPU-ms/frame", "decoding alone", 1000 * decoding / frames, 2, 1.5, True
    )
