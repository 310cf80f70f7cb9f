"""Scoring a trained model on a part's test set, and keeping what came of it."""

from collections.abc import Sequence

import numpy as np

from training.data.corpus import Corpus, ExampleTable, Indices
from training.data.order import ordered_blocks
from training.data.part import Part
from training.engine.inference import Probabilities
from training.engine.loop import RunContext
from training.engine.trained import TrainedModel
from training.evaluation.protocols import match_classes, shared_classes
from training.results.folder import PartRecord, Predictions

_ATTENTION_EXAMPLES = 24


def finish_part(context: RunContext, model: TrainedModel, part: Part) -> None:
    """`context` holds the data set that is tested on."""
    corpus, ranks, scorer = context.corpus, context.ranks, model.scorer
    if len(part.test):
        share = list(scorer.share(corpus, context.feed, part.test, ranks))
        probabilities = scorer.collect(corpus, part.test, share, ranks)
        predictions = matched_predictions(corpus, part, model.classes, probabilities)
        ranks.by_leader(lambda: context.folder.write_predictions(part.name, predictions))
        ranks.by_leader(lambda: _save_attention(context, model, part))
    counts = (len(part.train), part.copies_left_out, part.subject_independent)
    record = PartRecord(part.name, part.fold, *counts, model.history, str(scorer.device))
    ranks.by_leader(lambda: context.folder.finish(record))


def matched_predictions(
    tested: ExampleTable, part: Part, classes: Sequence[str], probabilities: Probabilities
) -> Predictions:
    """The model chooses among the shared classes only."""
    examples, test = tested.examples, part.test
    labels = examples.labels[test]
    if tested.classes != tuple(classes):
        shared = shared_classes(tested, tuple(classes))
        labels = np.searchsorted(shared, match_classes(tested.classes, tuple(classes))[labels])
        probabilities = probabilities[:, shared] + np.finfo(np.float32).tiny
        probabilities /= probabilities.sum(1, keepdims=True)
    columns = (column[test].tolist() for column in (examples.names, examples.subjects, examples.groups))
    return Predictions(next(columns), next(columns), next(columns), labels, part.copied, probabilities)


def _save_attention(context: RunContext, model: TrainedModel, part: Part) -> None:
    corpus = context.corpus
    examples = _of_every_class(corpus, part.test)
    blocks = ordered_blocks(
        corpus.items, np.searchsorted(corpus.items.owners, examples), model.recipe.batch_size
    )
    found = []
    for _, batch in context.feed.batches(blocks):
        found.append(model.scorer.attention(batch, context.feed.past_trunk))
        if not found[-1]:
            return
    arrays = {name: np.concatenate([batch[name] for batch in found]) for name in found[0]}
    if "patches" in arrays:
        arrays["patches"] = arrays["patches"].mean(1)
    context.folder.write_attention(
        part.name, arrays | {"examples": corpus.examples.names[examples].astype(str)}
    )


def _of_every_class(corpus: Corpus, test: Indices) -> Indices:
    labels = corpus.examples.labels[test]
    each = max(_ATTENTION_EXAMPLES // len(corpus.classes), 1)
    return np.sort(np.concatenate([test[labels == label][:each] for label in np.unique(labels)]))
