"""Prediction as a user would write it: the stock script's faces, in batches, through the model in torch.

`python -m benchmarks.prediction_stock WEIGHTS VIDEO FRAMES` prints the CPU-seconds that the frames took.
"""

import itertools
import sys
import time

import cv2
import numpy as np
import torch

from benchmarks.stock import Stock
from training import Machine, load_model

_BATCH = 32


def main(weights, video, frames):
    model = load_model(weights, Machine(device="cpu", precision="fp32"))
    side = model.settings.size
    faces = itertools.takewhile(lambda face: face[0] < int(frames), Stock(every_face=True).faces(video))
    next(faces)  # Loading is left out, as the run is too short to spread it over.
    start, predictions = time.process_time(), []
    while batch := list(itertools.islice(faces, _BATCH)):
        chips = [cv2.resize(chip, (side, side), interpolation=cv2.INTER_AREA) for _, _, chip in batch]
        if model.recipe.channels == 1:
            chips = [cv2.cvtColor(chip, cv2.COLOR_RGB2GRAY)[..., None] for chip in chips]
        pixels = torch.from_numpy(np.array(chips)[:, None])
        predictions += model.predict(
            {"faces": pixels, "masks": torch.full_like(pixels[..., :1], 255)}
        ).tolist()
    print(time.process_time() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
