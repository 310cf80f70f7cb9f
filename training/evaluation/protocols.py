"""Which examples each model of a run learns from and is tested on."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from schemas.errors import InputError
from schemas.names import emotion_name
from training.config.recipe import Recipe
from training.data.corpus import Examples, ExampleTable, Indices, Texts
from training.data.part import Part
from training.results.folder import FINAL, SPLIT

_NONE: Indices = np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True)
class Splitter:
    """Divides a data set by its own protocol, or against `other`, a data set to test on."""

    roster: ExampleTable
    recipe: Recipe
    as_published: bool = False
    other: ExampleTable | None = None

    def __post_init__(self) -> None:
        if len(self.roster.classes) < 2:
            raise InputError(
                f"Training needs two classes or more, and {self.roster.url} has {len(self.roster.classes)}. "
                "Build it from a table with a label column, or from a folder for each label."
            )

    def folds(self) -> dict[str, int | None]:
        """The name and fold number of each part that is tested."""
        examples = self.roster.examples
        if self.other or self.roster.protocol == "split":
            return {SPLIT: None}
        if self.roster.protocol == "none":
            return {}
        folds = np.unique(examples.folds[(examples.labels >= 0) & (examples.folds >= 0)])
        return {f"fold-{fold}": fold for fold in folds.tolist()}

    def choose(self, fold: int | None) -> list[str]:
        """The names of the parts to run: that fold's, or all."""
        folds = self.folds()
        if not folds:
            raise InputError(
                f"{self.roster.url} is a single subject or file, so none of it can be held out. Add "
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

    def part(self, name: str) -> Part:
        examples = self.roster.examples
        labelled = examples.labels >= 0
        if name == FINAL:
            return self._without_leaks(name, None, labelled, np.zeros_like(labelled), _NONE)
        fold = self.folds()[name]
        if fold is not None:
            test = np.flatnonzero(labelled & (examples.folds == fold))
            return self._without_leaks(
                name, fold, labelled & (examples.folds != fold), np.zeros_like(labelled), test
            )
        official = self.roster.protocol == "split"
        train = labelled & (examples.splits == "train") if official else labelled
        validation = labelled & (examples.splits == "validation")
        if self.other:
            return self._without_leaks(
                name, None, train, validation, transfer_test(self.other, self.roster.classes)
            )
        test = held_out(self.roster)
        validation[test] = False
        return self._without_leaks(name, None, train, validation, test)

    def _without_leaks(
        self,
        name: str,
        fold: int | None,
        trains: NDArray[np.bool_],
        validates: NDArray[np.bool_],
        test: Indices,
    ) -> Part:
        examples, tested = self.roster.examples, (self.other or self.roster).examples
        train, validation = np.flatnonzero(trains), np.flatnonzero(validates)
        if self.recipe.validation and not len(validation):
            train, validation = _hold_out_groups(examples, train, self.recipe)
        before = len(train) + len(validation)
        if not self.as_published:
            validation = validation[~among(examples.hashes[validation], tested.hashes[test])]
            judged = np.concatenate([tested.hashes[test], examples.hashes[validation]])
            train = train[~among(examples.hashes[train], judged)]
        if not len(train):
            raise InputError(
                f"Nothing is left to train {name} on: {self.roster.url} has no labelled training example "
                "that is not a copy of a test example. Check its labels, folds and splits."
            )
        if self.recipe.keep_best and not len(validation):
            raise InputError(
                "keep_best needs a validation set, never the test set. Add --set validation=0.2."
            )
        seen = examples.subjects[np.concatenate([train, validation])]
        known = None not in seen and None not in tested.subjects[test]
        part = Part(name, fold, train, validation, test, among(tested.hashes[test], examples.hashes[train]))
        return replace(
            part,
            copies_left_out=before - len(train) - len(validation),
            # The subjects of different data sets are different people, whatever their names.
            subject_independent=known and bool(self.other or not among(tested.subjects[test], seen).any()),
        )


def held_out(roster: ExampleTable, required: bool = True) -> Indices:
    """The labelled examples that a data set's protocol scores."""
    examples, split = roster.examples, tested_split(roster)
    chosen = np.flatnonzero((examples.labels >= 0) & (examples.splits == split if split else True))
    if required and not len(chosen):
        where = " in a test or validation split" if split else ""
        raise InputError(f"{roster.url} has no labelled example{where}. Label some, or train by --final.")
    return chosen


def tested_split(roster: ExampleTable) -> str | None:
    """Of an official split: the test set, or the validation set where no test labels are published."""
    if roster.protocol != "split":
        return None
    examples = roster.examples
    return "test" if "test" in examples.splits[examples.labels >= 0] else "validation"


def count_rejected(roster: ExampleTable) -> int:
    """The labelled rows that would have been scored, had they given a sample."""
    split = tested_split(roster)
    rows = zip(roster.rejected["label"].to_pylist(), roster.rejected["split"].to_pylist(), strict=True)
    return sum(label is not None and split in (None, where) for label, where in rows)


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


def transfer_test(other: ExampleTable, classes: tuple[str, ...]) -> Indices:
    """The examples of another data set that a model of these classes can be scored on."""
    test = held_out(other)
    return test[match_classes(other.classes, classes)[other.examples.labels[test]] >= 0]


def among(values: Texts, pool: Texts) -> NDArray[np.bool_]:
    """Which values are in the pool. An unknown value equals nothing."""
    known = set(pool) - {None}
    return np.array([value in known for value in values], bool)


def _hold_out_groups(examples: Examples, train: Indices, recipe: Recipe) -> tuple[Indices, Indices]:
    groups = sorted(set(examples.groups[train]))
    if len(groups) < 2:
        raise InputError("A validation set needs two training subjects or more. Use --set validation=0.")
    count = min(max(round(recipe.validation * len(groups)), 1), len(groups) - 1)
    chosen = np.random.default_rng(recipe.seed).permutation(np.array(groups, object))[:count]
    validates = among(examples.groups[train], chosen)
    return train[~validates], train[validates]
