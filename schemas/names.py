"""When two spellings mean one subject, label, emotion or split."""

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


def tidy_name(text: str) -> str:
    """Single spaces, composed accents, whole numbers as a spreadsheet saves them: 01 and 1.0 are 1."""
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
    """Each label's class. The user's word stands, unless the same emotion also comes under another."""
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
