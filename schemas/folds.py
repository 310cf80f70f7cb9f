"""Folds that are balanced by class, split neither a subject nor a file, and last from build to build."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
import pyarrow as pa

from schemas import manifest
from schemas.balance import balance
from schemas.errors import InputError
from schemas.groups import NONE, Indices, Links, count_pairs, encode, most_common, numbers, texts

DEFAULT_FOLDS = 5

FoldChoice = int | Literal["loso"] | None
Regroup = Callable[[Indices, Indices, int], Indices]
"""From each row's group, each group's fixed fold or NONE, and the number of folds wanted, to the rows' new
groups. It may join groups, but never two that are fixed in different folds."""


@dataclass(frozen=True, slots=True)
class FoldRules:
    asked: FoldChoice = None
    """By the user. It overrides the rows' own folds or split."""
    default: FoldChoice = None
    """The layout's."""
    keep_given: bool = False
    """The rows' own folds or split stand even where they divide a group."""
    divide_files: bool = False
    """Folds go by subject alone, so one recording may lie in several."""
    stored: Sequence[pa.Table] = ()
    """An earlier build's index and rejected list. Their folds stay unless another number is asked for."""
    stored_protocol: manifest.Protocol | None = None


@dataclass(frozen=True, slots=True)
class FoldColumns:
    """Each array has an entry a row."""

    protocol: manifest.Protocol
    count: int
    """Folds are numbered from 0, and none is empty. An official split has none."""
    fold: pa.Array
    split: pa.Array
    group: pa.Array
    shares_people: bool
    """A subject or a file is divided."""


def deal_folds(rows: pa.Table, rules: FoldRules, regroup: Regroup | None = None) -> FoldColumns:
    """`rows` has source, media, subject, subject_b, track, label, and the user's own fold and split."""
    links = Links(rows, rules.divide_files)
    groups = links.groups()
    fold, split = pa.nulls(rows.num_rows, pa.int32()), pa.nulls(rows.num_rows, pa.string())
    protocol: manifest.Protocol
    if rules.asked is None and _has_split(rows):
        protocol, count, split = "split", 0, texts(rows["split"])
        sides = _given(links, groups, "split", rules)
    else:
        protocol, groups, sides = _folds(links, groups, rules, regroup)
        count, fold = int(sides.max()) + 1, pa.array(sides, pa.int32())
    shares = (rules.keep_given or rules.divide_files) and len(_divided(Links(rows).groups(), sides)) > 0
    names = links.names(groups).take(groups)
    return FoldColumns("none" if count == 1 else protocol, count, fold, split, names, shares)


def _folds(
    links: Links, groups: Indices, rules: FoldRules, regroup: Regroup | None
) -> tuple[manifest.Protocol, Indices, Indices]:
    """The protocol, and each row's group and fold."""
    has_own = rules.asked is None and links.rows["fold"].null_count < len(groups)
    given = _given(links, groups, "fold", rules) if has_own else np.full(len(groups), NONE)
    stored = links.stored_folds(groups, rules.stored)
    stored_count = 1 + max((int(numbers(t["fold"]).max(initial=NONE)) for t in rules.stored), default=NONE)
    choice = int(given.max()) + 1 if has_own else _choice(links, rules)
    if not (has_own or _keeps_stored(stored, stored_count, rules)):
        stored[:] = NONE
    own = most_common(groups, given, len(stored))
    if isinstance(choice, int) and (has_own or rules.asked):
        stored[stored >= choice] = NONE
    folds = np.where(own == NONE, stored, own)
    if regroup:
        before, groups = folds[groups], regroup(groups, folds, choice if isinstance(choice, int) else 0)
        folds = most_common(groups, before, int(groups.max()) + 1)
    names = links.names(groups)
    if not isinstance(choice, int):
        told_apart = (np.bincount(groups, links.named()) > 0) | bool(regroup)
        return "loso", groups, _leave_one_out(folds, names, told_apart)[groups]
    count = choice if has_own else _count(folds, choice, rules.asked is not None, stored_count)
    folds[folds >= count] = NONE
    if not has_own or (folds == NONE).any():
        labels = encode(links.rows["label"])[0]
        folds = balance(folds, groups, labels, names, count)
    return "folds", groups, np.where(given == NONE, folds[groups], given)


def _choice(links: Links, rules: FoldRules) -> int | Literal["loso"]:
    if isinstance(rules.asked, int) and rules.asked < 2:
        raise InputError(f"--folds is {rules.asked}. Give 2 or more, or loso.")
    if rules.asked:
        return rules.asked
    if rules.stored_protocol == "loso" and links.named().all():
        return "loso"
    if rules.stored_protocol == "folds" and rules.default == "loso":
        return DEFAULT_FOLDS
    return rules.default or DEFAULT_FOLDS


def _keeps_stored(stored: Indices, stored_count: int, rules: FoldRules) -> bool:
    # With a group a fold, the count only followed the number of subjects: nobody asked for other folds.
    if np.count_nonzero(stored != NONE) <= stored_count:
        return True
    same = rules.stored_protocol == "loso" if rules.asked == "loso" else rules.asked in (None, stored_count)
    return same and stored_count > 1


def _count(folds: Indices, wanted: int, asked: bool, stored_count: int) -> int:
    if asked and wanted > len(folds):
        raise InputError(
            f"{wanted} folds need as many people who share no file, and there are {len(folds)}. Ask for "
            "fewer folds, or leave --folds out. For folds by subject within a recording, pass "
            "--allow-shared recordings. To go by names though faces are alike, pass --allow-shared "
            "people."
        )
    if not asked and (kept := np.count_nonzero(folds != NONE)):
        wanted = stored_count if kept > stored_count else max(wanted, stored_count)
    return min(wanted, len(folds))


def _has_split(rows: pa.Table) -> bool:
    splits, names = encode(rows["split"])
    if names.to_pylist() in ([], ["train"]):
        return False
    if (splits == NONE).any():
        without, within = rows.take([splits.argmin(), splits.argmax()]).to_pylist()
        raise InputError(
            f"{within['source']} is in the {within['split']} split, but {without['source']} is in none. "
            "Give every source a split, or pass --folds 5 to cross-validate them all."
        )
    if rows["fold"].null_count < rows.num_rows:
        raise InputError(
            "The sources have both a fold and a split. Keep one, or pass --folds 5 for new folds."
        )
    return True


def _given(links: Links, groups: Indices, column: Literal["fold", "split"], rules: FoldRules) -> Indices:
    """The fold or split that the user gave to each row, renumbered from 0."""
    if column == "split":
        given = encode(links.rows["split"])[0]
    else:
        known = np.asarray(links.rows["fold"].is_valid())
        given = np.full(len(groups), NONE)
        given[known] = np.unique(numbers(links.rows["fold"])[known], return_inverse=True)[1]
    if not rules.keep_given and len(divided := _divided(groups, given)):
        members = np.flatnonzero((groups == divided[0]) & (given != NONE))
        one, other = links.rows.take(members[np.unique(given[members], return_index=True)[1][:2]]).to_pylist()
        name = links.names(groups)[divided[0]]
        link = "one file" if one["media"] == other["media"] else f"the subject {name}"
        raise InputError(
            f"{one['source']} is in {column} {one[column]} and {other['source']} in {column} "
            f"{other[column]}, but they are linked by {link}, so a test would show a person trained on. "
            f"Give them one {column}, or pass --folds 5 for new folds. To keep them as they are, and have "
            "the results say so, pass --allow-shared people."
        )
    return given


def _divided(groups: Indices, sides: Indices) -> Indices:
    return np.flatnonzero(np.bincount(count_pairs(groups, sides)[0]) > 1)


def _leave_one_out(stored: Indices, names: pa.Array, named: np.ndarray) -> Indices:
    """A fold for each group, in the natural order of their names: s2 comes before s10."""
    if not named.all():
        raise InputError(
            f"Leaving one subject out needs each source's subject or face, and "
            f"{names[int(named.argmin())]} has neither. Add a subject column or a --pattern, or pass "
            "--folds 5."
        )
    keys = [(re.sub(r"\d+", lambda run: run[0].zfill(12), name.lower()), name) for name in names.to_pylist()]
    ordered = sorted(range(len(keys)), key=keys.__getitem__)
    folds, free = np.full(len(keys), NONE), dict.fromkeys(range(len(keys)))
    for group in ordered:
        if stored[group] in free:
            folds[group] = stored[group]
            del free[stored[group]]
    folds[[group for group in ordered if folds[group] == NONE]] = list(free)
    return folds


class Member(Protocol):
    """What `assign_folds` needs to know of a source."""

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
    """`FoldColumns` as Python values."""

    protocol: manifest.Protocol
    count: int
    folds: tuple[int | None, ...]
    splits: tuple[str | None, ...]
    groups: tuple[str, ...]


def assign_folds(
    sources: Sequence[Member],
    asked: FoldChoice = None,
    default: FoldChoice = None,
    earlier: dict[tuple[str, str], int] | None = None,
) -> Folding:
    """`deal_folds` for a list of objects, in which equal names are one file."""
    columns = {
        name: [getattr(source, name) for source in sources]
        for name in ("label", "subject", "subject_b", "fold", "split")
    }
    names = [source.name for source in sources]
    rows = pa.table(columns | {"source": names, "media": names, "track": pa.nulls(len(names))})
    old = earlier or {}
    stored = {kind: [name if own == kind else None for own, name in old] for kind in ("subject", "source")}
    dealt = deal_folds(
        rows, FoldRules(asked, default, stored=[pa.table(stored | {"fold": list(old.values())})])
    )
    values = (tuple(column.to_pylist()) for column in (dealt.fold, dealt.split, dealt.group))
    return Folding(dealt.protocol, dealt.count, *values)
