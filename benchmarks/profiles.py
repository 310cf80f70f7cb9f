"""Each profile through the whole command, and start-up."""

import itertools

from PIL import Image

from benchmarks.commands import build, real_videos, repeated, timed, unpacked_fer2013
from benchmarks.extraction import ONE_FACE, RATE
from benchmarks.footage import count_frames
from benchmarks.table import Row
from pipelines.media.video import read_video

COMMANDS = ("pipelines.run", "pipelines.verify", "pipelines.report", "training.run", "training.predict")


def measure(work):
    short = real_videos("crema-d/1001_DFA_HAP*")[0]
    videos = {
        "clip": (real_videos(*ONE_FACE), 5),
        "pair": (real_videos("intel/*female-and-male.gif"), 60),
        "classroom": (real_videos("intel/classroom.gif"), 60),
    }
    one_clip = min(build(short, work / "out").seconds for _ in range(3))
    slowest_help = max(min(timed(name, "--help").seconds for _ in range(3)) for name in COMMANDS)
    rows = [
        Row("`--help`, slowest command", slowest_help, "s", must=0.5, lower_is_better=True),
        Row("A build of one short clip, warm", one_clip, "s", must=5, goal=3, lower_is_better=True),
    ]
    for profile, (paths, times) in videos.items():
        cost = build(repeated(paths, times, work / profile), work / "out", "--profile", profile)
        rows.append(Row(f"Profile `{profile}`", count_frames(paths) * times / cost.cpu_seconds, RATE))
    return [*rows, _micro(short, work), _fer2013(work)]


def _micro(clip, work):
    frames, times = 50, 60
    (work / "frames").mkdir()
    for frame in itertools.islice(read_video(str(clip)), frames):
        Image.fromarray(frame.rgb()).save(work / "frames" / f"img{frame.number + 1}.jpg", quality=90)
    cost = build(repeated([work / "frames"], times, work / "micro"), work / "out", "--profile", "micro")
    return Row("Profile `micro`, folders of 50 frames", frames * times / cost.cpu_seconds, RATE)


def _fer2013(work):
    seconds = build(unpacked_fer2013(work), work / "out").seconds
    return Row("Profile `still`, all of FER2013", seconds, "s", must=60, lower_is_better=True)
