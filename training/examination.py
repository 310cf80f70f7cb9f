"""Scoring a trained model on a part's test set, and keeping what came of it."""

from collections.abc import Sequence

import numpy as np

from training.data.corpus import Corpus, Indices, Roster
from training.data.order import ordered_blocks
from training.loop import Workbench
from training.protocols import Part, match_classes, shared_classes
from training.results.folder import PartRecord, Predictions
from training.scoring import Probabilities
from training.trained import TrainedModel

_ATTENTION_EXAMPLES = 24


def finish_part(bench: Workbench, model: TrainedModel, part: Part) -> None:
    """`bench` holds the data set that is tested on."""
    corpus, ranks, scorer = bench.corpus, bench.ranks, model.scorer
    if len(part.test):
        share = list(scorer.share(corpus, bench.feed, part.test, ranks))
        probabilities = scorer.collect(corpus, part.test, share, ranks)
        predictions = matched_predictions(corpus, part, model.classes, probabilities)
        ranks.by_leader(lambda: bench.folder.write_predictions(part.name, predictions))
        ranks.by_leader(lambda: _save_attention(bench, model, part))
    counts = (len(part.train), part.copies_left_out, part.subject_independent)
    record = PartRecord(part.name, part.fold, *counts, model.history, str(scorer.device))
    ranks.by_leader(lambda: bench.folder.finish(record))


def matched_predictions(
    tested: Roster, part: Part, classes: Sequence[str], probabilities: Probabilities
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


def _save_attention(bench: Workbench, model: TrainedModel, part: Part) -> None:
    corpus = bench.corpus
    examples = _of_every_class(corpus, part.test)
    blocks = ordered_blocks(
        corpus.items, np.searchsorted(corpus.items.owners, examples), model.recipe.batch_size
    )
    found = []
    for _, batch in bench.feed.batches(blocks):
        found.append(model.scorer.attention(batch, bench.feed.past_trunk))
        if not found[-1]:
            return
    arrays = {name: np.concatenate([batch[name] for batch in found]) for name in found[0]}
    if "patches" in arrays:
        arrays["patches"] = arrays["patches"].mean(1)
    bench.folder.write_attention(
        part.name, arrays | {"examples": corpus.examples.names[examples].astype(str)}
    )


def _of_every_class(corpus: Corpus, test: Indices) -> Indices:
    labels = corpus.examples.labels[test]
    each = max(_ATTENTION_EXAMPLES // len(corpus.classes), 1)
    return np.sort(np.concatenate([test[labels == label][:each] for label in np.unique(labels)]))
