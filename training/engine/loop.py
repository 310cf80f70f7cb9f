"""The one training loop.

A step's batch, augmentation and dropout come from the seed and the step's number alone. So a checkpoint
needs no generator's state, and a resumed run ends with the weights of one that never stopped.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from schemas import storage
from schemas.errors import InputError
from training.data.augment import mix
from training.data.corpus import Corpus, Indices, Tensors
from training.data.order import Block, count_steps, shuffled_blocks, slice_blocks
from training.data.part import Part
from training.engine.feed import Feed
from training.engine.inference import Scorer
from training.engine.optimizers import Stepper
from training.engine.progress import Display
from training.engine.ranks import Ranks
from training.engine.replay import Replay
from training.engine.stopping import StopRequest
from training.methods.method import Network
from training.methods.tensor_files import load_tensors, save_tensors
from training.results.curves import log_epoch
from training.results.folder import Epoch, RunFolder

_LABELS, _RATES = "step.labels", "step.rates"


@dataclass(frozen=True, slots=True)
class RunContext:
    """What the parts of a run share."""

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
    def __init__(self, context: RunContext, scorer: Scorer, part: Part) -> None:
        self._context, self._scorer, self._part = context, scorer, part
        self._recipe = recipe = scorer.recipe
        self._device, self._network, self._preparer = scorer.device, scorer.network, scorer.preparer
        self._items = context.corpus.items_of(part.train)
        self._labels = context.corpus.examples.labels[context.corpus.items.owners]
        whole = count_steps(len(self._items), recipe.batch_size, context.ranks.count)
        self._epoch_steps = min(whole, recipe.max_steps or whole)
        self._steps = self._epoch_steps * recipe.epochs
        self._stepper = Stepper(self._network, recipe, self._steps, self._device.bf16)
        self._kept = self._device.copy(self._network) if recipe.average else self._network
        self._live_state, self._kept_state = _changing_state(self._network), _changing_state(self._kept)
        self._averages, self._averaged = (
            [tensor for tensor in state.values() if tensor.is_floating_point()]
            for state in (self._kept_state, self._live_state)
        )
        self._best: Tensors = {}
        counts = np.bincount(self._labels[self._items], minlength=len(context.corpus.classes))
        weights = (
            counts.sum() / np.count_nonzero(counts) / counts.clip(1)
            if recipe.balance
            else np.ones(len(counts))
        )
        self._class_weights = self._device.put(torch.tensor(weights, dtype=torch.float32))
        # Loss, right answers and items. They stay on the device all epoch: reading them would wait.
        self._totals = torch.zeros(3, device=self._device.torch)
        self._position = _Position()
        self._stop = StopRequest()
        self._saved_at = self._timed_at = time.monotonic()

    def run(self) -> list[Epoch]:
        """Train the scorer's network in place, from its checkpoint if it has one."""
        context, position = self._context, self._position
        self._resume()
        model: Callable[..., Tensor] = context.ranks.wrap(self._network)
        if self._device.compiles(self._steps):
            model = torch.compile(model, mode="reduce-overhead", dynamic=False)
        learn: Callable[[Tensors], None] = partial(self._learn, model)
        if self._device.machine.compile == "graph":
            learn = Replay(learn, self._device.torch)
        # One stream for all epochs, so that the loader's workers start once and read on past an epoch's end.
        epochs = range(len(position.history), self._recipe.epochs)
        stream = context.feed.batches(self._blocks(epochs, position.step))
        with self._stop, context.display.bar(self._part.name, self._steps, position.step) as advance:
            for epoch in epochs:
                self._network.train()
                for items, batch in itertools.islice(stream, (epoch + 1) * self._epoch_steps - position.step):
                    self._step(learn, items, batch, self._recipe.size_at(epoch))
                    advance()
                    self._save_if_due()
                self._end_epoch()
        self._network.load_state_dict(self._best or self._kept_state, strict=False)
        context.ranks.share_buffers(self._network)
        return position.history

    def _blocks(self, epochs: range, taken: int) -> Iterator[Block]:
        recipe, ranks, items = self._recipe, self._context.ranks, self._context.corpus.items
        for epoch in epochs:
            seed = (recipe.seed, epoch)
            blocks = shuffled_blocks(items, self._items, recipe.batch_size, seed, ranks.rank, ranks.count)
            yield from slice_blocks(blocks, taken - epoch * self._epoch_steps, self._epoch_steps)

    def _step(self, learn: Callable[[Tensors], None], items: Indices, batch: Tensors, side: int) -> None:
        recipe, step, put = self._recipe, self._position.step, self._device.put
        random = np.random.default_rng((recipe.seed, step, self._context.ranks.rank, 1))
        self._device.seed(int(random.integers(2**63)))
        inputs = batch if self._context.feed.past_trunk else self._preparer.augmented(batch, random, side)
        share = 0.5 + abs(random.beta(recipe.mixup, recipe.mixup) - 0.5) if recipe.mixup else 1.0
        lesson = {
            _LABELS: put(torch.from_numpy(self._labels[items])),
            _RATES: put(torch.tensor([self._stepper.pace(step), share], dtype=torch.float32)),
        }
        learn((mix(inputs, share) if recipe.mixup else inputs) | lesson)
        if recipe.average:
            # The average forgets quickly at first, or a short run would keep its initial weights.
            torch._foreach_lerp_(self._averages, self._averaged, 1 - min(recipe.average, step / (step + 9)))
        self._position.step += 1

    def _learn(self, model: Callable[..., Tensor], tensors: Tensors) -> None:
        """Whatever changes from step to step comes in as a tensor, so that this can be replayed."""
        inputs = dict(tensors)
        labels, (pace, share) = inputs.pop(_LABELS), inputs.pop(_RATES)
        with self._device.autocast():
            logits = model(inputs, self._context.feed.past_trunk).float()
        loss = self._loss(logits, labels)
        if self._recipe.mixup:
            loss = share * loss + (1 - share) * self._loss(logits, labels.roll(1))
        loss.backward()
        self._stepper.step(pace)
        self._totals[0] += loss.detach() * len(labels)
        self._totals[1] += (logits.argmax(1) == labels).sum()
        self._totals[2] += len(labels)

    def _loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        each = functional.cross_entropy(
            logits, labels, reduction="none", label_smoothing=self._recipe.label_smoothing
        )
        return (each * self._class_weights[labels]).mean()

    def _end_epoch(self) -> None:
        context, position, recipe = self._context, self._position, self._recipe
        loss, right, count = self._sum_totals().tolist()
        if not math.isfinite(loss):
            raise InputError(
                "The loss is no longer finite. Lower learning_rate with --set, under a new --output."
            )
        checked = self._validate() if len(self._part.validation) else None
        earlier = (epoch.validation_accuracy or 0.0 for epoch in position.history)
        if recipe.keep_best and checked is not None and checked > max(earlier, default=-1):
            self._best = {name: tensor.clone() for name, tensor in self._kept_state.items()}
        rate = recipe.learning_rate * self._stepper.pace(position.step - 1)
        epoch = Epoch(len(position.history) + 1, loss / count, right / count, rate, self._seconds(), checked)
        position.history.append(epoch)
        position.seconds = 0.0
        self._totals.zero_()
        context.display.epoch(self._part.name, epoch, recipe.epochs)
        if context.ranks.leads:
            log_epoch(context.folder, self._part.name, epoch)

    def _validate(self) -> float:
        context, examples = self._context, self._part.validation
        context.ranks.share_buffers(self._kept)
        recipe, epoch = self._recipe, len(self._position.history)
        # Zoomed views triple the cost, so they are used only where the figure is that of a kept model.
        zoom = recipe.test_zoom if recipe.keep_best or epoch == recipe.epochs - 1 else 0.0
        grown = replace(recipe, size=recipe.size_at(epoch), test_zoom=zoom)
        scorer = replace(self._scorer, network=self._kept.eval(), recipe=grown)
        batches = scorer.share(context.corpus, context.feed, examples, context.ranks)
        share = list(itertools.takewhile(lambda _: not self._stop.received, batches))
        self._save_if_due()
        probabilities = scorer.collect(context.corpus, examples, share, context.ranks)
        return float(np.mean(probabilities.argmax(1) == context.corpus.examples.labels[examples]))

    def _save_if_due(self) -> None:
        context, position = self._context, self._position
        due = time.monotonic() - self._saved_at >= self._device.machine.checkpoint_seconds
        if not context.ranks.any(due or bool(self._stop.received)):
            return
        groups = {
            "network": self._live_state,
            "average": self._kept_state if self._recipe.average else {},
            "best": self._best,
            "optimizer": self._stepper.state(),
            "epoch": {"totals": self._sum_totals()},
        }
        self._seconds()
        description = asdict(position) | {"ranks": context.ranks.count}
        context.ranks.by_leader(
            lambda: save_tensors(context.folder.checkpoint(self._part.name), groups, description)
        )
        self._saved_at = time.monotonic()
        if context.ranks.any(bool(self._stop.received)):
            context.display.say(f"Saved a checkpoint at step {position.step} of {self._steps}.")
            raise self._stop.exception()

    def _resume(self) -> None:
        context, position = self._context, self._position
        url = context.folder.checkpoint(self._part.name)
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
        self._stepper.restore(groups.get("optimizer", {}))
        if context.ranks.leads:
            self._totals.copy_(groups["epoch"]["totals"])
        position.step, position.seconds = saved["step"], saved["seconds"]
        position.history = [Epoch(**epoch) for epoch in saved["history"]]
        context.display.say(f"{self._part.name}: resuming at step {position.step} of {self._steps}.")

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
