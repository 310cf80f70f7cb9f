"""Per-person calibration: a model reads how a face differs from that person's own mean."""

from pathlib import Path

import numpy as np

from schemas.errors import InputError
from training.data.order import ordered_groups
from training.engine.inference import Scorer
from training.engine.loop import RunContext

FEWEST_EXAMPLES = 3


def calibrate(context: RunContext, scorer: Scorer, scratch: Path) -> None:
    """Load the trunk's output for the whole data set, less each person's mean. No label is read."""
    corpus = context.corpus
    subjects, faces = corpus.examples.subjects, corpus.examples.texts("person")
    names = [
        f"subject {one}" if one else face and f"face {face}"
        for one, face in zip(subjects, faces, strict=True)
    ]
    if not all(names):
        raise InputError(
            f"Calibration needs to know whose each example is. Give {corpus.url} a subject column."
        )
    distinct, people, counts = np.unique(names, return_inverse=True, return_counts=True)
    if counts.min() < FEWEST_EXAMPLES:
        raise InputError(
            f"Calibration needs {FEWEST_EXAMPLES} examples or more of each person, and "
            f"{distinct[counts.argmin()]} has {counts.min()}. Add video of them, labelled or not, or use the "
            "default recipe."
        )
    items = np.arange(len(corpus.items.owners))
    context.feed.preload(ordered_groups(corpus.items, items, scorer.recipe.batch_size), scratch, scorer.trunk)
    if not context.feed.past_trunk:
        raise InputError(
            f"The features of {corpus.url} don't fit in memory or in {scratch.parent}. Make room."
        )
    context.feed.subtract_means(people[corpus.items.owners])
