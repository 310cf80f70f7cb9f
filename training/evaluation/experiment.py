"""A run from end to end: divide the data, train and test each fold, and merge the results."""

import errno
import hashlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from schemas import storage
from schemas.errors import InputError
from training.config.machine import Machine
from training.config.recipe import Option, Recipe
from training.config.targets import Kind, Targets
from training.data.columns import with_targets
from training.data.corpus import Corpus
from training.data.fold import Fold
from training.data.order import ordered_groups
from training.data.people import Identities, among, digests, overlap_with_checkpoint
from training.engine.device import Device
from training.engine.feed import Feed
from training.engine.inference import Scorer
from training.engine.loop import Loop, RunContext
from training.engine.progress import Display
from training.engine.ranks import Ranks, join_ranks
from training.engine.shard_cache import ShardCache, open_cache
from training.engine.trained import TrainedModel, build_network, load_model, load_weights
from training.evaluation.calibration import calibrate
from training.evaluation.protocols import Splitter, require_learnable, transfer_test
from training.evaluation.record import describe_run
from training.evaluation.scoring import finish_fold
from training.methods.method import Estimator, Method
from training.methods.objectives import objective_of
from training.methods.registry import default_method, find_method
from training.methods.tensor_files import load_tensors
from training.report.destination import own_page_url
from training.report.page import write_report
from training.results.folder import FINAL, RECORD, SPLIT, RunFolder
from training.results.records import Epoch, RunRecord
from training.results.summary import Results, merge


def train(
    model: str | None,
    data: storage.Location,
    output: storage.Location,
    *,
    recipe: str | Recipe | None = None,
    overrides: Mapping[str, Option] | None = None,
    target: str | Sequence[str] = (),
    target_kind: Kind | None = None,
    fold: int | None = None,
    final: bool = False,
    test_data: storage.Location | None = None,
    as_published: bool = False,
    machine: Machine | None = None,
) -> Results | None:
    """Train and score a model under the data set's protocol, going on from what `output` already holds.

    With `model` None it is the default for the data set's profile. `target` names columns of the table to
    learn in place of the label. `final` trains one model on all the data in place of the folds. Nothing is
    left to score that on, so it alone gives None.
    """
    if final and (fold is not None or test_data is not None):
        raise InputError("--final trains on everything and scores nothing. Leave out --fold and --test-data.")
    folder = RunFolder(output)
    # A run goes on with the model that it began with, though a later release may recommend another.
    model = model or (folder.record().model if storage.exists(folder.file(RECORD)) else None)
    method = find_method(model) if model else default_method(data)
    name = "custom" if isinstance(recipe, Recipe) else recipe or next(iter(method.recipes))
    chosen = recipe if isinstance(recipe, Recipe) else method.recipe(name)
    chosen = _with_earlier_still(chosen, folder).updated(overrides or {})
    with _session(output, machine) as session:
        corpus = with_targets(session.open(method, data, chosen), target, target_kind)
        chosen = chosen.fitted_to(corpus.settings)
        other = (
            None if test_data is None else _as_test(session.open(method, test_data, chosen), corpus.targets)
        )
        require_learnable(corpus, chosen)
        splitter = Splitter(corpus, chosen, as_published, other)
        names = [FINAL] if final else splitter.choose(fold)
        record = replace(
            describe_run(method.name, corpus, other, corpus.targets, list(splitter.folds())),
            recipe_name=name,
            recipe=chosen.flat(),
            paper=dict(method.paper),
            as_published=as_published,
        )
        session.check(record, method)
        names = session.ranks.by_leader(lambda: [name for name in names if not folder.is_finished(name)])
        if names:
            _train_folds(session, method, record, splitter, corpus, other, names)
        return None if final else session.conclude()


def evaluate(
    checkpoint: storage.Location,
    data: storage.Location,
    output: storage.Location,
    *,
    as_published: bool = False,
    machine: Machine | None = None,
) -> Results:
    """Score a trained model on a data set's test split, or on all of it, but never on what it learnt from."""
    with _session(output, machine) as session:
        model = load_model(checkpoint, machine)
        corpus = _as_test(session.open(model.method, data, model.recipe), model.targets)
        examples, candidates = corpus.examples, transfer_test(corpus, model.targets)
        copied = among(digests(examples.hashes[candidates]), model.seen_media)
        kept = ~copied | as_published
        if copied.all():
            raise InputError(
                f"The model learnt from every example that {corpus.url} could test. Give other --data."
            )
        test, none = candidates[kept], candidates[:0]
        shared = overlap_with_checkpoint(Identities.of(examples, test), model.seen_subjects, model.seen_files)
        fold = Fold(SPLIT, None, none, none, test, copied[kept], int((~kept).sum()), shared)
        record = replace(
            describe_run(model.method.name, corpus, corpus, model.targets, [SPLIT]),
            recipe=model.recipe.flat(),
            as_published=as_published,
            checkpoint=hashlib.sha256(storage.read(model.url)).hexdigest(),
        )
        session.check(record, model.method)
        session.ranks.by_leader(lambda: session.folder.claim(record, model.method.defaults.flat()))
        finish_fold(session.context(corpus, model.scorer), model, fold)
        return session.conclude()


def _with_earlier_still(recipe: Recipe, folder: RunFolder) -> Recipe:
    """A run goes on with the still model that it began with, though the included default may be newer."""
    if "still" not in recipe.options or not storage.exists(folder.file(RECORD)):
        return recipe
    return recipe.updated({"still": folder.record().recipe.get("still", recipe.options["still"])})


def _as_test(corpus: Corpus, targets: Targets) -> Corpus:
    """A data set as a test of a model of these targets. One that learnt votes is scored on labels."""
    if targets.kind == "classes" or (targets.exclusive and corpus.classes):
        return corpus
    return with_targets(corpus, targets.names, targets.kind)


@dataclass(frozen=True, slots=True)
class _Session:
    folder: RunFolder
    device: Device
    ranks: Ranks
    display: Display
    reader: ShardCache
    scratch: Path

    def open(self, method: Method, data: storage.Location, recipe: Recipe) -> Corpus:
        corpus = method.inputs_on(self.device.machine).open(storage.absolute(data), recipe, self.reader)
        if len(set(self.ranks.gather(corpus.identity))) > 1:
            raise InputError(f"{corpus.url} was rebuilt while the ranks were opening it. Start again.")
        return corpus

    def check(self, record: RunRecord, method: Method) -> None:
        self.ranks.by_leader(lambda: self.folder.check(record, method.defaults.flat()))
        self.ranks.by_leader(lambda: own_page_url(self.folder))

    def context(self, corpus: Corpus, scorer: Scorer) -> RunContext:
        context = RunContext(corpus, Feed(corpus.items, self.device), self.folder, self.ranks, self.display)
        if scorer.recipe.calibrate:
            calibrate(context, scorer, Path(tempfile.mkdtemp(dir=self.scratch)))
        return context

    def conclude(self) -> Results:
        results = self.ranks.by_leader(lambda: merge(self.folder))
        self.ranks.by_leader(lambda: write_report(self.folder.url))
        return results


@contextmanager
def _session(output: storage.Location, machine: Machine | None) -> Iterator[_Session]:
    machine = machine or Machine()
    device = Device(machine, trains=True)
    with join_ranks(device) as ranks, storage.scratch_folder() as scratch:
        reader = open_cache(machine, scratch)
        display = Display(machine.quiet or not ranks.is_leader)
        try:
            yield _Session(RunFolder(output), device, ranks, display, reader, scratch)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise InputError(
                f"{error.strerror}. Make room for {storage.absolute(output)} and for temporary files in "
                f"{scratch.parent}, then run the same command again to go on."
            ) from error


def _train_folds(
    session: _Session,
    method: Method,
    record: RunRecord,
    splitter: Splitter,
    corpus: Corpus,
    other: Corpus | None,
    names: list[str],
) -> None:
    recipe, folder, ranks = splitter.recipe, session.folder, session.ranks
    # Input errors are raised before run.json is written, so that a corrected command can reuse the folder.
    splitter.fold(names[0])
    network = build_network(method, len(corpus.classes), recipe, corpus.kind)
    initial = Scorer(network, recipe, method.pooling, session.device, objective_of(corpus.targets))
    session.device.place(initial.network)
    ranks.by_leader(lambda: folder.claim(record, method.defaults.flat()))
    session.display.say(
        f"{method.name}, {record.recipe_name} recipe, on {session.device}: {', '.join(names)}"
    )
    context = session.context(corpus, initial)
    if not (recipe.max_steps or recipe.calibrate):
        _preload(context, initial, session.scratch)
    for name in names:
        fold = splitter.fold(name)
        objective = initial.objective.fitted(corpus.examples.truth[fold.train])
        scorer = replace(initial, network=session.device.copy(initial.network), objective=objective)
        seen = np.concatenate([fold.train, fold.validation]) if recipe.keep_best else fold.train
        side = Identities.of(corpus.examples, seen)
        model = TrainedModel(
            url=folder.weights(name),
            method=method,
            settings=corpus.settings,
            scorer=scorer,
            history=[],
            seen_media=np.unique(digests(corpus.examples.hashes[seen])),
            seen_subjects=np.unique(side.subjects),
            seen_files=np.unique(side.files),
        )
        _fit_or_load(context, model, fold)
        finish_fold(session.context(other, scorer) if other else context, model, fold)
        if name not in (FINAL, names[-1]):
            ranks.by_leader(lambda: merge(folder))


def _preload(context: RunContext, scorer: Scorer, scratch: Path) -> None:
    corpus, recipe = context.corpus, scorer.recipe
    items = corpus.items_of(np.flatnonzero(corpus.examples.learnable | corpus.scorable))
    once = recipe.freeze and not recipe.varies_faces
    if once:
        context.display.say(f"Running the frozen trunk once over {len(items)} items.")
    context.feed.preload(
        ordered_groups(corpus.items, items, recipe.batch_size), scratch, scorer.trunk if once else None
    )


def _fit_or_load(context: RunContext, model: TrainedModel, fold: Fold) -> None:
    network, ranks = model.scorer.network, context.ranks
    if ranks.by_leader(lambda: storage.exists(model.url)):
        groups, stored = load_tensors(model.url)
        load_weights(network, groups["network"])
        model.history.extend(Epoch(**epoch) for epoch in stored["history"])
    else:
        if isinstance(network, Estimator):
            _fit_estimator(context, model.scorer, network, fold)
            model.scorer.device.place(network)
        else:
            model.history.extend(Loop(context, model.scorer, fold).run())
        if model.recipe.half_weights:
            network.half().float()
        ranks.by_leader(model.save)
    ranks.by_leader(lambda: storage.remove(context.folder.checkpoint(fold.name)))
    network.eval()


def _fit_estimator(context: RunContext, scorer: Scorer, network: Estimator, fold: Fold) -> None:
    corpus, feed = context.corpus, context.feed
    items = corpus.items_of(fold.train)
    network.eval()
    batches = [
        batch if feed.past_trunk else scorer.trunk(batch)
        for _, batch in feed.batches(ordered_groups(corpus.items, items, scorer.recipe.batch_size))
    ]
    inputs = {name: torch.cat([batch[name].cpu() for batch in batches]) for name in batches[0]}
    groups = np.unique(corpus.examples.groups[corpus.items.owners[items]], return_inverse=True)[1]
    labels = torch.from_numpy(scorer.objective.encode(corpus.truth_of(items)))
    network.fit(inputs | {"groups": torch.from_numpy(groups)}, labels)
