"""Which examples each model of a run learns from and is tested on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from schemas.errors import InputError
from schemas.names import emotion_name
from training.config.recipe import FRAME_FILTERS, Recipe
from training.config.targets import Targets
from training.data.corpus import Examples, ExampleTable, Indices
from training.data.fold import Fold
from training.data.people import Identities, among, digests, overlap
from training.results.folder import FINAL, SPLIT

_NONE: Indices = np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True)
class Splitter:
    """Divides a data set by its own protocol, or against `other`, a data set to test on."""

    table: ExampleTable
    recipe: Recipe
    as_published: bool = False
    other: ExampleTable | None = None

    def folds(self) -> dict[str, int | None]:
        """The name and number of each fold that is tested."""
        examples = self.table.examples
        if self.other or self.table.protocol == "split":
            return {SPLIT: None}
        if self.table.protocol == "none":
            return {}
        folds = np.unique(examples.folds[self.table.scorable & (examples.folds >= 0)])
        return {f"fold-{fold}": fold for fold in folds.tolist()}

    def choose(self, fold: int | None) -> list[str]:
        """The names of the folds to run: the one of that number, or all."""
        folds = self.folds()
        if not folds:
            raise InputError(
                f"{self.table.url} is a single subject or file, so none of it can be held out. Add "
                "subjects, test on another data set with --test-data, or train without a score by --final."
            )
        if fold is None:
            return list(folds)
        if SPLIT in folds:
            raise InputError("This run has one training set and one test set, not folds. Leave out --fold.")
        if fold not in folds.values():
            numbers = ", ".join(map(str, folds.values()))
            raise InputError(f"There is no fold {fold} with labelled examples. Choose from: {numbers}.")
        return [f"fold-{fold}"]

    def fold(self, name: str) -> Fold:
        examples = self.table.examples
        learnable, scorable = examples.learnable, self.table.scorable
        if self.table.filtered_out is not None:
            learnable[self.table.filtered_out] = False
        nothing = np.zeros_like(learnable)
        if name == FINAL:
            return self._without_leaks(name, None, learnable, nothing, _NONE)
        number = self.folds()[name]
        if number is not None:
            test = np.flatnonzero(scorable & (examples.folds == number))
            return self._without_leaks(name, number, learnable & (examples.folds != number), nothing, test)
        train = learnable & (examples.splits == "train") if self.table.protocol == "split" else learnable
        validation = scorable & (examples.splits == "validation")
        if self.other:
            test = transfer_test(self.other, self.table.targets)
        else:
            test = held_out(self.table)
            validation[test] = False
        return self._without_leaks(name, None, train, validation, test)

    def _without_leaks(
        self,
        name: str,
        number: int | None,
        trains: NDArray[np.bool_],
        validates: NDArray[np.bool_],
        test: Indices,
    ) -> Fold:
        examples, tested = self.table.examples, (self.other or self.table).examples
        train, validation = np.flatnonzero(trains), np.flatnonzero(validates)
        if self.recipe.validation and not len(validation):
            train, validation = _hold_out_groups(examples, train, self.recipe)
            validation = validation[self.table.scorable[validation]]
        before = len(train) + len(validation)
        hashes, test_hashes = digests(examples.hashes), digests(tested.hashes[test])
        if not self.as_published:
            validation = validation[~among(hashes[validation], test_hashes)]
            train = train[~among(hashes[train], np.concatenate([test_hashes, hashes[validation]]))]
        if not len(train):
            raise InputError(
                f"Nothing is left to train {name} on: {self.table.url} has no labelled training example "
                "that passes the frame filter and is not a copy of a test example. Check the recipe, and "
                "the labels, folds and splits."
            )
        if examples.values is not None and (empty := np.isnan(examples.values[train]).all(0)).any():
            raise InputError(
                f"No training example of {name} has a value for {self.table.classes[empty.argmax()]}. "
                "Leave that column out of --target."
            )
        if self.recipe.keep_best and not len(validation):
            raise InputError(
                "keep_best needs a validation set, never the test set. Add --set validation=0.2."
            )
        seen = np.concatenate([train, validation])
        across = self.other is not None
        shared = overlap(Identities.of(tested, test, across), Identities.of(examples, seen, across), across)
        copied, left_out = among(test_hashes, hashes[train]), before - len(train) - len(validation)
        return Fold(name, number, train, validation, test, copied, left_out, shared)


def require_learnable(table: ExampleTable, recipe: Recipe) -> None:
    if table.kind == "classes" and len(table.classes) < 2:
        raise InputError(
            f"Training needs two classes or more, and {table.url} has {len(table.classes)}. Build it "
            "from a table with a label column or a folder for each label, or name columns with --target."
        )
    if table.kind == "numbers" and recipe.balance:
        raise InputError("Numbers have no classes to balance. Use --set balance=false.")
    if recipe.filters_frames and table.filtered_out is None:
        raise InputError(f"This model can't filter frames. Leave {', '.join(FRAME_FILTERS)} unset.")


def held_out(table: ExampleTable, required: bool = True) -> Indices:
    """The labelled examples that a data set's protocol scores."""
    examples, split = table.examples, tested_split(table)
    chosen = np.flatnonzero(table.scorable & (examples.splits == split if split else True))
    if required and not len(chosen):
        where = " in a test or validation split" if split else ""
        raise InputError(f"{table.url} has no labelled example{where}. Label some, or train by --final.")
    return chosen


def tested_split(table: ExampleTable) -> str | None:
    """Of an official split: the test set, or the validation set where no test labels are published."""
    if table.protocol != "split":
        return None
    return "test" if "test" in table.examples.splits[table.scorable] else "validation"


def count_rejected(table: ExampleTable) -> int:
    """The labelled rows that would have been scored, had they given a sample."""
    split = tested_split(table)
    rows = zip(table.rejected["label"].to_pylist(), table.rejected["split"].to_pylist(), strict=True)
    # The rejected list has none of the user's columns, so with those any row may have had a value.
    any_row = not table.targets.exclusive or not any(table.examples.texts("label"))
    return sum((any_row or label is not None) and split in (None, where) for label, where in rows)


def match_classes(theirs: tuple[str, ...], ours: tuple[str, ...]) -> Indices:
    """The position among `ours` of each of `theirs`, by name; -1 where it has none."""
    positions = {emotion_name(name): position for position, name in enumerate(ours)}
    matched = np.array([positions.get(emotion_name(name), -1) for name in theirs], np.int64)
    if (matched >= 0).sum() < 2:
        raise InputError(
            f"The model's classes ({', '.join(ours)}) and the test set's ({', '.join(theirs)}) share "
            "fewer than two names. Rename the labels in the table and build again, which decodes nothing."
        )
    return matched


def shared_classes(tested: ExampleTable, classes: tuple[str, ...]) -> Indices:
    """The positions of the model's classes that the test set has too."""
    if tested.classes == classes:
        return np.arange(len(classes))
    matched = match_classes(tested.classes, classes)
    return np.unique(matched[matched >= 0])


def transfer_test(other: ExampleTable, targets: Targets) -> Indices:
    """The examples of another data set that a model of these targets can be scored on."""
    test = held_out(other)
    if not targets.exclusive:
        return test
    return test[match_classes(other.classes, targets.names)[other.examples.labels[test]] >= 0]


def _hold_out_groups(examples: Examples, train: Indices, recipe: Recipe) -> tuple[Indices, Indices]:
    groups = sorted(set(examples.groups[train]))
    if len(groups) < 2:
        raise InputError("A validation set needs two training subjects or more. Use --set validation=0.")
    count = min(max(round(recipe.validation * len(groups)), 1), len(groups) - 1)
    chosen = np.random.default_rng(recipe.seed).permutation(np.array(groups, object))[:count]
    validates = among(digests(examples.groups[train]), digests(chosen))
    return train[~validates], train[validates]
