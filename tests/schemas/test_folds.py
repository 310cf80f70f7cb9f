import random
from collections import Counter

import pytest

from pipelines.sources.source import Media, Source
from schemas.errors import InputError
from schemas.folds import assign_folds

SEEDS = range(40)


def source(name, subject=None, label=None, **more):
    return Source(name, Media("video", name, 1, ""), label=label, subject=subject, **more)


def corpus(seed, prefix="s"):
    """Subjects of uneven size, with some pairs, shared files and unknown subjects."""
    draw = random.Random(seed)
    subjects = [f"{prefix}{number}" for number in range(draw.randint(1, 30))]
    return [
        source(
            f"{prefix}{draw.randrange(2000)}.mp4",
            draw.choice([*subjects, None]),
            draw.choice("aaabbc"),
            subject_b=draw.choice(subjects) if draw.random() < 0.03 else None,
        )
        for _ in range(draw.randint(1, 120))
    ]


def links(item):
    return [("source", item.name), *(("subject", name) for name in (item.subject, item.subject_b) if name)]


def remembered(sources, folding):
    return {link: fold for item, fold in zip(sources, folding.folds, strict=True) for link in links(item)}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_subject_or_file_is_split_and_no_fold_is_empty(seed):
    sources = corpus(seed)
    folding = assign_folds(sources)
    fold_of = remembered(sources, folding)
    assert all(
        fold_of[link] == fold
        for item, fold in zip(sources, folding.folds, strict=True)
        for link in links(item)
    )
    assert set(folding.folds) == set(range(folding.count)) == set(range(min(5, len(set(folding.groups)))))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_the_sources_changes_nothing(seed):
    sources = corpus(seed)
    shuffled = random.Random(seed).sample(sources, len(sources))
    assert remembered(shuffled, assign_folds(shuffled)) == remembered(sources, assign_folds(sources))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("default", [None, "loso"])
def test_subjects_keep_their_folds_when_sources_are_added(seed, default):
    old = [item for item in corpus(seed) if item.subject] or [source("a", "s0")]
    earlier = remembered(old, assign_folds(old, None, default))
    new = (
        [item for item in corpus(seed + 100, "t") if item.subject]
        + [source("more", old[0].subject, "c")]
        + old
    )
    folding = assign_folds(new, None, default, earlier)
    assert remembered(new, folding).items() >= earlier.items()
    assert set(folding.folds) == set(range(folding.count))


def test_when_a_folds_last_subject_leaves_one_other_moves():
    sources = [source(f"{n}.mp4", f"s{n}") for n in range(8)]
    folding = assign_folds(sources)
    lone = next(n for n, fold in enumerate(folding.folds) if folding.folds.count(fold) == 1)
    rest, earlier = sources[:lone] + sources[lone + 1 :], remembered(sources, folding)
    after = assign_folds(rest, earlier=earlier)
    assert set(after.folds) == set(range(5))
    assert (
        sum(earlier["source", item.name] != fold for item, fold in zip(rest, after.folds, strict=True)) == 1
    )


def test_classes_are_balanced_even_when_subjects_show_only_one():
    sources = [
        source(f"{n}/{take}", f"s{n}", "rare" if n % 6 == 0 else "common")
        for n in range(30)
        for take in range(4)
    ]
    counts = Counter(zip(assign_folds(sources).folds, (item.label for item in sources), strict=True))
    assert counts == {(fold, label): n for fold in range(5) for label, n in (("rare", 4), ("common", 20))}


def test_another_number_of_folds_starts_afresh():
    sources = [source(f"{n}.mp4", f"s{n}") for n in range(12)]
    assert assign_folds(sources, 3, earlier=remembered(sources, assign_folds(sources))) == assign_folds(
        sources, 3
    )


def test_leaving_one_out_follows_the_subjects_numbers():
    sources = [source(name, name) for name in ("s10", "s2", "S02", "s1")]
    assert assign_folds(sources, "loso").folds == (2, 1, 1, 0)


def test_own_folds_and_splits_stand_unless_folds_are_asked_for():
    own = [source("a", "x", fold=1), source("b", "y", fold=2), source("c", "y"), source("d", "z", fold=3)]
    assert assign_folds(own).folds == (0, 1, 1, 2)
    assert assign_folds(own, 2).count == 2
    split = [source("a", "x", split="train"), source("b", "y", split="test")]
    assert (assign_folds(split).protocol, assign_folds(split).splits) == ("split", ("train", "test"))
    assert assign_folds(split, 2).splits == (None, None)


def test_a_single_group_has_no_protocol():
    assert assign_folds([source("a", "x"), source("a", "y"), source("b", "y")]).protocol == "none"


@pytest.mark.parametrize(
    ("sources", "asked", "message"),
    [
        ([source("a", "01", fold=0), source("b", "1", fold=1)], None, "a is in fold 0 and b in fold 1"),
        ([source("a", "x", fold=0), source("a", "y", fold=1)], None, "one file"),
        ([source("a", "x", split="train"), source("b", "x", split="test")], None, "the subject x"),
        ([source("a", split="test"), source("b")], None, "b is in none"),
        ([source("a", "x"), source("b")], "loso", "b has neither"),
        ([source("a"), source("b")], 3, "there are 2"),
        ([source("a"), source("b")], 1, "2 or more"),
    ],
)
def test_leaks_and_impossible_requests_are_refused(sources, asked, message):
    with pytest.raises(InputError, match=message):
        assign_folds(sources, asked)
