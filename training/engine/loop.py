"""The one training loop.

A step's batch, augmentation and dropout come from the seed and the step's number alone. So a checkpoint
needs no generator's state, and a resumed run ends with the weights of one that never stopped.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from schemas import storage
from schemas.errors import InputError
from training.data.augment import mix, mixup_share
from training.data.corpus import Corpus, Indices, Tensors
from training.data.fold import Fold
from training.data.order import BatchGroup, count_steps, shuffled_groups, slice_groups
from training.engine.feed import Feed
from training.engine.inference import Scorer
from training.engine.optimizers import Optimizer
from training.engine.progress import Display
from training.engine.ranks import Ranks
from training.engine.stopping import DeferredStop
from training.methods.method import Network
from training.methods.tensor_files import load_tensors, save_tensors
from training.results.curves import log_epoch
from training.results.folder import RunFolder
from training.results.metrics import MEASURES, measured
from training.results.records import Epoch


@dataclass(frozen=True, slots=True)
class RunContext:
    """What the folds of a run share."""

    corpus: Corpus
    feed: Feed
    folder: RunFolder
    ranks: Ranks
    display: Display


@dataclass(slots=True)
class _Position:
    step: int = 0
    """Steps taken, over all epochs."""
    seconds: float = 0.0
    """Spent on the present epoch."""
    history: list[Epoch] = field(default_factory=list)


class Loop:
    def __init__(self, context: RunContext, scorer: Scorer, fold: Fold) -> None:
        self._context, self._scorer, self._fold = context, scorer, fold
        self._recipe = recipe = scorer.recipe
        self._device, self._network, self._preparer = scorer.device, scorer.network, scorer.preparer
        self._items = context.corpus.items_of(fold.train)
        self._objective = scorer.objective
        self._truth = self._objective.encode(context.corpus.truth_of(self._items))
        whole = count_steps(len(self._items), recipe.batch_size, context.ranks.count)
        self._epoch_steps = min(whole, recipe.max_steps or whole)
        self._steps = self._epoch_steps * recipe.epochs
        self._optimizer = Optimizer(self._network, recipe, self._steps, self._device.bf16)
        self._kept = self._device.copy(self._network) if recipe.average else self._network
        self._live_state, self._kept_state = _changing_state(self._network), _changing_state(self._kept)
        self._averages, self._averaged = (
            [tensor for tensor in state.values() if tensor.is_floating_point()]
            for state in (self._kept_state, self._live_state)
        )
        self._best: Tensors = {}
        weights = self._objective.weights(self._truth, recipe.balance)
        self._weights = self._device.put(torch.from_numpy(weights))
        # Loss, right answers and items. They stay on the device, since reading them would stall a GPU.
        self._totals = torch.zeros(3, device=self._device.torch)
        self._position = _Position()
        self._stop = DeferredStop()
        self._saved_at = self._timed_at = time.monotonic()

    def run(self) -> list[Epoch]:
        """Train the scorer's network in place, from its checkpoint if it has one."""
        context, position = self._context, self._position
        self._resume()
        model: Callable[..., Tensor] = context.ranks.wrap(self._network)
        compiled = model
        if self._device.compiles:
            compiled = torch.compile(model, mode="reduce-overhead", dynamic=False)
        # One stream for all epochs, so that the loader's workers start once and read on past an epoch's end.
        epochs = range(len(position.history), self._recipe.epochs)
        stream = context.feed.batches(self._groups(epochs, position.step))
        with self._stop, context.display.bar(self._fold.name, self._steps, position.step) as advance:
            for epoch in epochs:
                self._network.train()
                side = self._recipe.size_at(epoch)
                # Only the full size is compiled: each other would count towards torch's recompile limit.
                forward = compiled if side == self._recipe.size else model
                for items, batch in itertools.islice(stream, (epoch + 1) * self._epoch_steps - position.step):
                    self._step(forward, items, batch, side)
                    advance()
                    self._save_if_due()
                self._end_epoch()
        self._network.load_state_dict(self._best or self._kept_state, strict=False)
        context.ranks.share_buffers(self._network)
        return position.history

    def _groups(self, epochs: range, taken: int) -> Iterator[BatchGroup]:
        recipe, ranks, items = self._recipe, self._context.ranks, self._context.corpus.items
        for epoch in epochs:
            seed = (recipe.seed, epoch)
            groups = shuffled_groups(items, self._items, recipe.batch_size, seed, ranks.rank, ranks.count)
            yield from slice_groups(groups, taken - epoch * self._epoch_steps, self._epoch_steps)

    def _step(self, model: Callable[..., Tensor], items: Indices, batch: Tensors, side: int) -> None:
        recipe, step, put = self._recipe, self._position.step, self._device.put
        random = np.random.default_rng((recipe.seed, step, self._context.ranks.rank, 1))
        self._device.seed(int(random.integers(2**63)))
        inputs = batch if self._context.feed.past_trunk else self._preparer.augmented(batch, random, side)
        share = mixup_share(recipe, random)
        labels = put(torch.from_numpy(self._truth[self._items.searchsorted(items)]))
        self._learn(model, mix(inputs, share) if recipe.mixup else inputs, labels, share)
        if recipe.average:
            # The average forgets quickly at first, or a short run would keep its initial weights.
            torch._foreach_lerp_(self._averages, self._averaged, 1 - min(recipe.average, step / (step + 9)))
        self._position.step += 1

    def _learn(self, model: Callable[..., Tensor], inputs: Tensors, labels: Tensor, share: float) -> None:
        with self._device.autocast():
            logits = model(inputs, self._context.feed.past_trunk).float()
        loss = self._loss(logits, labels)
        if self._recipe.mixup:
            loss = share * loss + (1 - share) * self._loss(logits, labels.roll(1, 0))
        loss.backward()
        self._optimizer.step(self._position.step)
        self._totals[0] += loss.detach() * len(labels)
        if (hits := self._objective.hits(logits, labels)) is not None:
            self._totals[1] += hits.sum()
        self._totals[2] += len(labels)

    def _loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self._objective.loss(logits, labels, self._weights, self._recipe)

    def _end_epoch(self) -> None:
        context, position, recipe = self._context, self._position, self._recipe
        loss, right, count = self._sum_totals().tolist()
        if not math.isfinite(loss):
            raise InputError(
                "The loss is no longer finite. Lower learning_rate with --set, under a new --output."
            )
        checked = self._validate() if len(self._fold.validation) else None
        earlier = (score for epoch in position.history for score in epoch.validation.values())
        if recipe.keep_best and checked is not None and checked > max(earlier, default=-math.inf):
            self._best = {name: tensor.clone() for name, tensor in self._kept_state.items()}
        rate = recipe.learning_rate * self._optimizer.lr_scale(position.step - 1)
        kind = context.corpus.kind
        accuracy = None if kind == "numbers" else right / count
        validation = {f"validation_{MEASURES[kind][0]}": checked}
        epoch = Epoch(len(position.history) + 1, loss / count, accuracy, rate, self._seconds(), **validation)
        position.history.append(epoch)
        position.seconds = 0.0
        self._totals.zero_()
        context.display.epoch(self._fold.name, epoch, recipe.epochs)
        if context.ranks.is_leader:
            log_epoch(context.folder, self._fold.name, epoch)

    def _validate(self) -> float:
        context, examples = self._context, self._fold.validation
        context.ranks.share_buffers(self._kept)
        recipe, epoch = self._recipe, len(self._position.history)
        # Zoomed views triple the cost, so they are used only where the figure is that of a kept model.
        zoom = recipe.test_zoom if recipe.keep_best or epoch == recipe.epochs - 1 else 0.0
        grown = replace(recipe, size=recipe.size_at(epoch), test_zoom=zoom)
        scorer = replace(self._scorer, network=self._kept.eval(), recipe=grown)
        batches = scorer.share(context.corpus, context.feed, examples, context.ranks)
        share = list(itertools.takewhile(lambda _: not self._stop.received, batches))
        self._save_if_due()
        outputs = scorer.collect(context.corpus, examples, share, context.ranks)
        metric = self._objective.metric(context.corpus.answers[examples], outputs)
        return measured(metric, np.ones(len(examples)))[MEASURES[context.corpus.kind][0]]

    def _save_if_due(self) -> None:
        context, position = self._context, self._position
        due = time.monotonic() - self._saved_at >= self._device.machine.checkpoint_seconds
        if not context.ranks.any(due or bool(self._stop.received)):
            return
        groups = {
            "network": self._live_state,
            "average": self._kept_state if self._recipe.average else {},
            "best": self._best,
            "optimizer": self._optimizer.state(),
            "epoch": {"totals": self._sum_totals()},
        }
        self._seconds()
        description = asdict(position) | {"ranks": context.ranks.count}
        context.ranks.by_leader(
            lambda: save_tensors(context.folder.checkpoint(self._fold.name), groups, description)
        )
        self._saved_at = time.monotonic()
        if context.ranks.any(bool(self._stop.received)):
            context.display.say(f"Saved a checkpoint at step {position.step} of {self._steps}.")
            raise self._stop.exception()

    def _resume(self) -> None:
        context, position = self._context, self._position
        url = context.folder.checkpoint(self._fold.name)
        if not context.ranks.by_leader(lambda: storage.exists(url)):
            return
        groups, saved = load_tensors(url)
        if saved["ranks"] != context.ranks.count:
            raise InputError(
                f"{url} was saved by {saved['ranks']} ranks, and {context.ranks.count} would divide its "
                f"epoch otherwise. Resume with {saved['ranks']}, or delete that file to start the fold again."
            )
        self._network.load_state_dict(groups["network"], strict=False)
        self._kept.load_state_dict(groups.get("average", {}), strict=False)
        self._best = groups.get("best", {})
        self._optimizer.restore(groups.get("optimizer", {}))
        if context.ranks.is_leader:
            self._totals.copy_(groups["epoch"]["totals"])
        position.step, position.seconds = saved["step"], saved["seconds"]
        position.history = [Epoch(**epoch) for epoch in saved["history"]]
        context.display.say(f"{self._fold.name}: resuming at step {position.step} of {self._steps}.")

    def _sum_totals(self) -> Tensor:
        return torch.stack(self._context.ranks.gather(self._totals.cpu())).sum(0)

    def _seconds(self) -> float:
        before, self._timed_at = self._timed_at, time.monotonic()
        self._position.seconds += self._timed_at - before
        return self._position.seconds


def _changing_state(network: Network) -> Tensors:
    """Views of the tensors that training changes."""
    state = network.state_dict()
    return {
        name: tensor for name, tensor in state.items() if not (network.frozen and name.startswith("trunk."))
    }
