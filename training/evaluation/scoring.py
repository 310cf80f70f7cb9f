"""Scoring a trained model on a fold's test set, and saving the predictions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from training.data.corpus import Corpus, ExampleTable, Indices
from training.data.fold import Fold
from training.data.order import ordered_groups
from training.engine.inference import Probabilities
from training.engine.loop import RunContext
from training.engine.trained import TrainedModel
from training.evaluation.protocols import match_classes, shared_classes
from training.results.records import FoldRecord, Predictions

_ATTENTION_EXAMPLES = 24


def finish_fold(context: RunContext, model: TrainedModel, fold: Fold) -> None:
    """`context` holds the data set that is tested on."""
    corpus, ranks, scorer = context.corpus, context.ranks, model.scorer
    if len(fold.test):
        share = list(scorer.share(corpus, context.feed, fold.test, ranks))
        probabilities = scorer.collect(corpus, fold.test, share, ranks)
        predictions = matched_predictions(corpus, fold, model.classes, probabilities)
        ranks.by_leader(lambda: context.folder.write_predictions(fold.name, predictions))
        ranks.by_leader(lambda: _save_attention(context, model, fold))
    record = replace(fold_record(fold), history=model.history, device=str(scorer.device))
    ranks.by_leader(lambda: context.folder.finish(record))


def fold_record(fold: Fold) -> FoldRecord:
    counts = len(fold.train), fold.copies_left_out
    return FoldRecord(fold.name, fold.number, *counts, fold.subject_independent, overlap=fold.overlap)


def matched_predictions(
    tested: ExampleTable, fold: Fold, classes: Sequence[str], probabilities: Probabilities
) -> Predictions:
    """The model chooses among the shared classes only."""
    examples, test = tested.examples, fold.test
    labels = tested.answers[test]
    if tested.classes != tuple(classes):
        shared = shared_classes(tested, tuple(classes))
        labels = np.searchsorted(shared, match_classes(tested.classes, tuple(classes))[labels])
        probabilities = probabilities[:, shared] + np.finfo(np.float32).tiny
        probabilities /= probabilities.sum(1, keepdims=True)
    return Predictions(
        examples=examples.names[test].tolist(),
        subjects=examples.subjects[test].tolist(),
        groups=examples.groups[test].tolist(),
        labels=labels,
        copied=fold.copied,
        probabilities=probabilities,
        sources=examples.texts("source")[test].tolist(),
        starts=examples.texts("start")[test].tolist(),
        ends=examples.texts("end")[test].tolist(),
    )


def _save_attention(context: RunContext, model: TrainedModel, fold: Fold) -> None:
    corpus = context.corpus
    examples = _of_every_class(corpus, fold.test)
    groups = ordered_groups(
        corpus.items, np.searchsorted(corpus.items.owners, examples), model.recipe.batch_size
    )
    found = []
    for _, batch in context.feed.batches(groups):
        found.append(model.scorer.attention(batch, context.feed.past_trunk))
        if not found[-1]:
            return
    arrays = {name: np.concatenate([batch[name] for batch in found]) for name in found[0]}
    if "patches" in arrays:
        arrays["patches"] = arrays["patches"].mean(1)
    context.folder.write_attention(
        fold.name, arrays | {"examples": corpus.examples.names[examples].astype(str)}
    )


def _of_every_class(corpus: Corpus, test: Indices) -> Indices:
    labels = corpus.examples.labels[test]
    each = max(_ATTENTION_EXAMPLES // len(np.unique(labels)), 1)
    return np.sort(np.concatenate([test[labels == label][:each] for label in np.unique(labels)]))
