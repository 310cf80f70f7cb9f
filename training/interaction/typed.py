"""Tables of expressions that someone typed: a row a clip."""

import re
from dataclasses import dataclass, replace

import numpy as np

from schemas.errors import InputError
from schemas.names import EMOTIONS, canonical_label, emotion_name, label_spellings, subject_spellings
from schemas.tables.quantities import Quantities
from schemas.tables.reading import LABEL, SUBJECT, SUBJECT_B, Row, Table, column_key, read_table
from training.interaction.sequences import UNSEEN, Expressions

MAX_SLICES = 200

_PEOPLE = ("a", "b")
_COLUMNS = {
    **{f"expressions_{who}": (f"expression_{who}", f"sequence_{who}", who) for who in _PEOPLE},
    **{f"{who}1": () for who in _PEOPLE},
    "label": (*LABEL, "pattern"),
    "subject": SUBJECT,
    "subject_b": SUBJECT_B,
    "source": ("path", "file", "video", "clip"),
    "example": (),
    "fold": (),
    "split": (),
}
_CODES = {
    **{word: code for code, emotion in enumerate(EMOTIONS) for word in (emotion, emotion[:3])},
    **dict.fromkeys(("", "-", "–", "—", "?"), UNSEEN),
}
_WORD = re.compile(r"[^\s,;|/>→、\[\]()'\"]+")


@dataclass(frozen=True, slots=True)
class TypedClip:
    example: str
    name: str
    """Of the recording, whose clips stay in one fold."""
    expressions: Expressions
    label: str | None
    subject: str | None
    subject_b: str | None
    fold: int | None
    split: str | None


def holds_sequences(url: str) -> bool:
    return _has_sequences(read_table(url, _COLUMNS))


def read_typed(url: str) -> list[TypedClip]:
    table = read_table(url, _COLUMNS)
    if not _has_sequences(table):
        raise InputError(
            f"{url} has no columns expressions_a and expressions_b, nor a1, a2, ... and b1, b2, ... "
            "Add them, or give a data set built by `python -m pipelines.run --profile pair`."
        )
    numbers = Quantities(table, ["fold"])
    clips: dict[str, TypedClip] = {}
    for place, row in enumerate(table.rows, 1):
        example = row.name("example") or str(place)
        if example in clips:
            raise row.error(f"{table.headers['example']} {example} is in a row above too. Give each its own.")
        clips[example] = TypedClip(
            example,
            row.name("source") or example,
            _expressions(row),
            row.text("label"),
            row.name("subject"),
            row.name("subject_b"),
            numbers.whole(row, "fold"),
            row.split("split"),
        )
    labels = label_spellings(clip.label for clip in clips.values() if clip.label)
    people = subject_spellings(
        name for clip in clips.values() for name in (clip.subject, clip.subject_b) if name
    )
    return [
        replace(
            clip,
            label=labels.get(clip.label or ""),
            subject=people.get(clip.subject or ""),
            subject_b=people.get(clip.subject_b or ""),
        )
        for clip in clips.values()
    ]


def _has_sequences(table: Table) -> bool:
    return all(table.headers.keys() & {f"expressions_{who}", f"{who}1"} for who in _PEOPLE)


def _expressions(row: Row) -> Expressions:
    first, second = (_words(row, who) for who in _PEOPLE)
    # In a column a slice, the cells after the clip's end are empty for both.
    while first and second and not first[-1] and not second[-1]:
        first, second = first[:-1], second[:-1]
    if len(first) != len(second):
        raise row.error(
            f"A has {len(first)} expressions and B has {len(second)}. Give both one a slice, with - for "
            "someone out of view."
        )
    if not 0 < len(first) <= MAX_SLICES:
        raise row.error(f"it has {len(first)} slices. Give from 1 to {MAX_SLICES}.")
    for word in (*first, *second):
        if emotion_name(word) not in _CODES:
            raise row.error(
                f"{word!r} is no expression. Use {', '.join(EMOTIONS)}, or their first three letters."
            )
    codes = np.array([[_CODES[emotion_name(word)] for word in words] for words in (first, second)])
    for who, person in zip("AB", codes, strict=True):
        if (person == UNSEEN).all():
            raise row.error(f"{who} is never seen. Give both people an expression, or delete the row.")
    return codes


def _words(row: Row, who: str) -> list[str]:
    if f"expressions_{who}" in row.cells:
        return _WORD.findall(canonical_label(row.cells[f"expressions_{who}"]))
    cells = {column_key(header): cell for header, cell in (*row.others.items(), *row.cells.items())}
    numbered = {int(key[1:]): cell for key, cell in cells.items() if re.fullmatch(f"{who}[0-9]+", key)}
    return [numbered[number] for number in sorted(numbered)]
