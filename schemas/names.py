"""When two spellings mean one subject, label, emotion or split."""

import difflib
import itertools
import re
import unicodedata
from collections.abc import Iterable

EMOTIONS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
"""The six basic emotions and neutral, in FER2013's order."""

_STANDARD = {
    "angry": "anger",
    "disgusted": "disgust",
    "fearful": "fear",
    "afraid": "fear",
    "scared": "fear",
    "happy": "happiness",
    "sad": "sadness",
    "surprised": "surprise",
    "neutrality": "neutral",
    "contemptuous": "contempt",
    "bored": "boredom",
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "publictest"), "validation"),
    **dict.fromkeys(("test", "testing", "privatetest"), "test"),
}
_WHOLE_NUMBER = re.compile(r"0*([0-9]+)(?:[.,]0{1,2})?")
_PADDING = re.compile(r"(?<![0-9])0+(?=[0-9])")
_SERIAL = re.compile(r"[0-9]+|(?<=[ _-])[a-z]\Z")
_NEGATIONS = ("un", "in", "dis", "non", "non-", "non_", "not ", "not_", "no ", "no_")
_MOST_LABELS_COMPARED = 100


def tidy_name(text: str) -> str:
    """Collapse spaces, normalise Unicode, and write whole numbers plainly: 01 and 1.0 become 1."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


def canonical_subject(text: str) -> str:
    """Equal for all spellings of a subject, such as S01 and s1. For comparing, not for showing."""
    return _PADDING.sub("", tidy_name(text).casefold())


def canonical_label(text: str) -> str:
    return re.sub(r"(?<=[^\W\d])\.\Z", "", tidy_name(text).lower())


def emotion_name(label: str) -> str:
    """The spelling that the layouts use: happiness for Happy. Match classes across data sets by this."""
    label = canonical_label(label)
    return _STANDARD.get(label, label)


def is_emotion(label: str) -> bool:
    return emotion_name(label) in {*EMOTIONS, *_STANDARD.values()}


def split_named(text: str) -> str | None:
    """train, validation or test; None for any other word."""
    return _SPLITS.get(text.strip().lower())


def label_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Each label's class: the user's own word, or the standard name where two words mean one emotion."""
    labels = set(labels)
    words: dict[str, set[str]] = {}
    for label in labels:
        words.setdefault(emotion_name(label), set()).add(canonical_label(label))
    return {
        label: canonical_label(label) if len(words[emotion_name(label)]) == 1 else emotion_name(label)
        for label in labels
    }


def subject_spellings(subjects: Iterable[str]) -> dict[str, str]:
    """One spelling for each subject, from among those given."""
    chosen: dict[str, str] = {}
    return {
        name: chosen.setdefault(canonical_subject(name), tidy_name(name)) for name in sorted(set(subjects))
    }


def similar_labels(labels: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of labels of which one may be a typo of the other, such as hapy and happy."""
    words = sorted({canonical_label(label) for label in labels})
    if len(words) > _MOST_LABELS_COMPARED:
        return []
    spellings = {word: [word, *(k for k, name in _STANDARD.items() if name == word)] for word in words}
    return [
        (first, second)
        for first, second in itertools.combinations(words, 2)
        if not (is_emotion(first) and is_emotion(second))
        and any(itertools.starmap(_is_typo, itertools.product(spellings[first], spellings[second])))
    ]


def _is_typo(first: str, second: str) -> bool:
    # AU1 and AU12, take_a and take_b, and happy and unhappy differ on purpose.
    numbered = _SERIAL.sub("", first) == _SERIAL.sub("", second)
    negated = max(first, second, key=len) in (word + min(first, second, key=len) for word in _NEGATIONS)
    return not (numbered or negated) and difflib.SequenceMatcher(None, first, second).ratio() >= 0.75
