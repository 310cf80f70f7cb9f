"""MediaPipe Face Mesh in tracking mode, with PyAV, a similarity warp and JPEG. It needs its own environment.

`python -m benchmarks.mediapipe_peer OUTPUT FILE...` prints the CPU seconds spent after loading.
"""

import sys
import time
from pathlib import Path

import av
import cv2
import mediapipe
import numpy as np

SIZE = 224
POINTS = {33: (0.29, 0.39), 263: (0.71, 0.39), 1: (0.5, 0.58), 61: (0.38, 0.71), 291: (0.62, 0.71)}


def main(output, *files):
    cv2.setNumThreads(1)
    Path(output).mkdir(parents=True, exist_ok=True)
    template = np.float32(list(POINTS.values())) * SIZE
    mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=False, max_num_faces=1)
    mesh.process(np.zeros((360, 480, 3), np.uint8))
    start = time.process_time()
    for number, file in enumerate(files):
        reformatter = av.video.reformatter.VideoReformatter()
        with av.open(file) as video, open(f"{output}/{number}.mjpeg", "wb") as crops:
            video.streams.video[0].codec_context.thread_count = 1
            for frame in video.decode(video=0):
                rgb = np.ascontiguousarray(
                    reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                )
                rgb.flags.writeable = False  # MediaPipe then takes it without a copy.
                if found := mesh.process(rgb).multi_face_landmarks:
                    marks = found[0].landmark
                    points = np.float32(
                        [(marks[n].x * frame.width, marks[n].y * frame.height) for n in POINTS]
                    )
                    to_face, _ = cv2.estimateAffinePartial2D(points, template, method=cv2.LMEDS)
                    face = cv2.cvtColor(cv2.warpAffine(rgb, to_face, (SIZE, SIZE)), cv2.COLOR_RGB2BGR)
                    crops.write(cv2.imencode(".jpg", face, [cv2.IMWRITE_JPEG_QUALITY, 90])[1])
    print(time.process_time() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
