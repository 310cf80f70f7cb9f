"""Columns of the user's table as training targets. The index stores them as text."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import xxhash

from schemas.errors import InputError
from schemas.geometry import Floats
from schemas.index import INDEX
from schemas.names import emotion_name
from training.config.targets import COLUMN_KINDS, Kind
from training.data.corpus import Examples, ExampleTable, Indices

_WORDS = {
    **dict.fromkeys(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"), np.nan),
    **dict.fromkeys(("yes", "y", "true"), 1.0),
    **dict.fromkeys(("no", "n", "false"), 0.0),
}
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_GREATEST = 1e15
"""Beyond it, squares of differences overflow float32."""


def with_targets[Table: ExampleTable](
    table: Table, target: str | Sequence[str], kind: Kind | None = None
) -> Table:
    """The table with these columns in place of its labels. Without `kind`, their values decide it."""
    columns = [target] if isinstance(target, str) else target
    if not columns:
        if kind not in (None, "classes"):
            raise InputError("--target-kind says how to read the columns of --target. Name them too.")
        _refuse_numbers_as_classes(table)
        return table
    examples = table.examples
    stored = [find_column(examples.columns, name, table.url) for name in columns]
    if len(set(stored)) < len(stored):
        raise InputError("--target names a column twice. Name each once.")
    values = np.stack([_numbers(examples, name) for name in stored], 1)
    kind = kind or _kind_of(values)
    _check(kind, values, columns)
    labels = np.full(len(values), -1)
    if kind == "votes":
        labels = _voted_labels(table, columns, values := np.nan_to_num(values))
        values[values.sum(1) == 0] = np.nan
    return replace(
        table,
        # The shards, which name the data set, don't hold the columns.
        identity=xxhash.xxh3_128_hexdigest(table.identity.encode() + values.tobytes()),
        kind=kind,
        classes=tuple(columns),
        examples=replace(examples, labels=labels, values=values),
    )


def find_column(columns: pa.Table, name: str, url: str) -> str:
    """The stored name of a column of the user's table, in any case and punctuation."""
    own = [header for header in columns.column_names if header not in INDEX.names]
    for wanted in (name, f"table_{name}"):
        matches = [wanted] if wanted in own else [one for one in own if _plain(one) == _plain(wanted)]
        if len(matches) == 1:
            return matches[0]
    if name == "label":
        return name
    remedy = f"Choose from: {', '.join(own)}." if own else "Add it to the table, and build again."
    raise InputError(f"{url} has no column {name!r} from your table. {remedy}")


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def _numbers(examples: Examples, column: str) -> Floats:
    """NaN where the value is missing."""
    cells = examples.texts(column).tolist()
    texts = {cell: (cell or "").strip().lower().replace("\N{MINUS SIGN}", "-") for cell in set(cells)}
    decimal_commas = any("," in text and not _THOUSANDS.fullmatch(text) for text in texts.values())
    numbers = {}
    for cell, text in sorted(texts.items(), key=lambda pair: pair[1]):
        if text in _WORDS:
            numbers[cell] = _WORDS[text]
        elif _NUMBER.fullmatch(text) and (decimal_commas or "," not in text):
            numbers[cell] = float(text.replace(",", "."))
        if cell not in numbers or abs(numbers[cell]) > _GREATEST:
            source = examples.texts("source")[cells.index(cell)] or examples.names[cells.index(cell)]
            raise InputError(
                f"{column} is {cell!r} for {source}. A target is a plain number such as 1250 or 1.25, yes, "
                "no, or empty. To learn classes, name their column `label`, and build again."
            )
    return np.array([numbers[cell] for cell in cells], np.float32)


def _kind_of(values: Floats) -> Kind:
    known = values[~np.isnan(values)]
    if np.isin(known, (0, 1)).all():
        return "binary"
    if values.shape[1] == 1 or known.min() < 0:
        return "numbers"
    totals = np.nansum(values, 1)[~np.isnan(values).all(1)]
    if (known % 1).any():
        return "votes" if np.allclose(totals, 1, atol=0.03) else "numbers"
    # A fixed panel shows: its size is the commonest total, and no example has many more votes.
    if np.mean(totals == np.quantile(totals, 0.95, method="lower")) >= 0.4 and known.min() == 0:
        return "votes"
    raise InputError(
        "The --target columns hold whole numbers, which may be ratings or counts of votes. "
        "Add --target-kind numbers or --target-kind votes."
    )


def _check(kind: Kind, values: Floats, columns: Sequence[str]) -> None:
    if kind not in COLUMN_KINDS:
        raise InputError(f"--target-kind can't be {kind!r}. Choose from: {', '.join(COLUMN_KINDS)}.")
    if kind == "votes" and len(columns) < 2:
        raise InputError("Votes need a column for each class, and so two or more. Name them all.")
    for name, column in zip(columns, values.T, strict=True):
        known = column[~np.isnan(column)]
        if not len(known):
            raise InputError(f"The column {name} is empty for every example. Leave it out of --target.")
        if kind == "binary" and len(odd := known[~np.isin(known, (0, 1))]):
            raise InputError(f"{name} holds {odd[0]:g}, not yes or no. Leave an unknown value empty.")
        if kind == "votes" and known.min() < 0:
            raise InputError(f"{name} holds {known.min():g}, and votes can't be fewer than 0.")


def _voted_labels(table: ExampleTable, columns: Sequence[str], votes: Floats) -> Indices:
    """What a prediction is scored against: the data set's labels if they name the columns, or else the
    column with the most votes. A tie has no label."""
    positions = {emotion_name(name): position for position, name in enumerate(columns)}
    matched = np.array([*(positions.get(emotion_name(name), -1) for name in table.classes), -1])
    if (matched >= 0).sum() >= 2:
        return matched[table.examples.labels]
    return np.where((votes == votes.max(1, keepdims=True)).sum(1) == 1, votes.argmax(1), -1)


def _refuse_numbers_as_classes(table: ExampleTable) -> None:
    numbers = [name for name in table.classes if _NUMBER.fullmatch(name)]
    fraction = next((name for name in numbers if float(name.replace(",", ".")) % 1), None)
    if fraction and len(numbers) * 2 > len(table.classes):
        raise InputError(
            f"The labels of {table.url} are numbers such as {fraction}, not classes. "
            "Add --target label to learn them as numbers."
        )
