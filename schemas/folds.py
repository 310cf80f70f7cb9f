"""Folds that are balanced by class, split neither a subject nor a file, and last from build to build."""

import functools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import xxhash

from schemas import manifest
from schemas.errors import InputError
from schemas.names import canonical_subject

DEFAULT_FOLDS = 5

FoldChoice = int | Literal["loso"] | None
_Link = tuple[str, str]
"""("subject", name) or ("source", name)."""


class Member(Protocol):
    """What folds need to know of a source."""

    @property
    def name(self) -> str: ...
    @property
    def label(self) -> str | None: ...
    @property
    def subject(self) -> str | None: ...
    @property
    def subject_b(self) -> str | None: ...
    @property
    def fold(self) -> int | None: ...
    @property
    def split(self) -> str | None: ...


@dataclass(frozen=True, slots=True)
class Folding:
    protocol: manifest.Protocol
    count: int
    """Folds are numbered from 0, and none is empty. An official split has none."""
    folds: tuple[int | None, ...]
    """One entry a source, as in the next two."""
    splits: tuple[str | None, ...]
    groups: tuple[str, ...]


@dataclass(slots=True)
class _Group:
    """Sources linked by a subject or a file, at any remove."""

    name: str
    members: list[Member] = field(default_factory=list)
    earlier: list[int] = field(default_factory=list)
    """The folds that its subjects and files had."""
    fold: int | None = None


def assign_folds(
    sources: Sequence[Member],
    request: FoldChoice = None,
    default: FoldChoice = None,
    earlier: Mapping[_Link, int] | None = None,
) -> Folding:
    """`request` is the user's, and overrides the sources' own folds or split; `default` is the layout's.

    `earlier` has the folds of the build before. They are kept unless the number of folds is changed.
    """
    group_of = _link(sources, earlier or {})
    groups = list({id(group): group for group in group_of}.values())
    names = tuple(group.name for group in group_of)
    nothing = (None,) * len(sources)
    if request is None and _has_split(sources):
        for group in groups:
            _own(group, "split")
        return Folding("split", 0, nothing, tuple(source.split for source in sources), names)
    protocol: manifest.Protocol = "folds"
    if request is None and any(source.fold is not None for source in sources):
        count = _take_own_folds(groups)
    elif (default if request is None else request) == "loso":
        protocol, count = "loso", _leave_one_out(groups)
    else:
        count = _count(len(groups), request, default)
        _keep_earlier(groups, count, 1 + max((earlier or {}).values(), default=0))
    _balance(groups, count)
    return Folding(
        protocol if count > 1 else "none", count, tuple(group.fold for group in group_of), nothing, names
    )


def _link(sources: Sequence[Member], earlier: Mapping[_Link, int]) -> list[_Group]:
    """Each source's group, by union-find."""
    canonical = functools.cache(canonical_subject)
    parents: dict[_Link, _Link] = {}

    def root(link: _Link) -> _Link:
        while (parent := parents.setdefault(link, link)) != link:
            parents[link] = link = parents[parent]
        return link

    for source in sources:
        for subject in filter(None, (source.subject, source.subject_b)):
            parents[root(("source", source.name))] = root(("subject", canonical(subject)))
    groups: dict[_Link, _Group] = {}
    group_of = []
    for source in sources:
        key = root(("source", source.name))
        if key not in groups:
            groups[key] = _Group(source.name)
        groups[key].members.append(source)
        group_of.append(groups[key])
    for group in groups.values():
        subjects = (name for source in group.members for name in (source.subject, source.subject_b) if name)
        group.name = min(subjects, default=group.name)
    for (kind, name), fold in earlier.items():
        if (link := (kind, canonical(name) if kind == "subject" else name)) in parents:
            groups[root(link)].earlier.append(fold)
    return group_of


def _has_split(sources: Sequence[Member]) -> bool:
    splits = {source.split for source in sources}
    if splits <= {None, "train"}:
        return False
    if None in splits:
        without, within = (
            next(item for item in sources if (item.split is None) == lack) for lack in (True, False)
        )
        raise InputError(
            f"{within.name} is in the {within.split} split, but {without.name} is in none. Give every "
            "source a split, or pass --folds 5 to cross-validate them all."
        )
    if any(source.fold is not None for source in sources):
        raise InputError(
            "The sources have both a fold and a split. Keep one, or pass --folds 5 for new folds."
        )
    return True


def _own(group: _Group, column: Literal["fold", "split"]) -> int | str | None:
    """The fold or split that the user gave to a group."""
    given: dict[int | str, Member] = {
        value: source for source in group.members if (value := getattr(source, column)) is not None
    }
    if len(given) > 1:
        (first, one), (second, other) = sorted(given.items())[:2]
        link = f"the subject {group.name}" if one.name != other.name else "one file"
        raise InputError(
            f"{one.name} is in {column} {first} and {other.name} in {column} {second}, but they are "
            f"linked by {link}, so a test would show a person trained on. Give them one {column}, or "
            "pass --folds 5 for new folds."
        )
    return next(iter(given), None)


def _take_own_folds(groups: Sequence[_Group]) -> int:
    given = [_own(group, "fold") for group in groups]
    numbers = {
        fold: number for number, fold in enumerate(sorted({fold for fold in given if fold is not None}))
    }
    for group, fold in zip(groups, given, strict=True):
        group.fold = _earlier_fold(group, len(numbers)) if fold is None else numbers[fold]
    return len(numbers)


def _leave_one_out(groups: Sequence[_Group]) -> int:
    free = dict.fromkeys(range(len(groups)))
    ordered = sorted(
        groups,
        key=lambda group: (re.sub(r"\d+", lambda run: run[0].zfill(12), group.name.lower()), group.name),
    )
    for group in ordered:
        if not any(source.subject or source.subject_b for source in group.members):
            raise InputError(
                f"Leaving one subject out needs every source's subject, and {group.name} has none. "
                "Add a subject column or a --pattern, or pass --folds 5."
            )
        if (fold := _earlier_fold(group, len(groups))) in free:
            group.fold = fold
            del free[fold]
    for group, fold in zip([group for group in ordered if group.fold is None], free, strict=True):
        group.fold = fold
    return len(groups)


def _count(groups: int, request: FoldChoice, default: FoldChoice) -> int:
    if not isinstance(request, int):
        return min(groups, default if isinstance(default, int) else DEFAULT_FOLDS)
    if request < 2:
        raise InputError(f"--folds is {request}. Give 2 or more, or loso.")
    if request > groups:
        raise InputError(
            f"{request} folds need as many subjects that share no file, and there are {groups}. "
            "Ask for fewer folds, or leave --folds out."
        )
    return request


def _keep_earlier(groups: Sequence[_Group], count: int, earlier_count: int) -> None:
    # With a group a fold, the count only followed the number of subjects: nobody asked for other folds.
    if count == earlier_count or sum(bool(group.earlier) for group in groups) <= earlier_count:
        for group in groups:
            group.fold = _earlier_fold(group, count)


def _earlier_fold(group: _Group, count: int) -> int | None:
    """Where a new row joins groups of different folds, the lesser moves."""
    if not group.earlier:
        return None
    votes = Counter(fold for fold in group.earlier if fold < count)
    return max(sorted(votes), key=votes.__getitem__, default=None)


def _balance(groups: Sequence[_Group], count: int) -> None:
    """Put each group that has no fold, largest first, where its classes are rarest."""
    ordered = sorted(
        groups,
        key=lambda group: (
            -len(group.members),
            xxhash.xxh3_64_intdigest(ascii(group.name).encode()),
            group.members[0].name,
        ),
    )
    _free_for_empty_folds(ordered, count)
    totals = Counter(source.label for group in groups for source in group.members)
    held: list[Counter[str | None]] = [Counter() for _ in range(count)]
    sizes = [0] * count
    for group in sorted(ordered, key=lambda group: group.fold is None):
        labels = Counter(source.label for source in group.members)
        if group.fold is None:
            # What the group would add to the sum of each fold's squared share of each class.
            weights = [(label, labels[label] / totals[label] ** 2) for label in sorted(labels, key=str)]
            costs = [sum(fold[label] * weight for label, weight in weights) for fold in held]
            group.fold = min(zip(costs, sizes, range(count), strict=True))[2]
        for label, number in labels.items():
            held[group.fold][label] += number
        sizes[group.fold] += len(group.members)


def _free_for_empty_folds(ordered: Sequence[_Group], count: int) -> None:
    """Where all of a fold's subjects have left, release as few of the others as will fill it."""
    held = Counter(group.fold for group in ordered)
    lacking = sum(not held[fold] for fold in range(count)) - held[None]
    for group in reversed(ordered):
        if lacking > 0 and group.fold is not None and held[group.fold] > 1:
            held[group.fold] -= 1
            group.fold, lacking = None, lacking - 1
