"""The score of predictions that a loop of your own has made."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from schemas import storage
from schemas.dataset import open_dataset
from schemas.errors import InputError
from training.config.recipe import Recipe
from training.config.targets import Kind, Targets
from training.data.columns import with_targets
from training.data.corpus import example_table
from training.engine.inference import Probabilities
from training.evaluation.protocols import Splitter, require_learnable
from training.evaluation.record import describe_run
from training.evaluation.scoring import fold_record, matched_predictions
from training.results.summary import Results, summarize


def score(
    data: storage.Location,
    predictions: Mapping[str, str | ArrayLike],
    *,
    target: str | Sequence[str] = (),
    target_kind: Kind | None = None,
) -> Results:
    """Score a class name, or a probability for each class, by example name, under the data set's protocol.

    A fold is scored whole or not at all, and the result is partial while any is missing.
    """
    table = with_targets(example_table(open_dataset(data)), target, target_kind)
    require_learnable(table, Recipe())
    if unknown := predictions.keys() - set(table.examples.names):
        raise InputError(f"{table.url} has no example {min(map(str, unknown))!r}. Use the index's `example`.")
    # What the model learnt from is unknown here, so the score without copies is given as well.
    splitter = Splitter(table, Recipe(), as_published=True)
    finished = []
    for fold in map(splitter.fold, splitter.choose(None)):
        names = table.examples.names[fold.test]
        missing = [name for name in names if name not in predictions]
        if len(missing) == len(names):
            continue
        if missing:
            raise InputError(
                f"{fold.name} lacks {len(missing)} predictions, such as {missing[0]!r}. Give all."
            )
        rows = np.stack([_outputs(predictions[name], table.targets) for name in names])
        finished.append((fold_record(fold), matched_predictions(table, fold, table.classes, rows)))
    if not finished:
        raise InputError(f"No prediction is for a test example of {table.url}. Predict on part='test'.")
    return summarize(describe_run("own", table, None, table.targets, list(splitter.folds())), finished)


def _outputs(prediction: str | ArrayLike, targets: Targets) -> Probabilities:
    names = ", ".join(targets.names)
    if isinstance(prediction, str):
        row = np.array([name == prediction and targets.exclusive for name in targets.names], np.float32)
    else:
        row = np.atleast_1d(np.asarray(prediction, np.float32))
    chooses = row.any() or not (targets.exclusive or isinstance(prediction, str))
    if row.shape != (len(targets.names),) or not chooses or not np.isfinite(row).all():
        wanted = (
            f"one of {names}, or a number for each" if targets.exclusive else f"a number for each of {names}"
        )
        raise InputError(f"Can't score {prediction!r}. Give {wanted}.")
    if targets.kind == "binary" and not 0 <= row.min() <= row.max() <= 1:
        raise InputError(f"Can't score {prediction!r}. Give probabilities from 0 to 1, not logits.")
    return row
